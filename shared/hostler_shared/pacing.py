"""Keeping calls within an API's rate limit."""

import asyncio
import math

from hostler_shared.clock import Clock


class Pacer:
    """A token bucket in which urgent calls queue in order, and others take what is left over."""

    def __init__(self, clock: Clock, per_second: float, burst: float) -> None:
        self._clock, self.per_second, self._burst = clock, per_second, burst
        self._tokens = burst  # below zero while urgent calls are queued
        self._updated_at = -math.inf
        self._patient = asyncio.Lock()

    async def take(self, *, urgent: bool = True, cost: float = 1.0) -> None:
        if urgent:
            self._tokens = self._refill() - cost
            if self._tokens < 0:
                await self._clock.sleep(-self._tokens / self.per_second)
            return
        async with self._patient:
            while (missing := min(cost, self._burst) - self._refill()) > 0:
                await self._clock.sleep(missing / self.per_second + 0.001)
            self._tokens -= cost

    def throttled(self) -> None:
        """The API's own bucket is empty, perhaps because others share it: so is this one."""
        self._tokens = min(self._refill(), 0.0)

    def _refill(self) -> float:
        now = self._clock.steady()
        self._tokens = min(self._burst, self._tokens + (now - self._updated_at) * self.per_second)
        self._updated_at = now
        return self._tokens
