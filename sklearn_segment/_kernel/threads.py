"""Cut work into blocks and spread them over threads.

numpy releases the GIL inside its loops, so threads that each run single-threaded BLAS on a
block that fits the cache beat threaded BLAS on the whole.
"""

import contextvars
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

BLOCK_BYTES = 2**22
_FEW_ROWS = 1000

# Threads granted to the running call; None outside `blas_held`.
_granted: contextvars.ContextVar[int | None] = contextvars.ContextVar("threads", default=None)


class _Process:
    """What the threads of one process share. A forked child starts afresh."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.blas_limit: int | None = None  # as it was found, while some thread holds BLAS
        self.pool = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="sklearn_segment")


@cache
def _process(pid: int) -> _Process:
    return _Process()


@cache
def _libraries() -> tuple[ThreadpoolController, ThreadpoolController, int]:
    controller = ThreadpoolController()
    blas, openmp = controller.select(user_api="blas"), controller.select(user_api="openmp")
    return blas, openmp, joblib.cpu_count()


def _limit(controller: ThreadpoolController, ceiling: int) -> int:
    return min([ceiling, *(library.num_threads for library in controller.lib_controllers)])


@contextmanager
def _granting(n_threads: int) -> Iterator[int]:
    token = _granted.set(n_threads)
    try:
        yield n_threads
    finally:
        _granted.reset(token)


@contextmanager
def blas_held() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many threads of our own we may run instead.

    That is the lowest BLAS or OpenMP limit in force. The BLAS limit belongs to the whole
    process, so of several concurrent calls only the first changes and restores it.
    """
    if (granted := _granted.get()) is not None:
        yield granted
        return
    blas, openmp, n_cores = _libraries()
    process = _process(os.getpid())
    limiter = None
    try:
        with process.lock:
            if process.blas_limit is None:
                found = _limit(blas, n_cores)
                limiter = blas.limit(limits=1).__enter__()
                process.blas_limit = found
            n_threads = _limit(openmp, process.blas_limit)
        with _granting(n_threads):
            yield n_threads
    finally:
        if limiter is not None:
            with process.lock:
                limiter.__exit__(None, None, None)
                process.blas_limit = None


@contextmanager
def threads_for(n_rows: int) -> Iterator[None]:
    """Keep many short numpy calls on few rows in one thread: more would only fight for the GIL."""
    with blas_held() as n_threads, _granting(n_threads if n_rows >= _FEW_ROWS else 1):
        yield


def working_bytes() -> int:
    """Return scikit-learn's `working_memory` in bytes."""
    return int(get_config()["working_memory"] * 2**20)


def blocks(n_rows: int, row_bytes: int, block_bytes: int = BLOCK_BYTES) -> list[slice]:
    """Cut rows into even blocks that suit the cache and leave several within `working_memory`."""
    most = max(1, min(block_bytes, working_bytes() // 8) // max(row_bytes, 1))
    n_blocks = -(-n_rows // most)
    return [slice(i * n_rows // n_blocks, (i + 1) * n_rows // n_blocks) for i in range(n_blocks)]


def map_threads(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Return `work` of each item, in order. An error or Ctrl-C stops at the next item."""
    if len(items) < 2:
        return [work(item) for item in items]
    results: list[Any] = [None] * len(items)
    pending = list(reversed(range(len(items))))

    def drain() -> None:
        try:
            with _granting(1):
                while True:
                    try:
                        index = pending.pop()
                    except IndexError:
                        return
                    results[index] = work(items[index])
        finally:
            pending.clear()

    def assist(working_memory: float) -> None:
        with config_context(working_memory=working_memory):  # each thread has its own setting
            drain()

    with blas_held() as n_threads:
        pool = _process(os.getpid()).pool
        helpers = [
            # The copied context carries numpy's error settings.
            pool.submit(contextvars.copy_context().run, assist, get_config()["working_memory"])
            for _ in range(min(n_threads, len(items)) - 1)
        ]
        try:
            drain()
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
        for helper in started:
            helper.result()
    return results


def reduce_threads(
    summarise: Callable[[T], R], merge: Callable[[R, R], R], items: Sequence[T]
) -> R:
    """Merge the summaries of one or more items, in an order that no thread count changes.

    Runs of items are folded as they go, so few summaries exist at a time.
    """

    def fold(run: Sequence[T]) -> R:
        total = summarise(run[0])
        for item in run[1:]:
            total = merge(total, summarise(item))
        return total

    step = min(-(-len(items) // 16), 16)
    runs = [items[start : start + step] for start in range(0, len(items), step)]
    total = None
    for start in range(0, len(runs), 32):
        for part in map_threads(fold, runs[start : start + 32]):
            total = part if total is None else merge(total, part)
    assert total is not None
    return total
