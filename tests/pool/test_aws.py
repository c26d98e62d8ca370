import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostler_pool.aws import errors
from hostler_pool.aws.tags import image_tags
from hostler_shared.errors import Unavailable


@pytest.mark.parametrize(
    ("code", "status", "kind"),
    [
        ("InsufficientInstanceCapacity", 500, errors.NoCapacity),
        ("VcpuLimitExceeded", 400, errors.OverQuota),
        ("RequestLimitExceeded", 503, errors.Throttled),
        ("InvalidVolume.NotFound", 400, errors.Missing),
        ("InvalidAMIID.NotFound", 400, errors.ImageMissing),
        ("SomethingNew", 400, errors.Refusal),
        ("SomethingNew", 502, Unavailable),
    ],
)
def test_the_code_decides_before_the_status(code, status, kind):
    assert type(errors.classify(code, "", status)) is kind


@given(st.lists(st.integers(1, 511), max_size=60))
def test_image_tags_stay_within_ec2s_limits_and_account_for_every_image(lengths):
    tags = image_tags(["x" * length for length in lengths])
    assert len(tags) <= 12
    assert all(len(value) <= 256 for value in tags.values())
    words = " ".join(tags.values()).split()
    left_out = int(words[-2]) if words[-1:] == ["more"] else 0
    assert sum(word.startswith("x") for word in words) + left_out == len(lengths)
