"""Thread limits, concurrent fits, forks and bounded memory."""

import multiprocessing
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from sklearn_segment import HierarchicalClustering, ThresholdClustering, WardKMeansTwoStage
from sklearn_segment._kernel import threads
from sklearn_segment._kernel.memory import allocate
from sklearn_segment._kernel.threads import blas_held, blocks, map_threads, reduce_threads

X = np.random.default_rng(0).normal(size=(1200, 8))
MODELS = [
    WardKMeansTwoStage(4),
    WardKMeansTwoStage(4, max_samples=200),
    ThresholdClustering(3.0, method="optimizing", n_clusters=6),
    HierarchicalClustering(4, linkage="average"),
    HierarchicalClustering(4, linkage="single"),
]


def limits():
    return [library["num_threads"] for library in threadpool_info()]


def fit(_=None):
    return WardKMeansTwoStage(4).fit(X).labels_


@pytest.mark.parametrize("n_rows", [0, 1, 1000])
def test_blocks_cover_the_rows_within_working_memory(n_rows):
    with config_context(working_memory=1):
        parts = [range(n_rows)[part] for part in blocks(n_rows, 10_000)]
    assert [row for part in parts for row in part] == list(range(n_rows))
    assert all(0 < len(part) * 10_000 <= 2**20 for part in parts)


@pytest.mark.parametrize("n_items", [1, 17, 700])
def test_results_keep_their_order(n_items):
    items = list(range(n_items))
    assert map_threads(lambda item: item, items) == items
    assert reduce_threads(lambda item: [item], lambda a, b: a + b, items) == items


@pytest.mark.parametrize("user_api", ["blas", "openmp"])
def test_a_limit_of_one_starts_no_thread(user_api):
    with threadpool_limits(1, user_api=user_api):
        before = limits()
        with blas_held() as n_threads:
            assert n_threads == 1
        assert set(map_threads(lambda _: threading.get_ident(), X)) == {threading.get_ident()}
        assert limits() == before


class Library:
    """A BLAS or OpenMP library with a limit of 4, which it keeps in `scope`."""

    def __init__(self, user_api, scope):
        self.user_api = self.prefix = user_api
        self.filepath, self.scope = f"{user_api}{id(self)}", scope

    @property
    def num_threads(self):
        return getattr(self.scope, "limit", 4)

    def set_num_threads(self, limit):
        self.scope.limit = limit

    def info(self, *args, **kwargs):
        names = ("user_api", "prefix", "filepath", "num_threads")
        return {name: getattr(self, name) for name in names}


@pytest.fixture(params=["process-wide", "per thread", "coupled to OpenMP", "two kinds"])
def build(request, monkeypatch):
    """Stand in for each kind of build in threadpoolctl's manual, on four cores."""
    openmp = threading.local()
    scopes = {
        "process-wide": [SimpleNamespace()],
        "per thread": [threading.local()],
        "coupled to OpenMP": [openmp],
        "two kinds": [SimpleNamespace(), threading.local()],
    }[request.param]
    controller = ThreadpoolController()
    blas = [Library("blas", scope) for scope in scopes]
    controller.lib_controllers = [*blas, Library("openmp", openmp)]
    monkeypatch.setattr(threads, "_libraries", lambda: (controller.lib_controllers, 4))
    return SimpleNamespace(controller=controller, limits=lambda: {own.num_threads for own in blas})


def test_every_build_gets_all_cores_with_one_blas_thread_on_each(build):
    barrier = threading.Barrier(4)

    def work(_):
        barrier.wait(10)
        return build.limits()

    assert map_threads(work, range(4)) == [{1}] * 4
    assert build.limits() == {4}


@pytest.mark.parametrize("user_api", ["blas", "openmp"])
def test_every_build_obeys_the_callers_limit(build, user_api):
    with build.controller.limit(limits=3, user_api=user_api), blas_held() as n_threads:
        assert n_threads == 3


@pytest.mark.parametrize("last_out", [0, 1])
def test_every_build_is_restored_after_calls_that_overlap(build, last_out):
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        callers = [(first, blas_held()), (second, blas_held())]
        for thread, hold in callers:
            thread.submit(hold.__enter__).result()
            assert thread.submit(build.limits).result() == {1}
        for thread, hold in (callers[1 - last_out], callers[last_out]):
            thread.submit(hold.__exit__, None, None, None).result()
        assert [thread.submit(build.limits).result() for thread, _ in callers] == [{4}, {4}]


@pytest.mark.usefixtures("build")
def test_an_error_in_a_helper_reaches_the_caller():
    barrier, caller = threading.Barrier(2), threading.get_ident()

    def work(_):
        barrier.wait(10)
        return 1 / (threading.get_ident() == caller)

    with pytest.raises(ZeroDivisionError):
        map_threads(work, [0, 1])


@pytest.mark.usefixtures("build")
def test_the_caller_works_alone_if_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    process = threads._Process()
    monkeypatch.setattr(threads, "_process", lambda pid: process)
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert map_threads(abs, [-1, -2, -3]) == [1, 2, 3]
    assert process.jobs.empty()


LATE = """
import threading
import numpy as np
from threadpoolctl import threadpool_limits
from sklearn_segment import WardKMeansTwoStage

X = np.random.default_rng(0).normal(size=(300_000, 8))
model = WardKMeansTwoStage(3).fit(X[:100])
with threadpool_limits(1):
    expected = model.predict(X)

def late():
    threading.main_thread().join()
    with threadpool_limits(2):
        print(np.array_equal(model.predict(X), expected))

threading.Thread(target=late).start()
"""


def test_predict_in_a_thread_that_outlives_the_main_one():
    done = subprocess.run([sys.executable, "-c", LATE], capture_output=True, text=True, timeout=300)
    assert (done.stdout, done.stderr) == ("True\n", "")


def test_limits_are_restored_after_an_error():
    before = limits()
    with pytest.raises(ZeroDivisionError):
        map_threads(lambda item: 1 / (item - 30), range(60))
    assert limits() == before


def test_helper_threads_obey_the_callers_working_memory():
    with blas_held() as n_threads:
        barrier = threading.Barrier(min(n_threads, 2))

    def count_blocks(_):
        barrier.wait(30)
        return len(blocks(1000, 1000))

    with config_context(working_memory=0.1):
        assert map_threads(count_blocks, [0, 1]) == [len(blocks(1000, 1000))] * 2


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_threads_and_block_size_change_no_label(model):
    expected = model.fit(X).labels_
    with threadpool_limits(1), config_context(working_memory=0.5):
        assert_array_equal(model.fit(X).labels_, expected)


def test_concurrent_fits():
    before, expected = limits(), fit()
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(fit, range(8))), [expected] * 8)
    assert limits() == before


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fit_in_a_forked_child():
    expected = fit()
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=lambda: theirs.send(fit()))
    child.start()
    try:
        assert ours.poll(60)
        assert_array_equal(ours.recv(), expected)
    finally:
        child.kill()
        child.join()


@pytest.mark.parametrize("linkage", ["ward", "single", "centroid"])
def test_linear_memory(linkage):
    rows = np.random.default_rng(0).normal(size=(3000, 10))
    tracemalloc.start()
    try:
        with threadpool_limits(1):
            HierarchicalClustering(linkage=linkage).fit(rows)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * len(rows) ** 2 / 5


def test_an_array_beyond_memory_is_refused():
    with pytest.raises(MemoryError, match=r"This needs .* 745,058.1 GiB.*Do that"):
        allocate((10**7, 10**7), "This", "Do that.")
