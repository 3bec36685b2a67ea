"""Stability, the test of structure, and matching, on data whose truth is planted."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_moons
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_segment import HierarchicalClustering, TwoStepBIRCH, WardKMeansTwoStage
from sklearn_segment._selection.agreement import adjusted_rand, best_jaccard, overlaps
from sklearn_segment.datasets import make_customers
from sklearn_segment.inspection import match_segments, segment_stability, structure_test
from tests.helpers import three_groups

X, Y = three_groups(50)
ROUND = np.random.default_rng(0).normal(size=(300, 6))


def test_agreement_equals_scikit_learn_and_sets():
    rng = np.random.default_rng(0)
    a, weight = rng.integers(-1, 3, 200), rng.integers(1, 4, 200)
    b = np.where(rng.random(200) < 0.6, a, rng.integers(-1, 4, 200))
    assert_allclose(adjusted_rand(overlaps(a, b), 200), adjusted_rand_score(a, b))
    assert_allclose(
        adjusted_rand(overlaps(a, b, weight), weight.sum()),
        adjusted_rand_score(a.repeat(weight), b.repeat(weight)),
    )
    expected = [
        max(np.sum((a == i) & (b == j)) / np.sum((a == i) | (b == j)) for j in range(4))
        for i in range(3)
    ]
    assert_allclose(best_jaccard(overlaps(a, b)), expected)


def test_stability_peaks_at_the_planted_count():
    result = segment_stability(WardKMeansTwoStage(), X, n_clusters=range(2, 6), n_resamples=8)
    assert result.n_clusters.tolist() == [2, 3, 4, 5]
    assert result.bootstrap.mean(axis=1).argmax() == result.split_half.mean(axis=1).argmax() == 1


@pytest.mark.parametrize("wrap", [lambda model: model, FrozenEstimator])
def test_slices_of_a_round_cloud_are_unstable(wrap):
    result = segment_stability(wrap(WardKMeansTwoStage(4).fit(ROUND)), ROUND, n_resamples=5)
    assert result.split_half.mean() < 0.4
    assert "stable" not in result["segments"]["Verdict"]


def test_segments_of_any_shape_can_be_stable():
    moons = make_moons(400, noise=0.03, random_state=0)[0]
    assert segment_stability(DBSCAN(0.3), moons, n_resamples=3).bootstrap.min() == 1


def test_a_segment_that_the_sample_misses_is_still_listed():
    data = np.vstack([three_groups(1000)[0], [[500, 500]]])
    result = segment_stability(WardKMeansTwoStage(4), data, n_resamples=2, max_samples=60)
    assert result["segments"]["Verdict"][3] == "dissolves"


def test_no_segments_at_all():
    assert segment_stability(DBSCAN(1e-6), X, n_resamples=2).n_clusters.tolist() == [0]
    assert structure_test(TwoStepBIRCH(min_clusters=1), ROUND).pvalue == 1


@pytest.mark.parametrize("analysis", [segment_stability, structure_test])
def test_refusals(analysis):
    distances = pairwise_distances(X, metric="cityblock")
    for kind in (HierarchicalClustering, AgglomerativeClustering):
        with pytest.raises(ValueError, match="precomputed"):
            analysis(kind(3, metric="precomputed", linkage="average"), distances)
    with pytest.raises(TypeError, match="must be a clusterer"):
        analysis(StandardScaler(), X)
    with pytest.raises(ValueError, match="n_resamples"):
        analysis(WardKMeansTwoStage(), X, n_resamples=0)


@pytest.mark.parametrize("counts", [[], [2.5], 0])
def test_bad_counts(counts):
    with pytest.raises(ValueError, match="n_clusters"):
        segment_stability(WardKMeansTwoStage(), X, n_clusters=counts)


def test_jobs_change_nothing_even_for_an_unseeded_clusterer():
    model = KMeans(4, n_init=1).fit(ROUND)
    one, two = (segment_stability(model, ROUND, n_resamples=3, n_jobs=n) for n in (1, 2))
    assert_allclose(one.bootstrap, two.bootstrap)
    assert_allclose(one.split_half, two.split_half)
    one, two = (structure_test(model, ROUND, n_resamples=19, n_jobs=n) for n in (1, 2))
    assert_allclose(one.null_statistics, two.null_statistics)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "model",
    [WardKMeansTwoStage(), make_pipeline(StandardScaler(), KMeans(3, random_state=0))],
    ids=["auto", "scaled k-means"],
)
def test_only_planted_segments_are_natural(model, seed):
    rng = np.random.default_rng(seed)
    cloud = rng.normal(size=(400, 4)) + rng.normal(size=(400, 1))
    tables = three_groups(100, 5, seed)[0], cloud, np.exp(0.4 * cloud)
    verdicts = [structure_test(model, table, n_resamples=19).verdict for table in tables]
    assert [verdict == "natural" for verdict in verdicts] == [True, False, False]


@pytest.mark.parametrize("seed", range(3))
def test_a_flag_cut_from_one_cloud_is_no_structure(seed):
    rng = np.random.default_rng(seed)
    cloud = rng.normal(size=(600, 4)) + rng.normal(size=(600, 1))
    cloud[:, 0] = cloud[:, 0] > 0
    model = WardKMeansTwoStage(2, standardize=True)
    assert structure_test(model, cloud, n_resamples=19).verdict != "natural"


def test_a_long_cloud_is_reproducible_and_a_round_one_arbitrary():
    model = WardKMeansTwoStage(2)
    long = np.random.default_rng(0).normal(size=(2000, 6)) * [9, 1, 1, 1, 1, 1]
    assert structure_test(model, long, n_resamples=19).verdict == "reproducible"
    assert structure_test(model, ROUND, n_resamples=19).verdict == "arbitrary"


def test_structure_of_mixed_data_with_missing_cells():
    customers = make_customers(400, random_state=0)[0]
    customers = customers.mask(np.random.default_rng(0).random(customers.shape) < 0.03)
    assert structure_test(TwoStepBIRCH(), customers, n_resamples=19).verdict == "natural"


@pytest.mark.parametrize(
    ("labels", "reference", "expected"),
    [
        ([2, 2, 0, 1, -1], [10, 10, 30, 20, 20], [10, 10, 30, 20, -1]),
        ([0, 0, 0, 1], [1, 1, 0, 2], [1, 1, 1, 2]),
        # A new segment must not inherit the number of one that it has nothing to do with.
        ([0, 0, 0, 1], [0, 0, 1, -1], [0, 0, 0, 2]),
        ([0, 1], [-1, -1], [0, 1]),
        ([-1, -1], [0, 1], [-1, -1]),
        (["b", "b", "a"], np.array([0, 0, 255], np.uint8), [0, 0, 255]),
        ([1, 1, 0, 2], ["x", "x", "2", "x"], ["x", "x", "2", "3"]),
        # Taking the largest overlap first would keep 3 rows, and not 4.
        ([0, 0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0, 0], [1, 1, 1, 1, 1, 0, 0]),
    ],
)
def test_matching_by_hand(labels, reference, expected):
    assert match_segments(labels, reference).tolist() == expected


def test_matching_goes_by_weight():
    assert match_segments([0, 0, 0], [0, 0, 1], sample_weight=[1, 1, 5]).tolist() == [1, 1, 1]
