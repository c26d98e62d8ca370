"""What the scaler keeps on record, and the legal moves of each kind of record."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypedDict

from hostler_shared.storage.rows import Row

_MAX_NOTES = 60


class JobState(StrEnum):
    WAITING = "waiting"  # for approval, or its turn in a concurrency group
    QUEUED = "queued"
    IN_PROGRESS = "in_progress"
    COMPLETED = "completed"


# GitHub decides how a job moves; `merging` decides which of its reports to believe.
JOB_MOVES = {state: set(JobState) for state in JobState}


class Hold(StrEnum):
    """Why a queued job is not demand, or not in full."""

    NOT_TAKEN = "not_taken"  # matching runners are idle, and GitHub does not give it to them
    RUNNER_GROUP = "runner_group"


class Routing(StrEnum):
    """For a job that matches pools with different runner groups."""

    PENDING = "pending"  # GitHub has yet to be asked which of the groups admit it.
    MOVED = "moved"  # Its pool is not the best match, whose group does not.


@dataclass(frozen=True, kw_only=True)
class Job(Row):
    scope: str | None
    pool: str | None
    repository: str
    run_id: int
    run_attempt: int
    name: str
    workflow: str
    branch: str
    url: str
    labels: list[str]
    origin: str
    queued_at: float
    observed_at: float  # of the report that its state rests on
    updated_at: float
    started_at: float | None = None
    completed_at: float | None = None
    conclusion: str | None = None
    runner: str | None = None
    instance_id: str | None = None
    source: str | None = None
    timeline: list[Any] = field(default_factory=list)  # [time, origin, text]

    hold: str | None = None
    disputed_at: float | None = None  # its events disagreed
    taken_runner: str | None = None  # went busy with a job that no event has named
    missing_since: float | None = None  # GitHub has answered 404 ever since
    passed_over: int = 0
    not_before: float | None = None
    may_rerun: bool = False
    routing: str | None = None


class JobChanges(TypedDict, total=False):
    """The columns that the scaler may change by itself, so that mypy rejects any other."""

    scope: str | None
    pool: str | None
    routing: Routing | None
    hold: Hold | None
    taken_runner: str | None
    missing_since: float | None
    passed_over: int
    not_before: float | None
    may_rerun: bool


class RunnerState(StrEnum):
    WAITING = "waiting"  # for a machine
    STARTING = "starting"  # its config is with the machine
    IDLE = "idle"
    BUSY = "busy"
    RETIRING = "retiring"
    CLOSED = "closed"


R = RunnerState
RUNNER_MOVES = {
    R.WAITING: {R.STARTING, R.BUSY, R.RETIRING},
    R.STARTING: {R.IDLE, R.BUSY, R.RETIRING},
    R.IDLE: {R.STARTING, R.BUSY, R.RETIRING},
    R.BUSY: {R.IDLE, R.RETIRING},
    R.RETIRING: {R.BUSY, R.CLOSED},
    R.CLOSED: {R.RETIRING},  # late word that its job completed, which the pool may be waiting for
}
SUPPLY = (R.WAITING, R.STARTING, R.IDLE)


class RetireReason(StrEnum):
    """Why a runner is retired."""

    COMPLETED = "completed"
    CANCELLED = "cancelled"  # its job was, and it may not have got as far as taking it
    SURPLUS = "surplus"
    NEVER_ONLINE = "never_online"
    GONE = "gone"  # its registration or its process
    RECALLED = "recalled"
    MACHINE_LOST = "machine_lost"
    CONFIG_LOST = "config_lost"


@dataclass(frozen=True, kw_only=True)
class Runner(Row):
    """Its id is its name on GitHub, and its lease's name in the pool."""

    pool: str
    scope: str
    wanted_since: float
    created_at: float
    since: float  # it entered its state
    for_job: int | None = None  # the job that prompted it; GitHub may give it any other
    pin: str | None = None  # the one repository that it is meant for
    kept_until: float | None = None  # added by hand: apart from the plan until then

    registered_on: str | None = None  # set before the first attempt
    github_id: int | None = None
    shape: str | None = None  # the labels and group that it was registered with
    handed_at: float | None = None
    checked_at: float | None = None  # last seen idle; while it waits, when it last displaced one
    job_id: int | None = None
    busy_at: float | None = None
    reported: bool = False  # the pool knows that its job has started
    retire_reason: str | None = field(default=None, metadata={"column": "farewell"})

    blocked_at: float | None = None  # Since then, each attempt to register it has failed.
    cause: str | None = None  # why it waits
    detail: str | None = None
    instance_id: str | None = None
    market: str | None = None
    source: str | None = None
    history: list[Any] = field(default_factory=list)  # [time, text]


class RunnerChanges(TypedDict, total=False):
    state: RunnerState
    registered_on: str
    github_id: int
    shape: str
    handed_at: float
    checked_at: float | None
    job_id: int | None
    busy_at: float | None
    reported: bool
    retire_reason: RetireReason | None
    blocked_at: float | None
    cause: str | None
    detail: str | None
    instance_id: str | None
    market: str | None
    source: str | None


@dataclass(frozen=True, kw_only=True)
class PoolLock(Row):
    """Replicas plan a pool one at a time, under this row's lock."""

    idle_disabled: bool = False


def noted(notes: list[Any], *note: object) -> list[Any]:
    """With one more note. A long story keeps its beginning and its end."""
    notes = [*notes, list(note)]
    return notes if len(notes) <= _MAX_NOTES else notes[:10] + notes[11:]
