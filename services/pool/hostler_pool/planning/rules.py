"""What a pool's settings and overrides say of one machine or volume."""

from dataclasses import dataclass

from hostler_pool.planning.health import failing_offerings
from hostler_pool.planning.offerings import Offerings
from hostler_pool.records import Machine, MachineState, Mode, Pool, Purpose, Source, Volume
from hostler_pool.spec import Spec
from hostler_shared.config import PoolConfig


@dataclass(frozen=True)
class Rules:
    pool: Pool
    spec: Spec
    settings: PoolConfig  # with the schedule applied
    now: float

    @classmethod
    def of(cls, pool: Pool, spec: Spec, now: float) -> "Rules":
        return cls(pool, spec, spec.settings.at(now), now)

    @property
    def emptying(self) -> bool:
        return self.pool.removed or self.pool.state == Mode.DRAINING

    @property
    def reuses(self) -> bool:
        return self.settings.reuse and Source.REUSED not in self.pool.disabled

    def offerings(self) -> Offerings:
        return Offerings(self.pool.refusals, self.spec, self.now, failing_offerings(self.pool))

    def target(self, source: Source) -> int:
        """How much stock of this kind to keep."""
        if self.emptying or source in self.pool.disabled:
            return 0
        return self.settings.stopped if source == Source.STOPPED else self.settings.volumes

    def unfit(self, machine: Machine) -> str | None:
        """Why the machine may get no new job, if it may not."""
        if self.emptying:
            return "pool_removed" if self.pool.removed else "drained"
        if machine.cause:
            return machine.cause
        if machine.resets and not self.reuses:
            return "reuse_off"
        # A machine from stock is in service anew, but only once it has started.
        in_service = machine.purpose == Purpose.JOB and machine.state != MachineState.STARTING
        if machine.resets and in_service and self._too_old(machine):
            return "max_age"
        if (build := self.spec.build) is None:
            return None
        if (
            machine.generation != build.generation
            or machine.subnet not in (None, *build.zones)
            or (
                machine.purpose == Purpose.JOB
                and machine.source != Source.STOPPED  # until it starts it has any type
                and machine.instance_type not in (None, *self.settings.instance_types)
            )
        ):
            return "old_generation"
        return None

    def volume_is_current(self, volume: Volume) -> bool:
        build = self.spec.build
        return build is None or (
            volume.generation == build.generation and volume.zone in build.zones.values()
        )

    def why_not_reuse(self, machine: Machine) -> str | None:
        if not self.reuses:
            return "finished"
        if cause := self.unfit(machine):
            return cause
        if machine.lock_expired:
            # A late order from the old holder could tell the fresh agent to keep a used disk.
            return "lock_expired"
        facts = self.spec.built.types.get(machine.instance_type or "") if self.spec.build else None
        # Metal cannot have its root replaced. Spot could be interrupted between getting a new
        # root and our tagging it, which would leave a volume that nothing shows to be ours.
        if facts is None or facts.metal or machine.market == "spot":
            return "finished"
        if self.settings.max_reuses is not None and machine.resets >= self.settings.max_reuses:
            return "max_reuses"
        return "max_age" if self._too_old(machine) else None

    def _too_old(self, machine: Machine) -> bool:
        age = self.settings.max_age
        return age is not None and self.now >= machine.in_service_at + age
