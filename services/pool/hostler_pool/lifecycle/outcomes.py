"""What the steps share: retiring a machine, and what the pool learns from one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import structlog

from hostler_pool import timeouts
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.planning.health import (
    SOURCE_PARTS,
    Health,
    Part,
    failing_offerings,
    health_of,
    with_health,
)
from hostler_pool.planning.offerings import with_refusals
from hostler_pool.planning.rules import Rules
from hostler_pool.planning.timings import last_sampled, with_sample
from hostler_pool.records import MAY_HAVE_A_JOB, Machine, MachineState, Pool, Purpose, Source
from hostler_pool.spec import Offering
from hostler_shared.api.leases import LeaseState
from hostler_shared.errors import HostlerError
from hostler_shared.failures import Cause, Culprit, failure_of
from hostler_shared.storage.database import standalone

log = structlog.get_logger()

_SOURCE_FAILURES = {
    Cause.START_FAILURE: Part.STOPPED,
    Cause.ATTACH_FAILURE: Part.VOLUME,
    Cause.RESET_FAILURE: Part.REUSED,
}


@standalone
def rules_for(ledger: Ledger, pool: str) -> Rules:
    row = ledger.pool(pool)
    return Rules.of(row, ledger.spec(row.spec), ledger.now)


def retire(ledger: Ledger, machine: Machine, cause: str, detail: str | None = None) -> Machine:
    """Win `terminating`. Only after that is EC2 told, so a stale decision never gets that far.

    A cause from the table of failures also counts against whatever that table blames.
    """
    if isinstance(cause, Cause):
        note_failure(ledger, machine, cause, detail or "")
    retired = ledger.change_machine(
        machine, state=MachineState.TERMINATING, cause=cause, detail=detail, doubted=False
    )
    if machine.state == MachineState.LEASED and (lease := ledger.lease_of(machine)):
        ledger.change_lease(lease, state=LeaseState.CLOSED, cause=cause, detail=detail)
    if machine.state not in MAY_HAVE_A_JOB:  # A lease or a buffer may have been counting on it.
        ledger.pools_to_allocate.append(machine.pool)
    return retired


async def time_out(context: Context, machine: Machine, cause: Cause, detail: str) -> Machine:
    """Retire a machine whose deadline has passed, naming any call that kept failing for it."""
    if error := context.machines.last_error(machine):
        detail += f": {error}"
    return await context.write(retire, machine, cause, detail)


async def fail(context: Context, machine: Machine, cause: Cause, detail: str) -> Machine:
    """Retire a machine that never became usable, keeping the end of its console."""
    spec = await context.spec(machine.spec)
    with suppress(HostlerError):  # The diagnosis is worth less than the replacement.
        nitro = not spec.is_xen(machine.instance_type)
        if console := await context.cloud.instances.console_tail(machine.instance, nitro=nitro):
            detail += f"\nThe console of {machine.instance} ends:\n{console}"
    return await context.write(retire, machine, cause, detail)


def agent_failure(status: str) -> tuple[Cause, str]:
    """The cause and detail in the agent's `failed CODE: text`."""
    too_old = status.startswith("failed runner_version")
    return Cause.RUNNER_VERSION if too_old else Cause.BOOT_FAILURE, status


def note_failure(ledger: Ledger, machine: Machine, cause: Cause, detail: str) -> None:
    pool, now = ledger.pool(machine.pool, lock=True), ledger.now
    began_at = now if cause == Cause.HANDOVER_FAILURE else machine.began_at
    changes: dict[Part | Offering, Health] = {}
    for part in _blamed(machine, cause):
        health = health_of(pool, part).failed(began_at, now, cause, detail)
        changes[part] = health.rested(now) if isinstance(part, Offering) else health
    change_health(ledger, pool, changes)
    ledger.pools_to_allocate.append(machine.pool)
    log.warning("machine failed", cause=cause, detail=detail, remedy=failure_of(cause).remedy)


def _blamed(machine: Machine, cause: Cause) -> list[Part | Offering]:
    culprit = failure_of(cause).culprit
    if culprit == Culprit.SOURCE:
        return [_SOURCE_FAILURES[cause]]
    if culprit == Culprit.HANDOVER:
        return [Part.HANDOVER]
    if culprit == Culprit.STOCK:
        return [Part.STOCK]
    parts: list[Part | Offering] = [Part.MACHINES if machine.purpose == Purpose.JOB else Part.STOCK]
    if culprit != Culprit.OFFERING:
        return parts
    if machine.source == Source.REUSED:  # It has booted before, so the reset is what differs.
        return [Part.REUSED]
    return [*parts, offering_of(machine), *_source_part(machine.source)]


def note_runner_worked(ledger: Ledger, machine: Machine) -> None:
    """Its runner has been online, which ends any run of failures in all that led to it."""
    source = _source_part(machine.source)
    note_success(ledger, machine.pool, Part.MACHINES, offering_of(machine), *source)


def note_success(ledger: Ledger, name: str, *parts: Part | Offering) -> None:
    seen = ledger.pool(name)
    if not any(_is_news(health_of(seen, part), ledger.now) for part in parts):
        return
    pool = ledger.pool(name, lock=True)
    failing = failing_offerings(pool)
    if health_of(pool, Part.MACHINES).backing_off and any(part in failing for part in parts):
        # The pool has recovered on an offering that had failed, so no offering was at fault.
        parts = (*parts, *failing)
    before = {part: health_of(pool, part) for part in parts}
    change_health(ledger, pool, {part: each.worked(ledger.now) for part, each in before.items()})
    if any(health.failures for health in before.values()):
        ledger.pools_to_allocate.append(name)


def change_health(ledger: Ledger, pool: Pool, changes: Mapping[Part | Offering, Health]) -> Pool:
    changed = with_health(pool, changes)
    return ledger.change_pool(
        pool, health=changed.health, stock_health=changed.stock_health, streaks=changed.streaks
    )


def _is_news(health: Health, now: float) -> bool:
    return health.failures > 0 or abs(now - health.worked_at) >= timeouts.OLD_NEWS


def _source_part(source: str) -> Sequence[Part]:
    return [SOURCE_PARTS[source]] if source in SOURCE_PARTS else []


def measure(ledger: Ledger, name: str, key: str, seconds: float) -> None:
    """Add a sample to the pool's timings, unless it has just had one."""
    if abs(ledger.now - last_sampled(ledger.pool(name).timings, key)) >= timeouts.OLD_NEWS:
        pool = ledger.pool(name, lock=True)
        ledger.change_pool(pool, timings=with_sample(pool.timings, key, seconds, ledger.now))


def avoid(ledger: Ledger, name: str, errors: Mapping[Offering, HostlerError]) -> None:
    pool = ledger.pool(name, lock=True)
    ledger.change_pool(pool, refusals=with_refusals(pool.refusals, errors, ledger.now))


def offering_of(machine: Machine) -> Offering:
    return Offering(str(machine.instance_type), str(machine.subnet), str(machine.market))
