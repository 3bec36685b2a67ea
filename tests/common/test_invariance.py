"""The same rows give the same segments, however they are ordered, stored or shifted."""

import threading
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from sklearn_segment import (
    FisherDiscriminant,
    HierarchicalClustering,
    ThresholdClustering,
    TwoStepBIRCH,
    WardKMeansTwoStage,
)
from tests.common.estimators import (
    DEFAULTS,
    every_clusterer,
    every_default,
    every_estimator,
    outcome,
    over,
)
from tests.helpers import same_partition, three_groups


def table(kind, seed, n=400):
    """Return rows on which small differences would show, and classes for the classifier."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n)
    X = rng.normal(size=(n, 4)) + 2.5 * np.eye(4)[y]
    return {"overlap": X, "survey": np.rint(X).clip(-1, 3) + 2, "spend": np.exp(X)}[kind], y


tables = pytest.mark.parametrize(("kind", "seed"), [("overlap", 0), ("survey", 1), ("spend", 2)])


@every_estimator
@tables
def test_row_order(estimator, kind, seed):
    X, y = table(kind, seed)
    order = np.random.default_rng(seed).permutation(len(X))
    assert_array_equal(outcome(estimator, X[order], y[order]), outcome(estimator, X, y)[order])


@over([e for e in DEFAULTS if not isinstance(e, HierarchicalClustering)])
@tables
def test_row_order_and_repeats_where_a_sample_is_drawn(estimator, kind, seed):
    X, y = table(kind, seed, 22_000)
    rng = np.random.default_rng(seed)
    weight = rng.integers(1, 3, len(X))
    rows = rng.permutation(np.repeat(np.arange(len(X)), weight))
    weighted = outcome(estimator, X, y, sample_weight=weight)
    assert_array_equal(outcome(estimator, X[rows], y[rows]), weighted[rows])


@every_estimator
@tables
def test_translation_and_common_unit(estimator, kind, seed):
    X, y = table(kind, seed)
    assert_array_equal(outcome(estimator, 4 * X + [1e3, -50, 0, 7], y), outcome(estimator, X, y))


@over(
    [
        TwoStepBIRCH(),
        TwoStepBIRCH(method="spss"),
        FisherDiscriminant(),
        WardKMeansTwoStage(standardize=True),
        ThresholdClustering(standardize=True),
        HierarchicalClustering(3, standardize=True),
    ]
)
@pytest.mark.parametrize(("kind", "seed"), [("overlap", 0), ("spend", 2)])
def test_units_of_each_column(estimator, kind, seed):
    X, y = table(kind, seed)
    assert_array_equal(outcome(estimator, X * [1e-8, 1, 3, 1e8], y), outcome(estimator, X, y))


@every_estimator
@tables
def test_whole_weights_are_repeats(estimator, kind, seed):
    X, y = table(kind, seed)
    weight = np.random.default_rng(seed).integers(0, 4, len(X))
    repeated = clone(estimator).fit(X.repeat(weight, axis=0), y.repeat(weight))
    weighted = clone(estimator).fit(X, y, sample_weight=weight)
    assert_array_equal(weighted.predict(X), repeated.predict(X))
    assert_allclose(weighted.transform(X), repeated.transform(X), rtol=1e-7, atol=1e-9)


@every_estimator
def test_scale_of_survey_weights(estimator):
    X, y = table("overlap", 3)
    weight = np.random.default_rng(0).lognormal(0, 0.5, len(X))
    first, second = (clone(estimator).fit(X, y, sample_weight=weight * f) for f in (1e-3, 250))
    assert_array_equal(first.predict(X), second.predict(X))
    for name in {"anova", "equality_of_means", "auto_clustering"} & set(first.summary()):
        pd.testing.assert_frame_equal(*(m.summary().to_frame(name) for m in (first, second)))


@every_estimator
@tables
def test_block_size_and_thread_count(estimator, kind, seed):
    X, y = table(kind, seed, 1200)
    expected = outcome(estimator, X, y)
    with sklearn.config_context(working_memory=0.5):
        assert_array_equal(outcome(estimator, X, y), expected)
    with threadpool_limits(1):
        assert_array_equal(outcome(estimator, X, y), expected)


@every_default
def test_fits_side_by_side(estimator):
    X, y = table("overlap", 0, 2000)
    results = []
    threads = [
        threading.Thread(target=lambda: results.append(outcome(estimator, X, y))) for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_array_equal(results, [outcome(estimator, X, y)] * 4)


@every_clusterer
@tables
def test_labels_are_numbered_by_size_and_equal_predict(estimator, kind, seed):
    X, _ = table(kind, seed)
    model = clone(estimator).fit(X)
    assert_array_equal(np.bincount(model.labels_[model.labels_ >= 0]), model.cluster_sizes_)
    assert np.all(np.diff(model.cluster_sizes_) <= 0)
    if not isinstance(model, HierarchicalClustering):
        assert_array_equal(model.predict(X), model.labels_)
        assert_array_equal([model.predict(row[None])[0] for row in X[:40]], model.labels_[:40])


def _memmap(X, path):
    np.save(path / "rows.npy", X)
    return np.load(path / "rows.npy", mmap_mode="r")


STORAGE = {
    "read-only memmap": _memmap,
    "Fortran": lambda X, _: np.asfortranarray(X),
    "strided": lambda X, _: X.repeat(2, axis=0).repeat(2, axis=1)[::2, ::2],
    "big-endian": lambda X, _: X.astype(">f8"),
    "float16": lambda X, _: X.astype(np.float16),
    "float32": lambda X, _: X.astype(np.float32),
    "uint8": lambda X, _: X.astype(np.uint8),
    "list": lambda X, _: X.tolist(),
    "pandas": lambda X, _: pd.DataFrame(X, columns=["a", "b"]),
    "nullable": lambda X, _: pd.DataFrame(X, columns=["a", "b"]).convert_dtypes(),
    "polars": lambda X, _: pl.DataFrame(X),
    "Arrow": lambda X, _: pa.table({"a": X[:, 0], "b": X[:, 1]}),
}


@every_estimator
@pytest.mark.parametrize("storage", STORAGE)
def test_storage(estimator, storage, tmp_path):
    X, y = three_groups()
    X = np.rint(X * 10 + 60)  # exact in every type
    stored = STORAGE[storage](X.copy(), tmp_path)
    model, expected = clone(estimator).fit(stored, y), clone(estimator).fit(X, y)
    assert_array_equal(model.predict(stored), expected.predict(X))
    assert_allclose(model.transform(stored), expected.transform(X), atol=1e-9)
    assert_array_equal(np.asarray(stored, dtype=float), X)


@every_estimator
@pytest.mark.parametrize(
    "change",
    [lambda X: X + 1.7e9, lambda X: (X + 1e5).astype(np.float32), lambda X: X * 1e-10],
    ids=["timestamps", "far float32", "tiny units"],
)
def test_extreme_locations(estimator, change):
    X, y = three_groups()
    model = clone(estimator).fit(change(X), y)
    assert same_partition(model.predict(change(X)), y)


@every_default
@pytest.mark.parametrize("unit", [1e-170, 1e160])
def test_units_that_cannot_be_squared_are_refused(estimator, unit):
    X, y = three_groups()
    with pytest.raises(ValueError, match=r"(?i)rescale the column"):
        clone(estimator).fit(X * unit, y)


@every_default
def test_precision_may_change_after_the_fit(estimator):
    X, y = three_groups()
    for fitted, asked in [(np.float32, np.float64), (np.float64, np.float32)]:
        model = clone(estimator).fit(X.astype(fitted), y)
        assert same_partition(model.predict(X.astype(asked)), y)
        assert same_partition(model.predict(X.tolist()), y)


@over([WardKMeansTwoStage(2), TwoStepBIRCH(2), TwoStepBIRCH(2, method="spss")])
def test_long_float32_columns_are_summed_in_float64(estimator):
    X = np.random.default_rng(0).normal(size=(2_000_000, 2)).astype(np.float32) + 1000
    X[1::2] += 10
    centers = np.sort(clone(estimator).fit(X).cluster_centers_, axis=0)
    assert_allclose(centers, [X[i::2].mean(axis=0, dtype=float) for i in (0, 1)], atol=1e-3)


@over(
    [
        WardKMeansTwoStage(4),
        TwoStepBIRCH(4),
        HierarchicalClustering(4),
        ThresholdClustering(4.5),
    ]
)
def test_missing_code_left_in_is_a_cluster_of_its_own(estimator):
    X, y = three_groups()
    X = np.vstack([X, [999999999999, 0]])
    assert same_partition(outcome(estimator, X, None), [*y, 3])


@over(
    [
        WardKMeansTwoStage(5),
        TwoStepBIRCH(5),
        TwoStepBIRCH(5, method="spss"),
        HierarchicalClustering(5),
        ThresholdClustering(method="parallel", n_clusters=5),
    ]
)
@pytest.mark.parametrize("n_distinct", [1, 3])
def test_fewer_distinct_rows_than_clusters(estimator, n_distinct):
    y = np.arange(600) % n_distinct
    with pytest.warns(ConvergenceWarning, match=f"{n_distinct} distinct"):
        labels = outcome(estimator, np.array([[0.0, 0], [1, 5], [4, 2]])[y], None)
    assert same_partition(labels, y)


@over([WardKMeansTwoStage(1), TwoStepBIRCH(), HierarchicalClustering(1), ThresholdClustering()])
def test_one_row(estimator):
    model = clone(estimator).fit([[1.0, 2.0]])
    assert model.labels_.tolist() == [0]
    assert model.summary()["sizes"]["Size"].tolist() == [1]


@every_estimator
def test_constant_column_changes_nothing(estimator):
    X, y = table("overlap", 4)
    padded = np.column_stack([X[:, :2], np.full(len(X), 0.1), X[:, 2:]])
    assert_array_equal(outcome(estimator, padded, y), outcome(estimator, X, y))


@every_default
def test_swapped_columns_are_refused(estimator):
    X, y = three_groups()
    frame = pd.DataFrame(X, columns=["a", "b"])
    with pytest.raises(ValueError, match="same order"):
        clone(estimator).fit(frame, y).predict(frame[["b", "a"]])


@over([WardKMeansTwoStage(3), TwoStepBIRCH(), FisherDiscriminant()])
def test_memmap_is_not_copied_whole(estimator, tmp_path):
    y = np.arange(600_000, dtype=np.int8) % 3
    X = np.random.default_rng(0).normal(size=(len(y), 24)) + 3 * np.eye(24)[y]
    X[-1] = 8  # a last row that stands out must be told from a total
    mapped = _memmap(X, tmp_path)
    tracemalloc.start()
    with threadpool_limits(2):
        model = clone(estimator).fit(mapped, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.5 * X.nbytes
    assert len(set(model.predict(X[:1000]))) == 3
