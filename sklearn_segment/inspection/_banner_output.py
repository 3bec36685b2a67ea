"""The lines of a banner table, and their layout in HTML and on a sheet."""

from collections.abc import Iterable, Iterator
from html import escape
from itertools import groupby
from typing import NamedTuple

from sklearn_segment._tables.cells import display_width
from sklearn_segment._tables.workbook import (
    MAX_COLUMNS,
    MAX_ROWS,
    STYLES,
    Book,
    format_like,
    height,
)

_ARROWS, _SIDES = {1: "▲", 0: "", -1: "▼"}, {1: ("high",), 0: (), -1: ("low",)}
_LABEL_WIDTH, _FIGURE_WIDTH, _MARK_WIDTH = 52, 9, 6  # in characters, at least


class Cell(NamedTuple):
    """One figure of a banner. A share's `value` is in percent, and `sign` is against the rest."""

    value: float
    text: str
    flag: str = ""
    letters: str = ""
    sign: int = 0

    @property
    def marks(self) -> str:
        """What stands beside the figure."""
        return " ".join(filter(None, [_ARROWS[self.sign], self.letters, self.text and self.flag]))


class Line(NamedTuple):
    """One line of a banner, with the total's cell first."""

    question: str
    answer: str
    kind: str
    cells: list[Cell]


def _rows(lines: list[Line]) -> Iterator[tuple[str, Line | None, bool]]:
    """Yield each row's label, its line or None for a heading, and whether it opens a question."""
    for question, group in groupby(lines, lambda line: line.question):
        first, *others = group
        if not others and first.answer in ("Yes", "Mean", "Base"):
            yield question + " (mean)" * (first.kind == "mean"), first, True
        else:
            yield question, None, True
            yield from ((line.answer, line, False) for line in (first, *others))


def _cell_html(cell: Cell) -> str:
    side = "".join(_SIDES[cell.sign])
    fill = f";background:{STYLES[side]['bg_color']};color:#000" if side else ""
    marks = f' <small class="letters">{cell.marks}</small>' if cell.marks else ""
    return (
        f'<td class="{"untested" if cell.flag == "**" else side}" '
        f'style="text-align:center;white-space:nowrap{fill}">{escape(cell.text)}{marks}</td>'
    )


def banner_html(
    headers: list[str], letters: list[str], lines: list[Line], notes: Iterable[str]
) -> str:
    """Return a banner as an HTML fragment."""
    head = "".join(
        f'<th scope="col" style="text-align:center">{escape(name)}<br>{letter}</th>'
        for name, letter in zip(headers, letters, strict=True)
    )
    body = []
    for label, line, opens in _rows(lines):
        style = "text-align:left" + ("" if opens else ";font-weight:normal;padding-left:1.5em")
        span = "" if line else f' colspan="{1 + len(headers)}"'
        body.append(
            f'<tr class="{line.kind if line else "question"}">'
            f'<th scope="row"{span} style="{style}">{escape(label)}</th>'
            f"{''.join(map(_cell_html, line.cells if line else []))}</tr>"
        )
    key = "".join(f'<p class="note"><small>{escape(note)}</small></p>' for note in notes)
    return (
        f'<div class="table banner"><table><thead><tr><td></td>{head}</tr></thead>'
        f"<tbody>{''.join(body)}</tbody></table>{key}</div>"
    )


def write_banner(
    book: Book, headers: list[str], letters: list[str], lines: list[Line], notes: Iterable[str]
) -> None:
    """Add a sheet on which each segment has a column of numbers and one of marks."""
    if 2 * len(headers) >= MAX_COLUMNS or 2 * len(lines) >= MAX_ROWS:
        raise ValueError(
            f"A banner of {len(headers) - 1:,} segments and {len(lines):,} lines does not fit on "
            "an Excel sheet. Merge segments, or leave out columns."
        )
    sheet, cells = book.sheet("Banner"), [cell for line in lines for cell in line.cells]
    longest_word = max(display_width(word) for name in headers for word in name.split() or [""])
    mark = max(_MARK_WIDTH, *(1.3 * len(cell.marks) + 1 for cell in cells))
    figure = max(_FIGURE_WIDTH, longest_word + 3 - mark, *(len(cell.text) + 2 for cell in cells))
    widths = [_LABEL_WIDTH, *[figure, mark] * len(headers)]
    for column, width in enumerate(widths):
        sheet.set_column(column, column, width)
    header = book.style("header", align="center")
    for row, texts in enumerate([headers, letters]):
        sheet.write_blank(row, 0, None, header)
        for j, text in enumerate(texts):
            sheet.merge_range(row, 1 + 2 * j, row, 2 + 2 * j, text, header)
    sheet.set_row(0, height(headers, [0.8 * (figure + mark)] * len(headers)))
    sheet.freeze_panes(2, 1)
    sheet.repeat_rows(0, 1)
    for row, (label, line, opens) in enumerate(_rows(lines), 2):
        if line is None:
            style = book.style("text", "result", bold=True)
            sheet.merge_range(row, 0, row, len(widths) - 1, label, style)
            sheet.set_row(row, height([label], [0.9 * sum(widths)]))
            continue
        look = ("cell", "note") if line.kind == "base" else ("cell",)
        is_bold = line.kind in ("net", "mean") and not opens
        style = book.style(*look, "text", bold=opens or is_bold, indent=0 if opens else 1)
        sheet.write_string(row, 0, label, style)
        sheet.set_row(row, height([label], [0.9 * _LABEL_WIDTH]))
        for j, cell in enumerate(line.cells):
            names = (*look, *_SIDES[cell.sign], *["note"] * (cell.flag == "**"))
            if cell.text:
                value = cell.value / 100 if line.kind in ("share", "net") else cell.value
                style = book.style(*names, bold=is_bold, num_format=format_like(cell.text))
                sheet.write_number(row, 1 + 2 * j, value, style)
            else:
                sheet.write_blank(row, 1 + 2 * j, None, book.style(*names))
            sheet.write(row, 2 + 2 * j, cell.marks, book.style(*names, font_size=9, align="left"))
    for below, note in enumerate(notes, row + 2):
        book.write_paragraph(sheet, below, note, widths[:11], "note")
