"""What every poller is given."""

from dataclasses import dataclass, field

from hostler_reconciler.clients.github import GitHubReader
from hostler_reconciler.clients.scaler import ScalerClient
from hostler_reconciler.clock import PollClock
from hostler_reconciler.polling.schedule import Schedule
from hostler_reconciler.polling.trust import Trust


@dataclass(frozen=True)
class Context:
    clock: PollClock
    reader: GitHubReader
    scaler: ScalerClient
    schedule: Schedule
    trust: Trust = field(default_factory=Trust)
