import base64
from collections import Counter

import pytest
from botocore.exceptions import ReadTimeoutError

from hostler_sim.aws import InstanceType
from tests.sim.aws.bench import OURS, launched, on_bench, refused

SUBNETS = ("subnet-0a", "subnet-0b", "subnet-0c")


def error_codes(reply):
    return [error["ErrorCode"] for error in reply["Errors"]]


def placed(b, reply):
    return Counter((b.aws.instances[i].kind.name, b.aws.instances[i].zone) for i in launched(reply))


@on_bench
async def test_a_new_instance_is_unknown_then_pending_then_running(b):
    b.template(data_disk={"VolumeSize": 100})
    [machine] = launched(b.fleet(tags={"Name": "x"}))
    with refused("InvalidInstanceID.NotFound"):
        b.describe(machine)
    assert b.ec2.describe_instances()["Reservations"] == []
    await b.settle(2.1)
    assert b.state(machine) == "pending"
    await b.settle()
    assert (b.state(machine), b.tags(machine)) == ("running", {**OURS, "Name": "x"})
    volumes = b.ec2.describe_volumes(Filters=[{"Name": "tag:hostler:pool", "Values": ["linux"]}])
    assert sorted(volume["Size"] for volume in volumes["Volumes"]) == [8, 100]


@on_bench
async def test_a_fleet_falls_through_its_overrides_and_may_be_partly_filled(b):
    b.template()
    b.aws.faults.stockouts.add(("*", "us-east-1a", "*"))
    b.aws.faults.full_subnets.add("subnet-0b")
    b.aws.faults.capacity["c7i.2xlarge", "us-east-1c", "*"] = 3
    reply = b.fleet(5, subnets=SUBNETS)
    assert placed(b, reply) == {("c7i.2xlarge", "us-east-1c"): 3}
    assert error_codes(reply) == [
        "InsufficientInstanceCapacity",
        "InsufficientFreeAddressesInSubnet",
        "InsufficientInstanceCapacity",
    ]
    b.aws.heal()
    assert placed(b, b.fleet(2, subnets=SUBNETS)) == {("c7i.2xlarge", "us-east-1a"): 2}


@on_bench
async def test_on_demand_follows_priority_and_spot_follows_price(b):
    b.template()
    types = ["m7i.2xlarge", "c5.2xlarge"]
    assert b.fleet(types=types)["Instances"][0]["InstanceType"] == "m7i.2xlarge"
    assert b.fleet(types=types, market="spot")["Instances"][0]["InstanceType"] == "c5.2xlarge"


@on_bench
async def test_reservations_come_first_and_survive_a_stockout(b):
    b.template()
    b.aws.add_reservation("c7i.2xlarge", "us-east-1b", 2)
    b.aws.faults.stockouts.add(("*", "us-east-1b", "*"))
    options = {"CapacityReservationOptions": {"UsageStrategy": "use-capacity-reservations-first"}}
    reply = b.fleet(3, subnets=SUBNETS, OnDemandOptions=options)
    assert placed(b, reply) == {("c7i.2xlarge", "us-east-1b"): 2, ("c7i.2xlarge", "us-east-1a"): 1}


@pytest.mark.parametrize(
    ("market", "code"),
    [("on-demand", "VcpuLimitExceeded"), ("spot", "MaxSpotInstanceCountExceeded")],
)
@on_bench
async def test_the_quota_counts_vcpus_until_they_are_given_back(b, market, code):
    b.template()
    b.aws.faults.vcpu_quota = 16
    reply = b.fleet(3, market=market)
    assert (len(launched(reply)), error_codes(reply)) == (2, [code])
    await b.settle()
    b.ec2.terminate_instances(InstanceIds=launched(reply)[:1])
    assert len(launched(b.fleet(3, market=market))) == 1


@pytest.mark.parametrize(
    ("image", "kind", "subnet", "code"),
    [
        ("ami-0gone", "c7i.2xlarge", "subnet-0a", "InvalidAMIID.NotFound"),
        ("ami-0arm", "c7i.2xlarge", "subnet-0a", "InvalidParameterValue"),
        ("ami-0123", "c7i.2xlarge", "subnet-0z", "InvalidSubnetID.NotFound"),
        ("ami-0123", "rare.large", "subnet-0a", "Unsupported"),
    ],
)
@on_bench
async def test_an_impossible_launch_is_an_error_inside_the_reply(b, image, kind, subnet, code):
    b.aws.add_instance_type(InstanceType("rare.large", zones=("us-east-1c",)))
    b.template(image=image)
    reply = b.fleet(types=[kind], subnets=[subnet])
    assert (launched(reply), error_codes(reply)) == ([], [code])


@on_bench
async def test_a_client_token_replays_a_lost_reply_and_refuses_a_changed_request(b):
    b.template()
    b.aws.lose_next_reply("CreateFleet")
    with pytest.raises(ReadTimeoutError):
        b.fleet(ClientToken="a")
    assert launched(b.fleet(ClientToken="a")) == b.aws.live("ci").running
    with refused("IdempotentParameterMismatch"):
        b.fleet(market="spot", ClientToken="a")
    with refused("InvalidParameterValue"):
        b.fleet(ClientToken="a" * 65)
    await b.settle()
    b.ec2.terminate_instances(InstanceIds=b.aws.live("ci").running)
    await b.settle(23 * 3600)
    with refused("IdempotentInstanceTerminated"):
        b.fleet(ClientToken="a")


@on_bench
async def test_a_token_that_met_a_stockout_stays_empty_but_is_new_in_another_zone(b):
    b.template()
    b.aws.faults.stockouts.add(("*", "*", "*"))
    b.fleet(ClientToken="a")
    b.aws.heal()
    assert launched(b.fleet(ClientToken="a")) == []
    assert len(launched(b.fleet(subnets=["subnet-0b"], ClientToken="a"))) == 1


@pytest.mark.parametrize("shown", [False, True])
@on_bench
async def test_an_instance_is_found_by_its_fleets_token_only_if_so_set(b, shown):
    b.aws.settings.instances_show_fleet_token = shown
    b.template()
    await b.booted(ClientToken="a")
    reply = b.ec2.describe_instances(Filters=[{"Name": "client-token", "Values": ["a"]}])
    assert len(reply["Reservations"]) == int(shown)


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
