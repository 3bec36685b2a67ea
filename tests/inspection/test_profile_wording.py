"""The words and digits of profiles and traits."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn.cluster import KMeans

from sklearn_segment import plot
from sklearn_segment._tables.cells import percent
from sklearn_segment.inspection import Profile, profile_segments

LABELS = np.repeat([0, 1], 100)
IS_ON = np.r_[np.arange(100) < 10, np.arange(100) < 46]
SPELLINGS = [(True, False), ("Yes", "No"), (1, 0), (1, np.nan), ("Selected", "")]


@pytest.mark.parametrize(("on", "off"), SPELLINGS)
def test_a_list_of_choices_however_it_is_spelled(on, off):
    ticks = {"cultural offers": IS_ON, "sports": np.arange(200) % 2 == 0}
    frame = pd.DataFrame({name: np.where(own, on, off) for name, own in ticks.items()})
    assert profile_segments(frame, LABELS).traits == [
        ["less often chooses cultural offers (10% against 28%)"],
        ["more often chooses cultural offers (46% against 28%)"],
    ]


@pytest.mark.parametrize(
    ("label", "values", "words"),
    [
        (None, IS_ON, "more often says yes to “graduate”"),
        ("Do you own a car?", IS_ON, "more often says yes to “Do you own a car?”"),
        ("Sex", np.where(IS_ON, 2, 1), "Sex more often 2"),
        ("Why?", np.where(IS_ON, "price", "habit"), "more often answers “price” to “Why?”"),
        ("I like to cook", np.arange(200), "higher on “I like to cook”"),
        ("weekly\n spend", np.arange(200), "higher weekly spend"),
    ],
)
def test_words_suit_the_text(label, values, words):
    frame = pd.DataFrame({"graduate": values})
    profile = profile_segments(frame, LABELS, variable_labels={"graduate": label})
    assert profile.traits[1][0].words == words


def test_variable_labels_as_pyreadstat_gives_them():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abcd"))
    texts, shown = ["Age", None, "Agree?", "Agree?"], ["Age", "b", "Agree? (c)", "Agree? (d)"]
    for labels in (texts, dict(zip("abcd", texts, strict=True), other="Unused")):
        profile = profile_segments(frame, LABELS, variable_labels=labels)
        assert profile.variables.tolist() == list("abcd")
        assert profile.line_names() == shown
        for name in ("profile", "index", "tests", "quartiles"):
            assert list(dict.fromkeys(profile[name]["Variable"])) == shown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variable_labels": "Age"}, "variable_labels must map"),
        ({"variable_labels": ["a", "b"]}, "lists 2 texts, but X has 1"),
        ({"variable_labels": {"x0": {1: "yes"}}}, "column 'x0' has"),
        ({"value_labels": {"x0": "yes"}}, "value_labels must map"),
        ({"names": "ab"}, "names must be a list of 2 different texts"),
        ({"names": ["a", "a"]}, "names must be a list of 2 different texts"),
        ({"names": ["a"]}, "names has 1 entries"),
        ({"names": {7: "a"}}, "no segment 7"),
        ({"row_name": ""}, "row_name"),
        ({"number_from": -1}, "number_from"),
        ({"amounts": [0]}, "amounts names column 'x0'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        profile_segments(IS_ON[:, None], LABELS, **options)


@pytest.mark.parametrize(
    ("labels", "names", "expected"),
    [
        (LABELS, {1: "Keen", 0: "Cool"}, ["Cool", "Keen"]),
        (LABELS + 5, {6: "Keen"}, ["Segment 5", "Keen"]),
        (np.array(["a", "b"])[LABELS], {"a": "Cool"}, ["Cool", "b"]),
        (2.0 * LABELS, ["Cool", "Absent", "Keen"], ["Cool", "Keen"]),
    ],
)
def test_names_go_by_label(labels, names, expected):
    assert profile_segments(IS_ON[:, None], labels, names=names).captions == expected


def test_value_labels_as_pyreadstat_gives_them():
    columns = {
        "car": 2.0 - IS_ON,
        "sex": 1.0 * IS_ON,
        "area": np.where(IS_ON, 3.0, 1 + np.arange(200) % 2),
    }
    values = {
        "car": {1.0: "Yes", 2.0: "No"},
        "sex": {0.0: "man", 1.0: "woman"},
        "area": {1.0: "north", 2.0: "south", 3.0: "east"},
        "q": {1.0: "Disagree", 5.0: "5 - Agree"},
        "other": None,
    }
    frame = pd.DataFrame(columns).assign(q=1.0 + np.arange(200) % 5)
    profile = profile_segments(frame, LABELS, categorical_features=["area"], value_labels=values)
    words = ["more often says yes to “car”", "sex more often woman", "area more often east"]
    assert profile.traits[1] == [f"{own} (46% against 28%)" for own in words]
    answers = [line.answer for line in profile.banner().lines if line.question == "q"]
    assert answers[:5] == ["1 Disagree", "2", "3", "4", "5 - Agree"]


def test_numbers_from_one_say_which_label_they_are():
    labels = np.where(np.arange(3000) == 0, -1, np.arange(3000) % 2)
    profile = profile_segments(labels[:, None], labels, number_from=1, row_name="customers")
    assert (profile.segments.tolist(), profile.captions) == ([0, 1], [1, 2])
    assert profile.to_frame("sizes").loc[1, ["Label", "Customers"]].tolist() == [0, 1499]
    assert profile.notes == (
        "Segment 1 has the label 0 in labels_ and from predict, and so on.",
        "<0.1% of the customers are unassigned (-1) and left out.",
    )
    assert profile.banner().headers == ["Total", "Segment 1", "Segment 2"]
    assert profile_segments(IS_ON[:, None], LABELS + 1, number_from=1).captions == [1, 2]
    assert profile_segments(IS_ON[:, None], LABELS).captions == [0, 1]
    named = profile_segments(IS_ON[:, None], np.array(["a", "b"])[LABELS], number_from=1)
    assert (named.captions, named.notes) == (["a", "b"], ())


def test_only_none_and_all_read_0_and_100_percent():
    shares = [0, 1e-5, 0.004, 0.25, 0.996, 0.99999, 1, np.nan]
    assert [*map(percent, shares)] == ["0%", "<0.1%", "0.4%", "25%", "99.6%", ">99.9%", "100%", ""]


def test_a_total_reads_the_same_in_every_trait():
    labels = np.repeat([0, 1, 2], 400)
    values = np.random.default_rng(0).normal(np.array([4.9, 6.9, 7.0])[labels], 1)
    profile = profile_segments(values[:, None], labels)
    totals = [traits[0].figures.split()[-1] for traits in profile.traits]
    assert totals == [f"{values.mean():.1f}"] * 3


def test_noise_gives_small_segments_few_traits():
    noise = np.random.default_rng(0).normal(size=(20, 100, 5))
    found = [any(profile_segments(own, np.arange(100) % 5).traits) for own in noise]
    assert np.mean(found) < 0.3  # five variables, each tested at 5%


def test_one_huge_customer_has_a_trait():
    spend = np.append(np.random.default_rng(0).lognormal(5, 1, 999), 1e6)
    assert profile_segments(spend[:, None], spend == 1e6).traits[1][0].words == "higher x0"


def test_a_moderately_long_tail_is_an_amount_unless_it_is_a_scale_or_a_share():
    spend = np.random.default_rng(0).gamma(2, 100, 2000)  # its skewness is the root of 2
    frame = pd.DataFrame({"spend": spend, "share": spend / 2000, "scale": spend // 150})
    shares = profile_segments(frame, spend > 200).sum_shares
    assert np.isfinite(shares[:, 0]).tolist() == [True, False, False]


def test_only_amounts_are_summed():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.uniform(18, 80, 200), "spend": rng.lognormal(5, 1.5, 200)})
    assert profile_segments(frame, LABELS)["shares"]["Variable"].tolist() == ["(rows)", "spend"]
    assert "shares" not in profile_segments(frame, LABELS, amounts=None)
    shares = profile_segments(frame, LABELS, amounts=["age"]).to_frame("shares")
    np.testing.assert_allclose(
        shares.loc["age"], 100 * frame.age.groupby(LABELS).sum() / frame.age.sum()
    )


def test_real_differences_in_schooling_are_traits(corpus):
    table, n_checked = corpus("surveys/marketing_campaign").dropna(), 0
    numbers = stats.zscore(table.select_dtypes("number"))
    degrees = table[["Education"]].isin(["Master", "PhD"]), table[["Education"]] == "PhD"
    for k in range(2, 9):
        labels = KMeans(k, random_state=0).fit_predict(numbers)
        for has_degree in degrees:
            traits, flag = profile_segments(has_degree, labels).traits, has_degree["Education"]
            for s in range(k):
                gap = flag[labels == s].mean() - flag[labels != s].mean()
                pvalue = stats.chi2_contingency(pd.crosstab(labels == s, flag)).pvalue
                if abs(gap) > 0.1 and pvalue < 0.001:
                    assert traits[s][0].startswith("more often" if gap > 0 else "less often")
                    n_checked += 1
    assert n_checked >= 10


def test_a_profile_of_the_first_release_draws_but_has_no_banner():
    results = pickle.loads((Path(__file__).parents[1] / "saved/format_1/results.bin").read_bytes())
    profile = next(result for result, _ in results if isinstance(result, Profile))
    assert plot.ProfileDisplay(profile).plot(Figure().subplots()).image_.get_array().any()
    with pytest.raises(ValueError, match="profile_segments on the rows again"):
        profile.banner()
