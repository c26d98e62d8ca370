"""The way of every call: faults, credentials, limits, permissions, its handler, the ETag."""

import hashlib
from collections import Counter
from collections.abc import Sequence

from hostler_sim.github.accounts import Accounts, owner_of
from hostler_sim.github.calls import Calls, Outcome
from hostler_sim.github.context import Context
from hostler_sim.github.credentials import ANONYMOUS, Caller, Credentials
from hostler_sim.github.faults import Failure
from hostler_sim.github.limits import CORE, Limited, Limits
from hostler_sim.github.routes import Call, Route
from hostler_sim.github.wire import API_PREFIX, NotFound, Refusal, Reply, Request
from hostler_sim.world import draw

ANY_KIND = "*"


class Server:
    def __init__(
        self,
        context: Context,
        accounts: Accounts,
        credentials: Credentials,
        limits: Limits,
        routes: Sequence[Route],
    ) -> None:
        self._context = context
        self._accounts = accounts
        self._credentials = credentials
        self._limits = limits
        self._routes = routes
        self._in_flight: Counter[str] = Counter()  # by credential
        self.kinds = sorted({route.kind for route in routes})
        self.calls = Calls(context.clock)

    async def serve(self, request: Request) -> Reply | None:
        """The reply, after the call's latency; None if the caller is never to get one."""
        context = self._context
        one_way = draw(context.rng, context.world.timings.api_call) / 2
        credential = request.headers.get("authorization", "")
        self._in_flight[credential] += 1
        in_flight = self._in_flight[credential]
        try:
            await context.clock.sleep(one_way)
            reply = self._answer(request, in_flight)
            await context.clock.sleep(one_way)
            return reply
        finally:
            self._in_flight -= Counter([credential])

    def _answer(self, request: Request, in_flight: int) -> Reply | None:
        path = request.path.removeprefix(API_PREFIX)
        for route in self._routes:
            if route.method == request.method and (match := route.pattern.fullmatch(path)):
                break
        else:
            return NotFound().reply
        failure = self._failure(route.kind)
        if failure not in (None, "lost"):
            self.calls.record("failed", route.kind)
            return Refusal(failure, "Simulated failure").reply if isinstance(failure, int) else None
        outcome, reply = self._admit(route, request, match.groupdict(), in_flight)
        self.calls.record(outcome, route.kind)
        reply.body = reply.text()  # now: the state moves on while the reply travels
        if reply.body:
            reply.headers.setdefault("content-type", "application/json; charset=utf-8")
        return None if failure else reply

    def _failure(self, kind: str) -> Failure | None:
        context, faults = self._context, self._context.faults
        if planned := faults.next_failures.get(kind) or faults.next_failures.get(ANY_KIND):
            return planned.pop(0)
        if faults.outage:
            return 503
        if context.chance(faults.error_rate):
            return context.rng.choice((500, 502, 503))
        return "lost" if context.chance(faults.lost_reply_rate) else None

    def _admit(
        self, route: Route, request: Request, parameters: dict[str, str], in_flight: int
    ) -> tuple[Outcome, Reply]:
        try:
            caller = self._credentials.identify(request.headers.get("authorization", ""))
        except Refusal as refusal:
            return "free", refusal.reply
        reported = self._context.settings.registration_bucket if route.kind == "register" else CORE
        buckets = [] if route.kind == "rate_limit" else sorted({CORE, reported})
        outcome: Outcome
        try:
            self._limits.pace(caller, route.kind, route.writes, in_flight)
            for bucket in buckets:
                self._limits.require(caller, bucket)
        except Limited as refusal:
            outcome, reply = "refused", refusal.reply
        else:
            reply = self._handle(route, request, caller, parameters)
            outcome = "not_modified" if reply.status == 304 else "counted" if buckets else "free"
        if outcome == "counted":
            for bucket in buckets:
                self._limits.spend(caller, bucket)
        reply.headers = self._limits.headers(caller, reported) | reply.headers
        return outcome, reply

    def _handle(
        self, route: Route, request: Request, caller: Caller, parameters: dict[str, str]
    ) -> Reply:
        scope = self._accounts.find(parameters["scope"]) if "scope" in parameters else None
        try:
            _check_credential(route, caller)
            if caller.app and caller.installed_on:
                if caller.installed_on not in caller.app.installed_on:
                    raise Refusal(401, "Bad credentials")
                if scope and owner_of(scope) is not caller.installed_on:
                    raise NotFound
                if route.permission and not caller.app.may(route.permission, route.writes):
                    needed = f"{route.permission}={'write' if route.writes else 'read'}"
                    hint = {"x-accepted-github-permissions": needed}
                    raise Refusal(403, "Resource not accessible by integration", hint)
            reply = route.handler(Call(request, caller, parameters, scope))
        except Refusal as refusal:
            return refusal.reply
        return _revalidate(request, reply) if not route.writes and reply.status == 200 else reply


def _check_credential(route: Route, caller: Caller) -> None:
    if route.takes == "jwt" and not caller.is_app:
        raise Refusal(401, "A JSON web token could not be decoded")
    if route.takes == "token" and caller is ANONYMOUS:
        raise Refusal(401, "Requires authentication")
    if route.takes == "token" and caller.is_app:
        raise Refusal(401, "Bad credentials")


def _revalidate(request: Request, reply: Reply) -> Reply:
    """The credential is part of the ETag, so that a new token starts with none that is valid."""
    headers = request.headers
    content = reply.text() if reply.version is None else (request.path, reply.version)
    basis = f"{headers.get('accept')}:{headers.get('authorization')}:{content}"
    etag = f'"{hashlib.sha256(basis.encode()).hexdigest()}"'
    caching = {"etag": f"W/{etag}", "cache-control": "private, max-age=60, s-maxage=60"}
    if etag in headers.get("if-none-match", ""):
        return Reply(304, headers=caching)
    reply.headers |= caching
    return reply
