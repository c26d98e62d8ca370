"""The steps of a data volume while no instance has it."""

from contextlib import suppress

from hostler_pool import timeouts
from hostler_pool.aws.errors import Missing, NotYet
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.records import Volume, VolumeState
from hostler_shared.clock import NEVER


async def step_volume(context: Context, volume: Volume) -> Volume | float:
    volumes, now = context.cloud.volumes, context.clock.now()
    match volume.state:
        case VolumeState.DETACHING | VolumeState.READY:  # a ready one is woken only in doubt
            attachment = await volumes.attachment(volume.id)
            if attachment and attachment.instance_id is None and attachment.settled:
                if volume.state == VolumeState.DETACHING:
                    await context.write(Ledger.change_volume, volume, VolumeState.READY)
                return NEVER
            if attachment and now < volume.since + timeouts.DETACH:
                return now + timeouts.POLL
            return await context.write(_write_off, volume)
        case VolumeState.DELETING:
            try:
                with suppress(Missing):
                    await volumes.delete(volume.id)
            except NotYet:
                return now + timeouts.SLOW_POLL
            await context.write(Ledger.change_volume, volume, VolumeState.DELETED)
    return NEVER


def _write_off(ledger: Ledger, volume: Volume) -> Volume:
    ledger.pools_to_allocate.append(volume.pool)
    return ledger.change_volume(volume, VolumeState.DELETING)
