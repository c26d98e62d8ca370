"""The runner process on a machine, and the job that it runs."""

from collections.abc import Callable, Generator

from hostler_sim.aws.account import Account
from hostler_sim.aws.guest.state import GaveUp
from hostler_sim.aws.jobs import JobRecord, Jobs
from hostler_sim.aws.resources import Instance
from hostler_sim.runners import EXIT_VERSION_REFUSED, RunnerProcess, RunnerService


class Runner:
    """The `RunnerHost` that the simulated GitHub calls back."""

    def __init__(
        self,
        account: Account,
        service: RunnerService,
        jobs: Jobs,
        instance: Instance,
        on_exit: Callable[[], None],
    ) -> None:
        self._account = account
        self._service = service
        self._jobs = jobs
        self._instance = instance
        self._on_exit = on_exit
        self._process: RunnerProcess | None = None
        self._exit_code = 0
        self.instance_id = instance.id
        self.job: JobRecord | None = None

    def serve(self, config: str) -> Generator[float | None, None, int]:
        """Run the baked-in runner, or the latest if GitHub refuses that one."""
        self._instance.root.contents.ran_runner = True
        baked = self._instance.image.runner_version or self._service.latest_runner_version
        if (yield from self._run(config, baked)) != EXIT_VERSION_REFUSED:
            return self._exit_code
        refused = f"GitHub no longer accepts runner {baked}"
        yield self._account.draw(self._account.settings.runner_download_seconds)
        if self._account.faults.runner_download_blocked:
            raise GaveUp("runner_version", f"{refused}, and no other could be fetched")
        latest = self._service.latest_runner_version
        if (yield from self._run(config, latest)) == EXIT_VERSION_REFUSED:
            raise GaveUp("runner_version", f"{refused}, nor the latest, {latest}")
        return self._exit_code

    def kill(self) -> None:
        self._end_job()
        if process := self._process:
            self._process = None
            process.kill()

    def job_started(self, job_id: int, scope: str) -> None:
        self.job = self._jobs.start(self._instance, job_id, scope)

    def job_ended(self, job_id: int) -> None:
        self._end_job()

    def runner_exited(self, code: int) -> None:
        self._end_job()
        self._process, self._exit_code = None, code
        self._on_exit()

    def _run(self, config: str, version: str) -> Generator[None, None, int]:
        self._process = self._service.start_runner(config, self, version)
        while self._process:
            yield None
        return self._exit_code

    def _end_job(self) -> None:
        if self.job:
            self._jobs.end(self._instance, self.job)
            self.job = None
