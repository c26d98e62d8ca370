"""The Actions service's scale sets, with their groups and runners."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from hostler_sim.github import documents
from hostler_sim.github.accounts import DEFAULT_GROUP_ID, Group, Repository, Scope, owner_of
from hostler_sim.github.api.service import SERVICE, Service, ServiceError
from hostler_sim.github.context import Context
from hostler_sim.github.registry import Registration, Registry
from hostler_sim.github.routes import ID, Call, Route
from hostler_sim.github.scale_sets import Json, ScaleSet, ScaleSets
from hostler_sim.github.wire import Reply, encode

SETS = f"{SERVICE}/runtime/runnerscalesets"
_AGENTS = f"{SERVICE}/distributedtask/pools/0/agents"

_Name = Annotated[str, Field(min_length=1, max_length=64)]


class _Label(BaseModel, strict=True):
    name: Annotated[str, Field(min_length=1)]


class _Setting(BaseModel, strict=True):
    disable_update: bool = Field(default=False, alias="disableUpdate")


class _SetChange(BaseModel, strict=True):
    name: _Name | None = None
    group_id: int | None = Field(default=None, alias="runnerGroupId")
    labels: list[_Label] | None = Field(default=None, max_length=100)
    setting: _Setting | None = Field(default=None, alias="RunnerSetting")


class _RunnerRequest(BaseModel, strict=True):
    name: _Name


def listing(items: Sequence[object]) -> Reply:
    return Reply(body=encode({"count": len(items), "value": items}))


def find_set(sets: ScaleSets, call: Call, scope: Scope | None) -> ScaleSet:
    found = sets.by_id.get(call.id)
    if found is None or found.scope is not scope:
        problem = f"No runner scale set found with identifier {call.id}."
        raise ServiceError(404, "RunnerScaleSetNotFound", problem)
    return found


def set_document(sets: ScaleSets, scale_set: ScaleSet) -> Json:
    return {
        "id": scale_set.id,
        "name": scale_set.name,
        "runnerGroupId": scale_set.group.id,
        "runnerGroupName": scale_set.group.name,
        "labels": [{"type": "System", "name": label} for label in scale_set.labels],
        "RunnerSetting": {"disableUpdate": scale_set.disable_update},
        "createdOn": documents.timestamp(scale_set.created_at).replace("Z", ".1234567Z"),
        "runnerJitConfigUrl": "",
        "statistics": sets.statistics(scale_set),
    }


class ScaleSetsApi:
    def __init__(
        self, context: Context, service: Service, sets: ScaleSets, registry: Registry
    ) -> None:
        self._context, self._service, self._sets, self._registry = context, service, sets, registry

    def routes(self) -> list[Route]:
        return [
            Route(kind, method, path, handler, takes="own")
            for kind, method, path, handler in (
                ("set_groups", "GET", f"{SERVICE}/runtime/runnergroups/?", self._list_groups),
                ("sets", "GET", SETS, self._list),
                ("create_set", "POST", SETS, self._create),
                ("set", "GET", f"{SETS}/{ID}", self._get),
                ("update_set", "PATCH", f"{SETS}/{ID}", self._update),
                ("delete_set", "DELETE", f"{SETS}/{ID}", self._delete),
                ("register", "POST", f"{SETS}/{ID}/generatejitconfig", self._register),
                ("agents", "GET", _AGENTS, self._list_agents),
                ("agent", "GET", f"{_AGENTS}/{ID}", self._get_agent),
                ("delete_agent", "DELETE", f"{_AGENTS}/{ID}", self._delete_agent),
            )
        ]

    def _list_groups(self, call: Call) -> Reply:
        name = call.request.query.get("groupName", "").lower()
        groups = _groups_of(self._service.scope_of(call)).values()
        return listing(
            [
                {"id": each.id, "name": each.name, "size": 0, "isDefaultGroup": each.default}
                for each in groups
                if name in ("", each.name.lower())
            ]
        )

    def _list(self, call: Call) -> Reply:
        query = call.request.query
        found = self._named(self._service.scope_of(call), query.get("name"))
        wanted = [s for s in found if query.get("runnerGroupId") in (None, str(s.group.id))]
        return listing([set_document(self._sets, each) for each in wanted])

    def _create(self, call: Call) -> Reply:
        scope, asked = self._service.scope_of(call), call.request.parse(_SetChange)
        if not (asked.name and asked.group_id):
            raise ServiceError(400, "Argument", "A scale set needs a name and a runner group.")
        group = self._free_group(scope, asked.group_id, asked.name)
        labels = tuple(label.name for label in asked.labels or ()) or (asked.name,)
        made = self._sets.add(asked.name, scope, group, labels)
        made.disable_update = bool(asked.setting and asked.setting.disable_update)
        return Reply(body=encode(set_document(self._sets, made)))

    def _get(self, call: Call) -> Reply:
        return Reply(body=encode(set_document(self._sets, self._find(call))))

    def _update(self, call: Call) -> Reply:
        """Labels cannot be changed, and asking for that is no error."""
        found, asked = self._find(call), call.request.parse(_SetChange)
        name, group_id = asked.name or found.name, asked.group_id or found.group.id
        if (name, group_id) != (found.name, found.group.id):
            found.group, found.name = self._free_group(found.scope, group_id, name), name
        if asked.setting:
            found.disable_update = asked.setting.disable_update
        self._sets.fill(found)
        return Reply(body=encode(set_document(self._sets, found)))

    def _delete(self, call: Call) -> Reply:
        """What this does to a running job is unknown, so it counts as killing it."""
        found = self._find(call)
        if found.foreign:
            detail = f"someone else's scale set {found.name} was deleted"
            self._context.violations.record("leak", detail, self._context.clock.now())
        for runner in self._sets.runners_of(found):
            if runner.busy and runner.online:
                detail = f"the scale set {found.name} was deleted while {runner.name} had a job"
                self._context.violations.record("killed", detail, self._context.clock.now())
        self._sets.remove(found)
        return Reply(204)

    def _register(self, call: Call) -> Reply:
        found, name = self._find(call), call.request.parse(_RunnerRequest).name
        if name in self._registry.by_scope[found.scope]:
            raise ServiceError(409, "AgentExists", f"A runner named {name} already exists.")
        runner = self._registry.add(found.scope, name, found.labels, found.group)
        runner.scale_set = found.id
        config = self._registry.issue_config(runner)
        return Reply(body=encode({"runner": _agent_document(runner), "encodedJITConfig": config}))

    def _list_agents(self, call: Call) -> Reply:
        runners = self._registry.by_scope[self._service.scope_of(call)].values()
        name = call.request.query.get("agentName")
        return listing([_agent_document(each) for each in runners if name in (None, each.name)])

    def _get_agent(self, call: Call) -> Reply:
        return Reply(body=encode(_agent_document(self._find_agent(call))))

    def _delete_agent(self, call: Call) -> Reply:
        runner = self._find_agent(call)
        if runner.busy:
            problem = f"Runner {runner.name} is still running a job."
            raise ServiceError(400, "TaskAgentJobStillRunning", problem)
        self._registry.remove(runner)
        return Reply(204)

    def _find(self, call: Call) -> ScaleSet:
        return find_set(self._sets, call, self._service.scope_of(call))

    def _find_agent(self, call: Call) -> Registration:
        scope, runner = self._service.scope_of(call), self._registry.by_id.get(call.id)
        if runner is None or runner.scope is not scope:
            raise ServiceError(404, "AgentNotFound", f"No runner has the identifier {call.id}.")
        return runner

    def _named(self, scope: Scope, name: str | None) -> list[ScaleSet]:
        return [
            each
            for each in self._sets.by_id.values()
            if each.scope is scope and (name is None or each.name.lower() == name.lower())
        ]

    def _free_group(self, scope: Scope, group_id: int, name: str) -> Group:
        """The group, if it has no set of that name."""
        if (group := _groups_of(scope).get(group_id)) is None:
            raise ServiceError(404, "RunnerGroupNotFound", f"No runner group has id {group_id}.")
        if any(each.group is group for each in self._named(scope, name)):
            status = self._context.settings.duplicate_set_status
            raise ServiceError(status, "RunnerScaleSetExists", f"The scale set {name} exists.")
        return group


def _groups_of(scope: Scope) -> dict[int, Group]:
    groups = owner_of(scope).groups
    if isinstance(scope, Repository):
        return {DEFAULT_GROUP_ID: groups[DEFAULT_GROUP_ID]}
    return {id: group for id, group in groups.items() if not group.inherited}


def _agent_document(runner: Registration) -> Json:
    return {"id": runner.id, "name": runner.name, "runnerScaleSetId": runner.scale_set or 0}
