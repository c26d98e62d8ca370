import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hostler_shared.clock import HOUR, MINUTE
from hostler_sim import virtual_time
from tests.reconciler.bench import config, hosted, on_bench, open_bench
from tests.support.github_rig import job


@pytest.mark.parametrize("app", [True, False])
@on_bench
async def test_polling_alone_finds_a_job(bench, app):
    await bench.reconciler(app=app)
    queued = bench.start(job(name="naïve build")).jobs[0]

    found = await bench.recorded(queued, "queued", 110)

    assert (found.origin, found.repository, found.name) == ("poll", "acme/app", "naïve build")
    assert found.labels == ("self-hosted", "linux")
    await bench.sleep(10 * MINUTE)
    assert bench.record.found == [found]


@on_bench
async def test_nothing_is_published_while_webhooks_arrive(bench):
    bench.listen()
    await bench.reconciler()
    for minute in range(10):
        bench.start(hosted(40 + 13 * minute), hosted(200), hosted(50, needs=0))
        await bench.sleep(MINUTE)
    await bench.sleep(10 * MINUTE)

    assert len(bench.record.jobs) == 30
    assert bench.record.found == []


@pytest.mark.parametrize(("app", "hook"), [(True, None), (False, "acme")])
@on_bench
async def test_a_failed_delivery_is_read_from_the_log_once(bench, app, hook):
    bench.listen(on=hook)
    replica = await bench.reconciler(app=app)
    bench.faults.failed_rate = 1
    queued = bench.start().jobs[0]

    assert (await bench.recorded(queued, "queued", 35)).origin == "delivery_log"
    await bench.sleep(15 * MINUTE)
    assert bench.github.calls.count(kind="delivery") == 1
    assert (await replica.status())["delivery_log_readable"]


@on_bench
async def test_a_log_that_lags_by_minutes_does_not_revive_a_job(bench):
    bench.listen()
    await bench.reconciler()
    bench.faults.failed = lambda job, action: action == "queued"
    bench.faults.delivery_log_lag_seconds = 5 * MINUTE
    bench.start(hosted(10))
    await bench.sleep(8 * MINUTE)

    assert bench.github.calls.count(kind="delivery") == 1
    assert bench.record.found == []


@on_bench
async def test_a_log_that_may_not_be_read_is_reported_and_left_alone(bench):
    bench.listen(on="acme")
    bench.github.fail_next("hooks", 403, times=100)
    replica = await bench.reconciler(app=False)
    bench.faults.failed_rate = 1

    assert (await bench.recorded(bench.start().jobs[0], "queued", 110)).origin == "poll"
    status = await replica.status()
    assert not status["delivery_log_readable"]
    assert "403" in status["delivery_log_problem"]
    assert bench.github.calls.count(kind="hooks") == 1


@on_bench
async def test_a_job_is_looked_for_when_the_one_it_needs_has_finished(bench):
    bench.listen()
    await bench.reconciler()
    bench.lose("queued")
    first, _, second = bench.start(hosted(5 * MINUTE), hosted(HOUR), job(needs=0)).jobs
    await bench.until(lambda: first.status == "completed", 6 * MINUTE)

    await bench.recorded(second, "queued", 30)


@on_bench
async def test_a_job_is_found_even_if_its_hint_was_lost_too(bench):
    bench.listen()
    await bench.reconciler()
    bench.lose("queued", "completed")
    first, _, second = bench.start(hosted(5 * MINUTE), hosted(HOUR), job(needs=0)).jobs
    await bench.until(lambda: first.status == "completed", 6 * MINUTE)

    await bench.recorded(second, "queued", 110)
    assert bench.record.status(first) == "completed"


@on_bench
async def test_every_page_of_a_large_run_is_read(bench):
    await bench.reconciler()
    run = bench.start(*[job()] * 250)

    await bench.until(lambda: len(bench.record.jobs) == 250, 110)
    assert list(bench.record.jobs) == [each.id for each in run.jobs]


@on_bench
async def test_runs_beyond_the_first_page_are_found_although_filtered_lists_are_stale(bench):
    bench.faults.stale_filter_seconds = HOUR
    for _ in range(120):
        bench.start()
    await bench.reconciler()

    await bench.until(lambda: len(bench.record.jobs) == 120, 3 * MINUTE)


@pytest.mark.parametrize("newer_runs", [0, 150])
@on_bench
async def test_a_rerun_is_found_however_old_its_run(bench, newer_runs):
    run = bench.start()
    bench.github.cancel_run(run.id)
    await bench.bury(newer_runs)
    await bench.reconciler(settle=2 * HOUR)
    bench.github.rerun(run.id)

    assert (await bench.recorded(run.jobs[0], "queued", 110)).run_attempt == 2


@pytest.mark.parametrize("other", [hosted(HOUR), job(approval=True)], ids=["running", "waiting"])
@on_bench
async def test_old_runs_of_any_active_status_are_searched(bench, other):
    run = bench.start(other, job())
    run.reads_queued = False
    await bench.bury(60)
    assert run.status != "queued"
    await bench.reconciler()

    await bench.recorded(run.jobs[1], "queued", 30)


@on_bench
async def test_an_approval_whose_event_was_lost_is_found(bench):
    bench.listen()
    await bench.reconciler()
    waiting = bench.start(job(approval=True)).jobs[0]
    await bench.sleep(20 * MINUTE)
    assert bench.record.status(waiting) == "waiting"
    bench.lose("queued")
    bench.github.approve(waiting.id)

    await bench.recorded(waiting, "queued", 110)


@on_bench
async def test_repositories_and_installations_are_followed_as_they_come_and_go(bench):
    bench.github.add_organization("late", installed=False)
    replica = await bench.reconciler(organizations=["acme", "late"])
    await bench.recorded(bench.github.start_run("acme/new", [job()]).jobs[0], "queued", 140)

    bench.github.add_organization("late")
    await bench.recorded(bench.github.start_run("late/x", [job()]).jobs[0], "queued", 6 * MINUTE)
    assert (await replica.status())["repositories"] == 3

    bench.github.remove_repository("acme/app")
    await bench.sleep(3 * MINUTE)
    assert (await replica.status())["repositories"] == 2


@on_bench
async def test_a_changed_config_changes_whose_jobs_are_looked_for(bench):
    bench.github.add_repository("solo/tool")
    replica = await bench.reconciler()
    replica.runtime.config.replace(config(organizations=[], repositories=["solo/tool"]))
    ours = bench.github.start_run("solo/tool", [job()]).jobs[0]
    bench.start()
    bench.github.start_run("solo/other", [job()])
    await bench.sleep(5 * MINUTE)

    assert list(bench.record.jobs) == [ours.id]


@on_bench
async def test_a_failing_repository_holds_up_no_other(bench):
    replica = await bench.reconciler(repositories=["acme/misspelt"], settle=20 * MINUTE)

    await bench.recorded(bench.start().jobs[0], "queued", 110)
    status = await replica.status()
    assert status["least_recently_checked"] == "acme/misspelt"
    assert status["oldest_check_seconds"] > 20 * MINUTE


@on_bench
async def test_jobs_are_found_while_the_scaler_does_not_answer(bench):
    replica = await bench.reconciler()
    bench.record.answers = False
    await bench.recorded(bench.start().jobs[0], "queued", 110)
    await bench.sleep(5 * MINUTE)

    assert len(bench.record.found) == 1
    assert not (await replica.status())["record_readable"]


@on_bench
async def test_a_finding_that_could_not_be_published_survives_an_unchanged_etag(bench):
    await bench.reconciler()
    bench.record.stores = False
    queued = bench.start().jobs[0]
    await bench.until(lambda: bench.github.calls.count("not_modified", "jobs"), 3 * MINUTE)
    bench.record.stores = True

    await bench.recorded(queued, "queued", 30)


@on_bench
async def test_a_finding_that_the_scaler_lost_is_published_again(bench):
    await bench.reconciler()
    queued = bench.start().jobs[0]
    await bench.recorded(queued, "queued", 110)
    bench.record.jobs.clear()

    await bench.recorded(queued, "queued", 17 * MINUTE)


@settings(max_examples=8)
@given(
    runs=st.lists(st.lists(st.integers(1, 300), min_size=1, max_size=4), min_size=1, max_size=4),
    never_sent=st.sampled_from([0, 0.3, 1]),
    failed=st.sampled_from([0, 0.5]),
    errors=st.sampled_from([0, 0.2]),
    newest_first=st.booleans(),
)
def test_no_queued_job_stays_unknown_and_no_ended_one_stays_live(
    runs, never_sent, failed, errors, newest_first
):
    async def main(clock):
        async with open_bench(clock) as bench:
            bench.listen()
            bench.github.settings.deliveries_newest_first = newest_first
            bench.faults.never_sent_rate, bench.faults.failed_rate = never_sent, failed
            bench.faults.error_rate, bench.faults.delayed_rate = errors, 0.2
            await bench.reconciler()
            for durations in runs:
                bench.start(*map(hosted, durations), job(needs=0))
                await bench.sleep(durations[0])
            await bench.sleep(10 * MINUTE)
            return {(each.status, bench.record.status(each)) for each in bench.github.jobs.values()}

    assert virtual_time.run(main) == {("queued", "queued"), ("completed", "completed")}
