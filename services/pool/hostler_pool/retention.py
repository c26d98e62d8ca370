"""Deleting old records, so that the database stops growing."""

import sqlalchemy as sa
from sqlalchemy import Connection

from hostler_pool.context import Context
from hostler_pool.tables import LAUNCHES, LEASES, MACHINES, POOLS, SPECS, USAGE, VOLUMES
from hostler_shared.clock import HOUR
from hostler_shared.storage.tables import prune


async def prune_history(context: Context) -> float:
    cutoff = context.clock.now() - context.runtime.config.current.retention
    tables = [LEASES.table, MACHINES.table, VOLUMES.table, LAUNCHES.table, USAGE]
    await prune(context.database, tables, cutoff)
    await context.database.transact(_prune_specs, cutoff)
    return context.clock.now() + HOUR


def _prune_specs(connection: Connection, cutoff: float) -> None:
    old = SPECS.c.created_at < cutoff
    unused = [
        ~sa.exists().where(store.c.spec == SPECS.c.id, store.c.closed_at.is_(None))
        for store in (POOLS, MACHINES, VOLUMES, LAUNCHES)
    ]
    connection.execute(SPECS.delete().where(old, *unused))
