"""A fit on worker processes gives the model of a fit in memory."""

import os
import pickle

import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from sklearn_segment import (
    FisherDiscriminant,
    LatentClassAnalysis,
    TwoStepBIRCH,
    WardKMeansTwoStage,
    distributed,
)
from tests.helpers import three_groups
from tests.partitioned.tables import MIXED, NUMERIC, TABLE, cut, sorted_with_gaps

pytestmark = pytest.mark.usefixtures("client")

each_model = pytest.mark.parametrize(
    ("model", "columns"),
    [
        (FisherDiscriminant(), NUMERIC),
        (WardKMeansTwoStage(standardize=True), NUMERIC),
        (TwoStepBIRCH(), MIXED),
        (LatentClassAnalysis(4, n_init=3, max_samples=500, tol=1e-6), MIXED),
    ],
    ids=["fisher", "ward", "twostep", "latent classes"],
)


def assert_same_model(found, X, y=None, weight=None):
    expected = clone(found).fit(X, y, sample_weight=weight)
    names = ["cluster_centers_", "cluster_sizes_"]
    if isinstance(found, FisherDiscriminant):
        names = ["coef_", "intercept_", "means_", "covariance_", "scalings_", "priors_"]
    for name in names:
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-9, atol=1e-12)
    assert_array_equal(found.predict(X), expected.predict(X))


@each_model
def test_sorted_and_empty_partitions(model, columns):
    frame = sorted_with_gaps(TABLE)
    found = distributed.fit(clone(model), frame[columns], frame["name"])
    assert_same_model(found, TABLE[columns], TABLE["name"])
    assert not hasattr(found, "labels_")
    restored = pickle.loads(pickle.dumps(found))
    assert str(restored.summary()) == str(found.summary())
    assert list(restored.feature_names_in_) == columns


@each_model
def test_weights_that_are_zero_in_a_whole_partition(model, columns):
    table = TABLE.assign(weight=TABLE["weight"] * (TABLE.index >= 100))
    table.loc[:50, "name"] = "weightless"
    frame = cut(table, 100, 700)
    found = distributed.fit(clone(model), frame[columns], frame["name"], frame["weight"])
    assert_same_model(found, table[columns], table["name"], table["weight"])


@each_model
def test_parquet_with_columns_that_are_read_apart(model, columns, tmp_path):
    table = TABLE.astype({"channel": "category"})
    dd.from_pandas(table, npartitions=10).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    found = distributed.fit(clone(model), frame[columns], frame["segment"], frame["weight"])
    assert_same_model(found, table[columns], table["segment"], table["weight"])


@pytest.mark.parametrize("method", ["disk", "p2p"])
@pytest.mark.parametrize("reorder", ["shuffle", "sort_values"])
def test_rows_keep_their_classes_and_weights_through_a_shuffle(reorder, method):
    frame = getattr(dd.from_pandas(TABLE, npartitions=4), reorder)("age", shuffle_method=method)
    found = distributed.fit(FisherDiscriminant(), frame[NUMERIC], frame["name"], frame["weight"])
    assert_same_model(found, TABLE[NUMERIC], TABLE["name"], TABLE["weight"])


def test_text_that_is_null_in_a_partition_and_unknown_categoricals():
    table = TABLE[MIXED].astype({"region": object})
    table.loc[:299, ["region", "age"]] = None
    table.loc[900:, "membership"] = table["membership"].str.upper()
    frame = cut(table, 300, 900).astype({"channel": "category"})
    assert not frame["channel"].cat.known
    found = distributed.fit(TwoStepBIRCH(), frame)
    assert_same_model(found, table.astype({"channel": "category"}))


@pytest.mark.parametrize("model", [FisherDiscriminant(), WardKMeansTwoStage(), TwoStepBIRCH()])
def test_arrays_chunked_in_columns_with_unknown_sizes(model):
    X, y = three_groups()
    lazy_X, lazy_y = da.from_array(X, (100, 1)), da.from_array(y, 100)
    kept = lazy_X[:, 0] < 5
    found = distributed.fit(clone(model), lazy_X[kept], lazy_y[kept])
    assert_same_model(found, X[X[:, 0] < 5], y[X[:, 0] < 5])


@pytest.mark.parametrize("wrap", [np.asarray, list, pd.Series, lambda y: da.from_array(y, 41)])
def test_classes_and_weights_are_cut_to_match_an_array(wrap):
    X, y = three_groups()
    found = distributed.fit(FisherDiscriminant(), da.from_array(X, 70), wrap(y), wrap(y + 1))
    assert_same_model(found, X, y, y + 1)


@pytest.mark.parametrize("model", [WardKMeansTwoStage(4), TwoStepBIRCH(4)])
def test_many_rows_without_clusters(model):
    X = np.random.default_rng(0).normal(size=(21_000, 2))
    model = clone(model).set_params(**{"tol": 0.01} if hasattr(model, "tol") else {})
    found = distributed.fit(model, da.from_array(X[np.argsort(X[:, 0])], (8000, 2)))
    assert_same_model(found, X)


def test_a_sample_that_has_to_be_narrowed_down():
    X = np.append(np.random.default_rng(0).normal(size=9000), 1e12)[:, None]
    model = WardKMeansTwoStage(3, max_samples=32, tol=0.01)
    assert_same_model(distributed.fit(model, da.from_array(X, 5000)), X)


def test_a_worker_that_stops_midway(client, tmp_path):
    def stop_once(part):
        try:
            (tmp_path / "stopped").touch(exist_ok=False)
        except FileExistsError:
            return part
        os._exit(1)

    def pass_or_stop(part, partition_info):
        return stop_once(part) if partition_info["number"] == 3 else part

    before = set(client.run(os.getpid).values())
    frame = cut(TABLE[MIXED], 300, 600, 900).map_partitions(pass_or_stop, meta=TABLE[MIXED][:0])
    assert_same_model(distributed.fit(TwoStepBIRCH(), frame), TABLE[MIXED])
    client.wait_for_workers(2, timeout=120)
    assert len(before - set(client.run(os.getpid).values())) == 1


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (FisherDiscriminant(), {"priors": [None, "equal"]}),
        (WardKMeansTwoStage(), {"n_clusters": [2, 3]}),
        (TwoStepBIRCH(), {"n_clusters": [2, 3]}),
    ],
)
def test_grid_search_on_the_dask_back_end(model, grid):
    X, y = TABLE[NUMERIC][:200], TABLE["segment"][:200]
    with joblib.parallel_config(backend="dask"):
        found = GridSearchCV(model, grid, cv=2, n_jobs=2, error_score="raise").fit(X, y)
    expected = GridSearchCV(model, grid, cv=2).fit(X, y)
    assert_allclose(found.cv_results_["mean_test_score"], expected.cv_results_["mean_test_score"])
