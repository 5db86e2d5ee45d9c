"""Request, reply and report types, shared by the server and the client."""
