"""The seeded fault simulation, over many seeds: `python -m benchmarks.chaos [FIRST LAST]`."""

import sys
from concurrent.futures import ProcessPoolExecutor

from hostler_shared.logs import configure_logs
from hostler_sim.chaos import run_seed


def main(first: int = 1, last: int = 1000, workers: int | None = None) -> None:
    seeds, failures = range(first, last + 1), 0
    with ProcessPoolExecutor(workers, initializer=configure_logs, initargs=("critical",)) as pool:
        for seed, broken in zip(seeds, pool.map(run_seed, seeds), strict=True):
            failures += bool(broken)
            for line in broken:
                print(f"seed {seed}: {line}", flush=True)
            if seed % 50 == 0:
                print(f"up to seed {seed}: {failures} failed", file=sys.stderr)
    print(f"Simulated faults: {failures} of {len(seeds)} seeds broke a promise (target: 0)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
