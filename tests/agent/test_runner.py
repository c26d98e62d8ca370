import resource

import pytest

from hostler_pool.agent.linux.commands import SEAL
from hostler_pool.agent.protocol import FINISHED_TAG
from tests.agent.machine import wait_until

OLD_RUNNER = "2.332.0"
USED = "failed config: this root volume has already run a runner"


def leave_without_a_job(machine):
    machine.have_no_job()
    machine.hand_over()
    machine.start()
    wait_until(lambda: FINISHED_TAG in machine.endpoints.tags)


def test_a_machine_whose_runner_ran_no_job_stops_and_starts_as_an_unused_one(machine):
    leave_without_a_job(machine)
    assert machine.command(SEAL).returncode == 0
    assert machine.boot() == "ready"
    machine.set("job", "")
    machine.hand_over("another")
    assert machine.finished() == "exited 0 after a job"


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


def test_the_first_version_to_report_a_refusal_is_kept(machine, endpoints):
    machine.fresh_root(baked="2.333.0")
    assert (machine.boot(), endpoints.downloads) == ("ready", [])
