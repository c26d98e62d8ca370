"""Matching the jobs that have not started against the config in force."""

from dataclasses import replace

from sqlalchemy import Connection

from hostler_scaler import timeouts
from hostler_scaler.context import Context
from hostler_scaler.labels import matching_pools
from hostler_scaler.merging import has_choice_of_groups, placement
from hostler_scaler.records import JobState, Routing, noted
from hostler_scaler.tables import JOBS
from hostler_shared.config import Config


async def place_jobs(context: Context) -> float:
    """Run at each change of config, and now and then, for the jobs that a replica with an older
    config has taken in since."""
    config, now = context.config, context.clock.now()
    await context.database.transact(_place, config, now)
    context.jobs.wake()
    for name in config.pools:
        context.planner.wake(name)
    return now + timeouts.UNKNOWN_POOL


def _place(connection: Connection, config: Config, now: float) -> None:
    unstarted = JOBS.open.where(JOBS.c.state.in_([JobState.WAITING, JobState.QUEUED]))
    for job in JOBS.find(connection, unstarted):
        place = placement(job.repository, job.labels, config)
        was_moved = job.routing == Routing.MOVED and job.pool in matching_pools(job.labels, config)
        if place["scope"] == job.scope and (place["pool"] == job.pool or was_moved):
            continue
        note = f"the config now leads it to {place['pool'] or 'no pool'}"
        timeline = noted(job.timeline, now, "scaler", note)
        choice = has_choice_of_groups(replace(job, **place), config)
        JOBS.change(
            connection,
            job,
            wake=now if choice else now + timeouts.JOB_CHECK,
            hold=None,
            routing=Routing.PENDING if choice else None,
            timeline=timeline,
            **place,
        )
