"""Rows, their identity, their judgements and the scheme. Nothing here does I/O."""
