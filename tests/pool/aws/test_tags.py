from hypothesis import given
from hypothesis import strategies as st

from hostler_pool.aws.tags import image_tags


@given(st.lists(st.integers(1, 511), max_size=60))
def test_image_tags_stay_within_ec2s_limits_and_account_for_every_image(lengths):
    tags = image_tags(["x" * length for length in lengths])
    assert len(tags) <= 12
    assert all(len(value) <= 256 for value in tags.values())
    words = " ".join(tags.values()).split()
    left_out = int(words[-2]) if words[-1:] == ["more"] else 0
    assert sum(word.startswith("x") for word in words) + left_out == len(lengths)
