"""Frequent statements, compiled once by SQLAlchemy and then run on the driver's own cursor.

`Connection.execute` costs several times what SQLite takes to run one of them.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection, Dialect, exc
from sqlalchemy.sql.compiler import SQLCompiler

Params = Mapping[str, Any]
_Converters = list[tuple[int, Callable[[Any], Any]]]  # by position


class _Compiled(NamedTuple):
    sql: str
    names: Sequence[str]  # of the placeholders, in order
    constants: Params
    encoders: _Converters
    decoders: _Converters

    def arguments(self, params: Params) -> list[Any]:
        given = {**self.constants, **params}
        return _converted([given[name] for name in self.names], self.encoders)


class Prepared:
    """As with `Connection.execute`, a parameter that is named after a column sets that column.

    The statement cannot have an `in_` of values, whose length would vary: see `rows.one_of`.
    """

    def __init__(self, statement: sa.Select[Any] | sa.Insert | sa.Update) -> None:
        self._statement = statement
        self._compiled: dict[tuple[str, ...], _Compiled] = {}

    def rows(self, connection: Connection, params: Params) -> Sequence[Sequence[Any]]:
        compiled = self._compile(connection.dialect, params)
        rows: list[Sequence[Any]] = _run(connection, compiled, [params], lambda c: c.fetchall())
        if compiled.decoders:
            return [_converted(list(row), compiled.decoders) for row in rows]
        return rows

    def count(self, connection: Connection, params: Params) -> int:
        """Run it, and say how many rows it changed."""
        compiled = self._compile(connection.dialect, params)
        return int(_run(connection, compiled, [params], lambda cursor: cursor.rowcount))

    def for_each(self, connection: Connection, batch: Sequence[Params]) -> None:
        """In one round trip. All of the batch must name the same parameters."""
        if batch:
            _run(connection, self._compile(connection.dialect, batch[0]), batch, lambda _: None)

    def _compile(self, dialect: Dialect, params: Params) -> _Compiled:
        key = (dialect.name, *params)
        if key not in self._compiled:
            self._compiled[key] = _compile(self._statement, dialect, list(params))
        return self._compiled[key]


def _compile(statement: Any, dialect: Dialect, keys: list[str]) -> _Compiled:
    compiled: SQLCompiler = statement.compile(dialect=dialect, column_keys=keys)
    names = compiled.positiontup or []
    binds = [compiled.binds[name] for name in names]
    encoders = [bind.type.dialect_impl(dialect).bind_processor(dialect) for bind in binds]
    decoders = []
    if dialect.name == "sqlite":  # asyncpg makes JSON and booleans into Python's own by itself
        kinds = (column.type.dialect_impl(dialect) for column in statement.exported_columns)
        decoders = [kind.result_processor(dialect, None) for kind in kinds]
    return _Compiled(
        compiled.string,
        names,
        {name: bind.value for name, bind in zip(names, binds, strict=True) if not bind.required},
        [(at, encode) for at, encode in enumerate(encoders) if encode],
        [(at, decode) for at, decode in enumerate(decoders) if decode],
    )


def _converted(values: list[Any], converters: _Converters) -> list[Any]:
    for at, convert in converters:
        values[at] = convert(values[at])
    return values


def _run(
    connection: Connection, compiled: _Compiled, batch: Sequence[Params], read: Callable[[Any], Any]
) -> Any:
    """Fails as `Connection.execute` would."""
    dialect, pooled = connection.dialect, connection.connection
    cursor = pooled.cursor()
    try:
        if len(batch) == 1:
            cursor.execute(compiled.sql, compiled.arguments(batch[0]))
        else:
            cursor.executemany(compiled.sql, [compiled.arguments(params) for params in batch])
        return read(cursor)
    except dialect.loaded_dbapi.Error as error:
        if lost := dialect.is_disconnect(error, pooled, cursor):
            connection.invalidate()
        raise exc.DBAPIError.instance(
            compiled.sql, None, error, dialect.loaded_dbapi.Error, True, lost, dialect
        ) from error
    except (TimeoutError, asyncio.CancelledError):
        connection.invalidate()  # or the rollback would wait for the same silent server
        raise
