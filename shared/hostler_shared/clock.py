"""The one source of time, so that the same code runs in real, sped-up and virtual time."""

import asyncio
import math
import time
from collections.abc import Callable

NEVER = math.inf
MINUTE = 60.0
HOUR = 60 * MINUTE
DAY = 24 * HOUR


class Clock:
    """Epoch seconds from `source`, passing `speed` times as fast as the event loop's."""

    def __init__(self, source: Callable[[], float] = time.time, speed: float = 1.0) -> None:
        self._source = source
        self._origin = source()
        self.speed = speed

    def now(self) -> float:
        return self._origin + (self._source() - self._origin) * self.speed

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds / self.speed)

    def call_later(self, seconds: float, callback: Callable[[], object]) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(seconds / self.speed, callback)

    async def wait(self, event: asyncio.Event, until: float) -> None:
        """Return when `event` is set or the time is `until`, leaving the event clear."""
        if until == NEVER:
            await event.wait()
        else:
            # Epoch floats are coarser than the loop's clock: without the extra millisecond a
            # timer can fire while `now()` still reads just short of the deadline.
            timer = self.call_later(max(0.0, until - self.now()) + 0.001, event.set)
            try:
                await event.wait()
            finally:
                timer.cancel()
        event.clear()
