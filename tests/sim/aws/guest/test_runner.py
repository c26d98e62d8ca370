import pytest

from hostler_sim.aws import Image
from tests.sim.aws.bench import (
    on_bench,
)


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


@pytest.mark.parametrize(
    ("blocked", "version", "line"),
    [(False, "2.400.0", "ready again"), (True, "2.332.0", "failed runner_version: runner 2.332.0")],
)
@on_bench
async def test_a_runner_too_old_to_report_a_refusal_is_replaced_first(b, blocked, version, line):
    b.aws.faults.runner_download_blocked = blocked
    b.aws.add_image(Image("ami-0old", runner_version="2.332.0"))
    b.template(image="ami-0old")
    machine = await b.booted()
    b.hand_over(machine)
    await b.settle()
    [runner] = b.runners.started
    runner.host.runner_exited(0)
    assert runner.version == version
    assert (await b.status(machine)).startswith(line)


@on_bench
async def test_the_updated_runner_takes_the_next_token_if_the_refusal_killed_the_config(b):
    b.aws.add_image(Image("ami-0old", runner_version="2.340.0"))
    b.template(image="ami-0old")
    machine = await b.booted()
    b.hand_over(machine)
    for code in (7, 0):
        await b.settle()
        b.runners.started[-1].host.runner_exited(code)
    await b.start_job(machine)
    assert [each.version for each in b.runners.started] == ["2.340.0", "2.400.0", "2.400.0"]
