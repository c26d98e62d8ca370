"""What reuse and the warm buffers do for a job's wait: `python -m benchmarks.sources`."""

from statistics import median

from benchmarks.replay import replay

SEEDS = range(1, 6)
STOCK = 20


def reuse_in_a_stockout() -> None:
    colds = [replay("stockout", seed, {}) for seed in SEEDS]
    reuses = [
        replay("stockout", seed, {"reuse": True, "min_running_time": "30m"}) for seed in SEEDS
    ]
    print("Simulated `stockout`, median of five seeds")
    for name, runs in (("cold", colds), ("reuse, 30m", reuses)):
        wait, launched = (
            median(run.wait(0.95) for run in runs),
            median(run.instances for run in runs),
        )
        print(f"  {name:12} p95 wait {wait:6.0f} s, {launched} instances")
    pairs = list(zip(colds, reuses, strict=True))
    ratio = median(reuse.wait(0.95) / cold.wait(0.95) for cold, reuse in pairs)
    saved = median(1 - reuse.instances / cold.instances for cold, reuse in pairs)
    print(
        f"  p95 wait {ratio:.2f} of cold's (target: 0.5); {saved:.0%} fewer launches (target: 70%)"
    )


def warm_buffers() -> None:
    print(f"Simulated median wait by source, with {STOCK} in stock, seed 1")
    for name in ("team", "gpu"):
        stopped = replay(name, 1, {"stopped": STOCK}).wait(0.5, "stopped")
        volume = replay(name, 1, {"volumes": STOCK}).wait(0.5, "volume")
        cold = replay(name, 1, {}).wait(0.5, "cold")
        print(
            f"  {name:5} stopped {stopped:.1f} s (target: 21), "
            f"volume {volume:.1f} s (target: 43), cold {cold:.0f} s"
        )


def main() -> None:
    reuse_in_a_stockout()
    warm_buffers()


if __name__ == "__main__":
    main()
