"""The tables as they are now. Every change here needs a migration beside it.

Times are seconds since 1970 on the database's clock, which every process sees alike.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
    }
)

# One row. `id` ties this database to its files; `revision` counts changes to versions and aliases.
store = Table(
    "store",
    metadata,
    Column("id", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
)

# A row outlives its model's deletion, so that version numbers are never used again.
models = Table(
    "models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("last_version", Integer, nullable=False),
    # Only jobs from this number on may still take the alias `production`.
    Column("promotable_from", Integer, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("present", Boolean, nullable=False, server_default=false()),
    # Until a person moves `production` or takes back a change.
    Column("rolled_back", Boolean, nullable=False, server_default=false()),
    # The `train` change whose rows are in force, or 0.
    Column("base", BigInteger, nullable=False, server_default="0"),
    # These two only rise: the first with all that a retraining would notice, the second when a
    # judgement is taken back.
    Column("pool_revision", BigInteger, nullable=False, server_default="0"),
    Column("removals", BigInteger, nullable=False, server_default="0"),
    # Null once they must be counted again.
    Column("n_rows", BigInteger),
    Column("feedback_rows", BigInteger),
    Column("feedback_bytes", BigInteger),
)

versions = Table(
    "versions",
    metadata,
    Column("model", Text, ForeignKey("models.name"), primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("bundle_id", Text, nullable=False, unique=True),
    Column("job_id", Text, unique=True),
    Column("size_bytes", BigInteger, nullable=False),
    # The small part of `info`, so that listing versions does not read every report.
    Column("summary", JSON, nullable=False),
    Column("info", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("checksum", Text),
    Column("settings", JSON(none_as_null=True)),
    Column("data", JSON(none_as_null=True)),
    # The state of the pool that it was trained on: the model's `base` then, and its last change.
    Column("base", BigInteger),
    Column("last_change", BigInteger, nullable=False, server_default="0"),
    # The positions of its training rows that were erased since. Null if it holds none.
    Column("erased", JSON(none_as_null=True)),
    # Why the gate held it back, until it is promoted.
    Column("held", Text),
    # Null once `pool/upgrade.py` has moved their rows.
    Column("rows_file_id", Text),
    Column("feedback_file_id", Text),
)

aliases = Table(
    "aliases",
    metadata,
    Column("model", Text, primary_key=True),
    Column("alias", Text, primary_key=True),
    Column("version", Integer, nullable=False),
    ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.version"]),
)

# The versions that `production` has left, as a stack.
history = Table(
    "history",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("model", Text, nullable=False),
    Column("version", Integer, nullable=False),
    ForeignKeyConstraint(
        ["model", "version"], ["versions.model", "versions.version"], ondelete="CASCADE"
    ),
)

datasets = Table(
    "datasets",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("size_bytes", BigInteger, nullable=False),
    Column("info", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    # Equal uploads share a file.
    Column("file_id", Text, nullable=False, server_default=""),
    # The model whose training request brought it. It goes with that model.
    Column("made_for", Text),
)

jobs = Table(
    "jobs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("spec", JSON(none_as_null=True)),
    Column("promote", Boolean, nullable=False),
    Column("retrains", Boolean, nullable=False, server_default=false()),
    Column("who", Text, nullable=False, server_default="unknown"),
    # The change that put its request's rows in the pool.
    Column("change", BigInteger),
    # The `upload` of each dataset that it was given, and the `file_id` of one that is in no pool.
    Column("inputs", JSON, nullable=False, server_default="[]"),
    # Whether it waits for the model's earlier jobs that may move `production`.
    Column("in_turn", Boolean, nullable=False, server_default=false()),
    # See `repeats.py`.
    Column("signature", Text),
    Column("key_digest", Text, unique=True),
    Column("request_digest", Text),
    Column("status", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("fraction", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    # New for each attempt, and the id of the bundle that the attempt writes.
    Column("lease_id", Text),
    Column("lease_ends_at", Double),
    Column("version", Integer),
    Column("promoted", Boolean),
    Column("result", JSON(none_as_null=True)),
    Column("comparison", JSON(none_as_null=True)),
    Column("error", JSON(none_as_null=True)),
    Column("warnings", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Index("ix_jobs_status", "status", "model"),
    sqlite_autoincrement=True,
)

# Empty once `pool/upgrade.py` has run.
feedback = Table(
    "feedback",
    metadata,
    Column("model", Text, ForeignKey("models.name"), primary_key=True),
    Column("id", Text, primary_key=True),
    # The request that brought it, and its place there.
    Column("revision", BigInteger, nullable=False),
    Column("position", Integer, nullable=False),
    # The version that it was checked against, which it may outlive.
    Column("version", Integer, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Column("created_at", Double, nullable=False),
    Index("ix_feedback_order", "model", "revision", "position"),
)

traffic = Table(
    "traffic",
    metadata,
    Column("model", Text, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("hour", Integer, primary_key=True, autoincrement=False),
    Column("n_rows", BigInteger, nullable=False),
    Column("n_novel", BigInteger, nullable=False),
    Column("n_empty", BigInteger, nullable=False),
    # Pairs of a label's position and its count, for the labels that were given.
    Column("labels", JSON, nullable=False),
    # The same counts for the rows that repeated an input.
    Column("repeats", JSON(none_as_null=True)),
    ForeignKeyConstraint(
        ["model", "version"], ["versions.model", "versions.version"], ondelete="CASCADE"
    ),
    Index("ix_traffic_hour", "hour"),
)

UNFINISHED = jobs.c.status.in_(("queued", "running"))
