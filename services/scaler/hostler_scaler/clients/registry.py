"""Where runners are registered. GitHub's REST client is the one implementation."""

from collections.abc import Iterable
from typing import Protocol

from hostler_shared.github import Registered, Registration


class RunnerRegistry(Protocol):
    """Its methods raise `GitHubError` for a refusal, and `Unavailable` for anything else."""

    def account(self, scope: str | None) -> str:
        """Scopes with the same account share a limit on registrations."""

    async def register_runner(
        self, scope: str, name: str, labels: Iterable[str], group_id: int
    ) -> Registration:
        """Raises `Conflict` if the name is taken."""

    async def get_runner(self, scope: str, id: int) -> Registered | None: ...

    async def find_runner(self, scope: str, name: str) -> Registered | None: ...

    async def list_runners(self, scope: str) -> list[Registered]:
        """A runner that is missing from the listing may still exist."""

    async def delete_runner(self, scope: str, id: int) -> None:
        """Raises `RunnerBusy` if it has a job. One that is already gone counts as deleted."""
