"""Every call enters here, to be counted, throttled, authorized or failed on purpose."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable

from hostler_sim.aws.account import Account
from hostler_sim.aws.calls import (
    DRY_RUN_CODE,
    ApiError,
    Json,
    LostReply,
    Operations,
    Unreachable,
    denied,
    internal,
    invalid,
    not_modelled,
    throttled,
)
from hostler_sim.aws.history import LOST_REPLY, UNREACHABLE
from hostler_sim.aws.iam.controller import ControllerRole
from hostler_sim.aws.role import role_allows
from hostler_sim.aws.shapes import validate_reply
from hostler_sim.aws.throttle import Throttle

Observer = Callable[[str, str, Json, Json], None]  # service, operation, parameters, reply


class Gateway:
    def __init__(self, account: Account, observer: Observer) -> None:
        self._account = account
        self._observer = observer
        self._throttle = Throttle(account)
        self.controller_role = ControllerRole(account)
        self.operations: Operations = {}
        self.validate_dry_run: Callable[[str, Json], None] | None = None
        self.calls = Counter[str]()
        self.throttles = Counter[str]()
        self.controller_operations: set[str] = set()
        self.agent_operations: set[str] = set()
        # These two apply only to the controller's calls, so that an agent cannot use them up.
        self.next_failures: dict[str, deque[str]] = defaultdict(deque)
        self.next_lost_replies = Counter[str]()

    def call(
        self,
        service: str,
        operation: str,
        params: Json,
        role_of: str | None = None,
        *,
        unrestricted: bool = False,
    ) -> Json:
        """Answer the controller, or with `role_of` the credentials of that instance.

        With `unrestricted`, the controller's policy is not applied.
        """
        self.calls[operation] += 1
        if role_of:
            self.agent_operations.add(f"{service}:{operation}")
            return self._answer(service, operation, params, role_of, unrestricted)
        self.controller_operations.add(f"{service}:{operation}")
        record = self._account.history.record_call
        try:
            reply = self._answer(service, operation, params, None, unrestricted)
        except ApiError as error:
            record(operation, "" if error.code == DRY_RUN_CODE else error.code)
            raise
        except (Unreachable, LostReply) as error:
            record(operation, UNREACHABLE if isinstance(error, Unreachable) else LOST_REPLY)
            raise
        record(operation, _fleet_error(reply))
        return reply

    def call_as_administrator(self, service: str, operation: str, params: Json) -> Json:
        """Answer a person, to whom no policy, rate limit or injected failure applies."""
        self._account.sweep()
        return self._perform(service, operation, params)

    def _answer(
        self, service: str, operation: str, params: Json, role_of: str | None, unrestricted: bool
    ) -> Json:
        account = self._account
        account.sweep()
        try:
            self._admit(service, operation, params, role_of)
            if not unrestricted:
                self._authorize(service, operation, params, role_of)
            reply = self._perform(service, operation, params)
        except ApiError as error:
            if error.code == throttled(service).code:
                self.throttles[operation] += 1
            self._observer(service, operation, params, error.reply())
            raise
        self._observer(service, operation, params, reply)
        if not role_of and self.next_lost_replies[operation]:
            self.next_lost_replies[operation] -= 1
            raise LostReply
        if account.happens(account.faults.lost_reply_rate):
            raise LostReply
        return reply

    def _admit(self, service: str, operation: str, params: Json, role_of: str | None) -> None:
        account, faults = self._account, self._account.faults
        refusal = None if role_of else faults.refusal_of(operation)
        if refusal == "unreachable":
            raise Unreachable
        if not role_of and (codes := self.next_failures.get(operation)):
            raise ApiError(codes.popleft(), "Injected failure")
        if refusal == "throttled" or account.happens(faults.throttle_rate):
            raise throttled(service)
        if not self._throttle.admit(operation, params):
            raise throttled(service)
        if account.happens(faults.error_rate):
            raise internal(service)
        if refusal:
            raise (denied if refusal == "denied" else invalid)(service, operation)

    def _authorize(self, service: str, operation: str, params: Json, role_of: str | None) -> None:
        action = f"{service}:{operation}"
        if role_of:
            withheld = operation in self._account.faults.denied_to_runners
            if withheld or not role_allows(self._account, role_of, action, params):
                raise denied(service, operation)
        elif request := self.controller_role.first_denial(action, params):
            raise denied(service, operation, f"{request.action} on resource: {request.resource}")

    def _perform(self, service: str, operation: str, params: Json) -> Json:
        action, settings = f"{service}:{operation}", self._account.settings
        if params.get("DryRun"):
            if self.validate_dry_run and settings.dry_runs_validate:
                self.validate_dry_run(operation, params)
            raise ApiError(DRY_RUN_CODE, "Request would have succeeded, but DryRun is set")
        if action not in self.operations:
            raise not_modelled(action)
        reply = self.operations[action](params)
        if settings.validate_replies:
            validate_reply(service, operation, reply)
        return reply


def _fleet_error(reply: Json) -> str:
    """A fleet that launched nothing has failed, although its call succeeded."""
    if reply.get("Errors") and not reply.get("Instances"):
        return str(reply["Errors"][0]["ErrorCode"])
    return ""
