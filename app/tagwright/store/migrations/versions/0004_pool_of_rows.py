"""Give each model a pool of rows."""

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    pass
