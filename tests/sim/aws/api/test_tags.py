import pytest

from tests.sim.aws.bench import (
    OURS,
    on_bench,
    refused,
)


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
