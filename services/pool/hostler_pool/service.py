"""The pool service, put together."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from hostler_pool.allocator import allocate
from hostler_pool.aws.cloud import Cloud
from hostler_pool.aws.gateway import Aws, Transport
from hostler_pool.aws.pricing import Pricing
from hostler_pool.context import Context
from hostler_pool.definitions import Definitions
from hostler_pool.housekeeping import Housekeeper
from hostler_pool.lifecycle.launch import step_launch
from hostler_pool.lifecycle.machine import step_machine
from hostler_pool.lifecycle.volume import step_volume
from hostler_pool.overview import measure
from hostler_pool.prices import PriceList
from hostler_pool.retention import prune_history
from hostler_pool.routes.controls import control_routes
from hostler_pool.routes.inventory import inventory_routes
from hostler_pool.routes.leases import lease_routes
from hostler_pool.routes.spend import spend_routes
from hostler_pool.survey import survey
from hostler_shared.passes import repeat
from hostler_shared.runtime import Runtime, Service
from hostler_shared.storage.database import Database, check_database
from hostler_shared.storage.migrations import migrate

MIGRATIONS = Path(__file__).parent / "migrations"


def create_pool(runtime: Runtime, database: Database, transport: Transport) -> Service:
    aws = Aws(runtime, transport)
    context, prices = Context(runtime, database, Cloud(aws)), PriceList(runtime, Pricing(aws))
    definitions, housekeeper = Definitions(context), Housekeeper(context)

    async def start() -> None:
        await database.transact(migrate, "pool", MIGRATIONS)
        await definitions.start()

    async def after_survey(loop: Callable[[], Awaitable[None]]) -> None:
        """The database may have been restored from a backup, which only EC2 can show."""
        await context.surveyed.wait()
        await loop()

    return Service(
        name="pool",
        api=[
            lease_routes(context),
            inventory_routes(context),
            control_routes(context),
            spend_routes(context, prices),
        ],
        start=start,
        loops=[
            lambda: context.lookups.run(definitions.refresh),
            partial(after_survey, lambda: context.allocator.run(partial(allocate, context))),
            lambda: context.launches.run(partial(step_launch, context)),
            partial(after_survey, lambda: context.machines.run(partial(step_machine, context))),
            lambda: context.volumes.run(partial(step_volume, context)),
            lambda: repeat("announcing", runtime, context.announce_leases, context.lease_news),
            lambda: repeat("discovery", runtime, definitions.discover),
            lambda: repeat("survey", runtime, partial(survey, context)),
            lambda: repeat("housekeeping", runtime, housekeeper.sweep, context.housekeeping_wanted),
            lambda: repeat("posting concerns", runtime, context.concerns.post),
            lambda: repeat("retention", runtime, partial(prune_history, context)),
        ],
        checks={"database": partial(check_database, database), "broker": runtime.bus.check},
        measure=partial(measure, context),
    )
