"""What replicas share: which of them leads, how its search is going, and what it has spent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy import Connection, bindparam

from hostler_reconciler.allowance import Spending

RELEASED = 0.0  # The `held_until` of a lead that has been handed back.

metadata = sa.MetaData()

lead = sa.Table(
    "reconciler_lead",  # it has one row
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("holder", sa.Text),
    sa.Column("held_until", sa.Double, nullable=False),
    sa.Column("requests", sa.BigInteger, nullable=False),  # to look now, since the beginning
    sa.Column("status", sa.Text),
)

spending = sa.Table(
    "reconciler_spending",
    metadata,
    sa.Column("account", sa.Text, primary_key=True),
    sa.Column("hourly_limit", sa.Integer),
    sa.Column("debt", sa.Double, nullable=False),
    sa.Column("updated_at", sa.Double, nullable=False),
    sa.Column("by_minute", sa.JSON, nullable=False),
)

_mine = lead.c.holder == bindparam("replica")
_abandoned = lead.c.held_until == bindparam("abandoned", type_=sa.Double)
_HOLD = (
    lead.update()
    .where(_mine | (lead.c.held_until <= bindparam("now")) | _abandoned)
    .values(
        holder=bindparam("replica"),
        held_until=bindparam("until"),
        status=sa.func.coalesce(bindparam("report", type_=sa.Text), lead.c.status),
    )
    .returning(lead.c.requests)
)
_READ = sa.select(lead.c.holder, lead.c.held_until, lead.c.status)


@dataclass(frozen=True)
class Lead:
    holder: str | None
    held_until: float
    status: str | None


def hold_lead(
    connection: Connection,
    replica: str,
    now: float,
    until: float,
    report: str | None,
    abandoned: float | None = None,
) -> int | None:
    """Take or keep the lead, and return the count of requests; or None if another has it.

    A lead that is still held until exactly `abandoned` is taken although it has not expired.
    """
    params = {
        "replica": replica,
        "now": now,
        "until": until,
        "report": report,
        "abandoned": abandoned,
    }
    return connection.execute(_HOLD, params).scalar()


def release_lead(connection: Connection, replica: str) -> bool:
    """Say whether the replica had it."""
    release = lead.update().where(_mine).values(held_until=RELEASED)
    return bool(connection.execute(release, {"replica": replica}).rowcount)


def read_lead(connection: Connection) -> Lead:
    return Lead(*connection.execute(_READ).one())


def request_look(connection: Connection) -> None:
    connection.execute(lead.update().values(requests=lead.c.requests + 1))


def read_spending(connection: Connection) -> list[Spending]:
    return [
        Spending(
            row.account, row.hourly_limit, row.debt, row.updated_at, Counter(dict(row.by_minute))
        )
        for row in connection.execute(spending.select())
    ]


def write_spending(connection: Connection, accounts: Sequence[Spending]) -> None:
    """Replace every row, so that an account which is no longer used leaves none."""
    connection.execute(spending.delete())
    if rows := [vars(each) | {"by_minute": list(each.by_minute.items())} for each in accounts]:
        connection.execute(spending.insert(), rows)
