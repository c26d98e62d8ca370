"""Where the simulated AWS meets the simulated GitHub: the runner process on a machine."""

from typing import Protocol

EXIT_DONE = 0  # also after a config that is invalid, expired or deleted
EXIT_VERSION_REFUSED = 7


class RunnerHost(Protocol):
    """The machine that a runner runs on."""

    instance_id: str

    def job_started(self, job_id: int, scope: str) -> None:
        """`scope` is where the runner is registered: an organization, or `owner/name`."""

    def job_ended(self, job_id: int) -> None: ...

    def runner_exited(self, code: int) -> None: ...


class RunnerProcess(Protocol):
    def kill(self) -> None:
        """The machine vanished. Its host hears no more, and GitHub notices only later."""


class RunnerService(Protocol):
    latest_runner_version: str

    def start_runner(
        self, encoded_jit_config: str, host: RunnerHost, version: str
    ) -> RunnerProcess:
        """The host is never called back before this returns."""
