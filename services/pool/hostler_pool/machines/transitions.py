"""The changes of a machine's state that the planner decides on."""

from collections.abc import Callable, Sequence

from hostler_pool import timeouts
from hostler_pool.aws.spec import Offering
from hostler_pool.pools.rules import Rules
from hostler_pool.store.machines import Machine, MachineState, Purpose, Source
from hostler_pool.store.records import Launch, Lease, Volume
from hostler_pool.store.transaction import Transaction


def lend(tx: Transaction, machine: Machine, lease: Lease) -> None:
    tx.change_machine(
        machine,
        wake=tx.now + timeouts.HANDOVER,
        state=MachineState.LEASED,
        lease=lease.id,
        active_at=None,
        proven=False,
        release=None,
        detail=None,
    )


def begin_start(tx: Transaction, machine: Machine, shape: str | None = None) -> None:
    tx.change_machine(
        machine,
        wake=tx.now,
        state=MachineState.STARTING,
        purpose=Purpose.JOB,
        source=Source.STOPPED,
        shape=shape,
        began_at=tx.now,
    )


def begin_shelving(tx: Transaction, machine: Machine) -> None:
    """A ready machine that no job has wanted goes to the stopped buffer."""
    tx.change_machine(machine, wake=tx.now, state=MachineState.WARMING)


def begin_retirement(tx: Transaction, machine: Machine, cause: str) -> None:
    """For a ready, stopped or kept machine, which has no lease to close."""
    tx.change_machine(machine, wake=tx.now, state=MachineState.TERMINATING, cause=cause)


def begin_launch(
    tx: Transaction,
    rules: Rules,
    purpose: Purpose,
    offerings: Sequence[Offering],
    volumes: Sequence[Volume | None],
    token: Callable[[int], str],
    shape: str | None = None,
) -> list[Machine]:
    """Record a launch, with a machine for each of `volumes`, which are all volumes or all None."""
    launch = Launch(
        id=f"hostler-{token(24)}",
        state="open",
        due_at=tx.now,
        pool=rules.pool.id,
        spec=rules.pool.spec,
        purpose=purpose,
        offerings=[list(offering) for offering in offerings],
        count=len(volumes),
        data_disk=volumes[0] is None,
        shape=shape,
        created_at=tx.now,
    )
    machines = [
        Machine(
            id=f"m-{token(14)}",
            state=MachineState.LAUNCHING,
            pool=launch.pool,
            spec=launch.spec,
            generation=rules.spec.built.generation,
            purpose=purpose,
            source=Source.VOLUME if volume else Source.COLD,
            launch=launch.id,
            shape=shape,
            # Stock is ordered zone by zone, and counts towards its zone from now on.
            subnet=None if purpose == Purpose.JOB else offerings[0].subnet,
            data_volume=volume.id if volume else None,
            must_attach=volume is not None,
            created_at=tx.now,
            since=tx.now,
            began_at=tx.now,
            in_service_at=tx.now,
        )
        for volume in volumes
    ]
    tx.add_launch(launch)
    tx.add_machines(machines)
    return machines
