"""Running a job again after its spot machine was interrupted."""

import structlog

from hostler_scaler import timeouts
from hostler_scaler.context import Context
from hostler_scaler.records import Job, noted
from hostler_scaler.tables import JOBS
from hostler_shared.clock import NEVER
from hostler_shared.github import GitHubError

log = structlog.get_logger()


async def step_rerun(context: Context, job: Job) -> float:
    now = context.clock.now()
    lease = await context.leases.get(str(job.runner))
    if lease is None or lease.cause != "interrupted":
        if now < job.updated_at + timeouts.INTERRUPTION_NEWS:
            return now + timeouts.RUN_END_CHECK
        return await _done(context, job, None)

    try:
        run = await context.github.get_run(job.repository, job.run_id)
        if run.attempt > job.run_attempt:  # for another of its jobs, or by a person
            return await _done(context, job, "interrupted; its run has been started again")
        if not run.ended:  # until then GitHub refuses, and more jobs may yet be interrupted
            return now + timeouts.RUN_END_CHECK
        if run.conclusion == "cancelled":
            return await _done(context, job, "interrupted; not re-run, since its run was cancelled")
        await context.github.rerun_failed_jobs(job.repository, job.run_id)
    except GitHubError as error:
        return await _done(context, job, f"interrupted; GitHub refused a re-run: {error}")
    log.info("re-ran an interrupted run", run=job.run_id, repository=job.repository)
    return await _done(context, job, "interrupted; the failed jobs of its run are re-run")


async def _done(context: Context, job: Job, note: str | None) -> float:
    timeline = noted(job.timeline, context.clock.now(), "scaler", note) if note else job.timeline
    await context.database.transact(JOBS.change, job, may_rerun=False, timeline=timeline)
    return NEVER
