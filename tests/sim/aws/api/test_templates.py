import base64

import pytest

from tests.sim.aws.bench import (
    on_bench,
    refused,
)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        ({"UserData": base64.b64encode(bytes(16385)).decode()}, "InvalidUserData.Malformed"),
        ({"UserData": "#!/bin/sh"}, "InvalidUserData.Malformed"),
        *[
            ({"BlockDeviceMappings": [{"Ebs": ebs}]}, "InvalidParameterValue")
            for ebs in (
                {"VolumeSize": 65537},
                {"VolumeSize": 8, "Iops": 4001},
                {"VolumeSize": 100, "Iops": 2999},
                {"VolumeSize": 100, "Throughput": 751},
            )
        ],
    ],
)
@on_bench
async def test_a_template_past_a_limit_is_refused(b, data, code):
    with refused(code):
        b.ec2.create_launch_template(LaunchTemplateName="bad", LaunchTemplateData=data)
    assert b.ec2.describe_launch_templates()["LaunchTemplates"] == []


@on_bench
async def test_a_templates_name_is_taken_until_it_is_deleted(b):
    b.template()
    with refused("InvalidLaunchTemplateName.AlreadyExistsException"):
        b.template()
    ours = [{"Name": "tag:hostler:deployment", "Values": ["ci"]}]
    [found] = b.ec2.describe_launch_templates(Filters=ours)["LaunchTemplates"]
    b.ec2.delete_launch_template(LaunchTemplateId=found["LaunchTemplateId"])
    with refused("InvalidLaunchTemplateName.NotFoundException"):
        b.fleet()
