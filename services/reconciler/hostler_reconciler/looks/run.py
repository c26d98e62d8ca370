"""One run: when its jobs are worth reading, and what the record lacks of them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from hostler_reconciler import timings
from hostler_reconciler.looks import Means
from hostler_reconciler.reader import Resource
from hostler_reconciler.record import is_news
from hostler_reconciler.schedule import Look, Postponed
from hostler_shared.clock import NEVER
from hostler_shared.github import NotFound, Run
from hostler_shared.github.client import run_path
from hostler_shared.github.documents import WorkflowJobPage
from hostler_shared.job_order import Inferred, has_started, is_inferred
from hostler_shared.messages import JobEvent

_MOVING = ("queued", "in_progress")  # a run goes back and forth between these as its jobs start


class Listing(Protocol):
    """The latest runs of the run's repository."""

    name: str
    latest: set[int]
    checked_at: float | None


def _state(job: JobEvent) -> tuple[str, int, bool]:
    return job.status, job.run_attempt, is_inferred(job.conclusion)


class RunLook(Look):
    activity = "run look"

    def __init__(self, means: Means, listing: Listing, id: int) -> None:
        repository = listing.name
        super().__init__(repository, f"{repository} run {id}")
        self._means, self._listing, self._repository, self._id = means, listing, repository, id
        path, reader, now = run_path(repository, id), means.reader, means.clock.now()
        self._run = Resource(reader, path, repository, Run)
        self._latest_jobs = Resource(reader, f"{path}/jobs", repository, WorkflowJobPage)
        self._all_jobs = Resource(reader, f"{path}/jobs", repository, WorkflowJobPage, filter="all")

        self._jobs: dict[int, JobEvent] = {}  # as on record
        self._live: dict[int, JobEvent] = {}  # those of them that have not completed
        self._attempt, self._ended_attempt = 1, 0
        self._status: str | None = None
        self._status_at = self.changed_at = now
        self._hint: tuple[float, float] | None = (now, timings.NEW_RUN)
        self._missed = False  # the last look found something
        self._missing_since, self._misses = NEVER, 0
        self._presumed_deleted = False
        self._publishing_failed = False

    @property
    def active(self) -> bool:
        if self._live:
            return True
        if self._presumed_deleted and self._status_at <= (self.checked_at or 0.0):
            return False  # It is read again whenever a listing shows it.
        return self._ended_attempt < self._attempt

    def wait(self, now: float, slowdown: float) -> tuple[float, float]:
        if not self.active:
            return now, NEVER
        unchanged_for = now - self.changed_at
        suspect = (self._missed or not self._live) and not self._presumed_deleted
        if suspect and unchanged_for < timings.SUSPECT_FOR:
            seconds = timings.SUSPECT_RUN
        elif unchanged_for < timings.IDLE_RUN_AFTER:
            seconds = timings.ACTIVE_RUN
        else:
            seconds = timings.IDLE_RUN
        since, seconds = self.checked_at or self.changed_at, seconds * slowdown
        if self._hint and self._hint[0] + self._hint[1] * slowdown < since + seconds:
            return self._hint[0], self._hint[1] * slowdown
        return since, seconds

    def saw(self, run: Run, since: float, *, may_be_stale: bool = False) -> None:
        """GitHub has described the run. Whatever is new in that happened after `since`."""
        if run.attempt < self._attempt:
            return
        released = self._status not in (None, run.status, *_MOVING)  # approved, or its turn came
        if not run.ended and (released or run.attempt > self._attempt or not self.checked_at):
            self._prod(since, timings.NEW_RUN)
        self._begin(run.attempt)
        if not (run.ended or may_be_stale) and self._ended_attempt == run.attempt:
            self._ended_attempt -= 1  # GitHub has taken back that the run is over.
            self._prod(since, timings.NEW_RUN)
        if run.ended and self._ended_attempt < run.attempt:
            self._ended_attempt = run.attempt
            self._prod(self._means.clock.now(), timings.AFTER_JOB)
        self._status, self._status_at = run.status, self._means.clock.now()

    def heard(self, job: JobEvent) -> None:
        """The record says this of one of the run's jobs."""
        before = self._jobs.get(job.id)
        if before and _state(before) == _state(job):
            return
        if before and is_inferred(before.conclusion) and job.status != "completed":
            self._note_present()  # The scaler has seen the job again.
        at = min(job.observed_at, self._means.clock.now())
        if at > (self.checked_at or 0.0):
            if job.run_attempt > self._attempt:
                self._prod(at, timings.NEW_RUN)
            else:
                self._expect_others(job, at)
        self._keep(job)

    def forget_all_but(self, live_ids: set[int], read_at: float) -> None:
        """These jobs were live on record at `read_at`. Any other that was thought so is not."""
        for job in list(self._live.values()):
            if job.id not in live_ids and job.observed_at < read_at - timings.RECORD_OVERLAP:
                del self._live[job.id], self._jobs[job.id]

    async def look(self, now: float) -> None:
        if self._publishing_failed:  # Reading again costs a call, and is no use without a broker.
            await self._means.record.check_broker()
        try:
            found = await self._read(now)
        except NotFound:
            # One 404 proves nothing, and nor do many if the whole repository is out of reach.
            self._missing_since, self._misses = min(self._missing_since, now), self._misses + 1
            if (self._listing.checked_at or 0.0) < self._missing_since + timings.RUN_GONE:
                raise Postponed(timings.MISSING_RUN.pause(self._misses)) from None
            self._presumed_deleted = True
            found = self._left_queued(list(self._live.values()), self._attempt, now)
        else:
            self._note_present()
        self._missed = bool(await self.repair(found))
        if self._hint and self._hint[0] <= now:
            self._hint = None

    async def delivered(self, event: JobEvent) -> None:
        """This event never reached the webhook service. It may be stale, so a look follows."""
        if await self.repair([event]):
            self._expect_others(event, event.observed_at)

    async def repair(self, found: Sequence[JobEvent]) -> int:
        """Publish what differs from the record, and say how much that was."""
        clock, record = self._means.clock, self._means.record
        if not (news := [job for job in found if self._is_news(job)]):
            return 0
        latest = max(job.completed_at or job.started_at or job.created_at for job in news)
        age = clock.now() - clock.from_github(latest)
        await clock.sleep(min(timings.IN_FLIGHT, max(0.0, timings.IN_FLIGHT - age)))
        read = {job.id: job.status for job in found if job.is_fresh}
        for job in await record.of_run(self._repository, self._id) or ():
            if read.get(job.id) == job.status:
                self._keep(job)  # and no hint: this look has seen what followed from it
            else:
                self.heard(job)
        if any(self._would_reopen(job) for job in news):
            # A job can stay queued for good in a run that has ended. That one must stay closed.
            with suppress(NotFound):
                self.saw(await self._run.read(), clock.now())
        published = 0
        for job in news:
            stuck = self._would_reopen(job) and job.run_attempt <= self._ended_attempt
            if self._is_news(job) and not stuck:
                self._publishing_failed = True
                await record.publish(job, self._jobs.get(job.id))
                self._publishing_failed = False
                self._keep(job)
                published += 1
        return published

    def _is_news(self, job: JobEvent) -> bool:
        recorded = self._jobs.get(job.id)
        if recorded and recorded.observed_at > self._means.clock.now() + timings.RECORD_OVERLAP:
            # It was recorded before the host's clock was set back, so any reading is newer.
            recorded = recorded.model_copy(update={"observed_at": 0.0})
        return is_news(job, recorded)

    def _would_reopen(self, job: JobEvent) -> bool:
        """Whether this is a reading of a job that has not started, and was closed by inference."""
        recorded = self._jobs.get(job.id)
        closed = recorded is not None and is_inferred(recorded.conclusion)
        return closed and job.is_fresh and not has_started(job.status)

    def _note_present(self) -> None:
        self._missing_since, self._misses, self._presumed_deleted = NEVER, 0, False

    async def _read(self, now: float) -> list[JobEvent]:
        running = any(job.status == "in_progress" for job in self._live.values())
        listed = self._id in self._listing.latest
        if not (running or listed) and now > self._status_at + timings.RUN_STATUS:
            self.saw(await self._run.read(), now)
        # Noted before the jobs are read: one that is queued after its run has ended never runs.
        ended_attempt = self._ended_attempt
        # A re-run hides the earlier attempts' jobs from the plain listing.
        hidden = any(job.run_attempt <= ended_attempt for job in self._live.values())
        read = {
            job.id: job.event(self._repository, now, "poll")
            async for page in (self._all_jobs if hidden else self._latest_jobs).pages()
            for job in page.jobs
        }
        jobs = list((self._live | read).values())
        closed = {job.id: job for job in self._left_queued(jobs, ended_attempt, now)}
        return list((read | closed).values())

    def _left_queued(
        self, jobs: Sequence[JobEvent], ended_attempt: int, now: float
    ) -> list[JobEvent]:
        """Never a job in progress: only GitHub's own word may free the machine under it."""
        closing = {
            "status": "completed",
            "conclusion": Inferred.RUN_ENDED.value,
            "completed_at": self._means.clock.to_github(now),
        }
        return [
            job.model_copy(update=closing | {"origin": "poll", "observed_at": now})
            for job in jobs
            if not has_started(job.status) and job.run_attempt <= ended_attempt
        ]

    def _expect_others(self, job: JobEvent, since: float) -> None:
        """Jobs are queued together, and when one that they need has finished."""
        if job.status == "in_progress":
            return
        # Pipelines fan out, so most of the jobs that needed another are needed by none. When
        # calls are short, they go to the first stage.
        began_at = min((each.created_at for each in self._jobs.values()), default=NEVER)
        later_stage = job.created_at > began_at + timings.FIRST_STAGE
        slowdown = self._means.reader.allowance(self.scope).slowdown if later_stage else 1.0
        self._prod(since, timings.AFTER_JOB * slowdown)

    def _keep(self, job: JobEvent) -> None:
        self._jobs[job.id] = self._live[job.id] = job
        if job.status == "completed":
            del self._live[job.id]
        self._begin(job.run_attempt)
        self.changed_at = self._means.clock.now()
        self._means.schedule.wake()

    def _begin(self, attempt: int) -> None:
        if attempt > self._attempt:
            self._attempt, self._ended_attempt = attempt, attempt - 1

    def _prod(self, since: float, seconds: float) -> None:
        if self._hint is None or since + seconds < sum(self._hint):
            self._hint = (since, seconds)
        self.changed_at = self._means.clock.now()
        self._means.schedule.wake()
