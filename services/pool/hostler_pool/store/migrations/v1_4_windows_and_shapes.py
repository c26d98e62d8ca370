"""The operating system of a machine and of its usage, and the shapes that jobs ask for."""

import sqlalchemy as sa
from alembic import op

revision = "1.4"
down_revision = "1.3"


def upgrade() -> None:
    op.add_column("pool_usage", sa.Column("os", sa.Text, nullable=False, server_default="linux"))
    op.add_column("pool_machines", sa.Column("os", sa.Text))
    for table in ("pool_leases", "pool_launches", "pool_machines"):
        op.add_column(table, sa.Column("shape", sa.Text))
