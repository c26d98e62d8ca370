import pytest

from tests.sim.aws.bench import (
    on_bench,
    refused,
)


@pytest.mark.parametrize(("broken", "state"), [(False, "Enabled"), (True, "Disabled")])
@on_bench
async def test_kms_shows_the_state_of_the_default_key(b, broken, state):
    b.aws.faults.broken_default_key = broken
    kms, key = b.aws.client("kms"), b.ec2.get_ebs_default_kms_key_id()["KmsKeyId"]
    assert kms.describe_key(KeyId=key)["KeyMetadata"]["KeyState"] == state
    with refused("NotFoundException"):
        kms.describe_key(KeyId="alias/none")
