"""Trying the pool service's calls, without launching anything or changing any machine.

A policy that is limited to Hostler's tags refuses made-up ids, so dry runs name real resources.
A fleet's dry run needs a launch template, and SSM has no dry run at all. So a template and a
parameter are made, free of charge, and deleted again; housekeeping removes any that is left.
"""

import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any

from hostler.doctor.findings import Check, Finding
from hostler_pool.agent import protocol
from hostler_pool.aws import tags
from hostler_pool.aws.errors import Denied, Missing, WouldSucceed
from hostler_pool.aws.fleet import template_data
from hostler_pool.aws.gateway import Aws, Document
from hostler_pool.aws.instances import Instance, Instances
from hostler_pool.spec import Spec
from hostler_shared.clock import Clock
from hostler_shared.errors import HostlerError

GRANT = "Allow it to these credentials. The whole policy is in deploy/terraform/policies."

_LISTINGS = (
    "DescribeInstances",
    "DescribeVolumes",
    "DescribeLaunchTemplates",
    "DescribeReplaceRootVolumeTasks",
)
_CONSISTENCY_PAUSES = (1.0, 2.0, 4.0)  # until EC2 knows of what it has just made
_CHECK = Check("aws-permissions")


class Rehearsal:
    def __init__(self, deployment: str, aws: Aws, clock: Clock) -> None:
        self._deployment, self._aws, self._clock = deployment, aws, clock
        self._ours = tags.to_aws({tags.DEPLOYMENT: deployment})
        self._allowed: set[str] = set()
        self._failures: dict[str, Finding] = {}

    async def run(self, specs: Sequence[Spec]) -> AsyncIterator[Finding]:
        for operation in _LISTINGS:
            await self._try("ec2", operation, DryRun=True)
        await self._parameters()
        # AWS authorizes a launch by these, so one pool stands for all that share them.
        kinds = {
            (
                each.built.image.id,
                each.settings.instance_profile,
                each.settings.security_groups,
            ): each
            for each in specs
        }
        for spec in kinds.values():
            await self._launch(spec)
        if specs:
            await self._fleet(specs[0])
        machine = await self._any_machine()
        if machine:
            await self._changes(machine)

        for failure in self._failures.values():
            yield failure
        if not self._failures:
            yield _CHECK.passed(f"{len(self._allowed)} calls are allowed")
        if not machine:
            yield _CHECK.skipped(
                "calls that stop, reset or terminate can be tried only on a machine of Hostler's",
                "With Hostler running, use --boot POOL.",
            )

    async def _parameters(self) -> None:
        name = protocol.parameter_name(self._deployment, "doctor", secrets.token_hex(8))
        await self._try("ssm", "DescribeParameters", MaxResults=1)
        put = {"Value": "none", "Type": "SecureString", "Tier": "Standard", "Tags": self._ours}
        if await self._try("ssm", "PutParameter", Name=name, **put):
            await self._try("ssm", "DeleteParameter", Name=name)
        await self._try("ssm", "DeleteParameters", Names=[name])

    async def _launch(self, spec: Spec) -> None:
        """A fleet launches with the caller's own right to RunInstances and to pass the role."""
        request = template_data(spec, data_disk=True)
        del request["UserData"]  # boto3 would encode it a second time
        offering = spec.offerings("on-demand")[0]
        placement = {"InstanceType": offering.instance_type, "SubnetId": offering.subnet}
        try:
            await self._call(
                "ec2", "RunInstances", DryRun=True, MinCount=1, MaxCount=1, **placement, **request
            )
        except HostlerError as error:
            self._failures[spec.pool] = Check(_CHECK.name, spec.pool).refused(
                error,
                f"The instance profile {spec.settings.instance_profile} must exist, and these "
                "credentials need iam:PassRole on its role and ec2:RunInstances with the pool's "
                "security groups, as in deploy/terraform/policies.",
            )

    async def _fleet(self, spec: Spec) -> None:
        template = {"LaunchTemplateName": f"hostler/{self._deployment}/{secrets.token_hex(8)}"}
        if not await self._try(
            "ec2",
            "CreateLaunchTemplate",
            LaunchTemplateData=template_data(spec, data_disk=True),
            TagSpecifications=[{"ResourceType": "launch-template", "Tags": self._ours}],
            **template,
        ):
            return
        offering = spec.offerings("on-demand")[0]
        override = {"InstanceType": offering.instance_type, "SubnetId": offering.subnet}
        await self._try(
            "ec2",
            "CreateFleet",
            DryRun=True,
            Type="instant",
            LaunchTemplateConfigs=[
                {
                    "LaunchTemplateSpecification": template | {"Version": "1"},
                    "Overrides": [override],
                }
            ],
            TargetCapacitySpecification={
                "TotalTargetCapacity": 1,
                "DefaultTargetCapacityType": offering.market,
            },
            TagSpecifications=[{"ResourceType": "instance", "Tags": self._ours}],
        )
        await self._try("ec2", "DeleteLaunchTemplate", **template)

    async def _any_machine(self) -> Instance | None:
        with suppress(HostlerError):  # already reported, with the listings
            for machine in await Instances(self._aws).tagged(tags.DEPLOYMENT, self._deployment):
                if machine.root_volume:
                    return machine
        return None

    async def _changes(self, machine: Instance) -> None:
        one, several = {"InstanceId": machine.id}, {"InstanceIds": [machine.id]}
        tagging = {"Resources": [machine.id], "Tags": [{"Key": protocol.TOKEN_ORDER, "Value": ""}]}
        volume = {"VolumeId": machine.root_volume}
        calls: dict[str, Document] = {
            "StartInstances": several,
            "StopInstances": several,
            "TerminateInstances": several,
            "ModifyInstanceAttribute": {**one, "InstanceType": {"Value": machine.type}},
            "CreateReplaceRootVolumeTask": one,
            "GetConsoleOutput": one,
            "CreateTags": tagging,
            "DeleteTags": tagging,
            "AttachVolume": {**one, **volume, "Device": protocol.DATA_DEVICE},
            "DetachVolume": {**one, **volume},
            "DeleteVolume": volume,
        }
        for operation, params in calls.items():
            try:
                await self._aws.call("ec2", operation, DryRun=True, **params)
            except Denied as error:
                self._fail("ec2", operation, error)
            except WouldSucceed:
                self._allowed.add(operation)
            except HostlerError:
                continue  # the machine may be in the wrong state, or gone by now

    async def _try(self, service: str, operation: str, **params: Any) -> bool:
        try:
            await self._call(service, operation, **params)
        except HostlerError as error:
            self._fail(service, operation, error)
            return False
        return True

    def _fail(self, service: str, operation: str, error: HostlerError) -> None:
        action = f"{service}:{operation}"
        self._failures[action] = Check(_CHECK.name, action).refused(error, GRANT)

    async def _call(self, service: str, operation: str, **params: Any) -> None:
        with suppress(WouldSucceed):
            for pause in _CONSISTENCY_PAUSES:
                with suppress(Missing):
                    await self._aws.call(service, operation, **params)
                    break
                await self._clock.sleep(pause)
            else:
                await self._aws.call(service, operation, **params)
        self._allowed.add(operation)
