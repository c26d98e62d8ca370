"""Reading from GitHub within the allowance, and for free where nothing has changed."""

from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from typing import Generic

from hostler_reconciler.allowance import Allowance, Spending
from hostler_reconciler.metrics import Metrics
from hostler_shared.github import GitHub, Priority, RateLimited, Reply
from hostler_shared.github.client import PAGE_SIZE
from hostler_shared.github.wire import D, Query
from hostler_shared.runtime import Runtime


class Reader:
    def __init__(
        self, runtime: Runtime, github: GitHub, metrics: Metrics, spendings: Iterable[Spending]
    ) -> None:
        self._runtime, self._github, self._metrics = runtime, github, metrics
        self.is_app = github.is_app
        self.allowances = {each.account: Allowance(each, runtime, github) for each in spendings}

    def allowance(self, scope: str | None) -> Allowance:
        """GitHub does not say whose limit an App's own calls draw on, so the first scope pays."""
        account = self._github.account(scope or self._runtime.config.current.github.scopes[0])
        if account not in self.allowances:
            self.allowances[account] = Allowance(Spending(account), self._runtime, self._github)
        return self.allowances[account]

    async def get(
        self, path: str, scope: str | None, query: Query | None = None, etag: str | None = None
    ) -> Reply:
        allowance, counted = self.allowance(scope), True
        await allowance.take()
        try:
            reply = await self._github.request(
                "GET", path, scope, query=query, priority=Priority.POLLING, etag=etag
            )
            counted = not reply.unchanged
            return reply
        except RateLimited as refusal:
            counted = False
            if scope is not None:
                allowance.hold(refusal)
            raise
        finally:
            allowance.settle(counted=counted)
            self._metrics.calls.labels("counted" if counted else "free").inc()


@dataclass(frozen=True)
class _Page(Generic[D]):
    query: Query
    etag: str | None
    document: D
    next_query: Query | None


class Resource(Generic[D]):
    """A document or a listing that is read again and again.

    An unchanged page is given again from memory. So a look never depends on whether the one
    before it got as far as publishing what it found.
    """

    def __init__(
        self, reader: Reader, path: str, scope: str | None, document: type[D], **query: str | int
    ) -> None:
        self._reader, self._path, self._scope = reader, path, scope
        self._document, self._query = document, query
        self._pages: dict[int, _Page[D]] = {}

    async def read(self) -> D:
        return (await self._page(0, self._query)).document

    async def pages(self) -> AsyncIterator[D]:
        query: Query | None = {"per_page": PAGE_SIZE, **self._query}
        number = 0
        while query:
            page = await self._page(number, query)
            yield page.document
            query, number = page.next_query, number + 1

    async def _page(self, number: int, query: Query) -> _Page[D]:
        known = self._pages.get(number)
        etag = known.etag if known and known.query == query else None
        reply = await self._reader.get(self._path, self._scope, query, etag)
        if known and reply.unchanged:
            return known
        page = _Page(query, reply.etag, reply.parse(self._document), reply.next_query)
        self._pages[number] = page
        return page
