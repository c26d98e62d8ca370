"""The way in for every call: permission, throttling, injected failures and counting."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable

from hostler_sim.aws.account import Account
from hostler_sim.aws.calls import (
    ApiError,
    Json,
    LostReply,
    Operations,
    denied,
    internal,
    not_modelled,
    throttled,
)
from hostler_sim.aws.role import role_allows
from hostler_sim.aws.shapes import validate_reply
from hostler_sim.aws.throttle import Throttle

Observer = Callable[[str, str, Json, Json], None]  # service, operation, parameters, reply


class Gateway:
    def __init__(self, account: Account, observer: Observer) -> None:
        self._account = account
        self._observer = observer
        self._throttle = Throttle(account)
        self.operations: Operations = {}
        self.calls = Counter[str]()
        self.throttles = Counter[str]()
        self.controller_operations: set[str] = set()
        self.agent_operations: set[str] = set()
        # These two befall the controller alone, so that an agent cannot use them up.
        self.next_failures: dict[str, deque[str]] = defaultdict(deque)
        self.next_lost_replies = Counter[str]()

    def call(self, service: str, operation: str, params: Json, role_of: str | None = None) -> Json:
        """Answer the controller, or with `role_of` the credentials of that instance."""
        account = self._account
        action = f"{service}:{operation}"
        account.sweep()
        self.calls[operation] += 1
        (self.agent_operations if role_of else self.controller_operations).add(action)
        try:
            self._admit(service, operation, params, role_of)
            if action not in self.operations:
                raise not_modelled(action)
            reply = self.operations[action](params)
        except ApiError as error:
            if error.code == throttled(service).code:
                self.throttles[operation] += 1
            self._observer(service, operation, params, error.reply())
            raise
        if account.settings.validate_replies:
            validate_reply(service, operation, reply)
        self._observer(service, operation, params, reply)
        if not role_of and self.next_lost_replies[operation]:
            self.next_lost_replies[operation] -= 1
            raise LostReply
        if account.happens(account.faults.lost_reply_rate):
            raise LostReply
        return reply

    def _admit(self, service: str, operation: str, params: Json, role_of: str | None) -> None:
        account, faults = self._account, self._account.faults
        if not role_of and (codes := self.next_failures.get(operation)):
            raise ApiError(codes.popleft(), "Injected failure")
        if account.happens(faults.throttle_rate) or not self._throttle.admit(operation, params):
            raise throttled(service)
        if account.happens(faults.error_rate):
            raise internal(service)
        if role_of:
            allowed = role_allows(account, role_of, f"{service}:{operation}", params)
        else:
            allowed = operation not in faults.denied
        if not allowed:
            raise denied(service, operation)
        if params.get("DryRun"):
            raise ApiError("DryRunOperation", "Request would have succeeded, but DryRun is set")
