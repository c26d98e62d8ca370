from hostler_pool.agent import protocol
from tests.sim.aws.bench import (
    on_bench,
    refused,
)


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
async def test_an_agent_outlasts_a_short_delay_in_its_parameters_tags(b):
    b.aws.settings.parameter_tag_delay_seconds = 1.5
    b.template()
    b.hand_over(await b.booted())
    await b.settle(10)
    assert (b.aws.calls["GetParameter"] > 1, len(b.runners.started)) == (True, 1)
