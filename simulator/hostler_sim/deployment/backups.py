"""Copying the whole database, and putting a copy back while connections stay open."""

import sqlite3
from dataclasses import dataclass
from typing import cast

from sqlalchemy import Connection, inspect, text


@dataclass(frozen=True)
class Backup:
    sqlite_file: bytes = b""
    # Each is a table's name and its rows as JSON.
    postgres_tables: tuple[tuple[str, str], ...] = ()


def back_up(connection: Connection) -> Backup:
    if connection.dialect.name == "sqlite":
        return Backup(sqlite_file=_sqlite(connection).serialize())
    connection.execute(text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
    query = "SELECT coalesce(json_agg(t), '[]')::text FROM \"{}\" t"
    tables = [
        (name, connection.execute(text(query.format(name))).scalar_one())
        for name in inspect(connection).get_table_names()
    ]
    return Backup(postgres_tables=tuple(tables))


def put_back(connection: Connection, backup: Backup) -> None:
    if connection.dialect.name == "sqlite":
        _sqlite(connection).deserialize(backup.sqlite_file)
        return
    names = ", ".join(f'"{name}"' for name, _ in backup.postgres_tables)
    connection.execute(text(f"TRUNCATE {names}"))
    for name, rows in backup.postgres_tables:
        source = f'json_populate_recordset(NULL::"{name}", CAST(CAST(:rows AS text) AS json))'
        connection.execute(text(f'INSERT INTO "{name}" SELECT * FROM {source}'), {"rows": rows})


def _sqlite(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)
