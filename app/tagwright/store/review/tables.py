"""The tables of review. They hold no inputs, which are the pool's."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
)

from tagwright.store.database.tables import metadata
from tagwright.store.pool.tables import judgements

# The queue looks for unlabelled rows at every call, and must not read the labelled ones for that.
_OPEN = ~judgements.c.labelled
Index(
    "ix_judgements_unlabelled",
    *judgements.c["change", "labelled", "row"],
    sqlite_where=_OPEN,
    postgresql_where=_OPEN,
)

policies = Table(
    "policies",
    metadata,
    Column("model", Text, ForeignKey("models.name"), primary_key=True),
    Column("policy", JSON, nullable=False),
    # The pool's last change when the policy last queued a retraining.
    Column("retrained_change", BigInteger, nullable=False),
)

# An entry outlasts its feedback, so that it can wait again if that is taken back.
queue = Table(
    "queue",
    metadata,
    Column("row", BigInteger, ForeignKey("rows.number", ondelete="CASCADE"), primary_key=True),
    Column("model", Text, nullable=False),
    # The lowest go first. `rank` is the position of its reason in `queue.REASONS`.
    Column("rank", Integer, nullable=False),
    Column("priority", Double, nullable=False),
    Column("suggested", JSON, nullable=False),
    Column("queued_at", Double, nullable=False),
    Column("held_by", Text),
    Column("held_until", Double, nullable=False),
    # The change that judged it, 0 if it was skipped, and null while it is open.
    Column("ended_by", BigInteger),
    Index("ix_queue_order", "model", "ended_by", "rank", "priority"),
    Index("ix_queue_age", "model", "ended_by", "queued_at"),
)

# A stretch of one version's traffic within a day. It closes when a reviewer takes rows, so all of
# its spot checks have had the same chance of an answer.
strata = Table(
    "strata",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("model", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("day", Integer, nullable=False),
    Column("rate", Double, nullable=False),
    Column("closed", Boolean, nullable=False),
    Column("n_rows", BigInteger, nullable=False),
    Column("n_automatic", BigInteger, nullable=False),
    Column("n_drawn", BigInteger, nullable=False),
    Index("ix_strata_day", "model", "day"),
)

# What a drawn row was given. Whether that was right is read from the pool each time.
checks = Table(
    "checks",
    metadata,
    Column("stratum", Integer, ForeignKey("strata.number", ondelete="CASCADE"), primary_key=True),
    Column("row", BigInteger, ForeignKey("rows.number", ondelete="CASCADE"), primary_key=True),
    # How often these inputs were drawn.
    Column("draws", Integer, nullable=False),
    Column("handed", Boolean, nullable=False),
    Column("given", JSON, nullable=False),
    # The probability of each label that a low enough cut would have given.
    Column("candidates", JSON, nullable=False),
    Index("ix_checks_row", "row"),
)
