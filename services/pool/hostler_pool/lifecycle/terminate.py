"""Ending an instance, and whatever would otherwise outlive it."""

from contextlib import suppress

import structlog

from hostler_pool import timeouts
from hostler_pool.aws.errors import Missing, NotYet
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.lifecycle.data_disk import discard
from hostler_pool.lifecycle.orphans import disown_if_outdated
from hostler_pool.lifecycle.reset import claim_root
from hostler_pool.lifecycle.withdrawal import withdraw_config
from hostler_pool.records import Machine, MachineState
from hostler_shared.clock import NEVER
from hostler_shared.errors import HostlerError

log = structlog.get_logger()


async def step_terminating(context: Context, machine: Machine) -> Machine | float:
    instances = context.cloud.instances
    if machine.root_unclaimed:
        return await _settle_root(context, machine)
    instance = await instances.get(machine.instance)
    if orphan := await disown_if_outdated(context, machine, instance):
        return orphan
    asked_at = context.clock.now()
    try:
        await instances.terminate(machine.instance)
    except Missing:
        if asked_at < machine.in_service_at + timeouts.CONSISTENCY:
            return context.clock.now() + timeouts.POLL
    if machine.token and not machine.proven:
        with suppress(HostlerError):  # Housekeeping removes it then, and reports the failure.
            await withdraw_config(context, machine)
    # GitHub may have reported the job's end before EC2 its cause.
    cause = "interrupted" if instance and instance.interrupted else str(machine.cause)
    await context.write(_close, machine, cause)
    context.metrics.retired.labels(machine.pool, cause).inc()
    log.info("terminated", pool=machine.pool, cause=cause)
    return NEVER


async def _settle_root(context: Context, machine: Machine) -> Machine | float:
    """Once the instance is gone, nothing shows whose an untagged root was."""
    now, instances = context.clock.now(), context.cloud.instances
    if now < machine.since + timeouts.RESET_ABANDONED:
        if "running" in (await instances.root_replacements(machine.instance)).values():
            await context.change(machine, task_at=now)
            return now + timeouts.POLL
        if now < (listed_at := (machine.task_at or machine.since) + timeouts.USUAL_LAG):
            return listed_at
    instance = await instances.get(machine.instance)
    if instance and instance.power != "gone":
        with suppress(Missing, NotYet):  # a failed task can leave no root at all
            await claim_root(context, machine, instance)
    root_volume = instance.root_volume if instance else None
    return await context.change(machine, root_unclaimed=False, root_volume=root_volume)


def _close(ledger: Ledger, machine: Machine, cause: str) -> None:
    ledger.change_machine(machine, state=MachineState.TERMINATED, cause=cause, token=None)
    if cause == "interrupted" and (lease := ledger.lease_of(machine)):
        ledger.change_lease(lease, cause=cause)
    # They should go with the instance, but an attachment may have been cut short.
    later = ledger.now + 2 * timeouts.SLOW_POLL
    if (volume := ledger.volume_of(machine)) and volume.machine == machine.id:
        discard(ledger, machine, volume.id, later)
    if machine.spent_volume:
        discard(ledger, machine, machine.spent_volume, later)
