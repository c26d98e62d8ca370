"""The import paths of release 0.1."""

import importlib
import subprocess
import sys

import pytest

from hostler_shared.aliases import MOVED, RENAMED
from hostler_shared.config import PoolConfig
from tests.support.scenario import POOL

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def find(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


@pytest.mark.parametrize("old", MOVED)
def test_each_old_module_imports_and_so_do_its_successors(old):
    assert importlib.import_module(old).__name__ == old
    assert all(importlib.import_module(new) for new in MOVED[old])


@pytest.mark.parametrize(("old", "new"), RENAMED.items())
def test_each_old_name_gives_the_new_thing_and_says_where_it_is(old, new):
    with pytest.warns(DeprecationWarning, match=f"{old} has moved to {new}"):
        assert find(old) is find(new)


def test_an_old_path_works_as_a_programs_first_import_and_the_warning_names_the_program():
    program = "from hostler_pool.lifecycle.reclaim import step_orphaned"
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert (
        "<string>:1: DeprecationWarning: hostler_pool.lifecycle.reclaim.step_orphaned" in ran.stderr
    )


def test_a_name_that_never_was_is_still_an_error():
    with pytest.raises(AttributeError):
        find("hostler_scaler.plan.never_was")


def test_the_scalers_planner_takes_its_released_arguments():
    from hostler_scaler.plan import Snapshot, make_plan
    from hostler_scaler.records import Farewell, Runner

    times = {"wanted_since": 0, "created_at": 0, "since": 0}
    runner = Runner(id="r", state="waiting", pool="linux", scope="other", farewell=None, **times)
    plan = make_plan(Snapshot(1000, PoolConfig(**POOL), "acme", 2, "shape", runners=[runner]))
    assert len(plan.additions) == 2
    assert plan.retirements == [(runner, Farewell.SURPLUS)]


async def test_prepared_statements_still_run_and_feed_a_store():
    from hostler_shared.storage.prepared import Prepared

    from hostler_shared.storage.database import open_database
    from tests.support.tickets import TABLE, TICKETS, Ticket

    database = open_database("sqlite://")
    await database.transact(TABLE.create)
    await database.transact(Prepared(TABLE.insert()).for_each, [vars(Ticket(id=1))])
    assert await database.transact(TICKETS.find, Prepared(TICKETS.all)) == [Ticket(id=1)]
    await database.close()
