import pytest

from hostler_pool.agent.linux import commands as linux
from tests.sim.aws.bench import (
    on_bench,
    refused,
)

ROOT = "/dev/xvda"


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
        b.send(machine, linux.STATUS)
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


@pytest.mark.parametrize(
    ("fault", "ending"), [("reset_failure_rate", ""), ("reset_detached_rate", "-detached")]
)
@on_bench
async def test_a_reset_is_failing_before_it_has_failed(b, fault, ending):
    b.template()
    machine = await b.booted()
    setattr(b.aws.faults, fault, 1.0)
    task, states = b.reset(machine), {}
    for _ in range(60):
        await b.settle(4)
        states[b.task_state(task)] = None
    assert list(states) == ["in-progress", f"failing{ending}", f"failed{ending}"]


@on_bench
async def test_settings_give_the_other_readings_of_a_reset(b):
    b.aws.settings.reset_limit = 1
    b.aws.settings.pending_during_reset = b.aws.settings.new_root_inherits_deletion = True
    b.template()
    first, second = await b.booted(), await b.booted()
    b.reset(first)
    with refused("ResourceLimitExceeded"):
        b.reset(second)
    assert b.state(first) == "pending"
    await b.settle()
    assert (b.state(first), b.disk(first, ROOT)["DeleteOnTermination"]) == ("running", True)
    b.reset(second)
