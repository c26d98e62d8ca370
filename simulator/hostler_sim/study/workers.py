"""The processes in which replays run. Each is forked from one that has imported the services."""

import gc
import multiprocessing.forkserver
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager

from hostler_shared.logs import configure_logs


def begin_importing() -> None:
    """Start importing in the background. Call it early, to overlap with the caller's imports."""
    multiprocessing.set_forkserver_preload(["hostler_sim.study.replay"])
    multiprocessing.forkserver.ensure_running()


@contextmanager
def worker_processes(count: int | None) -> Iterator[Executor]:
    """A pool of worker processes: one for each core, unless `count` says otherwise."""
    begin_importing()
    context = multiprocessing.get_context("forkserver")
    executor = ProcessPoolExecutor(count, context, _prepare_worker)
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    configure_logs("error")
    gc.freeze()  # Collections then skip everything that was imported.
