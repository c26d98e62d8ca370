"""The reconciler's metrics. Counters rise on the replica that leads; gauges agree on all."""

from prometheus_client import CollectorRegistry, Counter, Gauge


class Metrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"hostler_reconciler_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"hostler_reconciler_{name}", meaning, labels, registry=registry)

        self.calls = counter("calls", "Reads of GitHub, counted against its limit or free", "cost")
        self.findings = counter("findings", "Missed job events published", "origin", "status")
        self.leader = gauge("leader", "1 on the replica that polls")
        self.repositories = gauge("repositories", "Repositories being checked")
        self.active_runs = gauge("active_runs", "Runs being watched")
        self.oldest_check = gauge(
            "oldest_check_seconds", "Age of the least recently checked repository"
        )
        self.delivery_log = gauge("delivery_log_readable", "1 if failed deliveries can be listed")
        self.allowance = gauge("allowance_calls", "Calls an hour that polling may spend", "account")
        self.spent = gauge("spent_calls", "Counted calls in the last hour", "account")
        self.slowed = gauge("slowed", "1 while polling is slowed or paused", "account")
        self.slowdown = gauge("slowdown", "How many times further apart polls are", "account")
