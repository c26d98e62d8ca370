"""Keeping one set at GitHub as the config describes it, and removing it."""

from collections.abc import Iterable
from typing import Unpack

import sqlalchemy as sa
import structlog
from sqlalchemy import Connection

from hostler_scaler.clients.scale_sets import Sets
from hostler_scaler.clients.set_documents import Set
from hostler_scaler.context import Context
from hostler_scaler.runners.shape import IN_A_SET
from hostler_scaler.scale_sets import transitions
from hostler_scaler.store.records import ScaleSet, SetChanges
from hostler_scaler.store.tables import RUNNERS
from hostler_shared.config import Config

log = structlog.get_logger()


def labels_for_set(pool: str, config: Config) -> list[str]:
    """The name comes first, since some servers keep only the first label."""
    return sorted(config.labels_of(pool), key=lambda label: label.lower() != pool.lower())


def describe_difference(found: Set, wanted: Iterable[str]) -> str | None:
    has, wants = {each.name.lower() for each in found.labels}, set(map(str.lower, wanted))
    if has == wants:
        return None
    return f"it has [{', '.join(sorted(has))}], and the pool has [{', '.join(sorted(wants))}]"


class Provision:
    def __init__(self, context: Context, row: ScaleSet) -> None:
        self._context, self.row = context, row
        self.sets = Sets(context.service, row.scope)

    async def change(self, **changes: Unpack[SetChanges]) -> None:
        """Raises `Deposed` if this replica no longer holds the set."""
        context = self._context
        self.row = await context.store.database.transact(
            transitions.change, self.row.id, context.runtime.replica, **changes
        )

    async def ensure(self, config: Config) -> Set:
        """A set of that name which exists already is used, and is never deleted."""
        await self.change()
        pool, sets = self.row.pool, self.sets
        group = await sets.group_id(config.pools[pool].runner_group)
        found = await sets.get(self.row.github_id) if self.row.github_id else None
        if found is None and self.row.github_id:
            log.warning("the scale set has gone", pool=pool, scope=sets.scope)
            await self.change(github_id=None, created_with=None, session_id=None)
        found = found or await sets.find(pool, group)
        if found is None:
            await self.change(created_with=(labels := labels_for_set(pool, config)))
            found = await sets.create(pool, group, labels)
            log.info("scale set created", pool=pool, scope=sets.scope, id=found.id)
        elif found.runner_group_id != group:
            found = await sets.move(found.id, group)
        await self.change(github_id=found.id)
        return found

    async def close_session(self) -> None:
        """The session may be one that a crashed replica left, which would shut out any other."""
        if self.row.github_id and self.row.session_id:
            await self.sets.close_session(self.row.github_id, self.row.session_id)
        await self.change(session_id=None, waiting=0, miscount=0)

    async def is_in_use(self) -> bool:
        return await self._context.store.database.transact(_has_runners, self.row)

    async def remove(self) -> None:
        """Call it only when the set is not in use, since any of its runners may have a job."""
        if self.row.github_id and self.row.created_with is not None:
            await self.sets.delete(self.row.github_id)
            log.info("scale set deleted", pool=self.row.pool, scope=self.row.scope)
        await self.change(github_id=None, created_with=None, session_id=None)


def _has_runners(connection: Connection, row: ScaleSet) -> bool:
    c = RUNNERS.c
    query = sa.select(c.id).where(c.closed_at.is_(None), c.pool == row.pool, c.scope == row.scope)
    return connection.scalar(query.where(c.shape.endswith(IN_A_SET)).limit(1)) is not None
