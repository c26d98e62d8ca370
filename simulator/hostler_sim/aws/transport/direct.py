"""The in-process transport that skips boto3, because boto3 takes a sixth of a replay's time.

A call is answered and fails as through `hooks`, but its parameters are not validated.
"""

import base64
from collections.abc import Callable

from botocore.exceptions import ClientError, EndpointConnectionError, ReadTimeoutError

from hostler_sim.aws.calls import ApiError, Json, LostReply, Unreachable


def call_directly(
    call: Callable[[str, str, Json], Json], service: str, operation: str, params: Json
) -> Json:
    try:
        reply = call(service, operation, params)
    except ApiError as error:
        reply = {**error.reply(), "ResponseMetadata": {"HTTPStatusCode": error.status}}
        raise ClientError(reply, operation) from None  # type: ignore[arg-type]
    except Unreachable:
        raise EndpointConnectionError(endpoint_url=service) from None
    except LostReply:
        raise ReadTimeoutError(endpoint_url=service) from None
    if operation == "GetConsoleOutput" and "Output" in reply:  # boto3 decodes this one field.
        return reply | {"Output": base64.b64decode(reply["Output"]).decode()}
    return reply
