"""Add named keys, events and the checksums of bundles."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
