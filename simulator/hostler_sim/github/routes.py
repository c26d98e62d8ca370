"""How an endpoint is declared, and what its handler is given."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from hostler_sim.github.accounts import Organization, Repository, Scope, owner_of
from hostler_sim.github.apps import App
from hostler_sim.github.credentials import Caller
from hostler_sim.github.wire import NotFound, Reply, Request

ORGANIZATION = "/orgs/(?P<scope>[^/]+)"
REPOSITORY = "/repos/(?P<scope>[^/]+/[^/]+)"
ENTERPRISE = "/(?P<scope>enterprises/[^/]+)"
# Where runners are registered, each with the permission that an App needs there.
RUNNER_SCOPES = (
    (ORGANIZATION, "organization_self_hosted_runners"),
    (REPOSITORY, "administration"),
    (ENTERPRISE, None),  # No App may.
)
ID = r"(?P<id>\d{1,19})"
_PARAMETER = re.compile(r"\(\?P<(\w+)>[^)]*\)")


@dataclass(frozen=True, slots=True)
class Call:
    """A request that has passed authentication, the limits and the check of permissions."""

    request: Request
    caller: Caller
    parameters: dict[str, str]
    named_scope: Scope | None

    @property
    def id(self) -> int:
        return int(self.parameters["id"])

    @property
    def scope(self) -> Scope:
        if self.named_scope is None:
            raise NotFound
        return self.named_scope

    @property
    def organization(self) -> Organization:
        return owner_of(self.scope)

    @property
    def repository(self) -> Repository:
        if not isinstance(self.named_scope, Repository):
            raise NotFound
        return self.named_scope

    @property
    def app(self) -> App:
        if self.caller.app is None:
            raise NotFound
        return self.caller.app


class Route:
    def __init__(
        self,
        kind: str,
        method: str,
        path: str,
        handler: Callable[[Call], Reply],
        *,
        takes: Literal["token", "jwt", "anyone", "own"] = "token",
        permission: str | None = None,
    ) -> None:
        self.kind = kind  # Counters and faults use this name.
        self.method = method
        self.pattern = re.compile(path)
        template = _PARAMETER.sub(r"{\1}", path).removesuffix("/?")
        self.label = f"{method} {template}"
        self.last_word = [part for part in template.split("/") if "{" not in part][-1]
        self.handler = handler
        self.takes = takes  # With `own`, the handler checks the token, and no limit applies.
        # An installation needs this permission: to read for GET, and otherwise to write.
        self.permission = permission
        self.writes = method != "GET"
