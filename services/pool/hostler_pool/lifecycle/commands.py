"""Talking to a machine's agent."""

from hostler_pool import timeouts
from hostler_pool.agent import protocol
from hostler_pool.agent.protocol import Phase
from hostler_pool.aws.errors import Missing, NotYet
from hostler_pool.aws.ssm import Answer
from hostler_pool.context import Context
from hostler_pool.records import Machine, MachineState, Purpose


async def give_order(context: Context, machine: Machine, key: str, value: str) -> None:
    """On Xen this raises `NotYet` until the machine has booted."""
    await context.cloud.instances.tag(machine.instance, {key: value})
    if (await context.spec(machine.spec)).is_xen(machine.instance_type):
        command = protocol.order_command({key: value})
        await context.cloud.ssm.send(machine.instance, command, timeouts.PROBE)


async def ask(
    context: Context, machine: Machine, script: str, seconds: float
) -> tuple[Machine, Answer | None]:
    """Send the command, or look for its answer if it has been sent.

    While the machine cannot be reached, `machine.task` stays None.
    """
    if machine.task:
        return machine, await context.cloud.ssm.answer(machine.instance, machine.task)
    try:
        command = await context.cloud.ssm.send(machine.instance, script, seconds)
    except (NotYet, Missing):
        return machine, None
    return await context.change(machine, task=command, task_at=context.clock.now()), None


async def probe(context: Context, machine: Machine) -> tuple[Machine, str | None]:
    """The agent's status line; "" if there is no clear answer; None while one may yet come."""
    machine, answer = await ask(context, machine, protocol.STATUS, timeouts.PROBE)
    if machine.task_at is None:
        return machine, ""
    if answer is None and context.clock.now() < machine.task_at + timeouts.PROBE:
        return machine, None
    machine = await context.change(machine, task=None, task_at=None)
    return machine, answer.output if answer and answer.succeeded else ""


def phase_of(status: str) -> Phase | None:
    return next((phase for phase in Phase if status.split(maxsplit=1)[:1] == [phase]), None)


def next_look(now: float, machine: Machine, expected: float) -> float:
    """Leave it alone for most of the time that it usually takes, then look often enough to add
    about 2% to the wait of a job, or 6% to the warming of stock."""
    elapsed = now - (machine.since if machine.state == MachineState.WARMING else machine.began_at)
    often = max(timeouts.SOON, elapsed * (0.04 if machine.purpose == Purpose.JOB else 0.12))
    return now + min(max(often, 0.72 * expected - elapsed), timeouts.LONGEST_UNWATCHED)
