"""Give each model a pool of rows. `store/pool/upgrade.py` then moves the rows, in steps."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    _change_models()
    for column in (
        sa.Column("base", sa.BigInteger),
        sa.Column("last_change", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("erased", sa.JSON),
        sa.Column("held", sa.Text),
    ):
        op.add_column("versions", column)
    op.add_column("datasets", sa.Column("made_for", sa.Text))
    op.add_column(
        "jobs", sa.Column("retrains", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("jobs", sa.Column("who", sa.Text, nullable=False, server_default="unknown"))
    op.add_column("jobs", sa.Column("change", sa.BigInteger))
    op.execute("UPDATE jobs SET kind = 'train', retrains = true WHERE kind = 'train.again'")
    _create_changes()
    _create_rows()


def _change_models() -> None:
    for old, new in (("feedback_revision", "pool_revision"), ("feedback_deletions", "removals")):
        op.execute(f"ALTER TABLE models RENAME COLUMN {old} TO {new}")
    for name in ("feedback_rows", "feedback_bytes"):
        op.execute(f"ALTER TABLE models DROP COLUMN {name}")
    for name in ("n_rows", "feedback_rows", "feedback_bytes"):
        op.add_column("models", sa.Column(name, sa.BigInteger))
    for name in ("present", "rolled_back"):
        op.add_column(
            "models", sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())
        )
    op.add_column("models", sa.Column("base", sa.BigInteger, nullable=False, server_default="0"))
    op.execute("UPDATE models SET present = true WHERE name IN (SELECT model FROM versions)")


def _create_changes() -> None:
    counts = ("n_rows", "added", "changed", "unchanged")
    op.create_table(
        "changes",
        sa.Column("id", _SERIAL, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("model", "kind", "state", "who")),
        sa.Column("created_at", sa.Double, nullable=False),
        *(sa.Column(name, sa.Integer, nullable=False) for name in counts),
        sa.Column("filename", sa.Text),
        sa.Column("version", sa.Integer),
        sa.Column("layout", sa.Integer),
        sa.Column("previous_base", sa.BigInteger),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("labels", "label_sets", "details")),
        sa.PrimaryKeyConstraint("id", name="pk_changes"),
        sa.ForeignKeyConstraint(["model"], ["models.name"], name="fk_changes_model"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_changes_model", "changes", ["model", "kind", "id"])
    op.create_table(
        "layouts",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_layouts"),
        sa.UniqueConstraint("digest", name="uq_layouts_digest"),
    )


def _create_rows() -> None:
    op.create_table(
        "rows",
        sa.Column("number", _SERIAL, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_rows"),
        sa.UniqueConstraint("model", "id", name="uq_rows_model"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_rows_arrival", "rows", ["model", "number"])
    op.create_table(
        "judgements",
        sa.Column("row", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("change", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("position", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("digest", sa.BigInteger, nullable=False),
        *(
            sa.Column(name, sa.Boolean, nullable=False)
            for name in ("withdrawn", "labelled", "replaces")
        ),
        sa.Column("created_at", sa.Double, nullable=False),
        *(sa.Column(n, sa.LargeBinary, nullable=False) for n in ("verdicts", "strings", "numbers")),
        sa.PrimaryKeyConstraint("row", "change", "position", name="pk_judgements"),
    )
    op.create_index("ix_judgements_change", "judgements", ["change", "position"])
    op.create_index("ix_judgements_digest", "judgements", ["digest"])
    op.create_table(
        "erased",
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("digest", sa.BigInteger, nullable=False, autoincrement=False),
        sa.PrimaryKeyConstraint("model", "digest", name="pk_erased"),
    )
