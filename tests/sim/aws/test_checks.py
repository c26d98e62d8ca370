"""Each check is shown a planted fault, and the nearest behaviour that is allowed."""

import pytest

from hostler_sim.aws import Inventory
from tests.sim.aws.bench import OURS, on_bench

DISK = {"VolumeSize": 100}
POOL = ("ci", "linux")
DISRUPTIONS = {
    "stop": lambda b, machine: b.ec2.stop_instances(InstanceIds=[machine]),
    "terminate": lambda b, machine: b.ec2.terminate_instances(InstanceIds=[machine]),
    "reset": lambda b, machine: b.reset(machine),
    "detach": lambda b, machine: b.ec2.detach_volume(VolumeId=b.disk(machine)["VolumeId"]),
}


async def busy(b, kind="c7i.2xlarge"):
    b.template(data_disk=DISK)
    machine = await b.booted(kind)
    b.order_data(machine, "wipe")
    return machine, await b.start_job(machine)


@pytest.mark.parametrize("how", DISRUPTIONS)
@pytest.mark.parametrize(("seconds", "broken"), [(599, ["killed"]), (601, [])])
@on_bench
async def test_disrupting_a_job_is_caught_until_its_time_is_up(b, how, seconds, broken):
    b.aws.max_job_seconds[POOL] = 600
    machine, _ = await busy(b)
    await b.settle(seconds)
    DISRUPTIONS[how](b, machine)
    assert b.broken == broken


@pytest.mark.parametrize(
    ("mode", "allowed", "broken"),
    [
        ("wipe", False, []),
        ("keep", False, ["isolation"]),
        ("prune", False, ["isolation"]),
        ("prune", True, []),
    ],
)
@on_bench
async def test_a_trace_on_the_data_disk_is_caught_unless_the_pool_opts_in(b, mode, allowed, broken):
    if allowed:
        b.aws.prune_allowed.add(POOL)
    machine, runner = await busy(b, "g5.4xlarge")
    runner.finish()
    b.order_data(machine, mode)
    b.reset(machine)
    await b.settle()
    await b.start_job(machine, 2)
    assert b.broken == broken


@on_bench
async def test_a_second_job_without_a_reset_is_caught_on_every_disk(b):
    machine, runner = await busy(b, "g5.4xlarge")
    runner.host.job_ended(1)
    runner.host.job_started(2, "acme")
    disks = [b.disk(machine, device)["VolumeId"] for device in ("/dev/xvda", "/dev/sdf")]
    assert [violation.detail for violation in b.violations] == [
        f"job 2 can read what job 1 wrote on {disk}"
        for disk in (*disks, f"the instance store of {machine}")
    ]


@on_bench
async def test_a_clean_machine_that_serves_a_second_scope_is_caught(b):
    b.template()
    machine = await b.booted()
    (await b.start_job(machine, 1, "acme")).finish()
    b.reset(machine)
    await b.settle()
    await b.start_job(machine, 2, "rival")
    [violation] = b.violations
    assert violation.promise == "isolation"
    assert violation.detail == f"{machine} served acme, then rival"


@on_bench
async def test_the_cap_counts_stock_only_once_it_has_been_started(b):
    b.aws.limits[POOL] = 2
    b.template()
    first = await b.booted()
    b.fleet()
    stock = await b.booted(tags={"hostler:purpose": "stock"})
    b.ec2.stop_instances(InstanceIds=[stock])
    b.ec2.terminate_instances(InstanceIds=[first])
    await b.booted()
    assert b.broken == []
    b.ec2.start_instances(InstanceIds=[stock])
    assert b.broken == ["cap"]
    b.fleet()
    assert b.broken == ["cap", "cap"]


@pytest.mark.parametrize(
    ("tags", "path", "leaks"), [({"team": "web"}, "/web/key", 5), (OURS, "/hostler/ci/i-0/t", 0)]
)
@on_bench
async def test_touching_what_is_foreign_is_caught_and_what_is_stale_is_not(b, tags, path, leaks):
    machine, volume = b.aws.plant_instance(tags), b.aws.plant_volume(tags)
    b.aws.plant_template("old", tags)
    b.aws.plant_parameter(path)
    assert b.state(machine) == "running"
    if not leaks:
        assert b.aws.live("ci") == Inventory([machine], [], [volume], [path], ["old"])
    b.tag(machine, OURS)
    b.ec2.terminate_instances(InstanceIds=[machine])
    b.ec2.delete_volume(VolumeId=volume)
    b.ec2.delete_launch_template(LaunchTemplateName="old")
    b.ssm.delete_parameters(Names=[path])
    assert b.broken == ["leak"] * leaks
    assert b.aws.live("ci") == Inventory([], [], [], [], [])
