import pytest
from botocore.exceptions import EndpointConnectionError

from tests.sim.aws.bench import (
    on_bench,
)


@on_bench
async def test_each_answer_is_recorded_and_a_success_ends_a_streak(b):
    b.template()
    began = b.clock.now()
    b.aws.faults.stockouts.add(("*", "*", "*"))
    b.fleet()
    await b.settle(10)
    b.aws.faults.refused["CreateFleet"] = "unreachable"
    with pytest.raises(EndpointConnectionError):
        b.fleet()
    streak = b.aws.failing["CreateFleet"]
    assert (streak.since, streak.last_at, streak.tries) == (began, began + 10, 2)
    b.aws.heal()
    b.fleet()
    codes = [attempt.code for attempt in b.aws.attempts["CreateFleet"]]
    assert (codes, b.aws.failing) == (["InsufficientInstanceCapacity", "unreachable", ""], {})


@on_bench(api_limits=False)
async def test_only_recent_attempts_are_kept(b):
    b.aws.settings.validate_replies = False
    for _ in range(5001):
        b.aws.call("sts", "GetCallerIdentity", {})
    assert len(b.aws.attempts["GetCallerIdentity"]) == 5000


@pytest.mark.parametrize(
    ("fault", "value", "reason"),
    [
        (
            "ended_at_launch",
            {("*", "us-east-1a", "*"): "Client.InternalError"},
            "Client.InternalError",
        ),
        ("failing_boots", {("*", "us-east-1a", "*")}, "install: could not install docker"),
        ("hanging_boots", {("*", "us-east-1a", "*")}, "boot hung"),
        ("isolated_subnets", {"subnet-0a"}, "isolated subnet"),
    ],
)
@on_bench
async def test_a_fault_of_one_zone_fails_only_its_instances(b, fault, value, reason):
    setattr(b.aws.faults, fault, value)
    b.template()
    bad, good = await b.booted(), await b.booted(subnets=["subnet-0b"])
    assert {id: each.reason for id, each in b.aws.instance_failures.items()} == {bad: reason}
    assert await b.status(good) == "ready"
