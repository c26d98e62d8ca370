"""The life of an EBS volume."""

from hostler_sim.aws.account import Account
from hostler_sim.aws.billing import Ledger
from hostler_sim.aws.resources import Attachment, DiskSpec, Instance, Owner, Tags, Volume
from hostler_sim.aws.script import Script, Steps


class Disks:
    def __init__(self, account: Account, ledger: Ledger) -> None:
        self._account = account
        self._ledger = ledger

    def create(
        self,
        spec: DiskSpec,
        zone: str,
        owner: Owner,
        tags: Tags,
        planted: bool = False,
        *,
        is_cache: bool = False,
    ) -> Volume:
        account = self._account
        volume = Volume(
            id=account.new_id("vol"),
            tags=dict(tags),
            owner=owner,
            created_at=account.clock.now(),
            planted=planted,
            is_cache=is_cache,
            zone=zone,
            spec=spec,
            script=Script(account.clock),
        )
        account.set_state(volume, "available")
        account.volumes.add(volume)
        self._ledger.open_volume(volume)
        return volume

    def delete(self, volume: Volume) -> None:
        self._ledger.close(volume)
        self._account.volumes.remove(volume)

    def connect(
        self, volume: Volume, instance: Instance, device: str, delete_on_termination: bool
    ) -> Attachment:
        """Attach the volume with no delay, as a launch does."""
        now = self._account.clock.now()
        volume.attachment = Attachment(instance, device, "attached", now, delete_on_termination)
        instance.volumes[device] = volume
        self._account.set_state(volume, "in-use")
        return volume.attachment

    def disconnect(self, volume: Volume) -> None:
        assert volume.attachment
        del volume.attachment.instance.volumes[volume.attachment.device]
        volume.attachment = None
        self._account.set_state(volume, "available")

    def attach(self, volume: Volume, instance: Instance, device: str) -> None:
        volume.script.run(self._attaching(self.connect(volume, instance, device, False)))

    def detach(self, volume: Volume) -> None:
        volume.script.run(self._detaching(volume))

    def release_all(self, instance: Instance) -> None:
        """Detach a terminated instance's volumes, and delete those that are marked for it."""
        for volume in list(instance.volumes.values()):
            assert volume.attachment
            doomed = volume.attachment.delete_on_termination
            volume.script.cancel()
            self.disconnect(volume)
            if doomed:
                self.delete(volume)

    def _attaching(self, attachment: Attachment) -> Steps:
        account, instance = self._account, attachment.instance
        attachment.state = "attaching"
        if account.happens(account.faults.attach_hang_rate):
            return
        yield account.draw(account.world.timings.attach)
        attachment.state = "attached"
        if instance.boot.source == "cold" and not instance.volumes[attachment.device].is_cache:
            instance.boot.source = "volume"
        if instance.guest:
            instance.guest.notice_change()

    def _detaching(self, volume: Volume) -> Steps:
        assert volume.attachment
        volume.attachment.state = "detaching"
        if guest := volume.attachment.instance.guest:
            guest.lose_disk(volume)
        yield self._account.draw(self._account.world.timings.attach)
        self.disconnect(volume)
