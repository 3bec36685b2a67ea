"""What cannot be exported, and cells that only one database can hold."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

from sklearn_segment import (
    FisherDiscriminant,
    TwoStepBIRCH,
    WardKMeansTwoStage,
)
from sklearn_segment.export import to_sql
from tests.helpers import three_groups

X, y = three_groups(30)
MODELS = [FisherDiscriminant(), WardKMeansTwoStage(), TwoStepBIRCH()]


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        (KMeans(2), {}, TypeError, "got KMeans"),
        (make_pipeline(Normalizer(), TwoStepBIRCH()), {}, TypeError, "step Normalizer"),
        (
            make_pipeline(StandardScaler(), TwoStepBIRCH(categorical_features=[0])),
            {},
            ValueError,
            "categories that were scaled",
        ),
        (TwoStepBIRCH(), {"feature_names": ["a"]}, ValueError, "must have 2 names"),
        (TwoStepBIRCH(), {"feature_names": "ab"}, TypeError, "list of names"),
        (TwoStepBIRCH(), {"feature_names": ["a", "b\0"]}, ValueError, "NUL"),
    ],
)
def test_errors(model, options, error, message):
    with pytest.raises(error, match=message):
        to_sql(clone(model).fit(X), **options)


def test_not_fitted():
    with pytest.raises(NotFittedError):
        to_sql(TwoStepBIRCH())


@pytest.mark.parametrize("model", MODELS)
def test_nan_in_duckdb_is_missing(model):
    model = clone(model).fit(X, y)
    expected = model.predict([[np.nan, 10]])[0]
    with pytest.importorskip("duckdb").connect() as database:
        query = f"SELECT {to_sql(model)} FROM (SELECT 'NaN'::DOUBLE AS x0, 10 AS x1)"
        assert database.execute(query).fetchall() == [(expected,)]


def in_sqlite(model, column_type, cells):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t (x0 {column_type})")
        database.executemany("INSERT INTO t VALUES (?)", [(cell,) for cell in cells])
        return [label for (label,) in database.execute(f"SELECT {to_sql(model)} FROM t")]


@pytest.mark.parametrize("column_type", ["REAL", "TEXT"])
@pytest.mark.parametrize("model", MODELS)
def test_text_in_sqlite_is_not_read_as_zero(model, column_type):
    model = clone(model).fit(X[:, :1], y)
    expected = [None, None, model.predict([[10]])[0]]
    assert in_sqlite(model, column_type, ["n/a", "1,5", "10"]) == expected


def test_a_blank_in_sqlite_is_not_the_level_zero():
    model = TwoStepBIRCH(3, categorical_features=["x0"]).fit(pd.DataFrame({"x0": y}))
    assert in_sqlite(model, "INTEGER", ["", 0]) == [-1, model.labels_[0]]
