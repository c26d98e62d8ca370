"""The account's default EBS key, as EC2 names it and KMS describes it."""

from hostler_sim.aws.account import Account
from hostler_sim.aws.calls import ApiError, Json, Operations
from hostler_sim.aws.catalogue import ACCOUNT_ID, AWS_EBS_KEY, CUSTOMER_KEY, EBS_KEY_ALIAS, key_arn


class KeysApi:
    """AWS's own key cannot be disabled, so a broken default key is always a customer's."""

    def __init__(self, account: Account) -> None:
        self._faults = account.faults

    def operations(self) -> Operations:
        return {"ec2:GetEbsDefaultKmsKeyId": self._default, "kms:DescribeKey": self._describe}

    def _default(self, params: Json) -> Json:
        broken = self._faults.broken_default_key
        return {"KmsKeyId": key_arn(CUSTOMER_KEY) if broken else EBS_KEY_ALIAS}

    def _describe(self, params: Json) -> Json:
        arn = key_arn(params["KeyId"])
        if arn not in (key_arn(AWS_EBS_KEY), key_arn(CUSTOMER_KEY)):
            raise ApiError("NotFoundException", f"Key '{arn}' does not exist")
        customers = arn == key_arn(CUSTOMER_KEY)
        disabled = customers and (
            self._faults.broken_default_key or arn in self._faults.disabled_keys
        )
        return {
            "KeyMetadata": {
                "AWSAccountId": ACCOUNT_ID,
                "KeyId": CUSTOMER_KEY if customers else AWS_EBS_KEY,
                "Arn": arn,
                "Enabled": not disabled,
                "KeyState": "Disabled" if disabled else "Enabled",
                "KeyManager": "CUSTOMER" if customers else "AWS",
                "KeyUsage": "ENCRYPT_DECRYPT",
                "KeySpec": "SYMMETRIC_DEFAULT",
            }
        }
