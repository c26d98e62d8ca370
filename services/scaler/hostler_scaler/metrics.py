"""The scaler's metrics. None has a label for each job, runner or repository."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

_BUCKETS = (1, 2, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 300, 600, 1200, 3600, 14400)


class Metrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(f"hostler_{name}", text, labels, registry=registry)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"hostler_{name}", text, labels, registry=registry)

        def histogram(name: str, text: str, *labels: str) -> Histogram:
            return Histogram(f"hostler_{name}", text, labels, buckets=_BUCKETS, registry=registry)

        self.queued = gauge("jobs_queued", "Jobs that wait for a runner", "pool")
        self.queue_age = gauge("queue_age_seconds", "The wait of the oldest queued job", "pool")
        self.runners = gauge("runners", "Runners", "pool", "state")
        self.github_remaining = gauge(
            "github_calls_remaining", "Left of GitHub's hourly limit", "account", "bucket"
        )
        self.github_limit = gauge(
            "github_calls_limit", "GitHub's hourly limit", "account", "bucket"
        )
        self.events = counter("job_events", "Reports from GitHub", "origin")
        self.recovered = counter("jobs_recovered", "Queued jobs that no webhook told of", "origin")
        self.retired = counter("runners_retired", "Runners retired", "pool", "cause")
        self.wait = histogram("job_wait_seconds", "From queued to started", "pool", "source")
        self.recovery = histogram("job_recovery_seconds", "From queued to found, without a webhook")
