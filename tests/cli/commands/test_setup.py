"""The set-up page's own commands lead from an empty folder to a finished job."""

import asyncio
import os
import re
import signal
from pathlib import Path

import pytest

from tests.support.onboarding import LINK, click_through
from tests.support.processes import BARE_ENVIRONMENT, http_client, until
from tests.support.servers import free_port

PAGE = Path(__file__).parents[3] / "docs/setup.md"


@pytest.mark.slow
@pytest.mark.parametrize(("section", "origin"), [(1, "webhook"), (3, "scale_set")])
async def test_the_rehearsal_ends_with_a_finished_job(tmp_path, section, origin):
    rehearsal = PAGE.read_text().split("\n## ")[section]
    script = "".join(re.findall(r"```sh\n(.*?)```", rehearsal, re.DOTALL))
    ports = {"8080": free_port(), "9090": free_port()}
    script = re.sub("8080|9090", lambda port: str(ports[port[0]]), script)
    ours, simulator = (f"http://127.0.0.1:{port}" for port in ports.values())
    folder, terminal = tmp_path / "empty", tmp_path / "terminal"
    folder.mkdir()

    async def link():
        """A person is slower to click than the simulator is to start."""
        assert shell.returncode is None, terminal.read_text()
        log = folder / "simulator.log"
        return log.exists() and log.read_text() and LINK.search(terminal.read_text())

    with terminal.open("w") as output:
        shell = await asyncio.create_subprocess_exec(
            *("bash", "-ec", script),
            cwd=folder,
            env=BARE_ENVIRONMENT | {"HOSTLER_URL": ours},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        await click_through((await until(link))[1])
        assert await asyncio.wait_for(shell.wait(), 240) == 0, terminal.read_text()
        async with http_client() as http:
            summary = (await http.get(f"{simulator}/summary")).json()
    finally:
        os.killpg(shell.pid, signal.SIGKILL)  # the two servers, which it left running
        await shell.wait()

    shown = terminal.read_text()
    assert (summary["jobs"], summary["completed"], summary["violations"]) == (1, 1, [])
    assert re.search(r"^ok +boot \(linux\): i-\w+ .* was online", shown, re.MULTILINE)
    assert re.search(r"^ok: \d+$", shown, re.MULTILINE), "the doctor warned of something"
    assert re.search(rf"{origin} +(queued|in progress)", shown), "the job had to be looked for"
