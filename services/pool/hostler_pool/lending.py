"""What the scaler can do with a lease. Every operation is safe to repeat."""

import binascii
from contextlib import suppress

import structlog
from sqlalchemy.exc import IntegrityError

from hostler_pool import timeouts
from hostler_pool.agent import protocol
from hostler_pool.aws import tags
from hostler_pool.aws.errors import Missing, NotYet, OverQuota, Refusal
from hostler_pool.aws.ssm import MAX_PARAMETER_BYTES
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.lifecycle.commands import give_order
from hostler_pool.lifecycle.orphans import disown
from hostler_pool.lifecycle.outcomes import measure, note_failure, note_runner_worked, note_success
from hostler_pool.planning.health import Part, health_of
from hostler_pool.records import Lease, Machine, MachineState, Source
from hostler_pool.tables import LEASES, MACHINES, POOLS
from hostler_shared.api.leases import Activity, LeaseRequest, LeaseState, Release
from hostler_shared.errors import HostlerError, Unavailable
from hostler_shared.failures import Cause
from hostler_shared.problems import Problem
from hostler_shared.storage.database import standalone

log = structlog.get_logger()

_TOKEN_LENGTH = 26  # 134 bits


@standalone
def request(ledger: Ledger, name: str, wanted: LeaseRequest) -> Lease:
    if lease := LEASES.get(ledger.connection, name):
        return lease
    if (pool := POOLS.get(ledger.connection, wanted.pool)) is None or pool.removed:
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
        words = f"the runner's config is {len(packed)} bytes, too large for SSM"
        await context.write(_handover_failed, name, Refusal(words), None)
        raise Problem(413, words)

    lease, machine = await context.write(
        _begin_handover, name, context.runtime.token(_TOKEN_LENGTH)
    )
    if lease.state == LeaseState.ACTIVE:
        return lease
    token, token_given = str(machine.token), False
    try:
        await _check_record(context, machine)
        await context.cloud.ssm.put_secret(
            protocol.parameter_name(context.deployment, machine.instance, token),
            packed,
            {tags.DEPLOYMENT: context.deployment, tags.PARAMETER_OWNER: machine.instance},
            # Machines that boot together all delete their parameters at once, and SSM allows
            # three deletes a second. So fewer configs are laid out ahead of a boot.
            slowly=machine.source == Source.COLD
            and context.clock.now() < machine.in_service_at + timeouts.SURELY_BOOTING,
        )
        token_given = True
        await _give_token(context, machine, token)
    except (Refusal, Unavailable) as error:
        await context.write(_handover_failed, name, error, None if token_given else token)
        if isinstance(error, OverQuota):
            context.housekeeping_wanted.set()
        words = f"the config could not be handed over: {error}"
        raise (Unavailable(words) if _may_pass(error) else Problem(409, words)) from error
    log.info("config handed over", runner=name, instance=machine.instance)
    return await context.write(_end_handover, lease.pool, name)


def _may_pass(error: HostlerError) -> bool:
    return isinstance(error, Unavailable | OverQuota | NotYet)


async def _check_record(context: Context, machine: Machine) -> None:
    """Refuse to lend a machine that has had a runner of which its row knows nothing."""
    if context.clock.now() < machine.created_at + timeouts.SURELY_BOOTING:
        return  # No backup is restored as quickly as that.
    instance = await context.cloud.instances.get(machine.instance)
    if instance is None or instance.tags.get(protocol.TOKEN_ORDER) == machine.token:
        return
    if instance.handovers >= machine.handovers:  # The row already counts this hand-over.
        await context.write(disown, machine, instance)
        raise Problem(409, "the machine has had a runner that is on no record")


async def _give_token(context: Context, machine: Machine, token: str) -> None:
    count = {tags.HANDOVERS: str(machine.handovers)}
    while context.clock.now() < machine.in_service_at + timeouts.USUAL_LAG:
        with suppress(Missing):  # EC2 may not know of its own new instance yet.
            await give_order(context, machine, protocol.TOKEN_ORDER, token, count)
            return
        await context.clock.sleep(timeouts.SOON)
    await give_order(context, machine, protocol.TOKEN_ORDER, token, count)


def _handover_failed(ledger: Ledger, name: str, error: HostlerError, unsent: str | None) -> None:
    """`unsent` is the attempt's token, if it failed before the machine could be told of that."""
    ledger.pool(_find(ledger, name).pool, lock=True)
    lease, machine = _held(ledger, name)
    if machine is None:
        return
    if isinstance(error, Missing | NotYet):  # The fault is this one instance's.
        ledger.change_machine(machine, wake=ledger.now, doubted=True)
        return
    note_failure(ledger, machine, Cause.HANDOVER_FAILURE, str(error))
    if machine.state != MachineState.LEASED:
        return
    if machine.token and machine.token == unsent and not machine.config_resent:
        machine = ledger.change_machine(machine, token=None, active_at=None)
    if machine.token is None and not _may_pass(error):  # No runner can have started on it.
        ledger.change_machine(machine, state=MachineState.READY)
        cause = Cause.HANDOVER_FAILURE
        ledger.change_lease(lease, state=LeaseState.CLOSED, cause=cause, detail=str(error))


def _begin_handover(ledger: Ledger, name: str, token: str) -> tuple[Lease, Machine]:
    lease, machine = _held(ledger, name)
    if machine is None or lease.state == LeaseState.CLOSED or machine.state != MachineState.LEASED:
        raise Problem(409, f"the lease is {lease.state}")
    if lease.state == LeaseState.ASSIGNED:
        lease = ledger.change_lease(lease, state=LeaseState.DELIVERING)
    if machine.token is None:
        machine = ledger.change_machine(
            machine,
            wake=ledger.now + timeouts.ORDERS,
            token=token,
            handovers=machine.handovers + 1,
            config_resent=False,
            config_claimed=False,
            extensions=0,
            scope=lease.scope,
            active_at=ledger.now,
        )
    elif lease.state == LeaseState.DELIVERING:
        machine = ledger.change_machine(machine, config_resent=True)
    return lease, machine


def _end_handover(ledger: Ledger, pool: str, name: str) -> Lease:
    if health_of(ledger.pool(pool), Part.HANDOVER).failures:
        note_success(ledger, pool, Part.HANDOVER)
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
        if sample > 0:
            measure(ledger, lease.pool, f"connect:{lease.source}", sample)
        note_runner_worked(ledger, machine)
    ledger.change_machine(
        machine, proven=True, active_at=max(machine.active_at, at), extensions=0, overdue_at=None
    )
    return lease


def release(ledger: Ledger, name: str, how: Release) -> Lease:
    lease, machine = _held(ledger, name)
    completed = how.evidence == "job_completed"
    if completed and machine and not machine.proven:
        note_runner_worked(ledger, machine)
    untouched = machine and not (completed or machine.token or machine.detail)
    if machine and machine.state == MachineState.LEASED and untouched:
        ledger.change_machine(machine, state=MachineState.READY)
    elif machine and (completed or how.job_ended or machine.state == MachineState.LEASED):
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


def _find(ledger: Ledger, name: str, *, lock: bool = False) -> Lease:
    if (lease := LEASES.get(ledger.connection, name, lock=lock)) is None:
        raise Problem(404, f"there is no lease {name}")
    return lease


def _existing(ledger: Ledger, name: str) -> Lease:
    return _find(ledger, name, lock=True)


def _held(ledger: Ledger, name: str) -> tuple[Lease, Machine | None]:
    """The lease, and its machine unless that has moved on."""
    lease = _existing(ledger, name)
    machine = MACHINES.get(ledger.connection, lease.machine, lock=True) if lease.machine else None
    still_out = (MachineState.LEASED, MachineState.RECLAIMING)
    if machine and machine.lease == lease.id and machine.state in still_out:
        return lease, machine
    return lease, None
