"""How long `hostler simulate` takes, from command to report: `python -m benchmarks.study`."""

import subprocess
import sys
import tempfile
import time
from statistics import median

REPORT_SECONDS = 360
SIZES = {"cold": 0, "running": 16, "reuse": 30, "stopped": 26, "volumes": 26}
RUNS = 3


def seconds(*options: str) -> float:
    with tempfile.TemporaryDirectory() as folder:  # where there is no hostler.yaml
        began = time.monotonic()
        command = [sys.executable, "-m", "hostler", "simulate", "--workload=team", *options]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return time.monotonic() - began


def main() -> None:
    for policy, size in SIZES.items():
        taken = [seconds(f"--policy={policy}", f"--size={size}") for _ in range(RUNS)]
        print(
            f"`{policy}` at size {size}: median {median(taken):.1f} s, slowest {max(taken):.1f} s"
        )
    print(f"The default report: {seconds():.0f} s (target: {REPORT_SECONDS} s)")


if __name__ == "__main__":
    main()
