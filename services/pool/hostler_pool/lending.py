"""What the scaler can do with a lease. Every operation is safe to repeat."""

import binascii
from contextlib import suppress

import structlog
from sqlalchemy.exc import IntegrityError

from hostler_pool import timeouts
from hostler_pool.agent import protocol
from hostler_pool.aws import tags
from hostler_pool.aws.errors import Missing, OverQuota, Refusal
from hostler_pool.aws.ssm import MAX_PARAMETER_BYTES
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.lifecycle.commands import give_order
from hostler_pool.lifecycle.outcomes import measure, note_success
from hostler_pool.records import Lease, Machine, MachineState, Source
from hostler_pool.tables import LEASES, MACHINES, POOLS
from hostler_shared.api.leases import Activity, LeaseRequest, LeaseState, Release
from hostler_shared.errors import Unavailable
from hostler_shared.problems import Problem
from hostler_shared.storage.database import standalone

log = structlog.get_logger()

_TOKEN_LENGTH = 26  # 134 bits


@standalone
def request(ledger: Ledger, name: str, wanted: LeaseRequest) -> Lease:
    if lease := LEASES.get(ledger.connection, name):
        return lease
    if POOLS.get(ledger.connection, wanted.pool) is None:
        raise Problem(404, f"there is no pool {wanted.pool}")
    lease = Lease(id=name, state=LeaseState.WAITING, created_at=ledger.now, **wanted.model_dump())
    try:
        LEASES.insert(ledger.connection, [lease])
    except IntegrityError:  # the same request, through another replica
        return _existing(ledger, name)
    ledger.pools_to_allocate.append(lease.pool)
    return lease


async def hand_over(context: Context, name: str, config: str) -> Lease:
    """The token is on record before the parameter exists, so the pool can always withdraw it."""
    try:
        packed = protocol.pack_config(config)
    except (binascii.Error, ValueError):
        raise Problem(422, "config: expected base64") from None
    if len(packed) > MAX_PARAMETER_BYTES:
        raise Problem(413, f"the runner's config is {len(packed)} bytes, too large for SSM")

    lease, machine = await context.write(
        _begin_handover, name, context.runtime.token(_TOKEN_LENGTH)
    )
    if lease.state == LeaseState.ACTIVE:
        return lease
    token = str(machine.token)
    try:
        await context.cloud.ssm.put_secret(
            protocol.parameter_name(context.deployment, machine.instance, token),
            packed,
            {tags.DEPLOYMENT: context.deployment, tags.PARAMETER_OWNER: machine.instance},
            # Machines that boot together all delete their parameters at once, and SSM allows
            # five deletes a second. So fewer configs are laid out ahead of a boot.
            slowly=machine.source == Source.COLD
            and context.clock.now() < machine.in_service_at + timeouts.SURELY_BOOTING,
        )
        await _give_token(context, machine, token)
    except Refusal as refusal:
        if isinstance(refusal, OverQuota):
            context.housekeeping_wanted.set()
        raise Unavailable(f"the config could not be handed over: {refusal}") from refusal
    log.info("config handed over", runner=name, instance=machine.instance)
    return await context.write(_end_handover, name)


async def _give_token(context: Context, machine: Machine, token: str) -> None:
    while context.clock.now() < machine.in_service_at + timeouts.USUAL_LAG:
        with suppress(Missing):  # EC2 may not know of its own new instance yet
            await give_order(context, machine, protocol.TOKEN_ORDER, token)
            return
        await context.clock.sleep(timeouts.SOON)
    await give_order(context, machine, protocol.TOKEN_ORDER, token)


def _begin_handover(ledger: Ledger, name: str, token: str) -> tuple[Lease, Machine]:
    lease, machine = _held(ledger, name)
    if machine is None or lease.state == LeaseState.CLOSED:
        raise Problem(409, f"the lease is {lease.state}")
    if lease.state == LeaseState.ASSIGNED:
        lease = ledger.change_lease(lease, state=LeaseState.DELIVERING)
        longest = ledger.spec(ledger.pool(lease.pool).spec).settings.max_job_time
        machine = ledger.change_machine(
            machine,
            wake=ledger.now + longest + timeouts.JOB_GRACE,
            token=token,
            config_resent=False,
            scope=lease.scope,
            active_at=ledger.now,
        )
    elif lease.state == LeaseState.DELIVERING:
        machine = ledger.change_machine(machine, config_resent=True)
    return lease, machine


def _end_handover(ledger: Ledger, name: str) -> Lease:
    lease = _existing(ledger, name)
    if lease.state != LeaseState.DELIVERING:
        return lease
    return ledger.change_lease(lease, state=LeaseState.ACTIVE, delivered_at=ledger.now)


def report(ledger: Ledger, name: str, activity: Activity) -> Lease:
    lease, machine = _held(ledger, name)
    if machine is None or machine.active_at is None:
        return lease
    at = min(activity.at, ledger.now)
    if not machine.proven:
        # A runner that had to wait for a job, or for its config, says nothing of the boot.
        prompt = lease.delivered_at and lease.delivered_at < machine.since + timeouts.POLL
        sample = at - (lease.delivered_at or at) if activity.kind == "job_started" and prompt else 0
        _worked(ledger, lease, sample)
    ledger.change_machine(machine, proven=True, active_at=max(machine.active_at, at))
    return lease


def release(ledger: Ledger, name: str, how: Release) -> Lease:
    lease, machine = _held(ledger, name)
    completed = how.evidence == "job_completed"
    if completed and lease.machine and not (machine and machine.proven):
        _worked(ledger, lease, 0)
    if machine and machine.state == MachineState.LEASED and not (machine.token or machine.detail):
        ledger.change_machine(machine, state=MachineState.READY)
    elif machine and (completed or machine.state == MachineState.LEASED):
        ledger.change_machine(
            machine,
            wake=ledger.now,
            state=MachineState.RECLAIMING,
            release=how.model_dump(),
            proven=machine.proven or completed,
        )
    if lease.state == LeaseState.CLOSED:
        return lease
    if lease.state == LeaseState.WAITING:  # another lease may have been queued behind it
        ledger.pools_to_allocate.append(lease.pool)
    return ledger.change_lease(lease, state=LeaseState.CLOSED, cause="released", detail=None)


def _worked(ledger: Ledger, lease: Lease, connect_seconds: float) -> None:
    if connect_seconds > 0:
        measure(ledger, lease.pool, f"connect:{lease.source}", connect_seconds)
    note_success(ledger, lease.pool, "health")


def _existing(ledger: Ledger, name: str) -> Lease:
    if (lease := LEASES.get(ledger.connection, name, lock=True)) is None:
        raise Problem(404, f"there is no lease {name}")
    return lease


def _held(ledger: Ledger, name: str) -> tuple[Lease, Machine | None]:
    """The lease, and its machine unless that has moved on."""
    lease = _existing(ledger, name)
    machine = MACHINES.get(ledger.connection, lease.machine, lock=True) if lease.machine else None
    still_out = (MachineState.LEASED, MachineState.RECLAIMING)
    if machine and machine.lease == lease.id and machine.state in still_out:
        return lease, machine
    return lease, None
