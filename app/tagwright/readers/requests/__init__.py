"""Rows and labels that arrive in a request or a Python call."""
