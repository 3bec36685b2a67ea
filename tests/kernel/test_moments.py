"""Summaries of groups against numpy, one group and column at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import config_context

from sklearn_segment._kernel.dissimilarity import Dissimilarity
from sklearn_segment._kernel.metric import EUCLIDEAN
from sklearn_segment._kernel.moments import group_moments, group_sums
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._kernel.sums import map_distance_sums


@pytest.mark.parametrize("n_groups", [3, 20, 5000])
@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("offset", [0, 2.0**30])
def test_moments_of_groups(n_groups, missing, offset):
    rng = np.random.default_rng(0)
    X, weight = np.round(rng.normal(size=(900, 2)) * 1024) / 1024, rng.uniform(0, 2, 900)
    X[rng.random(X.shape) < missing] = np.nan
    codes, labels = rng.integers(-1, 3, (900, 1)), rng.integers(-1, min(n_groups, 20) - 1, 900)
    with config_context(working_memory=0.05):
        found = group_moments(Rows(X + offset, codes, (3,), weight), labels, n_groups)
    groups = [(found[j], labels == j) for j in range(labels.max() + 1)]
    for group, own in [*groups, (found.total()[0], labels >= 0)]:
        assert group.weight == pytest.approx(weight[own].sum())
        assert_allclose(group.counts, [weight[own & (codes[:, 0] == c)].sum() for c in range(3)])
        for j, column in enumerate(X.T):
            x, w = (values[own & ~np.isnan(column)] for values in (column, weight))
            mean = np.average(x, weights=w)
            assert group.present[j] == pytest.approx(w.sum())
            assert group.mean[j] - offset == pytest.approx(mean, abs=1e-12 + offset * 2e-15)
            assert group.squares[j] == pytest.approx(w @ (x - mean) ** 2)
    assert_array_equal([found.weight[-1], *found.mean[-1], *found.squares[-1]], 0)


def test_a_constant_has_no_deviation():
    found = group_moments(Rows.of(np.full((237, 1), 0.1)))
    assert (found.mean.item(), found.deviation().item()) == (0.1, 0)


def test_long_float32_columns_are_summed_in_float64():
    X = np.random.default_rng(0).normal(1000, 1, (500_000, 2)).astype(np.float32)
    assert_allclose(group_moments(Rows.of(X)).mean[0], X.mean(axis=0, dtype=float), rtol=1e-12)


@pytest.mark.parametrize("n_groups", [3, 20])
def test_sums_of_groups(n_groups):
    rng = np.random.default_rng(0)
    X, weight, labels = rng.normal(size=(200, 2)), rng.random(200), rng.integers(-1, n_groups, 200)
    expected = (labels == np.arange(n_groups)[:, None]) * weight @ np.c_[X - X[0], np.ones(200)]
    assert_allclose(group_sums(Rows.of(X, weight), labels, n_groups, X[0]), expected)


@pytest.mark.parametrize("stored", [False, True])
def test_sums_of_distances(stored):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(1300, 5)), rng.random(1300)
    labels, D = rng.choice(3, 1300, p=[0.7, 0.2, 0.1]), cdist(X, X)
    leaves = Dissimilarity(D, None) if stored else Dissimilarity(X, EUCLIDEAN)
    found = map_distance_sums(lambda _, sums: sums, leaves, labels, weight)
    assert_allclose(found, D * weight @ np.eye(3)[labels])


@pytest.mark.parametrize("weighted", [False, True])
def test_large_blocks_lose_no_digits_to_offsets_constants_or_lone_rows(weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 4)) * [1, 1, 0, 1] + [0, 1e7, 0.1, 20]
    labels = np.append(3, rng.integers(-1, 3, len(X) - 1))
    weight = rng.uniform(0.5, 2, len(X)) if weighted else np.ones(len(X))
    found = group_moments(Rows.of(X, weight if weighted else None), labels, 4)
    for group in range(4):
        own, w = X[labels == group] - X[0], weight[labels == group]
        mean = np.average(own, axis=0, weights=w)
        assert_allclose(found.mean[group], X[0] + mean, rtol=1e-12, atol=1e-13)
        assert_allclose(found.squares[group], w @ (own - mean) ** 2, rtol=1e-9, atol=1e-15)
    assert not found.deviation()[:, 2].any()
    assert not found.deviation()[3].any()


@pytest.mark.parametrize("n_groups", [1, 3])
@pytest.mark.parametrize("order", "CF")
def test_one_gap_in_many_rows(n_groups, order):
    X = np.random.default_rng(0).normal(size=(20_011, 4)).copy(order)
    X[20_010, 2], labels = np.nan, np.arange(len(X)) % n_groups
    with config_context(working_memory=1):
        found = group_moments(Rows.of(X), labels, n_groups)
    for group in range(n_groups):
        own = X[labels == group]
        assert_array_equal(found.present[group], np.isfinite(own).sum(axis=0))
        assert_allclose(found.mean[group], np.nanmean(own, axis=0))
        assert_allclose(found.deviation()[group], np.nanstd(own, axis=0))
