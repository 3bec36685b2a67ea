"""Which columns the refined method counts, and on what scale."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sklearn_segment import LatentClassAnalysis, TwoStepBIRCH
from sklearn_segment._algorithms.mixture.shape import tame_shape
from sklearn_segment.datasets import make_customers
from tests.helpers import same_partition, three_groups

X, Y = three_groups(300, gap=6)
RNG = np.random.default_rng(1)
CITY = RNG.integers(10, size=len(X))
FRAME = pd.DataFrame(X, columns=["a", "b"]).assign(region=np.array(list("nsewc"))[CITY // 2])
REPEATS = {
    "dummies": lambda frame: pd.get_dummies(frame),
    "dummies as numbers": lambda frame: pd.get_dummies(frame, dtype=int),
    "dummies less the first": lambda frame: pd.get_dummies(frame, drop_first=True),
    "dummies the other way": lambda frame: frame[["a", "b"]].join(~pd.get_dummies(frame["region"])),
    "dummies beside the text": lambda frame: frame.join(pd.get_dummies(frame["region"])),
    "a renamed copy": lambda frame: frame.assign(area="area " + frame["region"]),
    "a numeric code": lambda frame: frame.assign(code=CITY // 2 * 10.0),
    "a coarser category": lambda frame: frame.assign(coast=CITY < 4),
    "a band": lambda frame: frame.assign(band=pd.qcut(frame["a"], 5, list("vwxyz"))),
    "another unit": lambda frame: frame.assign(cents=100 * frame["a"] + 7),
    "a total": lambda frame: frame.assign(total=frame["a"] + frame["b"]),
}


@pytest.fixture(scope="module")
def plain():
    return TwoStepBIRCH().fit(FRAME)


@pytest.mark.parametrize("kind", REPEATS)
def test_columns_that_determine_one_another_count_once(plain, kind):
    model = TwoStepBIRCH().fit(REPEATS[kind](FRAME))
    assert model.n_clusters_ == 3
    assert_array_equal(model.labels_, plain.labels_)
    assert model.criterion_values_[1] == pytest.approx(plain.criterion_values_[1], rel=1e-5)


@pytest.mark.parametrize("kind", ["dummies as numbers", "dummies less the first", "a renamed copy"])
def test_they_still_do_in_rows_that_are_drawn_from_the_pre_clusters(kind):
    table = REPEATS[kind](FRAME)
    model = TwoStepBIRCH().fit(table[::2])
    assert np.mean(model.recut(3).predict(table) == model.predict(table)) > 0.99
    assert model.partial_fit(table[1::2]).n_clusters_ == 3


def test_copies_with_gaps_of_their_own_count_once():
    gaps = np.random.default_rng(0).random((2, len(FRAME))) < 0.1
    table = FRAME.assign(area=FRAME["region"].mask(gaps[0]), region=FRAME["region"].mask(gaps[1]))
    assert TwoStepBIRCH().fit(table).n_clusters_ == 3


def test_a_renamed_copy_among_customers():
    customers, _ = make_customers(1500, random_state=0)
    model = TwoStepBIRCH().fit(customers.assign(area=customers["region"].str.upper()))
    assert_array_equal(model.labels_, TwoStepBIRCH().fit_predict(customers))
    assert "add nothing to other columns: 'area'" in " ".join(model.summary().notes)


@pytest.mark.parametrize("estimator", [TwoStepBIRCH(3), LatentClassAnalysis(3, n_init=4)], ids=str)
@pytest.mark.parametrize("kind", ["rarely answered", "never repeated"])
def test_a_column_that_determines_others_by_chance_displaces_none(estimator, kind):
    table, y = FRAME[::15].reset_index(drop=True), Y[::15]
    names = pd.Categorical([f"{chr(97 + i // 26)}{chr(97 + i % 26)}" for i in range(len(y))])
    other = pd.Series(names).where((np.arange(len(y)) % 20 == 0) | (kind == "never repeated"))
    model = estimator.fit(table.assign(other=other))
    assert not re.search("'(a|b|region)'", " ".join(model.summary().notes))


def test_questions_that_merely_happen_to_exclude_one_another_stay_apart():
    y = np.arange(120) % 3
    ticks = (np.arange(6) // 2 == y[:, None]) & (np.random.default_rng(0).random((120, 6)) < 0.7)
    assert "dummies" not in str(TwoStepBIRCH().fit(ticks[:, :4]).summary())


@pytest.mark.parametrize(
    "spell",
    [
        lambda ticks: ticks * 1,
        lambda ticks: 7 - 2.5 * ticks,
        lambda ticks: ticks.map({True: "agree", False: "disagree"}.get),
        lambda ticks: ticks.assign(q0=ticks["q0"] * 1, q1=~ticks["q1"]),
    ],
)
def test_two_values_give_the_same_in_any_spelling(spell):
    rng, y = np.random.default_rng(0), np.arange(900) % 3
    ticks = pd.DataFrame(rng.random((900, 9)) < rng.choice([0.2, 0.75], (3, 9))[y]).add_prefix("q")
    age = {"age": rng.normal(y, 1.5)}
    expected = TwoStepBIRCH().fit_predict(ticks.assign(**age))
    assert_array_equal(TwoStepBIRCH().fit_predict(spell(ticks).assign(**age)), expected)


@pytest.mark.parametrize(
    ("draw", "bent"),
    [
        (lambda rng: rng.lognormal(size=2000), True),
        (lambda rng: -rng.lognormal(size=2000), True),
        (lambda rng: rng.lognormal(size=2000) * (rng.random(2000) < 0.4), True),
        (lambda rng: rng.normal(size=2000), False),
        (lambda rng: rng.normal(rng.choice([0, 10, 20], 2000, p=[0.6, 0.25, 0.15])), False),
        (lambda rng: rng.normal(rng.choice([0, 5], 2000, p=[0.7, 0.3])), False),
        (lambda rng: rng.geometric(0.6, 2000).clip(1, 7) * 1.0, False),
    ],
    ids=["spend", "left tail", "zeros", "normal", "tiers", "unequal groups", "rating"],
)
def test_skew_is_evened_out_and_groups_are_not(draw, bent):
    assert (tame_shape(draw(np.random.default_rng(0)), np.ones(2000)).bend > 0) == bent


def test_a_third_value_in_a_flag_counts_as_the_nearer_one():
    table = FRAME.assign(member=np.where((Y == 0) == (np.arange(900) % 9 > 0), 10.0, 0.0))
    model = TwoStepBIRCH().fit(table)
    low, high = (model.transform(table[:5].assign(member=value)) for value in (0, 10))
    assert not np.allclose(low, high)
    assert_array_equal(model.transform(table[:5].assign(member=4)), low)
    assert same_partition(model.predict(table.assign(member=table["member"] * 3)), model.labels_)
