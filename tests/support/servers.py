"""Private RabbitMQ and PostgreSQL servers on loopback, for tests and benchmarks.

Each is a context manager that removes its data on the way out. In between, `stop` or `kill`
followed by `start` brings the same data back on the same port.
"""

import fcntl
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

PATIENCE_SECONDS = 120  # RabbitMQ starts in 5 s, or in ten times that on a busy machine


class MissingProgram(Exception):
    pass


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def find_program(name):
    """On the PATH, or where Debian keeps it. The `rabbitmq-server` that Debian and conda put on
    the PATH is a wrapper that picks its own user and data, so the real script comes first."""
    below_prefix = ("../lib/rabbitmq/bin", "../lib/rabbitmq/sbin", ".")
    folders = [Path(folder, below) for folder in os.get_exec_path() for below in below_prefix]
    for folder in [*folders, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]:
        if found := shutil.which(name, path=folder):
            return Path(os.path.normpath(found))
    raise MissingProgram(f"{name} is not installed")


class Server:
    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"hostler-{type(self).__name__.lower()}-"))
        self._log = self.folder / "server.log"
        self._process = None
        self._numbers = itertools.count(1)

    def __enter__(self):
        try:
            self._prepare()
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def start(self):
        """Return once it answers. Does nothing more if it is running."""
        if self._process is None:
            with self._log.open("ab") as log:
                # Every descendant inherits this lock, so it is free only when all have gone.
                fcntl.flock(log, fcntl.LOCK_EX)
                self._process = self._launch(
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self.folder,
                    start_new_session=True,
                )
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the server did not start:\n{self._log.read_text()[-4000:]}")
            time.sleep(0.1)

    def stop(self):
        if self._process:
            self._process.send_signal(self.stop_signal)
            self._process.wait(PATIENCE_SECONDS)
            self.kill()

    def kill(self):
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None
            with self._log.open("ab") as log:
                fcntl.flock(log, fcntl.LOCK_EX)

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        self.kill()
        shutil.rmtree(self.folder)


class RabbitMQ(Server):
    password = "secret-of-the-test-broker"

    def __init__(self):
        self._script, self._epmd_program = find_program("rabbitmq-server"), find_program("epmd")
        super().__init__()
        self._epmd = None
        self._epmd_port, self._node_port, self._http_port = free_port(), free_port(), free_port()

    def fresh_url(self):
        """The URL of a new, empty virtual host."""
        vhost = f"test{next(self._numbers)}"
        self.manage("PUT", f"/vhosts/{vhost}")
        return f"amqp://hostler:{self.password}@127.0.0.1:{self.port}/{vhost}"

    def drop(self, url):
        self.manage("DELETE", f"/vhosts/{url.rpartition('/')[2]}")

    def manage(self, method, path, body=None):
        """Call the management API."""
        return httpx.request(
            method,
            f"http://127.0.0.1:{self._http_port}/api{path}",
            json=body,
            auth=("hostler", self.password),
            timeout=PATIENCE_SECONDS,
            trust_env=False,
            verify=False,  # plain HTTP: loading the certificates would only take time
        ).raise_for_status()

    @contextmanager
    def frozen(self):
        """Its sockets stay open and silent, as after a network fault."""
        os.killpg(self._process.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.killpg(self._process.pid, signal.SIGCONT)

    def close(self):
        super().close()
        if self._epmd:
            self._epmd.kill()
            self._epmd.wait()

    def _prepare(self):
        (self.folder / "plugins").write_text("[rabbitmq_management].")
        (self.folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = 127.0.0.1:{self.port}\n"
            "management.tcp.ip = 127.0.0.1\n"
            f"management.tcp.port = {self._http_port}\n"
            "management_agent.disable_metrics_collector = true\n"
            "default_user = hostler\n"
            f"default_pass = {self.password}\n"
        )
        # Left to itself, Erlang starts a daemon that listens everywhere and outlives the broker.
        self._epmd = subprocess.Popen(
            [self._epmd_program, "-address", "127.0.0.1", "-port", str(self._epmd_port)]
        )

    def _launch(self, **options):
        settings = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": self.folder,
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": self._epmd_port,
            "RABBITMQ_NODENAME": f"hostler{self.port}@localhost",
            "RABBITMQ_DIST_PORT": self._node_port,
            "RABBITMQ_CONFIG_FILE": self.folder / "rabbitmq.conf",
            "RABBITMQ_CONF_ENV_FILE": self.folder / "rabbitmq-env.conf",
            "RABBITMQ_ENABLED_PLUGINS_FILE": self.folder / "plugins",
            "RABBITMQ_MNESIA_BASE": self.folder / "data",
            "RABBITMQ_LOG_BASE": self.folder / "logs",
            "RABBITMQ_LOGS": "-",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1}",
        }
        env = {name: str(value) for name, value in settings.items()}
        return subprocess.Popen([self._script], env=env, **options)

    def _answers(self):
        try:
            socket.create_connection(("127.0.0.1", self.port)).close()
            self.manage("GET", "/whoami")
        except (OSError, httpx.HTTPError):
            return False
        return True


class PostgreSQL(Server):
    stop_signal = signal.SIGINT  # SIGTERM would wait for the clients to leave

    def __init__(self):
        self._bin = find_program("initdb").resolve().parent
        super().__init__()
        self._as_user = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses root

    def fresh_url(self):
        """The URL of a new, empty database."""
        name = f"test{next(self._numbers)}"
        self._client("createdb", name).check_returncode()
        return f"postgresql://hostler@127.0.0.1:{self.port}/{name}"

    def drop(self, url):
        self._client("dropdb", "--force", url.rpartition("/")[2]).check_returncode()

    def close(self):
        self.stop()  # a killed server leaves its shared memory behind
        super().close()

    def _prepare(self):
        if self._as_user:
            shutil.chown(self.folder, **self._as_user)
        options = ["--username=hostler", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        subprocess.run(
            [self._bin / "initdb", *options, "--no-sync", "data"],
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **self._as_user,
        )

    def _launch(self, **options):
        listen = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        command = [self._bin / "postgres", "-D", "data", "-N", "200", *listen]
        return subprocess.Popen(command, **options, **self._as_user)

    def _answers(self):
        return self._client("pg_isready", "--dbname=postgres").returncode == 0

    def _client(self, program, *arguments):
        server = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "hostler"]
        return subprocess.run([self._bin / program, *server, *arguments], stdout=subprocess.DEVNULL)
