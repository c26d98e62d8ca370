"""The scaler, put together."""

import asyncio
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from hostler_scaler.context import Context
from hostler_scaler.gauges import measure
from hostler_scaler.housekeeping import Housekeeper
from hostler_scaler.intake import take_job_events, take_lease_events
from hostler_scaler.lifecycle.job import step_job
from hostler_scaler.lifecycle.registration import Registrar, wake_waiting_runners
from hostler_scaler.lifecycle.runner import step_runner
from hostler_scaler.placing import place_jobs
from hostler_scaler.planner import plan_pool
from hostler_scaler.retention import prune_history
from hostler_scaler.routes.controls import control_routes
from hostler_scaler.routes.jobs import job_routes
from hostler_scaler.routes.status import page_routes, status_routes
from hostler_shared.bus.routes import parked_routes
from hostler_shared.github import GitHub
from hostler_shared.messages import JobEvent, LeaseEvent
from hostler_shared.passes import repeat
from hostler_shared.peer import Peer
from hostler_shared.runtime import Runtime, Service
from hostler_shared.storage.database import Database, check_database
from hostler_shared.storage.migrations import migrate

MIGRATIONS = Path(__file__).parent / "migrations"


def create_scaler(
    runtime: Runtime,
    database: Database,
    github: GitHub,
    pool: Peer,
    *,
    watched: Mapping[str, Peer] | None = None,
    notice: str | None = None,
) -> Service:
    """`watched` holds the other services that the status reports on, and `notice` heads it."""
    context = Context(runtime, database, github, pool)
    registrar, housekeeper, reconfigured = Registrar(context), Housekeeper(context), asyncio.Event()
    runtime.config.on_change(reconfigured.set)
    runtime.bus.subscribe(JobEvent, partial(take_job_events, context))
    runtime.bus.subscribe(LeaseEvent, partial(take_lease_events, context))

    async def start() -> None:
        await database.transact(migrate, "scaler", MIGRATIONS)
        await database.transact(wake_waiting_runners, runtime.clock.now())

    return Service(
        name="scaler",
        api=[
            status_routes(context, {"pool": pool, **(watched or {})}, notice),
            job_routes(context, pool),
            control_routes(context),
            parked_routes(runtime.bus),
        ],
        public=[page_routes()],
        start=start,
        loops=[
            lambda: context.planner.run(partial(plan_pool, context)),
            lambda: context.runners.run(partial(step_runner, context, registrar)),
            lambda: context.jobs.run(partial(step_job, context)),
            lambda: repeat("placing", runtime, partial(place_jobs, context), reconfigured),
            lambda: repeat("housekeeping", runtime, housekeeper.sweep),
            lambda: repeat("posting concerns", runtime, context.concerns.post),
            lambda: repeat("retention", runtime, partial(prune_history, context)),
        ],
        checks={"database": partial(check_database, database), "broker": runtime.bus.check},
        measure=partial(measure, context),
    )
