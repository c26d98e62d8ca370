"""The places at GitHub where a missed job can show, cheapest first: the log of failed deliveries,
each repository's runs, and each active run's jobs."""

from dataclasses import dataclass

from hostler_reconciler.clock import PollClock
from hostler_reconciler.reader import Reader
from hostler_reconciler.record import Record
from hostler_reconciler.schedule import Schedule


@dataclass(frozen=True)
class Means:
    """What every look works with."""

    clock: PollClock
    reader: Reader
    record: Record
    schedule: Schedule
