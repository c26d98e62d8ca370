"""What the pool keeps on record, and the legal moves of each kind of record."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from hostler_shared.api.leases import LeaseState
from hostler_shared.storage.rows import Row


class Source(StrEnum):
    REUSED = "reused"
    STOPPED = "stopped"
    VOLUME = "volume"
    COLD = "cold"


class Purpose(StrEnum):
    JOB = "job"  # the only one that counts towards `max`
    STOPPED = "stopped"  # to be kept as a stopped machine
    VOLUME = "volume"  # to warm a volume


class MachineState(StrEnum):
    LAUNCHING = "launching"
    PREPARING = "preparing"  # getting its data disk and images, for a job
    READY = "ready"
    LEASED = "leased"
    RECLAIMING = "reclaiming"  # released, but perhaps still running a job
    RESETTING = "resetting"
    WARMING = "warming"  # getting its data disk and images, for stock
    STOPPING = "stopping"
    STOPPED = "stopped"
    STARTING = "starting"
    ORPHANED = "orphaned"  # ours by its tags, and on no record
    TERMINATING = "terminating"
    TERMINATED = "terminated"


M = MachineState
# A machine in any live state becomes `orphaned` if EC2 shows that its row is out of date.
MACHINE_MOVES = {
    M.LAUNCHING: {M.PREPARING, M.WARMING, M.TERMINATED},
    M.PREPARING: {M.READY, M.ORPHANED, M.TERMINATING},
    M.READY: {M.LEASED, M.WARMING, M.ORPHANED, M.TERMINATING},
    M.LEASED: {M.READY, M.RECLAIMING, M.ORPHANED, M.TERMINATING},
    M.RECLAIMING: {M.READY, M.RESETTING, M.ORPHANED, M.TERMINATING},
    M.RESETTING: {M.PREPARING, M.ORPHANED, M.TERMINATING},
    M.WARMING: {M.STOPPING, M.ORPHANED, M.TERMINATING},
    M.STOPPING: {M.STOPPED, M.ORPHANED, M.TERMINATING},
    M.STOPPED: {M.STARTING, M.ORPHANED, M.TERMINATING},
    M.STARTING: {M.PREPARING, M.STOPPED, M.ORPHANED, M.TERMINATING},
    M.ORPHANED: {M.TERMINATING},
    M.TERMINATING: {M.ORPHANED, M.TERMINATED},
    M.TERMINATED: set(),
}

MAY_HAVE_A_JOB = (M.LEASED, M.RECLAIMING, M.ORPHANED)


@dataclass(frozen=True, kw_only=True)
class Machine(Row):
    pool: str
    spec: str  # the one it was built from; empty for an orphan
    generation: str
    purpose: str
    source: str  # how it was last made ready
    created_at: float
    since: float  # it entered its state
    began_at: float  # its latest launch, start or reset was decided on
    in_service_at: float  # EC2 answered its latest launch or start; listings lag from then
    launch: str | None = None
    instance_id: str | None = None
    instance_type: str | None = None
    subnet: str | None = None
    market: str | None = None
    scope: str | None = None  # of the last runner that it was given
    resets: int = 0
    lease: str | None = None  # its present or last one

    # Disks.
    root_volume: str | None = None
    root_unclaimed: bool = False  # it may have a replacement root that is not yet tagged
    data_volume: str | None = None
    spent_volume: str | None = None  # to be detached
    must_attach: bool = False
    has_warm_volume: bool = False  # so it has nothing to pull
    data_mode: str | None = None  # an order that is still to be given

    # The runner.
    token: str | None = None  # names its parameter; never shown
    config_resent: bool = False  # so its parameter may be there although a runner has started
    active_at: float | None = None  # its job started, or it was last known to be idle
    proven: bool = False  # its runner has been online
    release: dict[str, Any] | None = None
    handovers: int = 0  # How many runners it has been given. A tag holds the same count.
    false_starts: int = 0  # Runners in a row that ended before they were seen online.
    config_claimed: bool = False  # Its agent has said that it took the config.
    ordered_at: float | None = None  # When its orders were last sent again by command.
    overdue_at: float | None = None  # When it was found to be past `max_job_time`.
    extensions: int = 0  # How often its own word has put `max_job_time` off in this lease.
    silent_since: float | None = None  # Probes have had no clear answer since then.
    finish_tag: str | None = None  # the last value seen, so that each prompts one check

    # Work under way.
    task: str | None = None  # an SSM command or a root replacement
    task_at: float | None = None
    hinted: bool = False  # there is a new finish tag
    doubted: bool = False  # a listing disagreed with this record
    cause: str | None = None  # why it is being retired
    detail: str | None = None  # while it is leased: what its agent said on giving up

    @property
    def instance(self) -> str:
        assert self.instance_id, "only a launching machine has no instance"
        return self.instance_id


class VolumeState(StrEnum):
    WARMING = "warming"
    DETACHING = "detaching"
    READY = "ready"
    RESERVED = "reserved"
    ATTACHED = "attached"
    DELETING = "deleting"
    DELETED = "deleted"


V = VolumeState
VOLUME_MOVES = {
    V.WARMING: {V.DETACHING, V.DELETING},
    V.DETACHING: {V.READY, V.DELETING},
    V.READY: {V.RESERVED, V.DELETING},
    V.RESERVED: {V.ATTACHED, V.READY, V.DELETING},
    V.ATTACHED: {V.DELETING},
    V.DELETING: {V.DELETED},
    V.DELETED: set(),
}


@dataclass(frozen=True, kw_only=True)
class Volume(Row):
    """A data volume that is, or was, apart from an instance. Its id is the EBS volume's."""

    pool: str
    spec: str
    generation: str
    zone: str
    created_at: float
    since: float
    machine: str | None = None


L = LeaseState
LEASE_MOVES = {
    L.WAITING: {L.ASSIGNED, L.CLOSED},
    L.ASSIGNED: {L.DELIVERING, L.CLOSED},
    L.DELIVERING: {L.ACTIVE, L.CLOSED},
    L.ACTIVE: {L.CLOSED},
    L.CLOSED: set(),
}


@dataclass(frozen=True, kw_only=True)
class Lease(Row):
    """Its id is the name of the runner that it carries."""

    pool: str
    scope: str
    wanted_since: float
    created_at: float
    cause: str | None = None
    detail: str | None = None
    recall: str | None = None
    machine: str | None = None
    instance_id: str | None = None
    instance_type: str | None = None
    market: str | None = None
    source: str | None = None
    delivered_at: float | None = None


LAUNCH_MOVES = {"open": {"closed"}, "closed": set[str]()}


@dataclass(frozen=True, kw_only=True)
class Launch(Row):
    """One request for instances. Its id is the client token, so its content never changes."""

    pool: str
    spec: str
    purpose: str
    offerings: list[list[str]]
    count: int
    data_disk: bool
    created_at: float
    uncertain: bool = False  # an attempt ended without an answer


class Mode(StrEnum):
    ACTIVE = "active"
    PAUSED = "paused"  # lends and launches nothing
    DRAINING = "draining"  # nor keeps anything that has no job


POOL_MOVES = {mode: set(Mode) for mode in Mode}


@dataclass(frozen=True, kw_only=True)
class Pool(Row):
    """Its row is the lock under which `max` is enforced."""

    spec: str
    removed: bool = False  # from the config
    problem: str | None = None  # why its settings cannot be launched
    disabled: list[str] = field(default_factory=list)  # sources
    refusals: dict[str, Any] = field(default_factory=dict)  # see planning.offerings
    health: dict[str, Any] = field(default_factory=dict)  # see planning.health
    stock_health: dict[str, Any] = field(default_factory=dict)
    timings: dict[str, Any] = field(default_factory=dict)  # see planning.timings
    streaks: dict[str, Any] = field(default_factory=dict)  # The health of its other parts.
    launched: int = 0  # Machines ordered for jobs so far, by which the zones take turns.
    launch_after: float | None = None  # Until then, orders gather for the next launch.
