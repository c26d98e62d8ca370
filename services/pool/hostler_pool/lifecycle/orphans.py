"""Machines that may be running a job of which the records know nothing.

That happens when the database is lost, or restored from a backup. Each hand-over raises a counter
in the machine's row and then in a tag, so a tag that is ahead of the row shows that the row is old.
"""

import structlog

from hostler_pool import timeouts
from hostler_pool.agent import protocol
from hostler_pool.agent.protocol import Phase
from hostler_pool.aws import tags
from hostler_pool.aws.instances import Instance
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.lifecycle.commands import probe
from hostler_pool.lifecycle.outcomes import retire
from hostler_pool.lifecycle.overtime import step_overtime
from hostler_pool.lifecycle.withdrawal import withdraw_config
from hostler_pool.records import Machine, MachineState, Purpose
from hostler_pool.tables import POOLS
from hostler_shared.api.leases import LeaseState
from hostler_shared.config import PoolConfig

log = structlog.get_logger()

_TOKENLESS = (MachineState.READY, MachineState.STOPPED, MachineState.WARMING)


def is_outdated(state: str, handovers: int, instance: Instance) -> bool:
    """Whether the instance has been given a runner that a row with these values does not show."""
    if tags.HANDOVERS not in instance.tags:  # Release 0.1 kept no count.
        return state in _TOKENLESS and protocol.TOKEN_ORDER in instance.tags
    return instance.handovers > handovers


async def disown_if_outdated(
    context: Context, machine: Machine, instance: Instance | None
) -> Machine | None:
    """Call before a machine is stopped, reset or terminated. None means that its row is right."""
    if instance is None or instance.power == "gone":
        return None
    outdated = is_outdated(machine.state, machine.handovers, instance)
    return await context.write(disown, machine, instance) if outdated else None


def disown(ledger: Ledger, machine: Machine, instance: Instance) -> Machine:
    """Stop believing the row, and treat the instance like one that is on no record."""
    log.warning("an instance has had a runner that is on no record", instance=instance.id)
    orphan = ledger.change_machine(
        machine,
        wake=ledger.now,
        state=MachineState.ORPHANED,
        purpose=Purpose.JOB if instance.power == "on" else machine.purpose,
        handovers=instance.handovers,
        root_unclaimed=tags.RESET_REQUESTED in instance.tags,
        token=None,
        active_at=None,
        cause=None,
        doubted=False,
    )
    if (lease := ledger.lease_of(machine)) and lease.closed_at is None:
        ledger.change_lease(lease, state=LeaseState.CLOSED, cause="orphaned", detail=None)
    ledger.pools_to_allocate.append(machine.pool)
    return orphan


async def step_orphaned(context: Context, machine: Machine) -> Machine | float:
    """Nobody has vouched that its registration is gone, so even an idle runner means busy.

    The scaler's housekeeping deletes that registration, and the runner then exits.
    """
    now = context.clock.now()
    if now < (second_look := machine.since + timeouts.CONSISTENCY):
        return second_look
    instance = await context.cloud.instances.get(machine.instance)
    if instance is None or instance.power != "on" or protocol.TOKEN_ORDER not in instance.tags:
        return await context.write(retire, machine, "orphaned")
    if machine.token is None:
        token = instance.tags[protocol.TOKEN_ORDER]
        machine = await context.change(machine, token=token, handovers=instance.handovers)
    limit = await context.write(_max_job_time, machine.pool)
    deadline = (machine.active_at or second_look + timeouts.HANDOVER) + limit + timeouts.JOB_GRACE
    if now >= deadline:
        return await step_overtime(context, machine, limit)
    if machine.task is None:
        # Whether it was written twice is unknown, so its deletion does not replace the probe.
        await withdraw_config(context, machine)
    machine, status = await probe(context, machine)
    if status is None:
        return context.clock.now() + timeouts.SOON
    if status.phase in (None, Phase.BUSY, Phase.LISTENING):
        return min(deadline, context.clock.now() + timeouts.SLOW_POLL)
    return await context.write(retire, machine, "orphaned")


def _max_job_time(ledger: Ledger, name: str) -> float:
    if pool := POOLS.get(ledger.connection, name):
        return ledger.spec(pool.spec).settings.max_job_time
    return float(PoolConfig.model_fields["max_job_time"].default)
