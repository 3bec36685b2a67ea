"""The columns, the length and the probabilities of `to_sql_query`, and rows with gaps."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.exports import mixed_table
from sklearn_segment import (
    FisherDiscriminant,
    LatentClassAnalysis,
    ThresholdClustering,
    TwoStepBIRCH,
    WardKMeansTwoStage,
)
from sklearn_segment.export import to_sql_query
from sklearn_segment.inspection import typing_curve
from tests.segmentation.pipelines import customers

X, y = customers(200, 0)
MODEL = TwoStepBIRCH(4).fit(X.drop(columns="id")).segmentation_
ADDED = ["segment", "segment_name", "segment_probability"]
DIALECTS = [None, "postgres", "mysql", "sqlite", "duckdb", "spark", "bigquery", "snowflake", "tsql"]


def test_it_keeps_the_columns_of_the_table_and_adds_no_helper(database):
    clashing = ["raw1", "x1", "z1", "score_0", "segment1", "own_columns", "t", "s1", "value"]
    table = X.assign(**dict.fromkeys(clashing, 7))
    database.load(table)
    standard = [None] * (database.dialect in ("sqlite", "postgres"))
    for dialect in (database.dialect, *standard):
        found = database.by_query(MODEL, dialect=dialect)
        assert list(found) == [*table, "position", *["segment_order"] * (not dialect), *ADDED]
        assert found["id"].tolist() == X["id"].tolist()
        assert (found[clashing] == 7).all(axis=None)
        assert found["segment"].tolist() == MODEL.predict(X).tolist()


def test_probabilities_of_merged_segments_add_up(database):
    merged, new = MODEL.merge([0, 2]), X.assign(spend=X["spend"].mask(X.index == 0, 1e101))
    database.load(new)
    found = database.by_query(merged, output="Kind", probabilities=True)
    each = found[[f"Kind_probability_{i}" for i in range(3)]].astype(float)
    np.testing.assert_allclose(each[1:], merged.predict_proba(new[1:]), atol=1e-9)
    assert found.iloc[0, -6:].tolist() == [None] * 6


def test_a_model_without_probabilities_adds_two_columns(database):
    database.load(X[["spend"]])
    found = database.by_query(WardKMeansTwoStage(2).fit(X[["spend"]]))
    assert list(found) == ["spend", "position", *ADDED[:2]]


@pytest.mark.parametrize("database", ["sqlite", "duckdb", "postgres", "mysql"], indirect=True)
def test_a_view_of_a_table_in_a_schema(database):
    database.load(X)
    current = {"sqlite": "'main'", "mysql": "DATABASE()"}.get(database.dialect, "CURRENT_SCHEMA()")
    schema = database.run(f"SELECT {current}").iloc[0, 0]
    query = to_sql_query(MODEL, f"{schema}.t", dialect=database.dialect)
    assert query == to_sql_query(MODEL, [schema, "t"], dialect=database.dialect)
    database.run(f"CREATE VIEW scored AS {query}")
    found = database.run("SELECT position FROM scored WHERE segment = 1")["position"]
    database.run("DROP VIEW scored")
    assert sorted(found) == np.flatnonzero(MODEL.predict(X) == 1).tolist()


def correlated(n_columns, seed=0):
    """Return a complete table of correlated numbers, its three groups, and a copy with gaps."""
    rng, groups = np.random.default_rng(seed), np.repeat([0, 1, 2], [70, 90, 80])
    noise = rng.normal(size=(240, n_columns)) + rng.normal(size=(240, 1))
    table = pd.DataFrame(noise + rng.normal(size=(3, n_columns))[groups]).add_prefix("x")
    return table, groups, table.mask(rng.random(table.shape) < np.linspace(0, 1, 240)[:, None] ** 2)


@pytest.mark.parametrize(
    "model",
    [
        FisherDiscriminant(),
        FisherDiscriminant(covariance="separate"),
        LatentClassAnalysis(3, covariance="tied", n_init=1, tol=1e-3),
        LatentClassAnalysis(3, covariance="full", n_init=1, tol=1e-3),
        ThresholdClustering(n_clusters=3, metric="mahalanobis", coverage=0.9, method="parallel"),
    ],
    ids=["fisher", "separate", "tied", "full", "mahalanobis"],
)
def test_gaps_among_correlated_columns(database, model):
    table, groups, new = correlated(6)
    segmentation = model.fit(table, groups).segmentation_
    expected = segmentation.predict(new).tolist()
    database.load(new)
    found = database.by_query(segmentation)
    assert found["segment"].tolist() == expected
    assert database.by_expression(segmentation) == expected
    if "segment_probability" in found:
        highest = segmentation.predict_proba(new).max(axis=1)[found["segment"] >= 0]
        np.testing.assert_allclose(found["segment_probability"].dropna().tolist(), highest, 1e-8)


@cache
def tool_of_six_questions():
    rng, groups = np.random.default_rng(0), np.arange(400) % 4
    codes = (groups[:, None] * rng.integers(1, 4, 6) + rng.integers(3, size=(400, 6))) % 5
    table = pd.DataFrame(np.array(list("abcde"))[codes]).add_prefix("q")
    new = table[:60].mask(rng.random((60, 6)) < 0.3)
    return typing_curve(table, groups, forced_features=list(table)).classifier(6), new


def test_a_typing_tool_scores_those_who_skip_a_question(database):
    tool, new = tool_of_six_questions()
    database.load(new)
    assert database.by_query(tool)["segment"].tolist() == tool.predict(new).tolist()
    if database.dialect == "sqlite":
        assert database.by_expression(tool, dialect=None) == tool.predict(new).tolist()


@pytest.mark.parametrize("database", ["sqlite", "duckdb", "postgres"], indirect=True)
@pytest.mark.parametrize("n_questions", [4, 10])
def test_with_no_dialect_a_typing_tool_scores_any_skips(database, n_questions):
    table, groups, new = correlated(n_questions)
    tool = typing_curve(table, groups, forced_features=list(table)).classifier(n_questions)
    database.load(new)
    assert database.by_expression(tool, dialect=None) == tool.predict(new).tolist()


CORRELATED = [
    FisherDiscriminant(),
    FisherDiscriminant(covariance="separate"),
    LatentClassAnalysis(3, covariance="tied", n_init=1, tol=1e-3),
    ThresholdClustering(n_clusters=3, metric="mahalanobis", coverage=0.9, method="parallel"),
]


@pytest.mark.filterwarnings("ignore:.*left out of the fit")
@pytest.mark.parametrize("model", CORRELATED, ids=["fisher", "separate", "tied", "mahalanobis"])
def test_a_wide_model_scores_the_gaps_that_its_fit_saw(database, model):
    table, groups, new = correlated(24)
    lacking = ["x2", "x9", "x23"]
    table.loc[::20, lacking] = np.nan
    model, new = clone(model).fit(table, groups), table.assign(**new[lacking])[::4].copy()
    expected = model.predict(new).tolist()
    new.iloc[0, 0], expected[0] = np.nan, None  # no training row lacked that column
    database.load(new)
    assert database.by_query(model)["segment"].tolist() == expected
    if database.dialect == "sqlite":
        assert database.by_expression(model, dialect=None) == expected


@pytest.mark.filterwarnings("ignore:.*left out of the fit")
def test_gaps_in_any_of_many_columns(database):
    table, groups, new = correlated(28 if database.dialect == "spark" else 50)
    gaps = np.eye(*table.shape, dtype=bool)
    model, new = FisherDiscriminant().fit(table.mask(gaps), groups), new[::8]
    database.load(new)
    assert database.by_query(model)["segment"].tolist() == model.predict(new).tolist()


@pytest.mark.filterwarnings("ignore:.*left out of the fit")
def test_spark_gets_fewer_steps_than_other_databases():
    table, groups, _ = correlated(36)
    model = FisherDiscriminant().fit(table.mask(np.eye(*table.shape, dtype=bool)), groups)
    assert "step40 AS" in to_sql_query(model, "t", dialect="duckdb")
    with pytest.warns(UserWarning, match="SimpleImputer"):
        assert "step35 AS" not in to_sql_query(model, "t", dialect="spark")


@pytest.mark.filterwarnings("ignore:.*left out of the fit")
@pytest.mark.parametrize("database", ["sqlite", "mysql", "spark"], indirect=True)
@pytest.mark.parametrize(("model", "n_columns"), [(CORRELATED[0], 70), (CORRELATED[3], 40)])
def test_expected_gaps_that_no_database_has_room_for_are_warned_of(database, model, n_columns):
    table, groups, new = correlated(n_columns)
    table.iloc[0, 1:] = table.iloc[1, 0] = np.nan
    model = clone(model).fit(table, groups)
    database.load(new := new[:60])
    with pytest.warns(UserWarning, match="SimpleImputer"):
        found = database.by_query(model)["segment"]
    assert found.tolist() == np.where(new.isna().any(axis=1), None, model.predict(new)).tolist()


@pytest.mark.parametrize("database", ["sqlite", "duckdb", "postgres"], indirect=True)
def test_with_no_dialect_a_narrow_discriminant_scores_any_gaps(database):
    table, groups, new = correlated(4)
    model = FisherDiscriminant().fit(table, groups)
    database.load(new)
    assert database.by_expression(model, dialect=None) == model.predict(new).tolist()


@pytest.mark.parametrize(("n_columns", "dialect"), [(30, "sqlite"), (9, None)])
@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_gaps_that_are_not_worked_out_give_null(database, n_columns, dialect):
    table, groups, new = correlated(n_columns)
    model = FisherDiscriminant().fit(table, groups)
    database.load(new)
    expected = np.where(new.isna().any(axis=1), None, model.predict(new))
    assert database.by_expression(model, dialect=dialect) == expected.tolist()


def length(model, n_columns, n_segments):
    table, _ = mixed_table(600, n_columns, n_segments)
    return len(to_sql_query(model(n_segments).fit(table), "customers", dialect="duckdb"))


@pytest.mark.parametrize(
    "model",
    [
        TwoStepBIRCH(6),
        TwoStepBIRCH(6, method="spss"),
        LatentClassAnalysis(6, n_init=1),
        FisherDiscriminant(),
        make_pipeline(
            make_column_transformer(
                (StandardScaler(), slice(12)), remainder=OneHotEncoder(sparse_output=False)
            ),
            WardKMeansTwoStage(6),
        ),
    ],
    ids=["refined", "spss", "latent", "fisher", "one-hot"],
)
def test_twenty_mixed_columns_and_six_segments_are_short(model):
    model.fit(*mixed_table(600))
    lengths = {name: len(to_sql_query(model, "customers", dialect=name)) for name in DIALECTS}
    assert max(lengths.values()) < 19_000, lengths


def test_a_skipped_answer_adds_nothing_to_a_score(database):
    table, _ = mixed_table(300, 5, 3)
    model = LatentClassAnalysis(3, n_init=1).fit(table := table.iloc[:, 2:])
    database.load(new := table.assign(question_0=table["question_0"].mask(table.index % 3 == 1)))
    found = database.by_query(model)["segment_probability"].tolist()
    np.testing.assert_allclose(found, model.predict_proba(new).max(axis=1), 1e-8)


@pytest.mark.parametrize("fill", [None, "most_frequent", "constant"])
def test_one_hot_columns_are_looked_up(score, fill):
    table, _ = mixed_table(200, 5, 3)
    table = table.iloc[:, 3:].astype(object)
    steps = [SimpleImputer(strategy=fill)] if fill else []
    steps += [OneHotEncoder(handle_unknown="ignore", sparse_output=False), StandardScaler()]
    model = make_pipeline(*steps, WardKMeansTwoStage(4)).fit(table)
    new = table.mask(np.arange(400).reshape(200, 2) % 7 == 0).replace("west", "unseen")
    assert score(model, new) == model.predict(new).tolist()
    assert "POWER" not in to_sql_query(model, "t")


@pytest.mark.parametrize("database", ["sqlite", "duckdb", "postgres"], indirect=True)
def test_with_no_dialect_one_column_holds_the_segment_and_its_probability(database):
    tool = typing_curve(X[["spend", "visits"]], y + 1).classifier(2)
    new = X.assign(spend=X["spend"].mask(X.index == 0, 1e101))
    new.loc[1, ["spend", "visits"]] = np.nan
    database.load(new)
    found = database.by_query(tool, dialect=None, probabilities=True)
    assert found.loc[:1, ADDED].to_numpy().tolist() == [[None] * 3, [-1, None, None]]
    found, expected = found[2:], tool.predict_proba(new[2:])
    assert found["segment"].tolist() == tool.predict(new[2:]).tolist()
    assert found["segment_name"].tolist() == tool.segmentation_.predict_names(new[2:]).tolist()
    np.testing.assert_allclose(found["segment_probability"].tolist(), expected.max(axis=1), 1e-8)
    np.testing.assert_allclose(found["segment_probability_1"].tolist(), expected[:, 0], atol=1e-9)
    order = expected.argmax(axis=1) + 1 - expected.max(axis=1)
    np.testing.assert_allclose(found["segment_order"].tolist(), order, atol=1e-8)


def test_length_is_linear():
    def spss(n_segments):
        return TwoStepBIRCH(n_segments, method="spss")

    base = length(spss, 10, 5)
    assert length(spss, 40, 5) < 4 * base
    assert length(spss, 10, 20) < 4 * base


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("", {}, "table must be a name"),
        ("sales.", {}, "table must be a name"),
        (X, {}, "table must be a name"),
        ("t", {"output": ""}, "output must be a name"),
        ("t", {"output": "Spend"}, "reads a column named 'spend'"),
        ("t", {"dialect": "oracle"}, "dialect must be None or one of 'bigquery'"),
        ("t", {"probabilities": True}, "no probabilities"),
    ],
)
def test_errors(table, options, message):
    with pytest.raises(ValueError, match=message):
        to_sql_query(WardKMeansTwoStage(2).fit(X[["spend"]]), table, **options)
