"""What goes into one allocation pass, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hostler_pool.aws.spec import Offering
from hostler_pool.pools.health import Part
from hostler_pool.pools.rules import Rules
from hostler_pool.store.machines import Machine, MachineState, Purpose
from hostler_pool.store.records import Lease, Volume
from hostler_shared.clock import NEVER


@dataclass(frozen=True)
class Snapshot:
    rules: Rules
    leases: Sequence[Lease]  # the waiting ones, oldest first
    machines: Sequence[Machine]  # all but those that may have a job
    volumes: Sequence[Volume]  # those in stock, or about to be
    in_use: int  # machines that count towards `max`

    @property
    def leaving(self) -> int:
        """Those of `in_use` that are being terminated."""
        return sum(
            each.state == MachineState.TERMINATING and each.purpose == Purpose.JOB
            for each in self.machines
        )


class Order(NamedTuple):
    """One instance to launch. Orders that differ only in `volume` share a request."""

    purpose: Purpose
    offerings: tuple[Offering, ...]
    volume: Volume | None = None


class Wait(NamedTuple):
    cause: str
    detail: str | None = None


@dataclass
class Plan:
    assignments: list[tuple[Lease, Machine]] = field(default_factory=list)
    waits: list[tuple[Lease, Wait]] = field(default_factory=list)
    starts: list[Machine] = field(default_factory=list)
    orders: list[Order] = field(default_factory=list)
    shelvings: list[Machine] = field(default_factory=list)  # ready machines to stop and keep
    retirements: list[tuple[Machine, str]] = field(default_factory=list)
    discards: list[Volume] = field(default_factory=list)
    trials: set[Part | Offering] = field(default_factory=set)  # Failing parts that are tried.
    gathering_until: float | None = None  # Leases wait until then to share the next launch.
    due_at: float = NEVER  # the next pass, if nothing happens before

    def look_again(self, at: float) -> None:
        self.due_at = min(self.due_at, at)

    def taken(self) -> set[str]:
        """The machines and volumes that already have a part in this plan."""
        machines = [machine for _, machine in self.assignments]
        machines += [*self.starts, *self.shelvings, *(machine for machine, _ in self.retirements)]
        return {each.id for each in machines} | {o.volume.id for o in self.orders if o.volume}
