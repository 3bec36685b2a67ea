"""WardKMeansTwoStage against SciPy's trees followed by plain k-means."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.stats import f_oneway, zscore
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import calinski_harabasz_score, silhouette_score

from benchmarks.shapes import coded
from sklearn_segment import WardKMeansTwoStage
from sklearn_segment._algorithms.kmeans import restarts
from sklearn_segment._algorithms.kmeans.restarts import Restarts
from sklearn_segment.cluster import _ward_kmeans
from tests.algorithms import plain
from tests.helpers import same_partition, three_groups


@pytest.mark.parametrize("linkage", ["ward", "average", "complete"])
@pytest.mark.parametrize("standardize", [False, True])
def test_both_stages(linkage, standardize):
    X = plain.awkward("cloud", 300, 3) * [1, 2, 3] + 10
    Z = zscore(X, ddof=1) if standardize else X
    tree = hierarchy.linkage(Z, linkage)
    first = hierarchy.fcluster(tree, 4, "maxclust")
    labels, centers, _ = plain.lloyd(Z, np.array([Z[first == j].mean(0) for j in range(1, 5)]))
    model = WardKMeansTwoStage(4, linkage=linkage, standardize=standardize, n_init=1, tol=0).fit(X)
    assert_allclose(model.linkage_matrix_, tree)
    assert same_partition(model.initial_labels_, first)
    assert same_partition(model.labels_, labels)
    assert model.n_moved_ == np.count_nonzero(labels != first - 1)
    assert model.inertia_ == pytest.approx(np.sum((Z - centers[labels]) ** 2))
    groups = [X[model.labels_ == j] for j in range(4)]
    assert_allclose(model.cluster_centers_, [group.mean(axis=0) for group in groups])
    assert_allclose(model.initial_centers_[0], X[model.initial_labels_ == 0].mean(axis=0))
    assert model.cluster_sizes_.tolist() == sorted(map(len, groups), reverse=True)
    assert_allclose(model.summary()["anova"]["F"], f_oneway(*groups).statistic)


@pytest.mark.parametrize("criterion", ["calinski_harabasz", "silhouette", "agglomeration"])
def test_criteria_with_repeated_rows(criterion):
    X = np.round(three_groups(40)[0], 3)[np.random.default_rng(0).integers(0, 120, 200)]
    tree = hierarchy.linkage(X, "ward")
    cuts = [hierarchy.fcluster(tree, k, "maxclust") for k in range(1, 9)]
    if criterion == "agglomeration":
        within = np.array(
            [sum(X[c == j].var(axis=0).sum() * sum(c == j) for j in set(c)) for c in cuts]
        )
        expected = 100 * (within[:-1] / within[1:] - 1)
    else:
        score = silhouette_score if criterion == "silhouette" else calinski_harabasz_score
        expected = [score(X, cut) for cut in cuts[1:]]
    model = WardKMeansTwoStage(criterion=criterion, max_clusters=8).fit(X)
    assert model.candidate_n_clusters_.tolist() == list(range(2, 9))
    assert_allclose(model.criterion_values_, expected, rtol=1e-6)
    assert model.n_clusters_ == 3


@pytest.mark.parametrize("kind", plain.KINDS)
@pytest.mark.parametrize("max_samples", [None, 100])
def test_weights_are_repeats_in_any_order(kind, max_samples):
    X, rng = plain.awkward(kind, 700, 4), np.random.default_rng(1)
    weight = rng.integers(0, 4, len(X))
    rows = rng.permutation(np.repeat(np.arange(len(X)), weight))
    weighted = WardKMeansTwoStage(5, max_samples=max_samples).fit(X, sample_weight=weight)
    repeated = WardKMeansTwoStage(5, max_samples=max_samples).fit(X[rows])
    assert_array_equal(weighted.labels_[rows], repeated.labels_)
    assert_array_equal(weighted.predict(X), weighted.labels_)
    assert_array_equal(weighted.cluster_sizes_, np.bincount(repeated.labels_))


def test_small_distant_groups_survive_the_reduction(monkeypatch):
    monkeypatch.setattr(_ward_kmeans, "_EXACT_ROWS", 1000)
    monkeypatch.setattr(_ward_kmeans, "_REDUCED_ROWS", 256)
    X, y = three_groups(5000, gap=15)
    X[:4], y[:4] = X[:4] + 900, 3
    X[4], y[4] = [999999999999, 0], 4
    model = WardKMeansTwoStage(5).fit(X)
    assert len(model.linkage_matrix_) < 256
    assert same_partition(model.labels_, y)
    assert "stand in" in model.summary().notes[1]


def test_one_dominant_row_leaves_room_for_the_clusters_asked_for():
    X = np.vstack([np.zeros((20_000, 2)), three_groups(40)[0] + 20])
    model = WardKMeansTwoStage(8, max_samples=32).fit(X)
    assert model.n_clusters_ == 8
    assert model.cluster_sizes_[0] == 20_000


def test_heavy_duplicates_above_max_samples_stay_exact():
    X = plain.awkward("ratings", 3000, 3)
    exact, bounded = (WardKMeansTwoStage(4, max_samples=most).fit(X) for most in (None, 125))
    assert_array_equal(bounded.labels_, exact.labels_)
    assert_allclose(bounded.linkage_matrix_[:, 2], exact.linkage_matrix_[-124:, 2])


def test_ward_counts_rows_and_not_distinct_values():
    X = np.repeat([0.0, 4, 20, 22, 24], [2000, 2000, 1, 1, 1])[:, None]
    assert WardKMeansTwoStage(2, max_samples=10).fit(X).cluster_sizes_.tolist() == [2003, 2000]


def test_data_that_does_not_compress_gets_a_bounded_tree():
    model = WardKMeansTwoStage(3).fit(plain.awkward("cloud", 30_000, 12))
    assert len(model.linkage_matrix_) < 4096
    assert model.cluster_sizes_.sum() == 30_000


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        WardKMeansTwoStage(5, n_init=1, max_iter=1).fit(plain.awkward("cloud", 300, 3))


@pytest.mark.parametrize("kind", ["cloud", "ratings"])
@pytest.mark.parametrize("count", [4, 7])
def test_further_starts_do_as_well_as_those_of_kmeans(kind, count):
    X = plain.awkward(kind, 600, 5)
    model, textbook = (WardKMeansTwoStage(count, n_init=n).fit(X) for n in ("auto", 1))
    assert model.inertia_ <= 1.002 * KMeans(count, n_init=10, random_state=0).fit(X).inertia_
    assert model.inertia_ <= textbook.inertia_
    assert same_partition(model.initial_labels_, textbook.initial_labels_)
    assert np.mean(model.initial_labels_ == model.labels_) > 0.4
    assert ("random start" in str(model.summary())) == (model.inertia_ < textbook.inertia_)


def test_many_starts_at_once_end_where_plain_lloyd_does():
    X, rng = plain.awkward("cloud", 400, 3), np.random.default_rng(0)
    restarts = Restarts(X, np.ones(len(X)))
    seeds = restarts.spread_seeds(5, 4, rng)
    for start, centers, inertia in zip(
        seeds, *restarts.run(seeds, max_iter=300, tol=0), strict=True
    ):
        labels, expected, _ = plain.lloyd(X, start)
        assert_allclose(centers, expected, atol=1e-5)
        assert inertia == pytest.approx(np.sum((X - expected[labels]) ** 2) / len(X), rel=1e-5)


def test_the_count_where_segments_overlap():
    rng, y = np.random.default_rng(0), np.arange(2000) % 4
    X = rng.normal(np.repeat(np.eye(4), 3, axis=1)[y] * 0.95)
    model = WardKMeansTwoStage().fit(X)
    table = model.summary()["criterion"]
    assert model.n_clusters_ == 4
    assert table["Separation"].max() < 1
    assert table["Clusters"][table["Usefulness"].argmax()] == 4


@pytest.mark.parametrize("name", ["vacmot", "gss82", "risk"])
def test_inertia_on_surveys(corpus, name):
    X = coded(corpus(f"surveys/{name}"))
    for count in range(3, 9):
        peer = KMeans(count, n_init=10, random_state=0).fit(X)
        assert WardKMeansTwoStage(count).fit(X).inertia_ <= 1.002 * peer.inertia_


def test_the_tables_of_a_summary_show_segments_by_their_labels():
    summary = WardKMeansTwoStage(2).fit([[0], [1], [2], [8], [9]]).summary()
    assert summary["centers"]["Segment 0"].tolist() == [1]
    assert summary["centers"]["Segment 1"].tolist() == [8.5]
    assert summary["sizes"]["Segment"].tolist() == [0, 1]
    assert summary["center_distances"]["Segment"].tolist() == [0, 1]


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_columns", [5, 20])
def test_many_rows_are_checked_while_they_are_assigned(standardize, dtype, n_columns):
    rows = np.random.default_rng(0).normal(size=(30_001, n_columns)).astype(dtype)
    model = WardKMeansTwoStage(3, standardize=standardize, n_init=1).fit(rows[:200])
    for cell in (0.0, np.nan):
        rows[-1, 1] = cell
        assert_array_equal(model.predict(rows), model.transform(rows).argmin(axis=1))
    rows[-1, 1] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        model.predict(rows)


@pytest.mark.parametrize(("distance", "is_tried"), [(30, False), (3, True)])
def test_further_starts_are_tried_unless_gaps_rule_them_out(distance, is_tried, monkeypatch):
    rng, runs = np.random.default_rng(0), []
    rows = distance * np.eye(4)[np.arange(400) % 4] + rng.normal(size=(400, 4))
    original = restarts.Restarts.spread_seeds
    monkeypatch.setattr(
        restarts.Restarts, "spread_seeds", lambda *args: runs.append(1) or original(*args)
    )
    model = WardKMeansTwoStage(4).fit(rows)
    assert bool(runs) == is_tried
    assert model.inertia_ <= 1.001 * KMeans(4, n_init=10, random_state=0).fit(rows).inertia_
