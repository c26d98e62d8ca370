"""Checks that what the config names exists in AWS, and goes together."""

from collections.abc import AsyncIterator

from hostler.doctor.findings import Check, Finding
from hostler.doctor.rehearsal import GRANT, Rehearsal
from hostler_pool.aws.catalog import Catalog
from hostler_pool.aws.errors import Denied, ImageMissing
from hostler_pool.aws.gateway import Aws
from hostler_pool.spec import Spec, look_up
from hostler_shared.clock import Clock
from hostler_shared.config import Config
from hostler_shared.errors import HostlerError


class AwsChecks:
    def __init__(self, config: Config, aws: Aws, clock: Clock) -> None:
        self._config, self._aws, self._clock = config, aws, clock

    async def run(self) -> AsyncIterator[Finding]:
        check, config = Check("aws-credentials"), self._config
        try:
            identity = await self._aws.call("sts", "GetCallerIdentity")
        except HostlerError as error:
            remedy = "Run on a host that has the pool's role, or set AWS_PROFILE or AWS's keys."
            yield check.refused(error, remedy)
            return
        yield check.passed(f"acting as {identity['Arn']}")

        # Pools mostly share a network, and a fault in it is told once.
        networks: dict[object, list[Spec]] = {}
        for spec in (Spec.of(config, name) for name in config.pools):
            key = spec.settings.subnets, spec.settings.security_groups
            networks.setdefault(key, []).append(spec)
        launchable = []
        for specs in networks.values():
            subject = ", ".join(spec.pool for spec in specs) if len(networks) > 1 else None
            finding, usable = await self._network(specs[0], Check("network", subject))
            yield finding
            for spec in specs if usable else ():
                built = await self._build(spec)
                if isinstance(built, Spec):
                    launchable.append(built)
                    yield Check("image", spec.pool).passed(built.built.image.id)
                    yield await self._offerings(built)
                else:
                    yield built
        async for finding in Rehearsal(config.name, self._aws, self._clock).run(launchable):
            yield finding

    async def _network(self, spec: Spec, check: Check) -> tuple[Finding, bool]:
        """The finding, and whether there is any point in checking the pools that use it."""
        ids, group_ids = spec.settings.subnets or (), spec.settings.security_groups
        try:
            subnets = await self._aws.listing(
                "ec2", "DescribeSubnets", "Subnets", SubnetIds=list(ids)
            )
            groups = []
            if group_ids:
                groups = await self._aws.listing(
                    "ec2", "DescribeSecurityGroups", "SecurityGroups", GroupIds=list(group_ids)
                )
        except HostlerError as error:
            region = self._config.aws.region
            remedy = f"List `subnets` and `security_groups` of this account in {region}."
            return _refused(check, error, remedy), False
        if len(vpcs := sorted({each["VpcId"] for each in (*subnets, *groups)})) > 1 and groups:
            detail = f"the subnets and security groups are spread over {', '.join(vpcs)}"
            return check.failed(detail, "Take them all from one VPC."), False
        if full := [each["SubnetId"] for each in subnets if not each["AvailableIpAddressCount"]]:
            report = check.failed if len(full) == len(subnets) else check.warned
            return report(f"no address is free in {', '.join(full)}", "Add a larger subnet."), True
        zones = sorted({each["AvailabilityZone"] for each in subnets})
        if len(zones) == 1:
            detail = f"every subnet is in {zones[0]}, so a stockout there stops all launches"
            return check.warned(detail, "Add a subnet in another zone."), True
        return check.passed(f"{len(subnets)} subnets in {', '.join(zones)}"), True

    async def _build(self, spec: Spec) -> Spec | Finding:
        """By the pool service's own look-up, so that the two cannot disagree."""
        try:
            return await look_up(spec, Catalog(self._aws))
        except (ImageMissing, Denied) as error:
            remedy = "An AMI belongs to one region, and must be yours, public or shared with you."
            return _refused(Check("image", spec.pool), error, remedy)
        except HostlerError as error:
            remedy = (
                "Name types that the region has and the image fits, and a root disk to hold it."
            )
            return Check("instance-types", spec.pool).refused(error, remedy)

    async def _offerings(self, spec: Spec) -> Finding:
        check, zones = Check("instance-types", spec.pool), set(spec.built.zones.values())
        try:
            offerings = await self._aws.listing(
                "ec2",
                "DescribeInstanceTypeOfferings",
                "InstanceTypeOfferings",
                LocationType="availability-zone",
                Filters=[{"Name": "instance-type", "Values": list(spec.built.types)}],
            )
        except HostlerError as error:
            return check.refused(error, GRANT)
        absent = {name: set(zones) for name in spec.built.types}
        for offering in offerings:
            absent[offering["InstanceType"]].discard(offering["Location"])
        gaps = [
            f"{name} is not offered in {', '.join(sorted(where))}"
            for name, where in absent.items()
            if where
        ]
        if not gaps:
            return check.passed(f"{', '.join(spec.built.types)}: offered in every zone")
        nowhere = all(absent[name] == zones for name in spec.settings.instance_types)
        report = check.failed if nowhere else check.warned
        return report("; ".join(gaps), "Add another type, or a subnet in a zone that offers it.")


def _refused(check: Check, error: HostlerError, remedy: str) -> Finding:
    return check.refused(error, GRANT if isinstance(error, Denied) else remedy)
