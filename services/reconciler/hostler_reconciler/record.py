"""What the scaler has on record, and telling it what differs."""

from typing import Any

import structlog

from hostler_reconciler.metrics import Metrics
from hostler_shared.api import iso_time
from hostler_shared.api.jobs import JobView
from hostler_shared.errors import HostlerError
from hostler_shared.messages import JobEvent, JobStatus
from hostler_shared.peer import Peer
from hostler_shared.runtime import Runtime

log = structlog.get_logger()

_ORDER: dict[JobStatus, int] = {"waiting": 0, "queued": 1, "in_progress": 2, "completed": 3}


def is_news(found: JobEvent, recorded: JobEvent | None) -> bool:
    if recorded is None:
        return True
    if found.run_attempt != recorded.run_attempt:  # in case a re-run keeps its job's id
        return found.run_attempt > recorded.run_attempt
    if _ORDER[found.status] > _ORDER[recorded.status]:
        return True
    # A job can go back, to wait for approval or for another runner. Only a reading that is newer
    # than the record shows that it has.
    return (
        found.is_fresh
        and recorded.status not in (found.status, "completed")
        and found.observed_at > recorded.observed_at
    )


class Record:
    """Jobs come as events whose `observed_at` is the time at which their record last changed."""

    def __init__(self, runtime: Runtime, scaler: Peer, metrics: Metrics) -> None:
        self._runtime, self._scaler, self._metrics = runtime, scaler, metrics
        self.readable = False

    async def live(self) -> list[JobEvent]:
        return await self._jobs(live=True)

    async def changed(self, since: float) -> list[JobEvent]:
        return await self._jobs(updated_after=iso_time(since))

    async def of_run(self, repository: str, run_id: int) -> list[JobEvent] | None:
        """None while the scaler does not answer. No look waits for it to come back."""
        if not self.readable:
            return None
        try:
            return await self._jobs(repository=repository, run_id=run_id)
        except HostlerError:
            return None

    async def publish(self, event: JobEvent, recorded: JobEvent | None) -> None:
        await self._runtime.bus.publish(event)
        self._metrics.findings.labels(event.origin, event.status).inc()
        log.info(
            "missed event found",
            job=event.id,
            repository=event.repository,
            status=event.status,
            recorded=recorded and recorded.status,
            origin=event.origin,
        )

    async def _jobs(self, **query: Any) -> list[JobEvent]:
        try:
            entries = self._scaler.pages("/v1/jobs", "jobs", timeline=False, **query)
            jobs = [_as_event(JobView.model_validate(entry)) async for entry in entries]
        except HostlerError:
            self.readable = False
            raise
        self.readable = True
        return jobs


def _as_event(job: JobView) -> JobEvent:
    return JobEvent(
        id=job.id,
        run_id=job.run_id,
        run_attempt=job.run_attempt,
        repository=job.repository,
        status=job.status,
        labels=tuple(job.labels),
        name=job.name,
        workflow=job.workflow,
        branch=job.branch,
        url=job.url,
        created_at=job.queued_at,
        origin=job.origin,
        observed_at=job.updated_at,
    )
