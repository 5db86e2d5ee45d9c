"""The pool's tables. Every change here needs a migration beside it.

A row has no stored state. It is the merge of its judgements whose change is in force, so a write
appears, and a change is taken back, in one update whatever its size.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from tagwright.store.database.tables import metadata

# SQLite numbers rows by itself only in a column of the type INTEGER, which there has 64 bits.
_SERIAL = BigInteger().with_variant(Integer, "sqlite")

# The states of a change, besides those that callers see.
PENDING = "pending"  # Its rows are being written.
WAITING = "waiting"  # It is of a version that has never had `production`.
DISCARDED = "discarded"  # Its rows are being deleted.

changes = Table(
    "changes",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("model", Text, ForeignKey("models.name"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    *(
        Column(name, Integer, nullable=False)
        for name in ("n_rows", "added", "changed", "unchanged")
    ),
    Column("filename", Text),
    Column("version", Integer),
    Column("layout", Integer),
    # For a `train`: the one that it displaced, or 0 for none.
    Column("previous_base", BigInteger),
    # The labels that it names, and the sets of their positions that complete rows were judged on.
    Column("labels", JSON, nullable=False),
    Column("label_sets", JSON, nullable=False),
    # A scheme, what an erasure listed, or whether a write's rows have times and groups.
    Column("details", JSON, nullable=False),
    Index("ix_changes_model", "model", "kind", "id"),
    sqlite_autoincrement=True,
)

# Many changes share one, and a wide table's names take more room than a row does.
layouts = Table(
    "layouts",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("content", LargeBinary, nullable=False),
)

rows = Table(
    "rows",
    metadata,
    Column("number", _SERIAL, primary_key=True),
    Column("model", Text, nullable=False),
    Column("id", Text, nullable=False),
    UniqueConstraint("model", "id"),
    Index("ix_rows_arrival", "model", "number"),
    sqlite_autoincrement=True,
)

# See `rows.judgements.Judgement`. Each has the inputs that it judged, so it outlasts any other.
judgements = Table(
    "judgements",
    metadata,
    Column("row", BigInteger, primary_key=True, autoincrement=False),
    Column("change", BigInteger, primary_key=True, autoincrement=False),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("digest", BigInteger, nullable=False),
    # Feedback that was deleted by its id.
    Column("withdrawn", Boolean, nullable=False),
    Column("labelled", Boolean, nullable=False),
    Column("replaces", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    # A JSON list: labels, rejected, complete, label_set, time and group.
    Column("verdicts", LargeBinary, nullable=False),
    Column("strings", LargeBinary, nullable=False),
    Column("numbers", LargeBinary, nullable=False),
    Index("ix_judgements_change", "change", "position"),
    Index("ix_judgements_digest", "digest"),
)

# All that stays of an erased row, even after its model has gone.
erased = Table(
    "erased",
    metadata,
    Column("model", Text, primary_key=True),
    Column("digest", BigInteger, primary_key=True, autoincrement=False),
)

JUDGEMENTS_WITH_CHANGES = judgements.join(changes, changes.c.id == judgements.c.change)
FROM_FILE = changes.c.kind.in_(("rows", "train"))
IN_FORCE = (changes.c.state == "in_force") & ~judgements.c.withdrawn
