import shutil

import boto3
import pytest
from moto.server import ThreadedMotoServer

from hostler_pool.agent import protocol
from hostler_pool.agent.linux import commands as linux
from hostler_pool.agent.linux.commands import AWAIT_READY, SEAL, STATUS
from hostler_pool.agent.protocol import FINISHED_TAG, TOKEN_ORDER
from tests.agent.endpoints import CREDENTIALS, LATEST_RUNNER, LOST_REPLY, THROTTLED
from tests.agent.machine import BAKED_RUNNER, CONFIG, TOKEN, XEN_ROOT, Run, wait_until

DENIED = (400, "AccessDeniedException")


def test_the_runner_starts_unprivileged_once_its_parameter_is_deleted(machine, endpoints):
    seen = []
    endpoints.before["DeleteParameter"] = lambda: seen.append((machine.phase(), machine.runs()))
    machine.set("runner-status", 3)
    machine.boot()
    machine.let_it_poll()
    assert endpoints.calls == []
    endpoints.metadata_token = "metadata-token-2"  # as when the first expires
    machine.hand_over()
    assert machine.finished() == "exited 3 after a job"
    assert seen == [("listening", [])]
    assert machine.runs() == [Run(BAKED_RUNNER, "runner", "", CONFIG, "listening", "")]
    assert endpoints.actions() == ["GetParameter", "DeleteParameter", "CreateTags"]
    assert (endpoints.parameters, list(endpoints.tags)) == ({}, [FINISHED_TAG])
    assert machine.command(STATUS).stdout == "exited 3 after a job\n"
    assert machine.command(AWAIT_READY).returncode == 0


def test_no_secret_reaches_a_command_line_the_console_or_a_file(machine, endpoints):
    for name in ("curl", "base64", "gzip"):
        recorder = machine.world / "bin" / name
        recorder.unlink()
        recorder.write_text(
            f'#!/bin/bash\necho "{name} $*" >>$WORLD/calls\nexec {shutil.which(name)} "$@"'
        )
        recorder.chmod(0o755)
    endpoints.faults["GetParameter"] = [THROTTLED]  # its message quotes the request
    machine.hand_over()
    machine.start()
    assert machine.finished() == "exited 0 after a job"
    assert len([call for call in machine.calls("curl") if "--aws-sigv4" in call]) == 4
    files = [path.read_text() for path in machine.root.rglob("*") if path.is_file()]
    visible = "\n".join([*machine.calls(), machine.console(), *files])
    secrets = [CREDENTIALS.secret_key, CREDENTIALS.token, endpoints.metadata_token, TOKEN]
    secrets += [CONFIG[:40], protocol.pack_config(CONFIG)[:40]]
    assert [secret for secret in secrets if secret in visible] == []


def test_throttles_are_retried_with_jittered_back_off(machine, endpoints):
    endpoints.faults["DeleteParameter"] = [THROTTLED] * 6
    endpoints.faults["CreateTags"] = [(503, "RequestLimitExceeded")]
    machine.hand_over()
    machine.start()
    assert machine.finished() == "exited 0 after a job"
    ceilings = [1, 2, 4, 8, 8, 8, 1]
    waits = machine.back_offs()
    assert all(top / 2 < wait <= top for wait, top in zip(waits, ceilings, strict=True))
    assert waits != ceilings
    assert FINISHED_TAG in endpoints.tags


@pytest.mark.parametrize("lost_before", ["GetParameter", "DeleteParameter"])
def test_a_parameter_that_the_pool_took_back_starts_no_runner(machine, endpoints, lost_before):
    endpoints.faults["DeleteParameter"] = [THROTTLED]  # which, unlike a lost reply, deleted nothing
    endpoints.before[lost_before] = endpoints.parameters.clear
    machine.hand_over()
    machine.start()
    machine.let_it_poll()
    assert (machine.phase(), machine.runs()) == ("ready", [])
    assert endpoints.actions().count("GetParameter") == 1
    machine.hand_over("another")
    assert machine.finished() == "exited 0 after a job"


def test_a_denial_is_tried_again_briefly_and_then_means_a_spent_token(machine, endpoints):
    endpoints.faults["GetParameter"] = [DENIED] * 8
    machine.hand_over()
    machine.start()
    wait_until(lambda: len(endpoints.calls) == 6)
    machine.let_it_poll()
    denied = "ready denied: AWS answered AccessDeniedException to the runners' role (GetParameter)"
    assert (machine.phase(), len(endpoints.calls)) == (denied, 6)
    assert "GetParameter: AccessDeniedException" in machine.console()
    machine.hand_over("another")
    assert machine.finished() == "exited 0 after a job"


@pytest.mark.parametrize(
    ("action", "fault", "phase"),
    [
        ("DeleteParameter", LOST_REPLY, "failed config: the runner's config is gone, and who"),
        ("DeleteParameter", (500, "InternalServerError"), "exited 0 after a job"),
        ("DeleteParameter", (400, "ValidationException"), "failed config: could not delete"),
        ("GetParameter", LOST_REPLY, "exited 0 after a job"),
        ("GetParameter", (400, "ssm#InvalidKeyId"), "failed config: could not read the runner's"),
    ],
)
def test_only_a_delete_known_to_be_its_own_starts_the_runner(
    machine, endpoints, action, fault, phase
):
    endpoints.faults[action] = [fault]
    machine.hand_over()
    machine.start()
    assert machine.finished().startswith(phase)
    assert len(machine.runs()) == (phase == "exited 0 after a job")
    assert FINISHED_TAG in endpoints.tags


def test_a_config_that_does_not_unpack_starts_no_runner(machine):
    machine.hand_over(value="bm90IGd6aXA=")
    machine.start()
    assert machine.finished() == "failed config: could not unpack the runner's config"
    assert machine.runs() == []


def test_a_used_root_never_starts_another_runner(machine, endpoints):
    machine.hand_over()
    machine.start()
    machine.finished()
    machine.hand_over("another")
    assert machine.boot() == "failed config: this root volume has already run a runner after a job"
    assert (len(machine.runs()), len(endpoints.parameters)) == (1, 1)


def test_a_sealed_machine_takes_its_token_only_after_the_next_start(machine, endpoints):
    machine.boot()
    assert machine.command(SEAL).returncode == 0
    machine.let_it_poll()
    machine.hand_over()
    machine.let_it_poll()
    assert endpoints.calls == []
    machine.start()
    assert machine.finished() == "exited 0 after a job"


def test_on_xen_the_token_comes_by_command(machine):
    machine.use_xen()
    machine.attach(XEN_ROOT)
    machine.tag(TOKEN_ORDER, "as-it-was-at-start")
    machine.put_config()
    machine.boot()
    assert machine.command(linux.order_command({TOKEN_ORDER: TOKEN})).returncode == 0
    assert machine.finished() == "exited 0 after a job"


@pytest.mark.parametrize("tag", [None, "taken-back"])
def test_on_nitro_a_token_by_command_counts_when_the_tag_gives_none(machine, tag):
    if tag:
        machine.tag(TOKEN_ORDER, tag)
    machine.put_config()
    machine.boot()
    answer = machine.command(f"{linux.order_command({TOKEN_ORDER: TOKEN})} && {AWAIT_READY}")
    assert answer.returncode == 0
    assert machine.finished() == "exited 0 after a job"


def test_a_spent_tag_and_a_spent_stored_token_are_each_tried_once(machine, endpoints):
    machine.tag(TOKEN_ORDER, "taken-back")
    machine.boot()
    machine.command(linux.order_command({TOKEN_ORDER: "also-taken-back"}))
    wait_until(lambda: len(endpoints.calls) == 2)
    machine.let_it_poll()
    assert (machine.phase(), endpoints.actions()) == ("ready", ["GetParameter"] * 2)
    machine.hand_over()
    assert machine.finished() == "exited 0 after a job"


def test_a_refused_runner_is_replaced_by_the_latest(machine):
    machine.set(f"refused/{BAKED_RUNNER}", "")
    machine.hand_over()
    machine.start()
    assert machine.finished() == "exited 0 after a job"
    assert [(run.version, run.config) for run in machine.runs()] == [
        (BAKED_RUNNER, CONFIG),
        (LATEST_RUNNER, CONFIG),
    ]


@pytest.mark.parametrize(
    ("has_releases", "ending", "runs"),
    [(True, f"nor the latest, {LATEST_RUNNER}", 2), (False, "and no other could be fetched", 1)],
)
def test_a_version_that_stays_refused_is_named(machine, endpoints, has_releases, ending, runs):
    machine.set(f"refused/{BAKED_RUNNER}", "")
    machine.set(f"refused/{LATEST_RUNNER}", "")
    endpoints.has_releases = has_releases
    machine.hand_over()
    machine.start()
    assert machine.finished().startswith(
        f"failed runner_version: GitHub no longer accepts runner {BAKED_RUNNER}, {ending}"
    )
    assert len(machine.runs()) == runs


@pytest.fixture
def moto_url():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


def test_moto_understands_the_get_the_delete_and_the_tag(machine, endpoints, moto_url):
    ec2, ssm = (
        boto3.client(service, "us-east-1", endpoint_url=moto_url) for service in ("ec2", "ssm")
    )
    launched = ec2.run_instances(ImageId="ami-12c6146b", MinCount=1, MaxCount=1)
    instance_id = launched["Instances"][0]["InstanceId"]
    name = protocol.parameter_name("ci", instance_id, TOKEN)
    ssm.put_parameter(Name=name, Value=protocol.pack_config(CONFIG), Type="SecureString")
    endpoints.metadata["instance-id"] = instance_id
    machine.environment["HOSTLER_AWS_URL"] = moto_url
    machine.tag(TOKEN_ORDER, TOKEN)
    machine.start()
    assert machine.finished() == "exited 0 after a job"
    assert [run.config for run in machine.runs()] == [CONFIG]
    assert ssm.get_parameters(Names=[name])["InvalidParameters"] == [name]
    tags = ec2.describe_tags(Filters=[{"Name": "resource-id", "Values": [instance_id]}])["Tags"]
    assert [tag["Key"] for tag in tags] == [FINISHED_TAG]
    ec2.terminate_instances(InstanceIds=[instance_id])
