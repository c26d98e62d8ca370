"""Steps each row of a table when it falls due. One row's trouble never holds up another."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic

import structlog
from sqlalchemy import Connection

from hostler_shared.clock import NEVER
from hostler_shared.runtime import Runtime
from hostler_shared.storage.database import Database, standalone
from hostler_shared.storage.rows import R, Stale, Store

LOCK_SECONDS = 20.0  # how long the work of a killed replica lies still
RENEW_SECONDS = 5.0
DRAIN_SECONDS = 5.0  # at shutdown, for steps under way
MAX_STEPS = 5000  # under way at once; most of them only wait for their turn at an API
CLAIM_BATCH = 200

Step = Callable[[R], Awaitable[R | float]]
"""Advances a row. Returns the changed row to go straight on, or when to look again."""


class Worker(Generic[R]):
    def __init__(self, noun: str, store: Store[R], runtime: Runtime, database: Database) -> None:
        self._noun, self._store, self._runtime, self._database = noun, store, runtime, database
        self._clock = runtime.clock
        self._alarm = asyncio.Event()
        self._due_at = 0.0
        self._renew_at = NEVER
        self._steps: dict[asyncio.Task[None], R] = {}

    def wake(self, at: float = 0.0) -> None:
        """Call after committing a change that makes a row due."""
        if at < self._due_at:
            self._due_at = at
            self._alarm.set()

    async def run(self, step: Step[R]) -> None:
        try:
            while True:
                if self._renew_at <= self._clock.now():
                    await self._renew_locks()
                if self._due_at <= self._clock.now():
                    await self._start_steps(step)
                await self._clock.wait(self._alarm, min(self._due_at, self._renew_at))
        finally:
            await self._drain()

    async def _start_steps(self, step: Step[R]) -> None:
        self._due_at = self._clock.now() + self._database.poll_seconds
        try:
            rows, due_at = await self._database.transact(self._claim)
        except Exception as error:
            rows, due_at = [], self._runtime.failed(f"{self._noun} claim", error)
        for row in rows:
            task = asyncio.create_task(self._step(step, row))
            self._steps[task] = row
            task.add_done_callback(self._steps.pop)
            self._renew_at = min(self._renew_at, self._clock.now() + RENEW_SECONDS)
        self._due_at = min(self._due_at, due_at)

    @standalone
    def _claim(self, connection: Connection) -> tuple[list[R], float]:
        now, store = self._clock.now(), self._store
        room = min(CLAIM_BATCH, MAX_STEPS - len(self._steps))
        holder = f"{self._runtime.replica}/{self._runtime.token(8)}"
        rows = store.claim(connection, holder, now, now + LOCK_SECONDS, room)
        return rows, store.next_due(connection, holder) if room else now + RENEW_SECONDS

    async def _step(self, step: Step[R], row: R) -> None:
        structlog.contextvars.bind_contextvars(**{self._noun: row.id})
        try:
            outcome: R | float = row
            while not isinstance(outcome, float | int):
                outcome = await step(outcome)
        except Stale:
            outcome = self._clock.now()
        except Exception as error:
            outcome = self._runtime.failed(f"{self._noun} step", error)
        try:
            self.wake(await self._database.transact(self._store.unlock, row, outcome))
        except Exception as error:  # the lock will expire, and the row be claimed again
            self.wake(self._runtime.failed(f"{self._noun} lock", error))

    async def _renew_locks(self) -> None:
        self._renew_at = self._clock.now() + RENEW_SECONDS if self._steps else NEVER
        if rows := list(self._steps.values()):
            try:
                until = self._clock.now() + LOCK_SECONDS
                await self._database.transact(self._store.renew, rows, until)
            except Exception as error:
                self._runtime.failed(f"{self._noun} lock", error)

    async def _drain(self) -> None:
        if self._steps:
            _, late = await asyncio.wait(self._steps, timeout=DRAIN_SECONDS / self._clock.speed)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
