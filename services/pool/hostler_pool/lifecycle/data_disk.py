"""Giving a machine its data volume, and telling the agent which it is."""

from hostler_pool import timeouts
from hostler_pool.agent import protocol
from hostler_pool.aws.errors import Missing, NotYet, Refusal
from hostler_pool.context import Context
from hostler_pool.ledger import Ledger
from hostler_pool.lifecycle.commands import give_order
from hostler_pool.lifecycle.outcomes import retire, time_out
from hostler_pool.records import Machine, Purpose, Volume, VolumeState
from hostler_pool.spec import Spec
from hostler_pool.tables import VOLUMES
from hostler_shared.failures import Cause


def is_pending(machine: Machine, spec: Spec) -> bool:
    if spec.settings.data_disk is None:
        return False
    return bool(not machine.data_volume or machine.must_attach or machine.data_mode)


async def step_data_disk(context: Context, machine: Machine, spec: Spec) -> Machine | float:
    now = context.clock.now()
    if now > machine.since + spec.settings.boot_timeout:
        cause = Cause.ATTACH_FAILURE if machine.must_attach else Cause.DISK_FAILURE
        return await time_out(context, machine, cause, "its data disk never came")
    try:
        if machine.spent_volume:
            changed = await _detach(context, machine, machine.spent_volume)
        elif not machine.data_volume:
            changed = await _identify(context, machine, spec)
        elif machine.must_attach:
            changed = await _attach(context, machine, spec, machine.data_volume)
        else:
            changed = await _announce(context, machine, machine.data_volume, machine.data_mode)
    except (NotYet, Missing):
        changed = None
    return changed or now + timeouts.SOON


async def _identify(context: Context, machine: Machine, spec: Spec) -> Machine | None:
    """Find the volume that the launch made."""
    instance = await context.cloud.instances.get(machine.instance)
    if not (instance and (volume_id := instance.volumes.get(protocol.DATA_DEVICE))):
        return None
    await give_order(context, machine, protocol.DATA_ORDER, protocol.data_order(volume_id, "wipe"))

    def record(ledger: Ledger) -> Machine:
        changed = ledger.change_machine(machine, data_volume=volume_id)  # first: it may be stale
        if machine.purpose == Purpose.VOLUME:
            ledger.add_volume(volume_record(machine, spec, volume_id, ledger.now))
        return changed

    return await context.write(record)


async def _detach(context: Context, machine: Machine, volume_id: str) -> Machine | None:
    """The warm volume takes the same device, so no job can start while the used one is there."""
    attachment = await context.cloud.volumes.attachment(volume_id)
    if attachment is None or attachment.instance_id is None:
        return await context.write(_discard_spent, machine, volume_id)
    if attachment.settled:
        await context.cloud.volumes.detach(volume_id, machine.instance)
    return None


def _discard_spent(ledger: Ledger, machine: Machine, volume_id: str) -> Machine:
    discard(ledger, machine, volume_id, ledger.now)
    return ledger.change_machine(machine, spent_volume=None)


async def _attach(context: Context, machine: Machine, spec: Spec, volume_id: str) -> Machine | None:
    volumes = context.cloud.volumes
    if machine.task_at is None:
        try:
            await volumes.attach(volume_id, machine.instance, protocol.DATA_DEVICE)
        except Refusal as refusal:
            booting = context.clock.now() < machine.in_service_at + timeouts.SURELY_BOOTING
            if booting and isinstance(refusal, NotYet):
                return None
            attachment = await volumes.attachment(volume_id)
            holder = attachment.instance_id if attachment else None
            if holder != machine.instance:  # Otherwise an earlier call went through.
                if attachment and not holder and isinstance(refusal, NotYet | Missing):
                    return None
                return await context.write(retire, machine, Cause.ATTACH_FAILURE, str(refusal))
        machine = await context.change(machine, task_at=context.clock.now())
    await context.cloud.instances.delete_with_instance(machine.instance, protocol.DATA_DEVICE, True)
    # On Nitro the agent waits for the volume's id to appear. On Xen it has only the device.
    if spec.is_xen(machine.instance_type):
        attachment = await volumes.attachment(volume_id)
        if not (attachment and attachment.instance_id and attachment.settled):
            return None
    await give_order(context, machine, protocol.DATA_ORDER, protocol.data_order(volume_id, "keep"))

    def record(ledger: Ledger) -> Machine:
        if volume := ledger.volume_of(machine):
            ledger.change_volume(volume, VolumeState.ATTACHED)
        ledger.durations.append((machine.pool, "attach", ledger.now - machine.since))
        return ledger.change_machine(machine, must_attach=False, has_warm_volume=True, task_at=None)

    return await context.write(record)


async def _announce(
    context: Context, machine: Machine, volume_id: str, mode: str | None
) -> Machine:
    order = protocol.data_order(volume_id, "prune" if mode == "prune" else "wipe")
    await give_order(context, machine, protocol.DATA_ORDER, order)
    return await context.change(machine, data_mode=None)


def volume_record(machine: Machine, spec: Spec, volume_id: str, now: float) -> Volume:
    return Volume(
        id=volume_id,
        state=VolumeState.WARMING,
        pool=machine.pool,
        spec=machine.spec,
        generation=machine.generation,
        zone=spec.built.zones.get(machine.subnet or "", ""),
        machine=machine.id,
        created_at=now,
        since=now,
    )


def discard(ledger: Ledger, machine: Machine, volume_id: str, at: float) -> None:
    """See to it that a volume which this machine has had is deleted."""
    volume = VOLUMES.get(ledger.connection, volume_id, lock=True)
    if volume is None:
        volume = volume_record(machine, ledger.spec(machine.spec), volume_id, ledger.now)
        ledger.add_volume(volume)
    ledger.change_volume(volume, VolumeState.DELETING, wake=at)
