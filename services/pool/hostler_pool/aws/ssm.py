"""Parameters, which carry runners' configs, and commands, which ask the agent."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from hostler_pool.aws import tags
from hostler_pool.aws.errors import AlreadyExists, Missing, NotYet
from hostler_pool.aws.gateway import Aws

MAX_PARAMETER_BYTES = 4096  # the standard tier's
MAX_PARAMETERS = 10_000  # the standard tier's, for the whole account in a region
DELETE_BATCH = 10

_ENDED = ("Success", "Failed", "TimedOut", "Cancelled")
_DELIVERY_SECONDS = 60
_OUTPUT_TAIL = 2000


@dataclass(frozen=True)
class Answer:
    succeeded: bool
    output: str


class Ssm:
    def __init__(self, aws: Aws) -> None:
        self._aws = aws

    async def put_secret(
        self, name: str, value: str, labels: Mapping[str, str], *, slowly: bool
    ) -> None:
        with suppress(AlreadyExists):  # from an attempt whose reply was lost
            await self._aws.call(
                "ssm",
                "PutParameter",
                cost=2 if slowly else 1,
                Name=name,
                Value=value,
                Type="SecureString",
                Tier="Standard",
                Tags=tags.to_aws(labels),
            )

    async def delete_parameter(self, name: str) -> bool:
        """True if this very call deleted it, which proves that the agent did not."""
        try:
            await self._aws.call("ssm", "DeleteParameter", Name=name)
        except Missing:
            return False
        return True

    async def delete_parameters(self, names: Sequence[str]) -> None:
        await self._aws.call("ssm", "DeleteParameters", urgent=False, Names=list(names))

    async def parameters_under(self, path: str) -> list[str]:
        under = {"Key": "Path", "Option": "Recursive", "Values": [path]}
        found = await self._aws.listing(
            "ssm", "DescribeParameters", "Parameters", ParameterFilters=[under], MaxResults=50
        )
        return [each["Name"] for each in found if each["Name"].startswith(f"{path}/")]

    async def send(self, instance_id: str, script: str, seconds: float) -> str:
        """Raises `NotYet` until the instance's SSM agent has registered."""
        reply = await self._aws.call(
            "ssm",
            "SendCommand",
            InstanceIds=[instance_id],
            DocumentName="AWS-RunShellScript",
            Parameters={"commands": [script], "executionTimeout": [str(min(int(seconds), 172800))]},
            TimeoutSeconds=_DELIVERY_SECONDS,
        )
        return str(reply["Command"]["CommandId"])

    async def answer(self, instance_id: str, command_id: str) -> Answer | None:
        """None while the command runs. SSM may leave out any field of its reply."""
        try:
            reply = await self._aws.call(
                "ssm", "GetCommandInvocation", CommandId=command_id, InstanceId=instance_id
            )
        except (NotYet, Missing):
            return None
        if (status := reply.get("Status")) not in _ENDED:
            return None
        output = reply.get("StandardOutputContent") or ""
        if status != "Success" and not output:
            output = reply.get("StandardErrorContent") or f"the command ended as {status}"
        first, _, rest = output.replace("\0", "").strip().partition("\n")
        return Answer(
            status == "Success", f"{first[:_OUTPUT_TAIL]}\n{rest[-_OUTPUT_TAIL:]}".strip()
        )
