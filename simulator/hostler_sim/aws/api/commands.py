"""SSM Run Command."""

import uuid

from hostler_shared.clock import HOUR
from hostler_sim.aws.account import Account
from hostler_sim.aws.calls import ApiError, Json, Operations, not_modelled, timestamp
from hostler_sim.aws.checks import Checks
from hostler_sim.aws.guest.invocation import Invocation
from hostler_sim.aws.guest.system import Guest

_DOCUMENT = "AWS-RunShellScript"
_MAX_INSTANCES = 50
_MAX_COMMENT_LENGTH = 100
_DEFAULT_TIMEOUT = HOUR


class CommandsApi:
    def __init__(self, account: Account, checks: Checks) -> None:
        self._account = account
        self._checks = checks
        self._commands: dict[str, dict[str, Invocation]] = {}  # by command, then instance

    def operations(self) -> Operations:
        return {"ssm:SendCommand": self._send, "ssm:GetCommandInvocation": self._get}

    def _send(self, params: Json) -> Json:
        ids, arguments = params.get("InstanceIds", []), params.get("Parameters", {})
        if params["DocumentName"] != _DOCUMENT:
            raise not_modelled(f"documents other than {_DOCUMENT}")
        if not 0 < len(ids) <= _MAX_INSTANCES:
            raise ApiError("ValidationException", "Name from 1 to 50 instances")
        if len(params.get("Comment", "")) > _MAX_COMMENT_LENGTH:
            raise ApiError("ValidationException", "A comment is at most 100 characters")
        if not arguments.get("commands"):
            raise ApiError("InvalidParameters", "The document needs 'commands'")
        guests = {instance_id: self._registered_guest(instance_id) for instance_id in ids}

        account, now = self._account, self._account.clock.now()
        command_id = str(uuid.UUID(int=account.rng.getrandbits(128), version=4))
        wait_seconds = params.get("TimeoutSeconds", _DEFAULT_TIMEOUT)
        run_seconds = float(arguments.get("executionTimeout", [_DEFAULT_TIMEOUT])[0])
        delivery_seconds = account.settings.command_delivery_seconds
        invocations = self._commands[command_id] = {}
        for instance_id, guest in guests.items():
            invocations[instance_id] = Invocation(
                command="\n".join(arguments["commands"]),
                exists_from=now + delivery_seconds,
                deadline=now + wait_seconds,
                run_seconds=run_seconds,
            )
            guest.deliver(invocations[instance_id], delivery_seconds)
        # SSM remembers for 30 days, which a long simulation cannot afford.
        account.expire(wait_seconds + run_seconds + HOUR, lambda: self._commands.pop(command_id))
        return {
            "Command": {
                "CommandId": command_id,
                "DocumentName": _DOCUMENT,
                "InstanceIds": list(ids),
                "Status": "Pending",
                "RequestedDateTime": timestamp(now),
            }
        }

    def _registered_guest(self, instance_id: str) -> Guest:
        instance = self._account.instances.by_id.get(instance_id)
        if not instance or not instance.guest or not instance.has_role:
            raise ApiError("InvalidInstanceId", f"Instances [[{instance_id}]] not in a valid state")
        self._checks.changing(instance, "SendCommand")
        return instance.guest

    def _get(self, params: Json) -> Json:
        now = self._account.clock.now()
        if params["CommandId"] not in self._commands:
            raise ApiError("InvalidCommandId", "No such command")
        invocation = self._commands[params["CommandId"]].get(params["InstanceId"])
        if invocation is None or now < invocation.exists_from:
            raise ApiError("InvocationDoesNotExist", "No such invocation")
        status = invocation.status(now)
        reply = {
            "CommandId": params["CommandId"],
            "InstanceId": params["InstanceId"],
            "Status": status,
            "StatusDetails": status,
            "ResponseCode": -1 if invocation.exit_code is None else invocation.exit_code,
        }
        optional = {
            "StandardOutputContent": invocation.stdout,
            "StandardErrorContent": invocation.stderr,
        }
        if self._account.settings.sparse_invocations:
            return reply | {name: text for name, text in optional.items() if text}
        times = {
            "ExecutionStartDateTime": _text_time(invocation.started_at),
            "ExecutionEndDateTime": _text_time(invocation.ended_at),
        }
        return reply | optional | times


def _text_time(seconds: float | None) -> str:
    return "" if seconds is None else timestamp(seconds).isoformat()
