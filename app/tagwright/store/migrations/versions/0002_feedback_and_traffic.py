"""Add feedback and traffic, let versions keep their data, and let jobs read several uploads."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_jobs = sa.table(
    "jobs",
    *map(sa.column, ("id", "dataset_id")),
    sa.column("inline", sa.Boolean),
    sa.column("spec", sa.JSON),
    sa.column("inputs", sa.JSON),
)
_versions = sa.table(
    "versions", sa.column("job_id"), sa.column("settings", sa.JSON), sa.column("data", sa.JSON)
)


def upgrade() -> None:
    _add_columns()
    op.execute("UPDATE datasets SET file_id = id")
    _carry_jobs_over()
    with op.batch_alter_table("jobs", table_kwargs={"sqlite_autoincrement": True}) as jobs:
        jobs.drop_column("dataset_id")
        jobs.drop_column("inline")
    _create_feedback()
    _create_traffic()


def _add_columns() -> None:
    op.add_column("datasets", sa.Column("file_id", sa.Text, nullable=False, server_default=""))
    for name in ("feedback_rows", "feedback_bytes", "feedback_revision", "feedback_deletions"):
        op.add_column("models", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    for column in (
        sa.Column("settings", sa.JSON),
        sa.Column("data", sa.JSON),
        sa.Column("rows_file_id", sa.Text),
        sa.Column("feedback_file_id", sa.Text),
    ):
        op.add_column("versions", column)
    for column in (
        sa.Column("inputs", sa.JSON, nullable=False, server_default="[]"),
        sa.Column("in_turn", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("signature", sa.Text),
        sa.Column("comparison", sa.JSON),
    ):
        op.add_column("jobs", column)


def _carry_jobs_over() -> None:
    """A job's one dataset becomes its list of inputs, and its version learns how it was made."""
    connection = op.get_bind()
    for job in connection.execute(sa.select(_jobs)).all():
        uploads = [] if job.inline else [job.dataset_id]
        inputs = [{"file_id": job.dataset_id, "upload": None if job.inline else job.dataset_id}]
        connection.execute(_jobs.update().where(_jobs.c.id == job.id).values(inputs=inputs))
        made = _versions.update().where(_versions.c.job_id == job.id)
        connection.execute(made.values(settings=job.spec, data={"datasets": uploads}))


def _create_feedback() -> None:
    op.create_table(
        "feedback",
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("model", "id", name="pk_feedback"),
        sa.ForeignKeyConstraint(["model"], ["models.name"], name="fk_feedback_model"),
    )
    op.create_index("ix_feedback_order", "feedback", ["model", "revision", "position"])


def _create_traffic() -> None:
    version = ["model", "version"], ["versions.model", "versions.version"]
    op.create_table(
        "traffic",
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("hour", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("n_rows", sa.BigInteger, nullable=False),
        sa.Column("n_novel", sa.BigInteger, nullable=False),
        sa.Column("n_empty", sa.BigInteger, nullable=False),
        sa.Column("labels", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("model", "version", "hour", name="pk_traffic"),
        sa.ForeignKeyConstraint(*version, name="fk_traffic_model", ondelete="CASCADE"),
    )
    op.create_index("ix_traffic_hour", "traffic", ["hour"])
