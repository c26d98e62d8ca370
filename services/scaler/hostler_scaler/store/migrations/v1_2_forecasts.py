"""What `target_wait` keeps on record."""

import sqlalchemy as sa
from alembic import op

revision = "1.2"
down_revision = "1.1"


def upgrade() -> None:
    op.add_column("scaler_pools", sa.Column("outlook", sa.JSON))
    op.add_column(
        "scaler_jobs",
        sa.Column("started_ahead", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    op.create_table(
        "scaler_forecaster",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("seen_at", sa.Double, nullable=False),
    )
