"""The part of an account's hourly limit that looking for missed jobs may spend.

Calls add to a debt that drains at a steady rate. The rate and the largest debt fit in the
allowance, so no span of 60 minutes can exceed it. As the debt grows, looks are spaced out.
"""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Self

from hostler_reconciler.clock import PollClock
from hostler_shared.clock import HOUR, MINUTE
from hostler_shared.github import GitHub, RateLimited, ReserveKept
from hostler_shared.github.limits import CORE
from hostler_shared.runtime import Runtime

# Parts of the allowance. What they leave is for tokens, and the scaler's own look-ups of jobs.
STEADY = 0.75
BURST = 0.19  # room for the full-price sweep that follows each new token
EASY_DEBT = 0.25  # of the largest; up to here nothing is slowed
DOUBLING_DEBT = 0.25  # each further such part doubles the time between looks


@dataclass
class Spending:
    """What a replica that takes over must know, so as not to spend the allowance again."""

    account: str
    hourly_limit: int | None = None  # unknown before the first reply, and where there is none
    debt: float = 0.0
    updated_at: float = 0.0
    by_minute: Counter[int] = field(default_factory=Counter)

    def shifted(self, seconds: float) -> Self:
        """The same spending, on a clock that is `seconds` ahead."""
        minutes = round(seconds / MINUTE)
        by_minute = Counter({minute + minutes: calls for minute, calls in self.by_minute.items()})
        return replace(self, updated_at=self.updated_at + seconds, by_minute=by_minute)


class Allowance:
    def __init__(
        self, spending: Spending, runtime: Runtime, github: GitHub, clock: PollClock
    ) -> None:
        self.spending, self._runtime, self._github = spending, runtime, github
        self._clock = clock
        self._pause_reason, self._paused_until = "", 0.0
        self.in_outage = False  # GitHub did not answer the latest call.

    @property
    def per_hour(self) -> float:
        share = self._runtime.config.current.github.api_share
        return (
            math.inf if self.spending.hourly_limit is None else self.spending.hourly_limit * share
        )

    @property
    def spent(self) -> int:
        """In the last hour."""
        first = _minute(self._clock.now() - HOUR)
        return sum(calls for minute, calls in self.spending.by_minute.items() if minute > first)

    @property
    def slowdown(self) -> float:
        excess = min(1.0, self._debt() / self._largest_debt) - EASY_DEBT
        return math.pow(2, max(0.0, excess) / DOUBLING_DEBT)

    @property
    def room(self) -> float:
        """How many calls may be made at once."""
        return self._largest_debt - self._debt()

    @property
    def open_at(self) -> float:
        """When the next call may be made."""
        missing = 1 - self.room
        paid_at = self._clock.now() + missing / self._per_second if missing > 0 else 0.0
        return max(paid_at, self._paused_until)

    @property
    def shortage(self) -> str | None:
        """Why looks are slowed, if they are."""
        if self._clock.now() < self._paused_until:
            return f"polling is paused: {self._pause_reason}"
        if self.slowdown > 1:
            return (
                f"looks are {self.slowdown:.1f} times as far apart, to stay within "
                f"{self.per_hour:.0f} calls an hour; raise github.api_share for faster recovery"
            )
        return None

    async def take(self) -> None:
        """Wait until one call can be paid for, and pay."""
        while (missing := 1 - self.room) > 0:
            await self._clock.sleep(missing / self._per_second + 0.001)
        self.spending.debt, self.spending.updated_at = self._debt() + 1, self._clock.now()

    def settle(self, *, counted: bool) -> None:
        """The call has ended. One that GitHub did not count is paid back."""
        for budget in self._github.budgets():
            if (budget.account, budget.bucket) == (self.spending.account, CORE):
                self.spending.hourly_limit = budget.limit
        if counted:
            by_minute, now = self.spending.by_minute, self._clock.now()
            by_minute[_minute(now)] += 1
            while (oldest := next(iter(by_minute))) <= _minute(now - HOUR):
                del by_minute[oldest]
        if not counted or self.spending.hourly_limit is None:
            self.spending.debt = max(0.0, self.spending.debt - 1)

    def hold(self, refusal: RateLimited) -> None:
        self._pause_reason = str(refusal)
        until = refusal.recheck_at if isinstance(refusal, ReserveKept) else refusal.retry_at
        self._paused_until = self._clock.from_host(until)

    @property
    def _largest_debt(self) -> float:
        return max(1.0, self.per_hour * BURST)

    @property
    def _per_second(self) -> float:
        return self.per_hour * STEADY / HOUR

    def _debt(self) -> float:
        elapsed = max(0.0, self._clock.now() - self.spending.updated_at)
        drained = 0.0 if self.spending.hourly_limit is None else elapsed * self._per_second
        return max(0.0, self.spending.debt - drained)


def _minute(time: float) -> int:
    return int(time // MINUTE)
