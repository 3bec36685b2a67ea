"""Each decision of the choice among mixtures, on made-up candidates and then on made-up tables."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from sklearn_segment import TwoStepBIRCH
from sklearn_segment._selection import mixtures
from sklearn_segment._selection.agreement import agreements
from tests.helpers import same_partition


def candidate(count, gain, separation=0.9, smallest=0.2, agreement=0.5, growth=0.0):
    return SimpleNamespace(criterion=-gain, **locals())


def winner(*candidates):
    agreement = np.array([each.agreement for each in candidates])
    return mixtures._winner(candidates, mixtures.score_parts(candidates, agreement, 0.0)).count


@pytest.mark.parametrize(
    ("candidates", "expected"),
    [
        pytest.param([candidate(2, 800), candidate(3, 1000)], 3, id="the better fit"),
        pytest.param([candidate(2, 800, agreement=0.6), candidate(3, 1000)], 2, id="agreement"),
        pytest.param([candidate(2, 800), candidate(3, 1000, smallest=0.03)], 2, id="a small one"),
        pytest.param(
            [candidate(2, 1000, growth=150), candidate(3, 970, growth=300)], 3, id="waived charge"
        ),
        pytest.param([candidate(2, 400, 2), candidate(5, 1000)], 2, id="clear gaps beat fit"),
        pytest.param([candidate(2, 400, 1.01), candidate(5, 1000)], 5, id="faint gaps do not"),
        pytest.param(
            [candidate(6, 990, 3, agreement=0.9), candidate(7, 1000, 2, smallest=0.02)],
            7,
            id="the finest of the clearly parted, whatever its agreement and sizes",
        ),
        pytest.param([candidate(3, 1000, 3), candidate(4, 990, 2)], 3, id="if it fits better"),
        pytest.param([candidate(3, 950, 3), candidate(4, 1000, 1.02)], 3, id="faint, little gain"),
        pytest.param([candidate(3, 800, 3), candidate(4, 1000, 1.02)], 4, id="faint, much gain"),
        pytest.param([candidate(2, -50), candidate(3, -120)], 2, id="the least loss"),
    ],
)
def test_scores(candidates, expected):
    assert winner(*candidates) == expected


def test_agreement_is_a_mean_of_rand_indices_in_which_each_count_has_one_vote():
    rng = np.random.default_rng(0)
    x, weight = rng.random(200), rng.integers(1, 4, 200)
    voters = [(x * k).astype(int) for k in (2, 4)] + [(x**2 * 4).astype(int)]
    own = (x * 3).astype(int)
    each = [adjusted_rand_score(own.repeat(weight), voter.repeat(weight)) for voter in voters]
    expected = np.average(each, weights=[1 / 2, 1 / 8, 1 / 8])
    assert agreements([own], voters, weight.astype(float)) == pytest.approx([expected])


def groups(shares, centres, n=3000):
    y = np.repeat(np.arange(len(shares)), np.rint(np.multiply(shares, n)).astype(int))
    return np.array(centres)[y] + np.random.default_rng(0).normal(size=(len(y), 2)), y


@pytest.mark.parametrize(
    ("share", "centre", "count"),
    [(0.03, [0, 7], 3), (0.01, [20, 20], 3), (0.01, [0, 4], 2), (0.002, [20, 20], 2)],
    ids=["sizeable", "small and isolated", "small and near", "strays"],
)
def test_small_segments(share, centre, count):
    X, _ = groups([0.6, 0.4 - share, share], [[0, 0], [8, 0], centre])
    assert TwoStepBIRCH().fit(X).n_clusters_ == count


def test_flat_topped_segments_are_not_split_at_chance_valleys():
    for seed in range(5):
        y = np.arange(900) % 3
        X = 2 * np.eye(3, 2)[y] + np.random.default_rng(seed).random((900, 2))
        assert same_partition(TwoStepBIRCH().fit_predict(X), y)


def test_clear_gaps_beat_slices_that_only_follow_the_shape_of_the_columns():
    rng, y = np.random.default_rng(0), np.arange(800) < 200
    X = rng.random((800, 2)) * np.where(y[:, None], 1, 4) + 5 * y[:, None]
    assert same_partition(TwoStepBIRCH().fit_predict(X), y)


def test_skewed_answers_on_topics_are_cut_by_variance_and_not_one_question_at_a_time():
    rng = np.random.default_rng(0)
    latent = np.repeat(rng.normal(size=(2000, 3)), 4, axis=1) + rng.normal(size=(2000, 12))
    X = np.digitize(latent, [-2.6, -2, -1.4, -0.6, 0.6])
    model = TwoStepBIRCH(4).fit(X)
    assert "k-means" in model.summary()["auto_clustering"].note
    assert model.cluster_sizes_.min() > 0.12 * len(X)
    assert np.mean((X - model.cluster_centers_[model.labels_]) ** 2) < 0.7 * X.var(axis=0).mean()


def test_the_table_shows_why_the_winner_won():
    X, _ = groups([0.5, 0.3, 0.2], [[0, 0], [8, 0], [0, 8]], 600)
    table = TwoStepBIRCH(max_clusters=6).fit(X).summary()["auto_clustering"]
    [best] = np.flatnonzero(table["Chosen"] == "*")
    assert table["Clusters"].tolist() == [2, 3, 4, 5, 6]
    assert (table["Clusters"][best], table["Covariance"][best]) == (3, "shared diagonal")
    assert np.nanargmax(table["Score"]) == best
    assert table["Smallest, %"][best] == pytest.approx(20)
    assert table["Clarity"][best] == pytest.approx(np.log(3))
    assert table.note.endswith("Valleys part all of its segments.")
