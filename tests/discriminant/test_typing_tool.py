"""The typing tool as an agency uses it: on its own questions, with skipped and miscoded answers."""

import pickle
import sqlite3
from contextlib import closing
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.base import clone
from sklearn.metrics import recall_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_segment import FisherDiscriminant, Segmentation
from sklearn_segment.datasets import make_customers
from sklearn_segment.discriminant import TypingTool
from sklearn_segment.export import to_sql_query
from sklearn_segment.inspection import check_new_data, typing_curve

X, Y = make_customers(400, random_state=0)
X = X.astype(dict.fromkeys(X.select_dtypes("category"), object))
NUMBERS = X.iloc[:, :7].astype(float)
CURVE = typing_curve(X, Y, forced_features=["channel"])
ASKED = CURVE.questions[:4]
TOOL = CURVE.classifier(4)
# A row for each of the 16 ways to skip some of the four questions.
SKIPS = np.array(list(product([False, True], repeat=4)))
SKIPPED = X[ASKED][:16].mask(SKIPS)


def in_sql(model, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("t", database, index=False)
        found = database.execute(f"SELECT segment FROM ({to_sql_query(model, 't')})").fetchall()
    return [label for (label,) in found]


@pytest.mark.filterwarnings("ignore:X has .* columns, but N - g")
@parametrize_with_checks(
    [TypingTool()],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "The label -1 is no segment."},
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_is_the_discriminant_of_its_questions():
    expected = FisherDiscriminant().fit(X[ASKED], Y)
    assert TOOL.feature_names_in_.tolist() == TOOL.questions == ASKED
    assert_allclose(TOOL.classification_coef_, expected.classification_coef_, atol=1e-9)
    levels = [f"channel: {level}" for level in sorted(set(X["channel"]))]
    assert TOOL.term_names_.tolist() == [*ASKED[1:], *levels]
    ours, theirs = TOOL.summary(X, Y), expected.summary(X[ASKED], Y)
    for name in ("classification_functions", "leave_one_out"):
        assert str(ours[name]) == str(theirs[name])


@pytest.mark.parametrize("model", [TOOL, TOOL.segmentation_], ids=["tool", "segmentation"])
def test_it_takes_its_questions_or_the_full_table(model):
    expected = FisherDiscriminant().fit(X[ASKED], Y).predict(X[ASKED])
    unread = {name: pd.Timestamp(0) for name in X if name not in ASKED}
    for table in (
        X,
        X[ASKED],
        X[ASKED[::-1]].assign(respondent=X.index),
        X.assign(**unread),
        pl.DataFrame(X[ASKED].to_dict("list")),
        X.to_numpy(),
        X[ASKED].to_numpy().tolist(),
    ):
        assert_array_equal(model.predict(table), expected)
    with pytest.raises(ValueError, match=f"lacks the column.*'{ASKED[1]}'"):
        model.predict(X[ASKED].rename(columns={ASKED[1]: "other"}))
    with pytest.raises(ValueError, match=r"expecting 4.*in the order 'channel'.*or else all"):
        model.predict(X.to_numpy()[:, :5])


@pytest.mark.parametrize("n", [3, 7])
@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_columns_without_names(n, wrap):
    table = wrap(NUMBERS.to_numpy())
    tool, named = (typing_curve(own, Y).classifier(n) for own in (table, NUMBERS))
    assert NUMBERS.columns[tool.questions].tolist() == named.questions
    assert tool.term_names_.tolist() == [f"x{j}" for j in tool.questions]
    narrow = pd.DataFrame(table)[tool.questions]
    for own in (table, narrow, narrow.to_numpy(), narrow.add_prefix("x")):
        assert_array_equal(tool.predict(own), named.predict(NUMBERS))
    assert_allclose(clone(tool).fit(table, Y).coef_, tool.coef_)


def test_a_skipped_answer_is_integrated_out():
    # scipy's normal densities of the answers that are left
    tool = typing_curve(NUMBERS, Y).classifier(4, min_answers=1)
    frame = NUMBERS[tool.questions][:16].mask(SKIPS)[:-1]
    for row, found in zip(frame.to_numpy(), tool.predict_proba(frame), strict=True):
        has = ~np.isnan(row)
        spread = tool.covariance_[has][:, has]
        logs = [stats.multivariate_normal.logpdf(row[has], m[has], spread) for m in tool.means_]
        assert_allclose(found, special.softmax(logs + np.log(tool.priors_)), atol=1e-9)


@pytest.mark.parametrize(("given", "least"), [(0.5, 2), (0, 0), (1, 1), (3, 3), (0.6, 3), (1.0, 4)])
def test_too_few_answers_give_no_segment(given, least):
    tool = CURVE.classifier(4, min_answers=given)
    too_few, labels = 4 - SKIPS.sum(axis=1) < least, tool.predict(SKIPPED)
    assert_array_equal(labels == -1, too_few)
    saved = Segmentation.from_json(tool.segmentation_.to_json())
    for model in (pickle.loads(pickle.dumps(tool)), saved):
        assert_array_equal(model.predict(SKIPPED), labels)
        assert_array_equal(np.isnan(model.predict_proba(SKIPPED)).all(axis=1), too_few)
    assert_array_equal(pd.isna(saved.predict_names(SKIPPED)), too_few)
    assert_array_equal(saved.merge([0, 3]).predict(SKIPPED) == -1, too_few)
    assert in_sql(tool, SKIPPED) == labels.tolist()
    results = tool.classification_results(SKIPPED, Y[:16])
    assert results.undefined == too_few.sum()
    assert tool.score(SKIPPED, Y[:16]) == np.trace(results.counts) / 16
    assert_array_equal(pd.isna(tool.casewise(SKIPPED)["Predicted"]), too_few)


@pytest.mark.parametrize(
    ("labels", "none"),
    [
        (np.array(list("abcd"))[Y], None),
        (pd.Categorical.from_codes(Y, list("dcba")), None),
        (Y == 0, None),
        (Y.astype(np.uint8) + 1, -1),
    ],
    ids=["text", "declared order", "booleans", "unsigned"],
)
def test_no_segment_is_never_the_last_one(labels, none):
    tool = TypingTool(ASKED).fit(X, labels)
    found = tool.predict(SKIPPED).tolist()
    assert found[-1] == none
    assert found[0] == labels[0]
    assert tool.segmentation_.predict(SKIPPED).tolist() == in_sql(tool, SKIPPED) == found
    assert tool.score(SKIPPED[-1:], labels[:1]) == 0
    for rows in (SKIPPED, SKIPPED[-1:]):
        assert "shares" in check_new_data(tool, rows)


def _rated_with_skips(n_questions):
    """Return a tool that asks questions of five answers, and rows that skip 30% of them."""
    rng = np.random.default_rng(0)
    ratings = rng.normal(size=(4, n_questions))[Y] + rng.normal(size=(400, n_questions))
    frame = pd.DataFrame(np.array(list("abcde"))[np.digitize(ratings, [-1.5, -0.5, 0.5, 1.5])])
    frame = frame.add_prefix("q")
    return TypingTool().fit(frame, Y), frame.mask(rng.random(frame.shape) < 0.3)


@pytest.mark.parametrize("n_questions", [6, 10])
def test_sql_scores_any_skips_among_many_levels(n_questions):
    tool, new = _rated_with_skips(n_questions)
    assert {0, 1, 2, 3, 4} <= set(new.isna().sum(axis=1))
    assert in_sql(tool, new) == tool.predict(new).tolist()


def test_skips_past_the_limit_of_sql_get_null_and_a_warning():
    tool, new = _rated_with_skips(14)
    expected = tool.predict(new)
    with pytest.warns(UserWarning, match="too many correlated columns"):
        found = in_sql(tool, new)
    is_scored = new.notna().all(axis=1) | (expected == -1)
    assert found == np.where(is_scored, expected, None).tolist()


def test_a_blank_row_under_equal_priors_goes_to_the_first_class():
    for n in range(1, 5):
        tool = TypingTool(ASKED[:n], min_answers=0, priors="equal").fit(X, Y)
        assert tool.predict(SKIPPED[-1:]).tolist() == in_sql(tool, SKIPPED[-1:]) == [0]


def test_an_empty_tick_box_is_an_answer_unless_all_is_empty():
    ticks = pd.DataFrame({name: np.where(NUMBERS[name] > 4, "Selected", "") for name in ASKED[1:]})
    frame = ticks.assign(age=NUMBERS["age"])
    new = pd.DataFrame([["", "", "", 30], ["Selected", "", "", None], ["", "", "", None]])
    new.columns = frame.columns
    tool = TypingTool().fit(frame, Y)
    assert (tool.predict(new) == -1).tolist() == [False, False, True]
    assert in_sql(tool, new) == tool.predict(new).tolist()
    only_ticks = TypingTool().fit(ticks, Y)
    assert only_ticks.predict(new).min() >= 0
    assert in_sql(only_ticks, new) == only_ticks.predict(new).tolist()
    with pytest.raises(ValueError, match=f"'{ASKED[1]}' holds 1, not 'Selected'"):
        tool.predict(frame.assign(**{ASKED[1]: (ticks[ASKED[1]] != "").astype(int)}))


@pytest.mark.parametrize("ordered", [False, True])
def test_codes_for_labels_are_refused(ordered):
    channel = pd.Categorical(X["channel"], ordered=ordered)
    tool = TypingTool(ASKED).fit(X.assign(channel=channel), Y)
    coded = X.assign(channel=channel.codes + 1)
    for model in (tool, Segmentation.from_json(tool.segmentation_.to_json())):
        with pytest.raises(ValueError, match=r"column 'channel' holds 1, 2.*labels for labels"):
            model.predict(coded)
    assert not check_new_data(tool, coded).ok
    assert set(in_sql(TypingTool(["channel"]).fit(X, Y), coded)) == {-1}


def test_labels_for_codes_are_refused():
    with pytest.raises(ValueError, match=f"column '{ASKED[1]}' holds 'Agree', not numbers"):
        TOOL.predict(X.assign(**{ASKED[1]: "Agree"}))
    cells = X[["age", "visits", "channel"]].to_numpy()
    tool = TypingTool([2]).fit(cells, Y)
    cells[:, 2] = 7
    with pytest.raises(ValueError, match="column 'x2' holds 7"):
        tool.predict(cells)


def test_an_honest_respondent_is_not_refused():
    skipped = TOOL.predict(X[ASKED].assign(channel=None))
    assert skipped.min() >= 0
    one = X[ASKED][:1].assign(channel="pigeon")
    few = X[ASKED].assign(channel=X["channel"].where(X.index >= 20, "pigeon"))
    for frame in (one, few):
        with pytest.warns(UserWarning, match="pigeon"):
            found = TOOL.predict(frame)
        assert_array_equal(found[:20], skipped[: len(frame)][:20])
        assert in_sql(TOOL, frame) == found.tolist()


@pytest.mark.parametrize("min_answers", [0, 0.5, 1.0])
def test_stored_accuracy_is_that_of_refitted_tools(min_answers):
    frame = X[ASKED].mask(np.random.default_rng(0).random((400, 4)) < 0.3)
    folds = KFold(4, shuffle=True, random_state=0)
    tool = typing_curve(frame, Y, cv=folds).classifier(4, min_answers=min_answers)
    predicted = cross_val_predict(clone(tool), frame, Y, cv=folds)
    stored = Segmentation.from_json(tool.segmentation_.to_json()).accuracy
    assert stored.overall == pytest.approx(np.mean(predicted == Y))
    assert_allclose(stored.recall, recall_score(Y, predicted, labels=range(4), average=None))
    refitted = clone(tool).fit(frame, Y)
    assert_allclose(refitted.coef_, tool.coef_, atol=1e-9)
    assert refitted.segmentation_.accuracy is None


def test_batches_and_shortening_equal_a_fit():
    options = {"log_units": {"age": 5.0}, "categorical_features": ["price_matters"]}
    questions = ["age", "price_matters", "channel"]
    whole = TypingTool(questions, **options).fit(X, Y)
    assert whole.term_names_[0] == "age (log)"
    batched = TypingTool(questions, **options)
    for part in (slice(150), slice(150, None)):
        batched.partial_fit(X[part], Y[part])
    shortened = TypingTool(**options).fit(X, Y).shortened(questions)
    assert shortened.get_params() == whole.get_params()
    for tool in (batched, shortened):
        assert_allclose(tool.predict_proba(X), whole.predict_proba(X), atol=1e-9)


def test_unassigned_rows_are_left_out_of_the_fit():
    labels = np.where(X["channel"] == X["channel"][0], -1, Y)
    kept = labels >= 0
    assert_allclose(
        TypingTool(ASKED).fit(X, labels).coef_, TypingTool(ASKED).fit(X[kept], Y[kept]).coef_
    )


@pytest.mark.parametrize(
    "options",
    [
        {"questions": []},
        {"questions": ["age", "age"]},
        {"questions": ["nothing"]},
        {"questions": "age"},
        {"min_answers": 99},
        {"min_answers": 1.5},
        {"min_answers": True},
        {"log_units": {"channel": 1}},
        {"log_units": {"age": 0}},
    ],
    ids=str,
)
def test_bad_parameters(options):
    tool = TypingTool(**options)
    with pytest.raises(ValueError, match=next(iter(options))):
        tool.fit(X, Y)
    assert not hasattr(tool, "segmentation_")


@pytest.mark.parametrize("names", [np.arange(4), np.array(list("abcd"), object)])
def test_unassigned_rows_are_left_out_of_scores_and_tables_as_of_the_fit(names):
    labels = names[Y]
    labels[:30] = -1
    tool, rest = TypingTool(ASKED).fit(X, labels), (X[30:], labels[30:])
    plain = TypingTool(ASKED).fit(*rest)
    assert tool.score(X, labels) == pytest.approx(plain.score(*rest))
    for leave_one_out in (False, True):
        assert_allclose(
            tool.classification_results(X, labels, leave_one_out=leave_one_out).counts,
            plain.classification_results(*rest, leave_one_out=leave_one_out).counts,
        )
    assert "leave_one_out" in tool.summary(X, labels)
    assert len(tool.casewise(X, labels)) == len(X)


def test_a_shorter_tool_follows_the_fit_and_not_later_settings():
    units = {"annual_spend": 100}
    tool = TypingTool(["annual_spend", "age"], log_units=units).fit(X, Y)
    tool.set_params(questions=["age", "annual_spend"], log_units=None, priors="equal")
    expected = TypingTool(["annual_spend"], log_units=units).fit(X, Y)
    assert_allclose(tool.shortened(["annual_spend"]).predict_proba(X), expected.predict_proba(X))


def test_a_shorter_tool_keeps_the_names_of_questions_given_by_position():
    tool = TypingTool([2, "visits", 0]).fit(X, Y).shortened(["visits", 2])
    assert tool.feature_names_in_.tolist() == ["visits", "age"]


@pytest.mark.parametrize("change", [{"log_units": {"age": 1}}, {"questions": ["visits", "age"]}])
def test_batches_must_have_the_same_terms(change):
    tool = TypingTool(["age", "visits"]).fit(X, Y).set_params(**change)
    with pytest.raises(ValueError, match="cannot change between batches"):
        tool.partial_fit(X, Y)


def test_a_batch_may_have_no_weight():
    tool = TypingTool(ASKED).fit(X, Y).partial_fit(X, Y, sample_weight=np.zeros(len(X)))
    assert_array_equal(tool.class_sizes_, np.bincount(Y))


def test_a_mask_is_not_taken_for_positions():
    with pytest.raises(ValueError, match="questions must list"):
        TypingTool([True, True]).fit(X[["age", "visits"]], Y)
