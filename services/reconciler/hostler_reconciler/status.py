"""How the search is going, as `GET /v1/reconciler` reports it."""

import math
from typing import Self

from pydantic import BaseModel

from hostler_reconciler.clients.allowance import Allowance
from hostler_reconciler.search import Search
from hostler_shared.api import Timestamp
from hostler_shared.api.concerns import Concern
from hostler_shared.github import Budget


class AllowanceStatus(BaseModel):
    account: str
    per_hour: int | None
    """The calls that polling may spend. Null if GitHub reports no limit."""
    spent: int
    """Counted calls in the last hour."""
    slowdown: float
    """How many times further apart the polls are than with an ample allowance."""
    reason: str | None
    """Why polling is slowed or paused."""


class ReconcilerStatus(BaseModel):
    leader: str | None = None
    """The replica that polls. Null while there is none."""
    share: float
    budgets: list[Budget] = []
    allowances: list[AllowanceStatus] = []
    spent: int = 0
    """Counted calls in the last hour, over all accounts."""
    slowed: bool = False
    reason: str | None = None
    repositories: int = 0
    active_runs: int = 0
    least_recently_checked: str | None = None
    oldest_check_at: Timestamp | None = None
    oldest_check_seconds: float = 0.0
    """How long ago the least recently checked repository was checked."""
    delivery_log_readable: bool = False
    delivery_log_problem: str | None = None
    record_readable: bool = False
    """Without the scaler's record of jobs, missed ones are found more slowly."""
    concerns: list[Concern] = []
    """Lasting failures of the replica that polls, and of the one that answers."""

    def at(self, now: float, leader: str | None) -> Self:
        """The status as of `now`. The oldest check goes on ageing while no replica reports."""
        age = max(0.0, now - (self.oldest_check_at or now))
        return self.model_copy(update={"leader": leader, "oldest_check_seconds": round(age, 1)})


def describe(search: Search, share: float, budgets: list[Budget]) -> ReconcilerStatus:
    allowances = [_allowance(each) for each in search.reader.allowances.values()]
    reasons = [f"{each.account}: {each.reason}" for each in allowances if each.reason]
    problems = [each.problem for each in search.deliveries.values()]
    repositories = search.repositories.values()
    polled_at, name = min(
        ((each.polled_at or each.found_at, each.name) for each in repositories),
        default=(None, None),
    )
    return ReconcilerStatus(
        share=share,
        budgets=budgets,
        allowances=allowances,
        spent=sum(each.spent for each in allowances),
        slowed=bool(reasons),
        reason="; ".join(reasons) or None,
        repositories=len(repositories),
        active_runs=sum(run.active for each in repositories for run in each.runs.values()),
        least_recently_checked=name,
        oldest_check_at=polled_at and search.reader.clock.to_host(polled_at),
        delivery_log_readable=None in problems,
        delivery_log_problem=next(filter(None, problems), None),
        record_readable=search.scaler.readable,
    )


def _allowance(allowance: Allowance) -> AllowanceStatus:
    return AllowanceStatus(
        account=allowance.spending.account,
        per_hour=round(allowance.per_hour) if math.isfinite(allowance.per_hour) else None,
        spent=allowance.spent,
        slowdown=round(allowance.slowdown, 2),
        reason=allowance.shortage,
    )
