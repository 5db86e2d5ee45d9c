"""Add policies, the review queue and spot checks, and tell repeats from other traffic."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("traffic", sa.Column("repeats", sa.JSON))
    unlabelled = ~sa.column("labelled", sa.Boolean)
    op.create_index(
        "ix_judgements_unlabelled",
        "judgements",
        ["change", "labelled", "row"],
        sqlite_where=unlabelled,
        postgresql_where=unlabelled,
    )
    op.create_table(
        "policies",
        *_required(model=sa.Text, policy=sa.JSON, retrained_change=sa.BigInteger),
        sa.PrimaryKeyConstraint("model", name="pk_policies"),
        sa.ForeignKeyConstraint(["model"], ["models.name"], name="fk_policies_model"),
    )
    op.create_table(
        "queue",
        *_required(row=sa.BigInteger, model=sa.Text, rank=sa.Integer, priority=sa.Double),
        *_required(suggested=sa.JSON, queued_at=sa.Double, held_until=sa.Double),
        sa.Column("held_by", sa.Text),
        sa.Column("ended_by", sa.BigInteger),
        sa.PrimaryKeyConstraint("row", name="pk_queue"),
        _goes_with("queue", "row", "rows.number"),
    )
    op.create_index("ix_queue_order", "queue", ["model", "ended_by", "rank", "priority"])
    op.create_index("ix_queue_age", "queue", ["model", "ended_by", "queued_at"])
    op.create_table(
        "strata",
        *_required(number=sa.Integer, model=sa.Text, version=sa.Integer, day=sa.Integer),
        *_required(rate=sa.Double, closed=sa.Boolean),
        *_required(n_rows=sa.BigInteger, n_automatic=sa.BigInteger, n_drawn=sa.BigInteger),
        sa.PrimaryKeyConstraint("number", name="pk_strata"),
    )
    op.create_index("ix_strata_day", "strata", ["model", "day"])
    op.create_table(
        "checks",
        *_required(stratum=sa.Integer, row=sa.BigInteger, draws=sa.Integer, handed=sa.Boolean),
        *_required(given=sa.JSON, candidates=sa.JSON),
        sa.PrimaryKeyConstraint("stratum", "row", name="pk_checks"),
        _goes_with("checks", "stratum", "strata.number"),
        _goes_with("checks", "row", "rows.number"),
    )
    op.create_index("ix_checks_row", "checks", ["row"])


def _required(**types: type[sa.types.TypeEngine]) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _goes_with(table: str, column: str, parent: str) -> sa.ForeignKeyConstraint:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [parent], name=name, ondelete="CASCADE")
