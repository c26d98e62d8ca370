"""GitHub's REST API and webhook payloads."""

from hostler_shared.github.calls import Reply
from hostler_shared.github.client import GitHub
from hostler_shared.github.credentials import (
    AppCredentials,
    BadPrivateKey,
    Credentials,
    TokenCredentials,
    load_private_key,
)
from hostler_shared.github.documents import Registered, Registration, Run, RunnerGroup
from hostler_shared.github.errors import (
    BadCredentials,
    Conflict,
    Forbidden,
    GitHubError,
    NotFound,
    RateLimited,
    Rejected,
    ReserveKept,
    RunnerBusy,
)
from hostler_shared.github.limits import Budget, Priority
from hostler_shared.github.payloads import MalformedPayload, is_copy, parse_delivery

__all__ = [
    "AppCredentials",
    "BadCredentials",
    "BadPrivateKey",
    "Budget",
    "Conflict",
    "Credentials",
    "Forbidden",
    "GitHub",
    "GitHubError",
    "MalformedPayload",
    "NotFound",
    "Priority",
    "RateLimited",
    "Registered",
    "Registration",
    "Rejected",
    "Reply",
    "ReserveKept",
    "Run",
    "RunnerBusy",
    "RunnerGroup",
    "TokenCredentials",
    "is_copy",
    "load_private_key",
    "parse_delivery",
]
