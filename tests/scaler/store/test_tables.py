import pytest

from hostler_scaler.store.records import JobChanges, RunnerChanges
from hostler_scaler.store.tables import JOBS, RUNNERS

STORES = {JobChanges: JOBS, RunnerChanges: RUNNERS}


@pytest.mark.parametrize("changes", STORES)
def test_typed_changes_name_only_real_columns(changes):
    assert set(changes.__annotations__) <= set(STORES[changes].c.keys())
