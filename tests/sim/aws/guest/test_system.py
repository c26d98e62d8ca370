import pytest

from hostler_pool.agent import protocol
from tests.sim.aws.bench import (
    on_bench,
)


async def after_an_idle_runner(b):
    b.template()
    machine = await b.booted()
    b.hand_over(machine)
    await b.settle()
    b.runners.started[0].host.runner_exited(0)
    await b.settle()
    return machine


@pytest.mark.parametrize("by_command", [False, True])
@on_bench
async def test_a_machine_whose_runner_took_no_job_takes_another_token(b, by_command):
    machine = await after_an_idle_runner(b)
    assert await b.status(machine) == "ready again: its runner exited 0 without a job"
    assert protocol.FINISHED_TAG in b.tags(machine)
    assert b.aws.calls["GetParameter"] == 1
    b.hand_over(machine, by_command)
    await b.settle()
    b.runners.started[1].host.job_started(1, "acme")
    b.runners.started[1].finish()
    assert (await b.status(machine), b.violations) == ("exited 0 after a job", [])


@on_bench
async def test_a_machine_whose_runner_took_no_job_reboots_as_an_unused_one(b):
    machine = await after_an_idle_runner(b)
    b.aws.reboot(machine)
    await b.settle()
    assert (await b.status(machine)).split()[0] == "ready"


@on_bench
async def test_the_released_agent_starts_no_second_runner(b):
    b.aws.settings.released_agent = True
    machine = await after_an_idle_runner(b)
    b.hand_over(machine)
    await b.settle()
    assert (await b.status(machine), len(b.runners.started)) == ("exited 0", 1)


@on_bench
async def test_the_next_token_does_not_wait_for_a_throttled_finish_tag(b):
    b.template()
    machine = await b.booted()
    b.hand_over(machine)
    await b.settle()
    b.aws.settings.buckets["CreateTags"] = (0, 0)
    b.runners.started[0].host.runner_exited(0)
    b.hand_over(machine, by_command=True)
    await b.settle(5)
    assert (len(b.runners.started), protocol.FINISHED_TAG in b.tags(machine)) == (2, False)
