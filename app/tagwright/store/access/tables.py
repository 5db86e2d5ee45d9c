"""The tables of keys and events."""

from sqlalchemy import JSON, BigInteger, Column, Double, ForeignKey, Index, Integer, Table, Text

from tagwright.store.database.tables import metadata

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("models", JSON(none_as_null=True)),
    Column("expires_at", Double),
    Column("created_by", Text, nullable=False),
    Column("created_at", Double, nullable=False),
)

# One row, which counts the changes to `keys`. It is 0 only if there has never been a key.
keyring = Table("keyring", metadata, Column("revision", BigInteger, nullable=False))

# No foreign key: an event outlives what it tells of.
events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("who", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("model", Text),
    Column("details", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    Index("ix_events_model", "model", "id"),
)

# The models of the key that made an upload. It has no row here if that key had no limit.
upload_models = Table(
    "upload_models",
    metadata,
    Column("upload", Text, ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True),
    Column("model", Text, primary_key=True),
)
