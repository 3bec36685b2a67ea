"""`partial_fit`, against the planted segments and the moments of all rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_segment import TwoStepBIRCH
from tests.helpers import same_partition
from tests.twostep.tables import both_methods, mixed

pytestmark = both_methods


def stream(model, X, ends):
    for rows in np.split(np.arange(len(X)), ends):
        model.partial_fit(X.iloc[rows])
    return model


@pytest.mark.parametrize("ends", [[1, 2, 40], [800, 1600]])
def test_sorted_stream_with_late_levels(method, ends):
    X, y = mixed(2400)
    X, y = X.iloc[np.argsort(y)], np.sort(y)
    model = stream(TwoStepBIRCH(method=method), X, ends)
    assert model.categories_ == [["phone", "store", "web"]]
    assert np.array_equal(model.predict(X), y)
    assert np.array_equal(model.labels_, y[ends[-1] :])
    assert_allclose(model.cluster_sizes_, np.bincount(y), rtol=0.01)
    assert_allclose(model.cluster_centers_, X[["a", "b"]].groupby(y).mean(), atol=0.05)
    assert_allclose(model.category_shares_[0], np.eye(3)[::-1], atol=0.01)


def test_more_clusters_than_the_stream_holds_yet(method):
    X, _ = mixed()
    model = TwoStepBIRCH(5, method=method).partial_fit(X[:1])
    assert model.labels_.tolist() == [0]
    assert model.partial_fit(X[:2]).n_clusters_ == 2
    assert "do not fill the 5" in model.summary().notes[1]
    assert model.partial_fit(X[2:]).n_clusters_ == 5


def test_batches_with_no_usable_row(method):
    X, y = mixed()
    empty, model = X[:4].where(np.zeros((4, 3), bool)), TwoStepBIRCH(method=method)
    with pytest.raises(ValueError, match="missing"):
        model.partial_fit(empty)
    centers = model.partial_fit(X).cluster_centers_
    assert model.partial_fit(empty).labels_.tolist() == [-1] * 4
    model.partial_fit(X.assign(a=1000, shop="post"), sample_weight=np.zeros(300))
    assert_allclose(model.cluster_centers_, centers)
    assert same_partition(model.predict(X), y)
    assert model.summary()["sizes"]["Size"][-1] == pytest.approx(4)


@pytest.mark.parametrize("column", ["b", "shop"])
@pytest.mark.parametrize("blank", [np.nan, None])
def test_a_column_that_is_empty_at_first(method, column, blank):
    X, y = mixed(900)
    model, first = TwoStepBIRCH(method=method), X[:30].assign(**{column: blank})
    if method == "spss":
        with pytest.raises(ValueError, match="complete rows"):
            model.partial_fit(first)
    else:
        model.partial_fit(first)
    model.partial_fit(X[30:])
    assert model.is_categorical_.tolist() == [False, False, True]
    assert same_partition(model.predict(X), y)


def test_a_refused_batch_changes_nothing(method):
    X, _ = mixed()
    model = TwoStepBIRCH(method=method).partial_fit(X)
    report = str(model.summary())
    with pytest.raises(ValueError, match="'a' held numbers"):
        model.partial_fit(X.assign(a="high"))
    assert str(model.summary()) == report


def test_after_fit_and_after_pickling(method):
    X, y = mixed(1200)
    model = TwoStepBIRCH(method=method).fit(X[y < 2])
    loaded = pickle.loads(pickle.dumps(model))
    for each in (model, loaded):
        assert np.array_equal(each.partial_fit(X[y == 2]).predict(X), y)
    assert_allclose(model.cluster_sizes_, np.bincount(y), rtol=0.01)
    assert np.array_equal(loaded.transform(X), model.transform(X))
    assert model.fit(X[:100]).cluster_sizes_.sum() == 100


def test_size_stays_flat(method):
    rng, sizes = np.random.default_rng(0), []
    model = TwoStepBIRCH(3, method=method, max_subclusters=64, max_samples=500)
    for _ in range(6):
        model.partial_fit(pd.DataFrame(rng.normal(size=(1000, 4))))
        sizes.append(len(pickle.dumps(model)))
        assert len(model.subcluster_centers_) <= 64
    assert max(sizes) < 1.05 * sizes[0]
    assert model.cluster_sizes_.sum() == pytest.approx(6000)
    assert model.threshold_ > 0
