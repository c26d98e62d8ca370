"""Listings in pages, by id, so that a page costs the same wherever it is."""

from typing import Any

import sqlalchemy as sa

from hostler_shared.storage.rows import R, Store


def page(
    connection: sa.Connection,
    store: Store[R],
    query: sa.Select[Any],
    limit: int,
    after: object,
    **equal_to: object,
) -> tuple[list[R], Any]:
    """The rows, and the `after` of the next page or None. Filters that are None are left out."""
    query = query.where(
        *(store.c[key] == value for key, value in equal_to.items() if value is not None)
    )
    if after is not None:
        query = query.where(store.c.id > after)
    rows = store.find(connection, query.order_by(store.c.id).limit(limit + 1))
    return rows[:limit], rows[limit - 1].id if len(rows) > limit else None
