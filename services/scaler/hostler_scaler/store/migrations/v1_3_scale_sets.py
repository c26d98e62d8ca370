"""Scale sets, and whether a job's repository is public."""

import sqlalchemy as sa
from alembic import op

from hostler_shared.storage.rows import row_columns

revision = "1.3"
down_revision = "1.2"


def upgrade() -> None:
    op.add_column("scaler_jobs", sa.Column("public", sa.Boolean))
    op.create_table(
        "scaler_scale_sets",
        sa.Column("id", sa.Text, primary_key=True),
        *row_columns("scaler_scale_sets"),
        sa.Column("pool", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("github_id", sa.BigInteger),
        sa.Column("created_with", sa.JSON),
        sa.Column("session_id", sa.Text),
        sa.Column("waiting", sa.BigInteger, nullable=False),
        sa.Column("miscount", sa.BigInteger, nullable=False),
        sa.Column("counted_at", sa.Double, nullable=False),
        sa.Column("rose_at", sa.Double, nullable=False),
    )
