"""Uploads and large bodies to datasets, in processes apart from the server."""
