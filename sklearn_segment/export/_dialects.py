"""How each database spells things. All names and text pass through `name` and `literal`.

sqlglot writes each dialect's quotes, escapes, types and functions. The tables here add what it
cannot know: where the same words would give another result than `predict`.
"""

import re
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from sklearn_segment._input import params

_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # all that `strip` removes
_BLANKS = "".join(space for space in _SPACES if space not in "\x85\u2028\u2029" and space >= " ")
_DECIMAL = "^-?[0-9]*[.]?[0-9]+(e[-+]?[0-9]+)?$"
# Some databases have no cast from a boolean to a double, so it goes by way of text.
_DIGITS = "REPLACE(REPLACE(CAST({0} AS %s), 'true', '1'), 'false', '0')"
_DECIMAL_DIGITS = 15  # every database turns a decimal of so many into the nearest double
_NO_EXPONENT = "sqlite", "postgres", "bigquery", "snowflake"  # 1.5e0 and 1.5 are of one type there

_COMMON = {
    "number": "CAST({0} AS DOUBLE)",
    "number_or_null": "TRY_CAST({0} AS DOUBLE)",
    "text": "CAST({0} AS TEXT)",
    "trim": f"TRIM({{0}}, CHR(9) || CHR(10) || CHR(13) || '{_BLANKS}')",
    "greatest": "GREATEST({0}, {1})",
    "power": "POWER({0}, {1})",
    "abs": "ABS({0})",
    "sqrt": "SQRT({0})",
    "floor": "CAST(FLOOR({0}) AS DOUBLE)",
    "log": "LN({0})",
    "exp": "EXP({0})",
    "arctan": "ATAN({0})",
    "coalesce": "COALESCE({0}, {1})",
}


@dataclass(frozen=True)
class Dialect:
    """A database's SQL.

    Attributes
    ----------
    key : str or None
        sqlglot's name for it.
    words : dict
        Templates, by the names in `_COMMON` and these, which are left out where not needed:

        - "is_text": a cell {0} holds text, which "number" has silently turned into {1}.
        - "digits", "are_no_digits": a cell that may be a boolean as text, and "is_text" for that.
        - "zero_or_one": the number in such a text, if it is 0 or 1.
        - "exact": text that compares letter by letter, whatever the column's collation.
        - "double": a value as a double, where constants are decimals.
        - "lookup": the entry of a list at a position from 0 on, which is shorter than a CASE.
        - "start", "join", "pack": see `_layouts`.
    deepest : int
        How many brackets and CASEs may be open at a time.
    most_steps : int
        The steps that scoring rows with gaps may bring a query to. MySQL has 60 joins.
    """

    key: str | None
    words: dict[str, str] = field(default_factory=dict)
    deepest: int = 40
    most_steps: int = 56

    def write(self, word: str, *args: str) -> str:
        """Fill in a template. One that the dialect does not need leaves its argument as it is."""
        return self.words.get(word, "{0}").format(*args)

    def name(self, name: str) -> str:
        """Quote the name of a column or a table."""
        if self.key is None:
            return _quoted(name, '"')
        return _sqlglot().exp.to_identifier(_checked(name), quoted=True).sql(self.key)

    def literal(self, value: Any, *, beside_double: bool = False) -> str:
        """Write a label, a level, or a number so that it is read back exactly, as a double.

        Without "e0" a number is a decimal, which will do where a double beside it converts it.
        """
        if isinstance(value, bool | np.bool_):
            return str(int(value)) if self.key == "tsql" else str(value).upper()
        if isinstance(value, Integral):
            return str(value)
        if isinstance(value, Real):
            digits = repr(float(value)).removesuffix(".0").replace("e+", "e")
            is_exact = len(digits.lstrip("-")) <= _DECIMAL_DIGITS + 1
            is_plain = "." in digits and (self.key in _NO_EXPONENT or (beside_double and is_exact))
            return digits if is_plain or "e" in digits else f"{digits}e0"
        if self.key is None:
            return _quoted(str(value), "'")
        written = _sqlglot().exp.Literal.string(_checked(str(value))).sql(self.key)
        if self.key == "mysql" and "\\" in written:  # what a backslash means is a setting there
            return f"_utf8mb4 X'{str(value).encode().hex()}'"
        if self.key in ("spark", "databricks"):  # they would fill in ${variables}
            return written.replace("${", "$\\{")
        return f"N{written}" if self.key == "tsql" else written


STANDARD = Dialect(
    None,
    {word: _COMMON[word] for word in ("power", "abs", "sqrt", "log", "exp", "arctan", "coalesce")}
    | {
        "number": "CAST({0} AS DOUBLE PRECISION)",
        # In SQLite, text does not equal its own cast. Nor may an integer of over 15 digits.
        "is_text": "{0} <> {1} AND ABS({1}) < 9e15",
        "digits": _DIGITS % "VARCHAR",
        "are_no_digits": "{0} IN ('', '.') OR "
        "RTRIM({0}, '.0') <> RTRIM(CAST({1} AS VARCHAR), '.0')",
        "zero_or_one": "CASE WHEN {0} IN ('0', 'false') OR RTRIM({0}, '0') = '0.' THEN 0 "
        "WHEN {0} IN ('1', 'true') OR RTRIM({0}, '0') = '1.' THEN 1 END",
        "text": "CAST({0} AS VARCHAR)",
        "trim": f"TRIM({{0}}, '{_SPACES}')",
        "floor": "FLOOR({0})",
    },
    deepest=18,  # SQLite's parser holds 100 words, and each bracket or CASE takes up to four
)

_SPARK_STEPS = 34  # with its default settings, Spark runs out of memory while it plans 42
_SPARK = {
    "is_text": "{0} IS NOT NULL AND TRY_CAST({0} AS DOUBLE) IS NULL",
    "number": "TRY_CAST({0} AS DOUBLE)",
    # Without a NULL in the list, Spark gives some entry for a position that is NULL.
    "lookup": "ARRAY({1}, NULL)[{0}]",
    "pack": "STRUCT(t.*)",
}
_DIALECTS = [
    Dialect(
        "postgres",
        {
            "number": _DIGITS % "TEXT" + "::FLOAT8",
            "number_or_null": f"SUBSTRING({_DIGITS % 'TEXT'} FROM '({_DECIMAL})')::FLOAT8",
            "exact": '{0} COLLATE "C"',
            "double": "({0})::FLOAT8",
            "lookup": "(ARRAY[{1}]::FLOAT8[])[{0} + 1]",
            # It would cache each step by all that the step reads, which doubles the time and
            # fails beyond 1,664 uses. It cannot if a step reads JSON.
            "start": "(SELECT NULL::JSON AS {0} OFFSET 0)",
            "join": "CROSS JOIN LATERAL (SELECT{values}\nWHERE s0.{start} IS NULL OFFSET 0) "
            "AS {step}",
        },
    ),
    Dialect(
        "mysql",
        {
            "is_text": f"{{0}} NOT REGEXP '{_DECIMAL}'",
            "number_or_null": f"CASE WHEN {{0}} REGEXP '{_DECIMAL}' THEN CAST({{0}} AS DOUBLE) END",
            # Its TRIM removes a whole text, not any of some characters.
            "trim": "REGEXP_REPLACE({0}, '^[[:space:]]+|[[:space:]]+$', '')",
            "exact": "CAST({0} AS BINARY)",
            "lookup": "(0 + ELT({0} + 1, {1}))",  # ELT gives text
            "join": "CROSS JOIN JSON_TABLE(JSON_ARRAY({formulas}\n), '$' COLUMNS ({paths})) "
            "AS {step}",
        },
    ),
    Dialect(
        "sqlite",
        {
            "is_text": "TYPEOF({0}) IN ('text', 'blob') AND {0} <> CAST({0} AS REAL)",
            "number_or_null": "CASE WHEN {0} = CAST({0} AS REAL) THEN CAST({0} AS REAL) END",
            "exact": "{0} COLLATE BINARY",
            "greatest": "MAX({0}, {1})",
            "lookup": "('[{1}]' ->> {0})",
        },
        deepest=STANDARD.deepest,
    ),
    Dialect(
        "duckdb",
        {
            "exact": "{0} COLLATE C",
            "lookup": "[{1}][{0} + 1]",
            "pack": "STRUCT_PACK(*COLUMNS(*))",
        },
    ),
    Dialect("spark", _SPARK, most_steps=_SPARK_STEPS),
    Dialect("databricks", _SPARK, most_steps=_SPARK_STEPS),
    Dialect(
        "bigquery",
        {
            "number": f"CAST({_DIGITS % 'STRING'} AS FLOAT64)",
            "number_or_null": f"SAFE_CAST({_DIGITS % 'STRING'} AS FLOAT64)",
            "exact": "COLLATE({0}, '')",
            "lookup": "[{1}][SAFE_OFFSET({0})]",
            "pack": "(SELECT AS STRUCT t.*)",
        },
    ),
    Dialect(
        "snowflake",
        {
            "number": "TO_DOUBLE(TO_VARIANT({0}))",
            "number_or_null": f"TRY_TO_DOUBLE({_DIGITS % 'VARCHAR'})",
            "exact": "COLLATE({0}, 'utf8')",
            "double": "({0})::DOUBLE",
            "lookup": "[{1}][{0}]::DOUBLE",
        },
    ),
    Dialect(
        "tsql",
        {
            "is_text": "LEN({0}) = 0",
            "number_or_null": "CASE WHEN LEN({0}) > 0 THEN TRY_CAST({0} AS FLOAT) END",
            "text": "CAST({0} AS NVARCHAR(4000))",
            "trim": f"TRIM(CHAR(9) + CHAR(10) + CHAR(13) + N'{_BLANKS}' FROM {{0}})",
            "exact": "{0} COLLATE Latin1_General_100_BIN2",
            "lookup": "CHOOSE({0} + 1, {1})",
            "join": "CROSS APPLY (SELECT{values}\n) AS {step}",
        },
        deepest=8,  # it takes ten CASEs, and a cell may need two
    ),
]
_BY_NAME = {str(dialect.key): dialect for dialect in _DIALECTS}
_BY_NAME |= {
    "postgresql": _BY_NAME["postgres"],
    "mariadb": _BY_NAME["mysql"],
    "sqlserver": _BY_NAME["tsql"],
    "mssql": _BY_NAME["tsql"],
}


def dialect_named(name: str | None) -> Dialect:
    """Return the dialect that the `dialect` parameter names."""
    if name is None:
        return STANDARD
    if not isinstance(name, str) or (own := _BY_NAME.get(name.lower())) is None:
        raise ValueError(
            f"dialect must be None or one of {params.listing(sorted(_BY_NAME), 20)}; got {name!r}."
        )

    def translated(template: str) -> str:
        written = _sqlglot().parse_one(template.format("_0", "_1")).sql(own.key)
        return re.sub(r"\b_(\d)\b", r"{\1}", written)

    common = {word: translated(text) for word, text in _COMMON.items() if word not in own.words}
    return replace(own, words=common | own.words)


def _sqlglot() -> Any:
    try:
        import sqlglot
    except ImportError as error:
        raise ImportError(
            "A dialect of SQL needs sqlglot: pip install 'sklearn-segment[sql]'."
        ) from error
    return sqlglot


def _checked(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}; remove it and refit.")
    return text


def _quoted(text: str, mark: str) -> str:
    return mark + _checked(text).replace(mark, 2 * mark) + mark
