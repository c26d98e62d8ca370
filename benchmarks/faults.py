"""Jobs through real processes, while each process in turn is killed with SIGKILL.

Run with `python -m benchmarks.faults`. It needs RabbitMQ and PostgreSQL. GitHub and AWS are
simulated, with their rate limits lifted.

The jobs come in one batch for each fault, and the kill falls two seconds before its end. The
victim is then started again, as a supervisor would do. Work has resumed when the whole batch has
started, so the figure includes the wait for any lock that died with its holder.

Without the reconciler nothing makes up for a lost event. A delivery that was not acknowledged is
then sent again, and one that was acknowledged never is.
"""

import argparse
import asyncio
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from hostler.wiring import SERVICES
from hostler_shared.clock import MINUTE
from hostler_shared.logs import configure_logs
from hostler_sim.github import Job
from tests.support.cluster import Cluster, quick_outside, unpaced_settings
from tests.support.deliveries import SECRET
from tests.support.processes import Program, until
from tests.support.servers import PostgreSQL, RabbitMQ, Server

TARGET_SECONDS = 30
JOBS_PER_SECOND = 10
JOB_SECONDS = 5
DOWN_SECONDS = 2
REDELIVERY_SECONDS = 1
PATIENCE = 2 * MINUTE
EMBEDDED_KILLS = 4

_PROGRESS = ("queued", "in progress", "completed")  # as a timeline words them


@dataclass(frozen=True)
class Result:
    jobs: int
    completed: int  # on GitHub
    recorded: int  # as completed, by the scaler
    acknowledged: int
    unacknowledged: int
    lost: list[str]
    violations: list[str]
    resumed_after: list[tuple[str, float]]  # seconds, for each fault


class Courier:
    """Delivers GitHub's webhooks, and counts Hostler's answers."""

    def __init__(self, cluster: Cluster, *, insists: bool) -> None:
        self._cluster, self._insists = cluster, insists
        self.acknowledged: set[str] = set()
        self.unacknowledged = 0
        self._redelivery = asyncio.Semaphore(20)  # or a backlog would come as one flood

    async def deliver(self, headers: Mapping[str, str], body: bytes) -> int:
        status = await self._attempt(headers, body)
        while self._insists and status != 202:
            async with self._redelivery:
                if (status := await self._attempt(headers, body)) != 202:
                    await asyncio.sleep(REDELIVERY_SECONDS)
        return status

    async def _attempt(self, headers: Mapping[str, str], body: bytes) -> int:
        try:
            status = await self._cluster.deliver(headers, body)
        except httpx.TransportError:
            status = 502
        if status == 202:
            self.acknowledged.add(headers["X-GitHub-Delivery"])
        else:
            self.unacknowledged += 1
        return status


def left_no_trace(action: str, timeline: Sequence[Mapping[str, str]]) -> bool:
    """Whether a timeline shows that an event never arrived.

    An event that was overtaken by a later one is not noted, so a later one stands for it. What
    the scaler learnt by asking GitHub does not.
    """
    as_far = _PROGRESS[_PROGRESS.index(action.replace("_", " ")) :]
    return not any(
        entry["origin"] == "webhook" and entry["text"].startswith(as_far) for entry in timeline
    )


async def strike(cluster: Cluster, victims: Sequence[Program | Server], jobs: int) -> float:
    """Queue the jobs, kill the victims meanwhile, and return the seconds until work resumed."""
    clock, github = cluster.outside.clock, cluster.outside.github
    stream = asyncio.create_task(cluster.stream(jobs, JOBS_PER_SECOND, JOB_SECONDS))
    await clock.sleep(max(0, jobs / JOBS_PER_SECOND - DOWN_SECONDS))
    killed_at = clock.now()
    await asyncio.gather(*(asyncio.to_thread(victim.kill) for victim in victims))
    await clock.sleep(DOWN_SECONDS)
    await asyncio.gather(*(asyncio.to_thread(victim.start) for victim in victims))
    batch = await stream

    async def all_started() -> bool:
        return not github.stranded()

    with suppress(TimeoutError):
        await until(all_started, PATIENCE)
    for program in cluster.programs.values():
        await program.answers()
    return max(job.started_at or clock.now() for job in batch) - killed_at


async def endure(
    cluster: Cluster, faults: Sequence[tuple[str, Sequence[Program | Server]]], jobs: int
) -> Result:
    github = cluster.outside.github
    courier = Courier(cluster, insists="reconciler" not in cluster.urls)
    github.set_webhook(courier.deliver, SECRET)
    shares = Counter(number % len(faults) for number in range(jobs))
    resumed_after = [
        (name, await strike(cluster, victims, shares[number]))
        for number, (name, victims) in enumerate(faults)
    ]
    with suppress(TimeoutError):
        await cluster.finished(PATIENCE)
    cluster.outside.record_stranded()

    records = {job["id"]: job async for job in cluster.api["scaler"].pages("/v1/jobs", "jobs")}
    summary = cluster.outside.summary()

    def lost_of(job: Job) -> list[str]:
        timeline = records.get(job.id, {}).get("timeline", [])
        return [
            f"{event.action} of job {job.id}"
            for event in job.events
            if event.guid in courier.acknowledged and left_no_trace(event.action, timeline)
        ]

    return Result(
        jobs=summary["jobs"],
        completed=summary["completed"],
        recorded=sum(record["status"] == "completed" for record in records.values()),
        acknowledged=len(courier.acknowledged),
        unacknowledged=courier.unacknowledged,
        lost=[event for job in github.jobs.values() for event in lost_of(job)],
        violations=summary["violations"],
        resumed_after=resumed_after,
    )


async def run(
    jobs: int, services: Sequence[str], servers: Sequence[Server], folder: Path
) -> Result:
    """Split if there are servers, and otherwise embedded."""
    names = ("HOSTLER_AMQP_URL", "HOSTLER_DATABASE_URL")
    environment = {name: server.fresh_url() for name, server in zip(names, servers, strict=False)}
    settings, replicas = unpaced_settings(linux={"max": jobs}), 2 if servers else None
    async with Cluster(
        quick_outside(), settings, folder, environment, services=services, replicas=replicas
    ) as cluster:
        faults = [(name, [program]) for name, program in cluster.programs.items()]
        faults += [(type(server).__name__, [server]) for server in servers]
        return await endure(cluster, faults if servers else faults * EMBEDDED_KILLS, jobs)


def report(title: str, result: Result, *, reconciler: bool) -> None:
    print(f"{title}, reconciler {'on' if reconciler else 'off'}")
    print(f"  Completed: {result.completed:,} of {result.jobs:,} (target: all)")
    print(f"  On record as completed: {result.recorded:,} (target: all)")
    print(f"  Broken promises: {result.violations[:3] or 0} (target: 0)")
    print(f"  Deliveries: {result.acknowledged:,} acknowledged, {result.unacknowledged:,} not")
    if not reconciler:
        print(f"  Acknowledged events lost: {len(result.lost)} (target: 0)", *result.lost[:3])
    for name, seconds in result.resumed_after:
        print(f"  Work resumed after killing {name}: {seconds:.1f} s (target: {TARGET_SECONDS} s)")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1000, help="of each run")
    parser.add_argument("--mode", choices=("split", "embedded"), help="default: both")
    parser.add_argument("--reconciler", choices=("off", "on"), help="default: both")
    parser.add_argument("--logs", type=Path, help="a folder in which to keep each run's logs")
    options = parser.parse_args(arguments)
    configure_logs("error")
    if options.jobs < 100:
        parser.error("--jobs: expected at least 100")

    with RabbitMQ() as broker, PostgreSQL() as postgres, tempfile.TemporaryDirectory() as scratch:
        for mode in [options.mode] if options.mode else ("split", "embedded"):
            for reconciler in [options.reconciler] if options.reconciler else ("off", "on"):
                services = [name for name in SERVICES if name != "reconciler" or reconciler == "on"]
                folder = Path(tempfile.mkdtemp(prefix=f"{mode}-", dir=options.logs or scratch))
                servers = (broker, postgres) if mode == "split" else ()
                result = asyncio.run(run(options.jobs, services, servers, folder))
                report(mode.capitalize(), result, reconciler=reconciler == "on")


if __name__ == "__main__":
    main()
