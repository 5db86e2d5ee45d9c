"""A typed client for a running service. It loads no numerical library of its own."""

from tagwright.client.client import Client

__all__ = ["Client"]
