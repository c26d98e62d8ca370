"""One SSM command on one instance."""

from dataclasses import dataclass


@dataclass
class Invocation:
    command: str
    exists_from: float
    deadline: float  # to start by, and then to end by
    run_seconds: float
    started_at: float | None = None
    ended_at: float | None = None
    exit_code: int | None = None
    stdout: str = ""
    stderr: str = ""

    def start(self, now: float) -> None:
        self.started_at = now
        self.deadline = now + self.run_seconds

    def end(self, now: float, exit_code: int, stdout: str = "", stderr: str = "") -> None:
        if now <= self.deadline:
            self.ended_at, self.exit_code = now, exit_code
            self.stdout, self.stderr = stdout, stderr

    def status(self, now: float) -> str:
        if self.exit_code is not None:
            return "Failed" if self.exit_code else "Success"
        if now > self.deadline:
            return "TimedOut"
        return "Pending" if self.started_at is None else "InProgress"
