"""The ground truth about runs and jobs."""

import asyncio
import re
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from hostler_sim.github.accounts import Group, Repository

# A job is `blocked` while it needs another. GitHub neither lists nor announces it until then.
Status = Literal["blocked", "queued", "waiting", "in_progress", "completed"]
Action = Literal["queued", "waiting", "in_progress", "completed"]
Fate = Literal["never_sent", "held", "in_flight", "failed", "delivered"]

_HOSTED_LABEL = re.compile(r"(ubuntu|windows|macos)-(latest|slim|[\d.]+)(-arm|-x?large)?", re.I)


@dataclass(frozen=True, slots=True)
class JobSpec:
    labels: Sequence[str]
    duration: float
    name: str = "build"
    needs: int | str | None = None  # It names an earlier job of the run, by position or name.
    approval: bool = False
    ours: bool = True  # Hostler is expected to find it a runner.
    group: str | None = None  # This is `runs-on: {group: ...}`, which no payload reveals.
    conclusion: str = "success"

    @property
    def hosted(self) -> bool:
        return len(self.labels) == 1 and bool(_HOSTED_LABEL.fullmatch(self.labels[0]))


@dataclass(eq=False, slots=True)
class Event:
    job_id: int
    action: Action
    at: float
    guid: str
    fate: Fate = "never_sent"
    delivered_at: float | None = None


@dataclass(eq=False, slots=True)
class Job:
    id: int
    run: "Run" = field(repr=False)
    spec: JobSpec
    attempt: int
    ours: bool
    status: Status = "blocked"
    conclusion: str | None = None
    copied: bool = False  # A partial re-run carried it over, and did not run it again.
    runnable: bool = False  # It is queued, and lacks only a runner.
    created_at: float = 0.0
    queued_at: float | None = None  # If it needed approval, this is when it got it.
    started_at: float | None = None
    completed_at: float | None = None
    runner_id: int | None = None
    runner_name: str | None = None
    runner_group: Group | None = field(default=None, repr=False)
    runner_online_at: float | None = None
    instance_id: str | None = None
    events: list[Event] = field(default_factory=list, repr=False)
    needs: "Job | None" = field(default=None, repr=False)
    dependents: "list[Job]" = field(default_factory=list, repr=False)
    # This fires its next change.
    timer: asyncio.TimerHandle | None = field(default=None, repr=False)


@dataclass(eq=False, slots=True)
class Run:
    id: int
    repository: Repository = field(repr=False)
    workflow: str
    created_at: float
    started_at: float
    updated_at: float
    max_parallel: int | None
    silent: bool
    # With jobs both queued and started, some runs read `queued` and others `in_progress`.
    reads_queued: bool
    attempt: int = 1
    status: str = "queued"
    conclusion: str | None = None
    revision: int = 0
    history: list[tuple[float, str, str | None]] = field(default_factory=list, repr=False)
    # This holds each job's latest attempt.
    jobs: list[Job] = field(default_factory=list, repr=False)
    superseded: list[Job] = field(default_factory=list, repr=False)
    counts: Counter[Status] = field(default_factory=Counter, repr=False)
    # These jobs are within `max_parallel`.
    admitted: set[int] = field(default_factory=set, repr=False)
    held: deque[Job] = field(default_factory=deque, repr=False)  # These jobs are beyond it.

    def status_from_jobs(self) -> str:
        counts = self.counts
        if counts["completed"] == len(self.jobs):
            return "completed"
        if counts["waiting"]:
            return "waiting"
        begun = counts["in_progress"] or counts["completed"]
        return "queued" if not begun or (counts["queued"] and self.reads_queued) else "in_progress"

    def conclusion_from_jobs(self) -> str:
        conclusions = [job.conclusion for job in self.jobs]
        return next((bad for bad in ("failure", "cancelled") if bad in conclusions), "success")

    def failed_jobs(self) -> list[Job]:
        """Call it once the run has ended. A job that was left queued counts as failed."""
        return [job for job in self.jobs if job.conclusion in ("failure", "cancelled", None)]

    def state_at(self, when: float) -> tuple[str, str | None] | None:
        """Its status and conclusion then, or None if it did not exist yet."""
        for at, status, conclusion in reversed(self.history):
            if at <= when:
                return status, conclusion
        return None
