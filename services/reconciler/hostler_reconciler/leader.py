"""One replica searches and the others stand by, so that replicas do not multiply the spend."""

import asyncio
from contextlib import suppress

import structlog
from sqlalchemy import Connection

from hostler_reconciler import tables, timings
from hostler_reconciler.metrics import Metrics
from hostler_reconciler.reader import Reader
from hostler_reconciler.record import Record
from hostler_reconciler.search import Search
from hostler_reconciler.status import ReconcilerStatus, describe
from hostler_shared.clock import HOUR
from hostler_shared.errors import Unavailable
from hostler_shared.github import GitHub
from hostler_shared.passes import repeat
from hostler_shared.peer import Peer
from hostler_shared.runtime import Runtime
from hostler_shared.storage.database import Database

log = structlog.get_logger()


class Leader:
    def __init__(
        self, runtime: Runtime, database: Database, github: GitHub, scaler: Peer, metrics: Metrics
    ) -> None:
        self._runtime, self._database, self._clock = runtime, database, runtime.clock
        self._github, self._scaler, self._metrics = github, scaler, metrics
        self._alarm = asyncio.Event()
        self._search: Search | None = None
        self._task: asyncio.Task[None] | None = None
        self._held_until = 0.0
        self._requests = 0
        self._saved_spent = 0
        self._slowed = False
        runtime.config.on_change(self._follow_config)

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                await repeat(
                    "reconciler lead", self._runtime, lambda: self._hold(group), self._alarm
                )
        finally:
            with suppress(Unavailable):  # or else the lead expires
                await self._database.transact(self._release)

    async def request_look(self) -> None:
        await self._database.transact(tables.request_look)
        self._alarm.set()

    async def status(self) -> ReconcilerStatus:
        now = self._clock.now()
        if self._search and self._leads():
            return self._describe(self._search).at(now, self._runtime.replica)
        lead = await self._database.transact(tables.read_lead)
        status = (
            ReconcilerStatus.model_validate_json(lead.status)
            if lead.status
            else ReconcilerStatus(share=self._runtime.config.current.github.api_share)
        )
        return status.at(now, lead.holder if now < lead.held_until else None)

    def _leads(self) -> bool:
        return self._clock.now() < self._held_until

    async def _hold(self, group: asyncio.TaskGroup) -> float:
        now = self._clock.now()
        status = self._describe(self._search) if self._search else None
        requests = await self._database.transact(self._renew, now, status)
        if requests is None:
            self._stand_by()
            # Sooner than the lead expires, in case its holder hands it over.
            return now + timings.LEAD_RENEWAL / 2
        self._held_until = now + timings.LEAD
        if self._search is None or status is None:
            spendings = await self._database.transact(tables.read_spending)
            reader = Reader(self._runtime, self._github, self._metrics, spendings)
            record = Record(self._runtime, self._scaler, self._metrics)
            self._search = Search(self._runtime, reader, record)
            self._task = group.create_task(self._search.run(self._leads))
            log.info("this replica now looks for missed jobs")
        else:
            self._saved_spent = status.spent
            self._log_slowing(status)
            if requests != self._requests:
                self._search.look_now()
        self._requests = requests
        return now + timings.LEAD_RENEWAL

    def _renew(
        self, connection: Connection, now: float, status: ReconcilerStatus | None
    ) -> int | None:
        report = status.model_dump_json() if status else None
        requests = tables.hold_lead(
            connection, self._runtime.replica, now, now + timings.LEAD, report
        )
        if requests is not None and status and status.spent != self._saved_spent:
            self._save_spending(connection)
        return requests

    def _release(self, connection: Connection) -> None:
        if tables.release_lead(connection, self._runtime.replica):
            self._save_spending(connection)

    def _save_spending(self, connection: Connection) -> None:
        if self._search:
            accounts = [each.spending for each in self._search.reader.allowances.values()]
            since = self._clock.now() - HOUR
            tables.write_spending(connection, [a for a in accounts if a.updated_at > since])

    def _stand_by(self) -> None:
        if self._task:
            self._task.cancel()
            log.info("another replica now looks for missed jobs")
        self._search, self._task, self._held_until = None, None, 0.0

    def _describe(self, search: Search) -> ReconcilerStatus:
        share = self._runtime.config.current.github.api_share
        return describe(search, share, self._github.budgets())

    def _log_slowing(self, status: ReconcilerStatus) -> None:
        if status.slowed and not self._slowed:
            log.warning("the search for missed jobs is slowed", reason=status.reason)
        elif self._slowed and not status.slowed:
            log.info("the search for missed jobs is back at full speed")
        self._slowed = status.slowed

    def _follow_config(self) -> None:
        if self._search:
            self._search.follow_config()
