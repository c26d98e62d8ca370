from hypothesis import given, settings
from hypothesis import strategies as st

from hostler_sim import virtual_time
from hostler_sim.world import World
from tests.sim.aws.bench import (
    Bench,
    on_bench,
    refused,
)

TAGS = st.dictionaries(st.sampled_from("ab"), st.sampled_from(["x", "y", "xy"]))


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
