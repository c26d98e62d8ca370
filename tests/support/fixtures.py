"""Real servers as fixtures. With TESTS_MUST_NOT_SKIP set, as in CI, a skip is a failure."""

import os

import pytest

from hostler_shared.storage.database import open_database
from tests.support.servers import MissingProgram, PostgreSQL, RabbitMQ, find_program


def require(program):
    """The program's path. Skips the test where it is missing."""
    try:
        return find_program(program)
    except MissingProgram as missing:
        pytest.skip(str(missing))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_skip((yield))


def _refuse_skip(report):
    if report.skipped and "TESTS_MUST_NOT_SKIP" in os.environ and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"TESTS_MUST_NOT_SKIP is set. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def rabbitmq():
    require("rabbitmq-server")
    with RabbitMQ() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    require("initdb")
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def amqp_url(rabbitmq):
    yield from _fresh(rabbitmq)


@pytest.fixture
def postgres_url(postgres):
    yield from _fresh(postgres)


def _fresh(server):
    url = server.fresh_url()
    yield url
    server.start()  # the test may have killed it
    server.drop(url)


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/hostler.db"
    return request.getfixturevalue("postgres_url")


@pytest.fixture
async def database(database_url):
    database = open_database(database_url)
    yield database
    await database.close()
