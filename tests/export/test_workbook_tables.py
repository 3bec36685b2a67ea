"""The workbook that every Excel export opens. openpyxl reads it back."""

import sys

import numpy as np
import openpyxl
import pytest

from sklearn_segment._tables import Table
from sklearn_segment._tables.workbook import open_workbook


def written(path, *tables):
    with open_workbook(path) as book:
        book.write_tables(book.sheet("Tables"), tables)
    return openpyxl.load_workbook(path)["Tables"]


@pytest.mark.parametrize(
    "text", ["=1+1", "{=1+1}", "+44 20", "007", "https://example.org", "<r>a & b</r>", "Zürich"]
)
def test_text_stays_text(tmp_path, text):
    sheet = written(tmp_path / "a.xlsx", Table(text, {text: [text]}, note=text))
    for cell in sheet["A"][:4]:
        assert (cell.value, cell.data_type, cell.hyperlink) == (text, "s", None)


def test_numbers_keep_their_precision_and_are_shown_as_printed(tmp_path):
    columns = {"year": [2020, 2021], "n": [1200, 3], "mean": [1 / 3, np.nan], "F": [np.inf, 2e-7]}
    sheet = written(tmp_path / "a.xlsx", Table("One", columns), Table("Two", {"x": [1]}))
    assert [cell.value for cell in sheet[3]] == ["2020", 1200, 1 / 3, "inf"]
    assert [cell.value for cell in sheet[4]] == ["2021", 3, None, 2e-7]
    assert [sheet[at].number_format for at in ("B3", "C3", "D4")] == [
        *("#,##0", "#,##0.000", "0.00E+00")
    ]
    assert sheet["A6"].value == "Two"


def test_an_error_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "a.xlsx"
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match="16,385 columns, does not fit"):
        written(path, Table("Wide", {str(j): [] for j in range(16_385)}))
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_a_bad_path_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"must end in '\.xlsx'"):
        written(tmp_path / "a.xls")
    with pytest.raises(FileNotFoundError, match="absent"):
        written(tmp_path / "absent" / "a.xlsx")


def test_the_extra_is_named_where_it_is_not_installed(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    with pytest.raises(ImportError, match=r"sklearn-segment\[excel\]"):
        written(tmp_path / "a.xlsx")
