"""How much capacity a pool is to keep. Both planners take this as their one input for sizes."""

from dataclasses import dataclass
from typing import Self

from hostler_shared.config import PoolConfig


@dataclass(frozen=True, kw_only=True)
class Targets:
    idle: int  # Runners that are kept online.
    stopped: int
    volumes: int
    min_running_time: float  # How long a runner or a machine without work is kept.

    @classmethod
    def of(cls, settings: PoolConfig) -> Self:
        """`settings` has the schedule applied."""
        return cls(
            idle=settings.idle,
            stopped=settings.stopped,
            volumes=settings.volumes,
            min_running_time=settings.min_running_time,
        )
