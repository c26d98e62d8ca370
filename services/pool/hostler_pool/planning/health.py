"""Backing off from machines that keep failing, without ever giving up on them."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

from hostler_pool import timeouts

FAILURES_IN_A_ROW = 3


@dataclass(frozen=True)
class Health:
    failures: int = 0  # in a row
    trials: int = 0  # machines tried since it began to back off
    retry_at: float = 0.0
    failed_at: float = 0.0
    worked_at: float = 0.0
    cause: str | None = None
    detail: str | None = None

    @classmethod
    def read(cls, stored: dict[str, Any]) -> Self:
        return cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})

    @property
    def backing_off(self) -> bool:
        return self.failures >= FAILURES_IN_A_ROW

    def is_wary(self, now: float) -> bool:
        return now < self.failed_at + timeouts.WARY

    def allowance(self, now: float) -> float:
        """How many machines may be launched or started now."""
        if not self.backing_off:
            return float("inf")
        return 1 if now >= self.retry_at else 0

    def tried(self, now: float) -> Self:
        return replace(self, trials=self.trials + 1, retry_at=now + self._pause(self.trials + 1))

    def failed(self, began_at: float, now: float, cause: str, detail: str) -> Self:
        # Failures take minutes to show and successes seconds. Without this, the few bad boots of
        # a burst would arrive together at its end and look like a run of them.
        counts = began_at >= self.worked_at
        return replace(
            self,
            failures=self.failures + counts,
            retry_at=max(self.retry_at, now + timeouts.FIRST_BACKOFF),
            failed_at=now,
            cause=cause,
            detail=detail,
        )

    def worked(self, now: float) -> Self:
        return replace(self, failures=0, trials=0, worked_at=now)

    @staticmethod
    def _pause(trials: int) -> float:
        return float(min(timeouts.FIRST_BACKOFF * 2 ** min(trials, 10), timeouts.LONGEST_BACKOFF))
