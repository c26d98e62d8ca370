"""The sizes that the scaler has chosen for a pool with `target_wait`."""

import sqlalchemy as sa
from alembic import op

revision = "1.3"
down_revision = "1.2"


def upgrade() -> None:
    op.add_column("pool_pools", sa.Column("chosen", sa.JSON))
    op.add_column("pool_pools", sa.Column("chosen_at", sa.Double))
