"""Checks the key that EBS encrypts new volumes with.

With an unusable key a launch succeeds, and EC2 then ends the instance. No dry run shows that.
"""

from hostler.doctor.findings import Check, Finding, grant
from hostler_pool.aws.errors import Denied
from hostler_pool.aws.gateway import Aws
from hostler_shared.errors import HostlerError

_CHECK = Check("ebs-key")
_NO_SUCH_KEY = "NotFoundException"  # KMS's code, which the pool service never meets
_REMEDY = (
    "Enable the key in KMS, or choose another under EC2's settings for EBS encryption. "
    "Until then EC2 ends every new instance."
)


async def check_default_key(aws: Aws) -> Finding:
    try:
        key_id = (await aws.call("ec2", "GetEbsDefaultKmsKeyId"))["KmsKeyId"]
    except HostlerError as error:
        return _unchecked("ec2:GetEbsDefaultKmsKeyId", error)
    try:
        key = (await aws.call("kms", "DescribeKey", KeyId=key_id))["KeyMetadata"]
    except HostlerError as error:
        if str(error).startswith(_NO_SUCH_KEY):
            return _CHECK.failed(f"the default EBS key {key_id} does not exist: {error}", _REMEDY)
        return _unchecked("kms:DescribeKey", error)
    if (state := key.get("KeyState")) != "Enabled":
        return _CHECK.failed(f"the default EBS key {key_id} is {state}", _REMEDY)
    if key.get("KeyManager") == "CUSTOMER":
        return _CHECK.passed(f"{key_id} is enabled; only --boot shows that Hostler may use it")
    return _CHECK.passed(f"{key_id} is enabled")


def _unchecked(action: str, error: HostlerError) -> Finding:
    """Only the doctor makes these calls, so jobs can run without them."""
    remedy = grant(action) if isinstance(error, Denied) else f"Try again. It needs {action}."
    return _CHECK.warned(f"the default EBS key could not be checked: {error}", remedy)
