import pytest

from hostler_pool.agent import protocol
from tests.sim.aws.bench import launched, on_bench, refused

ROOT = "/dev/xvda"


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


@on_bench
async def test_attaching_checks_state_zone_and_device_and_outlives_the_instance(b):
    b.template()
    volume, other = (b.aws.plant_volume({"hostler:deployment": "ci"}) for _ in range(2))

    def attach(machine, volume=volume, device="/dev/sdf"):
        return b.ec2.attach_volume(VolumeId=volume, InstanceId=machine, Device=device)

    with refused("InvalidVolume.ZoneMismatch"):
        attach(await b.booted(subnets=["subnet-0b"]))
    [machine] = launched(b.fleet())
    await b.settle(3)
    with refused("IncorrectState"):
        attach(machine)
    await b.settle()
    assert attach(machine)["State"] == "attaching"
    with refused("VolumeInUse"):
        attach(machine, device="/dev/sdg")
    with refused("InvalidParameterValue"):
        attach(machine, other)
    with refused("VolumeInUse"):
        b.ec2.delete_volume(VolumeId=volume)
    b.aws.faults.attach_hang_rate = 1.0
    attach(machine, other, "/dev/sdg")
    await b.settle()
    assert [b.disk(machine, d)["Status"] for d in ("/dev/sdf", "/dev/sdg")] == [
        "attached",
        "attaching",
    ]
    b.ec2.terminate_instances(InstanceIds=[machine])
    await b.settle()
    assert b.aws.live("ci").volumes == [volume, other]


@pytest.mark.parametrize("flagged", [False, True])
@on_bench
async def test_a_replacement_root_is_untagged_and_leaks_unless_flagged(b, flagged):
    b.template()
    machine = await b.booted()
    old = b.disk(machine, ROOT)["VolumeId"]
    task = b.reset(machine)
    with refused("IncorrectInstanceState"):
        b.reset(machine)
    await b.settle(3)
    assert b.task_state(task) == "in-progress"
    await b.settle()
    new = b.disk(machine, ROOT)["VolumeId"]
    assert (b.task_state(task), list(b.aws.volumes)) == ("succeeded", [new])
    assert new != old
    assert "Tags" not in b.ec2.describe_volumes(VolumeIds=[new])["Volumes"][0]
    if flagged:
        mapping = {"DeviceName": ROOT, "Ebs": {"DeleteOnTermination": True}}
        b.ec2.modify_instance_attribute(InstanceId=machine, BlockDeviceMappings=[mapping])
    b.ec2.terminate_instances(InstanceIds=[machine])
    await b.settle()
    assert b.aws.live("ci").volumes == ([] if flagged else [new])


@on_bench
async def test_a_reset_succeeds_before_its_agent_runs(b):
    b.aws.settings.listing_lag_seconds = 0
    b.template()
    machine = await b.booted()
    (await b.start_job(machine)).finish()
    asked, task = b.clock.now(), b.reset(machine)
    while b.task_state(task) != "succeeded":
        await b.settle(0.5)
    task_seconds = b.clock.now() - asked
    await b.settle()
    await b.start_job(machine, 2)
    record = b.aws.job_records[2]
    assert (record.source, b.broken) == ("reused", [])
    assert task_seconds / (record.agent_ran_at - asked) == pytest.approx(0.85, abs=0.01)


@on_bench
async def test_a_failed_reset_boots_the_used_root_which_starts_no_second_runner(b):
    b.aws.faults.reset_failure_rate = 1.0
    b.template()
    machine = await b.booted()
    (await b.start_job(machine)).finish()
    task = b.reset(machine)
    await b.settle()
    b.hand_over(machine)
    await b.settle()
    assert (b.task_state(task), len(b.runners.started)) == ("failed", 1)
    assert await b.status(machine) == (
        "failed config: this root volume has already run a runner after a job"
    )


@pytest.mark.parametrize(
    ("fault", "before", "after", "left"),
    [
        ("reset_hang_rate", "in-progress", "failed", 0),
        ("reset_detached_rate", "failed-detached", "failed-detached", 1),
    ],
)
@on_bench
async def test_terminating_after_a_bad_reset(b, fault, before, after, left):
    setattr(b.aws.faults, fault, 1.0)
    b.template()
    machine = await b.booted()
    task = b.reset(machine)
    await b.settle()
    assert b.task_state(task) == before
    with refused("InvalidInstanceId"):
        b.send(machine, protocol.STATUS)
    b.ec2.terminate_instances(InstanceIds=[machine])
    await b.settle()
    assert (b.task_state(task), len(b.aws.live("ci").volumes)) == (after, left)


@pytest.mark.parametrize("options", [{"kind": "c5.metal"}, {"market": "spot"}])
@on_bench
async def test_metal_and_spot_cannot_be_reset(b, options):
    b.template()
    machine = await b.booted(**options)
    with refused("UnsupportedOperation"):
        b.reset(machine)


@on_bench
async def test_an_instances_earlier_resets_stay_listed_and_its_newest_lags(b):
    b.template()
    machine, other = await b.booted(), await b.booted()

    def listed():
        mine = [{"Name": "instance-id", "Values": [machine]}]
        tasks = b.ec2.describe_replace_root_volume_tasks(Filters=mine)["ReplaceRootVolumeTasks"]
        return {task["ReplaceRootVolumeTaskId"]: task["TaskState"] for task in tasks}

    first = b.reset(machine)
    b.reset(other)
    await b.settle(7200)
    second = b.reset(machine)
    assert listed() == {first: "succeeded"}
    await b.settle(3)
    assert listed() == {first: "succeeded", second: "in-progress"}
    b.ec2.terminate_instances(InstanceIds=[machine])
    await b.settle(7200)
    assert listed() == {}
