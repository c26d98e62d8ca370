"""One allocation pass: read a pool under its lock, plan, and write the plan down."""

from collections import defaultdict
from collections.abc import Callable

import sqlalchemy as sa
from sqlalchemy import bindparam

from hostler_pool import timeouts
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.lifecycle.outcomes import change_health
from hostler_pool.planning.health import health_of
from hostler_pool.planning.plan import Order, Plan, Snapshot
from hostler_pool.planning.rules import Rules
from hostler_pool.planning.serving import serve
from hostler_pool.planning.stock import keep_stock
from hostler_pool.records import (
    MAY_HAVE_A_JOB,
    Launch,
    Lease,
    Machine,
    MachineState,
    Purpose,
    Source,
    VolumeState,
)
from hostler_pool.spec import Offering
from hostler_pool.tables import LEASES, MACHINES, POOLS, VOLUMES
from hostler_shared.api.leases import LeaseState
from hostler_shared.clock import NEVER
from hostler_shared.passes import rest_after
from hostler_shared.storage.prepared import Prepared
from hostler_shared.storage.rows import one_of

_POOL = bindparam("pool", type_=sa.Text)
_WITHOUT_A_JOB = [each for each in MachineState if each not in MAY_HAVE_A_JOB]
_IN_STOCK = [VolumeState.DETACHING, VolumeState.READY]
_LEASES = Prepared(
    LEASES.open.where(LEASES.c.pool == _POOL, one_of(LEASES.c.state, [LeaseState.WAITING]))
)
_MACHINES = Prepared(
    MACHINES.open.where(MACHINES.c.pool == _POOL, one_of(MACHINES.c.state, _WITHOUT_A_JOB))
)
_VOLUMES = Prepared(VOLUMES.open.where(VOLUMES.c.pool == _POOL, one_of(VOLUMES.c.state, _IN_STOCK)))
# One statement, so that a machine changing state meanwhile is neither missed nor counted twice.
_IN_USE = Prepared(
    sa.select(sa.func.count()).where(
        MACHINES.c.closed_at.is_(None), MACHINES.c.pool == _POOL, MACHINES.c.purpose == Purpose.JOB
    )
)


async def allocate(context: Context, pool: str) -> float:
    if pool not in context.pools_as_last_planned:
        row = await context.database.transact(POOLS.get, pool)
        if row is None:
            return NEVER  # an orphan's tag can name any pool
    snapshot, plan = await context.write(_allocate, pool, context.runtime.token)
    context.pools_as_last_planned[pool] = snapshot.rules.pool
    for _, machine in plan.assignments:
        context.metrics.leases.labels(pool, machine.source).inc()
    await rest_after(len(snapshot.leases) + len(snapshot.machines), context.clock)
    return min(plan.due_at, context.clock.now() + context.database.poll_seconds)


def _allocate(ledger: Ledger, name: str, token: Callable[[int], str]) -> tuple[Snapshot, Plan]:
    snapshot, plan = _read(ledger, name), Plan()
    if snapshot.rules.pool.removed:
        for lease in snapshot.leases:
            ledger.change_lease(lease, state=LeaseState.CLOSED, cause="pool_removed", detail=None)
    elif snapshot.leases:
        serve(snapshot, plan)
    keep_stock(snapshot, plan)
    _write(ledger, snapshot.rules, plan, token)
    return snapshot, plan


def _read(ledger: Ledger, name: str) -> Snapshot:
    connection, pool = ledger.connection, ledger.pool(name, lock=True)
    leases = LEASES.find(connection, _LEASES, pool=name)
    return Snapshot(
        rules=Rules.of(pool, ledger.spec(pool.spec), ledger.now),
        leases=sorted(leases, key=lambda lease: (lease.wanted_since, lease.id)),
        machines=MACHINES.find(connection, _MACHINES, pool=name),
        volumes=VOLUMES.find(connection, _VOLUMES, pool=name),
        in_use=_IN_USE.rows(connection, {"pool": name})[0][0],
    )


def _write(ledger: Ledger, rules: Rules, plan: Plan, token: Callable[[int], str]) -> None:
    now = ledger.now
    for lease, machine in plan.assignments:
        _assign(ledger, lease, machine)
    for lease, wait in plan.waits:
        if (lease.cause, lease.detail) != wait:
            ledger.change_lease(lease, cause=wait.cause, detail=wait.detail)
    for machine in plan.starts:
        ledger.change_machine(
            machine,
            wake=now,
            state=MachineState.STARTING,
            purpose=Purpose.JOB,
            source=Source.STOPPED,
            began_at=now,
        )
    for machine in plan.shelvings:
        ledger.change_machine(machine, wake=now, state=MachineState.WARMING)
    for machine, cause in plan.retirements:
        ledger.change_machine(machine, wake=now, state=MachineState.TERMINATING, cause=cause)
    for volume in plan.discards:
        ledger.change_volume(volume, VolumeState.DELETING, wake=now)

    batches = defaultdict(list)
    for order in plan.orders:
        batches[order.purpose, order.offerings, order.volume is None].append(order)
    for orders in batches.values():
        _order(ledger, rules, orders, token)
    _note_attempts(ledger, rules, plan, len(batches))


def _assign(ledger: Ledger, lease: Lease, machine: Machine) -> None:
    ledger.change_machine(
        machine,
        wake=ledger.now + timeouts.HANDOVER,
        state=MachineState.LEASED,
        lease=lease.id,
        active_at=None,
        proven=False,
        release=None,
        detail=None,
    )
    ledger.change_lease(
        lease,
        state=LeaseState.ASSIGNED,
        cause=None,
        detail=None,
        machine=machine.id,
        instance_id=machine.instance_id,
        instance_type=machine.instance_type,
        market=machine.market,
        source=machine.source,
    )


def _order(ledger: Ledger, rules: Rules, orders: list[Order], token: Callable[[int], str]) -> None:
    first, now = orders[0], ledger.now
    launch = Launch(
        id=f"hostler-{token(24)}",
        state="open",
        due_at=now,
        pool=rules.pool.id,
        spec=rules.pool.spec,
        purpose=first.purpose,
        offerings=[list(offering) for offering in first.offerings],
        count=len(orders),
        data_disk=first.volume is None,
        created_at=now,
    )
    machines = [
        Machine(
            id=f"m-{token(14)}",
            state=MachineState.LAUNCHING,
            pool=launch.pool,
            spec=launch.spec,
            generation=rules.spec.built.generation,
            purpose=order.purpose,
            source=Source.VOLUME if order.volume else Source.COLD,
            launch=launch.id,
            # Stock is ordered zone by zone, and counts towards its zone from now.
            subnet=None if order.purpose == Purpose.JOB else order.offerings[0].subnet,
            data_volume=order.volume.id if order.volume else None,
            must_attach=order.volume is not None,
            created_at=now,
            since=now,
            began_at=now,
            in_service_at=now,
        )
        for order in orders
    ]
    ledger.add_launch(launch)
    ledger.add_machines(machines)
    for order, machine in zip(orders, machines, strict=True):
        if order.volume:
            ledger.change_volume(order.volume, VolumeState.RESERVED, machine=machine.id)


def _note_attempts(ledger: Ledger, rules: Rules, plan: Plan, launches: int) -> None:
    """A part that is backing off has had its trial, and waits longer. So does the next launch."""
    pool, now = rules.pool, ledger.now
    if plan.trials:
        tried = {
            part: health.rested(now) if isinstance(part, Offering) else health.tried(now)
            for part in plan.trials
            for health in [health_of(pool, part)]
        }
        pool = change_health(ledger, pool, tried)
    if for_jobs := sum(order.purpose == Purpose.JOB for order in plan.orders):
        launch_after = now + min(launches * timeouts.LAUNCH_GAP, timeouts.SOON)
        ledger.change_pool(pool, launched=pool.launched + for_jobs, launch_after=launch_after)
