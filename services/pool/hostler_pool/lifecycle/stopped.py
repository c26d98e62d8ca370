"""Stopping a warmed machine, and starting it again for a job."""

import structlog

from hostler_pool import timeouts
from hostler_pool.aws.errors import NoCapacity, NotYet, OverQuota, Refusal
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.lifecycle.orphans import disown_if_outdated
from hostler_pool.lifecycle.outcomes import (
    avoid,
    note_success,
    offering_of,
    retire,
    rules_for,
    time_out,
)
from hostler_pool.planning.health import Part
from hostler_pool.records import Machine, MachineState, Purpose
from hostler_shared.clock import NEVER
from hostler_shared.failures import Cause

log = structlog.get_logger()


async def step_stopping(context: Context, machine: Machine) -> Machine | float:
    if context.clock.now() > machine.since + timeouts.STOP:
        return await time_out(context, machine, Cause.STOP_FAILURE, "it did not stop in time")
    instance = await context.cloud.instances.get(machine.instance)
    if orphan := await disown_if_outdated(context, machine, instance):
        return orphan
    if machine.task_at is None:
        await context.cloud.instances.stop(machine.instance)
        await context.change(machine, task_at=context.clock.now())
        return context.clock.now() + timeouts.USUAL_STOP
    if instance is None or instance.power != "stopped":
        return context.clock.now() + timeouts.POLL

    def record(ledger: Ledger) -> None:
        note_success(ledger, machine.pool, Part.STOCK)
        ledger.durations.append((machine.pool, "stop", ledger.now - machine.since))
        _shelve(ledger, machine)

    await context.write(record)
    return NEVER


async def step_starting(context: Context, machine: Machine) -> Machine | float:
    """Tries one type. After a refusal the next step tries the next, at once."""
    rules = await context.write(rules_for, machine.pool)
    if rules.now > machine.since + timeouts.START:
        return await time_out(context, machine, Cause.START_FAILURE, "it did not start in time")
    left = []
    if rules.spec.build:
        left = rules.offerings().for_start(machine.subnet)
    if not left and machine.task_at is None:
        await context.write(_shelve, machine)
        return NEVER

    instances = context.cloud.instances
    try:
        if machine.task_at is None:  # else a start of unknown outcome is repeated as it was
            if machine.instance_type != left[0].instance_type:
                await instances.change_type(machine.instance, left[0].instance_type)
            machine = await context.change(
                machine, instance_type=left[0].instance_type, task_at=rules.now
            )
        await instances.start(machine.instance)
    except (NoCapacity, OverQuota) as refusal:
        log.info("start refused", error=str(refusal))
        context.metrics.refusals.labels(machine.pool, refusal.cause).inc()
        return await context.write(_refused, machine, refusal)
    except NotYet:
        return context.clock.now() + timeouts.SOON
    except Refusal as refusal:
        return await context.write(retire, machine, Cause.START_FAILURE, str(refusal))
    return await context.write(_started, machine)


def _refused(ledger: Ledger, machine: Machine, refusal: Refusal) -> Machine:
    avoid(ledger, machine.pool, {offering_of(machine): refusal})
    return ledger.change_machine(machine, task_at=None)


def _started(ledger: Ledger, machine: Machine) -> Machine:
    ledger.pools_to_allocate.append(machine.pool)  # the buffer is now one short
    return ledger.change_machine(
        machine, state=MachineState.PREPARING, in_service_at=ledger.now, proven=False
    )


def _shelve(ledger: Ledger, machine: Machine) -> None:
    ledger.change_machine(machine, state=MachineState.STOPPED, purpose=Purpose.STOPPED)
