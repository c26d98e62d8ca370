"""Every change of a volume's state that a machine or the planner brings about."""

from hostler_pool import timeouts
from hostler_pool.aws.spec import Spec
from hostler_pool.store.machines import Machine
from hostler_pool.store.records import Volume, VolumeState
from hostler_pool.store.tables import VOLUMES
from hostler_pool.store.transaction import Transaction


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


def finish_warming(tx: Transaction, machine: Machine) -> None:
    """The machine's data volume comes free when its instance has shut down."""
    if volume := tx.volume_of(machine):
        wake = tx.now + timeouts.USUAL_STOP
        tx.change_volume(volume, VolumeState.DETACHING, wake=wake, machine=None)


def reserve(tx: Transaction, volume: Volume, machine: Machine) -> None:
    tx.change_volume(volume, VolumeState.RESERVED, machine=machine.id)


def unreserve(tx: Transaction, machine: Machine) -> None:
    if volume := tx.volume_of(machine):
        tx.change_volume(volume, VolumeState.READY, machine=None)


def mark_attached(tx: Transaction, machine: Machine) -> None:
    if volume := tx.volume_of(machine):
        tx.change_volume(volume, VolumeState.ATTACHED)


def begin_deletion(tx: Transaction, volume: Volume, at: float) -> Volume:
    return tx.change_volume(volume, VolumeState.DELETING, wake=at)


def discard(tx: Transaction, machine: Machine, volume_id: str, at: float) -> None:
    """Have a volume that this machine used deleted, whether or not it is on record."""
    volume = VOLUMES.get(tx.connection, volume_id, lock=True)
    if volume is None:
        volume = volume_record(machine, tx.spec(machine.spec), volume_id, tx.now)
        tx.add_volume(volume)
    begin_deletion(tx, volume, at)
