"""Watching a machine that is lent out. The pool may ask for it back, but takes it only at
`max_job_time`."""

from hostler_pool import timeouts
from hostler_pool.agent import protocol
from hostler_pool.agent.protocol import Phase, Status
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.lifecycle.commands import probe, with_orders
from hostler_pool.lifecycle.outcomes import note_runner_worked, retire, rules_for
from hostler_pool.lifecycle.overtime import step_overtime
from hostler_pool.planning.rules import Rules
from hostler_pool.records import Machine
from hostler_pool.tables import LEASES
from hostler_shared.api.leases import RUNNER_EXITED, LeaseState
from hostler_shared.clock import NEVER

_ORDERS_UNSEEN = "its agent has not seen the tag with its token, which a used machine needs"


def job_deadline(machine: Machine, rules: Rules) -> float:
    return (machine.active_at or machine.since) + rules.settings.max_job_time + timeouts.JOB_GRACE


async def step_leased(context: Context, machine: Machine) -> Machine | float:
    rules = await context.write(rules_for, machine.pool)
    if machine.token is None:
        if rules.now >= (deadline := machine.since + timeouts.HANDOVER):
            return await context.write(retire, machine, "no_config")
    elif rules.now >= (deadline := job_deadline(machine, rules)):
        return await step_overtime(context, machine, rules.settings.max_job_time)
    if unfit := rules.unfit(machine):
        await context.write(_recall, machine, unfit, None)
    if machine.hinted:
        return await _check_finished(context, machine)
    if rules.now >= (orders_due := _orders_due(machine)):
        return await _check_orders(context, machine)
    if machine.resets and rules.settings.max_age and not unfit:
        deadline = min(deadline, machine.in_service_at + rules.settings.max_age)
    return min(deadline, orders_due)


async def _check_finished(context: Context, machine: Machine) -> Machine | float:
    """The finish tag may be late or forged, so it is the agent that is believed."""
    machine, status = await probe(context, machine)
    if status is None:
        return context.clock.now() + timeouts.SOON
    over = status.phase in (Phase.EXITED, Phase.FAILED) or status.runner_left
    return await context.write(_learn, machine, status, status.text if over else None)


def _orders_due(machine: Machine) -> float:
    """When to doubt that the agent has seen its orders, which may show late in its metadata."""
    if machine.active_at is None or machine.proven or machine.config_claimed or machine.detail:
        return NEVER
    if machine.task:
        return 0.0
    return max(machine.active_at, machine.ordered_at or 0.0) + timeouts.ORDERS


async def _check_orders(context: Context, machine: Machine) -> Machine | float:
    now = context.clock.now()
    if machine.task is None:
        lease = await context.database.transact(LEASES.get, machine.lease)
        if lease is None or lease.state != LeaseState.ACTIVE:  # Its parameter may not exist yet.
            return now + timeouts.ORDERS
        machine = await context.change(machine, ordered_at=now)
    script = with_orders(protocol.STATUS, machine, await context.spec(machine.spec))
    machine, status = await probe(context, machine, script)
    if status is None:
        return context.clock.now() + timeouts.SOON
    ending = status.text if status.phase in (Phase.EXITED, Phase.FAILED) else None
    # The first time, the agent may only just have booted, or be waiting for its turn at SSM.
    second_time = (machine.ordered_at or now) >= (machine.active_at or now) + 2 * timeouts.ORDERS
    if status.phase == Phase.READY and machine.resets and second_time:
        ending = _ORDERS_UNSEEN
    return await context.write(_learn, machine, status, ending)


def _learn(ledger: Ledger, machine: Machine, status: Status, ending: str | None) -> Machine:
    """`ending` says why the machine will run no job under this lease, if it will not."""
    if status.has_had_a_job and not machine.proven:
        note_runner_worked(ledger, machine)
    changed = ledger.change_machine(
        machine,
        hinted=False,
        detail=ending or machine.detail,
        proven=machine.proven or status.has_had_a_job,
        config_claimed=machine.config_claimed or status.phase == Phase.LISTENING,
    )
    if ending:
        _recall(ledger, machine, RUNNER_EXITED, ending)
    return changed


def _recall(ledger: Ledger, machine: Machine, why: str, detail: str | None) -> None:
    lease = ledger.lease_of(machine)
    if lease and lease.closed_at is None and lease.recall not in (why, RUNNER_EXITED):
        ledger.change_lease(lease, recall=why, detail=detail)
