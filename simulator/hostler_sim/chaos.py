"""One seed's worth of bad luck: a random config and workload, under every kind of fault at once.

The five promises are checked throughout. Then the world heals, and Hostler must settle.
"""

import random
from typing import Any

from hostler_shared.clock import HOUR, MINUTE, Clock
from hostler_shared.config import Config
from hostler_sim import virtual_time
from hostler_sim.deployment import Deployment, Process
from hostler_sim.github import JobSpec
from hostler_sim.outside import Outside, simulated_config
from hostler_sim.world import World

_STORM = 10 * MINUTE
_SETTLING = 3 * HOUR
_IMAGE = "ghcr.io/acme/build:1"
_REPOSITORIES = ("acme/app", "acme/lib", "solo/tool")
_GITHUB = {"organizations": ["acme"], "repositories": ["solo/tool"]}
_TYPES = (["c7i.2xlarge"], ["c7i.2xlarge", "m7i.2xlarge"], ["g4dn.xlarge"], ["c4.2xlarge"])

# The most that each fault's rate can be. A seed turns on about half of them.
_GITHUB_FAULTS = {
    "never_sent_rate": 0.5,
    "failed_rate": 0.3,
    "repeated_rate": 0.3,
    "delayed_rate": 0.3,
    "error_rate": 0.1,
    "lost_reply_rate": 0.1,
    "secondary_limit_rate": 0.01,
    "unlisted_rate": 0.3,
    "listing_lag_seconds": 60,
    "stale_filter_seconds": 120,
}
_AWS_FAULTS = {
    "error_rate": 0.1,
    "throttle_rate": 0.1,
    "lost_reply_rate": 0.1,
    "start_failure_rate": 0.3,
    "start_hang_rate": 0.1,
    "stop_hang_rate": 0.2,
    "attach_hang_rate": 0.2,
    "reset_failure_rate": 0.3,
    "reset_detached_rate": 0.2,
    "reset_hang_rate": 0.1,
    "boot_hang_rate": 0.15,
    "boot_failure_rate": 0.15,
    "pull_failure_rate": 0.2,
}


def run_seed(seed: int) -> list[str]:
    """The promises that were broken, and any errors that Hostler did not expect."""
    return virtual_time.run(lambda clock: _Storm(clock, seed).run())


class _Storm:
    def __init__(self, clock: Clock, seed: int) -> None:
        self._clock, self._rng = clock, random.Random(f"chaos {seed}")
        self._outside = Outside(clock, seed, World(image_gb={_IMAGE: 2.0}))
        for repository in _REPOSITORIES:
            self._outside.github.add_repository(repository)
        self._pools = {
            name: self._random_pool() for name in ("one", "two")[: self._rng.randint(1, 2)]
        }
        replicas = self._rng.choice([None, None, 1, 2])
        self._hostler = Deployment(self._outside, self._config(), replicas=replicas, seed=seed)
        self._hazard_rate = self._rng.choice([0.0, 0.003, 0.01, 0.03])
        self._bugs = 0.0

    async def run(self) -> list[str]:
        outside, hostler = self._outside, self._hostler
        async with hostler:
            await self._clock.sleep(self._rng.uniform(0, 4 * MINUTE))
            self._break_the_world()
            hostler.hazard = self._hazard
            calm_at = self._clock.now() + _STORM
            while self._clock.now() < calm_at:
                await self._clock.sleep(self._rng.expovariate(1 / 20))
                self._something_happens()
                await self._restart()
            hostler.hazard, hostler.broker.down = None, False
            outside.github.heal()
            outside.aws.heal()
            await self._restart()
            for job in list(outside.github.jobs.values()):
                if job.status == "waiting":
                    outside.github.approve(job.id)
            await outside.settle(hostler.config, _SETTLING)
            self._bugs += hostler.metric("hostler_errors_total", kind="bug")
        found = [f"{each.promise}: {each.detail}" for each in outside.violations]
        return found + [f"{self._bugs:.0f} unexpected errors"] * bool(self._bugs)

    async def _restart(self) -> None:
        self._bugs += sum(
            sample.value
            for process in self._hostler.processes
            if not process.alive
            for family in process.runtime.metrics.collect()
            for sample in family.samples
            if sample.name == "hostler_errors_total" and sample.labels["kind"] == "bug"
        )
        await self._hostler.restart()

    def _random_pool(self) -> dict[str, Any]:
        pick = self._rng.choice
        pool = {
            "image": "ami-0123",
            "instance_types": pick(_TYPES),
            "max": pick([2, 3, 5, 20]),
            "idle": pick([0, 0, 1]),
            "reuse": pick([True, True, False]),
            "min_running_time": pick(["0", "1m", "5m"]),
            "max_job_time": "30m",
            "prepare_timeout": "10m",
            "market": pick(["on-demand", "on-demand", "on-demand", "spot-first"]),
            "docker_images": pick([[], [_IMAGE]]),
            "max_per_repository": pick([None, None, 2]),
        }
        if pool["market"] == "on-demand":
            pool["stopped"] = pick([0, 1, 2])
        if pick([True, False]):
            pool["data_disk"] = {"size": 50, "after_job": pick(["wipe", "wipe", "prune"])}
            pool["volumes"] = pick([0, 1, 2])
        return pool

    def _config(self) -> Config:
        return simulated_config(self._pools, github=_GITHUB)

    def _break_the_world(self) -> None:
        rng, github, aws = self._rng, self._outside.github, self._outside.aws
        for faults, rates in ((github.faults, _GITHUB_FAULTS), (aws.faults, _AWS_FAULTS)):
            for name, most in rates.items():
                setattr(faults, name, rng.uniform(0, most) if rng.random() < 0.5 else 0.0)
        github.faults.busy_flag = rng.choice([None, None, None, False])
        github.faults.deletes_busy = rng.random() < 0.25
        github.settings.random_assignment = rng.random() < 0.5
        aws.settings.listing_lag_seconds = rng.choice([0, 2, 2, 20])

    def _something_happens(self) -> None:
        rng, github, aws = self._rng, self._outside.github, self._outside.aws
        luck = rng.random()
        if luck < 0.25:
            self._start_run()
        elif luck < 0.3 and (live := [run for run in github.runs.values() if not run.conclusion]):
            github.cancel_run(rng.choice(live).id)
        elif luck < 0.38:
            zone = rng.choice(["*", "us-east-1a", "us-east-1b"])
            aws.faults.stockouts = rng.choice([set(), {("*", zone, rng.choice(["*", "spot"]))}])
        elif luck < 0.42:
            if spot := [
                each for each in aws.instances.values() if each.market == "spot" and each.powered
            ]:
                aws.interrupt(rng.choice(spot).id)
        elif luck < 0.45:
            self._hostler.broker.down = not self._hostler.broker.down
        elif luck < 0.48:
            pool = self._pools[rng.choice(list(self._pools))]
            pool |= rng.choice([{"user_script": f"echo {luck}"}, {"reuse": not pool["reuse"]}])
            self._hostler.reconfigure(self._config())

    def _start_run(self) -> None:
        rng = self._rng
        jobs = [
            JobSpec(
                ("self-hosted", rng.choice(list(self._pools))),
                rng.choice([5, 40, 120, 400]),
                needs=0 if position and rng.random() < 0.2 else None,
                approval=position == 0 and rng.random() < 0.1,
            )
            for position in range(rng.randint(1, 3))
        ]
        self._outside.github.start_run(rng.choice(_REPOSITORIES), jobs, rng.choice([None, None, 1]))

    def _hazard(self, process: Process, point: str) -> None:
        # Most calls are to the database. The ones that change the world deserve more of the luck.
        routine = "database" in point or "GET" in point or "Describe" in point
        if self._rng.random() < self._hazard_rate / (30 if routine else 1):
            if self._rng.random() < 0.5:
                process.kill()
            else:
                process.pause(self._rng.choice([5, 30, 2 * MINUTE, 6 * MINUTE]))
