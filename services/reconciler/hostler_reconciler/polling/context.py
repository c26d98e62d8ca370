"""What every poller is given."""

from dataclasses import dataclass

from hostler_reconciler.clients.github import GitHubReader
from hostler_reconciler.clients.scaler import ScalerClient
from hostler_reconciler.clock import PollClock
from hostler_reconciler.polling.schedule import Schedule


@dataclass(frozen=True)
class Context:
    clock: PollClock
    reader: GitHubReader
    scaler: ScalerClient
    schedule: Schedule
