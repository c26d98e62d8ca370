"""Taking a machine back. Unknown means busy: without proof that no job is running, it is left
alone until `max_job_time`."""

from hostler_pool import timeouts
from hostler_pool.agent.protocol import Phase, Status
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.lifecycle.commands import probe, silence
from hostler_pool.lifecycle.leased import job_deadline
from hostler_pool.lifecycle.outcomes import (
    agent_failure,
    fail,
    note_runner_worked,
    retire,
    rules_for,
)
from hostler_pool.lifecycle.overtime import step_overtime
from hostler_pool.lifecycle.reset import begin_reset
from hostler_pool.lifecycle.withdrawal import withdraw_config
from hostler_pool.records import Machine, MachineState
from hostler_shared.api.leases import Release
from hostler_shared.failures import Cause

_NEVER_ONLINE = "its runner never came online"


async def step_reclaiming(context: Context, machine: Machine) -> Machine | float:
    release = Release.model_validate(machine.release)
    if release.evidence == "job_completed":
        return await context.write(take_back, machine, release)
    rules = await context.write(rules_for, machine.pool)
    if release.job_ended and silence(machine, rules.now) >= timeouts.CANCELLED_SILENCE:
        return await context.write(retire, machine, "frozen", "it fell silent, and its job ended")
    if rules.now >= (deadline := job_deadline(machine, rules)):
        return await step_overtime(context, machine, rules.settings.max_job_time)
    if machine.token:
        if await withdraw_config(context, machine):
            if machine.detail or release.never_online:
                return await fail(context, machine, *agent_failure(machine.detail or _NEVER_ONLINE))
            return await context.write(_take_back_unused, machine, release)
        machine = await context.change(machine, token=None)
    machine, status = await probe(context, machine)
    now = context.clock.now()
    if status is None:
        return now + timeouts.SOON
    if status.has_had_a_job and not machine.proven:
        machine = await context.write(_prove, machine)
    if status.phase in (None, Phase.BUSY):
        still_booting = now < machine.in_service_at + rules.settings.boot_timeout
        return min(deadline, now + (timeouts.POLL if still_booting else timeouts.SLOW_POLL))
    if status.phase == Phase.PREPARING and now < machine.since + rules.settings.boot_timeout:
        return now + timeouts.POLL  # It will soon say whether this root has had a runner.
    return await _conclude(context, machine, release, status)


async def _conclude(
    context: Context, machine: Machine, release: Release, status: Status
) -> Machine:
    """For a machine that has said that no job is running."""
    if status.has_had_a_job:
        return await context.write(take_back, machine, release)
    if status.phase == Phase.FAILED:
        return await fail(context, machine, *agent_failure(status.text))
    if release.never_online:
        return await fail(context, machine, Cause.BOOT_FAILURE, f"{_NEVER_ONLINE} ({status.text})")
    # Its runner ended before it was released, and was never seen online.
    false_start = bool(machine.detail) and not machine.proven
    # The first false start is forgiven: the config may have expired, or the runner updated.
    forgiven = not (false_start and machine.false_starts)
    if status.phase == Phase.READY and release.no_job and forgiven:
        return await context.write(_take_back_unused, machine, release, false_start)
    if false_start:
        detail = f"its runner exited without a job ({status.text})"
        return await fail(context, machine, Cause.BOOT_FAILURE, detail)
    return await context.write(take_back, machine, release)


def _prove(ledger: Ledger, machine: Machine) -> Machine:
    note_runner_worked(ledger, machine)
    return ledger.change_machine(machine, proven=True)


def take_back(ledger: Ledger, machine: Machine, release: Release) -> Machine:
    """For a machine that has no job, and may have had one."""
    rules = rules_for(ledger, machine.pool)
    if cause := "unused" if release.surplus else rules.why_not_reuse(machine):
        return retire(ledger, machine, cause)
    return begin_reset(ledger, machine, rules)


def _take_back_unused(
    ledger: Ledger, machine: Machine, release: Release, false_start: bool = False
) -> Machine:
    """For a machine that has provably had no job, and so can be given another runner as it is."""
    if release.surplus:
        return retire(ledger, machine, "unused")
    return ledger.change_machine(
        machine,
        state=MachineState.READY,
        token=None,
        detail=None,
        hinted=False,
        false_starts=machine.false_starts + 1 if false_start else 0,
    )
