import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostler_pool.agent.protocol import Phase, Status


@pytest.mark.parametrize(
    ("text", "phase", "has_had_a_job", "runner_left", "job_seconds"),
    [
        ("preparing", Phase.PREPARING, False, False, None),
        ("ready", Phase.READY, False, False, None),
        ("ready again", Phase.READY, False, True, None),
        ("listening", Phase.LISTENING, False, False, None),
        ("busy 754", Phase.BUSY, True, False, 754),
        ("exited 0 after a job", Phase.EXITED, True, False, None),
        ("failed pull: no such image", Phase.FAILED, False, False, None),
        ("failed config: it rebooted after a job", Phase.FAILED, True, False, None),
        # The agent of release 0.1.
        ("busy", Phase.BUSY, True, False, None),
        ("exited 0", Phase.EXITED, True, False, None),
        ("failed config: this root volume has already run a runner", "failed", True, False, None),
        # No clear answer.
        ("", None, False, False, None),
        ("readyish", None, False, False, None),
        ("sh: hostler-agent: not found", None, False, False, None),
    ],
)
def test_what_the_agents_line_means(text, phase, has_had_a_job, runner_left, job_seconds):
    status = Status(text)
    assert (status.phase, status.has_had_a_job) == (phase, has_had_a_job)
    assert (status.runner_left, status.job_seconds) == (runner_left, job_seconds)


@given(
    st.text(string.printable) | st.sampled_from(["-5", "1e9", "9" * 5000, "\N{SUPERSCRIPT TWO}"])
)
def test_whatever_follows_busy_the_machine_is_busy_and_its_jobs_age_is_sane(detail):
    status = Status(f"busy {detail}")
    assert (status.phase, status.has_had_a_job, status.runner_left) == (Phase.BUSY, True, False)
    assert status.job_seconds is None or 0 <= status.job_seconds < 10**9
