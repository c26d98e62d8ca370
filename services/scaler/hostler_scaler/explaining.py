"""A job's story: what has happened, what it waits for, and what happens next."""

from typing import Any, NamedTuple

from sqlalchemy import Connection

from hostler_scaler.labels import nearest_pool
from hostler_scaler.plan import sort_into_lanes
from hostler_scaler.planner import read_pool
from hostler_scaler.records import Hold, Job, JobState, Runner, RunnerState
from hostler_scaler.tables import RUNNERS
from hostler_shared.api.jobs import JobView, TimelineEntry
from hostler_shared.config import Config

# For each cause: what the job waits for, and what happens next.
_CAUSES = {
    "approval": (
        "it waits for approval, or for its turn in a concurrency group",
        "It gets a runner once GitHub queues it.",
    ),
    "launching": ("a machine is being made ready", "A runner is registered when it is."),
    "runner_starting": (
        "a runner is starting",
        "It takes the job once it is online, and is replaced if it is not by boot_timeout.",
    ),
    "runner_online": ("a matching runner is online", "GitHub should assign the job in seconds."),
    "cap": ("the pool is at its max", "It is served, oldest job first, as machines come free."),
    "stockout": (
        "EC2 has no capacity (stockout)",
        "Hostler tries again every minute. More instance_types or subnets would help.",
    ),
    "quota": (
        "the AWS account is at a quota",
        "Hostler tries again every minute. Ask AWS for a higher quota.",
    ),
    "throttled": ("AWS is throttling launches", "Hostler tries again in seconds."),
    "launch_refused": (
        "EC2 refuses the launch",
        "Hostler tries again every minute. Run `hostler doctor`.",
    ),
    "image": (
        "the pool's image or settings cannot be launched",
        "Hostler keeps looking them up, and reloads the config when it changes.",
    ),
    "boot_failure": (
        "the pool's machines fail to boot or register",
        "Hostler tries one machine at a time, ever more slowly, until one works.",
    ),
    "runner_version": (
        "GitHub no longer accepts the runner version in the pool's image",
        "Bake a current runner, or let machines download one. Hostler keeps probing.",
    ),
    "paused": ("the pool is paused", "Run `hostler resume` on it."),
    "rate_limit": (
        "GitHub's rate limit holds up the runner's registration",
        "Hostler registers it as soon as the limit allows.",
    ),
    "registration": (
        "a runner cannot be registered",
        "Hostler tries again every minute. Run `hostler doctor`.",
    ),
    "runner_group": (
        "the pool's runner group cannot serve it",
        "Change the group's access on GitHub, or runner_group. Hostler notices within minutes.",
    ),
    "not_taken": (
        "matching runners were idle and GitHub gave it to none, as with max-parallel",
        "Hostler keeps a runner ready for its run, and adds more as its jobs start.",
    ),
    "passed_over": (
        "jobs that Hostler was not told of keep taking its runners",
        "Another is started after a pause. Check which repositories can use these runners.",
    ),
    "repository_cap": (
        "its repository is at max_per_repository",
        "It is served when one of that repository's jobs ends.",
    ),
    "unavailable": ("GitHub or the pool service does not answer", "Hostler tries every 3 s."),
    "unknown_pool": (
        "the pool service does not know its pool",
        "Compare the services' config hashes in `hostler status`.",
    ),
    "planning": ("a runner has yet to be asked for", "The planner is about to."),
}


class Reason(NamedTuple):
    cause: str
    text: str
    next: str | None


class Explainer:
    """Explains jobs as of one moment, reading each pool once however many of its jobs."""

    def __init__(self, connection: Connection, config: Config, now: float) -> None:
        self._connection, self._config, self._now = connection, config, now
        self._pools: dict[str, dict[int, Reason]] = {}

    def view(self, job: Job, *, timeline: bool = True, attempts: bool = False) -> JobView:
        reason = self.reason(job)
        entries = [TimelineEntry(at=at, origin=by, text=text) for at, by, text in job.timeline]
        if attempts:
            entries = sorted(entries + self._attempts(job), key=lambda entry: entry.at)
        fields = vars(job) | {
            "status": job.state,
            "timeline": entries if timeline else [],
            "cause": reason and reason.cause,
            "reason": reason and reason.text,
            "next": reason and reason.next,
        }
        return JobView.model_validate(fields)

    def reason(self, job: Job) -> Reason | None:
        if job.state in (JobState.IN_PROGRESS, JobState.COMPLETED):
            return None
        if job.pool not in self._config.pools:
            return _no_pool(job, self._config)
        if job.state == JobState.WAITING:
            return _reason("approval")
        if job.hold == Hold.RUNNER_GROUP:
            return _reason(job.hold, _last_note(job))
        if job.pool not in self._pools:
            self._pools[job.pool] = self._queue_of(job.pool)
        return self._pools[job.pool].get(job.id) or _reason("planning")

    def _queue_of(self, pool: str) -> dict[int, Reason]:
        """The oldest job is the likeliest to get the readiest runner, and so on down."""
        demand, lanes = sort_into_lanes(read_pool(self._connection, self._config, pool, self._now))
        reasons = {id: _reason(cause) for id, cause in demand.left_out.items()}
        for lane in lanes:
            for position, job in enumerate(lane.jobs):
                runner = (
                    lane.runners[min(position, len(lane.runners) - 1)] if lane.runners else None
                )
                if job.hold and not (runner and runner.cause):
                    reasons[job.id] = _reason(job.hold)
                elif runner and (position < len(lane.runners) or runner.cause):
                    reasons[job.id] = _waiting_for(runner)
        return reasons

    def _attempts(self, job: Job) -> list[TimelineEntry]:
        query = RUNNERS.all.where((RUNNERS.c.for_job == job.id) | (RUNNERS.c.id == job.runner))
        entries: list[TimelineEntry] = []
        for runner in RUNNERS.find(
            self._connection, query.order_by(RUNNERS.c.created_at).limit(100)
        ):
            notes: list[Any] = [
                [runner.created_at, f"asked pool {runner.pool} for a machine"],
                *runner.history,
            ]
            if runner.job_id not in (None, job.id):
                notes.append([runner.busy_at, f"took job {runner.job_id} instead"])
            entries += (
                TimelineEntry(at=at, origin="scaler", text=f"runner {runner.id}: {text}")
                for at, text in notes
            )
        return entries


def _reason(cause: str, detail: str | None = None) -> Reason:
    text, following = _CAUSES.get(cause, (cause, None))
    return Reason(cause, f"{text}: {detail}" if detail else text, following)


def _waiting_for(runner: Runner) -> Reason:
    if runner.state == RunnerState.WAITING:
        return _reason(runner.cause or "launching", runner.detail)
    cause = "runner_online" if runner.state == RunnerState.IDLE else "runner_starting"
    return _reason(cause, runner.instance_id)


def _last_note(job: Job) -> str | None:
    return next((text for _, by, text in reversed(job.timeline) if by == "scaler"), None)


def _no_pool(job: Job, config: Config) -> Reason:
    following = "Hostler starts nothing for it. Change runs-on, or a pool's labels."
    if config.github.scope_of(job.repository) is None:
        text = f"{job.repository} is not listed under `github` in the config"
    elif not job.labels:
        text = "no pool matches: it has no labels, as when runs-on names only a group"
    elif nearest := nearest_pool(job.labels, config):
        name, lacking = nearest
        text = f"no pool matches: the nearest is {name}, which lacks {', '.join(lacking)}"
    else:
        text = "no pool matches: the config has none"
    return Reason("no_pool", text, following)
