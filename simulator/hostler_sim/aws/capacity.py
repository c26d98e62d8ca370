"""Whether EC2 has room for one more instance: stockouts, quota and reservations."""

from collections import Counter

from hostler_sim.aws.account import Account
from hostler_sim.aws.calls import ApiError
from hostler_sim.aws.catalogue import InstanceType
from hostler_sim.aws.faults import matches, matches_any
from hostler_sim.aws.resources import Instance


class Capacity:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._vcpus = Counter[str]()  # in use, by market
        self.free_reservations = Counter[tuple[str, str]]()  # by type and zone

    def require(self, kind: InstanceType, zone: str, market: str) -> None:
        faults = self._account.faults
        self._account.catalogue.require_offered(kind, zone)
        if self._has_reservation(kind, zone, market):
            return
        if faults.vcpu_quota is not None and self._vcpus[market] + kind.vcpus > faults.vcpu_quota:
            code = "MaxSpotInstanceCountExceeded" if market == "spot" else "VcpuLimitExceeded"
            raise ApiError(code, f"The request exceeds your vCPU limit of {faults.vcpu_quota}")
        used_up = [pattern for pattern, left in faults.capacity.items() if left <= 0]
        if matches_any((*faults.stockouts, *used_up), (kind.name, zone, market)):
            raise ApiError(
                "InsufficientInstanceCapacity",
                f"We currently do not have sufficient {kind.name} capacity in {zone}",
            )

    def take(self, instance: Instance) -> None:
        kind, zone, market = instance.kind, instance.zone, instance.market
        self._vcpus[market] += kind.vcpus
        instance.reserved = self._has_reservation(kind, zone, market)
        if instance.reserved:
            self.free_reservations[kind.name, zone] -= 1
            return
        counts = self._account.faults.capacity
        for pattern in counts:
            if matches(pattern, (kind.name, zone, market)):
                counts[pattern] -= 1

    def give_back(self, instance: Instance) -> None:
        self._vcpus[instance.market] -= instance.kind.vcpus
        if instance.reserved:
            self.free_reservations[instance.kind.name, instance.zone] += 1

    def _has_reservation(self, kind: InstanceType, zone: str, market: str) -> bool:
        return market == "on-demand" and self.free_reservations[kind.name, zone] > 0
