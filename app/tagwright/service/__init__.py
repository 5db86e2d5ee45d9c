"""The use cases. Each is one function that takes the caller, and knows no transport."""
