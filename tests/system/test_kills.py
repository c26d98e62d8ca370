"""The benchmark of real faults, small: SIGKILL for several victims at once."""

import pytest

from benchmarks.faults import endure, left_no_trace
from tests.support.cluster import Cluster, quick_outside, unpaced_settings

WITHOUT_RECONCILER = ("webhook", "scaler", "pool")
JOBS = 80


async def test_no_acknowledged_event_is_lost_and_no_job_is_stranded(
    rabbitmq, postgres, amqp_url, postgres_url, tmp_path
):
    environment = {"HOSTLER_AMQP_URL": amqp_url, "HOSTLER_DATABASE_URL": postgres_url}
    settings = unpaced_settings(linux={"max": 2 * JOBS})
    async with Cluster(
        quick_outside(), settings, tmp_path, environment, services=WITHOUT_RECONCILER, replicas=2
    ) as cluster:
        replicas = [cluster.programs[f"{name}-1"] for name in WITHOUT_RECONCILER]
        faults = [("a replica of each", replicas), ("both servers", [rabbitmq, postgres])]
        result = await endure(cluster, faults, JOBS)

    assert (result.completed, result.recorded) == (JOBS, JOBS)
    assert (result.lost, result.violations) == ([], [])
    assert result.acknowledged > 2 * JOBS
    assert result.unacknowledged > 0, "the kills went unnoticed"


@pytest.mark.parametrize(
    ("action", "noted", "lost"),
    [
        ("queued", [], True),
        ("queued", [("webhook", "queued")], False),
        ("queued", [("webhook", "in progress on a-runner")], False),
        ("completed", [("webhook", "queued"), ("webhook", "in progress")], True),
        ("completed", [("webhook", "queued"), ("lookup", "completed: success")], True),
    ],
)
def test_the_benchmark_notices_a_lost_event(action, noted, lost):
    timeline = [{"origin": origin, "text": text} for origin, text in noted]
    assert left_no_trace(action, timeline) == lost
