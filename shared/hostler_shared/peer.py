"""Calling one of Hostler's own services over its REST API."""

from collections.abc import AsyncIterator
from typing import Any

import httpx

from hostler_shared.errors import HostlerError, Unavailable

# A hand-over waits for its turn at SSM before it is answered.
_TIMEOUT = httpx.Timeout(60.0, connect=3.0)


class Refused(HostlerError):
    """The service understood the request, and said no."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Peer:
    def __init__(
        self, name: str, url: str, token: str, transport: httpx.AsyncBaseTransport | None = None
    ) -> None:
        self._name = name
        self._http = httpx.AsyncClient(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            transport=transport,
            timeout=_TIMEOUT,
        )

    async def call(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        """The reply's JSON. Query values of None are left out."""
        params = {key: value for key, value in query.items() if value is not None}
        try:
            reply = await self._http.request(method, path, json=body, params=params or None)
        except httpx.TransportError as error:
            cause = type(error).__name__
            raise Unavailable(f"{self._name} cannot be reached ({cause})") from error
        try:
            document = reply.json()
        except ValueError:
            status = reply.status_code
            raise Unavailable(f"{self._name} answered {status}, and not in JSON") from None
        if reply.is_success:
            return document
        problem = document if isinstance(document, dict) else {}  # a proxy may have answered
        detail = str(problem.get("detail", reply.reason_phrase))
        if reply.is_server_error:
            raise Unavailable(f"{self._name}: {detail}")
        raise Refused(reply.status_code, detail)

    async def pages(self, path: str, key: str, **query: Any) -> AsyncIterator[Any]:
        """Every entry of a listing, which names its next page in `next`."""
        after = None
        while True:
            page = await self.call("GET", path, limit=1000, after=after, **query)
            for entry in page[key]:
                yield entry
            if (after := page["next"]) is None:
                return

    async def close(self) -> None:
        await self._http.aclose()
