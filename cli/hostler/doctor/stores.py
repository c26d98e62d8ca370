"""Checks of the database and the broker."""

from contextlib import AsyncExitStack

from sqlalchemy import Connection

from hostler.doctor.findings import Check, Finding
from hostler.environment import Environment
from hostler_shared.bus.connection import broker_url, open_channel
from hostler_shared.errors import HostlerError
from hostler_shared.storage.database import open_database


async def check_database(environment: Environment) -> Finding:
    check = Check("database")
    try:
        async with AsyncExitStack() as stack:
            database = open_database(environment.database_url.get_secret_value())
            stack.push_async_callback(database.close)
            kind, may_create = await database.transact(_kind_and_rights)
    except HostlerError as error:
        return check.failed(
            error,
            "Check HOSTLER_DATABASE_URL. PostgreSQL's database and user must exist already; "
            "SQLite's folder must be writable.",
        )
    if not may_create:
        remedy = "Make that user the database's owner: Hostler creates its own tables."
        return check.failed("its user may not create tables", remedy)
    return check.passed(f"{kind} answers")


def _kind_and_rights(connection: Connection) -> tuple[str, bool]:
    if connection.dialect.name == "sqlite":  # opening it has already written to it
        return "SQLite", True
    query = "SELECT has_schema_privilege(current_schema(), 'CREATE')"
    return "PostgreSQL", bool(connection.exec_driver_sql(query).scalar())


async def check_broker(environment: Environment) -> Finding:
    check = Check("broker")
    if environment.amqp_url is None:
        return check.passed("none is needed: without HOSTLER_AMQP_URL, Hostler runs embedded")
    try:
        async with open_channel(broker_url(environment.amqp_url.get_secret_value())):
            return check.passed("RabbitMQ answers")
    except HostlerError as error:
        return check.failed(
            error,
            "Check HOSTLER_AMQP_URL. The virtual host must exist, and its user must be allowed "
            "to configure, write and read there.",
        )
