"""`min_cluster_size` holds for every segment, and leaves no row out."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.optimize import linprog
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score, pairwise_distances

from sklearn_segment import (
    HierarchicalClustering,
    LatentClassAnalysis,
    Segmentation,
    TwoStepBIRCH,
    WardKMeansTwoStage,
    distributed,
)
from sklearn_segment._algorithms.floor import offsets_for
from tests.common.estimators import over
from tests.helpers import three_groups

SPEND = np.random.default_rng(0).lognormal(sigma=1.3, size=(600, 3))
X, Y = three_groups()
WITH_STRAYS = np.vstack([X, [[40, 40], [41, 40], [-35, 5], [5, -50]]])
MOVING = [WardKMeansTwoStage(), TwoStepBIRCH(), LatentClassAnalysis(n_init=4, max_clusters=6)]
ALL = over([*MOVING, HierarchicalClustering("auto")])


@over(MOVING)
@pytest.mark.parametrize("size", [0.15, 90])
@pytest.mark.parametrize("missing", [0, 0.05])
def test_no_segment_is_smaller(estimator, size, missing):
    rows = np.where(np.random.default_rng(1).random(SPEND.shape) < missing, np.nan, SPEND)
    model = clone(estimator).set_params(n_clusters=5, min_cluster_size=size).fit(rows)
    sizes = np.bincount(model.labels_)
    assert sizes.tolist() == sorted(model.cluster_sizes_, reverse=True)
    assert len(sizes) == 5
    assert sizes.min() >= 90
    copy = Segmentation.from_json(model.segmentation_.to_json())
    assert_array_equal(copy.predict(rows), model.labels_)
    assert "sizes" in model.summary()


@over(MOVING)
def test_the_floor_holds_for_weights_beyond_the_sample(estimator):
    array = pytest.importorskip("dask.array")
    weight = np.random.default_rng(2).uniform(0.2, 3, 600)
    model = clone(estimator).set_params(n_clusters=4, min_cluster_size=0.2, max_samples=200)
    distributed.fit(model, array.from_array(SPEND, (150, 3)), sample_weight=weight)
    assert np.bincount(model.predict(SPEND), weight).min() >= 0.2 * weight.sum()


@ALL
def test_a_floor_that_is_met_changes_nothing(estimator):
    floored = clone(estimator).set_params(min_cluster_size=0.05)
    assert_array_equal(floored.fit_predict(X), clone(estimator).fit_predict(X))


@over(
    [
        *MOVING,
        *(
            HierarchicalClustering("auto", linkage=name)
            for name in ["ward", "average", "complete", "single", "centroid", "divisive"]
        ),
    ]
)
def test_stray_rows_are_no_segments(estimator):
    labels = clone(estimator).set_params(min_cluster_size=0.05).fit_predict(WITH_STRAYS)
    assert labels.min() == 0
    assert labels.max() == 2
    assert adjusted_rand_score(labels[:300], Y) > 0.95


def test_other_cuts_of_a_tree_keep_the_floor():
    model = HierarchicalClustering(3, linkage="average", min_cluster_size=10).fit(WITH_STRAYS)
    for count in (2, 4, 5):
        assert np.bincount(model.cut(count)).min() >= 10
        assert_array_equal(model.recut(count).labels_, model.cut(count))
    by_height = clone(model).set_params(n_clusters=None, distance_threshold=6).fit(WITH_STRAYS)
    assert_array_equal(by_height.labels_, model.labels_)
    assert_array_equal(model.cut(distance_threshold=6), model.labels_)


@pytest.mark.parametrize("linkage", ["single", "average", "centroid"])
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_a_tree_with_too_few_large_branches_grows_them(linkage, metric):
    rows = SPEND if metric == "euclidean" else pairwise_distances(SPEND)
    model = HierarchicalClustering(6, linkage=linkage, metric=metric, min_cluster_size=0.12)
    assert len(sizes := np.bincount(model.fit_predict(rows))) == 6
    assert sizes.min() >= 72
    assert np.bincount(model.recut(3).labels_).min() >= 72
    # They are still segments: random ones would explain 1% of the variance.
    assert calinski_harabasz_score(np.log(SPEND), model.labels_) > 30
    with pytest.raises(ValueError, match="n_clusters=7"):
        model.cut(7)


@ALL
def test_an_impossible_floor_is_an_error(estimator):
    model = clone(estimator).set_params(n_clusters=4, min_cluster_size=0.3)
    with pytest.raises(ValueError, match="min_cluster_size"):
        model.fit(X)
    repeats = np.repeat([[0.0, 0], [1, 2], [3, 1]], [90, 5, 5], axis=0)
    with pytest.raises(ValueError, match="min_cluster_size"):
        model.set_params(n_clusters=2, min_cluster_size=0.2).fit(repeats)
    assert not hasattr(model, "labels_")


@pytest.mark.parametrize("seed", range(5))
def test_offsets_give_the_best_assignment_of_their_sizes(seed):
    scores = np.random.default_rng(seed).normal(size=(3, 60)) - [[0], [1], [3]]
    labels = (scores + offsets_for(scores, np.ones(60), 0.25)[:, None]).argmax(axis=0)
    assert 15 <= np.bincount(labels).min() <= 17
    sums = np.vstack([np.tile(np.eye(60), 3), np.repeat(np.eye(3), 60, axis=1)])
    best = linprog(-scores.ravel(), A_eq=sums, b_eq=np.append(np.ones(60), np.bincount(labels)))
    assert scores[labels, np.arange(60)].sum() == pytest.approx(-best.fun)


@over(MOVING)
def test_rare_patterns_of_answers_are_gathered_into_segments(estimator):
    # Two patterns have 290 of 380 rows, so the other 90 must fill four segments of 19.
    counts = [230, 60, 15, 14, 12, 10, 8, 7, 6, 5, 4, 3, 2, 2, 1, 1]
    patterns = (np.arange(16)[:, None] >> np.arange(4)) % 2
    ticks = np.repeat(patterns[np.argsort(patterns.sum(axis=1), kind="stable")], counts, axis=0)
    model = clone(estimator).set_params(n_clusters=6, min_cluster_size=0.05).fit(ticks)
    assert len(sizes := np.bincount(model.predict(ticks))) == 6
    assert sizes.min() >= 19
    with pytest.raises(ValueError, match="equal rows always stay together"):
        model.set_params(n_clusters=7).fit(ticks)


def test_single_linkage_counts_near_neighbours_beside_a_far_cluster_and_long_shapes():
    model = HierarchicalClustering("auto", linkage="single", min_cluster_size=0.05)
    blobs, _ = make_blobs(600, centers=[[0, 0], [9, 0], [0, 9], [200, 200]], random_state=0)
    assert model.fit(blobs).n_clusters_ == 4
    rings, ring = make_circles(600, noise=0.04, factor=0.4, random_state=0)
    assert adjusted_rand_score(model.fit_predict(rings), ring) == 1


@pytest.mark.parametrize(
    ("linkage", "points", "height", "count"),
    [
        ("single", [[0.1], [0.4], [5]], 0.3, 2),  # 0.4 - 0.1 rounds to just above 0.3
        ("centroid", [[0, 0], [1, 0], [0.5, 0.9]], 0.95, 3),  # merges at 1, and then at 0.9
    ],
)
def test_a_floor_that_is_met_leaves_a_cut_at_a_height_as_it_is(linkage, points, height, count):
    rows = np.repeat(points, 5, axis=0)
    model = HierarchicalClustering(None, linkage=linkage, distance_threshold=height)
    assert model.fit(rows).n_clusters_ == count
    assert model.set_params(min_cluster_size=0.1).fit(rows).n_clusters_ == count
