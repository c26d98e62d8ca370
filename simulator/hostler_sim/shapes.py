"""Whether a job got the machine that its label asked for. It shares no code with Hostler."""

import re
from collections.abc import Sequence

from hostler_sim.aws.jobs import Hardware


def shortfall(labels: Sequence[str], hardware: Hardware | None) -> str | None:
    if hardware is None or len(labels) != 1:
        return None
    asked, kind = dict(re.findall(r"/(\w+)=([^/]+)", labels[0].lower())), hardware.kind
    family = kind.name.partition(".")[0]
    fits = (
        kind.vcpus >= int(asked.get("cpu", 0))
        and kind.memory_gib >= int(asked.get("memory", 0))
        and hardware.work_disk_gib >= int(asked.get("disk", 0))
        and family in asked.get("family", family).split("+")
        and asked.get("market", "spot-first") in ("spot-first", hardware.market)
    )
    machine = f"{hardware.market} {kind.name} with {hardware.work_disk_gib} GiB"
    return None if fits else f"asked for {labels[0]}, and ran on a {machine}"
