"""Excel workbooks in the house style, in which text is never taken for a formula or a link."""

import io
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Real
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from sklearn_segment._tables.cells import column_text, display_width
from sklearn_segment._tables.table import Table

if TYPE_CHECKING:
    from xlsxwriter import Workbook
    from xlsxwriter.format import Format
    from xlsxwriter.worksheet import Worksheet

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384  # of an Excel sheet
LINE_HEIGHT = 15  # points, for the default font
_NARROWEST, _WIDEST = 10, 48  # of a table's columns, in characters; longer text is wrapped

_UNITS = {"%": "%", "M": ',,"M"', "B": ',,,"B"', "T": ',,,,"T"'}
STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 16, "font_color": "#0B4F79"},
    "heading": {"bold": True, "font_size": 12, "font_color": "#0B4F79"},
    "header": {"bold": True, "font_color": "#FFFFFF", "bg_color": "#0B4F79", "text_wrap": True},
    "cell": {"bottom": 1, "bottom_color": "#D8DDE2"},
    "note": {"font_color": "#56616B"},
    "text": {"align": "left", "text_wrap": True},
    "input": {"bg_color": "#FFFBE6", "border": 1, "border_color": "#D8DDE2", "locked": False},
    "result": {"bg_color": "#EEF4F9"},
    "high": {"bg_color": "#D6E9F5"},
    "low": {"bg_color": "#FCE3CF"},
    "problem": {"font_color": "#9A3F00"},
}


class Book:
    """An open workbook. Its sheets are XlsxWriter's; `open_workbook` makes and saves it."""

    def __init__(self, workbook: "Workbook") -> None:
        self.workbook = workbook
        self._formats: dict[frozenset[tuple[str, Any]], Format] = {}

    def style(self, *names: str, **properties: Any) -> "Format":
        """Return the format of some `STYLES` and further properties, of which the later win."""
        merged = {key: value for name in names for key, value in STYLES[name].items()} | properties
        key = frozenset(merged.items())
        if key not in self._formats:
            self._formats[key] = self.workbook.add_format(merged)
        return self._formats[key]

    def sheet(self, name: str) -> "Worksheet":
        """Add a sheet without gridlines that prints one page wide. The name is ours, no user's."""
        sheet = self.workbook.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        return sheet

    def write_paragraph(
        self, sheet: "Worksheet", row: int, text: str, widths: list[float], *styles: str
    ) -> None:
        """Write wrapped text across the first columns, which are at least two and this wide."""
        style = self.style("text", *styles, valign="top")
        sheet.merge_range(row, 0, row, len(widths) - 1, text, style)
        sheet.set_row(row, height([text], [sum(widths)]))

    def write_tables(self, sheet: "Worksheet", tables: Iterable[Table], row: int = 0) -> int:
        """Write tables one below another, set the columns' widths, and return the next free row.

        Numbers keep their full precision, and are shown much as the table prints them.
        """
        tables = list(tables)
        widths = _widths(tables)
        for table in tables:
            if row + len(table) + 3 > MAX_ROWS or len(table.columns) > MAX_COLUMNS:
                raise ValueError(
                    f"The table {table.title!r}, of {len(table):,} rows and "
                    f"{len(table.columns):,} columns, does not fit on an Excel sheet."
                )
            sheet.write_string(row, 0, table.title, self.style("heading"))
            self._write_table(sheet, table, row + 1, widths)
            row += len(table) + 2
            if table.note:
                self.write_paragraph(sheet, row, table.note, widths[:8], "note")
                row += 1
            row += 1
        for j, width in enumerate(widths):
            sheet.set_column(j, j, width)
        return row

    def _write_table(self, sheet: "Worksheet", table: Table, row: int, widths: list[float]) -> None:
        shown = []
        columns = zip(table.columns.items(), table.are_text(), strict=True)
        for j, ((header, values), is_text) in enumerate(columns):
            side = "left" if is_text else "right"
            sheet.write_string(row, j, header, self.style("header", align=side))
            texts = column_text(header, values, is_text)
            shown.append([header, *texts])
            for i, (value, text) in enumerate(zip(values.tolist(), texts, strict=True), row + 1):
                if not is_text and _is_number(value):
                    style = self.style("cell", num_format=_column_format(header, text))
                    sheet.write_number(i, j, value, style)
                else:
                    sheet.write(i, j, text, self.style("cell", "text", align=side))
        for i, line in enumerate(zip(*shown, strict=True), row):
            sheet.set_row(i, height(line, (width - 2 for width in widths)))  # words wrap early


@contextmanager
def open_workbook(path: str | PathLike[str]) -> Iterator[Book]:
    """Give a `Book` to fill, and save it at the end. After an error, `path` is as it was."""
    try:
        from xlsxwriter import Workbook
    except ImportError as error:
        raise ImportError(
            "Writing a workbook needs XlsxWriter: pip install 'sklearn-segment[excel]'."
        ) from error

    target, content = Path(path), io.BytesIO()
    if target.suffix.lower() != ".xlsx":
        raise ValueError(f"path must end in '.xlsx', or Excel will not open it; got {str(path)!r}.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"The folder of path, {str(target.parent)!r}, does not exist.")
    options = {
        "in_memory": True,
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "strings_to_numbers": False,
        "default_format_properties": {"valign": "vcenter"},
    }
    workbook = Workbook(content, options)
    yield Book(workbook)
    workbook.close()
    with TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, target.name)
        draft.write_bytes(content.getvalue())
        draft.replace(target)


def column_letters(column: int) -> str:
    """Return "A" for column 0, and so on."""
    earlier, last = divmod(column, 26)
    return (column_letters(earlier - 1) if earlier else "") + chr(ord("A") + last)


def height(texts: Iterable[str], widths: Iterable[float]) -> float:
    """Return the height of a row that shows each text, wrapped in a column of its width."""
    lines = (
        sum(math.ceil(display_width(line) / width) or 1 for line in text.split("\n"))
        for text, width in zip(texts, widths, strict=False)
    )
    return LINE_HEIGHT * max(lines, default=1) + 4


def _widths(tables: list[Table]) -> list[float]:
    """Return the width of each column that some tables share, for two columns at least."""
    widths: list[float] = [_NARROWEST] * max([2, *(len(table.columns) for table in tables)])
    for table in tables:
        for j, (header, values) in enumerate(table.columns.items()):
            longest = max(map(display_width, [*header.split(), *column_text(header, values), ""]))
            on_two_lines = display_width(header) / 2 + 2
            widths[j] = min(max(widths[j], longest + 3, on_two_lines), _WIDEST)
    return widths


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and np.isfinite(float(value))


def format_like(text: str, *, thousands: bool = False) -> str:
    """Return the Excel format that shows a figure as `text` does, or always with `thousands`."""
    if text[0] in "<>":
        return f'"{text}"'
    if "e" in text:
        return "0.00E+00"
    digits, unit = (text[:-1], text[-1]) if text[-1] in _UNITS else (text, "")
    whole, point, decimals = digits.partition(".")
    start = "#,##0" if thousands or "," in whole else "0"
    return start + point + "0" * len(decimals) + _UNITS.get(unit, "")


def _column_format(header: str, text: str) -> str:
    """Return the format of a table's cell. Percentages get one decimal, and p-values three."""
    if header.endswith("%"):
        return "0.0"
    if text.startswith("<"):
        return '[<0.001]"<0.001";0.000'
    return format_like(text, thousands=True)
