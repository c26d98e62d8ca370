"""Pools, machines, volumes, leases, launches, specs and usage."""

import sqlalchemy as sa
from alembic import op

from hostler_shared.storage.rows import open_index, row_columns, sparse_index

revision = "1.0"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "pool_pools",
        sa.Column("id", sa.Text, primary_key=True),
        *row_columns("pool_pools"),
        sa.Column("spec", sa.Text, nullable=False),
        sa.Column("removed", sa.Boolean, nullable=False),
        sa.Column("problem", sa.Text),
        sa.Column("disabled", sa.JSON, nullable=False),
        sa.Column("refusals", sa.JSON, nullable=False),
        sa.Column("health", sa.JSON, nullable=False),
        sa.Column("stock_health", sa.JSON, nullable=False),
        sa.Column("timings", sa.JSON, nullable=False),
    )
    op.create_table(
        "pool_machines",
        sa.Column("id", sa.Text, primary_key=True),
        *row_columns("pool_machines"),
        sa.Column("pool", sa.Text, nullable=False),
        sa.Column("spec", sa.Text, nullable=False),
        sa.Column("generation", sa.Text, nullable=False),
        sa.Column("purpose", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("since", sa.Double, nullable=False),
        sa.Column("began_at", sa.Double, nullable=False),
        sa.Column("in_service_at", sa.Double, nullable=False),
        sa.Column("launch", sa.Text),
        sa.Column("instance_id", sa.Text),
        sa.Column("instance_type", sa.Text),
        sa.Column("subnet", sa.Text),
        sa.Column("market", sa.Text),
        sa.Column("scope", sa.Text),
        sa.Column("resets", sa.BigInteger, nullable=False),
        sa.Column("lease", sa.Text),
        sa.Column("root_volume", sa.Text),
        sa.Column("root_unclaimed", sa.Boolean, nullable=False),
        sa.Column("data_volume", sa.Text),
        sa.Column("spent_volume", sa.Text),
        sa.Column("must_attach", sa.Boolean, nullable=False),
        sa.Column("has_warm_volume", sa.Boolean, nullable=False),
        sa.Column("data_mode", sa.Text),
        sa.Column("token", sa.Text),
        sa.Column("active_at", sa.Double),
        sa.Column("proven", sa.Boolean, nullable=False),
        sa.Column("release", sa.JSON),
        sa.Column("finish_tag", sa.Text),
        sa.Column("task", sa.Text),
        sa.Column("task_at", sa.Double),
        sa.Column("hinted", sa.Boolean, nullable=False),
        sa.Column("doubted", sa.Boolean, nullable=False),
        sa.Column("cause", sa.Text),
        sa.Column("detail", sa.Text),
        sparse_index("pool_machines", "instance_id"),
        open_index("pool_machines", "pool", "state", "purpose"),
    )
    op.create_table(
        "pool_volumes",
        sa.Column("id", sa.Text, primary_key=True),
        *row_columns("pool_volumes"),
        sa.Column("pool", sa.Text, nullable=False),
        sa.Column("spec", sa.Text, nullable=False),
        sa.Column("generation", sa.Text, nullable=False),
        sa.Column("zone", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("since", sa.Double, nullable=False),
        sa.Column("machine", sa.Text),
        open_index("pool_volumes", "pool", "state"),
    )
    op.create_table(
        "pool_leases",
        sa.Column("id", sa.Text, primary_key=True),
        *row_columns("pool_leases"),
        sa.Column("pool", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("wanted_since", sa.Double, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("cause", sa.Text),
        sa.Column("detail", sa.Text),
        sa.Column("recall", sa.Text),
        sa.Column("machine", sa.Text),
        sa.Column("instance_id", sa.Text),
        sa.Column("instance_type", sa.Text),
        sa.Column("market", sa.Text),
        sa.Column("source", sa.Text),
        sa.Column("delivered_at", sa.Double),
        open_index("pool_leases", "pool", "state"),
    )
    op.create_table(
        "pool_launches",
        sa.Column("id", sa.Text, primary_key=True),
        *row_columns("pool_launches"),
        sa.Column("pool", sa.Text, nullable=False),
        sa.Column("spec", sa.Text, nullable=False),
        sa.Column("purpose", sa.Text, nullable=False),
        sa.Column("offerings", sa.JSON, nullable=False),
        sa.Column("count", sa.BigInteger, nullable=False),
        sa.Column("data_disk", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("uncertain", sa.Boolean, nullable=False),
    )
    op.create_table(
        "pool_specs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "pool_usage",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("resource", sa.Text, nullable=False),
        sa.Column("pool", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("instance_type", sa.Text),
        sa.Column("market", sa.Text),
        sa.Column("disk_gib", sa.Integer, nullable=False),
        sa.Column("extra_iops", sa.Integer, nullable=False),
        sa.Column("extra_throughput", sa.Integer, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("closed_at", sa.Double),
        sparse_index("pool_usage", "closed_at"),
        open_index("pool_usage", "resource"),
    )
