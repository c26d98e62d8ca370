"""What goes into one planning pass, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hostler_scaler.planning.demand import Queued, Running
from hostler_scaler.runners.transitions import Want
from hostler_scaler.store.records import RetireReason, Runner
from hostler_shared.clock import NEVER
from hostler_shared.config import PoolConfig
from hostler_shared.targets import Targets


@dataclass(frozen=True)
class Snapshot:
    now: float
    settings: PoolConfig  # with the schedule applied
    idle_scope: str
    targets: Targets
    shape: str
    queued: Sequence[Queued] = ()
    running: Sequence[Running] = ()  # needed only with a hold or a repository cap
    runners: Sequence[Runner] = ()  # waiting, starting or idle


@dataclass
class Plan:
    additions: list[Want] = field(default_factory=list)
    retirements: list[tuple[Runner, RetireReason]] = field(default_factory=list)
    displacers: list[Runner] = field(default_factory=list)  # waiting, and room is made for them
    checks: list[Runner] = field(default_factory=list)  # to be looked up on GitHub
    holds: list[int] = field(default_factory=list)  # jobs that idle runners are not given
    due_at: float = NEVER

    def look_again(self, at: float) -> None:
        self.due_at = min(self.due_at, at)
