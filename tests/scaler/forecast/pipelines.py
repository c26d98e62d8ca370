"""Runs of made-up workflows, as the scaler's records would have them."""

from itertools import count
from typing import NamedTuple

from hostler_scaler.forecast.history import History
from hostler_scaler.forecast.runs import Seen

START = 1_767_571_200.0  # This is midnight before a Monday, in UTC.
WAIT, LAG = 5.0, 2.0

_ids = count(1)


class Step(NamedTuple):
    seconds: float
    needs: tuple[str, ...] = ()
    pool: str | None = "linux"
    conclusion: str = "success"
    always: bool = False


FAN = {
    "build": Step(300),
    **{f"test {part}": Step(120 + 60 * part, ("build",)) for part in range(3)},
    "deploy": Step(60, ("test 0", "test 1", "test 2"), "release"),
}


def run_of(steps, at, *, workflow="CI", rename=str, stretch=lambda: 1.0, attempt=1):
    """The final record of each job. A step comes after those that it needs."""
    run_id, jobs = next(_ids), {}
    for name, step in steps.items():
        needs = [jobs[each] for each in step.needs]
        queued_at = max((each.completed_at + LAG for each in needs), default=at)
        started_at, conclusion = queued_at + WAIT, step.conclusion
        ended_at = started_at + step.seconds * stretch()
        if not step.always and any(each.conclusion != "success" for each in needs):
            started_at, ended_at, conclusion = None, queued_at, "skipped"
        jobs[name] = Seen(
            *(next(_ids), run_id, attempt, "acme/app", workflow, rename(name), "acme", step.pool),
            *(queued_at, started_at, ended_at, conclusion, ended_at),
        )
    return list(jobs.values())


def as_of(jobs, now):
    """What is on record of these jobs at that time."""
    known = []
    for job in jobs:
        if job.completed_at <= now:
            known.append(job)
        elif job.queued_at <= now:
            started_at = job.started_at if job.started_at <= now else None
            unfinished = {"completed_at": None, "conclusion": None, "started_at": started_at}
            known.append(job._replace(**unfinished, updated_at=started_at or job.queued_at))
    return known


class Course:
    """A history that is taught one run an hour."""

    def __init__(self):
        self.history, self.now, self.records = History(), START, []

    def teach(self, steps=FAN, runs=3, **how):
        for _ in range(runs):
            self.finish(self.begin(steps, **how))
        return self

    def begin(self, steps=FAN, **how):
        self.now += 3600
        self.history.forget(self.now)
        return run_of(steps, self.now, **how)

    def finish(self, jobs):
        """Report each event in turn. Returns whether each job of a pool was foreseen."""
        foreseen = []
        for at in sorted({at for job in jobs for at in (job.queued_at, job.completed_at)}):
            foreseen += (was for _, was in self.history.add(as_of(jobs, at)))
            self.history.waves(at)
        self.records += jobs
        return foreseen

    def waves(self, jobs, after):
        """The pool, size and seconds into the run of each wave that is expected then."""
        self.history.add(as_of(jobs, self.now + after))
        found = self.history.waves(self.now + after)
        return [(each.place.pool, each.jobs, each.at - self.now) for each in found]

    def expected(self, jobs, after=10):
        return sum(size for _, size, _ in self.waves(jobs, after))
