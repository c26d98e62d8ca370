"""The reconciler's REST API."""

import structlog
from fastapi import APIRouter

from hostler_reconciler.leader import Leader
from hostler_reconciler.status import ReconcilerStatus

log = structlog.get_logger()


def routes(leader: Leader) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["reconciler"])

    @router.get("/reconciler")
    async def reconciler_status() -> ReconcilerStatus:
        """How the search for missed jobs is going, and what it spends."""
        return await leader.status()

    @router.post("/reconcile", status_code=202)
    async def reconcile() -> ReconcilerStatus:
        """Look at every repository and active run now, as far as the allowance reaches."""
        await leader.request_poll()
        log.info("an operator asked to look for missed jobs now")
        return await leader.status()

    return router
