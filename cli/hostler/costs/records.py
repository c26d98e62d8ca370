"""Reading a running Hostler's records of jobs and usage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hostler.operating.client import Client
from hostler_shared.api import iso_time
from hostler_shared.api.jobs import JobPage, JobView
from hostler_shared.api.spend import UsagePage, UsageView

_PAGE = 1000  # the API's largest page


@dataclass(frozen=True)
class Records:
    jobs: Sequence[JobView]
    usage: Sequence[UsageView]
    since: float
    until: float

    def waits(self) -> Iterator[tuple[JobView, float]]:
        """The waits of jobs that were queued in the period and started on Hostler's machines."""
        for job in self.jobs:
            if job.source and job.started_at and self.since <= job.queued_at < self.until:
                yield job, max(0.0, job.started_at - job.queued_at)


async def read_records(client: Client, since: float, until: float) -> Records:
    return Records(await read_jobs(client, since), await _usage(client, since, until), since, until)


async def read_jobs(client: Client, since: float) -> list[JobView]:
    """Read the jobs that were queued, or still running, after `since`."""
    recent = await _jobs(client, updated_after=iso_time(since))
    running = await _jobs(client, status="in_progress")
    return list({job.id: job for job in recent + running}.values())


async def _usage(client: Client, since: float, until: float) -> list[UsageView]:
    period = {"since": iso_time(since), "until": iso_time(until)}
    spans, after = list[UsageView](), None
    while True:
        page = await client.call(
            "pool", "GET /v1/usage", UsagePage, None, limit=_PAGE, after=after, **period
        )
        spans += page.usage
        if (after := page.next) is None:
            return spans


async def _jobs(client: Client, **filters: str) -> list[JobView]:
    jobs, after = list[JobView](), None
    while True:
        page = await client.call(
            "scaler",
            "GET /v1/jobs",
            JobPage,
            None,
            limit=_PAGE,
            after=after,
            timeline=False,
            **filters,
        )
        jobs += page.jobs
        if (after := page.next) is None:
            return jobs
