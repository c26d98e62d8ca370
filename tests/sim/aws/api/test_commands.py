from hostler_pool.agent import protocol
from hostler_pool.agent.linux import commands as linux
from tests.sim.aws.bench import (
    launched,
    on_bench,
    refused,
)

IMAGES = {"big": 8.0}


@on_bench(image_gb=IMAGES)
async def test_commands_need_a_booted_guest_and_wait_for_the_pull(b):
    b.template(docker_images=("big",))
    [machine] = launched(b.fleet())
    with refused("InvalidInstanceId"):
        b.send(machine, linux.STATUS)
    await b.settle(60)
    invocation = b.send(machine, linux.AWAIT_READY)
    with refused("InvocationDoesNotExist"):
        invocation()
    await b.settle(1)
    assert (invocation()["Status"], invocation()["ResponseCode"]) == ("InProgress", -1)
    await b.settle()
    assert (invocation()["Status"], invocation()["ResponseCode"]) == ("Success", 0)
    assert "ExecutionEndDateTime" not in invocation()


@on_bench
async def test_a_hung_boot_never_registers_with_ssm(b):
    b.aws.faults.boot_hang_rate = 1.0
    b.template()
    machine = await b.booted()
    with refused("InvalidInstanceId"):
        b.send(machine, linux.STATUS)
    assert "blocked" in b.ec2.get_console_output(InstanceId=machine)["Output"]


@on_bench
async def test_a_frozen_guest_neither_answers_nor_tags(b):
    b.template()
    machine = await b.booted()
    runner = await b.start_job(machine)
    b.aws.freeze(machine)
    runner.finish()
    invocation = b.send(machine, linux.STATUS, TimeoutSeconds=30)
    await b.settle(30 + 3599)
    assert invocation()["Status"] == "InProgress"
    await b.settle(2)
    assert invocation()["Status"] == "TimedOut"
    assert protocol.FINISHED_TAG not in b.tags(machine)


def progress(invocation):
    reply = invocation()
    return reply["Status"], reply["StatusDetails"]


@on_bench
async def test_an_undelivered_command_is_in_progress_until_both_timeouts_have_passed(b):
    b.template()
    machine = await b.booted()
    b.aws.faults.undelivered_rate = 1.0
    invocation = b.send(machine, linux.STATUS, run_seconds=100, TimeoutSeconds=30)
    await b.settle(129)
    assert progress(invocation) == ("InProgress", "Delayed")
    await b.settle(2)
    assert progress(invocation) == ("TimedOut", "DeliveryTimedOut")
    b.aws.settings.spaced_status_details = True
    assert progress(invocation) == ("TimedOut", "Delivery Timed Out")


@on_bench
async def test_only_a_live_guest_enforces_the_execution_timeout(b):
    b.template(data_disk=True)  # it prepares until it is given a disk
    live, frozen = await b.booted(), await b.booted()
    first, second = (
        b.send(each, linux.AWAIT_READY, run_seconds=20, TimeoutSeconds=60)
        for each in (live, frozen)
    )
    await b.settle(5)
    b.aws.freeze(frozen)
    await b.settle(20)
    assert progress(first) == ("TimedOut", "ExecutionTimedOut")
    assert progress(second) == ("InProgress", "InProgress")
    await b.settle(60)
    assert progress(second) == ("TimedOut", "DeliveryTimedOut")
    with refused("InvalidParameters"):
        b.send(live, linux.STATUS, run_seconds=0)


@on_bench
async def test_commands_sent_soon_after_a_reset_are_accepted_and_never_run(b):
    b.aws.faults.deaf_after_reset_seconds = 400
    b.template()
    machine = await b.booted()
    b.reset(machine)
    during = b.send(machine, linux.STATUS)
    await b.settle()
    after = b.send(machine, linux.STATUS)
    await b.settle(400)
    assert progress(during) == progress(after) == ("InProgress", "Delayed")
    assert await b.status(machine) == "ready"


@on_bench
async def test_a_node_that_still_seems_online_gets_the_commands_that_have_not_expired(b):
    b.aws.settings.ssm_online_seconds = 300
    b.template()
    machine = await b.booted()
    b.reset(machine)
    expired, patient = (b.send(machine, linux.STATUS, TimeoutSeconds=wait) for wait in (30, 600))
    await b.settle()
    assert (progress(expired), progress(patient)) == (
        ("InProgress", "Delayed"),
        ("Success", "Success"),
    )
