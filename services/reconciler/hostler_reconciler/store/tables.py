"""The reconciler's tables."""

import sqlalchemy as sa

metadata = sa.MetaData()

lead = sa.Table(
    "reconciler_lead",  # It has one row.
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("holder", sa.Text),
    sa.Column("held_until", sa.Double, nullable=False),
    sa.Column("requests", sa.BigInteger, nullable=False),  # Counts requests to poll now.
    sa.Column("status", sa.Text),  # The holder's latest `ReconcilerStatus`, as JSON.
)

spending = sa.Table(
    "reconciler_spending",
    metadata,
    sa.Column("account", sa.Text, primary_key=True),
    sa.Column("hourly_limit", sa.Integer),
    sa.Column("debt", sa.Double, nullable=False),
    sa.Column("updated_at", sa.Double, nullable=False),
    sa.Column("by_minute", sa.JSON, nullable=False),
)
