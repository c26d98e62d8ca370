"""How one report from GitHub changes a job's record. `job_order` says which to believe."""

from dataclasses import replace
from typing import Any

from hostler_scaler import timeouts
from hostler_scaler.jobs.labels import match_pool, matching_pools
from hostler_scaler.store.records import Job, JobState, Routing, noted
from hostler_shared.config import Config
from hostler_shared.job_order import Recorded, Verdict, has_started, is_inferred, judge
from hostler_shared.messages import JobEvent


def merge(job: Job | None, event: JobEvent, config: Config, now: float) -> Job:
    """Apply the event to the job. Returns `job` itself if the event changes nothing."""
    if job is None:
        return _moved(_first_sight(event, config, now), event, now)
    if event.run_attempt > job.run_attempt:  # A re-run may keep its job's id.
        again = _first_sight(event, config, now)
        again = replace(
            again, holder=job.holder, locked_until=job.locked_until, timeline=job.timeline
        )
        return _moved(again, event, now)
    # A record from the future was made before the clock went back, and is older than any report.
    observed_at = job.observed_at if job.observed_at < now + timeouts.REST_LAG else 0.0
    match judge(event, Recorded(job.state, job.run_attempt, job.conclusion, observed_at)):
        case Verdict.NEWS:
            return _moved(job, event, now)
        case Verdict.DISPUTED:
            return replace(_moved(job, event, now), disputed_at=now, due_at=now)
    repeats = (event.status, event.run_attempt) == (job.state, job.run_attempt)
    names_runner = event.runner_name and not job.runner and has_started(job.state)
    return _moved(job, event, now) if repeats and names_runner else job


def placement(repository: str, labels: list[str], config: Config) -> dict[str, Any]:
    scope = config.github.scope_of(repository)
    return {"scope": scope, "pool": match_pool(labels, config) if scope else None}


def has_choice_of_groups(job: Job, config: Config) -> bool:
    if job.scope in (None, job.repository) or has_started(job.state):
        return False
    pools = matching_pools(job.labels, config)
    return len({config.pools[name].runner_group.lower() for name in pools}) > 1


def _first_sight(event: JobEvent, config: Config, now: float) -> Job:
    repository, labels = event.repository.lower(), list(event.labels)
    place = placement(repository, labels, config)
    job = Job(
        id=event.id,
        state=event.status,
        due_at=now + timeouts.JOB_CHECK if place["pool"] else None,
        repository=repository,
        run_id=event.run_id,
        run_attempt=event.run_attempt,
        name=event.name,
        workflow=event.workflow,
        branch=event.branch,
        url=event.url,
        labels=labels,
        origin=event.origin,
        queued_at=min(event.created_at, now),
        observed_at=event.observed_at,
        updated_at=now,
        **place,
    )
    if has_choice_of_groups(job, config):
        return replace(job, routing=Routing.PENDING, due_at=now, not_before=now + timeouts.LOOKUP)
    return job


def _moved(job: Job, event: JobEvent, now: float) -> Job:
    text = event.status.replace("_", " ")
    changes: dict[str, Any] = {"runner": None, "started_at": None}
    if event.status == "queued" and job.state == JobState.WAITING:
        changes["queued_at"] = now  # Waiting for approval is not waiting for a runner.
    if has_started(event.status):
        changes["runner"] = event.runner_name or job.runner
        changes["started_at"] = job.started_at or event.started_at
        if event.status == "in_progress":
            changes["started_at"] = changes["started_at"] or now
            text += f" on {event.runner_name}" if event.runner_name else ""
    if event.status == "completed":
        text += f": {event.conclusion}" if event.conclusion else ""
        changes |= {
            "conclusion": event.conclusion,
            "completed_at": event.completed_at or now,
            "closed_at": now,
            "due_at": now + timeouts.HELD_CHECK if is_inferred(event.conclusion) else None,
        }
    elif job.state == JobState.COMPLETED:
        text += ", so it has not ended after all"
        changes |= dict.fromkeys(("conclusion", "completed_at", "closed_at", "missing_since"))
        changes |= {"hold": None, "due_at": now + timeouts.JOB_CHECK}
    return replace(
        job,
        state=event.status,
        observed_at=event.observed_at,
        updated_at=now,
        timeline=noted(job.timeline, now, event.origin, text),
        **changes,
    )
