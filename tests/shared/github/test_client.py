"""The client against the simulated GitHub."""

import asyncio

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from hostler_shared.clock import HOUR, MINUTE, Clock
from hostler_shared.errors import HostlerError, Unavailable
from hostler_shared.github import (
    AppCredentials,
    Conflict,
    Forbidden,
    GitHub,
    NotFound,
    Priority,
    RateLimited,
    Registered,
    Rejected,
    RunnerBusy,
    TokenCredentials,
    is_copy,
    parse_delivery,
)
from tests.support.github_rig import LINUX, job, private_key, simulated

KEY = load_pem_private_key(private_key().encode(), None)


def connect(rig, app=True, url="https://api.github.com", clock=None):
    sim = rig.github
    credentials = AppCredentials(sim.app_id, KEY) if app else TokenCredentials(sim.token)
    return GitHub(url, credentials, clock or rig.clock, transport=sim.transport())


def poll(github):
    return github.request("GET", "/repos/acme/app", "acme/app", priority=Priority.POLLING)


@pytest.mark.parametrize("scope", ["acme", "acme/app"])
@pytest.mark.parametrize("app", [True, False])
@simulated
async def test_a_runner_is_registered_found_and_deleted(rig, scope, app):
    github = connect(rig, app, "https://github.example.com/api/v3")
    await github.register_runner(scope, "r-10", LINUX, 1)
    made = await github.register_runner(scope, "r-1", LINUX, 1)
    expected = Registered(made.id, "r-1", online=False, busy=False)

    assert made.config not in repr(made)
    assert await github.get_runner(scope, made.id) == expected
    assert await github.find_runner(scope, "r-1") == expected
    with pytest.raises(Conflict):
        await github.register_runner(scope, "r-1", LINUX, 1)
    with pytest.raises(Rejected):
        await github.register_runner(scope, "r-2", [], 1)

    await github.delete_runner(scope, made.id)
    await github.delete_runner(scope, made.id)
    assert await github.get_runner(scope, made.id) is None
    assert await github.find_runner(scope, "r-1") is None


@simulated
async def test_a_runner_with_a_job_cannot_be_deleted(rig):
    rig.start()
    machine, github = await rig.runner(name="r"), connect(rig)

    assert await github.list_runners("acme") == [Registered(machine.runner_id, "r", True, True)]
    with pytest.raises(RunnerBusy):
        await github.delete_runner("acme", machine.runner_id)


@simulated
async def test_listings_are_read_to_their_last_page(rig):
    for number in range(230):
        rig.github.plant_runner(f"r-{number}")
    run, github = rig.start(*[job()] * 201), connect(rig)

    assert len(await github.list_runners("acme")) == 230
    events = await github.run_jobs("acme/app", run.id, "lookup")
    assert [event.id for event in events] == [each.id for each in run.jobs]


@simulated
async def test_groups_and_repositories_tell_who_may_use_a_runner(rig):
    rig.github.add_repository("acme/site", private=False)
    rig.github.add_group("Site", repositories=["acme/site"], allows_public_repositories=True)
    github = connect(rig)

    groups = await github.runner_groups("acme", "acme/site")
    assert [(g.name, g.default, g.allows_public_repositories) for g in groups] == [
        ("Default", True, False),
        ("Site", False, True),
    ]
    assert [group.name for group in await github.runner_groups("acme", "acme/app")] == ["Default"]
    assert await github.is_public("acme/site")
    assert not await github.is_public("acme/app")


@simulated
async def test_a_run_is_run_again_only_once_it_has_ended(rig):
    run, github = rig.start(), connect(rig)
    with pytest.raises(Forbidden, match="already running"):
        await github.rerun_failed_jobs("acme/app", run.id)
    rig.github.cancel_run(run.id)
    assert (await github.get_job("acme/app", run.jobs[0].id, "lookup")).conclusion == "cancelled"

    await github.rerun_failed_jobs("acme/app", run.id)

    again = await github.get_run("acme/app", run.id)
    assert (again.status, again.attempt) == ("queued", 2)
    with pytest.raises(NotFound):
        await github.get_run("acme/app", 1)


@simulated
async def test_callers_share_one_token_which_is_renewed_before_it_expires(rig):
    github = connect(rig)
    await asyncio.gather(*(github.list_runners(scope) for scope in ["acme", "Acme/app"] * 20))
    assert rig.github.calls.count(kind="token") == 1

    await rig.sleep(58 * MINUTE)
    rig.github.fail_next("token", 502)
    await github.list_runners("acme")  # on the old token
    await github.list_runners("acme")
    await rig.sleep(5 * MINUTE)
    await github.list_runners("acme")
    assert rig.github.calls.count("counted", "token") == 2
    assert rig.github.calls.count("free") == 0  # no call had a dead token


@simulated
async def test_a_revoked_token_is_replaced_once(rig):
    github = connect(rig)
    await github.list_runners("acme")
    rig.github.revoke_tokens()

    assert await asyncio.gather(*(github.list_runners("acme") for _ in range(5))) == [[]] * 5
    assert rig.github.calls.count(kind="token") == 2


@simulated
async def test_an_app_that_is_not_installed_is_not_mistaken_for_a_runner_that_is_gone(rig):
    github = connect(rig)
    await github.list_runners("acme")
    rig.github.add_organization("acme", installed=False)

    with pytest.raises(Forbidden, match="not installed on acme"):
        await github.delete_runner("acme", 1)


@pytest.mark.parametrize("failure", [500, 502, "timeout", "lost"])
@simulated
async def test_an_outage_is_not_retried(rig, failure):
    rig.github.fail_next("register", failure)

    with pytest.raises(Unavailable):
        await connect(rig).register_runner("acme", "r", LINUX, 1)
    assert rig.github.calls.count(kind="register") == 1


@pytest.mark.parametrize("bucket", ["core", "actions_runner_registration"])
@simulated
async def test_the_end_of_the_hourly_limit_is_kept_for_runners(rig, bucket):
    rig.github.settings.hourly_limit, rig.github.settings.registration_bucket = 50, bucket
    github, names = connect(rig, app=False), iter(range(99))

    async def until_limited(call):
        for made in range(99):
            try:
                await call()
            except RateLimited as limited:
                return made, limited.retry_at
        raise AssertionError("never limited")

    polls, retry_at = await until_limited(lambda: poll(github))
    others, _ = await until_limited(lambda: github.is_public("acme/app"))
    assert rig.github.calls.count("refused") == 0
    urgent, _ = await until_limited(
        lambda: github.register_runner("acme", f"r-{next(names)}", LINUX, 1)
    )

    assert (polls, others, urgent) == (40, 5, 5)
    assert ("core", 50, 0) in [(b.bucket, b.limit, b.remaining) for b in github.budgets()]
    assert (await until_limited(lambda: github.register_runner("acme", "r", LINUX, 1)))[0] == 0
    assert rig.github.calls.count("refused") <= 1
    assert retry_at == pytest.approx(rig.clock.now() + HOUR, abs=30)
    await rig.sleep(retry_at - rig.clock.now() + 1)
    assert (await poll(github)).json()["full_name"] == "acme/app"


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize(
    ("hinted", "pauses"), [(True, [60, 60, 60]), (False, [60, 120, 240, 240, 240])]
)
@simulated
async def test_a_secondary_limit_stops_every_call_for_a_while(rig, status, hinted, pauses):
    rig.github.settings.limit_status, rig.github.settings.sends_retry_after = status, hinted
    rig.github.faults.secondary_limit_rate = 1
    github = connect(rig, app=False)

    for pause in pauses:
        with pytest.raises(RateLimited) as raised:
            await poll(github)
        assert raised.value.retry_at - rig.clock.now() == pytest.approx(pause)
        with pytest.raises(RateLimited, match="secondary rate limit"):
            await github.delete_runner("acme", 1)
        await rig.sleep(pause + 1)
    assert rig.github.calls.count() == len(pauses)


@simulated
async def test_a_flood_of_calls_stays_within_the_secondary_limits(rig):
    github = connect(rig, app=False)
    reads = (github.get_runner("acme", number) for number in range(1000))
    deletes = (github.delete_runner("acme", number) for number in range(250))

    await asyncio.gather(*reads, *deletes)

    assert (rig.github.calls.count("counted"), rig.github.calls.count("refused")) == (1250, 0)


@pytest.mark.parametrize("error", [-HOUR, HOUR, 13 * HOUR])
@pytest.mark.parametrize("from_start", [True, False])
@simulated
async def test_tokens_last_their_usual_hour_on_a_wrong_clock(rig, error, from_start):
    errors = [error if from_start else 0]
    github = connect(rig, clock=Clock(lambda: rig.clock.now() + errors[-1]))
    assert github.clock_difference is None

    for _ in range(9):
        await poll(github)
        errors.append(error)
        await rig.sleep(10 * MINUTE)

    assert rig.github.calls.count(kind="token") == 2
    assert rig.github.calls.count("free") == from_start  # The one 401 that told the time.
    assert github.clock_difference == pytest.approx(error, abs=2)


@pytest.mark.parametrize("step", [-HOUR, HOUR])
@pytest.mark.parametrize(("limit", "seconds"), [("secondary", MINUTE), ("hourly", HOUR)])
@simulated
async def test_a_limit_is_waited_out_exactly_across_a_clock_step(rig, step, limit, seconds):
    errors = [step]
    clock = Clock(lambda: rig.clock.now() + errors[-1])
    github = connect(rig, app=False, clock=clock)
    if limit == "hourly":
        rig.github.settings.hourly_limit = 1
        await rig.get("/repos/acme/app")
    else:
        rig.github.faults.secondary_limit_rate = 1
    with pytest.raises(RateLimited) as raised:
        await poll(github)
    assert raised.value.retry_at - clock.now() == pytest.approx(seconds, abs=5)
    rig.github.faults.heal()
    errors.append(2 * step)

    await rig.sleep(seconds - 10)
    with pytest.raises(RateLimited):
        await poll(github)
    await rig.sleep(15)
    await poll(github)
    assert rig.github.calls.count("refused") == 1


@pytest.mark.parametrize("kind", ["installation", "token"])
@pytest.mark.parametrize("how", ["denied", "invalid", "unreachable"])
@simulated
async def test_a_token_that_keeps_being_refused_is_asked_for_less_often(rig, kind, how):
    rig.github.add_repository("calm/app")
    rig.github.faults.refused_scopes[kind, "acme"] = how
    github = connect(rig)

    for _ in range(300):
        with pytest.raises(HostlerError, match=r"GitHub .*/installation"):
            await github.list_runners("acme")
        await rig.sleep(1)

    assert rig.github.calls.count(kind="installation") <= 12
    assert await github.list_runners("calm") == []
    rig.github.faults.heal()
    await rig.sleep(MINUTE)
    assert await github.list_runners("acme") == []


@simulated
async def test_the_copies_that_a_partial_rerun_lists_are_dropped(rig):
    rig.github.settings.announces_copies = True
    rig.listen()
    hosted = ["ubuntu-latest"]
    run = rig.start(job(20, hosted), job(20, hosted, conclusion="failure"))
    await rig.sleep(2 * MINUTE)
    rig.github.rerun(run.id)
    await rig.sleep(2 * MINUTE)
    copy, again = run.jobs

    assert [each.id for each in await connect(rig).run_jobs("acme/app", run.id, "poll")] == [
        again.id
    ]
    events = [parse_delivery(body, rig.clock.now()) for _, body in rig.received]
    assert [event.id for event in events if is_copy(event)] == [copy.id]
