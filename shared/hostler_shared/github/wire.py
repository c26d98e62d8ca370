"""One HTTP exchange with GitHub, within its limits."""

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from hostler_shared.breaker import Breaker
from hostler_shared.clock import Clock
from hostler_shared.errors import HostlerError, Unavailable
from hostler_shared.github.errors import RateLimited, SecondaryLimit, classify
from hostler_shared.github.limits import Budget, Limits, Priority
from hostler_shared.github.server_clock import ServerClock
from hostler_shared.http_errors import describe
from hostler_shared.release import RELEASE
from hostler_shared.scopes import Scope

D = TypeVar("D", bound=BaseModel)
Query = Mapping[str, str | int]

_TIMEOUT = httpx.Timeout(15.0, connect=5.0)  # GitHub itself gives up after 10 s
_PLACE = re.compile(r"/repos/([^/]+/[^/]+)|/orgs/([^/]+)|/app/installations/(\d+)")
_VARIABLE = re.compile(r"^/repos/[^/]+/[^/]+|(?<=^/orgs)/[^/]+|/\d+(?=/|$)")


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    priority: Priority = Priority.NORMAL
    query: Query = field(default_factory=dict)
    body: object = None
    etag: str | None = None
    paced: bool = True  # False if the caller keeps to the endpoint's limit itself

    @property
    def endpoint(self) -> str:
        return f"{self.method} {_VARIABLE.sub('/*', self.path)}"

    @property
    def place(self) -> str:
        """The organization, repository or installation that the call is about, if any."""
        found = _PLACE.match(self.path)
        return (found[1] or found[2] or found[3]) if found else ""

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


_READ_LIMIT = Call("GET", "/rate_limit")


class Reply:
    """A success, or the word that nothing has changed."""

    def __init__(self, call: Call, response: httpx.Response) -> None:
        self._call, self._response = call, response
        self.etag: str | None = response.headers.get("etag")
        self.unchanged = response.status_code == HTTPStatus.NOT_MODIFIED
        self.redirected = bool(response.history)

    @property
    def next_query(self) -> Query | None:
        """Of the next page. The link's host is ignored, so no token can be led elsewhere."""
        link = self._response.links.get("next")
        return dict(httpx.URL(link["url"]).params) if link else None

    def json(self) -> Any:
        try:
            return self._response.json()
        except ValueError:
            raise Unavailable(f"GitHub's answer to {self._call} is not JSON") from None

    def parse(self, document: type[D]) -> D:
        try:
            return document.model_validate_json(self._response.content)
        except ValidationError as error:
            first = error.errors()[0]  # without its input, which may be a secret
            fault = f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}"
            raise Unavailable(f"GitHub's answer to {self._call} is unreadable: {fault}") from None


class Wire:
    def __init__(
        self, api_url: str, clock: Clock, transport: httpx.AsyncBaseTransport | None
    ) -> None:
        self._api_url, self._clock = api_url.rstrip("/"), clock
        self._http = httpx.AsyncClient(
            headers={"Accept": "application/vnd.github+json", "User-Agent": f"hostler/{RELEASE}"},
            transport=transport,
            timeout=_TIMEOUT,
            follow_redirects=True,  # httpx drops the token if one leads to another host
        )
        self._connections = {each: asyncio.Semaphore(each.connections) for each in Priority}
        self._limits: dict[str, Limits] = {}
        self._breaker = Breaker(clock)
        self.server_clock = ServerClock(clock)

    def budgets(self) -> list[Budget]:
        return [budget for limits in self._limits.values() for budget in limits.budgets.values()]

    async def send(self, call: Call, account: str, token: str) -> Reply:
        if account not in self._limits:
            self._limits[account] = Limits(account, self._clock, self.server_clock)
        limits = self._limits[account]
        try:
            limits.admit(call.endpoint, call.priority)
            async with self._breaker.guard((call.endpoint, account, call.place)):
                outcome = await self._send(call, limits, token)
            if isinstance(outcome, RateLimited):
                raise outcome
        except HostlerError as error:
            error.call = error.call or f"{call.endpoint} {Scope(call.place).owner or account}"
            raise
        return outcome

    async def _send(self, call: Call, limits: Limits, token: str) -> Reply | RateLimited:
        """A rate limit is returned, so that the breaker takes it for an answer: `limits` waits."""
        if call.paced:
            await limits.pace(call.endpoint, call.priority)
        async with self._connections[call.priority]:
            try:
                limits.admit(call.endpoint, call.priority)
                if limits.claim_recheck(call.endpoint, call.priority):
                    await self._recheck(call, limits, token)
            except RateLimited as limit:
                return limit
            sent_at = self._clock.steady()
            response = await self._exchange(call, token)
        self.server_clock.observe(response.headers, sent_at)
        limits.observe(call.endpoint, response.headers)
        reply = Reply(call, response)
        if response.is_success or reply.unchanged:
            return reply
        error = classify(response, str(call), self.server_clock.now())
        if isinstance(error, Unavailable) and error.retry_at:
            error.retry_at = self.server_clock.to_host(error.retry_at)
        if isinstance(error, SecondaryLimit):
            limits.pause(error)
        elif isinstance(error, RateLimited):
            limits.exhaust(call.endpoint, error)
        else:
            raise error
        return error

    async def _recheck(self, call: Call, limits: Limits, token: str) -> None:
        """Read the hourly limit for free, and raise if it is still too low for the call.

        If that cannot be done, the call goes ahead, and its own reply tells the count.
        """
        if call.priority is Priority.URGENT:
            return
        response = None
        with suppress(Unavailable):
            response = await self._exchange(_READ_LIMIT, token)
        if response and response.is_success:
            limits.observe(_READ_LIMIT.endpoint, response.headers)
            limits.admit(call.endpoint, call.priority)

    async def _exchange(self, call: Call, token: str) -> httpx.Response:
        headers = {"Authorization": f"Bearer {token}"}
        if call.etag:
            headers["If-None-Match"] = call.etag
        try:
            return await self._http.request(
                call.method,
                self._api_url + call.path,
                params=call.query or None,
                json=call.body,
                headers=headers,
            )
        except httpx.RequestError as error:
            raise Unavailable(f"GitHub did not answer {call} ({describe(error)})") from None

    async def close(self) -> None:
        await self._http.aclose()
