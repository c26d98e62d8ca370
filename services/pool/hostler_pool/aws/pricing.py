"""List prices, from the AWS Pricing API."""

import json

from hostler_pool.aws.gateway import Aws

_LINUX_ON_DEMAND = {
    "operatingSystem": "Linux",
    "tenancy": "Shared",
    "preInstalledSw": "NA",
    "capacitystatus": "Used",
    "marketoption": "OnDemand",
}
# Maps the unit of each gp3 quote to the config's name for the price, and to the divisor that
# converts the quote to the config's unit.
_GP3_UNITS = {
    "gb-mo": ("gp3_gb_month", 1),
    "iops-mo": ("gp3_iops_month", 1),
    "gibps-mo": ("gp3_throughput_month", 1024),
}


class Pricing:
    def __init__(self, aws: Aws) -> None:
        self._aws = aws

    async def instance(self, region: str, instance_type: str) -> float | None:
        """Dollars an hour."""
        found = await self._quotes(
            regionCode=region, instanceType=instance_type, **_LINUX_ON_DEMAND
        )
        return found.get("hrs")

    async def gp3(self, region: str, name: str) -> float | None:
        """Dollars a month, for a price named as in the config."""
        for unit, usd in (await self._quotes(regionCode=region, volumeApiName="gp3")).items():
            quoted, per_unit = _GP3_UNITS.get(unit, (None, 1))
            if quoted == name:
                return usd / per_unit
        return None

    async def _quotes(self, **terms: str) -> dict[str, float]:
        """Dollars by unit. AWS lists placeholders at zero, and China's prices in yuan."""
        filters = [{"Type": "TERM_MATCH", "Field": key, "Value": terms[key]} for key in terms]
        products = await self._aws.listing(
            "pricing", "GetProducts", "PriceList", ServiceCode="AmazonEC2", Filters=filters
        )
        return {
            dimension["unit"].lower(): usd
            for product in products
            for term in json.loads(product)["terms"].get("OnDemand", {}).values()
            for dimension in term["priceDimensions"].values()
            if (usd := float(dimension["pricePerUnit"].get("USD", 0)))
        }
