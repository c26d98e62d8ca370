"""One SSM command on one instance."""

from dataclasses import dataclass


@dataclass
class Invocation:
    command: str
    exists_from: float
    deadline: float  # the time to start by, and once it has started the time to end by
    run_seconds: float
    started_at: float | None = None
    ended_at: float | None = None
    exit_code: int | None = None
    stdout: str = ""
    stderr: str = ""

    def __post_init__(self) -> None:
        # Only the guest enforces `run_seconds`. If it says nothing, SSM waits for both timeouts.
        self._given_up_at = self.deadline + self.run_seconds
        self._abandoned = False

    def start(self, now: float) -> None:
        self.started_at = now
        self.deadline = now + self.run_seconds

    def end(self, now: float, exit_code: int, stdout: str = "", stderr: str = "") -> None:
        if now <= self.deadline:
            self.ended_at, self.exit_code = now, exit_code
            self.stdout, self.stderr = stdout, stderr

    def abandon(self, now: float) -> None:
        """The guest has stopped answering, so it will not even report a timeout."""
        self._abandoned = now <= self.deadline

    def status(self, now: float) -> str:
        details = self.details(now)
        if details.endswith("Timed Out"):
            return "TimedOut"
        return details if self.exit_code is not None else "InProgress"

    def details(self, now: float) -> str:
        """StatusDetails, as SSM's documentation spells it."""
        if self.exit_code is not None:
            return "Failed" if self.exit_code else "Success"
        if self.started_at is not None and not self._abandoned:
            return "Execution Timed Out" if now > self.deadline else "In Progress"
        if now > self._given_up_at:
            return "Delivery Timed Out"
        return "Delayed" if self.started_at is None else "In Progress"
