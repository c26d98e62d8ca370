import pytest

from hostler_pool.agent import protocol
from hostler_sim.aws import Image
from tests.sim.aws.bench import CONFIG, launched, on_bench, refused

IMAGES = {"big": 8.0}
DISK = {"VolumeSize": 100}


@on_bench
async def test_a_machine_takes_its_config_runs_one_job_and_tags_itself(b):
    b.template()
    machine = await b.booted()
    assert await b.status(machine) == "ready"
    b.hand_over(machine)
    await b.settle(2)
    [runner] = b.runners.started
    assert (runner.config, runner.version, runner.host.instance_id) == (CONFIG, "2.400.0", machine)
    assert b.aws.live("ci").parameters == []
    assert await b.status(machine) == "listening"
    runner.host.job_started(7, "acme")
    assert await b.status(machine) == "busy 0"
    runner.finish(7)
    ended = b.clock.now()
    assert await b.status(machine) == "exited 0 after a job"
    assert b.tags(machine)[protocol.FINISHED_TAG] == str(int(ended))

    record = b.aws.job_records[7]
    assert (record.instance_id, record.pool, record.source) == (machine, "linux", "cold")
    assert record.asked_at < record.agent_ran_at < record.config_read_at < record.started_at
    assert record.ended_at == ended
    assert b.aws.agent_operations == {"ssm:GetParameter", "ssm:DeleteParameter", "ec2:CreateTags"}
    assert b.violations == []


@on_bench
async def test_a_missing_parameter_starts_nothing_until_another_token_comes(b):
    b.template()
    machine = await b.booted()
    b.ssm.delete_parameter(Name=b.hand_over(machine))
    await b.settle(3600)
    assert (await b.status(machine), b.runners.started) == ("ready", [])
    assert b.aws.calls["GetParameter"] == 6
    b.hand_over(machine)
    await b.settle(2)
    assert len(b.runners.started) == 1


@on_bench
async def test_no_runner_starts_if_the_pool_wins_the_delete(b):
    def delete_after_the_read(service, operation, params, reply):
        if operation == "GetParameter":
            b.ssm.delete_parameter(Name=params["Name"])

    b.template()
    machine = await b.booted()
    b.aws.on_call = delete_after_the_read
    b.hand_over(machine)
    await b.settle()
    assert (await b.status(machine), b.runners.started) == ("ready", [])


@on_bench
async def test_agents_that_wake_together_are_throttled_and_all_get_through(b):
    b.template()
    b.aws.settings.buckets["PutParameter"] = (100, 100)
    machines = launched(b.fleet(40))
    await b.settle()
    for machine in machines:
        b.hand_over(machine)
    await b.settle(60)
    assert b.aws.throttles["DeleteParameter"] >= 25
    assert len(b.runners.started) == 40


@on_bench
async def test_kept_credentials_reach_only_their_own_parameter_and_finish_tag(b):
    b.template()
    mine, other = await b.booted(), await b.booted()
    ssm, ec2 = (b.aws.as_instance(mine).client(service) for service in ("ssm", "ec2"))
    own_name, other_name = b.hand_over(mine), b.hand_over(other)
    finish = [{"Key": protocol.FINISHED_TAG, "Value": "1"}]
    assert ssm.get_parameter(Name=own_name)["Parameter"]["Name"] == own_name
    ec2.create_tags(Resources=[mine], Tags=finish)
    for call in (
        lambda: ssm.get_parameter(Name=other_name),
        lambda: ssm.delete_parameter(Name=other_name),
        ssm.describe_parameters,
    ):
        with refused("AccessDeniedException"):
            call()
    for call in (
        lambda: ec2.create_tags(Resources=[other], Tags=finish),
        lambda: ec2.create_tags(Resources=[mine], Tags=[{"Key": protocol.DATA_ORDER}]),
        ec2.describe_instances,
    ):
        with refused("UnauthorizedOperation"):
            call()


@on_bench
async def test_xen_ignores_tags_and_takes_orders_by_command(b):
    b.template()
    machine = await b.booted("c4.2xlarge")
    token = b.hand_over(machine).rpartition("/")[2]
    await b.settle()
    assert b.runners.started == []
    invocation = b.send(machine, protocol.order_command({protocol.TOKEN_ORDER: token}))
    await b.settle(3)
    assert (invocation()["Status"], len(b.runners.started)) == ("Success", 1)


@on_bench(image_gb=IMAGES)
async def test_commands_need_a_booted_guest_and_wait_for_the_pull(b):
    b.template(docker_images=("big",))
    [machine] = launched(b.fleet())
    with refused("InvalidInstanceId"):
        b.send(machine, protocol.STATUS)
    await b.settle(60)
    invocation = b.send(machine, protocol.AWAIT_READY)
    with refused("InvocationDoesNotExist"):
        invocation()
    await b.settle(1)
    assert (invocation()["Status"], invocation()["ResponseCode"]) == ("InProgress", -1)
    await b.settle()
    assert (invocation()["Status"], invocation()["ResponseCode"]) == ("Success", 0)
    assert "ExecutionEndDateTime" not in invocation()


@pytest.mark.parametrize(("kind", "median"), [("c7i.2xlarge", 100), ("t3.medium", 184)])
@on_bench(image_gb=IMAGES, api_limits=False)
async def test_a_pull_is_bound_by_the_network_or_the_types_ebs(b, kind, median):
    b.template(docker_images=("big",))
    machines = launched(b.fleet(301, types=[kind]))
    await b.settle(900)
    boots = [b.aws.instances[machine].boot for machine in machines]
    pulls = sorted(boot.images_present_at - boot.agent_ran_at for boot in boots)
    assert pulls[150] == pytest.approx(median, rel=0.06)


@pytest.mark.parametrize(
    ("fault", "line"),
    [
        ("boot_failure_rate", "failed install: could not install docker"),
        ("user_script_failure_rate", "failed user_script: user_script exited with 1"),
        ("pull_failure_rate", "failed pull: could not pull big\nError response from daemon"),
        ("ready_check_failure_rate", "failed ready_check: ready_check exited with 1"),
    ],
)
@on_bench(image_gb=IMAGES)
async def test_a_failed_step_is_named_to_the_command_and_the_console(b, fault, line):
    setattr(b.aws.faults, fault, 1.0)
    b.template(docker_images=("big",), user_script="x", ready_check="x", final_types=("m7i.large",))
    machine = await b.booted("m7i.large")
    invocation = b.send(machine, protocol.AWAIT_READY)
    await b.settle(1)
    assert invocation()["Status"] == "Failed"
    assert invocation()["StandardOutputContent"].startswith(line)
    assert line.splitlines()[0] in b.ec2.get_console_output(InstanceId=machine)["Output"]


@pytest.mark.parametrize(("image", "reason"), [("typo", "no size"), ("huge", "no space left")])
@on_bench(image_gb={"huge": 9.0})
async def test_an_image_of_unknown_or_excessive_size_is_not_pulled(b, image, reason):
    b.template(docker_images=(image,))
    machine = await b.booted()
    assert await b.status(machine) == f"failed pull: could not pull {image}"
    assert reason in b.ec2.get_console_output(InstanceId=machine)["Output"]


@on_bench
async def test_a_hung_boot_never_registers_with_ssm(b):
    b.aws.faults.boot_hang_rate = 1.0
    b.template()
    machine = await b.booted()
    with refused("InvalidInstanceId"):
        b.send(machine, protocol.STATUS)
    assert "blocked" in b.ec2.get_console_output(InstanceId=machine)["Output"]


@on_bench
async def test_a_frozen_guest_neither_answers_nor_tags(b):
    b.template()
    machine = await b.booted()
    runner = await b.start_job(machine)
    b.aws.freeze(machine)
    runner.finish()
    invocation = b.send(machine, protocol.STATUS, TimeoutSeconds=30)
    await b.settle(30 + 3599)
    assert invocation()["Status"] == "InProgress"
    await b.settle(2)
    assert invocation()["Status"] == "TimedOut"
    assert protocol.FINISHED_TAG not in b.tags(machine)


@pytest.mark.parametrize("blocked", [False, True])
@on_bench
async def test_a_refused_runner_is_replaced_by_the_latest_if_that_can_be_fetched(b, blocked):
    b.aws.faults.runner_download_blocked = blocked
    b.aws.add_image(Image("ami-0old", runner_version="2.340.0"))
    b.template(image="ami-0old")
    machine = await b.booted()
    b.hand_over(machine)
    await b.settle()
    b.runners.started[0].host.runner_exited(7)
    await b.settle()
    versions = [runner.version for runner in b.runners.started]
    if blocked:
        assert versions == ["2.340.0"]
        assert (await b.status(machine)).startswith("failed runner_version: GitHub no longer")
    else:
        assert (versions, await b.status(machine)) == (["2.340.0", "2.400.0"], "listening")


async def warmed(b):
    b.template(data_disk=DISK, docker_images=("big",))
    machine = await b.booted("t3.medium", tags={"hostler:purpose": "stock"})
    assert await b.status(machine) == "preparing"
    b.order_data(machine, "wipe")
    sealed = b.send(machine, protocol.SEAL)
    await b.settle(600)
    assert sealed()["Status"] == "Success"
    return machine


@on_bench(image_gb=IMAGES)
async def test_a_stopped_machine_keeps_its_images_whatever_the_old_order_said(b):
    machine = await warmed(b)
    b.ec2.stop_instances(InstanceIds=[machine])
    await b.settle()
    b.ec2.modify_instance_attribute(InstanceId=machine, InstanceType={"Value": "g5.4xlarge"})
    b.ec2.start_instances(InstanceIds=[machine])
    await b.settle(30)
    await b.start_job(machine)
    record = b.aws.job_records[1]
    assert (record.source, record.images_present_at) == ("stopped", record.agent_ran_at)


@on_bench(image_gb=IMAGES)
async def test_a_sealed_machine_takes_no_token(b):
    b.hand_over(await warmed(b))
    await b.settle()
    assert b.runners.started == []


@on_bench(image_gb=IMAGES)
async def test_a_warm_volume_brings_its_images_to_a_new_machine(b):
    warmer = await warmed(b)
    volume = b.disk(warmer)["VolumeId"]
    b.ec2.detach_volume(VolumeId=volume)
    b.template("bare", data_disk=True, docker_images=("big",))
    machine = await b.booted(template="bare")
    b.ec2.attach_volume(VolumeId=volume, InstanceId=machine, Device=protocol.DATA_DEVICE)
    b.order_data(machine, "keep")
    await b.settle(10)
    await b.start_job(machine)
    assert b.aws.job_records[1].source == "volume"


@on_bench
async def test_a_blank_disk_cannot_be_kept(b):
    b.template(data_disk=DISK)
    machine = await b.booted()
    b.order_data(machine, "keep")
    await b.settle()
    assert (await b.status(machine)).startswith("failed disk:")
