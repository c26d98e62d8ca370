"""What the steps share: retiring a machine, and what the pool learns from one."""

from collections.abc import Mapping
from contextlib import suppress

import structlog

from hostler_pool import timeouts
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.planning.health import Health
from hostler_pool.planning.offerings import with_refusals
from hostler_pool.planning.rules import Rules
from hostler_pool.planning.timings import last_sampled, with_sample
from hostler_pool.records import MAY_HAVE_A_JOB, Machine, MachineState, Purpose
from hostler_pool.spec import Offering
from hostler_shared.api.leases import LeaseState
from hostler_shared.errors import HostlerError
from hostler_shared.storage.database import standalone

log = structlog.get_logger()


@standalone
def rules_for(ledger: Ledger, pool: str) -> Rules:
    row = ledger.pool(pool)
    return Rules.of(row, ledger.spec(row.spec), ledger.now)


def retire(ledger: Ledger, machine: Machine, cause: str, detail: str | None = None) -> Machine:
    """Win `terminating`. Only after that is EC2 told, so a stale decision never gets that far."""
    retired = ledger.change_machine(
        machine, state=MachineState.TERMINATING, cause=cause, detail=detail, doubted=False
    )
    if machine.state == MachineState.LEASED and (lease := ledger.lease_of(machine)):
        ledger.change_lease(lease, state=LeaseState.CLOSED, cause=cause, detail=detail)
    if machine.state not in MAY_HAVE_A_JOB:  # a lease or a buffer may have been counting on it
        ledger.pools_to_allocate.append(machine.pool)
    return retired


async def fail(context: Context, machine: Machine, cause: str, detail: str) -> Machine:
    """Retire a machine that never became usable, keeping its last words."""
    spec = await context.spec(machine.spec)
    with suppress(HostlerError):  # the diagnosis is worth less than the replacement
        nitro = not spec.is_xen(machine.instance_type)
        if console := await context.cloud.instances.console_tail(machine.instance, nitro=nitro):
            detail += f"\nThe console of {machine.instance} ends:\n{console}"
    log.warning("machine failed", cause=cause, detail=detail)

    def record(ledger: Ledger) -> Machine:
        pool = ledger.pool(machine.pool, lock=True)
        column = "health" if machine.purpose == Purpose.JOB else "stock_health"
        health = Health.read(getattr(pool, column))
        health = health.failed(machine.began_at, ledger.now, cause, detail)
        ledger.change_pool(pool, **{column: vars(health)})
        return retire(ledger, machine, cause, detail)

    return await context.write(record)


def agent_failure(status: str) -> tuple[str, str]:
    """The cause and detail in the agent's `failed CODE: text`."""
    cause = "runner_version" if status.startswith("failed runner_version") else "boot_failure"
    return cause, status


def measure(ledger: Ledger, name: str, key: str, seconds: float) -> None:
    """Add a sample to the pool's timings, unless it has just had one."""
    if ledger.now >= last_sampled(ledger.pool(name).timings, key) + timeouts.OLD_NEWS:
        pool = ledger.pool(name, lock=True)
        ledger.change_pool(pool, timings=with_sample(pool.timings, key, seconds, ledger.now))


def note_success(ledger: Ledger, name: str, column: str) -> None:
    """A machine has worked, which ends any run of failures in this column of the pool's row."""
    health = Health.read(getattr(ledger.pool(name), column))
    if health.failures or ledger.now >= health.worked_at + timeouts.OLD_NEWS:
        pool = ledger.pool(name, lock=True)
        health = Health.read(getattr(pool, column))
        ledger.change_pool(pool, **{column: vars(health.worked(ledger.now))})
        if health.backing_off:
            ledger.pools_to_allocate.append(name)


def avoid(ledger: Ledger, name: str, errors: Mapping[Offering, HostlerError]) -> None:
    pool = ledger.pool(name, lock=True)
    ledger.change_pool(pool, refusals=with_refusals(pool.refusals, errors, ledger.now))


def offering_of(machine: Machine) -> Offering:
    return Offering(str(machine.instance_type), str(machine.subnet), str(machine.market))
