"""One replay: the real services, the scenario's jobs, and one choice of settings."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, fields
from functools import partial
from itertools import accumulate, pairwise
from statistics import fmean
from typing import Any

from hostler_shared.clock import HOUR, MINUTE, Clock
from hostler_shared.config import Config
from hostler_sim import virtual_time, workloads
from hostler_sim.aws.billing import Cost
from hostler_sim.deployment import Deployment
from hostler_sim.outside import SOURCES, Outside, simulated_config
from hostler_sim.study.policies import PoolSettings
from hostler_sim.study.scenario import Scenario, types_used

STEPS = ("notice", "boot", "set_up", "hand_over", "connect")
_SERVICES = ("webhook", "scaler", "pool")  # No webhook is lost, so no reconciler is needed.
_STUCK_AFTER = 4 * HOUR


@dataclass(frozen=True)
class Outcome:
    summary: dict[str, Any]
    cost: Cost
    billed_seconds: float
    steps: dict[str, dict[str, float]]
    """The mean seconds of a wait, by source and step."""

    @property
    def p95(self) -> float:
        return float(self.summary["wait_seconds"]["p95"])

    def meets(self, p95: float) -> bool:
        finished = self.summary["completed"] == self.summary["jobs"]
        return finished and not self.summary["violations"] and self.p95 <= p95


def replay(scenario: Scenario, settings: PoolSettings) -> Outcome:
    pools = {
        name: pool.model_dump(mode="json", exclude_defaults=True) | settings.get(name, {})
        for name, pool in scenario.config.pools.items()
    }
    config = simulated_config(pools, github=scenario.config.github.model_dump())
    main = partial(_replay, scenario, config)
    return virtual_time.run(main, start=scenario.start - lead_seconds(scenario))


def lead_seconds(scenario: Scenario) -> float:
    """How long Hostler runs before the first job, unbilled: ample to fill its buffers."""
    slowest = max(
        scenario.set_up_seconds(pool, name)
        for pool in scenario.config.pools.values()
        for name in types_used(pool)
    )
    return 20 * MINUTE + 3 * (scenario.world.timings.launch + slowest)


async def _replay(scenario: Scenario, config: Config, clock: Clock) -> Outcome:
    outside = Outside(clock, scenario.seed, scenario.world)
    for kind in scenario.types.values():
        outside.aws.add_instance_type(kind)
    workloads.prepare(scenario.workload, outside.github)
    async with Deployment(outside, config, services=_SERVICES, seed=scenario.seed, boto3=False):
        await clock.sleep(scenario.start - clock.now())
        before = outside.aws.bill(clock.now())
        await _play(scenario, outside)
        await clock.sleep(scenario.start + scenario.billed_seconds - clock.now())
        after, billed_seconds = outside.aws.bill(clock.now()), clock.now() - scenario.start
        kept_for = max(pool.min_running_time for pool in config.pools.values())
        await outside.settle(config, within=kept_for + lead_seconds(scenario) + HOUR)
    parts = (getattr(after, part.name) - getattr(before, part.name) for part in fields(Cost))
    return Outcome(outside.summary(), Cost(*parts), billed_seconds, _steps(outside))


async def _play(scenario: Scenario, outside: Outside) -> None:
    """Ends early if jobs stay queued while none is running."""
    playing = asyncio.create_task(outside.play(scenario.workload))
    while not (await asyncio.wait([playing], timeout=_STUCK_AFTER))[0]:
        long_ago, records = outside.clock.now() - _STUCK_AFTER, outside.aws.job_records.values()
        stuck = any(job.created_at <= long_ago for job in outside.github.stranded())
        if stuck and all(each.ended_at and each.ended_at <= long_ago for each in records):
            playing.cancel()
            return
    playing.result()


def _steps(outside: Outside) -> dict[str, dict[str, float]]:
    waits: dict[str, list[list[float]]] = defaultdict(list)
    for job in outside.served():
        record = outside.aws.job_records[job.id]
        marks = (
            job.queued_at or job.created_at,
            record.asked_at,
            record.agent_ran_at,
            record.images_present_at,
            record.config_read_at,
            record.started_at,
        )
        # What a machine did before the job was queued is no part of its wait.
        spans = pairwise(accumulate(marks, max))
        waits[outside.source_of(job)].append([end - start for start, end in spans])
    return {
        source: dict(zip(STEPS, map(fmean, zip(*waits[source], strict=True)), strict=True))
        for source in SOURCES
        if source in waits
    }
