"""When one pool's jobs were queued, which is what its buffers are sized from."""

from collections import Counter, deque
from statistics import fmean
from typing import NamedTuple, Self

from hostler_scaler import timeouts

MAX_MOMENTS = 50_000

# Times are rounded down to these, so that jobs which are queued together are kept as one.
_QUEUED_SECONDS = 5
_INTO_RUN_SECONDS = 15
_DURATIONS = 200


class Moment(NamedTuple):
    at: float
    into_run: float  # How long after the first job of its run. It is 0 for those that open one.
    foreseen: bool

    @classmethod
    def of(cls, queued_at: float, run_began_at: float, *, foreseen: bool) -> Self:
        into_run = queued_at - run_began_at
        return cls(
            queued_at - queued_at % _QUEUED_SECONDS,
            into_run - into_run % _INTO_RUN_SECONDS,
            foreseen,
        )


class Arrival(NamedTuple):
    """Jobs that were queued together."""

    at: float
    into_run: float
    foreseen: bool
    jobs: int

    @property
    def notice(self) -> float:
        """For how long they had been expected."""
        return self.into_run if self.foreseen else 0.0


class Arrivals:
    def __init__(self) -> None:
        self._jobs = Counter[Moment]()
        self.durations = deque[float](maxlen=_DURATIONS)

    def add(self, moment: Moment) -> None:
        self._jobs[moment] += 1

    def count_as_foreseen(self, moment: Moment) -> None:
        if self._jobs[moment]:
            self._jobs[moment] -= 1
            self.add(moment._replace(foreseen=True))

    def forget(self, now: float) -> None:
        recent = (
            each for each, jobs in self._jobs.items() if jobs and each.at > now - timeouts.HISTORY
        )
        self._jobs = Counter({each: self._jobs[each] for each in sorted(recent)[-MAX_MOMENTS:]})

    def until(self, now: float) -> list[Arrival]:
        """The oldest comes first."""
        return sorted(
            Arrival(*each, jobs) for each, jobs in self._jobs.items() if jobs and each.at <= now
        )

    @property
    def job_seconds(self) -> float | None:
        return fmean(self.durations) if self.durations else None
