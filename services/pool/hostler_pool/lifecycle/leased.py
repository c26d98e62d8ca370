"""Watching a machine that is lent out. The pool may ask for it back, but takes it only at
`max_job_time`."""

from hostler_pool import timeouts
from hostler_pool.agent.protocol import Phase
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.lifecycle.commands import phase_of, probe
from hostler_pool.lifecycle.outcomes import retire, rules_for
from hostler_pool.planning.rules import Rules
from hostler_pool.records import Machine


def job_deadline(machine: Machine, rules: Rules) -> float:
    return (machine.active_at or machine.since) + rules.settings.max_job_time + timeouts.JOB_GRACE


async def step_leased(context: Context, machine: Machine) -> Machine | float:
    rules = await context.write(rules_for, machine.pool)
    if machine.token is None:
        deadline, cause = machine.since + timeouts.HANDOVER, "no_config"
    else:
        deadline, cause = job_deadline(machine, rules), "max_job_time"
    if rules.now >= deadline:
        return await context.write(retire, machine, cause)

    if unfit := rules.unfit(machine):
        await context.write(_recall, machine, unfit, None)
    if machine.hinted:
        # The finish tag may be late or forged, so it is the agent that is believed.
        machine, status = await probe(context, machine)
        if status is None:
            return rules.now + timeouts.SOON
        over = phase_of(status) in (Phase.EXITED, Phase.FAILED)
        await context.change(machine, hinted=False, detail=status if over else None)
        if over:
            await context.write(_recall, machine, "runner_exited", status)
    if machine.resets and rules.settings.max_age and not unfit:
        return min(deadline, machine.in_service_at + rules.settings.max_age)
    return deadline


def _recall(ledger: Ledger, machine: Machine, why: str, detail: str | None) -> None:
    lease = ledger.lease_of(machine)
    if lease and lease.closed_at is None and lease.recall not in (why, "runner_exited"):
        ledger.change_lease(lease, recall=why, detail=detail)
