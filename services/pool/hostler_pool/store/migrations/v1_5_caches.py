"""Build caches and their copies, and the output of failed boots."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.types import TypeEngine

from hostler_shared.storage.rows import open_index, row_columns, sparse_index

revision = "1.5"
down_revision = "1.4"


def upgrade() -> None:
    op.add_column("pool_machines", sa.Column("cache_copy", sa.Text))
    op.add_column("pool_leases", sa.Column("cache", sa.Text))
    op.create_table(
        "pool_caches",
        sa.Column("id", sa.Text, primary_key=True),
        *row_columns("pool_caches"),
        *_required(sa.Text, "pool", "key", "repository", "workflow", "job"),
        *_required(sa.Double, "size_gib", "saved_at", "used_at"),
        *_required(sa.BigInteger, "hits"),
        open_index("pool_caches", "pool", "key"),
    )
    op.create_table(
        "pool_copies",
        sa.Column("id", sa.Text, primary_key=True),
        *row_columns("pool_copies"),
        *_required(sa.Text, "pool", "spec", "lease", "machine", "instance_id", "zone"),
        *_required(sa.Text, "key", "repository", "workflow", "job"),
        *_required(sa.Boolean, "writes"),
        *_required(sa.Double, "created_at", "since", "deadline", "source_gib"),
        *_optional(sa.Text, "source", "volume", "result", "note", "command", "snapshot"),
        *_optional(sa.Double, "command_at", "sealed_at"),
        *_optional(sa.BigInteger, "load_rate"),
        open_index("pool_copies", "pool", "state"),
        sa.Index("pool_copies_created_at", "created_at"),
    )
    op.create_table(
        "pool_boot_logs",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(sa.Text, "text"),
        *_required(sa.Double, "closed_at"),
        sparse_index("pool_boot_logs", "closed_at"),
    )


def _required(kind: type[TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: type[TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]
