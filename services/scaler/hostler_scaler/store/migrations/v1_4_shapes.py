"""The label by which a job chooses its machine."""

import sqlalchemy as sa
from alembic import op

revision = "1.4"
down_revision = "1.3"


def upgrade() -> None:
    op.add_column("scaler_jobs", sa.Column("label", sa.Text))
    op.add_column("scaler_runners", sa.Column("label", sa.Text))
