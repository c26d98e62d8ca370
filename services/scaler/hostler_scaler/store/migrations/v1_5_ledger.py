"""The ledger. It fills itself from the jobs and usage that are already on record."""

import sqlalchemy as sa
from alembic import op

revision = "1.5"
down_revision = "1.4"


def upgrade() -> None:
    op.create_table(
        "scaler_ledger",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("since", sa.Double, nullable=False),
        sa.Column("until", sa.Double, nullable=False),
    )
    op.create_table(
        "scaler_points",
        sa.Column("step", sa.Double, primary_key=True),
        sa.Column("pool", sa.Text, primary_key=True),
        sa.Column("at", sa.Double, primary_key=True),
        sa.Column("usd", sa.Double, nullable=False),
        sa.Column("partial", sa.Boolean, nullable=False),
        sa.Column("queued", sa.BigInteger, nullable=False),
        sa.Column("busy", sa.Double, nullable=False),
        sa.Column("unused", sa.Double, nullable=False),
        sa.Column("warming", sa.Double, nullable=False),
        sa.Column("stopped", sa.Double, nullable=False),
        sa.Column("waits", sa.JSON, nullable=False),
        sa.Index("scaler_points_at", "step", "at"),
    )
    op.create_table(
        "scaler_charges",
        sa.Column("month", sa.Text, primary_key=True),
        sa.Column("pool", sa.Text, primary_key=True),
        sa.Column("repository", sa.Text, primary_key=True),
        sa.Column("workflow", sa.Text, primary_key=True),
        sa.Column("jobs", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("usd", sa.Double, nullable=False),
    )
