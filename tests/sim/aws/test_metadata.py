from hypothesis import given, settings
from hypothesis import strategies as st

from hostler_sim import virtual_time
from hostler_sim.world import World
from tests.sim.aws.bench import (
    OURS,
    Bench,
    launched,
    on_bench,
)


@on_bench
async def test_a_tag_reaches_the_agent_after_the_delay(b):
    b.aws.settings.metadata_tag_delay_seconds = 60
    b.template()
    b.hand_over(await b.booted())
    await b.settle(59)
    assert b.runners.started == []
    await b.settle(3)
    assert len(b.runners.started) == 1


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["x", "y", None]), min_size=1, max_size=12))
def test_delayed_changes_made_in_one_instant_show_in_their_order(values):
    async def change(clock):
        b = Bench(clock, World())
        b.aws.settings.metadata_tag_delay_seconds = 5
        machine = b.aws.plant_instance(OURS)
        for value in values:
            if value:
                b.tag(machine, {"a": value})
            else:
                b.ec2.delete_tags(Resources=[machine], Tags=[{"Key": "a"}])
        await b.settle(6)
        return b.aws.instances[machine].metadata.get("a")

    assert virtual_time.run(change) == values[-1]


@on_bench
async def test_a_tag_set_while_pending_is_lost_until_a_stop_and_start(b):
    b.aws.settings.pending_tags_lost = True
    b.template()
    [machine] = launched(b.fleet())
    await b.settle(3)
    b.hand_over(machine)
    await b.settle()
    b.ec2.stop_instances(InstanceIds=[machine])
    await b.settle()
    assert b.runners.started == []
    b.ec2.start_instances(InstanceIds=[machine])
    await b.settle()
    assert len(b.runners.started) == 1
