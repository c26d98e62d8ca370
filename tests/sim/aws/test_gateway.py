import pytest
from botocore.exceptions import EndpointConnectionError

from tests.sim.aws.bench import (
    on_bench,
    refused,
)


@on_bench
async def test_dry_runs_denials_and_injected_failures_change_nothing(b):
    b.template()
    with refused("DryRunOperation"):
        b.fleet(DryRun=True)
    b.aws.fail_next("CreateFleet", "Unavailable", times=2)
    for _ in range(2):
        with refused("Unavailable"):
            b.fleet()
    b.aws.faults.denied |= {"CreateFleet", "GetProducts"}
    with refused("UnauthorizedOperation"):
        b.fleet(DryRun=True)
    with refused("AccessDeniedException"):
        b.aws.client("pricing").get_products(ServiceCode="AmazonEC2")
    with refused("NotSimulated"):
        b.ec2.describe_vpcs()
    assert b.aws.instances == {}


@pytest.mark.parametrize(
    ("service", "operation", "params", "codes"),
    [
        (
            "ec2",
            "DescribeVolumes",
            {},
            "UnauthorizedOperation InvalidParameterValue RequestLimitExceeded",
        ),
        (
            "ssm",
            "DescribeParameters",
            {},
            "AccessDeniedException ValidationException ThrottlingException",
        ),
        ("sts", "GetCallerIdentity", {}, "AccessDenied ValidationError Throttling"),
    ],
)
@on_bench
async def test_a_refusal_has_its_services_code_and_lasts_until_healed(
    b, service, operation, params, codes
):
    for refusal, code in zip(("denied", "invalid", "throttled"), codes.split(), strict=True):
        b.aws.faults.refused[operation] = refusal
        await b.settle(3600)
        with refused(code):
            b.aws.call(service, operation, params)
    b.aws.heal()
    assert b.aws.call(service, operation, params)


@on_bench
async def test_an_outage_stops_the_controller_but_not_an_agent_or_a_person(b):
    b.template()
    machine = await b.booted()
    b.hand_over(machine)
    b.aws.faults.refused["*"] = "unreachable"
    with pytest.raises(EndpointConnectionError):
        b.ec2.terminate_instances(InstanceIds=[machine])
    with pytest.raises(EndpointConnectionError):
        b.aws.call("ssm", "DescribeParameters", {})
    await b.settle(5)
    assert len(b.runners.started) == 1
    assert b.aws.as_administrator().client("ec2").describe_instances()["Reservations"]
    assert "DescribeInstances" not in b.aws.attempts
