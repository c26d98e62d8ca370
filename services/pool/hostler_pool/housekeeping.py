"""Removing volumes, parameters and templates that are ours and that nothing accounts for.

Each must be seen twice. Records are read after the listings, and are written before the calls
that make things, so whatever is listed and in use is on record. Instances are the survey's.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa
import structlog

from hostler_pool import timeouts
from hostler_pool.agent import protocol
from hostler_pool.aws.errors import Missing
from hostler_pool.aws.ssm import DELETE_BATCH, MAX_PARAMETERS
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.records import Mode, VolumeState
from hostler_pool.tables import LAUNCHES, MACHINES, POOLS, VOLUMES
from hostler_shared.errors import HostlerError
from hostler_shared.suspects import SECOND_SIGHTING, Suspects

log = structlog.get_logger()

_MANY_PARAMETERS = MAX_PARAMETERS // 2


@dataclass(frozen=True)
class Holdings:
    volumes: Sequence[str]  # unattached
    parameters: Sequence[str]
    templates: Sequence[str]


async def list_holdings(context: Context) -> Holdings:
    cloud, deployment = context.cloud, context.deployment
    return Holdings(
        await cloud.volumes.unattached(deployment),
        await cloud.ssm.parameters_under(protocol.parameter_path(deployment)),
        await cloud.fleet.templates(deployment),
    )


class Housekeeper:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._suspects = Suspects()

    async def sweep(self) -> float:
        context, cloud = self._context, self._context.cloud
        listed_at = context.clock.now()
        held = await list_holdings(context)
        context.metrics.parameters.set(len(held.parameters))
        if len(held.parameters) > _MANY_PARAMETERS:
            log.warning("SSM allows 10,000 parameters", parameters=len(held.parameters))
        wanted = await context.write(_accounted_for, context.deployment, held, listed_at)

        everything = (*held.volumes, *held.parameters, *held.templates)
        unwanted = (name for name in everything if name not in wanted)
        confirmed = set(self._suspects.confirmed(unwanted, listed_at))
        parameters = [name for name in held.parameters if name in confirmed]
        for start in range(0, len(parameters), DELETE_BATCH):
            batch = parameters[start : start + DELETE_BATCH]
            await self._remove("parameter", batch, cloud.ssm.delete_parameters)
        for name in held.volumes:
            if name in confirmed:
                await self._remove("volume", [name], lambda one: cloud.volumes.delete(*one))
        for name in held.templates:
            if name in confirmed:
                await self._remove(
                    "template", [name], lambda one: cloud.fleet.delete_template(*one)
                )

        now = context.clock.now()
        context.metrics.housekept_at.set(now)
        return now + (SECOND_SIGHTING if self._suspects.unconfirmed else timeouts.HOUSEKEEPING)

    async def _remove(
        self, kind: str, names: list[str], delete: Callable[[list[str]], Awaitable[None]]
    ) -> None:
        try:
            await delete(names)
        except Missing:
            return
        except HostlerError as error:  # one that cannot be deleted must not shield the rest
            self._context.runtime.failed("housekeeping", error)
            return
        self._context.metrics.strays.labels(kind).inc(len(names))
        # A parameter's name holds its token.
        log.info("removed strays", kind=kind, names=len(names) if kind == "parameter" else names)


def _accounted_for(ledger: Ledger, deployment: str, held: Holdings, listed_at: float) -> set[str]:
    connection = ledger.connection
    volumes = VOLUMES.find(connection, VOLUMES.open)
    listed = set(held.volumes)
    missing = [
        volume.id
        for volume in volumes
        if volume.state == VolumeState.READY
        and volume.since < listed_at
        and volume.id not in listed
    ]
    VOLUMES.wake(connection, missing, ledger.now)
    if missing:
        ledger.volumes_due = ledger.now

    machines = MACHINES.c
    tokens = sa.select(machines.instance_id, machines.token).where(
        machines.closed_at.is_(None), machines.token.is_not(None)
    )
    parameters = {protocol.parameter_name(deployment, *row) for row in connection.execute(tokens)}

    pools = POOLS.find(connection, POOLS.all)
    spec_ids = [pool.spec for pool in pools if not pool.removed and pool.state != Mode.DRAINING]
    spec_ids += connection.scalars(
        sa.select(LAUNCHES.c.spec).where(
            LAUNCHES.c.id.in_(sa.select(machines.launch).where(machines.closed_at.is_(None))),
            LAUNCHES.c.closed_at.is_(None),
        )
    )
    templates = {
        spec.template_name(data_disk=data_disk)
        for spec in map(ledger.spec, spec_ids)
        for data_disk in (True, False)
        if spec.build
    }
    return {volume.id for volume in volumes} | parameters | templates
