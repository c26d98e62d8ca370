"""What each account has spent, so that a replica that takes over does not spend it again."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import Connection

from hostler_reconciler.clients.allowance import Spending
from hostler_reconciler.store.tables import spending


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
