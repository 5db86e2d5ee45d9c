"""The HTTP service. This module imports nothing, so that a worker can share its log format."""
