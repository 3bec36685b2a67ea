"""Read a row's cells in SQL as `predict` does, whatever types the table gives its columns.

The model does not know those types, so each reading takes numbers, booleans and text alike.
"""

import string
import unicodedata
from collections.abc import Iterable
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from sklearn_segment._input.columns import Column
from sklearn_segment._input.mixed import Schema
from sklearn_segment._input.numeric import LARGEST
from sklearn_segment._input.text import fold, parses
from sklearn_segment._model import expression as ex
from sklearn_segment._model.expression import Expression
from sklearn_segment._model.segmentation import Segmentation
from sklearn_segment._model.steps import evaluate
from sklearn_segment.export._dialects import Dialect

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_WHOLE_ENDINGS = "", ".0", ".00"  # of a whole number as text
_WHOLE_DOUBLES = 2**53  # beyond this, a double stands for several integers


def _written(kind: str, sql: str, *args: Expression) -> Expression:
    """Return SQL, or a template for `args`, as a "double", "code", "cell" or "condition"."""
    return Expression(kind, args, sql)


def two_valued_columns(segmentation: Segmentation) -> set[int]:
    """Return the user's columns that held only 0 and 1 in the fit, as booleans do.

    That is tested where the rule reads them, after any steps.
    """
    training, total = segmentation.training, segmentation.groups.total()
    outputs, _ = segmentation.column_formulas()
    numbers = compress(outputs, ~training.schema.is_categorical)
    found = set()
    for j, x in zip(range(total.mean.shape[1]), numbers, strict=False):
        readers = {node.op for node in ex.in_order(x) if node.op in ex.READERS}
        if len(columns := ex.columns_of(x)) == 1 and readers <= {"number", "blank"}:
            a, b = evaluate([x], {columns[0]: Column("", np.array([0.0, 1.0]))}, 2)[:, 0]
            if total.holds_only(a, b)[0, j]:
                found.update(columns)
    return found


def _number_of(level: Any, *, or_text: bool) -> float | None:
    """Return the number that a level is, or whose text it is."""
    if or_text and isinstance(level, str) and parses(level) and fold(float(level)) == fold(level):
        level = float(level)
    if not isinstance(level, Real | np.bool_):
        return None
    is_one_double = abs(float(level)) < (np.inf if isinstance(level, float) else _WHOLE_DOUBLES)
    return float(level) if is_one_double else None


def _text_of(level: Any) -> str:
    return str(level).lower() if isinstance(level, bool | np.bool_) else str(level)


def _is_plain_number(level: Any) -> bool:
    return not isinstance(level, bool | np.bool_) and _number_of(level, or_text=False) is not None


class CellReader:
    """Writes the `READERS` of some formulas in a dialect, over columns with the given names.

    In a dialect, each column is read in the first step, as later steps may not see the table.
    The `flags`, for standard SQL alone, are read as text: slower, but PostgreSQL's booleans pass.
    """

    def __init__(
        self,
        dialect: Dialect,
        names: list[str],
        roots: Iterable[Expression],
        *,
        flags: set[int],
        in_query: bool,
    ) -> None:
        self.dialect, self.names, self.in_query = dialect, names, in_query
        self.flags = flags
        readers = [node for node in ex.in_order(*roots) if node.op in ex.READERS]
        self.used = ex.columns_of(*readers)
        self.numeric = ex.columns_of(*(node for node in readers if node.op == "number"))
        self.levels: dict[int, list[Any]] = {j: [] for j in self.used}
        for node in readers:
            if node.op in ("level", "match"):
                self.levels[node.value[0]] += ex.levels_of(node)

    def read(self, node: Expression) -> Expression:
        """Return an operation as it is, unless it reads a cell."""
        if node.op not in ex.READERS:
            return node
        j, *known = node.value
        if node.op == "number":
            return self._number(j)
        if node.op == "blank":
            return self._is_blank(j, *known)
        return ex.named("level", _written("code", self._code(node)))

    def is_refused(self) -> Expression:
        """Return the condition that a row has a cell which `predict` would not take."""
        # Most databases rank NaN above everything, so this finds infinity and spares NaN.
        too_large = [-abs(self._raw(j)) < -LARGEST for j in self.numeric]
        faults = list(map(self._is_text, self.numeric)) if "is_text" in self.dialect.words else []
        if self.dialect.key is None and not self.in_query:
            absent = filter(None, map(self._is_absent, self.used))
            faults += [_written("condition", fault) for fault in absent]
        unreadable = ex.flag("unreadable", ex.call("any", *faults))
        return ex.call("any", *([unreadable] if faults else []), *too_large)

    def _is_text(self, j: int) -> Expression:
        template = self.dialect.words["are_no_digits" if j in self.flags else "is_text"]
        args = [self._cell(j), self._raw(j)] if "{1}" in template else [self._cell(j)]
        return _written("condition", f"({template})" if " OR " in template else template, *args)

    def _column(self, j: int) -> str:
        quoted = self.dialect.name(self.names[j])
        if self.dialect.key == "sqlite":  # in double quotes, a name that it lacks would be text
            quoted = "`" + self.names[j].replace("`", "``") + "`"
        return f"t.{quoted}" if self.in_query else quoted

    def _is_absent(self, j: int) -> str | None:
        """Return the condition that SQLite or MySQL has taken a column's name for text."""
        name, column = self.names[j], self._column(j)
        if fold(name) in map(fold, self.levels[j]):  # such as a tick, which repeats its question
            return None
        text = f"CAST({column} AS CHAR({len(name) + 1})) = {self.dialect.literal(name)}"
        number = _number_of(name, or_text=True) if j in self.numeric else None
        return text if number is None else f"{text} AND {column} <> {self.dialect.literal(number)}"

    def _cell(self, j: int) -> Expression:
        if j in self.flags:
            return ex.named(
                "digits", _written("cell", self.dialect.write("digits", self._column(j)))
            )
        return _written("cell", self._column(j))

    def _raw(self, j: int) -> Expression:
        return ex.named("raw", _written("double", self.dialect.words["number"], self._cell(j)))

    def _number(self, j: int) -> Expression:
        """Return a cell as a double that is safe to compute with, or else missing."""
        raw = self._raw(j)
        if self.dialect.key is None:
            # This names the cell once. Where 'NaN' is read as 0, the sum is too large to matter.
            return ex.named("x", _written("double", "NULLIF({0}, 'NaN' + 1e300)", raw))
        return ex.named("x", ex.case((abs(raw) <= LARGEST, raw)))

    def _trimmed(self, column: str) -> str:
        return self.dialect.write("trim", self.dialect.write("text", column))

    def _is_blank(self, j: int, or_empty: bool) -> Expression:
        if j in self.numeric and not or_empty:
            return ex.call("missing", self._number(j))
        column = self._column(j)
        tests = [f"{column} IS NULL"]
        if or_empty:
            tests.append(f"{self.dialect.write('exact', self._trimmed(column))} = ''")
        if any(map(_is_plain_number, self.levels[j])):
            tests.append(f"LOWER({self.dialect.write('text', column)}) = 'nan'")
        return ex.flag("blank", ex.call("any", *(_written("condition", test) for test in tests)))

    def _code(self, reader: Expression) -> str:
        """Return the position of a cell among some levels; NULL if it is missing or unseen.

        A list matches exactly. A schema also matches text in any case, and between spaces.
        """
        column, known = self._column(reader.value[0]), reader.value[1]
        dialect, levels, is_lenient = self.dialect, ex.levels_of(reader), reader.op == "level"
        numbers = [_number_of(level, or_text=is_lenient) for level in levels]
        by_number = [(dialect.literal(x), code) for code, x in enumerate(numbers) if x is not None]
        as_number = dialect.write("number_or_null", column)
        if "zero_or_one" in dialect.words and {*numbers} <= {0, 1}:  # the cell may be a boolean
            as_number = dialect.write("zero_or_one", dialect.write("text", column))
        if all(map(_is_plain_number, levels)):
            return _switch(as_number, by_number) or "CAST(NULL AS DECIMAL)"
        by_text = [(_text_of(level), code) for code, level in enumerate(levels)]
        needs_exact = not is_lenient or len({*map(fold, levels)}) < len(levels)
        if by_number and "number_or_null" not in dialect.words:  # a cast of text may be an error
            whole = {code: int(x) for code, x in enumerate(numbers) if x is not None and not x % 1}
            by_text += [(f"{x}{end}", code) for code, x in whole.items() for end in _WHOLE_ENDINGS]
            by_number, needs_exact = [], True
        # DuckDB trims slowly, so it first looks for the usual spellings.
        tries = [self._by_text(column, by_text)] if needs_exact or dialect.key == "duckdb" else []
        if is_lenient:
            lowered = dialect.write("exact", f"LOWER({self._trimmed(column)})")
            tries.append(_switch(lowered, self._spellings(known)))
        found = list(filter(None, [*tries, _switch(as_number, by_number)]))
        return f"COALESCE({', '.join(found)})" if len(found) > 1 else found[0]

    def _by_text(self, column: str, texts: list[tuple[str, int]]) -> str:
        cell, end = self.dialect.write("text", column), ""
        if self.dialect.key == "tsql":  # it ignores trailing spaces under every collation
            cell, end = f"({cell} + N'.')", "."
        keys = [(self.dialect.literal(text + end), code) for text, code in texts]
        return _switch(self.dialect.write("exact", cell), keys)

    def _spellings(self, schema: Schema) -> list[tuple[str, int]]:
        """Return what a trimmed cell in lower case may be, each with its code."""
        (seen,), (categories,) = schema.levels, schema.categories
        codes = {fold(level): code for code, level in reversed(list(enumerate(categories)))}
        keys = []
        for spelling in [*categories, *(seen.counts if seen else ())]:
            key, trimmed = fold(spelling), str(spelling).strip()
            decomposed = unicodedata.normalize("NFD", trimmed)
            # Databases differ in how they lower letters outside ASCII, and SQLite does not at all.
            # So the usual cases of those are spelled out, for the database to lower.
            cases = (trimmed, trimmed.lower(), trimmed.upper(), trimmed.title())
            for form in (key, *cases, decomposed):
                if fold(form) == key:
                    lowered = self.dialect.literal(form.translate(_ASCII_LOWER))
                    keys.append((lowered if form.isascii() else f"LOWER({lowered})", codes[key]))
        return keys


def _switch(value: str, codes: Iterable[tuple[str, int]]) -> str:
    """Return the code of the first key that equals `value`; no SQL at all if there is no key."""
    first: dict[str, int] = {}
    for key, code in codes:
        first.setdefault(key, code)
    branches = "".join(f" WHEN {key} THEN {code}" for key, code in first.items())
    return branches and f"CASE {value}{branches} END"
