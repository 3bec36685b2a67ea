"""There is one verdict, and the seed does not change it."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

from sklearn_segment import HierarchicalClustering, TwoStepBIRCH, WardKMeansTwoStage
from sklearn_segment._tables.words import STABLE
from sklearn_segment.inspection import segmentation_report, structure_test
from sklearn_segment.inspection._verdict import MOST_REFITS, needs_more
from tests.helpers import three_groups
from tests.report.reading import PLAIN

NOISE = np.random.default_rng(0).normal(size=(300, 6))
CASES = {
    "natural": (3, three_groups(100)[0]),
    "reproducible": (3, NOISE * [4, 1, 1, 1, 1, 1]),
    "arbitrary": (4, NOISE),
}


@pytest.mark.parametrize("expected", CASES)
def test_ten_seeds_give_one_verdict(expected):
    count, X = CASES[expected]
    model = KMeans(count, n_init=2, random_state=0).fit(X)
    reports = [segmentation_report(model, X, random_state=seed, **PLAIN) for seed in range(10)]
    assert {report.structure.verdict for report in reports} == {expected}
    assert len({report.findings[1] for report in reports}) == 1
    assert expected == "natural" or len({report.structure.agreement for report in reports}) == 10


@pytest.mark.parametrize("kind", [TwoStepBIRCH, WardKMeansTwoStage])
@pytest.mark.parametrize("case", CASES)
def test_the_report_the_test_and_the_fit_agree(kind, case):
    count, X = CASES[case]
    model = kind(count).fit(X)
    report, test = segmentation_report(model, X, **PLAIN), structure_test(model, X, n_resamples=19)
    assert (report.structure.verdict, report.structure.agreement) == (test.verdict, test.agreement)
    assert report.findings[1] == test.notes[0]
    assert model.is_natural_ == (test.verdict == "natural")
    is_cautious = report.findings[2].startswith(("Only", "Treat all"))
    assert is_cautious == (test.agreement < STABLE)


def test_other_rows_are_tested_for_gaps_anew():
    model = WardKMeansTwoStage(3).fit(X := CASES["natural"][1])
    cloud = np.random.default_rng(0).normal(X.mean(axis=0), X.std(axis=0), X.shape)
    assert segmentation_report(model, cloud, n_resamples=1, **PLAIN).structure.n_groups == 1


@pytest.mark.parametrize("kind", [TwoStepBIRCH, WardKMeansTwoStage])
def test_a_floor_in_rows_shrinks_with_the_sample(kind):
    X = three_groups(400)[0]
    report = segmentation_report(kind(3, min_cluster_size=200), X, max_samples=300, **PLAIN)
    assert report.structure.agreement == 1


def test_a_resample_that_cannot_meet_the_floor_counts_against_the_segments():
    model = HierarchicalClustering(3, min_cluster_size=48)
    equal_rows = np.repeat([[0, 0], [9, 0], [0, 9]], 50, axis=0)  # which always stay together
    report = segmentation_report(model, equal_rows, n_resamples=10)
    assert 0 in report.stability.jaccard[0]
    assert report.comparison.n_clusters.tolist() == [2, 3]


def test_gaps_that_allow_several_divisions():
    corners = 20 * np.eye(6)[np.arange(300) % 6] + NOISE
    report = segmentation_report(WardKMeansTwoStage(3), corners, **PLAIN)
    assert report.structure.verdict == "natural"
    assert report.findings[1].endswith("more than one way to divide along those gaps.")


def stopped(draw):
    """Return the mean match and the number of refits, where refits match as `draw` says."""
    matches, sizes = draw(6), np.ones(1)
    while needs_more(matches[:, None], sizes, 30, MOST_REFITS):
        matches = np.append(matches, draw(6))
    return matches.mean(), len(matches)


def test_a_large_table_gets_larger_refits():
    X = np.random.default_rng(0).normal(size=(250_000, 2)) * [3, 1]
    model = WardKMeansTwoStage(2).fit(X)
    report = segmentation_report(model, X, rules=False)
    assert (report.n_drawn, report.n_learned) == (25_000, 5000)
    assert report.structure.verdict == "reproducible"
    assert segmentation_report(model, X, rules=False, max_samples=500).n_drawn == 500


def test_refits_are_spent_on_close_calls():
    assert stopped(np.ones) == (1, 6)
    assert stopped(lambda n: np.resize([0.7, 0.8], n))[1] == MOST_REFITS


@pytest.mark.parametrize("truth", [0.7, 0.8])
def test_stopping_early_rarely_errs_even_if_refits_hit_or_miss(truth):
    rng = np.random.default_rng(0)
    hits = (truth - 0.55) / (0.95 - 0.55)
    means = [stopped(lambda n: np.where(rng.random(n) < hits, 0.95, 0.55))[0] for _ in range(400)]
    assert np.mean((np.array(means) >= STABLE) != (truth >= STABLE)) < 0.015
