import pytest

from hostler_pool.aws import errors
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
