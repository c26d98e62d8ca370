import pytest

from hostler_pool.agent import protocol
from hostler_pool.agent.linux import commands as linux
from tests.sim.aws.bench import (
    on_bench,
)


@pytest.mark.parametrize(("released", "line"), [(False, "busy 100"), (True, "busy")])
@on_bench
async def test_status_gives_the_age_of_the_job(b, released, line):
    b.aws.settings.released_agent = released
    b.template()
    machine = await b.booted()
    b.aws.settings.released_agent = not released  # a machine keeps the agent of its launch
    await b.start_job(machine)
    await b.settle(100)
    assert await b.status(machine) == line


@pytest.mark.parametrize(
    ("command", "line"),
    [
        (linux.STATUS, "preparing\n"),
        (linux.AWAIT_READY, "ready\n"),
        (linux.SEAL, "ready\n"),
    ],
    ids=["status", "await-ready", "seal"],
)
@on_bench
async def test_an_order_can_precede_a_command_and_both_can_be_repeated(b, command, line):
    b.template(data_disk={"VolumeSize": 100})
    machine = await b.booted()
    orders = {protocol.DATA_ORDER: linux.data_order(b.disk(machine)["VolumeId"], "wipe")}
    for expected in (line, "ready\n"):
        invocation = b.send(machine, f"{linux.order_command(orders)} && {command}")
        await b.settle(5)
        assert (invocation()["Status"], invocation()["StandardOutputContent"]) == (
            "Success",
            expected,
        )
