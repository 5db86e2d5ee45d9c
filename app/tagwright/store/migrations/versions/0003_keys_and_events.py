"""Add named keys, events, the models of uploads and the checksums of bundles."""

import hashlib
from contextlib import suppress

import sqlalchemy as sa
from alembic import context, op

from tagwright.store.files.places import Files, MissingFileError

revision = "0003"
down_revision = "0002"

_versions = sa.table("versions", sa.column("bundle_id"), sa.column("checksum"))


def upgrade() -> None:
    _create_keys()
    _create_events()
    op.create_table(
        "upload_models",
        sa.Column("upload", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("upload", "model", name="pk_upload_models"),
        sa.ForeignKeyConstraint(
            ["upload"], ["datasets.id"], name="fk_upload_models_upload", ondelete="CASCADE"
        ),
    )
    op.add_column("versions", sa.Column("checksum", sa.Text))
    _sum_bundles()


def _create_keys() -> None:
    op.create_table(
        "keys",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("models", sa.JSON),
        sa.Column("expires_at", sa.Double),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_keys"),
        sa.UniqueConstraint("digest", name="uq_keys_digest"),
    )
    op.create_table("keyring", sa.Column("revision", sa.BigInteger, nullable=False))
    op.execute("INSERT INTO keyring (revision) VALUES (0)")


def _create_events() -> None:
    op.create_table(
        "events",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("model", sa.Text),
        sa.Column("details", sa.JSON, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_events"),
    )
    op.create_index("ix_events_model", "events", ["model", "id"])


def _sum_bundles() -> None:
    connection = op.get_bind()
    if connection.dialect.name == "postgresql":
        # Reading a large bundle takes longer than a writer may usually stand idle.
        op.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
    for bundle_id in connection.scalars(sa.select(_versions.c.bundle_id)).all():
        checksum = _checksum(context.config.attributes["files"], bundle_id)
        this = _versions.c.bundle_id == bundle_id
        connection.execute(_versions.update().where(this).values(checksum=checksum))


def _checksum(files: Files, bundle_id: str) -> str | None:
    """None if the file is missing, so that one that is restored later can load."""
    with suppress(MissingFileError):
        digest = hashlib.sha256()
        for chunk in files.stream(f"bundles/{bundle_id}.zip")[1]:
            digest.update(chunk)
        return digest.hexdigest()
    return None
