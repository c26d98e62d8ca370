import shutil
import threading

import pytest

from tests.agent.endpoints import Endpoints
from tests.agent.machine import HARMLESS, Machine
from tests.agent.windows.machine import WindowsMachine


@pytest.fixture
def endpoints():
    with Endpoints() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def machine(tmp_path, endpoints):
    if missing := [name for name in HARMLESS.split() if not shutil.which(name)]:
        pytest.skip(f"not installed: {', '.join(missing)}")
    machine = Machine(tmp_path, endpoints)
    yield machine
    machine.power_off()


@pytest.fixture
def windows(tmp_path, endpoints):
    if not shutil.which("pwsh"):
        pytest.skip("not installed: pwsh")
    machine = WindowsMachine(tmp_path, endpoints)
    yield machine
    machine.power_off()


@pytest.fixture(
    params=["machine", pytest.param("windows", marks=pytest.mark.slow)], ids=["linux", "windows"]
)
def guest(request):
    """A machine of each operating system in turn."""
    return request.getfixturevalue(request.param)
