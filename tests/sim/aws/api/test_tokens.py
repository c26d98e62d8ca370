import pytest
from botocore.exceptions import ReadTimeoutError

from tests.sim.aws.bench import (
    launched,
    on_bench,
    refused,
)


@on_bench
async def test_a_client_token_replays_a_lost_reply_and_refuses_a_changed_request(b):
    b.template()
    b.aws.lose_next_reply("CreateFleet")
    with pytest.raises(ReadTimeoutError):
        b.fleet(ClientToken="a")
    assert launched(b.fleet(ClientToken="a")) == b.aws.live("ci").running
    with refused("IdempotentParameterMismatch"):
        b.fleet(market="spot", ClientToken="a")
    with refused("InvalidParameterValue"):
        b.fleet(ClientToken="a" * 65)
    await b.settle()
    b.ec2.terminate_instances(InstanceIds=b.aws.live("ci").running)
    await b.settle(23 * 3600)
    with refused("IdempotentInstanceTerminated"):
        b.fleet(ClientToken="a")


@on_bench
async def test_a_token_that_met_a_stockout_stays_empty_but_is_new_in_another_zone(b):
    b.template()
    b.aws.faults.stockouts.add(("*", "*", "*"))
    b.fleet(ClientToken="a")
    b.aws.heal()
    assert launched(b.fleet(ClientToken="a")) == []
    assert len(launched(b.fleet(subnets=["subnet-0b"], ClientToken="a"))) == 1


@pytest.mark.parametrize("shown", [False, True])
@on_bench
async def test_an_instance_is_found_by_its_fleets_token_only_if_so_set(b, shown):
    b.aws.settings.instances_show_fleet_token = shown
    b.template()
    await b.booted(ClientToken="a")
    reply = b.ec2.describe_instances(Filters=[{"Name": "client-token", "Values": ["a"]}])
    assert len(reply["Reservations"]) == int(shown)
