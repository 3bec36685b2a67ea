"""Third-party tables that we may not ship, read in place from the folder SKLEARN_SEGMENT_DATA."""

import os
from pathlib import Path

import pandas as pd

DATA = Path(os.environ.get("SKLEARN_SEGMENT_DATA", Path(__file__).parents[2] / "shared" / "data"))


def tables(group):
    """Return the tables of "labelled", "shapes" or "surveys" by name; none if they are absent."""
    paths = sorted((DATA / "corpus" / group).glob("*.csv.gz"))
    return {path.name.removesuffix(".csv.gz"): pd.read_csv(path) for path in paths}


def with_classes(group):
    """Return each table that has two classes or more, as its columns and its classes."""
    return {
        name: (table.drop(columns="label"), pd.factorize(table["label"])[0])
        for name, table in tables(group).items()
        if table["label"].nunique() > 1
    }


def rfm(as_of="2011-12-10"):
    """Return the recency, frequency and spend of an online retailer's customers."""
    table = pd.read_csv(DATA / "retail_rfm_by_month.csv.gz")
    return table.loc[table["as_of"] == as_of, ["recency", "frequency", "monetary"]]


def surveys():
    """Return the survey and customer tables, which have no known classes."""
    found = tables("surveys")
    return found | {"rfm": rfm()} if found else {}
