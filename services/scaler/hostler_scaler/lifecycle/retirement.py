"""A runner's last step: make sure that no job can reach it, then give its machine back."""

from contextlib import suppress

import structlog
from sqlalchemy import Connection

from hostler_scaler import timeouts
from hostler_scaler.context import Context
from hostler_scaler.records import Farewell, JobState, Runner, RunnerState
from hostler_scaler.tables import JOBS
from hostler_shared.api.leases import Activity, Release
from hostler_shared.clock import NEVER
from hostler_shared.errors import Unavailable
from hostler_shared.github import GitHubError, RunnerBusy
from hostler_shared.job_order import is_inferred

log = structlog.get_logger()


async def retire(
    context: Context, runner: Runner, farewell: Farewell, detail: str | None = None
) -> Runner:
    note = f"retired: {farewell.replace('_', ' ')}" + (f" ({detail})" if detail else "")
    return await context.change(runner, note, state=RunnerState.RETIRING, farewell=farewell)


async def step_retiring(context: Context, runner: Runner) -> Runner | float:
    if runner.farewell == Farewell.COMPLETED:
        release = Release(evidence="job_completed")
    else:
        try:
            await _deregister(context, runner)
        except RunnerBusy:
            # With its machine gone there is nothing to protect, and housekeeping will try again.
            if runner.farewell != Farewell.MACHINE_LOST:
                now = context.clock.now()
                busy_at = runner.busy_at or now
                await context.change(runner, state=RunnerState.BUSY, farewell=None, busy_at=busy_at)
                return now + timeouts.STARTING_CHECK
        if runner.busy_at and not runner.reported:
            await context.leases.report(runner.id, Activity(kind="job_started", at=runner.busy_at))
        release = Release(
            evidence="deregistered",
            never_online=runner.farewell == Farewell.NEVER_ONLINE,
            surplus=runner.farewell == Farewell.SURPLUS,
            no_job=runner.busy_at is None and runner.job_id is None,
            job_ended=await context.database.transact(_has_ended, runner),
        )

    await context.leases.release(runner.id, release)
    await context.change(runner, state=RunnerState.CLOSED)
    context.metrics.retired.labels(runner.pool, runner.farewell).inc()
    log.info(
        "runner retired", cause=runner.farewell, job=runner.job_id, instance=runner.instance_id
    )
    if runner.job_id and runner.farewell not in (Farewell.COMPLETED, Farewell.CANCELLED):
        # Its job cannot still be running, though no event has said so.
        await context.database.transact(JOBS.wake, [runner.job_id], context.clock.now())
        context.jobs.wake()
    return NEVER


def _has_ended(connection: Connection, runner: Runner) -> bool:
    """Whether GitHub itself has said that this runner's job is over."""
    job = JOBS.get(connection, runner.job_id) if runner.job_id else None
    if job is None or job.runner != runner.id:
        return False
    return job.state == JobState.COMPLETED and not is_inferred(job.conclusion)


async def _deregister(context: Context, runner: Runner) -> None:
    github, scope = context.github, runner.registered_on
    if scope and runner.github_id is not None:
        await github.delete_runner(scope, runner.github_id)
    elif scope:
        # A call whose reply was lost may have registered it. No machine has its config, so a
        # failure here must not hold the machine. Housekeeping removes what is left.
        with suppress(GitHubError, Unavailable):
            if found := await github.find_runner(scope, runner.id):
                await github.delete_runner(scope, found.id)
