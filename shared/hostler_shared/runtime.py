"""What every service is given, and what it gives back."""

import random
import string
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import structlog
from fastapi import APIRouter
from prometheus_client import CollectorRegistry, Counter

from hostler_shared.bus import Bus
from hostler_shared.clock import Clock
from hostler_shared.config import LiveConfig
from hostler_shared.errors import HostlerError, Unavailable

log = structlog.get_logger()

RETRY_SECONDS = 3.0  # after an outage, which may be over at once
FAULT_RETRY_SECONDS = 30.0  # after anything else, which is likely to happen again


class Runtime:
    """One process's surroundings. The simulator supplies its own clock and randomness."""

    def __init__(
        self, config: LiveConfig, bus: Bus, clock: Clock, rng: random.Random | None = None
    ) -> None:
        self.config, self.bus, self.clock = config, bus, clock
        self.rng = rng or random.SystemRandom()
        self.replica = self.token(6)
        self.metrics = CollectorRegistry()
        self._errors = Counter(
            "hostler_errors",
            "Work that failed and will be tried again",
            ["activity", "kind"],
            registry=self.metrics,
        )

    def token(self, length: int) -> str:
        alphabet = string.ascii_lowercase + string.digits
        return "".join(self.rng.choices(alphabet, k=length))

    def failed(self, activity: str, error: Exception) -> float:
        """Report background work that failed, and say when to try it again."""
        now, expected = self.clock.now(), isinstance(error, HostlerError)
        self._errors.labels(activity, type(error).__name__ if expected else "bug").inc()
        if expected:
            log.warning(f"{activity} failed", error=str(error))
        else:
            log.error(f"{activity} failed", exc_info=error)
        if isinstance(error, Unavailable):
            return max(error.retry_at, now + RETRY_SECONDS)
        return now + FAULT_RETRY_SECONDS


Hook = Callable[[], Awaitable[object]]


@dataclass(frozen=True, kw_only=True)
class Service:
    """A service, ready for `hostler_shared.web.create_app` to serve, alone or beside others."""

    name: str
    api: Sequence[APIRouter] = ()  # need the API token
    public: Sequence[APIRouter] = ()
    start: Hook | None = None  # finishes before anything is served: migrations
    loops: Sequence[Callable[[], Coroutine[Any, Any, None]]] = ()  # run until cancelled
    checks: Mapping[str, Hook] = field(default_factory=dict)  # raise `Unavailable` if not ready
    measure: Hook | None = None  # brings gauges up to date before a scrape
