"""The pool's metrics."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

_BUCKETS = (0.5, 1, 2, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 300, 600, 1200, 3600)


class Metrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(f"hostler_{name}", text, labels, registry=registry)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"hostler_{name}", text, labels, registry=registry)

        self.machines = gauge("machines", "Machines", "pool", "state")
        self.volumes = gauge("volumes", "Warm data volumes", "pool", "state")
        self.max = gauge("pool_max", "The most machines that the pool may have in use", "pool")
        self.healthy = gauge("pool_healthy", "0 while the pool cannot launch, or backs off", "pool")
        self.parameters = gauge("ssm_parameters", "This deployment's, of the account's 10,000")
        self.housekept_at = gauge("housekeeping_timestamp_seconds", "The end of its last pass")
        self.leases = counter("leases", "Leases that were given a machine", "pool", "source")
        self.retired = counter("machines_retired", "Machines terminated", "pool", "cause")
        self.refusals = counter("capacity_refusals", "Launches and starts refused", "pool", "cause")
        self.strays = counter("strays_removed", "Resources that nothing accounted for", "kind")
        self.step_seconds = Histogram(
            "hostler_step_seconds",
            "Time to launch, warm, stop, start, attach and reset",
            ["pool", "step"],
            buckets=_BUCKETS,
            registry=registry,
        )
