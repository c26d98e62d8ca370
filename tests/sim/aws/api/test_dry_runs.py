import pytest

from tests.sim.aws.bench import (
    on_bench,
    refused,
)

LAUNCH = {"ImageId": "ami-0123", "InstanceType": "m7i.large", "SubnetId": "subnet-0a"}


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({}, "DryRunOperation"),
        ({"ImageId": "ami-0none"}, "InvalidAMIID.NotFound"),
        ({"ImageId": "ami-0arm"}, "InvalidParameterValue"),
        ({"SubnetId": "subnet-0b"}, "Unsupported"),
        ({"SecurityGroupIds": ["sg-none"]}, "InvalidGroup.NotFound"),
        (
            {"LaunchTemplate": {"LaunchTemplateName": "none"}},
            "InvalidLaunchTemplateName.NotFoundException",
        ),
    ],
)
@on_bench
async def test_a_dry_run_checks_a_launch_unless_set_not_to(b, change, code):
    b.aws.unoffered.add(("m7i.large", "us-east-1b"))
    for validates, expected in ((True, code), (False, "DryRunOperation")):
        b.aws.settings.dry_runs_validate = validates
        with refused(expected):
            b.ec2.run_instances(DryRun=True, MinCount=1, MaxCount=1, **LAUNCH | change)


@on_bench
async def test_a_dry_run_checks_a_fleet_and_the_ids_that_a_call_names(b):
    b.template()
    with refused("InvalidFleetConfig"):
        b.fleet(subnets=["subnet-0a", "subnet-0a"], DryRun=True)
    with refused("InvalidParameterValue"):
        b.fleet(tags={"a/b": "not a key for metadata"}, DryRun=True)
    with refused("InvalidInstanceID.NotFound"):
        b.ec2.stop_instances(InstanceIds=["i-0none"], DryRun=True)
