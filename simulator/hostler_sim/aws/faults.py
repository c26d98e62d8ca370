"""What is wrong with AWS at the moment. Tests change these at any time."""

from dataclasses import dataclass, field

# Instance type, zone, and market ("on-demand" or "spot"). In a fault, "*" matches anything.
Offering = tuple[str, str, str]


@dataclass
class Faults:
    stockouts: set[Offering] = field(default_factory=set)
    # Launches and starts left. An instance that is given back does not return to the count.
    capacity: dict[Offering, int] = field(default_factory=dict)
    full_subnets: set[str] = field(default_factory=set)
    vcpu_quota: int | None = None  # for each market

    start_failure_rate: float = 0.0  # accepted, and then back to stopped
    start_hang_rate: float = 0.0
    stop_hang_rate: float = 0.0
    attach_hang_rate: float = 0.0
    unterminable: set[str] = field(default_factory=set)  # instance ids

    reset_failure_rate: float = 0.0  # reboots onto the used root
    reset_detached_rate: float = 0.0  # ends with no root
    reset_hang_rate: float = 0.0

    boot_hang_rate: float = 0.0
    boot_failure_rate: float = 0.0  # the agent runs, and fails to install
    broken_images: set[str] = field(default_factory=set)  # AMIs on which it always does
    user_script_failure_rate: float = 0.0
    full_disk_rate: float = 0.0  # a pruned data disk is still too full, so it is wiped
    pull_failure_rate: float = 0.0
    ready_check_failure_rate: float = 0.0
    runner_download_blocked: bool = False

    denied: set[str] = field(default_factory=set)  # operations; agents have their own role
    error_rate: float = 0.0
    throttle_rate: float = 0.0
    lost_reply_rate: float = 0.0

    def heal(self) -> None:
        vars(self).update(vars(Faults()))


def matches(pattern: Offering, offering: Offering) -> bool:
    return all(wanted in ("*", actual) for wanted, actual in zip(pattern, offering, strict=True))
