"""The tables, and transactions on SQLite or PostgreSQL."""
