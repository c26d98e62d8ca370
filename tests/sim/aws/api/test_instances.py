import pytest

from tests.sim.aws.bench import (
    on_bench,
    refused,
)


async def stopped(b):
    b.template()
    machine = await b.booted()
    b.ec2.stop_instances(InstanceIds=[machine])
    await b.settle()
    return machine


@on_bench
async def test_a_type_changes_only_while_stopped_and_within_the_architecture(b):
    machine = await stopped(b)
    with refused("InvalidInstanceAttributeValue"):
        b.ec2.modify_instance_attribute(InstanceId=machine, InstanceType={"Value": "c7g.2xlarge"})
    b.ec2.start_instances(InstanceIds=[machine])
    assert b.state(machine) == "stopped"  # the listing lags
    with refused("IncorrectInstanceState"):
        b.ec2.modify_instance_attribute(InstanceId=machine, InstanceType={"Value": "m7i.large"})


@on_bench
async def test_stopping_holds_no_capacity(b):
    machine = await stopped(b)
    b.aws.faults.stockouts.add(("c7i.2xlarge", "*", "on-demand"))
    with refused("InsufficientInstanceCapacity") as caught:
        b.ec2.start_instances(InstanceIds=[machine])
    assert caught.value.response["ResponseMetadata"]["HTTPStatusCode"] == 500


@pytest.mark.parametrize(
    ("fault", "state"), [("start_failure_rate", "stopped"), ("start_hang_rate", "pending")]
)
@on_bench
async def test_an_accepted_start_may_come_to_nothing(b, fault, state):
    machine = await stopped(b)
    setattr(b.aws.faults, fault, 1.0)
    [change] = b.ec2.start_instances(InstanceIds=[machine])["StartingInstances"]
    await b.settle()
    assert (change["CurrentState"]["Name"], b.state(machine)) == ("pending", state)


@on_bench
async def test_a_hung_stop_cannot_be_started_but_can_be_terminated(b):
    b.aws.faults.stop_hang_rate = 1.0
    machine = await stopped(b)
    with refused("IncorrectInstanceState"):
        b.ec2.start_instances(InstanceIds=[machine])
    b.ec2.terminate_instances(InstanceIds=[machine])
    await b.settle()
    assert b.state(machine) == "terminated"
    await b.settle(3600)
    with refused("InvalidInstanceID.NotFound"):
        b.describe(machine)
    assert (b.aws.instances, b.aws.volumes) == ({}, {})


@on_bench
async def test_one_bad_instance_fails_a_whole_termination(b):
    b.template()
    good, bad = await b.booted(), await b.booted()
    b.aws.faults.unterminable.add(bad)
    with refused("OperationNotPermitted"):
        b.ec2.terminate_instances(InstanceIds=[good, bad])
    with refused("InvalidInstanceID.NotFound"):
        b.ec2.terminate_instances(InstanceIds=[good, "i-0gone"])
    assert b.aws.live("ci").running == [good, bad]


@on_bench
async def test_spot_cannot_stop_and_its_interruption_breaks_no_promise(b):
    b.template()
    machine = await b.booted(market="spot")
    runner = await b.start_job(machine)
    with refused("UnsupportedOperation"):
        b.ec2.stop_instances(InstanceIds=[machine])
    b.aws.interrupt(machine)
    await b.settle()
    shown = b.describe(machine)
    assert shown["InstanceLifecycle"] == "spot"
    assert shown["StateReason"]["Code"] == "Server.SpotInstanceTermination"
    assert (runner.killed, b.broken) == (True, [])
