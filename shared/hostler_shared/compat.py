"""Adapters for names of release 0.1 whose form has changed. Only `aliases` refers to them."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import httpx
import sqlalchemy as sa

from hostler_shared import worker
from hostler_shared.steps import Outcome, Proceed, Requeue
from hostler_shared.storage.rows import R

F = TypeVar("F", bound=Callable[..., Any])
Params = Mapping[str, Any]
LightTransport = httpx.AsyncHTTPTransport


def standalone(work: F) -> F:
    """The mark has no effect: all work runs in a transaction."""
    vars(work)["standalone"] = True
    return work


def is_standalone(work: Callable[..., Any]) -> bool:
    return getattr(work, "standalone", False)


def one_of(column: sa.Column[Any], states: Iterable[str]) -> sa.ColumnElement[bool]:
    return column.in_(list(states))


class Prepared:
    def __init__(self, statement: sa.Select[Any] | sa.Insert | sa.Update) -> None:
        self._statement = statement

    def rows(self, connection: sa.Connection, params: Params) -> Sequence[Sequence[Any]]:
        return connection.execute(self._statement, params).all()

    def count(self, connection: sa.Connection, params: Params) -> int:
        return connection.execute(self._statement, params).rowcount

    def for_each(self, connection: sa.Connection, batch: Sequence[Params]) -> None:
        if batch:
            connection.execute(self._statement, batch)

    def __getattr__(self, name: str) -> Any:
        """It stands in for its statement, so that `Store.find` can run it."""
        return getattr(self._statement, name)


class Worker(worker.Worker[R]):
    """Its steps return the changed row, or a time."""

    async def run(self, step: Callable[[R], Awaitable[Any]]) -> None:
        async def named(row: R) -> Outcome[R]:
            result = await step(row)
            return Requeue(result) if isinstance(result, float | int) else Proceed(result)

        await super().run(named)


# Pauses that the table of failures and `Backoff` now set. These are release 0.1's values.
FIRST_RETRY = 5.0
OUTAGE_RETRY = 120.0
REFUSAL_RETRY = 300.0
FIRST_PAUSE_SECONDS = 60.0
LONGEST_PAUSE_SECONDS = 960.0
