"""Routes that read the ledger."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from hostler_scaler.context import Context
from hostler_scaler.ledger.books import Books
from hostler_scaler.ledger.charts import Span, chart
from hostler_scaler.ledger.document import Charts, CostReport, Grouping
from hostler_scaler.ledger.months import MONTH_PATTERN, month_of
from hostler_scaler.ledger.report import report_month
from hostler_scaler.ledger.spreadsheet import as_csv
from hostler_scaler.ledger.tally import ALL_POOLS
from hostler_shared.api import Name

Month = Annotated[
    str | None,
    Query(pattern=MONTH_PATTERN, description="As in 2026-12. Default: this one, in UTC."),
]


class _Csv(Response):
    media_type = "text/csv"


def cost_routes(context: Context, books: Books) -> APIRouter:
    router = APIRouter(tags=["costs"])

    @router.get("/v1/costs")
    async def get_costs(by: Grouping = Grouping.TEAM, month: Month = None) -> CostReport:
        """A month's bill, with each pool's overhead shared out by job time."""
        now = context.clock.now()
        return await report_month(books, context.config, month or month_of(now), by, now)

    @router.get("/v1/costs.csv", response_class=_Csv)
    async def get_costs_as_csv(by: Grouping = Grouping.TEAM, month: Month = None) -> _Csv:
        """The same rows, for a spreadsheet."""
        return _Csv(as_csv(await get_costs(by, month)))

    @router.get("/v1/charts")
    async def get_charts(span: Span = "day", pool: Name | None = None) -> Charts:
        """Waits, queue, machines and spend: a day in steps of ten minutes, or 31 days."""
        return await chart(books, pool or ALL_POOLS, span, context.clock.now())

    return router
