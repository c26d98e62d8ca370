"""What one report from GitHub does to the record of a job.

Reports are lost, repeated and reordered, so the record only moves forward. The one pair with no
natural order is `queued` and `waiting`, and there GitHub is asked.
"""

from dataclasses import replace
from typing import Any

from hostler_scaler import timeouts
from hostler_scaler.labels import match_pool
from hostler_scaler.records import Job, JobState, noted
from hostler_shared.config import Config
from hostler_shared.messages import JobEvent

_PROGRESS = {"waiting": 0, "queued": 0, "in_progress": 1, "completed": 2}


def merge(job: Job | None, event: JobEvent, config: Config, now: float) -> Job:
    """Returns `job` itself if the event is no news."""
    if job is None:
        return _moved(_first_sight(event, config, now), event, now)
    if event.run_attempt > job.run_attempt:  # in case a re-run keeps its job's id
        again = _first_sight(event, config, now)
        again = replace(
            again, holder=job.holder, locked_until=job.locked_until, timeline=job.timeline
        )
        return _moved(again, event, now)
    if event.run_attempt < job.run_attempt:
        return job
    if event.status == job.state:
        learns_runner = event.runner_name and not job.runner and _PROGRESS[job.state] > 0
        return _moved(job, event, now) if learns_runner else job

    progress = _PROGRESS[event.status] - _PROGRESS[job.state]
    if progress > 0:
        return _moved(job, event, now)
    if progress == 0 and not event.is_fresh:
        return replace(_moved(job, event, now), disputed_at=now, due_at=now)
    if progress == 0 and event.observed_at >= job.observed_at:
        return _moved(job, event, now)
    requeued = event.is_fresh and event.observed_at > job.observed_at + timeouts.REQUEUE
    return _moved(job, event, now) if job.state == JobState.IN_PROGRESS and requeued else job


def placement(repository: str, labels: list[str], config: Config) -> dict[str, Any]:
    scope = config.github.scope_of(repository)
    return {"scope": scope, "pool": match_pool(labels, config) if scope else None}


def _first_sight(event: JobEvent, config: Config, now: float) -> Job:
    repository, labels = event.repository.lower(), list(event.labels)
    place = placement(repository, labels, config)
    return Job(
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


def _moved(job: Job, event: JobEvent, now: float) -> Job:
    text = event.status.replace("_", " ")
    changes: dict[str, Any] = {"runner": None, "started_at": None}
    if event.status == "queued" and job.state == JobState.WAITING:
        changes["queued_at"] = now  # the wait for approval is not a wait for a runner
    if _PROGRESS[event.status] > 0:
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
            "due_at": None,
        }
    return replace(
        job,
        state=event.status,
        observed_at=event.observed_at,
        updated_at=now,
        timeline=noted(job.timeline, now, event.origin, text),
        **changes,
    )
