"""The lock that says which replica polls, with the status that it last reported."""

from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy import Connection, bindparam

from hostler_reconciler.store.tables import lead

RELEASED = 0.0  # The `held_until` of a lead that has been handed back.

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
    """Hand the lead back, and say whether the replica had it."""
    release = lead.update().where(_mine).values(held_until=RELEASED)
    return bool(connection.execute(release, {"replica": replica}).rowcount)


def read_lead(connection: Connection) -> Lead:
    return Lead(*connection.execute(_READ).one())


def request_poll(connection: Connection) -> None:
    connection.execute(lead.update().values(requests=lead.c.requests + 1))
