import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostler_shared.github import MalformedPayload, parse_delivery

NOW, MIDNIGHT = 1_800_000_000.0, 1_767_225_600.0
JOB = {
    "id": 7,
    "run_id": 3,
    "run_attempt": 2,
    "status": "queued",
    "labels": ["self-hosted", "GPU"],
    "name": "build",
    "workflow_name": None,
    "created_at": "2026-01-01T00:00:00Z",
    "started_at": "2026-01-01T00:00:05Z",
    "completed_at": None,
    "runner_id": None,
    "runner_name": None,
    "invented_later": {"a": 1},
}


def parse(repository="Acme/app", **fields):
    body = {"action": "queued", "workflow_job": JOB | fields}
    return parse_delivery(
        json.dumps(body | {"repository": {"full_name": repository}}).encode(), NOW
    )


def test_a_queued_job_has_not_started_whatever_github_says():
    event = parse()

    assert (event.id, event.run_id, event.run_attempt, event.repository) == (7, 3, 2, "Acme/app")
    assert (event.labels, event.workflow) == (("self-hosted", "GPU"), "")
    assert (event.created_at, event.started_at, event.observed_at) == (MIDNIGHT, None, NOW)


@pytest.mark.parametrize(
    ("status", "expected"),
    [("waiting", "waiting"), ("pending", "waiting"), ("new", "waiting"), ("completed",) * 2],
)
def test_the_status_decides_and_not_the_action(status, expected):
    assert parse(status=status).status == expected


@pytest.mark.parametrize(("id", "name"), [(None, None), (0, ""), (0, None)])
def test_a_job_cancelled_before_it_started_has_no_runner(id, name):
    event = parse(status="completed", conclusion="cancelled", runner_id=id, runner_name=name)

    assert (event.runner_name, event.started_at) == (None, None)


def test_a_job_that_a_runner_took_has_its_start():
    event = parse(status="completed", runner_id=4, runner_name="r")

    assert (event.runner_name, event.started_at) == ("r", MIDNIGHT + 5)


@pytest.mark.parametrize(
    ("fields", "named"),
    [({"id": "seven"}, "workflow_job.id"), ({"id": 2**63}, "id"), ({"repository": "x"}, "reposit")],
)
def test_a_wrong_field_is_named(fields, named):
    with pytest.raises(MalformedPayload, match=f"payload: {named}"):
        parse(**fields)


@pytest.mark.parametrize("body", [b"", b"[]", b"{}", b"\xff", b"[" * 100_000], ids=len)
def test_what_is_no_payload_is_refused(body):
    with pytest.raises(MalformedPayload):
        parse_delivery(body, NOW)


@given(
    st.sampled_from(list(JOB)),
    st.none() | st.integers() | st.floats() | st.text() | st.lists(st.none() | st.text()),
)
def test_any_value_gives_an_event_that_can_be_sent_or_a_clear_error(field, value):
    try:
        event = parse(**{field: value})
    except MalformedPayload:
        return
    assert event.model_validate_json(event.model_dump_json()) == event
