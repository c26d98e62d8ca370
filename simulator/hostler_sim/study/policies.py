"""The ways of keeping machines warm, and what each comes to in a pool's settings."""

import math
from dataclasses import dataclass
from typing import Any

from hostler_shared.clock import MINUTE
from hostler_shared.config import PoolConfig
from hostler_shared.config.values import format_duration
from hostler_sim.study.demand import Demand
from hostler_sim.study.scenario import Scenario

POLICIES = ("cold", "running", "reuse", "stopped", "volumes", "combined")
PRESENT = "present"

PoolSettings = dict[str, dict[str, Any]]
"""Keys of hostler.yaml, by pool."""


@dataclass(frozen=True)
class Mix:
    """Sizes for the busiest pool. The others get a share that follows their own demand."""

    idle: int = 0
    stopped: int = 0
    volumes: int = 0
    reuse_minutes: int | None = None

    def __str__(self) -> str:
        parts = {
            f"{self.idle} running": self.idle,
            f"{self.stopped} stopped": self.stopped,
            f"{self.volumes} volume{'s' * (self.volumes != 1)}": self.volumes,
            f"reuse for {self.reuse_minutes} min": self.reuse_minutes is not None,
        }
        used = [text for text, size in parts.items() if size]
        if len(used) == 1 and (machines := self.idle + self.stopped):
            return f"{used[0]} machine{'s' * (machines != 1)}"
        return " + ".join(used) or "nothing kept warm"


def mix_of(policy: str, size: int) -> Mix:
    return {
        "cold": Mix(),
        "running": Mix(idle=size),
        "reuse": Mix(reuse_minutes=size),
        "stopped": Mix(stopped=size),
        "volumes": Mix(volumes=size),
    }[policy]


def obstacle(policy: str, pool: PoolConfig) -> str | None:
    """Why a pool cannot follow a policy."""
    if policy == "volumes" and not pool.data_disk:
        return "needs a `data_disk`"
    if policy in ("stopped", "combined") and pool.market != "on-demand":
        return "needs `market: on-demand`"
    if policy == "reuse" and pool.market == "spot":
        return "needs on-demand machines"
    return None


class Sizing:
    def __init__(self, scenario: Scenario) -> None:
        self._pools = scenario.config.pools
        demands = {name: Demand(scenario, name) for name in self._pools}
        self._needs = {name: each.size_to_serve("idle", 0.95) for name, each in demands.items()}
        self.busiest = demands[max(self._needs, key=self._needs.__getitem__)]

    def settings(self, mix: Mix) -> PoolSettings:
        return {name: self._for_pool(name, mix) for name in self._pools}

    def _for_pool(self, name: str, mix: Mix) -> dict[str, Any]:
        pool = self._pools[name]

        def share(policy: str, size: int) -> int:
            wanted = math.ceil(size * self._needs[name] / max(self._needs.values()))
            return 0 if obstacle(policy, pool) else wanted

        settings: dict[str, Any] = {
            "idle": min(share("running", mix.idle), pool.max),
            "stopped": share("stopped", mix.stopped),
            "volumes": share("volumes", mix.volumes),
            "reuse": mix.reuse_minutes is not None,
        }
        if mix.reuse_minutes is not None:
            settings["min_running_time"] = format_duration(mix.reuse_minutes * MINUTE)
        if pool.schedule:
            settings["schedule"] = []
        return settings
