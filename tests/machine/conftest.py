import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def image():
    """The directory that image/build.sh made or found."""
    build = Path(__file__).parent / "image/build.sh"
    return Path(subprocess.run(build, stdout=subprocess.PIPE, text=True, check=True).stdout.strip())
