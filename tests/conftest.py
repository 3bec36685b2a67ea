"""Fixtures that tests of every part share."""

import os
from pathlib import Path

import pandas as pd
import pytest

DATA = Path(os.environ.get("SKLEARN_SEGMENT_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data_file():
    """Give the path of a third-party file, which we may not ship; skip where it is absent."""

    def find(name):
        if not (DATA / name).exists():
            pytest.skip(f"{name} is not in SKLEARN_SEGMENT_DATA")
        return DATA / name

    return find


@pytest.fixture(scope="session")
def published(data_file):
    """Read a third-party table by the stem of its name."""
    return lambda name: pd.read_csv(data_file(f"{name}.csv"))


@pytest.fixture(scope="session")
def corpus(data_file):
    """Read a table of the corpus, such as "surveys/bfi"."""
    return lambda name: pd.read_csv(data_file(f"corpus/{name}.csv.gz"))
