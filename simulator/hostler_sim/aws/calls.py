"""What a call to AWS is made of, and the ways it fails."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]
Operations = dict[str, Callable[[Json], Json]]  # by IAM action, such as "ec2:CreateFleet"

_STATUS = {
    "UnauthorizedOperation": 403,
    "DryRunOperation": 412,
    "InsufficientInstanceCapacity": 500,
    "InternalError": 500,
    "InternalServerError": 500,
    "RequestLimitExceeded": 503,
    "ServiceUnavailable": 503,
    "Unavailable": 503,
}


class ApiError(Exception):
    """An error reply."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.status = _STATUS.get(code, 400)

    def reply(self) -> Json:
        return {"Error": {"Code": self.code, "Message": self.message}}


class LostReply(Exception):
    """The call took effect, and the caller will never hear so."""


def throttled(service: str) -> ApiError:
    code = "RequestLimitExceeded" if service == "ec2" else "ThrottlingException"
    return ApiError(code, "Rate exceeded")


def denied(service: str, operation: str) -> ApiError:
    code = "UnauthorizedOperation" if service == "ec2" else "AccessDeniedException"
    return ApiError(code, f"You are not authorized to perform: {service}:{operation}")


def internal(service: str) -> ApiError:
    code = "InternalError" if service == "ec2" else "InternalServerError"
    return ApiError(code, "An internal error has occurred")


def not_modelled(what: str) -> ApiError:
    """Refuse what AWS would accept, rather than seem to have done it."""
    return ApiError("NotSimulated", f"The simulator does not model {what}")


def timestamp(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
