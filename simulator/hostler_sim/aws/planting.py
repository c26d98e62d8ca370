"""Resources that a test puts in the account: someone else's, or left over from earlier."""

from hostler_sim.aws.account import Account
from hostler_sim.aws.catalogue import REGION
from hostler_sim.aws.disks import Disks
from hostler_sim.aws.lifecycle import Lifecycle
from hostler_sim.aws.resources import Boot, DiskSpec, Instance, Owner, Tags, Template
from hostler_sim.aws.script import Script

_SUBNET = "subnet-0a"
_ZONE = f"{REGION}a"
_IMAGE = "ami-0123"


class Planter:
    def __init__(self, account: Account, lifecycle: Lifecycle, disks: Disks) -> None:
        self._account = account
        self._lifecycle = lifecycle
        self._disks = disks

    def instance(self, tags: Tags, instance_type: str, stopped: bool) -> str:
        account, catalogue = self._account, self._account.catalogue
        now = account.clock.now()
        instance = Instance(
            id=account.new_id("i"),
            tags=dict(tags),
            owner=Owner.of(tags),
            created_at=now,
            planted=True,
            kind=catalogue.types[instance_type],
            image=catalogue.images[_IMAGE],
            subnet=_SUBNET,
            zone=_ZONE,
            market="on-demand",
            boot=Boot("cold", now),
            script=Script(account.clock),
            launched_at=now,
            has_role=True,
        )
        root = account.volumes.by_id[self.volume(tags, instance.image.root_gib)]
        self._disks.connect(root, instance, instance.image.root_device, True)
        del root.history[:-1]
        self._lifecycle.plant(instance, stopped)
        return instance.id

    def volume(self, tags: Tags, size_gib: int) -> str:
        return self._disks.create(DiskSpec(size_gib), _ZONE, Owner.of(tags), tags, planted=True).id

    def template(self, name: str, tags: Tags) -> Template:
        return Template(
            id=self._account.new_id("lt"),
            tags=dict(tags),
            owner=Owner.of(tags),
            created_at=self._account.clock.now(),
            planted=True,
            name=name,
        )
