"""One data volume through its life: warmed, moved to a machine, pruned and wiped."""

import pytest

from hostler_pool.agent.linux.commands import SEAL, data_order
from hostler_pool.agent.protocol import DATA_ORDER, TOKEN_ORDER
from tests.machine.guest import PATIENCE_SECONDS, blank_disk
from tests.machine.instance import new_instance
from tests.machine.mocks import IMAGE

VOLUME = "vol-0123456789abcdef0"
LOCAL_DISKS = ("AWS00000000000000001", "AWS00000000000000002")
MARKER = "left-by-a-job"

LEAVE_MARKERS = f"""
echo {MARKER}-file | tee {MARKER}-name $HOSTLER_SCRATCH/file
docker run --detach --pull never --restart always --name {MARKER}-container \\
  -e SECRET={MARKER}-variable -v {MARKER}-volume:/volume {IMAGE} \\
  sh -c 'echo {MARKER}-output | tee /volume/file /file; sleep 9999'
docker network create {MARKER}-network
docker tag {IMAGE} {MARKER}-tag
printf 'FROM {IMAGE}\\nARG SECRET\\nRUN echo $SECRET | tee /built\\n' |
  docker build --build-arg SECRET={MARKER}-argument --tag {MARKER}-image -
sync
"""
FIND_MARKERS = f"""
cd /var/lib/hostler-data
find . /scratch -name '*{MARKER}*'
grep -raoD skip '{MARKER}-[a-z]*' . /scratch | sort -u
"""


def replace_root(instance, mode):
    instance.guest.replace_root()
    instance.mocks.metadata.pop(f"tags/instance/{TOKEN_ORDER}", None)
    instance.mocks.requests.clear()
    instance.tag(DATA_ORDER, data_order(VOLUME, mode))
    instance.guest.boot()
    assert instance.settled() == "ready"


def on_the_device(guest, device):
    """Whether a marker is among the bytes that root can read from a device."""
    found = guest.run(f"tr -d '\\0' <{device} | grep -aq {MARKER}")
    assert found.returncode in (0, 1), found.stderr
    return found.returncode == 0


@pytest.mark.timeout(6 * PATIENCE_SECONDS)
def test_a_volume_brings_its_images_and_nothing_of_the_last_job(image, tmp_path):
    disk = blank_disk(tmp_path / "data.disk")
    with new_instance(image, tmp_path) as instance:
        guest, mocks = instance.guest, instance.mocks

        # A warming machine is given the disk after it has booted, and gives it back while running.
        instance.configure(data_disk=True, docker_images=(IMAGE,))
        instance.tag(DATA_ORDER, data_order(VOLUME, "wipe"))
        guest.boot()
        guest.wait_until(lambda: "step: find the data disk" in guest.console())
        guest.attach(VOLUME, disk)
        assert [guest.run(SEAL).returncode for _ in range(2)] == [0, 0]
        assert guest.output("lsblk -nro FSTYPE,MOUNTPOINTS /dev/nvme1n1") == "crypto_LUKS"
        guest.detach(VOLUME)
        assert instance.status() == "ready"

        # Another machine keeps what is on it.
        guest.pull_the_plug()
        guest.attach(VOLUME, disk)
        for name in LOCAL_DISKS:
            guest.attach(name, blank_disk(tmp_path / f"{name}.disk"))
        instance.configure(data_disk=True, docker_images=(IMAGE,), scratch=True)
        replace_root(instance, "keep")
        assert mocks.requested("/v2/") == []
        assert guest.output("findmnt -no SOURCE /scratch") == "/dev/mapper/hostler-scratch"
        instance.run_job(LEAVE_MARKERS)
        assert f"{MARKER}-argument" in guest.output(FIND_MARKERS)

        replace_root(instance, "prune")
        assert mocks.requested("/v2/") == []
        assert guest.output(FIND_MARKERS) == ""
        assert guest.output("docker image ls --all --format '{{.Repository}}'") == IMAGE
        instance.run_job(f"docker run --rm --pull never {IMAGE} sh -c :; echo {MARKER} >file; sync")
        assert on_the_device(guest, "/dev/mapper/hostler-data")

        replace_root(instance, "wipe")
        assert mocks.requested("/v2/") != []
        assert not on_the_device(guest, "/dev/mapper/hostler-data")
        assert not any(MARKER.encode() in path.read_bytes() for path in guest.disks.values())
