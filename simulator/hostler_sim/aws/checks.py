"""Hostler's promises, checked against what really happened in the account."""

from collections import Counter
from collections.abc import Callable

from hostler_shared.clock import NEVER, Clock
from hostler_sim.aws.resources import Instance, Owner, Resource, Volume
from hostler_sim.violations import Promise, Violations


class Checks:
    def __init__(self, clock: Clock, violations: Violations) -> None:
        self._clock = clock
        self._violations = violations
        self._powered = Counter[Owner]()
        self.limits: dict[tuple[str, str], int] = {}
        self.max_job_seconds: dict[tuple[str, str], float] = {}
        self.prune_allowed: set[tuple[str, str]] = set()
        # Each says why its pool may not run a repository's jobs, given whether that is public.
        self.bans: dict[tuple[str, str], Callable[[str, bool], str | None]] = {}

    def powered_on(self, instance: Instance) -> None:
        if not _counts_towards_cap(instance):
            return
        owner = instance.owner
        self._powered[owner] += 1
        if self._powered[owner] > (limit := self.limits.get(owner, NEVER)):
            self._record("cap", f"{owner.pool} has {self._powered[owner]} machines; max is {limit}")

    def powered_off(self, instance: Instance) -> None:
        if _counts_towards_cap(instance):
            self._powered[instance.owner] -= 1

    def changing(self, resource: Resource, operation: str) -> None:
        """Record a violation if `operation` is about to change someone else's resource."""
        if resource.foreign:
            self._record("leak", f"{operation} on {resource.id}, which Hostler did not create")

    def disrupting(self, instance: Instance, operation: str) -> None:
        """Record a killed job if `operation` is about to end one that is within its time."""
        self.changing(instance, operation)
        job = instance.guest.job if instance.guest else None
        allowed = self.max_job_seconds.get(instance.owner, NEVER)
        if job and self._clock.now() - job.started_at < allowed:
            self._record("killed", f"{operation} on {instance.id} while it ran job {job.job_id}")

    def job_starting(self, instance: Instance, job_id: int, scope: str) -> None:
        """Check every disk, mounted or not, for an earlier job's data. Then mark it as used."""
        may_keep_data = instance.owner in self.prune_allowed
        disks = [
            (volume.id, volume.contents, may_keep_data and volume is not instance.root)
            for volume in instance.volumes.values()
        ]
        if instance.kind.instance_store_gb:
            disks.append((f"the instance store of {instance.id}", instance.instance_store, False))
        for name, contents, allowed in disks:
            if contents.trace is not None and not allowed:
                detail = f"job {job_id} can read what job {contents.trace} wrote on {name}"
                self._record("isolation", detail)
            contents.trace = job_id

        serving: list[Instance | Volume] = [instance, *instance.volumes.values()]
        for resource in serving:
            if resource.scope not in (None, scope):
                self._record("isolation", f"{resource.id} served {resource.scope}, then {scope}")
            resource.scope = scope

    def steps_running(self, instance: Instance, job_id: int, repository: str, public: bool) -> None:
        ban = self.bans.get(instance.owner)
        if ban and (why := ban(repository, public)):
            self._record("forbidden", f"job {job_id} ran on {instance.id}, although {why}")

    def _record(self, promise: Promise, detail: str) -> None:
        self._violations.record(promise, detail, self._clock.now())


def _counts_towards_cap(instance: Instance) -> bool:
    return not instance.warming and not instance.planted
