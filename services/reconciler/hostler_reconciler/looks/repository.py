"""One repository: its listings of runs, and the runs that are being watched."""

from collections.abc import Sized

from hostler_reconciler import timings
from hostler_reconciler.looks import Means
from hostler_reconciler.looks.run import RunLook
from hostler_reconciler.reader import Resource
from hostler_reconciler.schedule import Look
from hostler_shared.github import Run
from hostler_shared.github.documents import Repository, RunPage

LATEST_RUNS = 50  # on a page; GitHub sends over 10 kB for each
MAX_PAGES = 10  # of them; a run further back is left to the listings by status


class RepositoryLook(Look):
    """Reads the latest runs with no filter, which is the one listing that is never stale."""

    activity = "repository look"

    def __init__(self, means: Means, name: str, fleet: Sized) -> None:
        """`fleet` holds every repository: the more there are, the rarer a look at a quiet one."""
        super().__init__(name, name)
        self._means, self.name, self.fleet = means, name, fleet
        self._path = f"/repos/{name}/actions/runs"
        self._listing = Resource(means.reader, self._path, name, RunPage, per_page=LATEST_RUNS)
        self._document = Resource(means.reader, f"/repos/{name}", name, Repository)
        self.new_name: str | None = None  # Set if the repository has been renamed.
        self.runs: dict[int, RunLook] = {}
        self.latest: set[int] = set()  # the runs that the last look saw
        self._old_runs: list[OldRunsLook] = []
        self.found_at = means.clock.now()
        self._active_at = self._missed_at = 0.0
        means.schedule.add(self)

    def close(self) -> None:
        for look in (self, *self._old_runs, *self.runs.values()):
            self._means.schedule.remove(look)

    def is_busy(self, now: float) -> bool:
        return now < self._active_at + timings.BUSY_FOR

    def wait(self, now: float, slowdown: float) -> tuple[float, float]:
        # Not slowed: a quiet repository costs one call for each token, however often it is read.
        seconds = max(timings.QUIET_REPOSITORY, len(self.fleet) * timings.PER_QUIET_REPOSITORY)
        if now < self._missed_at + timings.SUSPECT_FOR:
            seconds = min(seconds, timings.SUSPECT_REPOSITORY * slowdown)
        elif self.is_busy(now):
            # The first to give way: a run of which no webhook at all tells is the rarest loss.
            seconds = min(seconds, timings.BUSY_REPOSITORY * slowdown**2)
        return self.every(seconds, now)

    def run(self, id: int) -> RunLook:
        """The run, which is watched from now on."""
        if id not in self.runs:
            self.runs[id] = RunLook(self._means, self, id)
            self._means.schedule.add(self.runs[id])
            self._active_at = self._means.clock.now()
        return self.runs[id]

    def saw(self, run: Run, since: float, *, may_be_stale: bool = False) -> None:
        self._active_at = max(self._active_at, self._means.clock.from_github(run.updated_at))
        if run.id in self.runs or not run.ended:
            self.run(run.id).saw(run, since, may_be_stale=may_be_stale)

    async def look(self, now: float) -> None:
        latest: set[int] = set()
        async for page in self._listing.pages():
            runs = page.workflow_runs
            for run in runs:
                updated_at = self._means.clock.from_github(run.updated_at)
                if run.id not in self.runs and not run.ended:
                    self._note_unheard(updated_at, now)
                # After a restart, a run that is no longer new has its jobs read at once.
                self.saw(run, self.checked_at or max(updated_at, now - timings.NEW_RUN))
                latest.add(run.id)
            caught_up = all(run.ended for run in runs) or runs[-1].id <= max(self.latest, default=0)
            if caught_up or len(latest) >= LATEST_RUNS * MAX_PAGES:
                break
        self.latest = latest
        if page.total_count > len(latest) and not self._old_runs:
            for status in timings.OLD_RUNS_FACTORS:
                self._old_runs.append(OldRunsLook(self._means, self, self._path, status))
        self._forget_ended_runs(now)
        self.new_name = await self._read_new_name() if self._listing.redirected else None

    async def _read_new_name(self) -> str | None:
        name = (await self._document.read()).full_name
        return None if name.lower() == self.name else name

    def _note_unheard(self, updated_at: float, now: float) -> None:
        """Had a webhook told of a run this old, it would be watched by now."""
        if self.checked_at and updated_at < now - timings.RECORD_QUIET:
            self._missed_at = now

    def _forget_ended_runs(self, now: float) -> None:
        for id, run in list(self.runs.items()):
            if not run.active and now > run.changed_at + timings.RUN_MEMORY:
                self._means.schedule.remove(self.runs.pop(id))


class OldRunsLook(Look):
    """Reads the runs of one active status. A re-run keeps its old place in the plain listing."""

    activity = "old runs look"

    def __init__(self, means: Means, repository: RepositoryLook, path: str, status: str) -> None:
        super().__init__(repository.name, repository.name)
        self._repository, self._factor = repository, timings.OLD_RUNS_FACTORS[status]
        self._listing = Resource(means.reader, path, repository.name, RunPage, status=status)
        means.schedule.add(self)

    def wait(self, now: float, slowdown: float) -> tuple[float, float]:
        seconds = timings.OLD_RUNS
        if not self._repository.is_busy(now):
            seconds = max(seconds, len(self._repository.fleet) * timings.PER_OLD_RUNS)
        seconds *= self._factor
        # The first look is at once only while the allowance is ample.
        return self.checked_at or self._repository.found_at - seconds, seconds * slowdown

    async def look(self, now: float) -> None:
        async for page in self._listing.pages():
            for run in page.workflow_runs:
                if run.id not in self._repository.latest:
                    self._repository.saw(run, now, may_be_stale=True)
