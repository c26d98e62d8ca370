"""The smallest table of rows that move through states."""

from dataclasses import dataclass

import sqlalchemy as sa

from hostler_shared.storage.rows import Row, Store, row_columns


@dataclass(frozen=True, kw_only=True)
class Ticket(Row):
    state: str = "new"
    note: str = ""


TABLE = sa.Table(
    "tickets",
    sa.MetaData(),
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("note", sa.Text),
    *row_columns("tickets"),
)
TICKETS = Store(TABLE, Ticket, {"new": {"open"}, "open": {"done"}, "done": set()})
