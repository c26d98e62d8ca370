"""Jobs, runners, and a lock for each pool."""

import sqlalchemy as sa
from alembic import op

from hostler_shared.storage.rows import open_index, row_columns, sparse_index

revision = "1.0"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "scaler_jobs",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        *row_columns("scaler_jobs"),
        sa.Column("scope", sa.Text),
        sa.Column("pool", sa.Text),
        sa.Column("repository", sa.Text, nullable=False),
        sa.Column("run_id", sa.BigInteger, nullable=False),
        sa.Column("run_attempt", sa.BigInteger, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("workflow", sa.Text, nullable=False),
        sa.Column("branch", sa.Text, nullable=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("labels", sa.JSON, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("queued_at", sa.Double, nullable=False),
        sa.Column("observed_at", sa.Double, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Column("started_at", sa.Double),
        sa.Column("completed_at", sa.Double),
        sa.Column("conclusion", sa.Text),
        sa.Column("runner", sa.Text),
        sa.Column("instance_id", sa.Text),
        sa.Column("source", sa.Text),
        sa.Column("timeline", sa.JSON, nullable=False),
        sa.Column("hold", sa.Text),
        sa.Column("disputed_at", sa.Double),
        sa.Column("taken_runner", sa.Text),
        sa.Column("missing_since", sa.Double),
        sa.Column("passed_over", sa.BigInteger, nullable=False),
        sa.Column("not_before", sa.Double),
        sa.Column("may_rerun", sa.Boolean, nullable=False),
        open_index("scaler_jobs", "pool", "state"),
        sa.Index("scaler_jobs_run_id", "run_id"),
        sa.Index("scaler_jobs_updated_at", "updated_at"),
    )
    op.create_table(
        "scaler_runners",
        sa.Column("id", sa.Text, primary_key=True),
        *row_columns("scaler_runners"),
        sa.Column("pool", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("wanted_since", sa.Double, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("since", sa.Double, nullable=False),
        sa.Column("for_job", sa.BigInteger),
        sa.Column("pin", sa.Text),
        sa.Column("kept_until", sa.Double),
        sa.Column("registered_on", sa.Text),
        sa.Column("github_id", sa.BigInteger),
        sa.Column("shape", sa.Text),
        sa.Column("handed_at", sa.Double),
        sa.Column("checked_at", sa.Double),
        sa.Column("job_id", sa.BigInteger),
        sa.Column("busy_at", sa.Double),
        sa.Column("reported", sa.Boolean, nullable=False),
        sa.Column("farewell", sa.Text),
        sa.Column("cause", sa.Text),
        sa.Column("detail", sa.Text),
        sa.Column("instance_id", sa.Text),
        sa.Column("market", sa.Text),
        sa.Column("source", sa.Text),
        sa.Column("history", sa.JSON, nullable=False),
        sparse_index("scaler_runners", "for_job"),
        open_index("scaler_runners", "pool", "state"),
    )
    op.create_table(
        "scaler_pools",
        sa.Column("id", sa.Text, primary_key=True),
        *row_columns("scaler_pools"),
        sa.Column("idle_disabled", sa.Boolean, nullable=False),
    )
