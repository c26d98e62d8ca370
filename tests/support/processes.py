"""Programs that a test or benchmark runs as real processes, and the ports between them."""

import asyncio
import itertools
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx

PATIENCE_SECONDS = 60

# All that a program inherits, so that it meets no proxy and no real credentials.
BARE_ENVIRONMENT = {
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path(), "/usr/sbin"]),
    "LANG": "C.UTF-8",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


def http_client(**options):
    # Plain HTTP: loading the certificates would only take time.
    return httpx.AsyncClient(trust_env=False, verify=False, timeout=10, **options)


def memory_mb(pid, field):
    """`VmRSS` is the resident size now, and `VmHWM` its peak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+) kB", status)[1]) * 1024 / 1e6


async def until(condition, seconds=PATIENCE_SECONDS):
    """The first true value of `await condition()`. It asks seldom, since asking costs CPU."""
    async with asyncio.timeout(seconds):
        while True:
            if value := await condition():
                return value
            await asyncio.sleep(0.2)


class Program:
    """A server on a loopback port. It can be started again after `stop` or `kill`."""

    def __init__(self, name, command, environment, folder, port):
        self.name, self.port, self.url = name, port, f"http://127.0.0.1:{port}"
        self.command, self.environment = command, BARE_ENVIRONMENT | environment
        self._folder, self._log = folder, folder / f"{name}.log"
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def pid(self):
        return self._process.pid

    def output(self):
        return self._log.read_text()

    def start(self):
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self.command,
                env=self.environment,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self._process.terminate()
        return self._process.wait(PATIENCE_SECONDS)

    def kill(self):
        if self._process.poll() is None:
            os.killpg(self.pid, signal.SIGKILL)
            self._process.wait()

    async def answers(self, path="/readyz", status=200):
        """Wait for that status, and return the reply. Fails at once if the program has ended."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        async with http_client(base_url=self.url) as http:
            while self._process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    if (reply := await http.get(path)).status_code == status:
                        return reply
                await asyncio.sleep(0.2)
        raise RuntimeError(f"{self.name} did not answer {status}:\n{self.output()[-4000:]}")


@asynccontextmanager
async def balancer(ports):
    """Yields a URL whose connections go, in turn, to those of the ports that are listening."""
    turns, connections = itertools.count(), set()

    async def copy(reader, writer):
        try:
            with suppress(OSError):
                while chunk := await reader.read(65536):
                    writer.write(chunk)
        finally:
            writer.close()

    async def relay(reader, writer):
        connections.add(asyncio.current_task())
        asyncio.current_task().add_done_callback(connections.discard)
        first = next(turns) % len(ports)
        for port in ports[first:] + ports[:first]:
            with suppress(OSError):
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
                await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))
                return
        writer.close()

    server = await asyncio.start_server(relay, "127.0.0.1", 0)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()
        await asyncio.gather(*connections)  # they end with the programs behind them
