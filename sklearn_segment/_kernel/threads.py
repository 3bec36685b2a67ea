"""Cut work into blocks and spread them over threads.

numpy releases the GIL inside its loops, so threads that each run single-threaded BLAS on a
block that fits the cache beat threaded BLAS on the whole.

What a BLAS limit covers depends on the build (see "Semantics" in threadpoolctl's manual): the whole
process for the usual OpenBLAS, one thread for MKL, and one thread's OpenMP as well for OpenBLAS on
OpenMP. One rule suits all: each thread reads the limits first, lowers those that it finds above
one, and restores only those.
"""

import contextvars
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial, reduce
from itertools import chain
from queue import SimpleQueue
from typing import Any, TypeVar

import joblib
from sklearn import config_context, get_config
from threadpoolctl import LibController, ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

BLOCK_BYTES = 2**22
# A pass over rows makes many calls on each block, and at each one a thread may wait for the GIL.
PASS_BYTES = 2**23
_FEW_ROWS = 1000
_LONG_COLUMN = 100_000


class _Thread(threading.local):
    granted: int | None = None  # threads that the running call may use; None outside `blas_held`


_thread = _Thread()


class _Process:
    """What the threads of one process share. A forked child starts afresh.

    The helpers are daemon threads, because an executor takes no work once the main thread ends.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.n_helpers = 0

    def helpers(self, wanted: int) -> int:
        """Start any helpers that are lacking, and return how many of those wanted there are."""
        if self.n_helpers < wanted:
            with self.lock, suppress(RuntimeError):  # the system has no more threads to give
                while self.n_helpers < wanted:
                    threading.Thread(target=self._serve, name=__name__, daemon=True).start()
                    self.n_helpers += 1
        return min(wanted, self.n_helpers)

    def _serve(self) -> None:
        while True:
            self.jobs.get()()


@cache
def _process(pid: int) -> _Process:
    """Return the state of this process. Keyed by its id, a forked child gets its own."""
    return _Process()


@cache
def _libraries() -> tuple[list[LibController], int]:
    found = ThreadpoolController().select(user_api=["blas", "openmp"])
    return found.lib_controllers, joblib.cpu_count()


@contextmanager
def _granting(n_threads: int) -> Iterator[None]:
    before, _thread.granted = _thread.granted, n_threads
    try:
        yield
    finally:
        _thread.granted = before


@contextmanager
def blas_held() -> Iterator[int]:
    """Hold this thread's BLAS to one thread, and yield how many of our own we may run instead.

    That is the lowest BLAS or OpenMP limit in force. So where the limit is the whole process's,
    a call that starts during another gets one thread, and leaves the cores to the first.
    """
    if _thread.granted is not None:
        yield _thread.granted
        return
    (libraries, n_cores), lock = _libraries(), _process(os.getpid()).lock
    lowered: list[tuple[LibController, int]] = []
    try:
        with lock:
            limits = [(library, library.num_threads) for library in libraries]
            lowered = [(own, n) for own, n in limits if n > 1 and own.user_api == "blas"]
            for library, _ in lowered:
                library.set_num_threads(1)
        with _granting(n_threads := min([n_cores, *(n for _, n in limits)])):
            yield n_threads
    finally:
        with lock:
            for library, limit in lowered:
                library.set_num_threads(limit)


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
    errors: list[BaseException] = []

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

    def assist(turn: threading.Lock, working_memory: float) -> None:
        if turn.acquire(blocking=False):
            try:
                # Each thread has its own configuration, and may have its own BLAS limit.
                with config_context(working_memory=working_memory), blas_held():
                    drain()
            except BaseException as error:
                errors.append(error)
            finally:
                turn.release()

    with blas_held() as n_threads:
        process = _process(os.getpid())
        turns = [threading.Lock() for _ in range(process.helpers(min(n_threads, len(items)) - 1))]
        try:
            for turn in turns:
                context = contextvars.copy_context()  # it carries numpy's error settings
                process.jobs.put(partial(context.run, assist, turn, get_config()["working_memory"]))
            drain()
        finally:
            for turn in turns:
                turn.acquire()  # waits for a helper that has begun, and shuts out one that has not
    if errors:
        raise errors[0]
    return results


def map_columns(work: Callable[[T], R], columns: Sequence[T], n_rows: int) -> list[R]:
    """Return `work` of each column of a table; on threads, if the columns are long."""
    return map_threads(work, columns) if n_rows >= _LONG_COLUMN else list(map(work, columns))


def reduce_threads(
    summarise: Callable[[T], R], merge: Callable[[R, R], R], items: Sequence[T]
) -> R:
    """Merge the summaries of one or more items, in an order that no thread count changes.

    Runs of items are folded as they go, so few summaries exist at a time.
    """

    def fold(run: Sequence[T]) -> R:
        return reduce(merge, map(summarise, run))

    step = min(-(-len(items) // 16), 16)
    runs = [items[start : start + step] for start in range(0, len(items), step)]
    waves = (map_threads(fold, runs[start : start + 32]) for start in range(0, len(runs), 32))
    return reduce(merge, chain.from_iterable(waves))
