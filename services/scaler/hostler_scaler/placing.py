"""Matching the jobs that have not started against the config in force."""

from sqlalchemy import Connection

from hostler_scaler import timeouts
from hostler_scaler.context import Context
from hostler_scaler.merging import placement
from hostler_scaler.records import JobState, noted
from hostler_scaler.tables import JOBS
from hostler_shared.config import Config


async def place_jobs(context: Context) -> float:
    """Run at each change of config, and now and then, for the jobs that a replica with an older
    config has taken in since."""
    config, now = context.config, context.clock.now()
    await context.database.transact(_place, config, now)
    context.jobs.wake(now + timeouts.JOB_CHECK)
    for name in config.pools:
        context.planner.wake(name)
    return now + timeouts.UNKNOWN_POOL


def _place(connection: Connection, config: Config, now: float) -> None:
    unstarted = JOBS.open.where(JOBS.c.state.in_([JobState.WAITING, JobState.QUEUED]))
    for job in JOBS.find(connection, unstarted):
        place = placement(job.repository, job.labels, config)
        if place != {"scope": job.scope, "pool": job.pool}:
            note = f"the config now leads it to {place['pool'] or 'no pool'}"
            timeline = noted(job.timeline, now, "scaler", note)
            wake = now + timeouts.JOB_CHECK
            JOBS.change(connection, job, wake=wake, hold=None, timeline=timeline, **place)
