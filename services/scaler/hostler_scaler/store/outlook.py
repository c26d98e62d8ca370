"""What the forecaster leaves in a pool's row, for the planner and the status."""

from pydantic import BaseModel, ConfigDict

from hostler_shared.api import Timestamp


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Choice(_Part):
    """The sizes for this hour. The pool's own settings are floors under them."""

    stopped: int = 0
    idle: int = 0
    reuse: bool = False
    min_running_time: float
    starts_ahead: bool = False
    reasons: list[str]
    unmet: str | None = None
    """Why the target cannot be met, and what could be."""


class Start(_Part):
    """Runners that are wanted now, for the coming jobs of one run."""

    run_id: int
    scope: str
    runners: int
    known: int
    """How many of the run's jobs the pool had then. Each further one takes a runner's place."""


class Tally(_Part):
    """Since midnight UTC. Dollars count only while the pool's prices are known."""

    since: Timestamp
    jobs: int = 0
    foreseen: int = 0
    spent_usd: float = 0.0
    """An estimate of what counts against `max_overhead_usd`."""
    wrong_guess_usd: float = 0.0
    """What runners cost that were started ahead and got no job."""


class Outlook(_Part):
    at: Timestamp
    target_wait: float
    choice: Choice
    expected: int
    """Jobs that are not yet queued."""
    starts: list[Start]
    kept: dict[str, int]
    """By scope, how many runners may stay that have been started ahead."""
    lead_seconds: float
    short_at: Timestamp | None
    """When EC2 last had no capacity for the pool."""
    today: Tally
