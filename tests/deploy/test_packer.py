"""The Packer templates. Without Amazon's plugin, Packer can check only their syntax."""

import functools
import hashlib
import subprocess
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import hcl2
import pytest

from hostler_pool.aws import tags
from tests.agent.windows.machine import runner_release
from tests.support.fixtures import require
from tests.support.processes import BARE_ENVIRONMENT

PACKER = Path(__file__).parents[2] / "deploy/packer"


def run(program, *arguments, **variables):
    command = [require(program), *arguments]
    environment = BARE_ENVIRONMENT | {key: str(value) for key, value in variables.items()}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("system", ["linux", "windows"])
def test_a_template_is_well_formed_and_tags_its_image_for_the_doctor(system, tmp_path):
    for arguments in (["fmt", "-check"], ["validate", "-syntax-only"]):
        done = run("packer", *arguments, PACKER / system, CHECKPOINT_DISABLE=1, HOME=tmp_path)
        assert done.returncode == 0, done.stdout
    plain = hcl2.SerializationOptions(strip_string_quotes=True, explicit_blocks=False)
    text = (PACKER / system / "image.pkr.hcl").read_text()
    [source] = hcl2.loads(text, serialization_options=plain)["source"]
    assert source["amazon-ebs"]["runner"]["tags"] == {tags.RUNNER_VERSION: "${var.runner_version}"}


def test_the_linux_script_passes_shellcheck():
    done = run("shellcheck", PACKER / "linux/bake.sh")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("intact", [True, False])
def test_the_windows_script_installs_only_the_runner_that_was_named(tmp_path, intact):
    archive = runner_release("2.336.0")
    (tmp_path / "release.zip").write_bytes(archive if intact else runner_release("6.6.6"))
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        done = run(
            *("pwsh", "-NoProfile", "-File", PACKER / "windows/bake.ps1"),
            RUNNER_URL=f"http://127.0.0.1:{server.server_port}/release.zip",
            RUNNER_SHA256=hashlib.sha256(archive).hexdigest(),
            POWERSHELL_TELEMETRY_OPTOUT=1,
            POWERSHELL_UPDATECHECK="Off",
            DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1,
            **dict.fromkeys(("SystemDrive", "HOME", "TMPDIR"), tmp_path),
        )
    assert (done.returncode == 0) == intact, done.stderr
    assert (tmp_path / "actions-runner/bin/Runner.Listener.exe").exists() == intact
