"""The calls that list, attach, detach and delete volumes."""

from hostler_sim.aws.account import Account
from hostler_sim.aws.api.listing import list_resources
from hostler_sim.aws.api.tags import shown_tags
from hostler_sim.aws.calls import ApiError, Json, Operations, timestamp
from hostler_sim.aws.checks import Checks
from hostler_sim.aws.disks import Disks
from hostler_sim.aws.resources import Volume

_MAX_VOLUMES = 27  # most Nitro types have 28 attachments, and the network interface takes one


class VolumesApi:
    def __init__(self, account: Account, disks: Disks, checks: Checks) -> None:
        self._account = account
        self._disks = disks
        self._checks = checks

    def operations(self) -> Operations:
        return {
            "ec2:DescribeVolumes": self._describe,
            "ec2:AttachVolume": self._attach,
            "ec2:DetachVolume": self._detach,
            "ec2:DeleteVolume": self._delete,
        }

    def _describe(self, params: Json) -> Json:
        account, moment = self._account, self._account.listed_until()
        found, more = list_resources(
            account,
            account.volumes,
            params,
            params.get("VolumeIds"),
            "volume-id",
            {
                "status": lambda volume: volume.state_at(moment),
                "availability-zone": lambda volume: volume.zone,
                "attachment.instance-id": lambda volume: (
                    volume.attachment.instance.id if volume.attachment else None
                ),
            },
        )
        return {"Volumes": [_shown(volume, moment) for volume in found], **more}

    def _attach(self, params: Json) -> Json:
        volume, device = self._find(params, "AttachVolume"), params["Device"]
        instance = self._account.find(self._account.instances, params["InstanceId"])
        self._checks.changing(instance, "AttachVolume")
        if instance.state not in ("running", "stopped"):
            raise ApiError("IncorrectState", f"Instance '{instance.id}' is not 'running'")
        if volume.zone != instance.zone:
            raise ApiError("InvalidVolume.ZoneMismatch", f"{volume.id} is not in {instance.zone}")
        _require_unattached(volume)
        if device in instance.volumes:
            raise ApiError("InvalidParameterValue", f"Attachment point {device} is already in use")
        if len(instance.volumes) >= _MAX_VOLUMES:
            raise ApiError("AttachmentLimitExceeded", f"{instance.id} can take no more volumes")
        if volume.is_cache:
            self._checks.attaching_cache(volume, instance)
        self._disks.attach(volume, instance, device)
        return _shown_attachment(volume)

    def _detach(self, params: Json) -> Json:
        volume = self._find(params, "DetachVolume")
        attachment = volume.attachment
        if attachment is None or attachment.state == "detaching":
            raise ApiError("IncorrectState", f"Volume '{volume.id}' is not attached")
        instance = attachment.instance
        if params.get("InstanceId", instance.id) != instance.id:
            raise ApiError("InvalidAttachment.NotFound", f"{volume.id} is attached elsewhere")
        if attachment.device == instance.image.root_device and instance.state != "stopped":
            raise ApiError("IncorrectState", f"Unable to detach root volume '{volume.id}'")
        self._checks.disrupting(instance, "DetachVolume")
        self._disks.detach(volume)
        return _shown_attachment(volume)

    def _delete(self, params: Json) -> Json:
        volume = self._find(params, "DeleteVolume")
        _require_unattached(volume)
        self._disks.delete(volume)
        return {}

    def _find(self, params: Json, operation: str) -> Volume:
        volume = self._account.find(self._account.volumes, params["VolumeId"])
        self._checks.changing(volume, operation)
        return volume


def _require_unattached(volume: Volume) -> None:
    if volume.state == "creating":
        raise ApiError("IncorrectState", f"{volume.id} is not 'available'")
    if volume.attachment:
        raise ApiError("VolumeInUse", f"{volume.id} is attached to {volume.attachment.instance.id}")


def _shown_attachment(volume: Volume) -> Json:
    attachment = volume.attachment
    assert attachment
    return {
        "VolumeId": volume.id,
        "InstanceId": attachment.instance.id,
        "Device": attachment.device,
        "State": attachment.state,
        "AttachTime": timestamp(attachment.since),
        "DeleteOnTermination": attachment.delete_on_termination,
    }


def _shown(volume: Volume, moment: float) -> Json:
    state = volume.state_at(moment)
    attached = state == "in-use" and volume.attachment
    return {
        "VolumeId": volume.id,
        "State": state,
        "AvailabilityZone": volume.zone,
        "CreateTime": timestamp(volume.created_at),
        "VolumeType": "gp3",
        "Size": volume.spec.size_gib,
        "Iops": volume.spec.iops,
        "Throughput": volume.spec.throughput,
        "Encrypted": volume.spec.encrypted,
        "Attachments": [_shown_attachment(volume)] if attached else [],
        **shown_tags(volume),
    }
