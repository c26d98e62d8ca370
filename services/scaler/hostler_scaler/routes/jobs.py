"""Routes that report on jobs."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from sqlalchemy import Connection

from hostler_scaler.context import Context
from hostler_scaler.status.explanation import Explainer
from hostler_scaler.status.overview import job_concerns
from hostler_scaler.store.tables import JOBS
from hostler_shared.api import Limit, Name, Timestamp
from hostler_shared.api.jobs import JobPage, JobView
from hostler_shared.messages import Id, JobStatus
from hostler_shared.peer import Peer
from hostler_shared.problems import Problem
from hostler_shared.storage.paging import page


def job_routes(context: Context, pool_service: Peer) -> APIRouter:
    router = APIRouter(tags=["jobs"])

    def explainer(connection: Connection) -> Explainer:
        return Explainer(connection, context.config, context.clock.now())

    @router.get("/v1/jobs")
    async def list_jobs(
        status: JobStatus | None = None,
        live: Annotated[bool, Query(description="Only jobs that have not completed.")] = False,
        pool: Name | None = None,
        repository: Name | None = None,
        run_id: Id | None = None,
        updated_after: Timestamp | None = None,
        timeline: Annotated[bool, Query(description="False leaves timelines empty.")] = True,
        limit: Limit = 100,
        after: Id | None = None,
    ) -> JobPage:
        """In order of id. A timeline here holds the job's events, without its runners' steps."""
        query = JOBS.open if live or status not in (None, "completed") else JOBS.all
        if updated_after is not None:
            query = query.where(JOBS.c.updated_at > updated_after)
        filters = {"state": status, "pool": pool, "run_id": run_id}
        filters["repository"] = repository and repository.lower()

        def read(connection: Connection) -> JobPage:
            jobs, following = page(connection, JOBS, query, limit, after, **filters)
            view = explainer(connection).view
            return JobPage(jobs=[view(job, timeline=timeline) for job in jobs], next=following)

        return await context.store.database.transact(read)

    @router.get("/v1/jobs/{id}")
    async def get_job(id: Annotated[int, Path(ge=0, lt=2**63)]) -> JobView:
        """The job's whole story, with each attempt at capacity."""

        def read(connection: Connection) -> JobView:
            if (job := JOBS.get(connection, id)) is None:
                raise Problem(404, f"there is no job {id} on record")
            return explainer(connection).view(job, attempts=True)

        view = await context.store.database.transact(read)
        if view.pool and view.status == "queued":
            view.concerns = await job_concerns(context, pool_service, view.pool)
        return view

    return router
