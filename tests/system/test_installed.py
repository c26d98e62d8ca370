"""The demo, from a built wheel that is installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.processes import BARE_ENVIRONMENT

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
SECONDS = 140
DEMOS = {"plain": [], "without webhooks": ["--drop-webhooks", "1"]}


def output_of(*command, **options):
    ended = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS, **options)
    assert ended.returncode == 0, ended.stdout[-2000:] + ended.stderr[-2000:]
    return ended.stdout


@pytest.fixture(scope="module")
def summaries(tmp_path_factory):
    uv = shutil.which("uv", path=os.pathsep.join([f"{ROOT}/.tools/bin", *os.get_exec_path()]))
    if uv is None:
        pytest.skip("uv is not installed")
    folder = tmp_path_factory.mktemp("installed")
    output_of(uv, "build", "--wheel", "--out-dir", folder, ROOT)
    output_of(uv, "venv", "--python", sys.executable, folder / "venv")
    # The locked versions, which are in uv's cache, so that no new release can fail this test.
    locked = folder / "constraints.txt"
    export = ["export", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes"]
    locked.write_text(output_of(uv, *export, cwd=ROOT))
    (wheel,) = folder.glob("*.whl")
    output_of(uv, "pip", "install", "--python", folder / "venv", "--constraint", locked, wheel)

    def demo(options):
        command = [folder / "venv/bin/hostler", "demo", "--jobs", "30", "--json", *options]
        return json.loads(output_of(*command, cwd=folder, env=BARE_ENVIRONMENT))

    with ThreadPoolExecutor() as threads:  # a demo spends most of its time waiting
        return dict(zip(DEMOS, threads.map(demo, DEMOS.values()), strict=True))


@pytest.mark.parametrize("demo", DEMOS)
def test_the_demo_completes_thirty_jobs(summaries, demo):
    summary = summaries[demo]
    assert (summary["jobs"], summary["completed"], summary["violations"]) == (30, 30, [])
    assert sum(summary["sources"].values()) == 30


def test_the_demo_shows_all_five_sources(summaries):
    """In one run or the other: on a busy machine, timing decides which source a job gets."""
    shown = {name for each in summaries.values() for name, jobs in each["sources"].items() if jobs}
    assert shown == {"idle", "reused", "stopped", "volume", "cold"}
