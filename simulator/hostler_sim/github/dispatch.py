"""Gives any runnable job to any idle runner that matches, whichever job it was made for."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, Protocol

from hostler_sim.github.accounts import Group, Organization, Scope, owner_of
from hostler_sim.github.context import Context
from hostler_sim.github.jobs import Job
from hostler_sim.github.registry import Registration

Labels = frozenset[str]


class Taker(Protocol):
    def offer(self, job: Job) -> None: ...

    def withdraw(self, job: Job) -> None:
        """The job that it was offered, or is running, has ended."""


class _Reach(NamedTuple):
    """Everything that decides which jobs a runner may take."""

    scope: Scope
    group: Group
    labels: Labels

    @classmethod
    def of(cls, registration: Registration) -> "_Reach":
        return cls(registration.scope, registration.group, _fold(registration.labels))

    def admits(self, job: Job) -> bool:
        spec, run = job.spec, job.run
        named = spec.group == self.group.name if spec.group else bool(spec.labels)
        if isinstance(self.scope, Organization):
            return named and self.group.admits(run.repository, run.workflow)
        return named and self.scope is run.repository


class Dispatcher:
    def __init__(self, context: Context) -> None:
        self._context = context
        # Jobs are grouped by labels and runners by reach, so a match needs no full scan.
        self._queued: defaultdict[Organization, dict[Labels, list[Job]]] = defaultdict(dict)
        self._idle: defaultdict[Organization, dict[_Reach, dict[int, Taker]]] = defaultdict(dict)
        self._takers: dict[int, Taker] = {}  # The keys are job ids.

    def add_job(self, job: Job) -> None:
        owner, labels = job.run.repository.owner, _fold(job.spec.labels)
        idle = [
            (runner_id, reach)
            for reach, takers in self._idle[owner].items()
            if labels <= reach.labels and reach.admits(job)
            for runner_id in islice(takers, self._candidates)
        ]
        if not idle:
            self._takers.pop(job.id, None)
            insort(self._queued[owner].setdefault(labels, []), job, key=_age)
            return
        runner_id, reach = self._context.rng.choice(idle) if self._random else min(idle)
        self._offer(job, self._idle[owner][reach].pop(runner_id))

    def remove_job(self, job: Job) -> None:
        if taker := self._takers.pop(job.id, None):
            taker.withdraw(job)
        else:
            self._dequeue(job)

    def add_runner(self, registration: Registration, taker: Taker) -> None:
        reach = _Reach.of(registration)
        jobs = list(self._jobs_within(reach))
        if not jobs:
            self._idle[owner_of(reach.scope)].setdefault(reach, {})[registration.id] = taker
            return
        job = self._context.rng.choice(jobs) if self._random else min(jobs, key=_age)
        self._dequeue(job)
        self._offer(job, taker)

    def remove_runner(self, registration: Registration) -> None:
        reach = _Reach.of(registration)
        self._idle[owner_of(reach.scope)].get(reach, {}).pop(registration.id, None)

    def rematch(self, organization: Organization) -> None:
        """Try every queued job again, after a change to who may use which runners."""
        queues = self._queued.pop(organization, {})
        for job in sorted((job for queue in queues.values() for job in queue), key=_age):
            self.add_job(job)

    @property
    def _random(self) -> bool:
        return self._context.settings.random_assignment

    @property
    def _candidates(self) -> int | None:
        return None if self._random else 1

    def _jobs_within(self, reach: _Reach) -> Iterator[Job]:
        for labels, queue in self._queued[owner_of(reach.scope)].items():
            if labels <= reach.labels:
                yield from islice(filter(reach.admits, queue), self._candidates)

    def _offer(self, job: Job, taker: Taker) -> None:
        self._takers[job.id] = taker
        taker.offer(job)

    def _dequeue(self, job: Job) -> None:
        queue = self._queued[job.run.repository.owner].get(_fold(job.spec.labels), [])
        position = bisect_left(queue, _age(job), key=_age)
        if position < len(queue) and queue[position] is job:
            del queue[position]


def _fold(labels: Iterable[str]) -> Labels:
    return frozenset(label.lower() for label in labels)


def _age(job: Job) -> tuple[float, int]:
    return job.queued_at or 0.0, job.id
