"""Adapters for names of release 0.1 whose form has changed. Only the alias table refers to them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hostler_scaler.jobs.labels import match_pool
from hostler_scaler.planning import plan
from hostler_scaler.planning.demand import Queued, Running
from hostler_scaler.store import records
from hostler_shared.config import Config, PoolConfig
from hostler_shared.targets import Targets


class Snapshot(plan.Snapshot):
    """It takes the idle target alone, in place of `Targets`."""

    def __init__(
        self,
        now: float,
        settings: PoolConfig,
        idle_scope: str,
        idle_target: int | None = None,
        shape: str = "",
        queued: Sequence[Queued] = (),
        running: Sequence[Running] = (),
        runners: Sequence[records.Runner] = (),
        targets: Targets | None = None,  # `dataclasses.replace` passes it.
    ) -> None:
        targets = targets or Targets.of(settings)
        if idle_target is not None:
            targets = replace(targets, idle=idle_target)
        super().__init__(now, settings, idle_scope, targets, shape, queued, running, runners)

    @property
    def idle_target(self) -> int:
        return self.targets.idle


class Runner(records.Runner):
    """The runner as released, whose `retire_reason` is called `farewell`."""

    def __init__(self, *, farewell: str | None = None, **columns: Any) -> None:
        if farewell:
            columns["retire_reason"] = farewell
        super().__init__(**columns)

    @property
    def farewell(self) -> str | None:
        return self.retire_reason


def placement(repository: str, labels: list[str], config: Config) -> dict[str, Any]:
    scope = config.github.scope_of(repository)
    return {"scope": scope, "pool": match_pool(labels, config) if scope else None}


def runner_labels(name: str, config: Config) -> list[str]:
    return config.labels_of(name)
