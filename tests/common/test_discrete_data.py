"""Ratings, copies of rows and awkward categories must not pass for segments, nor hide them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold

from sklearn_segment import (
    HierarchicalClustering,
    ThresholdClustering,
    TwoStepBIRCH,
    WardKMeansTwoStage,
)
from sklearn_segment.export import to_sql
from tests.common.estimators import every_default, over
from tests.helpers import three_groups

FOLDS = KFold(3, shuffle=True, random_state=0)
CHOOSERS = [WardKMeansTwoStage(), TwoStepBIRCH(), HierarchicalClustering("auto")]


def ratings(n=900):
    """Return answers from 1 to 5 by three planted segments."""
    rng = np.random.default_rng(0)
    typical = np.array([[2, 2, 4, 4], [4, 4, 2, 4], [2, 4, 4, 2]])[np.arange(n) % 3]
    return np.rint(rng.normal(typical, 0.5)).clip(1, 5)


def ticks(n=3000):
    """Return six yes-or-no answers, two of which each planted segment tends to tick."""
    y = np.arange(n) % 3
    chance = np.where(np.arange(6) // 2 == y[:, None], 0.9, 0.1)
    return 1.0 * (np.random.default_rng(0).random((n, 6)) < chance)


@over(CHOOSERS)
@pytest.mark.parametrize("X", [ratings(), ticks()], ids=["ratings", "ticks"])
def test_planted_count_is_found_by_rule_and_by_search(estimator, X):
    assert clone(estimator).fit(X).n_clusters_ == 3
    search = GridSearchCV(estimator, {"n_clusters": [2, 3, 6, 15]}, cv=FOLDS).fit(X)
    assert search.best_params_ == {"n_clusters": 3}


def test_search_is_not_drawn_to_the_smallest_threshold():
    search = GridSearchCV(
        ThresholdClustering(method="parallel"), {"threshold": [0.5, 1, 2, 2.5]}, cv=FOLDS
    )
    assert search.fit(ratings()).best_params_["threshold"] >= 2


def test_squaring_the_metric_does_not_raise_the_score():
    X = three_groups()[0]
    plain, squared = (
        HierarchicalClustering(3, linkage="average", metric=metric).fit(X).score(X)
        for metric in ("euclidean", "sqeuclidean")
    )
    assert squared == pytest.approx(plain)


@over(CHOOSERS)
@pytest.mark.parametrize("seed", range(4))
def test_population_weights_and_copies_do_not_shatter_segments(estimator, seed):
    rng = np.random.default_rng(seed)
    X = 8 * np.eye(4)[np.arange(120) % 3] + rng.normal(size=(120, 4))
    weight = rng.integers(2000, 40_000, len(X))
    assert clone(estimator).fit(X, sample_weight=weight).n_clusters_ == 3
    assert clone(estimator).fit(X.repeat(50, axis=0)).n_clusters_ == 3


@pytest.mark.parametrize(("n", "n_levels"), [(100, 50), (100, 100), (1000, 900)])
def test_irrelevant_column_of_many_levels_hides_no_segment(n, n_levels):
    X, y = three_groups(n, gap=7)
    store = np.random.default_rng(1).integers(n_levels, size=len(X))
    frame = pd.DataFrame(X).add_prefix("x").assign(store=[f"s{i}" for i in store])
    assert adjusted_rand_score(y, TwoStepBIRCH().fit_predict(frame)) > 0.95


def test_bands_of_a_number_are_no_segments():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.normal(45, 12, 3000), "school": rng.normal(12, 3, 3000)})
    bands = {f"{name} band": pd.qcut(frame[name], 5, list("abcde")) for name in frame}
    assert TwoStepBIRCH(min_clusters=1).fit(frame.assign(**bands)).n_clusters_ == 1


@pytest.mark.parametrize("n", [30, 100, 5000])
def test_default_twostep_saves_no_row(n):
    X = np.random.default_rng(0).normal(size=(n, 10))
    saved = pickle.dumps(TwoStepBIRCH().fit(X))
    assert not any(row.tobytes() in saved for row in X)


@every_default
def test_columns_named_by_numbers(estimator):
    X, y = three_groups()
    frame = pd.DataFrame(X, columns=[2023, 2024])
    model = clone(estimator).fit(frame, y)
    assert "\n2024 " in str(model.summary())
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[[2024, 2023]])


def test_sql_uses_names_that_are_numbers():
    frame = pd.DataFrame(three_groups()[0], columns=[2023, 2024])
    assert '"2024"' in to_sql(WardKMeansTwoStage().fit(frame))


def test_later_batch_cannot_turn_numbers_into_categories():
    X = three_groups()[0].round()
    model = TwoStepBIRCH().partial_fit(X).set_params(categorical_features=[0])
    with pytest.raises(ValueError, match="held numbers in earlier batches"):
        model.partial_fit(X)
