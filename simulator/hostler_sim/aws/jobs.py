"""The jobs that ran on the account's machines."""

from dataclasses import dataclass
from typing import NamedTuple

from hostler_sim.aws.account import Account
from hostler_sim.aws.billing import Ledger
from hostler_sim.aws.catalogue import InstanceType
from hostler_sim.aws.checks import Checks
from hostler_sim.aws.resources import Instance, Source
from hostler_sim.runners import JobOrigin


class Hardware(NamedTuple):
    kind: InstanceType
    market: str
    work_disk_gib: int


@dataclass
class JobRecord:
    job_id: int
    instance_id: str
    pool: str
    source: Source
    asked_at: float  # when the launch, start or reset that led to this job was requested
    agent_ran_at: float
    images_present_at: float
    config_read_at: float
    started_at: float
    ended_at: float | None = None
    hardware: Hardware | None = None
    # The rest is for a pool with a cache.
    origin: JobOrigin | None = None
    cache: str | None = None  # what the agent answered
    hook_seconds: float = 0.0
    cache_loaded_at: float | None = None


class Jobs:
    def __init__(self, account: Account, checks: Checks, ledger: Ledger) -> None:
        self._account = account
        self._checks = checks
        self._ledger = ledger
        self.records: dict[int, JobRecord] = {}

    def start(self, instance: Instance, job_id: int, scope: str) -> JobRecord:
        self._checks.job_starting(instance, job_id, scope)
        self._charge_to_job(instance, True)
        boot = instance.boot
        boot.job_started = True
        assert boot.agent_ran_at is not None
        assert boot.images_present_at is not None
        assert boot.config_read_at is not None
        others = (each for each in instance.volumes.values() if each is not instance.root)
        work_disk = next(others, instance.root)
        record = JobRecord(
            job_id=job_id,
            instance_id=instance.id,
            pool=instance.owner.pool,
            source=boot.source,
            asked_at=boot.asked_at,
            agent_ran_at=boot.agent_ran_at,
            images_present_at=boot.images_present_at,
            config_read_at=boot.config_read_at,
            started_at=self._account.clock.now(),
            hardware=Hardware(instance.kind, instance.market, work_disk.spec.size_gib),
        )
        if self._account.settings.keep_job_records:
            self.records[job_id] = record
        return record

    def run_steps(self, instance: Instance, job_id: int, repository: str, public: bool) -> None:
        self._checks.steps_running(instance, job_id, repository, public)

    def end(self, instance: Instance, record: JobRecord) -> None:
        record.ended_at = self._account.clock.now()
        self._charge_to_job(instance, False)

    def _charge_to_job(self, instance: Instance, in_job: bool) -> None:
        for resource in (instance, *instance.volumes.values()):
            self._ledger.set_in_job(resource, in_job)
