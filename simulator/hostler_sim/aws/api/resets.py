"""Root volume replacement, to the launch state."""

from collections.abc import Iterable

from hostler_sim.aws.account import Account
from hostler_sim.aws.api.instances import require_state
from hostler_sim.aws.api.listing import page, select
from hostler_sim.aws.api.tags import shown_tags, specified_tags
from hostler_sim.aws.api.tokens import ClientTokens
from hostler_sim.aws.calls import ApiError, Json, Operations, not_modelled, timestamp
from hostler_sim.aws.checks import Checks
from hostler_sim.aws.lifecycle import Lifecycle
from hostler_sim.aws.resources import Instance, ResetTask

_LARGEST_PAGE = 50


class ResetsApi:
    def __init__(self, account: Account, lifecycle: Lifecycle, checks: Checks) -> None:
        self._account = account
        self._lifecycle = lifecycle
        self._checks = checks
        self._tokens = ClientTokens(account)

    def operations(self) -> Operations:
        return {
            "ec2:CreateReplaceRootVolumeTask": lambda params: self._tokens.once(
                params, lambda: self._create(params)
            ),
            "ec2:DescribeReplaceRootVolumeTasks": self._describe,
        }

    def _create(self, params: Json) -> Json:
        if params.keys() & {"SnapshotId", "ImageId", "VolumeId"}:
            raise not_modelled("replacing a root with anything but its launch state")
        account = self._account
        instance = account.find(account.instances, params["InstanceId"])
        self._require_replaceable(instance)
        task = ResetTask(
            id=account.new_id("replacevol"),
            tags=specified_tags(params, "replace-root-volume-task"),
            owner=instance.owner,
            created_at=account.clock.now(),
            instance_id=instance.id,
            delete_replaced=params.get("DeleteReplacedRootVolume", False),
        )
        account.reset_tasks[task.id] = task
        self._checks.disrupting(instance, "CreateReplaceRootVolumeTask")
        self._lifecycle.reset(instance, task)
        return {"ReplaceRootVolumeTask": _shown(task, task.created_at)}

    def _require_replaceable(self, instance: Instance) -> None:
        require_state(instance, "running")
        if instance.kind.hypervisor is None:
            raise ApiError("UnsupportedOperation", "Metal instances cannot replace their root")
        if instance.market == "spot" and not self._account.settings.spot_root_replacement:
            raise ApiError("UnsupportedOperation", "Spot Instances cannot replace their root")
        if instance.reset:
            raise ApiError("IncorrectInstanceState", f"{instance.reset.id} is still in progress")
        if instance.image.root_device not in instance.volumes:
            raise ApiError("IncorrectInstanceState", f"{instance.id} has no root volume")
        limit, tasks = self._account.settings.reset_limit, self._account.reset_tasks.values()
        if limit is not None and sum(task.completed_at is None for task in tasks) >= limit:
            raise ApiError("ResourceLimitExceeded", f"At most {limit} roots are replaced at once")

    def _describe(self, params: Json) -> Json:
        account, filters = self._account, params.get("Filters", [])
        if any(f.get("Name") != "instance-id" for f in filters):
            raise ApiError("InvalidParameterValue", "The only filter is instance-id")
        candidates = filter(account.known, self._candidates(params))
        found = select(candidates, filters, {"instance-id": lambda task: task.instance_id})
        shown, more = page(found, params, lambda task: task.id, _LARGEST_PAGE)
        moment = account.listed_until()
        return {"ReplaceRootVolumeTasks": [_shown(task, moment) for task in shown], **more}

    def _candidates(self, params: Json) -> Iterable[ResetTask]:
        tasks, instances = self._account.reset_tasks, self._account.instances.by_id
        if ids := params.get("ReplaceRootVolumeTaskIds"):
            # AWS does not document its answer to an unknown id. Here the id is ignored.
            return [tasks[i] for i in dict.fromkeys(ids) if i in tasks]
        if filters := params.get("Filters"):
            named = dict.fromkeys(filters[0].get("Values", []))
            return [task for i in named if i in instances for task in instances[i].resets]
        return tasks.values()


def _shown(task: ResetTask, moment: float) -> Json:
    shown = {
        "ReplaceRootVolumeTaskId": task.id,
        "InstanceId": task.instance_id,
        "TaskState": task.state_at(moment),
        "StartTime": _text_time(task.created_at),
        "DeleteReplacedRootVolume": task.delete_replaced,
        **shown_tags(task),
    }
    if task.completed_at is not None and task.completed_at <= moment:
        shown["CompleteTime"] = _text_time(task.completed_at)
    return shown


def _text_time(seconds: float) -> str:
    """These times are strings in EC2's model, so boto3 does not parse them."""
    return timestamp(seconds).strftime("%Y-%m-%dT%H:%M:%SZ")
