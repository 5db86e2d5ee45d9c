"""Add policies, the review queue and spot checks."""

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    pass
