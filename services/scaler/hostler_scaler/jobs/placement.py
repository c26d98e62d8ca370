"""Matching the jobs that have not started against the config in force."""

from dataclasses import replace

from sqlalchemy import Connection

from hostler_scaler import timeouts
from hostler_scaler.jobs.events import has_choice_of_groups, placement
from hostler_scaler.jobs.labels import matching_pools
from hostler_scaler.store.records import JobState, Routing
from hostler_scaler.store.store import ScalerStore, change_job
from hostler_scaler.store.tables import JOBS
from hostler_shared.config import Config, LiveConfig


async def place_jobs(store: ScalerStore, live: LiveConfig) -> float:
    """Match each unstarted job to a pool again.

    This runs at each change of config. It also runs periodically, since a replica with an older
    config may have taken jobs in.
    """
    config, now = live.current, store.clock.now()
    await store.database.transact(_place, config, now)
    store.jobs.wake()
    for name in config.pools:
        store.planner.wake(name)
    return now + timeouts.UNKNOWN_POOL


def _place(connection: Connection, config: Config, now: float) -> None:
    unstarted = JOBS.open.where(JOBS.c.state.in_([JobState.WAITING, JobState.QUEUED]))
    for job in JOBS.find(connection, unstarted):
        place = placement(job.repository, job.labels, config)
        was_moved = job.routing == Routing.MOVED and job.pool in matching_pools(job.labels, config)
        if place["scope"] == job.scope and (place["pool"] == job.pool or was_moved):
            continue
        note = f"the config now leads it to {place['pool'] or 'no pool'}"
        choice = has_choice_of_groups(replace(job, **place), config)
        change_job(
            connection,
            job,
            now,
            note,
            wake=now if choice else now + timeouts.JOB_CHECK,
            hold=None,
            routing=Routing.PENDING if choice else None,
            scope=place["scope"],
            pool=place["pool"],
        )
