import contextlib
import json

import pytest
from botocore.exceptions import ClientError
from hypothesis import given, settings
from hypothesis import strategies as st

from hostler_sim import virtual_time
from hostler_sim.aws.shapes import MalformedReply, validate_reply
from hostler_sim.world import World
from tests.sim.aws.bench import OURS, Bench, launched, on_bench, pairs, refused

TAGS = st.dictionaries(st.sampled_from("ab"), st.sampled_from(["x", "y", "xy"]))


def put(b, name, value="v", **extra):
    return b.ssm.put_parameter(Name=name, Value=value, Type="SecureString", **extra)


@on_bench
async def test_put_parameter_allows_three_calls_a_second(b):
    for second in range(2):
        for n in range(3):
            put(b, f"/p/{second}/{n}")
        with refused("ThrottlingException"):
            put(b, "/p/extra")
        await b.settle(1)
    assert (b.aws.calls["PutParameter"], b.aws.throttles) == (8, {"PutParameter": 2})


@on_bench
async def test_launches_draw_on_a_bucket_of_instances_even_in_a_stockout(b):
    b.template()
    b.aws.faults.stockouts.add(("*", "*", "*"))
    b.fleet(1000)
    await b.settle(5)
    with refused("RequestLimitExceeded"):
        b.fleet(11)
    assert len(b.fleet(10)["Errors"]) == 1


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
    ("tags", "code"),
    [
        ({"k": "v" * 257}, "InvalidParameterValue"),
        ({"k" * 128: "v"}, "InvalidParameterValue"),
        ({"aws:mine": "v"}, "InvalidParameterValue"),
        ({"not/in metadata": "v"}, "InvalidParameterValue"),
        ({f"k{n}": "v" for n in range(48)}, "TagLimitExceeded"),
    ],
)
@on_bench
async def test_an_illegal_tag_is_refused(b, tags, code):
    b.template()
    machine = await b.booted()
    with refused(code):
        b.tag(machine, tags)
    assert b.tags(machine) == {**OURS, "Name": "runner"}


@settings(max_examples=15)
@given(st.lists(st.tuples(TAGS, TAGS, st.sampled_from("ab")), max_size=30))
def test_paged_filters_find_exactly_what_matches_after_any_retagging(changes):
    async def main(clock):
        b = Bench(clock, World(api_limits=False))
        truth = {}
        for planted, added, removed in changes:
            machine = b.aws.plant_instance(planted)
            b.tag(machine, added)
            b.ec2.delete_tags(Resources=[machine], Tags=[{"Key": removed, "Value": "y"}])
            truth[machine] = dict((planted | added).items() - {(removed, "y")})
        for name, values, wanted in (
            ("tag:a", ["x", "y"], lambda tags: tags.get("a") in ("x", "y")),
            ("tag:b", ["x*"], lambda tags: tags.get("b") in ("x", "xy")),
            ("tag-key", ["a"], lambda tags: "a" in tags),
        ):
            pages = b.ec2.get_paginator("describe_instances").paginate(
                Filters=[{"Name": name, "Values": values}], MaxResults=5
            )
            found = pages.search("Reservations[].Instances[].InstanceId")
            assert sorted(found) == sorted(i for i, tags in truth.items() if wanted(tags))

    virtual_time.run(main)


@on_bench
async def test_a_listing_past_its_limits_is_refused(b):
    with refused("FilterLimitExceeded"):
        b.ec2.describe_instances(Filters=[{"Name": "instance-id", "Values": ["i-0"] * 201}])
    with refused("InvalidParameterCombination"):
        b.ec2.describe_instances(InstanceIds=["i-0"], MaxResults=5)
    with refused("InvalidParameterValue"):
        b.ec2.describe_instances(Filters=[{"Name": "colour", "Values": ["red"]}])


@on_bench(api_limits=False)
async def test_parameter_store_keeps_its_rules(b):
    put(b, "/p/a", "v" * 4096)
    assert b.ssm.get_parameter(Name="/p/a")["Parameter"]["Value"] != "v" * 4096
    with refused("ParameterAlreadyExists"):
        put(b, "/p/a")
    for name, extra in (
        ("/p/b", {"value": "v" * 4097}),
        ("/aws/b", {}),
        ("/p/a", {"Overwrite": True, "Tags": pairs({"k": "v"})}),
    ):
        with refused("ValidationException"):
            put(b, name, **extra)
    with refused("ValidationException"):
        b.ssm.delete_parameters(Names=[f"/p/{n}" for n in range(11)])
    reply = b.ssm.delete_parameters(Names=["/p/a", "/p/b"])
    assert (reply["DeletedParameters"], reply["InvalidParameters"]) == (["/p/a"], ["/p/b"])
    with refused("TooManyUpdates"):
        put(b, "/p/a")
    await b.settle(31)
    put(b, "/p/a")
    for n in range(9999):
        b.aws.plant_parameter(f"/other/{n}")
    with refused("ParameterLimitExceeded"):
        put(b, "/p/c")


@on_bench
async def test_parameters_are_listed_by_path_in_pages(b):
    ours = [f"/hostler/ci/i-{n:02}/t" for n in range(25)]
    for name in (*ours, "/hostler/ci2/i-0/t"):
        b.aws.plant_parameter(name)
    for option, names in (("Recursive", ours), ("OneLevel", [])):
        pages = b.ssm.get_paginator("describe_parameters").paginate(
            ParameterFilters=[{"Key": "Path", "Option": option, "Values": ["/hostler/ci"]}]
        )
        assert list(pages.search("Parameters[].Name")) == names


@on_bench
async def test_the_catalogue_describes_images_types_and_prices(b):
    path = "/aws/service/canonical/ubuntu/server/24.04/stable/current/arm64/hvm/ebs-gp3/ami-id"
    by_name = {"Filters": [{"Name": "name", "Values": ["ubuntu/*-arm64-*"]}]}
    [image] = b.ec2.describe_images(Owners=["099720109477"], **by_name)["Images"]
    assert image["ImageId"] == b.ssm.get_parameter(Name=path)["Parameter"]["Value"]
    assert (image["Architecture"], image["RootDeviceName"]) == ("arm64", "/dev/sda1")
    assert b.ec2.describe_images(Owners=["self"], **by_name)["Images"] == []

    [metal] = b.ec2.describe_instance_types(InstanceTypes=["c5.metal"])["InstanceTypes"]
    assert (metal["BareMetal"], "Hypervisor" in metal) == (True, False)
    offerings = b.ec2.describe_instance_type_offerings(
        LocationType="availability-zone", Filters=[{"Name": "instance-type", "Values": ["g5.*"]}]
    )["InstanceTypeOfferings"]
    assert [offering["Location"][-1] for offering in offerings] == ["a", "b", "c"]

    term = {"Type": "TERM_MATCH", "Field": "instanceType", "Value": "g5.4xlarge"}
    reply = b.aws.client("pricing").get_products(ServiceCode="AmazonEC2", Filters=[term])
    [offer] = json.loads(reply["PriceList"][0])["terms"]["OnDemand"].values()
    [dimension] = offer["priceDimensions"].values()
    assert float(dimension["pricePerUnit"]["USD"]) == 1.624


@pytest.mark.parametrize("volume", [{"Colour": "red"}, {"Size": "8"}, {"State": "asleep"}])
def test_a_reply_outside_botocores_model_is_noticed(volume):
    with pytest.raises(MalformedReply):
        validate_reply("ec2", "DescribeVolumes", {"Volumes": [volume]})


def test_a_seed_replays_its_ids_timings_and_faults():
    def history(seed):
        async def main(clock):
            b = Bench(clock, World(), seed)
            b.template()
            b.aws.faults.error_rate = b.aws.faults.boot_hang_rate = 0.3
            machines = []
            for _ in range(20):
                with contextlib.suppress(ClientError):
                    machines += launched(b.fleet())
            await b.settle()
            return [(machine, b.aws.instances[machine].boot.agent_ran_at) for machine in machines]

        return virtual_time.run(main)

    assert history(1) == history(1) != history(2)
    assert 5 < len(history(1)) < 20
