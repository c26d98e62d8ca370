"""A scale set's one session, and the long poll for its messages."""

import json
from functools import partial

from pydantic import BaseModel, Field

from hostler_sim.github.api.scale_sets import SETS, find_set, listing, set_document
from hostler_sim.github.api.service import Service, ServiceError, bearer_of, services_url
from hostler_sim.github.context import Context
from hostler_sim.github.routes import ID, Call, Route
from hostler_sim.github.scale_sets import ScaleSet, ScaleSets, Session
from hostler_sim.github.wire import NotFound, Reply, encode

POLL_SECONDS = 50.0
_SESSION = f"{SETS}/{ID}/sessions/(?P<session>[0-9a-f-]{{36}})"
_QUEUE = f"/services/(?P<scope>.+)/queues/{ID}/messages"
_ACCEPT = "application/json; api-version=6.0-preview"


class _SessionRequest(BaseModel, strict=True):
    owner: str = Field(min_length=1, alias="ownerName")


class SessionsApi:
    def __init__(self, context: Context, service: Service, sets: ScaleSets) -> None:
        self._context, self._clock, self._service, self._sets = (
            context,
            context.clock,
            service,
            sets,
        )

    def routes(self) -> list[Route]:
        return [
            Route(kind, method, path, handler, takes="own")
            for kind, method, path, handler in (
                ("create_session", "POST", f"{SETS}/{ID}/sessions", self._create),
                ("refresh_session", "PATCH", _SESSION, self._refresh),
                ("delete_session", "DELETE", _SESSION, self._delete),
                ("acquirable", "GET", f"{SETS}/{ID}/acquirablejobs", self._list_acquirable),
                ("acquire", "POST", f"{SETS}/{ID}/acquirejobs", self._acquire),
                ("poll", "GET", _QUEUE, self._poll),
                ("acknowledge", "DELETE", rf"{_QUEUE}/(?P<message>\d{{1,19}})", self._acknowledge),
            )
        ]

    def _create(self, call: Call) -> Reply:
        scale_set, asked = self._administered(call), call.request.parse(_SessionRequest)
        if other := self._sets.session_of(scale_set):
            problem = f"The scale set already has an active session for owner {other.owner}."
            raise ServiceError(409, "RunnerScaleSetSessionConflict", problem)
        scale_set.session = Session(self._context.guid(), asked.owner, self._clock.now())
        return self._session_reply(call, scale_set, scale_set.session)

    def _refresh(self, call: Call) -> Reply:
        scale_set = self._administered(call)
        return self._session_reply(call, scale_set, self._named_session(call, scale_set))

    def _delete(self, call: Call) -> Reply:
        scale_set = self._administered(call)
        self._named_session(call, scale_set)
        self._sets.end_session(scale_set)
        return Reply(204)

    def _list_acquirable(self, call: Call) -> Reply:
        jobs = self._administered(call).available.values()
        found = [self._sets.describe("JobAvailable", job) for job in jobs]
        return listing(found) if found else Reply(204)

    def _acquire(self, call: Call) -> Reply:
        if not self._context.settings.sets_acquire:
            raise NotFound
        self._service.check_form(call.request)
        scale_set, _ = self._listened_to(call)
        try:
            ids = json.loads(call.request.body)
        except (ValueError, RecursionError):
            ids = None
        if not isinstance(ids, list) or not all(type(id) is int for id in ids):
            raise ServiceError(400, "Argument", "Expected an array of request ids.")
        return listing([id for id in ids if self._sets.acquire(scale_set, id)])

    def _poll(self, call: Call) -> Reply:
        request, (scale_set, session) = call.request, self._listened_to(call)
        capacity = request.headers.get("x-scalesetmaxcapacity", "")
        if request.query.get("sessionId") != session.id:
            raise ServiceError(400, "Argument", "The queue's address has lost its query.")
        if request.headers.get("accept") != _ACCEPT or not capacity.isdecimal():
            raise ServiceError(400, "Argument", "Accept or X-ScaleSetMaxCapacity is wrong.")
        if self._context.chance(self._context.faults.empty_reply_rate):
            return Reply(200)
        scale_set.capacity = int(capacity[:9])
        self._sets.fill(scale_set)
        after = request.number("lastMessageId", 0)
        return Reply(202, later=partial(self._await_message, scale_set, session, after))

    async def _await_message(self, scale_set: ScaleSet, session: Session, after: int) -> Reply:
        deadline = self._clock.now() + POLL_SECONDS
        while scale_set.session is session and self._clock.now() < deadline:
            session.seen_at = self._clock.now()
            if message := self._sets.next_message(scale_set, after):
                return Reply(200, message, {"content-type": "application/json; charset=utf-8"})
            await self._clock.wait(scale_set.alarm, deadline)
        return Reply(202)

    def _acknowledge(self, call: Call) -> Reply:
        messages, id = self._listened_to(call)[0].messages, int(call.parameters["message"])
        found = next((each for each in messages if each[0] == id), None)
        if found:
            messages.remove(found)
        elif self._context.settings.deleted_twice_status == 404:
            raise ServiceError(404, "MessageNotFound", f"There is no message {id}.")
        return Reply(204)

    def _administered(self, call: Call) -> ScaleSet:
        return find_set(self._sets, call, self._service.scope_of(call))

    def _named_session(self, call: Call, scale_set: ScaleSet) -> Session:
        session = self._sets.session_of(scale_set)
        if session is None or session.id != call.parameters["session"]:
            raise ServiceError(404, "RunnerAdmin", "The session was not found.")
        return session

    def _listened_to(self, call: Call) -> tuple[ScaleSet, Session]:
        """For a call that needs the session's own token."""
        scale_set, now = find_set(self._sets, call, call.named_scope), self._clock.now()
        session = self._sets.session_of(scale_set)
        if session is None or session.tokens.get(bearer_of(call.request), 0.0) <= now:
            raise ServiceError(401, "InvalidToken", "The token is not valid, or has expired.")
        session.seen_at = now
        return scale_set, session

    def _session_reply(self, call: Call, scale_set: ScaleSet, session: Session) -> Reply:
        context = self._context
        token, expires_at = self._service.new_token(context.settings.queue_token_seconds)
        session.tokens = {token: expires_at}
        queue = f"{services_url(call.request, scale_set.scope)}/queues/{scale_set.id}/messages"
        is_broken = context.chance(context.faults.empty_reply_rate)
        document = {
            "sessionId": session.id,
            "ownerName": session.owner,
            "runnerScaleSet": set_document(self._sets, scale_set),
            "messageQueueUrl": "" if is_broken else f"{queue}?sessionId={session.id}",
            "messageQueueAccessToken": token,
            "statistics": self._sets.statistics(scale_set),
        }
        return Reply(body=encode(document))
