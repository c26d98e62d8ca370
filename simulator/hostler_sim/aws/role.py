"""The policy of the runners' role: its own parameter, its own finish tag, and nothing else."""

from hostler_pool.agent.protocol import FINISHED_TAG
from hostler_sim.aws.account import Account
from hostler_sim.aws.calls import Json


def role_allows(account: Account, instance_id: str, action: str, params: Json) -> bool:
    if action in ("ssm:GetParameter", "ssm:DeleteParameter"):
        # The condition is on the parameter's tag, so a missing parameter is denied too.
        parameter = account.parameters.get(params["Name"])
        return parameter is not None and parameter.tags.get("InstanceId") == instance_id
    if action == "ec2:CreateTags":
        own_tag = all(tag.get("Key") == FINISHED_TAG for tag in params["Tags"])
        return own_tag and params["Resources"] == [instance_id]
    return action == "sts:GetCallerIdentity"
