"""Whether a machine's config may have been written more than once."""

import sqlalchemy as sa
from alembic import op

revision = "1.1"
down_revision = "1.0"


def upgrade() -> None:
    column = sa.Column("config_resent", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("pool_machines", column)
