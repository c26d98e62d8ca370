"""What AWS's error codes mean to the pool. No other file names one."""

from hostler_shared.errors import HostlerError, Unavailable


class Refusal(HostlerError):
    """AWS did not do what was asked. Any other failure is `Unavailable`: it may have."""

    cause = "launch_refused"


class NoCapacity(Refusal):
    cause = "stockout"


class OverQuota(Refusal):
    cause = "quota"


class Throttled(Unavailable):
    cause = "throttled"


class Denied(Refusal):
    """The credentials are missing, or do not allow the call."""


class Missing(Refusal):
    """No such resource: it is gone, or too new to be known everywhere."""


class ImageMissing(Missing):
    cause = "image"


class TemplateMissing(Missing):
    pass


class AlreadyExists(Refusal):
    pass


class NotYet(Refusal):
    """The resource is in the wrong state for the call."""


class WouldSucceed(Refusal):
    """A dry run's way of saying yes."""


_CODES: dict[type[HostlerError], str] = {
    NoCapacity: """InsufficientInstanceCapacity InsufficientCapacity UnfulfillableCapacity
        Unsupported InsufficientFreeAddressesInSubnet ReservationCapacityExceeded
        InsufficientVolumeCapacity SpotMaxPriceTooLow""",
    OverQuota: """VcpuLimitExceeded MaxSpotInstanceCountExceeded MaxFleetCountExceeded
        InstanceLimitExceeded VolumeLimitExceeded MaxIOPSLimitExceeded ParameterLimitExceeded""",
    Throttled: """RequestLimitExceeded ThrottlingException Throttling TooManyUpdates
        RequestResourceCountExceeded""",
    Denied: "UnauthorizedOperation AccessDenied AccessDeniedException AuthFailure",
    ImageMissing: "InvalidAMIID.NotFound InvalidAMIID.Unavailable InvalidAMIID.Malformed",
    TemplateMissing: """InvalidLaunchTemplateName.NotFoundException
        InvalidLaunchTemplateId.NotFound""",
    Missing: "ParameterNotFound InvalidCommandId",
    AlreadyExists: "InvalidLaunchTemplateName.AlreadyExistsException ParameterAlreadyExists",
    # InvalidInstanceId is SSM's, for an instance whose SSM agent has not registered.
    NotYet: """IncorrectState IncorrectInstanceState VolumeInUse InvalidInstanceId
        InvocationDoesNotExist InvalidInstanceAttributeValue""",
    WouldSucceed: "DryRunOperation",
    Unavailable: """RequestExpired ExpiredToken ExpiredTokenException InternalError
        InternalServerError ServiceUnavailable Unavailable""",
}
_KINDS = {code: kind for kind, codes in _CODES.items() for code in codes.split()}


def cause_of(error: HostlerError) -> str:
    """In one word, for a lease and for metrics."""
    return error.cause if isinstance(error, Refusal | Throttled) else Refusal.cause


def classify(code: str, message: str, status: int = 400) -> HostlerError:
    """The code decides before the status does: a stockout comes as a 500."""
    kind = _KINDS.get(code)
    if kind is None:
        kind = Unavailable if status >= 500 else Missing if code.endswith(".NotFound") else Refusal
    return kind(f"{code}: {message}" if message else code)
