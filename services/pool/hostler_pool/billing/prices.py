"""What an hour of usage costs: by the config, else by AWS's price list, else by a dated table."""

import asyncio
from dataclasses import dataclass

import structlog

from hostler_pool.aws.pricing import Pricing
from hostler_pool.billing import list_prices
from hostler_shared.api.spend import Usd
from hostler_shared.clock import DAY, HOUR
from hostler_shared.errors import HostlerError
from hostler_shared.runtime import Runtime

log = structlog.get_logger()

HOURS_A_MONTH = 730
_QUOTE_LIFE = DAY
_PAUSE_AFTER_FAILURE = HOUR  # The permission is optional, so refusals are expected.


class Unpriced(HostlerError):
    def __init__(self, what: str, key: str) -> None:
        super().__init__(f"{what} has no price: set prices.{key}")


@dataclass(frozen=True)
class Shape:
    """All that decides what a machine or volume costs an hour."""

    kind: str
    instance_type: str | None
    market: str | None
    disk_gib: int
    extra_iops: int
    extra_throughput: int


class PriceList:
    def __init__(self, runtime: Runtime, pricing: Pricing) -> None:
        self._runtime, self._pricing = runtime, pricing
        # Each quote is its expiry time and its price in dollars.
        self._quotes: dict[str, tuple[float, float | None]] = {}
        self._paused_until = 0.0
        self._asking = asyncio.Lock()

    async def hourly(self, shape: Shape) -> Usd:
        instance = await self._instance(shape)
        return Usd(
            instances_usd=instance if shape.kind == "running" else 0.0,
            warm_ups_usd=instance if shape.kind == "warming" else 0.0,
            storage_usd=await self._gp3("gp3_gb_month", shape.disk_gib),
            iops_usd=await self._gp3("gp3_iops_month", shape.extra_iops),
            throughput_usd=await self._gp3("gp3_throughput_month", shape.extra_throughput),
        )

    async def _instance(self, shape: Shape) -> float:
        name, prices = shape.instance_type, self._runtime.config.current.prices
        if name is None:
            return 0.0
        if shape.market == "spot":
            if name not in prices.spot_instances:
                raise Unpriced(f"spot {name}", "spot_instances")
            return prices.spot_instances[name]
        if usd := prices.instances.get(name) or await self._listed(name):
            return usd
        raise Unpriced(name, "instances")

    async def _gp3(self, name: str, amount: int) -> float:
        if not amount:
            return 0.0
        usd: float | None = getattr(self._runtime.config.current.prices, name)
        if usd := usd or await self._listed(name):
            return usd * amount / HOURS_A_MONTH
        raise Unpriced("gp3", name)

    async def _listed(self, name: str) -> float | None:
        region = self._runtime.config.current.aws.region
        async with self._asking:
            now = self._runtime.clock.now()
            good_until, usd = self._quotes.get(name, (0.0, None))
            if now >= max(good_until, self._paused_until):
                ask = self._pricing.gp3 if name.startswith("gp3_") else self._pricing.instance
                try:
                    usd = await ask(region, name)
                except HostlerError as error:
                    log.info("the Pricing API is not available", error=str(error))
                    self._paused_until = now + _PAUSE_AFTER_FAILURE
                else:
                    self._quotes[name] = now + _QUOTE_LIFE, usd
        if usd or region != list_prices.REGION:
            return usd
        return list_prices.INSTANCES.get(name) or list_prices.GP3.get(name)
