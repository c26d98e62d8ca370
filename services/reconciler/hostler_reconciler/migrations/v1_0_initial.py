"""The lead, and the spending of each account."""

import sqlalchemy as sa
from alembic import op

revision = "1.0"
down_revision = None


def upgrade() -> None:
    lead = op.create_table(
        "reconciler_lead",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("holder", sa.Text),
        sa.Column("held_until", sa.Double, nullable=False),
        sa.Column("requests", sa.BigInteger, nullable=False),
        sa.Column("status", sa.Text),
    )
    op.bulk_insert(lead, [{"id": 1, "held_until": 0.0, "requests": 0}])
    op.create_table(
        "reconciler_spending",
        sa.Column("account", sa.Text, primary_key=True),
        sa.Column("hourly_limit", sa.Integer),
        sa.Column("debt", sa.Double, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Column("by_minute", sa.JSON, nullable=False),
    )
