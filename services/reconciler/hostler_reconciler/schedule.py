"""Deciding what to look at next: whatever is most overdue, as far as its allowance reaches."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable

import structlog

from hostler_reconciler import timings
from hostler_reconciler.allowance import Allowance
from hostler_reconciler.reader import Reader
from hostler_shared.clock import NEVER
from hostler_shared.errors import Unavailable
from hostler_shared.failure_log import LASTING_SECONDS
from hostler_shared.github import RateLimited, ReserveKept
from hostler_shared.runtime import Runtime

MAX_UNDER_WAY = 32


class Postponed(Exception):
    """The poll learned nothing, although nothing is wrong. It is repeated after `seconds`."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Look(ABC):
    """Something at GitHub that is read from time to time. The first time is at once."""

    activity: str

    def __init__(self, scope: str | None, subject: str) -> None:
        self.scope, self.subject = scope, subject
        self.checked_at: float | None = None  # when the last look that succeeded began
        self.wanted = False  # by an operator
        self.failing = False
        self.retry_at = 0.0

    @abstractmethod
    def wait(self, now: float, slowdown: float) -> tuple[float, float]:
        """Since when something may have gone unnoticed here, and for how long that will do."""

    @abstractmethod
    async def look(self, now: float) -> None: ...

    def every(self, seconds: float, now: float) -> tuple[float, float]:
        return now - seconds if self.checked_at is None else self.checked_at, seconds


class Schedule:
    def __init__(self, runtime: Runtime, reader: Reader) -> None:
        self._runtime, self._reader, self._clock = runtime, reader, reader.clock
        self._looks: dict[str | None, dict[Look, None]] = {}  # by owner; ordered, unlike a set
        self._under_way: dict[Look, asyncio.Task[None]] = {}
        self._alarm = asyncio.Event()

    def add(self, look: Look) -> None:
        self._looks.setdefault(_owner(look), {})[look] = None
        self.wake()

    def remove(self, look: Look) -> None:
        del self._looks[_owner(look)][look]
        self._clear_failure(look)
        if task := self._under_way.pop(look, None):
            task.cancel()  # or it could add looks that nothing would ever remove

    def wake(self) -> None:
        """Call when a look may have fallen due sooner."""
        self._alarm.set()

    def want_all(self, now: float) -> None:
        for looks in self._looks.values():
            for look in looks:
                look.wanted, look.retry_at = True, now
        self.wake()

    async def run(self, allowed: Callable[[], bool]) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                while True:
                    self._alarm.clear()
                    due, next_at = self._choose() if allowed() else ([], 0.0)
                    for look in due:
                        self._under_way[look] = group.create_task(self._take(look))
                    await self._clock.sleep(timings.TICK)
                    await self._clock.wait(self._alarm, next_at)
        finally:
            for looks in self._looks.values():
                for look in looks:
                    self._clear_failure(look)

    def _choose(self) -> tuple[list[Look], float]:
        """The looks to start now, and when to choose again."""
        now, next_at = self._clock.now(), NEVER
        due: list[tuple[float, Look, Allowance]] = []
        for owner, looks in self._looks.items():
            allowance = self._reader.allowance(owner)
            slowdown, open_at = allowance.slowdown, allowance.open_at
            if slowdown > 1:  # it eases as time passes
                next_at = min(next_at, now + timings.NEW_RUN)
            for look in looks:
                since, seconds = look.wait(now, slowdown)
                if seconds == NEVER or look in self._under_way:
                    continue
                due_at = max(now if look.wanted else since + seconds, look.retry_at, open_at)
                if due_at <= now + timings.TICK / 2 and max(look.retry_at, open_at) <= now:
                    due.append(((now - since) / seconds, look, allowance))
                else:
                    next_at = min(next_at, due_at)

        chosen: list[Look] = []
        room: dict[Allowance, float] = {}
        for _, look, allowance in sorted(due, key=lambda entry: -entry[0]):
            room[allowance] = room.get(allowance, allowance.room) - 1
            if room[allowance] >= 0 and len(chosen) + len(self._under_way) < MAX_UNDER_WAY:
                chosen.append(look)
        return chosen, next_at if len(chosen) == len(due) else now

    async def _take(self, look: Look) -> None:
        began_at, wanted, look.wanted = self._clock.now(), look.wanted, False
        try:
            await look.look(began_at)
            look.checked_at = began_at
            self._clear_failure(look)
        except Postponed as postponed:
            look.wanted, look.retry_at = wanted, self._clock.now() + postponed.seconds
            self._clear_failure(look)
        except ReserveKept as refusal:  # The status shows this as `slowed`.
            look.wanted, look.retry_at = wanted, self._clock.from_host(refusal.recheck_at)
        except Exception as error:
            look.wanted, look.retry_at = wanted, self._report_failure(look, error)
        finally:
            self._under_way.pop(look, None)
            self.wake()

    def _report_failure(self, look: Look, error: Exception) -> float:
        """Say when to try again."""
        with structlog.contextvars.bound_contextvars(subject=look.subject):
            retry_at = self._clock.from_host(self._runtime.failed(look.activity, error, look))
        if isinstance(error, RateLimited):
            retry_at += timings.GIVE_WAY
        elif not look.failing and not isinstance(error, Unavailable):
            # It takes a second refusal to make a concern, so that one is not put off.
            retry_at = min(retry_at, self._clock.now() + LASTING_SECONDS)
        look.failing = True
        return retry_at

    def _clear_failure(self, look: Look) -> None:
        look.failing = False
        self._runtime.failures.worked(look.activity, look)


def _owner(look: Look) -> str | None:
    return look.scope and look.scope.partition("/")[0]
