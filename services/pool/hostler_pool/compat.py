"""Adapters for names of release 0.1 whose form has changed. Only the alias table refers to them."""

import boto3

from hostler_pool.aws.spec import Offering, Spec
from hostler_pool.pools import rules
from hostler_pool.store.machines import Machine
from hostler_pool.store.records import Pool
from hostler_shared.config import PoolConfig
from hostler_shared.targets import Targets


class Rules(rules.Rules):
    """The rules as released, which derive their targets from the settings."""

    def __init__(
        self,
        pool: Pool,
        spec: Spec,
        settings: PoolConfig,
        now: float,
        targets: Targets | None = None,
    ) -> None:
        super().__init__(pool, spec, settings, now, Targets.of(settings))


def lean_session(region: str) -> boto3.Session:
    return boto3.Session(region_name=region)


def offering_of(machine: Machine) -> Offering:
    return machine.offering
