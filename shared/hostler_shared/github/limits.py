"""GitHub's rate limits for one account, as its replies report them."""

from collections.abc import Mapping
from enum import Enum

from pydantic import BaseModel

from hostler_shared.api import Timestamp, iso_time
from hostler_shared.clock import MINUTE, Clock
from hostler_shared.github.errors import RateLimited, SecondaryLimit, whole_number
from hostler_shared.pacing import Pacer

CORE = "core"  # the bucket of nearly every endpoint

# GitHub allows an endpoint 900 points a minute. These add up to 840 in any minute.
POINTS_PER_SECOND = 13.0
POINTS_BURST = 60.0
READ_POINTS, WRITE_POINTS = 1, 5

# When a secondary limit names no time, GitHub asks for a minute, and then for longer each time.
FIRST_PAUSE_SECONDS = MINUTE
LONGEST_PAUSE_SECONDS = 16 * MINUTE


class Priority(Enum):
    """Each has its own connections, and a part of the hourly limit that it leaves to those above.

    One process stays well within GitHub's 100 concurrent requests, which replicas share.
    """

    URGENT = (16, 0.0)  # registration and deregistration
    NORMAL = (8, 0.1)
    POLLING = (8, 0.2)

    def __init__(self, connections: int, reserve: float) -> None:
        self.connections, self.reserve = connections, reserve


class Budget(BaseModel):
    """One hourly limit. Everything that uses the same installation or token draws on it."""

    account: str
    """The owner of an installation, `(token)`, or `(app)` for calls made as the App itself."""
    bucket: str
    limit: int
    remaining: int
    resets_at: Timestamp


class Limits:
    def __init__(self, account: str, clock: Clock) -> None:
        self._account, self._clock = account, clock
        self.budgets: dict[str, Budget] = {}
        self._buckets: dict[str, str] = {}  # by endpoint; only GitHub's reply can tell
        self._pacers: dict[str, Pacer] = {}
        self._paused_until = 0.0
        self._pause_seconds = FIRST_PAUSE_SECONDS

    async def pace(self, endpoint: str, priority: Priority) -> None:
        if endpoint not in self._pacers:
            self._pacers[endpoint] = Pacer(self._clock, POINTS_PER_SECOND, POINTS_BURST)
        points = READ_POINTS if endpoint.startswith("GET ") else WRITE_POINTS
        await self._pacers[endpoint].take(urgent=priority is not Priority.POLLING, cost=points)

    def admit(self, endpoint: str, priority: Priority) -> None:
        """Raise `RateLimited` if the call must not be made now."""
        now = self._clock.now()
        if now < self._paused_until:
            until = iso_time(self._paused_until)
            raise RateLimited(f"GitHub has asked for no calls until {until}", self._paused_until)
        if priority is Priority.URGENT and endpoint not in self._buckets:
            return  # it may have a bucket of its own
        budget = self.budgets.get(self._buckets.get(endpoint, CORE))
        if (
            budget
            and now < budget.resets_at
            and budget.remaining <= budget.limit * priority.reserve
        ):
            state = "the rest is kept for runners" if budget.remaining else "it is used up"
            raise RateLimited(
                f"GitHub's hourly limit for {self._account} has {budget.remaining} of "
                f"{budget.limit} calls left: {state} until {iso_time(budget.resets_at)}",
                budget.resets_at,
            )

    def observe(self, endpoint: str, headers: Mapping[str, str]) -> None:
        limit = whole_number(headers, "x-ratelimit-limit")
        remaining = whole_number(headers, "x-ratelimit-remaining")
        resets_at = whole_number(headers, "x-ratelimit-reset")
        if limit is None or remaining is None or resets_at is None:
            return  # Enterprise Server has no limits by default
        bucket = self._buckets[endpoint] = headers.get("x-ratelimit-resource", CORE)
        known = self.budgets.get(bucket)
        # Replies overtake each other, and within one hour the lowest count is the latest.
        if not known or (resets_at, -remaining) > (known.resets_at, -known.remaining):
            self.budgets[bucket] = Budget(
                account=self._account,
                bucket=bucket,
                limit=limit,
                remaining=remaining,
                resets_at=resets_at,
            )

    def pause(self, error: SecondaryLimit) -> None:
        """Make no call for a while, and put in `error` how long that is."""
        now = self._clock.now()
        # Calls that were already under way report the same breach, not another.
        if not error.retry_at and now >= self._paused_until:
            if now > self._paused_until + self._pause_seconds:
                self._pause_seconds = FIRST_PAUSE_SECONDS
            error.retry_at = now + self._pause_seconds
            self._pause_seconds = min(2 * self._pause_seconds, LONGEST_PAUSE_SECONDS)
        error.retry_at = self._paused_until = max(self._paused_until, error.retry_at)
