"""The search for missed jobs, for as long as this replica leads it.

All of it is rebuilt from GitHub and the scaler's record. Nothing would be gained by storing it:
another replica has another token, so it must read everything at full price anyway.
"""

import asyncio
from collections.abc import Callable

from hostler_reconciler import timings
from hostler_reconciler.concerns import StandingConcerns
from hostler_reconciler.looks import Means
from hostler_reconciler.looks.deliveries import DeliveriesLook
from hostler_reconciler.looks.discovery import DiscoveryLook
from hostler_reconciler.looks.repository import RepositoryLook
from hostler_reconciler.looks.run import RunLook
from hostler_reconciler.reader import Reader
from hostler_reconciler.record import Record
from hostler_reconciler.schedule import Schedule
from hostler_shared.messages import JobEvent
from hostler_shared.passes import repeat
from hostler_shared.runtime import Runtime


class Search:
    def __init__(self, runtime: Runtime, reader: Reader, record: Record) -> None:
        self._runtime, self._clock = runtime, reader.clock
        self.reader, self.record = reader, record
        self._schedule = Schedule(runtime, reader)
        self._means = Means(reader.clock, reader, record, self._schedule)
        self.repositories: dict[str, RepositoryLook] = {}
        self.deliveries: dict[str | None, DeliveriesLook] = {}
        self._discoveries: dict[str, DiscoveryLook] = {}
        self._record_alarm = asyncio.Event()
        self._record_read_at = self._record_whole_at = 0.0
        self._record_read_by_host = 0.0  # The same moment as the host's clock showed it.
        self._concerns = StandingConcerns(runtime.failures)

    async def run(self, allowed: Callable[[], bool]) -> None:
        self.follow_config()
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(
                    repeat("record read", self._runtime, self._read_record, self._record_alarm)
                )
                group.create_task(repeat("broker check", self._runtime, self._check_health))
                group.create_task(self._schedule.run(allowed))
        finally:
            self._concerns.withdraw_all()

    async def _check_health(self) -> float:
        listed = self._runtime.config.current.github.repositories
        new_names = {
            name: repository.new_name
            for name, repository in self.repositories.items()
            if repository.new_name and name in listed
        }
        self._concerns.update(self.reader.clock_difference, new_names)
        await self.record.check_broker()
        return self._runtime.clock.now() + timings.HEALTH_CHECK

    def look_now(self) -> None:
        self._record_whole_at = 0.0
        self._record_alarm.set()
        self._schedule.want_all(self._clock.now())

    def follow_config(self) -> None:
        config = self._runtime.config.current.github
        for organization in self._discoveries.keys() - config.organizations:
            self._schedule.remove(self._discoveries.pop(organization))
        for organization in config.organizations:
            if organization not in self._discoveries:
                discovery = DiscoveryLook(self._means, organization, self._follow_repositories)
                self._discoveries[organization] = discovery
                self._schedule.add(discovery)

        hook_owners = (None,) if self.reader.is_app else config.scopes
        for scope in self.deliveries.keys() - hook_owners:
            self._schedule.remove(self.deliveries.pop(scope))
        for scope in hook_owners:
            if scope not in self.deliveries:
                self.deliveries[scope] = DeliveriesLook(self._means, scope, self._delivered)
                self._schedule.add(self.deliveries[scope])
        self._follow_repositories()

    def _follow_repositories(self) -> None:
        config = self._runtime.config.current.github
        listed = [name for each in self._discoveries.values() for name in each.repositories]
        wanted = {*config.repositories, *listed}
        for name, repository in list(self.repositories.items()):
            # A listing can be behind, or slip between pages, so a recent job keeps its repository.
            in_use = config.scope_of(name) and repository.is_busy(self._clock.now())
            if name not in wanted and (repository.new_name or not in_use):
                self.repositories.pop(name).close()
        for name in (*config.repositories, *listed):
            self._repository(name)

    def _repository(self, name: str) -> RepositoryLook:
        if name not in self.repositories:
            self.repositories[name] = RepositoryLook(self._means, name, self.repositories)
        return self.repositories[name]

    def _run_of(self, job: JobEvent) -> RunLook | None:
        if self._runtime.config.current.github.scope_of(job.repository) is None:
            return None
        return self._repository(job.repository.lower()).run(job.run_id)

    async def _delivered(self, event: JobEvent) -> None:
        if run := self._run_of(event):
            await run.delivered(event)

    async def _read_record(self) -> float:
        now, host_now = self._clock.now(), self._runtime.clock.now()
        whole = now >= self._record_whole_at + timings.RECORD_WHOLE
        jobs = await self.record.live() if whole else []
        live_ids = {job.id for job in jobs}
        if self._record_read_at > now - timings.RECORD_WHOLE:
            # These differ if the host's clock has been set since. The earlier misses no change.
            since = min(self._record_read_by_host, self._clock.to_host(self._record_read_at))
            jobs += await self.record.changed(since - timings.RECORD_OVERLAP)
        for job in jobs:
            if not self._is_history(job) and (run := self._run_of(job)):
                run.heard(job)
        runs = [run for each in self.repositories.values() for run in each.runs.values()]
        if whole:
            for run in runs:
                run.forget_all_but(live_ids, now)
            self._record_whole_at = now
        self._record_read_at, self._record_read_by_host = now, host_now
        busy = any(run.active for run in runs)
        return host_now + (timings.RECORD_BUSY if busy else timings.RECORD_QUIET)

    def _is_history(self, job: JobEvent) -> bool:
        """After the clock is set back, jobs that ended long ago are listed as just changed."""
        repository = self.repositories.get(job.repository.lower())
        watched = repository is not None and job.run_id in repository.runs
        future = job.observed_at > self._clock.now() + timings.RECORD_OVERLAP
        return job.status == "completed" and future and not watched
