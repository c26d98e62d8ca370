"""All that a replay needs, with stand-ins for what the simulated account lacks."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from hostler_shared.clock import MINUTE
from hostler_shared.config import Config, PoolConfig
from hostler_shared.config.deployment import Prices
from hostler_shared.errors import HostlerError
from hostler_shared.scopes import Scope
from hostler_sim import virtual_time, workloads
from hostler_sim.aws.catalogue import REGION, TYPES, InstanceType
from hostler_sim.github import JobSpec
from hostler_sim.outside import simulated_config
from hostler_sim.study.placing import place, pool_of
from hostler_sim.study.world_file import WorldFile
from hostler_sim.workloads import Workload
from hostler_sim.world import DiskPrices, World

_GRAVITON = re.compile(r"(a1|[a-z]+\d+g[a-z]*)[.-]")
_STAND_INS = {"x86_64": ("ami-0123", "t3.medium"), "arm64": ("ami-0arm", "t4g.medium")}
_GB_PER_GIB = 2**30 / 10**9
_WINDING_DOWN = 10 * MINUTE
_ROOT_GIB = 8  # The stand-in images need a root disk of this size.


@dataclass(frozen=True)
class Scenario:
    workload: Workload
    config: Config
    """It is for the simulated account, and has only the pools that have jobs."""
    world: World
    types: Mapping[str, InstanceType]
    seed: int
    start: float
    has_present: bool
    """Whether the pools are the user's, so that their settings are worth a replay."""
    notes: tuple[str, ...]

    def jobs(self) -> Iterator[tuple[float, str, JobSpec]]:
        """Each job, with its repository and the offset at which it is queued if none waits."""
        for run in self.workload.runs:
            for job in run.jobs:
                needed = run.jobs[job.needs].duration if isinstance(job.needs, int) else 0.0
                yield run.offset + needed, run.repository, job

    @cached_property
    def billed_seconds(self) -> float:
        last_end = max(offset + job.duration for offset, _, job in self.jobs())
        return max(self.workload.duration, last_end + _WINDING_DOWN)

    def set_up_seconds(self, pool: PoolConfig, instance_type: str) -> float:
        """The median, from the agent's start on a new machine until the images are present."""
        rate = min(
            self.world.timings.pull_mb_per_second, self.types[instance_type].ebs_mb_per_second
        )
        pull = 1000 * sum(self.world.image_gb[image] for image in pool.docker_images) / rate
        return pull + (self.world.user_script_seconds if pool.user_script else 0.0)


def build_scenario(
    workload: Workload,
    seed: int,
    given: WorldFile,
    config: Config | None = None,
    mapping: Mapping[str, str] | None = None,
    start: float = virtual_time.START,
) -> Scenario:
    reference = workload if workload.pools else workloads.team(seed)
    theirs = config or simulated_config(reference.pools)
    # Labels are ignored if either the jobs or the only pool are Hostler's own examples.
    lone = len(theirs.pools) == 1 and not mapping and (workload.pools or not config)
    only = next(iter(theirs.pools)) if lone else None
    workload, notes = place(workload, theirs, mapping or {}, only)
    if only:
        notes.append(f"Every job runs in the pool {only}, whatever its labels.")

    busy = {pool_of(job) for run in workload.runs for job in run.jobs}
    if unused := [name for name in theirs.pools if name not in busy]:
        notes.append(f"Pools without jobs are left out, with their costs: {', '.join(unused)}.")
    scopes = _scopes(workload, theirs)
    pools = {name: _stand_in(pool, scopes) for name, pool in theirs.pools.items() if name in busy}
    github = {
        "organizations": [scope for scope in scopes if not Scope(scope).is_repository],
        "repositories": [scope for scope in scopes if Scope(scope).is_repository],
    }

    prices = overlaid(theirs.prices, given.prices)
    disk_prices = prices.model_dump(exclude={"instances", "spot_instances"}, exclude_none=True)
    world = World(
        timings=given.medians(),
        image_gb={**reference.image_gb, **given.image_gb},
        user_script_seconds=given.user_script_seconds or 0.0,
        instance_prices=prices.instances,
        spot_prices=prices.spot_instances,
        disk_prices=DiskPrices(**disk_prices),
    )
    types = {
        name: _instance_type(name, prices, given)
        for pool in pools.values()
        for name in types_used(pool)
    }
    problems = [
        f"pool {name}: {problem}"
        for name, pool in pools.items()
        for problem in _unknowns(pool, world, types, given)
    ]
    if problems:
        raise HostlerError("\n".join(problems))
    if theirs.aws.region != REGION:
        notes.append(f"Prices that were not given are those of {REGION}, not {theirs.aws.region}.")
    return Scenario(
        replace(workload, hourly_limit=given.github_calls_per_hour or workload.hourly_limit),
        simulated_config(pools, github=github),
        world,
        types,
        seed,
        start,
        has_present=config is not None,
        notes=tuple(notes),
    )


def overlaid(under: Prices, over: Prices) -> Prices:
    merged = under.model_dump() | over.model_dump(exclude_none=True)
    merged["instances"] = under.instances | over.instances
    merged["spot_instances"] = under.spot_instances | over.spot_instances
    return Prices(**merged)


def warm_type(pool: PoolConfig) -> str:
    return pool.warm_type or _STAND_INS[_architecture(pool.instance_types[0])][1]


def types_used(pool: PoolConfig) -> tuple[str, ...]:
    return (*pool.instance_types, warm_type(pool))


def _scopes(workload: Workload, config: Config) -> list[str]:
    """The scopes that have jobs: the config's in its order, then other owners, busiest first."""
    runs = Counter(
        config.github.scope_of(run.repository) or Scope(run.repository).owner
        for run in workload.runs
    )
    configured = [scope for scope in config.github.scopes if scope in runs]
    return list(dict.fromkeys([*configured, *(scope for scope, _ in runs.most_common())]))


def _stand_in(pool: PoolConfig, scopes: Sequence[str]) -> PoolConfig:
    return pool.model_copy(
        update={
            "image": _STAND_INS[_architecture(pool.instance_types[0])][0],
            "root_disk": pool.root_disk.model_copy(
                update={"size": max(pool.root_disk.size, _ROOT_GIB)}
            ),
            "idle_scope": pool.idle_scope if pool.idle_scope in scopes else scopes[0],
            "runner_group": "Default",
            "subnets": None,
            "security_groups": None,
            "instance_profile": None,
        }
    )


def _architecture(instance_type: str) -> str:
    return "arm64" if _GRAVITON.match(instance_type) else "x86_64"


def _instance_type(name: str, prices: Prices, given: WorldFile) -> InstanceType:
    kind = TYPES.get(name) or InstanceType(
        name, architecture=_architecture(name), hypervisor=None if ".metal" in name else "nitro"
    )
    return replace(
        kind,
        hourly_usd=prices.instances.get(name, kind.hourly_usd),
        ebs_mb_per_second=given.ebs_mb_per_second.get(name, kind.ebs_mb_per_second),
    )


def _unknowns(
    pool: PoolConfig, world: World, types: Mapping[str, InstanceType], given: WorldFile
) -> Iterator[str]:
    where = "in the file given to --world"
    if sizeless := [image for image in pool.docker_images if image not in world.image_gb]:
        yield f"the size of {', '.join(sizeless)} is unknown: set `image_gb` {where}"
    disk = pool.data_disk or pool.root_disk
    if sum(world.image_gb.get(image, 0) for image in pool.docker_images) > disk.size * _GB_PER_GIB:
        yield f"its images do not fit on its disk of {disk.size} GiB"
    if pool.user_script and given.user_script_seconds is None:
        yield f"the time that user_script takes is unknown: set `user_script_seconds` {where}"
    if len({types[name].architecture for name in types_used(pool)}) > 1:
        yield "its instance types are not all of one architecture"
    for name in [warm_type(pool)] if pool.market == "spot" else types_used(pool):
        if types[name].hourly_usd is None:
            yield f"{name} has no price: use --aws-prices, or set `prices.instances` {where}"
    for name in pool.instance_types if pool.market != "on-demand" else ():
        if name not in world.spot_prices:
            yield f"spot {name} has no price: set `prices.spot_instances` {where}"
