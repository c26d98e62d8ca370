"""A prepared statement must do just what `Connection.execute` would."""

import asyncio
import random

import pytest
import sqlalchemy as sa

from hostler_shared.storage.database import check_database
from hostler_shared.storage.prepared import Prepared

CHOICES = {
    "text": (sa.Text, ["", "ビルド 🚀", "'; DROP TABLE things; --", "$1 ? :id %s"]),
    "number": (sa.BigInteger, [0, -1, 2**63 - 1]),
    "time": (sa.Double, [0.0, 1767571200.123456]),
    "flag": (sa.Boolean, [True, False]),
    "document": (sa.JSON(none_as_null=True), [[], {}, {"a": [1.5, None, "é"]}]),
}
THINGS = sa.Table(
    "things",
    sa.MetaData(),
    sa.Column("id", sa.Integer, primary_key=True),
    *(sa.Column(name, kind) for name, (kind, _) in CHOICES.items()),
)


def typed(rows):
    return [[(type(value), value) for value in row] for row in rows]


async def test_any_columns_in_any_order_are_written_and_read_as_sqlalchemy_does(database):
    rng, everything = random.Random(1), THINGS.select().order_by(THINGS.c.id)
    update = THINGS.update().where(THINGS.c.id == sa.bindparam("_id"))
    insert, change, read = map(Prepared, (THINGS.insert(), update, everything))

    def compare(connection):
        THINGS.create(connection)
        insert.for_each(connection, [{"id": 1}, {"id": 2}])
        for _ in range(100):
            names = rng.sample(list(CHOICES), rng.randint(1, len(CHOICES)))
            values = {name: rng.choice([*CHOICES[name][1], None]) for name in names}
            assert change.count(connection, values | {"_id": 1}) == 1
            connection.execute(update, values | {"_id": 2})
            ours, theirs = expected = typed(connection.execute(everything))
            assert ours[1:] == theirs[1:]
            assert typed(read.rows(connection, {})) == expected

    await database.transact(compare)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
async def test_one_that_is_cancelled_ends_at_once_and_spoils_no_later_work(database):
    slow = Prepared(sa.select(sa.func.pg_sleep(30)))
    async with asyncio.timeout(10):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(database.transact(slow.rows, {}), 0.2)
        await check_database(database)
