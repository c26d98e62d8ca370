"""Giving each of a workload's jobs to one of the pools under study."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from hostler_scaler.jobs.labels import match_pool
from hostler_shared.clock import DAY
from hostler_shared.config import Config
from hostler_shared.errors import HostlerError
from hostler_sim.github import JobSpec
from hostler_sim.study.trace import TracedJob
from hostler_sim.workloads import PlannedRun, Workload

LONGEST_WORKLOAD = 100 * DAY


def workload_of(name: str, jobs: Sequence[TracedJob], start: float, end: float) -> Workload:
    """`jobs` are in order. The workload has no pools of its own."""
    if not jobs:
        raise HostlerError("no finished jobs were found; try more --days")
    if end - start > LONGEST_WORKLOAD:
        days, most = (end - start) / DAY, LONGEST_WORKLOAD / DAY
        raise HostlerError(f"the jobs span {days:,.0f} days, and at most {most:.0f} are replayed")
    runs = tuple(
        PlannedRun(at - start, repository, tuple(JobSpec(j.labels, j.duration) for j in together))
        for (at, repository), together in groupby(jobs, lambda job: (job.queued_at, job.repository))
    )
    return Workload(name, end - start, (), runs, {})


def place(
    workload: Workload, config: Config, mapping: Mapping[str, str], otherwise: str | None
) -> tuple[Workload, list[str]]:
    """Relabel each job as `self-hosted POOL`. Also returns a note on those that no pool takes.

    `mapping` names a pool for a label, and `otherwise` one for the jobs that match none.
    """
    if unknown := sorted(set(mapping.values()) - set(config.pools)):
        raise HostlerError(f"--map: there is no pool {unknown[0]}; choose from {_names(config)}")

    def pool_for(labels: Sequence[str]) -> str | None:
        mapped = (pool for label, pool in mapping.items() if label in labels)
        return next(mapped, None) or match_pool(labels, config) or otherwise

    runs, left_out = [], Counter[str]()
    for run in workload.runs:
        jobs: list[JobSpec] = []
        kept: dict[object, int] = {}  # It maps a job's old position in the run to its new one.
        for position, job in enumerate(run.jobs):
            if pool := pool_for(job.labels):
                kept[position] = len(jobs)
                jobs.append(replace(job, labels=("self-hosted", pool), needs=kept.get(job.needs)))
            else:
                left_out[" ".join(job.labels)] += 1
        if jobs:
            runs.append(replace(run, jobs=tuple(jobs)))

    commonest = "; ".join(f"{labels:.80} ({count:,})" for labels, count in left_out.most_common(5))
    if not runs:
        raise HostlerError(
            f"no job matches a pool. Their labels: {commonest}. "
            f"Use --map LABEL=POOL, with a pool among {_names(config)}"
        )
    repositories = tuple(sorted({run.repository for run in runs}))
    note = f"Jobs that match no pool are left out: {left_out.total():,}. Labels: {commonest}."
    return replace(workload, runs=tuple(runs), repositories=repositories), [note] * bool(left_out)


def pool_of(placed: JobSpec) -> str:
    return placed.labels[-1]


def _names(config: Config) -> str:
    return ", ".join(config.pools) or "those of a config that has some"
