"""Sending a call with the right token for its scope."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field

import jwt
from pydantic import BaseModel

from hostler_shared.api import Timestamp
from hostler_shared.clock import MINUTE, Clock
from hostler_shared.errors import Unavailable
from hostler_shared.github.credentials import AppCredentials, TokenCredentials
from hostler_shared.github.errors import BadCredentials, Forbidden, NotFound
from hostler_shared.github.limits import Priority
from hostler_shared.github.wire import Call, Reply, Wire

JWT_BACKDATE_SECONDS = MINUTE  # GitHub's clock may be behind ours
JWT_SECONDS = 9 * MINUTE  # of the ten that it allows, for the same reason
JWT_RENEW_SECONDS = 5 * MINUTE
# Enough for a call that waits its turn. No earlier, since every ETag dies with its token.
TOKEN_MARGIN_SECONDS = 3 * MINUTE


def scope_path(scope: str) -> str:
    return f"/repos/{scope}" if "/" in scope else f"/orgs/{scope}"


class TokenAuth:
    def __init__(self, credentials: TokenCredentials, wire: Wire) -> None:
        self._credentials, self._wire = credentials, wire

    def account(self, scope: str | None) -> str:
        return "(token)"

    async def send(self, call: Call, scope: str | None) -> Reply:
        return await self._wire.send(call, self.account(scope), self._credentials.token)


class _Installed(BaseModel):
    id: int


class _Issued(BaseModel):
    token: str
    expires_at: Timestamp


@dataclass
class _Installation:
    token: str = field(default="", repr=False)
    expires_at: float = 0.0
    renewal: asyncio.Lock = field(default_factory=asyncio.Lock)


class AppAuth:
    def __init__(self, credentials: AppCredentials, wire: Wire, clock: Clock) -> None:
        self._credentials, self._wire, self._clock = credentials, wire, clock
        self._installations: defaultdict[str, _Installation] = defaultdict(_Installation)
        self._jwt, self._jwt_renew_at = "", 0.0

    def account(self, scope: str | None) -> str:
        return "(app)" if scope is None else scope.partition("/")[0].lower()

    async def send(self, call: Call, scope: str | None) -> Reply:
        account = self.account(scope)
        if scope is None:
            return await self._wire.send(call, account, self._signed())
        installation = self._installations[account]
        token = await self._token(installation, scope)
        try:
            return await self._wire.send(call, account, token)
        except BadCredentials:  # revoked, or the App was installed anew
            if installation.token == token:
                installation.expires_at = 0.0
        return await self._wire.send(call, account, await self._token(installation, scope))

    async def _token(self, installation: _Installation, scope: str) -> str:
        async with installation.renewal:
            if self._clock.now() >= installation.expires_at - TOKEN_MARGIN_SECONDS:
                try:
                    issued = await self._issue(scope)
                    installation.token, installation.expires_at = issued.token, issued.expires_at
                except Unavailable:
                    if self._clock.now() >= installation.expires_at:
                        raise
            return installation.token

    async def _issue(self, scope: str) -> _Issued:
        # The id is looked up each time: it changes when the App is installed anew.
        try:
            find = Call("GET", f"{scope_path(scope)}/installation", Priority.URGENT)
            id = (await self.send(find, None)).parse(_Installed).id
            issue = Call("POST", f"/app/installations/{id}/access_tokens", Priority.URGENT)
            return (await self.send(issue, None)).parse(_Issued)
        except NotFound:
            raise Forbidden(f"the GitHub App is not installed on {scope}") from None

    def _signed(self) -> str:
        now = self._clock.now()
        if now >= self._jwt_renew_at:
            claims = {
                "iss": str(self._credentials.app_id),
                "iat": int(now - JWT_BACKDATE_SECONDS),
                "exp": int(now + JWT_SECONDS),
            }
            self._jwt = jwt.encode(claims, self._credentials.private_key, "RS256")
            self._jwt_renew_at = now + JWT_RENEW_SECONDS
        return self._jwt
