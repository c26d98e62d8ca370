"""Webhooks of Apps, organizations and repositories, and their logs of deliveries."""

from bisect import bisect_left
from itertools import islice

from hostler_sim.github import documents
from hostler_sim.github.accounts import Organization, scope_name
from hostler_sim.github.context import Context
from hostler_sim.github.documents import API, LONG_AGO
from hostler_sim.github.hooks import Delivery, Hook
from hostler_sim.github.routes import ID, ORGANIZATION, REPOSITORY, Call, Route
from hostler_sim.github.webhooks import Webhooks
from hostler_sim.github.wire import NotFound, Refusal, Reply, encode

_STATUS_CODES = {None: range(600), "success": range(200, 400), "failure": range(400, 600)}
_CURSOR_PREFIX = "v1_"


class HooksApi:
    def __init__(self, context: Context, webhooks: Webhooks) -> None:
        self._context = context
        self._webhooks = webhooks

    def routes(self) -> list[Route]:
        log = (
            ("deliveries", "GET", "/deliveries", self._list_deliveries),
            ("delivery", "GET", f"/deliveries/{ID}", self._get_delivery),
            ("redeliver", "POST", f"/deliveries/{ID}/attempts", self._redeliver),
        )
        routes = [Route("hook_config", "GET", "/app/hook/config", self._get_config, takes="jwt")]
        for kind, method, path, handler in log:
            routes.append(Route(kind, method, f"/app/hook{path}", handler, takes="jwt"))
        for scope, needs in (ORGANIZATION, "organization_hooks"), (REPOSITORY, "repository_hooks"):
            routes.append(Route("hooks", "GET", f"{scope}/hooks", self._list, permission=needs))
            hook = rf"{scope}/hooks/(?P<hook>\d+)"
            for kind, method, path, handler in log:
                routes.append(Route(kind, method, hook + path, handler, permission=needs))
        return routes

    def _get_config(self, call: Call) -> Reply:
        return Reply(body=encode(_config(self._hook(call))))

    def _list(self, call: Call) -> Reply:
        hook = self._webhooks.hooks.get(call.scope)
        if hook is None:
            return Reply(body="[]")
        on_organization = isinstance(call.scope, Organization)
        place = "orgs" if on_organization else "repos"
        url = f"{API}/{place}/{scope_name(call.scope)}/hooks/{hook.id}"
        document: dict[str, object] = {
            "id": hook.id,
            "type": "Organization" if on_organization else "Repository",
            "name": "web",
            "active": True,
            "events": ["workflow_job"],
            "config": _config(hook),
            "url": url,
            "ping_url": f"{url}/pings",
            "deliveries_url": f"{url}/deliveries",
            "created_at": LONG_AGO,
            "updated_at": LONG_AGO,
        }
        if not on_organization:
            document["test_url"] = f"{url}/test"
            document["last_response"] = {"code": None, "status": "active", "message": None}
        return Reply(body=encode([document]))

    def _list_deliveries(self, call: Call) -> Reply:
        hook, request = self._hook(call), call.request
        codes = _STATUS_CODES.get(request.query.get("status"))
        cursor = request.query.get("cursor", "").removeprefix(_CURSOR_PREFIX)
        if codes is None or (cursor and not (cursor.isdecimal() and len(cursor) < 20)):
            raise Refusal(422, "Validation Failed")
        log = hook.deliveries
        position = bisect_left(log, int(cursor), key=_id) if cursor else None
        if self._context.settings.deliveries_newest_first:
            rows = islice(reversed(log), 0 if position is None else len(log) - position, None)
        else:
            rows = islice(log, 0 if position is None else position + 1, None)
        horizon = self._context.clock.now() - self._context.faults.delivery_log_lag_seconds
        visible = (row for row in rows if row.at <= horizon and row.status_code in codes)
        page = list(islice(visible, request.page_size))
        links = {}
        if next(visible, None):
            links["link"] = request.link("next", cursor=f"{_CURSOR_PREFIX}{page[-1].id}")
        version = [row.id for row in page]
        return Reply(200, lambda: encode([_summary(hook, row) for row in page]), links, version)

    def _get_delivery(self, call: Call) -> Reply:
        hook = self._hook(call)
        delivery = _find(hook, call.id)
        headers, _ = hook.request(delivery.message)
        fields = _summary(hook, delivery)
        fields |= {"url": hook.url, "response": {"headers": {}, "payload": ""}}
        request = documents.splice({"headers": headers}, payload=hook.payload(delivery.message))
        return Reply(body=documents.splice(fields, request=request))

    def _redeliver(self, call: Call) -> Reply:
        hook = self._hook(call)
        self._webhooks.redeliver(hook, _find(hook, call.id).message)
        return Reply(202, "{}")

    def _hook(self, call: Call) -> Hook:
        number = call.parameters.get("hook")
        hook = self._webhooks.hooks.get(call.scope if number else call.app)
        if hook is None or number not in (None, str(hook.id)):
            raise NotFound
        return hook


def _id(delivery: Delivery) -> int:
    return delivery.id


def _find(hook: Hook, delivery_id: int) -> Delivery:
    position = bisect_left(hook.deliveries, delivery_id, key=_id)
    if position == len(hook.deliveries) or hook.deliveries[position].id != delivery_id:
        raise NotFound
    return hook.deliveries[position]


def _config(hook: Hook) -> dict[str, str]:
    config = {"url": hook.url, "content_type": "form" if hook.form else "json", "insecure_ssl": "0"}
    return config | {"secret": "********"} if hook.secret else config


def _summary(hook: Hook, delivery: Delivery) -> dict[str, object]:
    message = delivery.message
    return {
        "id": delivery.id,
        "guid": message.event.guid,
        "delivered_at": documents.timestamp(delivery.at),
        "redelivery": delivery.redelivery,
        "duration": round(delivery.duration, 2),
        "status": delivery.status,
        "status_code": delivery.status_code,
        "event": "workflow_job",
        "action": message.event.action,
        "installation_id": hook.installation_id(message),
        "repository_id": message.repository.id,
        "throttled_at": None,
    }
