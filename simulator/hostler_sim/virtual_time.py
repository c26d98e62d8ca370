"""An event loop that jumps to its next timer, so that a simulated day takes seconds."""

import asyncio
import gc
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any, TypeVar

from hostler_shared.clock import Clock

T = TypeVar("T")

START = datetime(2026, 1, 5, tzinfo=UTC).timestamp()  # a Monday


class Deadlock(RuntimeError):
    """Every task is waiting, and no timer is left to wake one."""


class _Timeline:
    """Stands where the loop's selector would: to wait is to move the time on."""

    def __init__(self) -> None:
        self.elapsed = 0.0

    def select(self, timeout: float | None) -> tuple[()]:
        if timeout is None:
            raise Deadlock("every task is blocked and no timer is set")
        self.elapsed += timeout
        return ()


class _VirtualLoop(asyncio.BaseEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self._selector = _Timeline()
        # Coarser than a float's step after a simulated century, or a due timer might never fire.
        self._clock_resolution = 1e-6

    def time(self) -> float:
        return self._selector.elapsed

    def run_in_executor(  # type: ignore[override]
        self, executor: Any, func: Callable[..., T], *args: Any
    ) -> asyncio.Future[T]:
        """Run inline: time would jump ahead of a real thread, and a seed would not replay."""
        future: asyncio.Future[T] = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future

    def _process_events(self, events: object) -> None:
        """There are no sockets."""

    def _write_to_self(self) -> None:
        """The loop never sleeps, so it needs no waking."""


def run(main: Callable[[Clock], Awaitable[T]], start: float = START) -> T:
    """Run `main` to its end, on a clock that reads `start` at first."""

    async def with_clock() -> T:
        loop = asyncio.get_running_loop()
        return await main(Clock(lambda: start + loop.time()))

    # A replay makes millions of short-lived objects beside a large heap of long-lived ones.
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        with asyncio.Runner(loop_factory=_VirtualLoop) as runner:
            return runner.run(with_clock())
    finally:
        gc.set_threshold(*thresholds)
