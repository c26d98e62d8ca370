"""What every part of the pool service works with."""

import asyncio
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from hostler_pool.aws.cloud import Cloud
from hostler_pool.ledger import Ledger
from hostler_pool.metrics import Metrics
from hostler_pool.records import Machine, Pool
from hostler_pool.spec import Spec
from hostler_pool.tables import CONCERNS, LAUNCHES, MACHINES, VOLUMES
from hostler_shared.clock import NEVER
from hostler_shared.messages import LeaseEvent
from hostler_shared.passes import Passes
from hostler_shared.runtime import Runtime
from hostler_shared.storage.concerns import ConcernBoard
from hostler_shared.storage.database import Database, is_standalone, standalone
from hostler_shared.storage.worker import Worker

P = ParamSpec("P")
T = TypeVar("T")

_ANNOUNCED_AT_ONCE = 1000


class Context:
    def __init__(self, runtime: Runtime, database: Database, cloud: Cloud) -> None:
        self.runtime, self.database, self.cloud = runtime, database, cloud
        self.clock = runtime.clock
        self.deployment = runtime.config.current.name
        self.metrics = Metrics(runtime.metrics)

        self.allocator = Passes("allocation", runtime)
        self.lookups = Passes("look-up", runtime)
        self.machines = Worker("machine", MACHINES, runtime, database)
        self.volumes = Worker("volume", VOLUMES, runtime, database)
        self.launches = Worker("launch", LAUNCHES, runtime, database)
        self.lease_news = asyncio.Event()
        self.housekeeping_wanted = asyncio.Event()
        self.surveyed = asyncio.Event()  # The records have been held against EC2's listing once.
        self.concerns = ConcernBoard(runtime, database, CONCERNS)

        self.pools_as_last_planned: dict[str, Pool] = {}
        self._specs: dict[str, Spec] = {}
        self._unannounced: list[str] = []

    async def write(
        self, work: Callable[Concatenate[Ledger, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `work` as one transaction, then wake whatever it made due."""

        def transaction(connection: Connection) -> tuple[Ledger, T]:
            ledger = Ledger(connection, self.clock.now(), self._specs)
            return ledger, work(ledger, *args, **kwargs)

        ledger, result = await self.database.transact(
            standalone(transaction) if is_standalone(work) else transaction
        )
        self.machines.wake(ledger.machines_due)
        self.volumes.wake(ledger.volumes_due)
        self.launches.wake(ledger.launches_due)
        for pool in ledger.pools_to_allocate:
            self.allocator.wake(pool)
        for pool, step, seconds in ledger.durations:
            self.metrics.step_seconds.labels(pool, step).observe(seconds)
        if ledger.leases_to_announce:
            self._unannounced += ledger.leases_to_announce
            self.lease_news.set()
        return result

    async def change(self, machine: Machine, **changes: Any) -> Machine:
        return await self.write(Ledger.change_machine, machine, **changes)

    async def spec(self, id: str) -> Spec:
        return self._specs.get(id) or await self.write(Ledger.spec, id)

    async def recent_pool(self, name: str) -> Pool:
        """Good enough for estimates, and saves a read at each poll. Never decide on it."""
        return self.pools_as_last_planned.get(name) or await self.write(Ledger.pool, name)

    async def announce_leases(self) -> float:
        """Apart from the work that changed them, so that a slow broker holds up nothing.

        Those that a crash loses are made good by the scaler, which also looks at its leases.
        """
        while leases := self._unannounced[:_ANNOUNCED_AT_ONCE]:
            await self.runtime.bus.publish(LeaseEvent(leases=tuple(leases)))
            del self._unannounced[: len(leases)]
        return NEVER
