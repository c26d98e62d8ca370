"""Reading a delivery's body, of which nothing is believed until its signature is checked."""

import hmac
from collections.abc import Sequence
from tempfile import SpooledTemporaryFile
from urllib.parse import unquote_to_bytes

from starlette.requests import ClientDisconnect, Request

from hostler_shared.problems import Problem

MAX_BYTES = 25 * 2**20  # GitHub sends nothing larger
MAX_HELD_BYTES = 256 * 2**10  # more waits on disk, so that strangers cannot fill the memory

_FORM_FIELD = b"payload="


async def signed_body(request: Request, secrets: Sequence[bytes]) -> bytes:
    _check_size(int(request.headers.get("content-length", 0)))
    signature = request.headers.get("x-hub-signature-256")
    if signature is None:
        raise Problem(401, "X-Hub-Signature-256 is missing: give the webhook a secret on GitHub")
    macs = [hmac.new(secret, digestmod="sha256") for secret in secrets]
    with SpooledTemporaryFile(MAX_HELD_BYTES) as body:
        try:
            async for chunk in request.stream():
                _check_size(body.tell() + len(chunk))
                body.write(chunk)
                for mac in macs:
                    mac.update(chunk)
        except ClientDisconnect:
            raise Problem(400, "the body was cut short") from None
        given = signature.encode()
        if not any(hmac.compare_digest(given, f"sha256={m.hexdigest()}".encode()) for m in macs):
            raise Problem(401, "the signature does not match the webhook secret")
        body.seek(0)
        return body.read()


def json_payload(body: bytes) -> bytes:
    """A hook sends JSON as it is, or as the one field of a form. The body tells which, and
    unlike the Content-Type it is signed."""
    if body.startswith(_FORM_FIELD):
        return unquote_to_bytes(body.removeprefix(_FORM_FIELD).replace(b"+", b" "))
    return body


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Problem(413, f"the body is larger than {MAX_BYTES:,} bytes")
