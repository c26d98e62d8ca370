"""The job-started hook, run as the worker runs it."""

import json
import shlex
from pathlib import Path

import pytest

from tests.agent.machine import wait_until

ONLY_DEPLOYS = {"allowed": ("acme/deploy-*", "solo/t??l"), "excluded": ("acme/deploy-old",)}
# Like the worker, it runs `if: always()` steps whatever the hook's status.
JOB = """
echo $$ >"$WORLD/worker"
bash -e "$ACTIONS_RUNNER_HOOK_JOB_STARTED" >"$WORLD/log" &
echo $! >"$WORLD/hook"
wait
: >"$WORLD/steps-ran"
"""


def runs_steps(machine, repository, event=None, **settings):
    path = machine.world / "event.json"
    path.write_text(json.dumps({"repository": {"private": True}} if event is None else event))
    variables = f"export GITHUB_REPOSITORY={shlex.quote(repository)} GITHUB_EVENT_PATH={path}"
    machine.set("job", variables + JOB)
    assert machine.boot(**settings) == "ready"
    machine.hand_over()
    assert machine.finished() == "exited 0 after a job"
    return (machine.world / "steps-ran").exists()


@pytest.mark.parametrize("repository", ["Acme/Deploy-Web", "solo/tool"])
def test_an_allowed_job_runs(machine, repository):
    assert runs_steps(machine, repository, allows_public=False, **ONLY_DEPLOYS)


@pytest.mark.parametrize(
    ("repository", "event"),
    [
        ("acme/app", None),
        ("acme/deploy-old", None),
        ("", None),
        ("acme/deploy-web", {"repository": {"private": False}}),
        ("acme/deploy-web", {}),
    ],
)
def test_a_forbidden_jobs_worker_is_killed_and_its_hook_never_returns(machine, repository, event):
    assert not runs_steps(machine, repository, event, allows_public=False, **ONLY_DEPLOYS)
    assert f"does not allow {repository} on" in (machine.world / "log").read_text()
    wait_until(lambda: len(machine.calls("sleep 60")) > 2)
    hook = Path("/proc", (machine.world / "hook").read_text().strip(), "cwd")
    machine.power_off()
    wait_until(lambda: not hook.exists())


@pytest.mark.parametrize("where", ["env", "dotenv"])
def test_a_users_own_hook_runs_after_ours(machine, where):
    theirs, dotenv = machine.world / "their hook.sh", machine.root / "opt/actions-runner/.env"
    theirs.write_text('echo "their hook"')
    env = {"ACTIONS_RUNNER_HOOK_JOB_STARTED": str(theirs)}
    if where == "dotenv":
        dotenv.write_text(f"LANG=C\nACTIONS_RUNNER_HOOK_JOB_STARTED={env.popitem()[1]}\n")
    assert runs_steps(machine, "solo/tool", env=env, **ONLY_DEPLOYS)
    assert (machine.world / "log").read_text() == "their hook\n"
    assert where == "env" or dotenv.read_text() == "LANG=C\n"
