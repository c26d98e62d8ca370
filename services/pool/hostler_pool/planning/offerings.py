"""Which types, subnets and markets are worth asking for, given what was lately refused."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hostler_pool import timeouts
from hostler_pool.aws.errors import cause_of
from hostler_pool.spec import Offering, Spec
from hostler_shared.clock import NEVER
from hostler_shared.errors import HostlerError

ON_DEMAND = "on-demand"
_MARKETS = {ON_DEMAND: [ON_DEMAND], "spot": ["spot"], "spot-first": ["spot", ON_DEMAND]}


class Refused(NamedTuple):
    at: float
    cause: str
    detail: str


def with_refusals(
    stored: dict[str, Any], errors: Mapping[Offering, HostlerError], now: float
) -> dict[str, Any]:
    kept = {key: entry for key, entry in stored.items() if entry[0] + timeouts.AVOID > now}
    for offering, error in errors.items():
        cause = cause_of(error)
        # A throttle says nothing of the offering, so it is remembered as nearly over.
        at = now - timeouts.AVOID + timeouts.POLL if cause == "throttled" else now
        kept[" ".join(offering)] = [at, cause, str(error)[:500]]
    return kept


class Offerings:
    def __init__(self, stored: dict[str, Any], spec: Spec, now: float) -> None:
        self._spec, self._now = spec, now
        self._refused = {Offering(*key.split()): Refused(*each) for key, each in stored.items()}
        self._markets = _MARKETS[spec.settings.market]
        self._all = [each for market in self._markets for each in spec.offerings(market)]
        self._patience = timeouts.AVOID
        if not self._open(self._all):
            self._patience = timeouts.RETRY_LAST_OFFERING

    def for_job(self, zone: str | None = None) -> list[Offering]:
        """Those of the best market that has any: one launch cannot mix markets."""
        for market in self._markets:
            if found := self._open(self._spec.offerings(market), zone):
                return found
        return []

    def for_start(self, subnet: str | None) -> list[Offering]:
        """A stopped machine can change its type, and nothing else."""
        return [
            each for each in self._open(self._spec.offerings(ON_DEMAND)) if each.subnet == subnet
        ]

    def for_warming(self, zone: str) -> list[Offering]:
        return self._open(self._spec.offerings(ON_DEMAND, (self._spec.built.warm_type,)), zone)

    def latest_refusal(self) -> Refused | None:
        return max(
            (self._refused[each] for each in self._all if each in self._refused), default=None
        )

    def next_opening(self) -> float:
        times = (refused.at + self._patience for refused in self._refused.values())
        return min((time for time in times if time > self._now), default=NEVER)

    def _open(self, offerings: list[Offering], zone: str | None = None) -> list[Offering]:
        return [
            each
            for each in offerings
            if zone in (None, self._spec.built.zones[each.subnet])
            and (each not in self._refused or self._refused[each].at + self._patience <= self._now)
        ]
