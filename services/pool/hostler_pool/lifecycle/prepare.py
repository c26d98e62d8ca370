"""From a running instance to one that wants a runner's config, or is fit to be stock."""

from hostler_pool import timeouts
from hostler_pool.agent import protocol
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.lifecycle import data_disk
from hostler_pool.lifecycle.commands import ask, next_look, with_orders
from hostler_pool.lifecycle.outcomes import (
    agent_failure,
    fail,
    measure,
    note_success,
    offering_of,
    retire,
    time_out,
)
from hostler_pool.planning.health import Health, Part
from hostler_pool.planning.timings import WARM, Timings
from hostler_pool.records import Machine, MachineState, Purpose, Source, VolumeState
from hostler_pool.spec import Spec
from hostler_shared.clock import NEVER
from hostler_shared.failures import Cause

_STEP_NAMES = {
    Source.COLD: "launch",
    Source.VOLUME: "launch",
    Source.STOPPED: "start",
    Source.REUSED: "reset",
}


async def step_preparing(context: Context, machine: Machine) -> Machine | float:
    spec = await context.spec(machine.spec)
    if data_disk.is_pending(machine, spec):
        return await data_disk.step_data_disk(context, machine, spec)
    pool = await context.recent_pool(machine.pool)
    now = context.clock.now()
    if machine.task or _must_confirm(machine, spec) or Health.read(pool.health).is_wary(now):
        expected = Timings(pool.timings, spec.settings, now).prepare(machine.source)
        if machine.source == Source.REUSED and machine.has_warm_volume:
            expected = 0.0  # the usual time may be that of pulling again
        outcome = await _confirm(context, machine, protocol.AWAIT_READY, expected)
        if outcome is not None:
            return outcome
    await context.write(_become_ready, machine)
    return NEVER


def _must_confirm(machine: Machine, spec: Spec) -> bool:
    """A runner's config may expire within minutes, so none is spent on a machine with work left.

    A boot alone is short enough to overlap with the registration.
    """
    settings = spec.settings
    if settings.ready_check or spec.is_xen(machine.instance_type):
        return True  # on Xen, the token will need the SSM agent
    if machine.source == Source.STOPPED:
        return False
    pulls = settings.docker_images and not machine.has_warm_volume
    cleans = settings.data_disk and machine.source == Source.REUSED
    return bool(settings.user_script or pulls or cleans)


def _become_ready(ledger: Ledger, machine: Machine) -> None:
    seconds = ledger.now - machine.began_at
    measure(ledger, machine.pool, f"prepare:{machine.source}", seconds)
    ledger.durations.append((machine.pool, _STEP_NAMES[Source(machine.source)], seconds))
    ledger.change_machine(machine, state=MachineState.READY)


async def step_warming(context: Context, machine: Machine) -> Machine | float:
    spec = await context.spec(machine.spec)
    if data_disk.is_pending(machine, spec):
        return await data_disk.step_data_disk(context, machine, spec)
    expected = 0.0  # a machine that comes back from service is warm already
    if machine.purpose != Purpose.JOB:
        pool = await context.recent_pool(machine.pool)
        expected = Timings(pool.timings, spec.settings, context.clock.now()).warm()
    script = protocol.SEAL if machine.purpose == Purpose.VOLUME else protocol.AWAIT_READY
    if (outcome := await _confirm(context, machine, script, expected)) is not None:
        return outcome
    if machine.purpose == Purpose.VOLUME:
        instances = context.cloud.instances
        await instances.delete_with_instance(machine.instance, protocol.DATA_DEVICE, False)
    return await context.write(_become_stock, machine)


def _become_stock(ledger: Ledger, machine: Machine) -> Machine:
    if machine.purpose != Purpose.JOB:
        seconds = ledger.now - machine.began_at
        measure(ledger, machine.pool, WARM, seconds)
        # A machine that is to be kept has not succeeded until it has stopped.
        finished = [Part.STOCK] if machine.purpose == Purpose.VOLUME else []
        note_success(ledger, machine.pool, offering_of(machine), *finished)
        ledger.durations.append((machine.pool, "warm", seconds))
    if machine.purpose != Purpose.VOLUME:
        return ledger.change_machine(machine, state=MachineState.STOPPING)
    if volume := ledger.volume_of(machine):
        ledger.change_volume(
            volume, VolumeState.DETACHING, wake=ledger.now + timeouts.USUAL_STOP, machine=None
        )
    return retire(ledger, machine, "warmed")


async def _confirm(
    context: Context, machine: Machine, script: str, expected: float
) -> Machine | float | None:
    """None once the script has succeeded. Otherwise, what the step should return."""
    spec, now = await context.spec(machine.spec), context.clock.now()
    settings = spec.settings
    if machine.task is None and now < machine.began_at + min(expected, timeouts.SLOW_POLL) / 2:
        return next_look(now, machine, expected)  # Its SSM agent is not even up yet.
    overdue = now > machine.since + settings.prepare_timeout
    if overdue and context.machines.last_error(machine):
        return await time_out(context, machine, Cause.BOOT_FAILURE, "it could not be asked")
    was_sent = machine.task is not None
    script = with_orders(script, machine, spec)
    machine, answer = await ask(context, machine, script, timeouts.READY_COMMAND)
    now = context.clock.now()
    if answer and answer.succeeded:
        return None
    if answer:
        return await fail(context, machine, *agent_failure(answer.output))
    if overdue:
        return await fail(
            context, machine, Cause.BOOT_FAILURE, "it was not ready by prepare_timeout"
        )
    if machine.task:
        return next_look(now, machine, expected)
    if was_sent:  # The command has been given up, and is sent again.
        return machine
    if now > machine.since + settings.boot_timeout:
        return await fail(context, machine, Cause.BOOT_FAILURE, "its SSM agent never came online")
    return next_look(now, machine, expected)
