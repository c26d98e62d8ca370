"""Which repositories an organization has, as they come and go."""

from collections.abc import Callable

from pydantic import BaseModel, RootModel

from hostler_reconciler import timings
from hostler_reconciler.looks import Means
from hostler_reconciler.reader import Resource
from hostler_reconciler.schedule import Look
from hostler_shared.github.client import PAGE_SIZE
from hostler_shared.github.documents import Repository


class _Installed(BaseModel):
    repositories: list[Repository]


class _Owned(RootModel[list[Repository]]):
    @property
    def repositories(self) -> list[Repository]:
        return self.root


class DiscoveryLook(Look):
    activity = "repository discovery"

    def __init__(self, means: Means, organization: str, on_listed: Callable[[], None]) -> None:
        super().__init__(organization, organization)
        self._on_listed = on_listed
        self._listing: Resource[_Installed] | Resource[_Owned] = (
            Resource(means.reader, "/installation/repositories", organization, _Installed)
            if means.reader.is_app
            else Resource(means.reader, f"/orgs/{organization}/repos", organization, _Owned)
        )
        self.repositories: list[str] = []

    def wait(self, now: float, slowdown: float) -> tuple[float, float]:
        # Every push changes a page, so a long listing is read less often for the same price.
        pages = 1 + len(self.repositories) // PAGE_SIZE
        return self.every(timings.DISCOVERY * max(pages, slowdown), now)

    async def look(self, now: float) -> None:
        self.repositories = [
            repository.full_name.lower()
            async for page in self._listing.pages()
            for repository in page.repositories
            if not (repository.archived or repository.disabled)
        ]
        self._on_listed()
