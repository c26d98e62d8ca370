"""One planning pass: read a pool's jobs and runners under its lock, plan, and write it down."""

from collections.abc import Callable

import sqlalchemy as sa
from sqlalchemy import Connection, bindparam

from hostler_scaler.context import Context, change_runner
from hostler_scaler.demand import Queued, Running
from hostler_scaler.labels import runner_shape
from hostler_scaler.plan import Plan, Snapshot, Want, make_plan
from hostler_scaler.records import SUPPLY, Hold, JobState, PoolLock, Runner, RunnerState, noted
from hostler_scaler.tables import JOBS, POOL_LOCKS, RUNNERS
from hostler_shared.clock import NEVER
from hostler_shared.config import Config
from hostler_shared.passes import rest_after
from hostler_shared.storage.prepared import Prepared
from hostler_shared.storage.rows import Stale, one_of
from hostler_shared.storage.tables import insert_if_absent

_IN_POOL = JOBS.c.closed_at.is_(None) & (JOBS.c.pool == bindparam("pool"))
_QUEUED = Prepared(
    sa.select(*JOBS.c[Queued._fields]).where(_IN_POOL, JOBS.c.state == JobState.QUEUED)
)
_RUNNING = Prepared(
    sa.select(*JOBS.c[Running._fields]).where(_IN_POOL, JOBS.c.state == JobState.IN_PROGRESS)
)
_SUPPLY = Prepared(
    RUNNERS.open.where(RUNNERS.c.pool == bindparam("pool"), one_of(RUNNERS.c.state, SUPPLY))
)


async def plan_pool(context: Context, name: str) -> float:
    config, clock = context.config, context.clock
    if name not in config.pools:  # the pool service recalls the runners of a pool that is removed
        return NEVER
    snapshot, plan = await context.database.transact(
        _plan, config, name, clock.now, context.new_runner_name
    )
    context.queue_lengths[name] = len(snapshot.queued)
    if plan.additions or plan.retirements or plan.checks:
        context.runners.wake()
    if plan.holds:
        context.jobs.wake()
    await rest_after(len(snapshot.queued) + len(snapshot.runners), clock)
    net = snapshot.now + context.database.poll_seconds
    return min(plan.due_at, config.pools[name].next_change(snapshot.now), net)


def lock_pool(connection: Connection, name: str) -> PoolLock:
    while (lock := POOL_LOCKS.get(connection, name, lock=True)) is None:
        insert_if_absent(connection, POOL_LOCKS.table, vars(PoolLock(id=name, state="open")))
    return lock


def read_pool(
    connection: Connection, config: Config, name: str, now: float, *, idle_disabled: bool = False
) -> Snapshot:
    settings, in_pool = config.pools[name].at(now), {"pool": name}
    # Runners first. If a job starts between the two reads, the plan then errs towards too few,
    # and the pass that the job's event brings on makes that good. `_plan` retires none on that.
    runners = RUNNERS.find(connection, _SUPPLY, **in_pool)
    queued = [Queued(*row) for row in _QUEUED.rows(connection, in_pool)]
    running = []
    if settings.max_per_repository or any(job.hold for job in queued):
        running = [Running(*row) for row in _RUNNING.rows(connection, in_pool)]
    return Snapshot(
        now=now,
        settings=settings,
        idle_scope=settings.idle_scope or config.github.scopes[0],
        idle_target=0 if idle_disabled else settings.idle,
        shape=runner_shape(name, config),
        queued=queued,
        running=running,
        runners=runners,
    )


def new_runner(name: str, pool: str, want: Want, now: float, until: float | None = None) -> Runner:
    return Runner(
        id=name,
        state=RunnerState.WAITING,
        due_at=now,
        pool=pool,
        scope=want.scope,
        pin=want.pin,
        for_job=want.job,
        wanted_since=want.since,
        kept_until=until,
        created_at=now,
        since=now,
    )


def _plan(
    connection: Connection,
    config: Config,
    name: str,
    time: Callable[[], float],
    new_name: Callable[[], str],
) -> tuple[Snapshot, Plan]:
    lock, now = lock_pool(connection, name), time()
    snapshot = read_pool(connection, config, name, now, idle_disabled=lock.idle_disabled)
    plan = make_plan(snapshot)
    if plan.retirements:
        still_there = {runner.id for runner in RUNNERS.find(connection, _SUPPLY, pool=name)}
        if any(runner.id not in still_there for runner in snapshot.runners):
            raise Stale("a runner has taken a job since it was counted")

    RUNNERS.insert(connection, [new_runner(new_name(), name, want, now) for want in plan.additions])
    for runner, farewell in plan.retirements:
        change_runner(
            connection, runner, now, wake=now, state=RunnerState.RETIRING, farewell=farewell
        )
    for runner in plan.displacers:
        change_runner(connection, runner, now, "an idle runner makes room", checked_at=now)
    RUNNERS.wake(connection, (runner.id for runner in plan.checks), now)
    for job in JOBS.get_many(connection, plan.holds, lock=True).values():
        note = "matching runners are idle, and GitHub has given it to none"
        timeline = noted(job.timeline, now, "scaler", note)
        JOBS.change(connection, job, wake=now, hold=Hold.NOT_TAKEN, timeline=timeline)
    return snapshot, plan
