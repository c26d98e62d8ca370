"""Sharing a month's bill out, so that the rows add up to it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import floor

from hostler_scaler.ledger.document import CostRow, Grouping
from hostler_scaler.ledger.tally import Account, Charge

NO_TEAM = "(no team)"
NO_NAME = "(no name)"
NO_JOBS = "(no jobs)"
"""The row for pools that cost something and ran nothing."""

_Name = tuple[str, str | None]  # A workflow also has its repository.


@dataclass
class _Sum:
    jobs: int = 0
    job_usd: float = 0.0
    total_usd: float = 0.0


def share_out(
    spend: Mapping[str, float],
    charges: Iterable[tuple[Account, Charge]],
    by: Grouping,
    team_of: Callable[[str], str | None],
) -> list[CostRow]:
    """`spend` is each pool's bill. What its jobs do not account for is its overhead."""
    by_pool = defaultdict[str, list[tuple[Account, Charge]]](list)
    for account, charge in charges:
        by_pool[account.pool].append((account, charge))
    sums = defaultdict[_Name, _Sum](_Sum)
    for pool in sorted({*spend, *by_pool}):
        bill, own = spend.get(pool, 0.0), by_pool[pool]
        seconds, in_jobs = (sum(c.seconds for _, c in own), sum(c.usd for _, c in own))
        # Jobs come to more than the bill only if a price changed while they were being booked.
        scale = bill / in_jobs if in_jobs > max(bill, 0.0) else 1.0
        overhead = bill - in_jobs * scale
        for account, charge in own:
            row = sums[_name(account, by, team_of)]
            row.jobs += charge.jobs
            row.job_usd += charge.usd * scale
            row.total_usd += charge.usd * scale
            row.total_usd += overhead * charge.seconds / seconds if seconds else 0.0
        if bill and not seconds:
            sums[pool if by == Grouping.POOL else NO_JOBS, None].total_usd += overhead
    names = sorted(sums, key=lambda name: (name[0], name[1] or ""))
    cents = whole_cents([sums[name].total_usd for name in names])
    rows = [_row(name, sums[name], total) for name, total in zip(names, cents, strict=True)]
    return sorted(rows, key=lambda row: -row.total_usd)


def whole_cents(amounts: Sequence[float]) -> list[int]:
    """Round each amount up or down, so that together they make their sum's nearest cent."""
    exact = [100 * max(0.0, usd) for usd in amounts]
    cents = [floor(each) for each in exact]
    nearest_to_a_cent_more = sorted(range(len(exact)), key=lambda at: cents[at] - exact[at])
    for at in nearest_to_a_cent_more[: round(sum(exact)) - sum(cents)]:
        cents[at] += 1
    return cents


def _name(account: Account, by: Grouping, team_of: Callable[[str], str | None]) -> _Name:
    match by:
        case Grouping.TEAM:
            return team_of(account.repository) or NO_TEAM, None
        case Grouping.REPOSITORY:
            return account.repository, None
        case Grouping.WORKFLOW:
            return account.workflow or NO_NAME, account.repository
        case Grouping.POOL:
            return account.pool, None


def _row(name: _Name, exact: _Sum, total_cents: int) -> CostRow:
    job_cents = min(round(100 * exact.job_usd), total_cents)
    return CostRow(
        name=name[0],
        repository=name[1],
        jobs=exact.jobs,
        job_usd=job_cents / 100,
        overhead_usd=(total_cents - job_cents) / 100,
        total_usd=total_cents / 100,
    )
