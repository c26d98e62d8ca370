import pytest

from tests.sim.aws.bench import (
    launched,
    on_bench,
    refused,
)


@on_bench
async def test_a_broken_default_key_ends_launches_and_starts_with_its_reason(b):
    b.template(data_disk={"VolumeSize": 100, "Encrypted": True})
    stopped = await b.booted()
    b.ec2.stop_instances(InstanceIds=[stopped])
    await b.settle()
    b.aws.faults.broken_default_key = True
    b.ec2.start_instances(InstanceIds=[stopped])
    [new] = launched(b.fleet())
    await b.settle(15)
    assert b.state(new) == "shutting-down"
    await b.settle()
    assert (b.state(stopped), b.state(new)) == ("stopped", "terminated")
    assert b.state_reason(stopped) == b.state_reason(new) == "Client.InvalidKMSKey.InvalidState"
    assert "KMS key" in b.describe(new)["StateReason"]["Message"]


@pytest.mark.parametrize("terminated", [False, True])
@on_bench
async def test_a_forgotten_instance_and_its_disks_are_unknown(b, terminated):
    b.template()
    machine = await b.booted()
    if terminated:
        b.ec2.terminate_instances(InstanceIds=[machine])
        await b.settle()
    b.aws.forget(machine)
    await b.settle(2 * 3600)
    with refused("InvalidInstanceID.NotFound"):
        b.describe(machine)
    assert (b.aws.volumes, b.violations) == ({}, [])


@on_bench
async def test_a_job_that_reboots_its_machine_leaves_a_used_root_and_no_failed_boot(b):
    b.template()
    machine = await b.booted()
    runner = await b.start_job(machine)
    b.aws.reboot(machine)
    await b.settle()
    assert runner.killed
    assert (await b.status(machine)).endswith("has already run a runner after a job")
    assert (b.aws.instance_failures, b.violations) == ({}, [])


@pytest.mark.parametrize(("market", "state"), [("on-demand", "stopped"), ("spot", "terminated")])
@on_bench
async def test_a_guest_can_power_itself_off(b, market, state):
    b.template()
    machine = await b.booted(market=market)
    b.aws.halt(machine)
    await b.settle()
    assert (b.state(machine), b.state_reason(machine)) == (
        state,
        "Client.InstanceInitiatedShutdown",
    )
