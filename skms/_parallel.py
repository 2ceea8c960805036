"""Run compiled loops on threads.

Each call starts its own pool, so nothing outlives a fit and a forked child cannot hang. Tasks are
short and write disjoint outputs: Ctrl-C lands between them, and their number changes no result.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

import joblib
import numpy as np

Task = TypeVar("Task")
Result = TypeVar("Result")

_n_threads: ContextVar[int] = ContextVar("n_threads", default=1)
# Told, in the calling thread, how many of how many tasks are done.
on_task_done: ContextVar[Callable[[int, int], None] | None] = ContextVar("on_done", default=None)
_n_cores = cache(joblib.cpu_count)


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Let `run` and `run_slices` use `n_jobs` threads inside the block."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"The 'n_jobs' parameter must be None or a non-zero integer: {n_jobs!r}.")
    if n_jobs is None:
        # joblib and Dask announce each worker's share of the cores in this variable.
        share = os.environ.get("OMP_NUM_THREADS", "")
        n_jobs = int(share) if share.isdigit() else -1
    token = _n_threads.set(max(n_jobs if n_jobs > 0 else _n_cores() + 1 + n_jobs, 1))
    try:
        yield
    finally:
        _n_threads.reset(token)


def run(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """Return `function(task)` for each task, in order."""
    n_threads = min(_n_threads.get(), len(tasks))
    if n_threads <= 1:
        return _collect(map(function, tasks), len(tasks))
    # Not a ThreadPoolExecutor: a Ctrl-C that lands inside its locks leaves them held, and hangs.
    pending = deque(enumerate(tasks))
    finished: SimpleQueue[tuple[int, Any, BaseException | None]] = SimpleQueue()

    def work() -> None:
        with suppress(IndexError):  # no task is left
            while True:
                k, task = pending.popleft()
                try:
                    finished.put((k, function(task), None))
                except BaseException as error:
                    finished.put((k, None, error))

    workers = [Thread(target=work, daemon=True) for _ in range(n_threads)]
    try:
        for worker in workers:
            worker.start()
        return _collect(_in_order(finished, len(tasks)), len(tasks))
    finally:
        pending.clear()
        for worker in filter(Thread.is_alive, workers):
            worker.join()


def _in_order(finished: SimpleQueue, n_tasks: int) -> Iterator[Any]:
    early: dict[int, list[Any]] = {}
    for k in range(n_tasks):
        while k not in early:
            number, *outcome = finished.get()
            early[number] = outcome
        result, error = early.pop(k)
        if error is not None:
            raise error
        yield result


def _collect(results: Iterator[Result], n_tasks: int) -> list[Result]:
    report, done = on_task_done.get(), []
    for result in results:
        done.append(result)
        if report:
            report(len(done), n_tasks)
    return done


def run_slices(function: Callable[[slice], Result], n: int, size: int) -> list[Result]:
    """Call `function` on consecutive slices of `range(n)`, each of at most `size` items."""
    return run(function, [slice(start, min(start + size, n)) for start in range(0, n, size)])


def take(values: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Return `values[index]`, without NumPy's full-size copy of a 32-bit `index`."""
    result = np.empty((len(index), *values.shape[1:]), values.dtype)
    run_slices(
        lambda part: values.take(index[part], 0, out=result[part], mode="wrap"), len(index), 1 << 18
    )
    return result
