"""The Linux agent's commands, and the device of its data disk."""

import shlex

from hostler_pool.agent.protocol import DiskMode

AGENT = "/usr/local/sbin/hostler-agent"


DATA_DEVICE = "/dev/sdf"


STATUS = f"{AGENT} status"


# A stock image's SSM agent can answer before cloud-init has written ours.
_WAIT_FOR_AGENT = f"until [ -x {AGENT} ]; do sleep 1; done; "


AWAIT_READY = f"{_WAIT_FOR_AGENT}{AGENT} await-ready"  # exits 0 when ready, 1 if it gave up


SEAL = f"{AWAIT_READY} && {AGENT} seal"  # then stops Docker and unmounts the data disk


def order_command(orders: dict[str, str]) -> str:
    """Give orders by SSM. Tags may show late in the metadata, and on Xen they never change."""
    pairs = [f"{key}={value}" for key, value in orders.items()]
    return f"{_WAIT_FOR_AGENT}{AGENT} order {shlex.join(pairs)}"


def data_order(volume_id: str, mode: DiskMode) -> str:
    """Name the data disk. The device is for Xen guests, which cannot see volume ids."""
    return f"{volume_id} {DATA_DEVICE} {mode}"
