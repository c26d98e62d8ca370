"""Taking a machine back. Unknown means busy: without proof that no job is running, it is left
alone until `max_job_time`."""

from hostler_pool import timeouts
from hostler_pool.agent import protocol
from hostler_pool.agent.protocol import Phase
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.lifecycle.commands import phase_of, probe
from hostler_pool.lifecycle.leased import job_deadline
from hostler_pool.lifecycle.outcomes import agent_failure, fail, retire, rules_for
from hostler_pool.lifecycle.reset import begin_reset
from hostler_pool.records import Machine, MachineState
from hostler_pool.tables import POOLS
from hostler_shared.api.leases import Release
from hostler_shared.config import PoolConfig

_NEVER_ONLINE = "its runner never came online"


async def step_reclaiming(context: Context, machine: Machine) -> Machine | float:
    release = Release.model_validate(machine.release)
    if release.evidence == "job_completed":
        return await context.write(take_back, machine, release)

    if machine.token:
        if await withdraw_config(context, machine):
            if machine.detail or release.never_online:
                return await fail(context, machine, *agent_failure(machine.detail or _NEVER_ONLINE))
            return await context.write(_take_back_unused, machine, release)
        machine = await context.change(machine, token=None)

    machine, status = await probe(context, machine)
    if status is None:
        return context.clock.now() + timeouts.SOON
    phase = phase_of(status)
    if phase in (None, Phase.BUSY):
        rules = await context.write(rules_for, machine.pool)
        return await _wait_until(context, machine, job_deadline(machine, rules))
    if phase == Phase.FAILED:
        return await fail(context, machine, *agent_failure(status))
    if release.never_online:
        return await fail(context, machine, "boot_failure", f"{_NEVER_ONLINE} ({status})")
    if phase == Phase.EXITED and machine.detail and not machine.proven:  # before it was released
        return await fail(context, machine, "boot_failure", "its runner exited without a job")
    return await context.write(take_back, machine, release)


async def withdraw_config(context: Context, machine: Machine) -> bool:
    """True if no runner has started, and none now can."""
    name = protocol.parameter_name(context.deployment, machine.instance, str(machine.token))
    return await context.cloud.ssm.delete_parameter(name) and not machine.config_resent


def take_back(ledger: Ledger, machine: Machine, release: Release) -> Machine:
    """For a machine that has no job, and may have had one."""
    rules = rules_for(ledger, machine.pool)
    if cause := "unused" if release.surplus else rules.why_not_reuse(machine):
        return retire(ledger, machine, cause)
    return begin_reset(ledger, machine, rules)


def _take_back_unused(ledger: Ledger, machine: Machine, release: Release) -> Machine:
    if release.surplus:
        return retire(ledger, machine, "unused")
    return ledger.change_machine(machine, state=MachineState.READY, token=None)


async def step_orphaned(context: Context, machine: Machine) -> Machine | float:
    """Nobody has vouched that its registration is gone, so even an idle runner means busy.

    The scaler's housekeeping deletes that registration, and the runner then exits.
    """
    if context.clock.now() < (second_look := machine.since + timeouts.CONSISTENCY):
        return second_look
    instance = await context.cloud.instances.get(machine.instance)
    if instance is None or instance.power != "on" or protocol.TOKEN_ORDER not in instance.tags:
        return await context.write(retire, machine, "orphaned")
    if machine.token is None:
        machine = await context.change(machine, token=instance.tags[protocol.TOKEN_ORDER])
    if machine.task is None and await withdraw_config(context, machine):
        return await context.write(retire, machine, "orphaned")

    machine, status = await probe(context, machine)
    if status is None:
        return context.clock.now() + timeouts.SOON
    if phase_of(status) in (None, Phase.BUSY, Phase.LISTENING):
        longest = await context.write(_max_job_time, machine.pool)
        return await _wait_until(context, machine, second_look + timeouts.HANDOVER + longest)
    return await context.write(retire, machine, "orphaned")


def _max_job_time(ledger: Ledger, name: str) -> float:
    if pool := POOLS.get(ledger.connection, name):
        return ledger.spec(pool.spec).settings.max_job_time
    return float(PoolConfig.model_fields["max_job_time"].default)


async def _wait_until(context: Context, machine: Machine, deadline: float) -> Machine | float:
    now = context.clock.now()
    if now >= deadline:
        return await context.write(retire, machine, "max_job_time")
    return min(deadline, now + timeouts.SLOW_POLL)
