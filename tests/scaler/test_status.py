"""`GET /v1/status`, with all four services under virtual time."""

import pytest

from hostler_scaler.status.queries import LISTED_QUEUED, RECENT_JOBS, read_records
from hostler_scaler.store.records import Job
from hostler_scaler.store.tables import JOBS, metadata
from hostler_shared.clock import DAY, MINUTE
from hostler_shared.storage.database import open_database
from hostler_sim.outside import simulated_config
from tests.support.scenario import POOL, scenario


def states(status):
    return {each["name"]: each["state"] for each in status["services"]}


def concerns(status):
    return [(each["subject"], each["cause"]) for each in status["concerns"]]


@scenario
async def test_it_tells_of_the_queue_the_sources_the_spend_and_the_budget(story):
    async with story.hostler(max=1) as hostler:
        story.github.faults.never_sent = lambda job, action: True
        (lost,) = await story.run()
        story.github.heal()
        await story.sleep(4 * MINUTE)
        (running,) = await story.start(story.queue(seconds=10 * MINUTE))
        first, second = story.queue(2)
        await story.sleep(MINUTE)

        status = await story.get("/v1/status")

        (pool,) = status["pools"]
        assert (pool["queued"], pool["oldest_queued_seconds"]) == (2, pytest.approx(60, abs=2))
        assert pool["runners"]["busy"] == pool["inventory"]["machines"]["leased"] == 1
        assert pool["waits"]["p50"] == pytest.approx(story.wait(running), abs=2)
        assert pool["waits"]["max"] == pytest.approx(story.wait(lost), abs=2)
        assert pool["spend_usd"] == status["spend"]["total_usd"] > 0
        recent = status["recent"]
        assert recent["sources"] == {"idle": 0, "reused": 1, "stopped": 0, "volume": 0, "cold": 1}
        assert (recent["jobs"], recent["recovered"]) == (4, {"poll": 1})
        waiting = [(job["id"], job["cause"]) for job in status["waiting_jobs"]]
        assert waiting == [(first.id, "cap"), (second.id, "cap")]
        assert [job["id"] for job in status["recent_jobs"]] == [running.id, lost.id]
        (budget,) = status["budgets"]
        assert 4900 < budget["remaining"] < budget["limit"] == 5000
        assert status["reconciler"]["repositories"] == 1
        assert set(states(status).values()) == {"up"}
        assert {each["config_hash"] for each in status["services"]} == {hostler.config.digest}
        assert status["concerns"] == status["overrides"] == []


@pytest.mark.parametrize("service", ["webhook", "pool", "reconciler"])
@scenario
async def test_a_service_that_is_down_spoils_nothing_else(story, service):
    async with story.hostler(replicas=1, reuse=False) as hostler:
        await story.start(story.queue())
        await story.sleep(5)
        hostler.kill(service)

        status = await story.get("/v1/status")

        assert {name for name, state in states(status).items() if state != "up"} == {service}
        assert concerns(status) == [(service, "down")]
        (pool,) = status["pools"]
        assert pool["runners"]["busy"] == 1
        assert (pool["inventory"] is None) == (pool["spend_usd"] is None) == (service == "pool")
        assert (status["reconciler"] is None) == (service == "reconciler")


@scenario
async def test_a_lost_broker_and_a_replica_with_another_config_are_concerns(story):
    async with story.hostler(replicas=1) as hostler:
        config = hostler.config
        hostler.broker.down = True
        hostler.reconfigure(story.config(max=7), only=hostler.processes[0])

        status = await story.get("/v1/status")

        assert states(status)["webhook"] == "unready"
        assert "broker" in status["services"][0]["problem"]
        assert ("services", "config_differs") in concerns(status)
        hostler.broker.down = False
        hostler.reconfigure(config)


@scenario
async def test_an_unhealthy_pool_and_a_stockout_are_named_with_their_causes(story):
    pools = {"broken": {"image": "ssm:/no/such/image"}, "linux": {}}
    async with story.hostler(pools):
        story.aws.faults.stockouts.add(("*", "*", "*"))
        story.queue()
        await story.sleep(30)

        status = await story.get("/v1/status")

        assert concerns(status) == [("broken", "image"), ("linux", "stockout")]
        assert "/no/such/image" in status["concerns"][0]["text"]
        assert "c7i.2xlarge" in status["concerns"][1]["text"]


def job(id, at, state="completed", pool="linux"):
    done = {"closed_at": at, "started_at": at, "source": "cold"} if state == "completed" else {}
    texts = dict.fromkeys(("name", "workflow", "branch", "url"), "")
    times = {"queued_at": at - id % 100, "observed_at": at, "updated_at": at}
    place = {"scope": "acme", "pool": pool, "repository": "acme/app", "labels": ["linux"]}
    run = {"run_id": id, "run_attempt": 1, "origin": "webhook"}
    return Job(id=id, state=state, **done, **texts, **times, **place, **run)


async def test_its_cost_does_not_grow_with_history():
    database, config, now = open_database("sqlite://"), simulated_config({"linux": POOL}), 50 * DAY

    def steps_after_adding(connection, jobs):
        """How many thousand instructions SQLite runs for one document."""
        JOBS.insert(connection, jobs)
        steps, sqlite = [], connection.connection.driver_connection
        sqlite.set_progress_handler(lambda: steps.append(1), 1000)
        read_records(connection, config, now)
        sqlite.set_progress_handler(None, 0)
        return len(steps)

    await database.transact(metadata.create_all)
    today = [job(id, now - id) for id in range(RECENT_JOBS)] + [job(10**6, now, "queued")]
    past = [job(id, now - id * 30) for id in range(RECENT_JOBS, 3 * RECENT_JOBS)]
    before = await database.transact(steps_after_adding, today)
    after = await database.transact(steps_after_adding, past)
    await database.close()

    assert 0 < after <= before + 1


async def test_jobs_for_no_pool_do_not_crowd_out_the_queue(database):
    config, now = simulated_config({"linux": POOL}), 50 * DAY
    strays = [job(id, now - 9 * DAY, "queued", pool=None) for id in range(100, 200)]
    jobs = [*strays, *(job(id, now, "queued") for id in range(30))]
    await database.transact(metadata.create_all)
    await database.transact(JOBS.insert, jobs + [job(id, now) for id in range(201, 221)])

    records = await database.transact(read_records, config, now)

    assert [each.id for each in records.waiting_jobs[:LISTED_QUEUED]] == list(range(29, 9, -1))
    assert {each.cause for each in records.waiting_jobs[LISTED_QUEUED:]} == {"no_pool"}
    assert dict(records.waits["linux"]) == {"jobs": 20, "p50": 10, "p95": 19, "max": 20}
