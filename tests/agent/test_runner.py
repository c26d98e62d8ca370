import resource

import pytest

from hostler_pool.agent.linux.commands import SEAL, STATUS
from hostler_pool.agent.protocol import FINISHED_TAG
from tests.agent.endpoints import LATEST_RUNNER
from tests.agent.machine import wait_until

OLD_RUNNER = "2.332.0"
USED = "failed config: this root volume has already run a runner"


def leave_without_a_job(machine):
    machine.have_no_job()
    machine.hand_over()
    machine.start()
    wait_until(lambda: FINISHED_TAG in machine.endpoints.tags)


@pytest.mark.parametrize("code", [0, 134])
def test_a_runner_that_ran_no_job_makes_way_for_another(machine, endpoints, code):
    machine.set("runner-status", code)
    leave_without_a_job(machine)
    machine.let_it_poll()
    assert (
        machine.command(STATUS).stdout == f"ready again: its runner exited {code} without a job\n"
    )
    assert endpoints.actions() == ["GetParameter", "DeleteParameter", "CreateTags"]
    assert list(machine.root.glob("opt/actions-runner/.*")) == []
    machine.set("job", "")
    machine.hand_over("another")
    assert machine.finished() == f"exited {code} after a job"


def test_a_machine_whose_runner_ran_no_job_stops_and_starts_as_an_unused_one(machine):
    leave_without_a_job(machine)
    assert machine.command(SEAL).returncode == 0
    assert machine.boot() == "ready"
    machine.set("job", "")
    machine.hand_over("another")
    assert machine.finished() == "exited 0 after a job"


def test_the_log_of_a_job_from_before_the_image_was_baked_does_not_count(machine):
    (machine.root / "opt/actions-runner/_diag").mkdir()
    (machine.root / "opt/actions-runner/_diag/Worker_20250101-000000-utc.log").touch()
    leave_without_a_job(machine)
    assert machine.phase().startswith("ready again")


@pytest.mark.parametrize(
    "job",
    [
        "rm -r _diag",
        ": >$HOSTLER_ROOT/var/lib/hostler/runner.log",
        "rm -r _diag $HOSTLER_ROOT/var/lib/hostler/runner.log",
        "rm -r _diag; echo 7 >$WORLD/runner-status",
    ],
    ids=["no worker's log", "no output", "neither file", "the code of a refused version"],
)
def test_a_job_that_removes_its_traces_still_counts(machine, job):
    machine.set("job", job)
    machine.hand_over()
    machine.start()
    assert machine.finished().endswith(" after a job")
    assert len(machine.runs()) == 1


@pytest.mark.parametrize("pgrep", [0, 3], ids=["a listener lives on", "the search fails"])
def test_doubt_counts_as_a_job(machine, pgrep):
    machine.set("pgrep-status", pgrep)
    leave_without_a_job(machine)
    assert machine.finished() == "exited 0 after a job"


def test_a_reboot_in_a_job_is_told_from_a_reboot_before_one(machine):
    machine.set("job", ": >$WORLD/begun; while sleep 9; do :; done")
    machine.hand_over()
    machine.start()
    wait_until((machine.world / "begun").exists)
    assert machine.boot() == f"{USED} after a job"

    machine.fresh_root()
    (machine.root / "opt/actions-runner/run.sh").write_text("while sleep 8; do :; done")
    machine.hand_over()
    machine.start()
    wait_until(lambda: machine.calls("sleep 8"))
    assert machine.boot() == f"{USED}, and no job"


def test_a_job_may_open_many_files(machine):
    machine.set("job", "ulimit -n >$WORLD/seen")
    machine.hand_over()
    machine.start()
    machine.finished()
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    assert int((machine.world / "seen").read_text()) == min(65536, hard)


def test_a_runner_too_old_to_report_a_refusal_is_replaced_before_a_config_is_claimed(
    machine, endpoints
):
    machine.fresh_root(baked=OLD_RUNNER)
    assert machine.boot() == "ready"
    assert (len(endpoints.downloads), endpoints.calls) == (1, [])
    machine.hand_over()
    machine.finished()
    assert [run.version for run in machine.runs()] == [LATEST_RUNNER]


@pytest.mark.parametrize("trouble", ["unreachable", "damaged"])
def test_an_old_runner_that_cannot_be_replaced_still_serves(machine, endpoints, trouble):
    machine.fresh_root(baked=OLD_RUNNER)
    endpoints.has_releases = trouble != "unreachable"
    endpoints.release = endpoints.release[:-20]
    machine.hand_over()
    machine.start()
    assert machine.finished() == "exited 0 after a job"
    assert [run.version for run in machine.runs()] == [OLD_RUNNER]


def test_an_old_runner_that_leaves_without_a_job_is_named(machine, endpoints):
    machine.fresh_root(baked=OLD_RUNNER)
    machine.set(f"refused/{OLD_RUNNER}", "")
    endpoints.has_releases = False
    machine.hand_over()
    machine.start()
    assert machine.finished().startswith(f"failed runner_version: runner {OLD_RUNNER} left without")


def test_the_first_version_to_report_a_refusal_is_kept(machine, endpoints):
    machine.fresh_root(baked="2.333.0")
    assert (machine.boot(), endpoints.downloads) == ("ready", [])
