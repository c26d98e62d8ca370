"""What every part of the scaler works with."""

import re
from typing import Any

from sqlalchemy import Connection

from hostler_scaler.directory import Directory
from hostler_scaler.leases import Leases
from hostler_scaler.metrics import Metrics
from hostler_scaler.records import SUPPLY, Runner, RunnerState, noted
from hostler_scaler.tables import CONCERNS, JOBS, RUNNERS
from hostler_shared.clock import NEVER
from hostler_shared.config import Config
from hostler_shared.github import GitHub
from hostler_shared.passes import Passes
from hostler_shared.peer import Peer
from hostler_shared.runtime import Runtime
from hostler_shared.storage.concerns import ConcernBoard
from hostler_shared.storage.database import Database, standalone
from hostler_shared.storage.worker import Worker

_NAME_LENGTH = 12


class Context:
    def __init__(self, runtime: Runtime, database: Database, github: GitHub, pool: Peer) -> None:
        self.runtime, self.database, self.github = runtime, database, github
        self.clock = runtime.clock
        self.leases = Leases(pool)
        self.directory = Directory(github, runtime.clock)
        self.metrics = Metrics(runtime.metrics)
        self._name_prefix = f"hostler-{runtime.config.current.name}-"

        self.planner = Passes("planning", runtime)
        self.queue_lengths: dict[str, int] = {}  # by pool, as last planned
        self.runners = Worker("runner", RUNNERS, runtime, database)
        self.jobs = Worker("job", JOBS, runtime, database)
        self.concerns = ConcernBoard(runtime, database, CONCERNS)

    @property
    def config(self) -> Config:
        return self.runtime.config.current

    def new_runner_name(self) -> str:
        return self._name_prefix + self.runtime.token(_NAME_LENGTH)

    def is_ours(self, runner_name: str) -> bool:
        """The whole name counts: the prefix of deployment `ci` also begins those of `ci-2`."""
        pattern = f"{re.escape(self._name_prefix)}[a-z0-9]{{{_NAME_LENGTH}}}"
        return re.fullmatch(pattern, runner_name) is not None

    async def change(self, runner: Runner, note: str | None = None, **changes: Any) -> Runner:
        now = self.clock.now()
        changed = await self.database.transact(change_runner, runner, now, note, **changes)
        if (runner.state in SUPPLY) != (changed.state in SUPPLY):
            self.planner.wake(runner.pool)
        return changed


@standalone
def change_runner(
    connection: Connection,
    /,
    runner: Runner,
    now: float,
    note: str | None = None,
    *,
    wake: float = NEVER,
    **changes: Any,
) -> Runner:
    if changes.get("state", runner.state) != runner.state:
        changes["since"] = now
        changes["closed_at"] = now if changes["state"] == RunnerState.CLOSED else None
    if note:
        changes["history"] = noted(runner.history, now, note)
    return RUNNERS.change(connection, runner, wake=wake, **changes)
