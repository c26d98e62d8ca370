"""The services of compose.yaml as processes: the same commands, environment and config files."""

import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import yaml

from tests.support.processes import BARE_ENVIRONMENT, PATIENCE_SECONDS, Program
from tests.support.servers import free_port

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
_PROGRAMS = ("simulator", "webhook", "scaler", "pool", "reconciler", "proxy")
_ENTRYPOINT = yaml.safe_load(
    re.search(r"^ENTRYPOINT (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[1]
)


class Compose(ExitStack):
    """Inside its container every program listens on 8080. Here each has a loopback port."""

    def __init__(self, folder, amqp_url, database_url):
        super().__init__()
        self._folder, self._urls = folder, {"rabbitmq": amqp_url, "postgres": database_url}
        self._ports = {name: free_port() for name in _PROGRAMS}
        self.programs = {name: self._program(name) for name in _PROGRAMS}

    def up(self):
        for program in self.programs.values():
            self.enter_context(program)

    def is_healthy(self, name):
        command = [self._inside(name, word) for word in SERVICES[name]["healthcheck"]["test"][1:]]
        return self._run(command).returncode == 0

    def shell(self, script):
        """Run a script that was written for the host's published ports."""
        published = {
            mapping.rpartition(":")[0]: f"127.0.0.1:{port}"
            for name, port in self._ports.items()
            for mapping in SERVICES[name].get("ports", ())
        }
        script = re.sub(r"127\.0\.0\.1:\d+", lambda found: published[found[0]], script)
        ended = self._run(["bash", "-euo", "pipefail", "-c", script])
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    def _run(self, command):
        return subprocess.run(
            command, env=BARE_ENVIRONMENT, capture_output=True, text=True, timeout=PATIENCE_SECONDS
        )

    def _program(self, name):
        service, home = SERVICES[name], self._folder / name
        home.mkdir()
        for volume in service.get("volumes", ()):
            source, target, _ = volume.split(":")
            mounted = home / target.lstrip("/")
            mounted.mkdir(parents=True)
            for file in (ROOT / source).iterdir():
                (mounted / file.name).write_text(self._inside(name, file.read_text()))
        command = [*service.get("entrypoint", _ENTRYPOINT), *service["command"]]
        environment = service.get("environment", {})
        return Program(
            name,
            [self._inside(name, word) for word in command],
            {key: self._inside(name, value) for key, value in environment.items()},
            home,
            self._ports[name],
        )

    def _inside(self, name, text):
        """The text, with the addresses and paths of that container replaced by real ones."""
        if server := re.fullmatch(r"\w+://.*@(rabbitmq|postgres):.*", text):
            return self._urls[server[1]]
        ports = self._ports | {"127.0.0.1": self._ports[name], "0.0.0.0": self._ports[name]}
        text = re.sub(r"([\w.]+):8080\b", lambda found: f"127.0.0.1:{ports[found[1]]}", text)
        text = text.replace("--host=0.0.0.0", "--host=127.0.0.1")
        text = text.replace("--port=8080", f"--port={self._ports[name]}")
        return text.replace("/etc/hostler", f"{self._folder / name}/etc/hostler")
