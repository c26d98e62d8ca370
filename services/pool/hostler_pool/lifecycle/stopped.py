"""Stopping a warmed machine, and starting it again for a job."""

import structlog

from hostler_pool import timeouts
from hostler_pool.aws.errors import NoCapacity, NotYet, OverQuota, Refusal
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.lifecycle.outcomes import avoid, offering_of, retire, rules_for
from hostler_pool.planning.offerings import Offerings
from hostler_pool.records import Machine, MachineState, Purpose
from hostler_shared.clock import NEVER

log = structlog.get_logger()


async def step_stopping(context: Context, machine: Machine) -> Machine | float:
    if context.clock.now() > machine.since + timeouts.STOP:
        return await context.write(retire, machine, "stop_failure", "it did not stop in time")
    if machine.task_at is None:
        await context.cloud.instances.stop(machine.instance)
        await context.change(machine, task_at=context.clock.now())
        return context.clock.now() + timeouts.USUAL_STOP
    instance = await context.cloud.instances.get(machine.instance)
    if instance is None or instance.power != "stopped":
        return context.clock.now() + timeouts.POLL

    def record(ledger: Ledger) -> None:
        ledger.durations.append((machine.pool, "stop", ledger.now - machine.since))
        _shelve(ledger, machine)

    await context.write(record)
    return NEVER


async def step_starting(context: Context, machine: Machine) -> Machine | float:
    """Tries one type. After a refusal the next step tries the next, at once."""
    rules = await context.write(rules_for, machine.pool)
    if rules.now > machine.since + timeouts.START:
        return await context.write(retire, machine, "start_failure", "it did not start in time")
    left = []
    if rules.spec.build:
        left = Offerings(rules.pool.refusals, rules.spec, rules.now).for_start(machine.subnet)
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
        return await context.write(retire, machine, "start_failure", str(refusal))
    return await context.write(_started, machine)


def _refused(ledger: Ledger, machine: Machine, refusal: Refusal) -> Machine:
    avoid(ledger, machine.pool, {offering_of(machine): refusal})
    return ledger.change_machine(machine, task_at=None)


def _started(ledger: Ledger, machine: Machine) -> Machine:
    ledger.pools_to_allocate.append(machine.pool)  # the buffer is now one short
    return ledger.change_machine(machine, state=MachineState.PREPARING, in_service_at=ledger.now)


def _shelve(ledger: Ledger, machine: Machine) -> None:
    ledger.change_machine(machine, state=MachineState.STOPPED, purpose=Purpose.STOPPED)
