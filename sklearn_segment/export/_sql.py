"""Write a segmentation as SQL."""

from collections.abc import Sequence
from typing import Any

from sklearn_segment._input import params
from sklearn_segment._input.questionnaire import Questions
from sklearn_segment._model import expression as ex
from sklearn_segment._model.elimination import Room
from sklearn_segment._model.expression import Expression
from sklearn_segment._model.formulas import Formulas
from sklearn_segment._model.segmentation import Segmentation
from sklearn_segment._typing import Array
from sklearn_segment._warn import warn
from sklearn_segment.export import _layouts
from sklearn_segment.export._cells import CellReader, two_valued_columns
from sklearn_segment.export._dialects import STANDARD, Dialect, dialect_named
from sklearn_segment.export._indicators import with_lookups
from sklearn_segment.export._printer import Printer

_LONGEST_PLAIN = 1_000_000  # characters; databases take seconds to plan more
# A wide model's SQL stays linear unless gaps are expected.
_ROOM = Room(for_any=2000, for_expected=28_000, for_lists=2000)
_FEW_COLUMNS, _ROOM_IF_FEW = 12, _ROOM._replace(for_any=8000)
_MOST_VALUES = 1950  # SQLite has 2,000 columns
_SHORT = 5_000  # characters up to which a plain expression reads better than one in steps


def to_sql(
    estimator: Any,
    *,
    dialect: str | None = None,
    feature_names: Sequence[str] | None = None,
    used_only: bool = False,
    names: bool = False,
) -> str:
    """Return one SQL expression that gives what `predict` gives, from columns in raw units.

    Rows that `predict` would refuse give NULL. `to_sql_query` is shorter and faster, and the
    :doc:`guide </sql>` has the limits of both.

    Parameters
    ----------
    estimator : estimator, Pipeline, search or Segmentation
        Fitted, with the steps that `Segmentation.from_estimator` takes.
    dialect : str, default=None
        "postgres", "mysql" (or "mariadb"), "sqlite", "duckdb", "spark", "databricks", "bigquery",
        "snowflake" or "tsql" (or "sqlserver"). These need the extra ``sklearn-segment[sql]``.
        None is standard SQL, for SQLite, DuckDB and PostgreSQL.
    feature_names : sequence of str, default=None
        The columns' names in the database. By default those of the fit, or else x0, x1, ...
    used_only : bool, default=False
        Whether to leave out the columns that a pipeline checks and the rule then ignores. Rows
        are then scored even if `predict` would refuse them for those.
    names : bool, default=False
        Whether to give what `Segmentation.predict_names` gives instead.

    Returns
    -------
    expression : str
        For use as in ``SELECT id, <expression> AS segment FROM customers``.

    Examples
    --------
    >>> import sqlite3
    >>> from sklearn_segment import WardKMeansTwoStage
    >>> from sklearn_segment.export import to_sql
    >>> model = WardKMeansTwoStage(2).fit([[1], [2], [3], [10], [11]])
    >>> query = f"SELECT {to_sql(model)} FROM (SELECT 9 AS x0 UNION ALL SELECT NULL)"
    >>> database = sqlite3.connect(":memory:")
    >>> database.execute(query).fetchall()
    [(1,), (-1,)]
    >>> database.close()
    """
    params.check_flag("used_only", used_only)
    params.check_flag("names", names)
    segmentation, words = Segmentation.from_estimator(estimator), dialect_named(dialect)
    columns, printer = _columns(segmentation, feature_names), Printer(words)
    taken = {*columns, *segmentation.training.header.names}

    def formula(formulas: Formulas) -> Expression:
        result = formulas.name if names else formulas.label
        roots = _in_sql([result], segmentation, formulas, words, columns, used_only, in_query=False)
        return roots[0]

    fullest = _formulas(segmentation, words)
    whole = formula(fullest)
    if sql := printer.plain(whole, _SHORT):
        return f"({sql})"
    staged = _layouts.staged_expression(words, whole, taken)
    if dialect is None or staged is None:
        # A plain expression runs anywhere, and DuckDB keeps the order of its rows. It repeats each
        # value at each use, so it has no room to eliminate. Steps win if only they score the gaps
        # that are expected.
        for room in (Room(for_lists=_ROOM.for_lists), Room()):
            formulas = segmentation.formulas(room)
            if staged and formulas.lacks_skips and not fullest.lacks_skips:
                break
            if sql := printer.plain(formula(formulas), _LONGEST_PLAIN):
                return f"({sql})"
    if staged is not None:
        return f"({staged})"
    raise ValueError(f"This model is too large for one expression in {dialect}; use to_sql_query.")


def to_sql_query(
    estimator: Any,
    table: str | Sequence[str],
    *,
    dialect: str | None = None,
    feature_names: Sequence[str] | None = None,
    used_only: bool = False,
    output: str = "segment",
    probabilities: bool = False,
) -> str:
    """Return a SELECT of a table's columns and of each row's segment.

    It adds `segment`, which is what `predict` gives, `segment_name` and, if the model has
    probabilities, `segment_probability`. With no dialect, `segment_order` comes before those three.
    Rows that `predict` would refuse give NULL. Each transformed column and each score is computed
    once. See the :doc:`guide </sql>`.

    Parameters
    ----------
    estimator : estimator, Pipeline, search or Segmentation
        Fitted, with the steps that `Segmentation.from_estimator` takes.
    table : str or sequence of str
        The name of a table or a view, such as "sales.customers", without quotes. If a name holds
        a dot itself, give a list of the parts.
    dialect, feature_names, used_only
        As in `to_sql`.
    output : str, default="segment"
        The name of the first new column, with which those of the others begin.
    probabilities : bool, default=False
        Whether to add each segment's probability too, as `segment_probability_0` for the label 0
        and so on. Labels of text count by their position.

    Returns
    -------
    query : str
        To run, or to put after ``CREATE VIEW scored AS``.

    Examples
    --------
    >>> import sqlite3
    >>> from sklearn_segment import WardKMeansTwoStage
    >>> from sklearn_segment.export import to_sql_query
    >>> model = WardKMeansTwoStage(2).fit([[1], [2], [3], [10], [11]])
    >>> database = sqlite3.connect(":memory:")
    >>> _ = database.execute("CREATE TABLE customers AS SELECT 'c1' AS id, 9 AS x0")
    >>> database.execute(to_sql_query(model, "customers", dialect="sqlite")).fetchall()
    [('c1', 9, 1, 'Segment 2')]
    >>> database.close()
    """
    params.check_flag("used_only", used_only)
    params.check_flag("probabilities", probabilities)
    segmentation, words = Segmentation.from_estimator(estimator), dialect_named(dialect)
    columns = _columns(segmentation, feature_names)
    formulas = _formulas(segmentation, words)
    parts = table.split(".") if isinstance(table, str) else table
    if not (isinstance(parts, Sequence) and parts and all(map(_is_name, parts))):
        raise ValueError(f"table must be a name, such as 'sales.customers'; got {table!r}.")
    if not _is_name(output):
        raise ValueError(f"output must be a name for the new column; got {output!r}.")
    if probabilities and not formulas.probabilities:
        raise ValueError("This model has no probabilities, so probabilities must be False.")

    outputs = _outputs(formulas, segmentation.labels, output, probabilities)
    derived: dict[str, Expression] = {}
    if dialect is None:
        outputs, derived = _from_one_column(formulas, outputs, output)
    added = {name.lower() for name in outputs | derived}
    if clashes := [name for name in columns if name.lower() in added]:
        raise ValueError(f"The model reads a column named {clashes[0]!r}; pass another output.")
    roots = _in_sql(
        [*outputs.values()], segmentation, formulas, words, columns, used_only, in_query=True
    )
    outputs, source = dict(zip(outputs, roots, strict=True)), ".".join(map(words.name, parts))
    taken = {*columns, *segmentation.training.header.names}
    if dialect is None:
        return _layouts.standard_query(source, outputs, derived, taken)
    return _layouts.query(words, source, outputs, taken)


def _formulas(segmentation: Segmentation, dialect: Dialect) -> Formulas:
    """Return the formulas that score the most rows with gaps, and that the database takes."""
    n_columns = segmentation.header.n_columns
    formulas = segmentation.formulas(_ROOM_IF_FEW if n_columns <= _FEW_COLUMNS else _ROOM)
    steps = ex.staged(formulas.number)
    if len(steps) > dialect.most_steps or sum(map(len, steps)) + 2 * n_columns > _MOST_VALUES:
        formulas = segmentation.formulas(Room(for_lists=_ROOM.for_lists))
    if formulas.lacks_skips:
        warn(
            "This model has too many correlated columns for SQL to score every row with missing "
            "cells, so some of those get NULL. Fit it after a SimpleImputer, or on fewer columns."
        )
    return formulas


def _is_name(name: object) -> bool:
    return isinstance(name, str) and bool(name)


def _columns(segmentation: Segmentation, feature_names: Sequence[str] | None) -> list[str]:
    header = segmentation.header
    default = header.names
    if isinstance(feature_names, str):
        raise TypeError(f"feature_names must be a list of names; got {feature_names!r}.")
    columns = list(map(str, default if feature_names is None else feature_names))
    if isinstance(header, Questions) and len(columns) == header.whole.n_columns > len(default):
        return [columns[j] for j in header.places]
    if len(columns) != len(default):
        raise ValueError(f"feature_names must have {len(default)} names; got {len(columns)}.")
    return columns


def _outputs(
    formulas: Formulas, labels: Array, name: str, all_probabilities: bool
) -> dict[str, Expression]:
    """Return the columns that a query adds."""
    outputs = {name: formulas.label, f"{name}_name": formulas.name}
    if formulas.probability:
        outputs[f"{name}_probability"] = formulas.probability
    if all_probabilities:
        # So that segment_probability_1 is never that of another segment than the label 1.
        are_whole = labels.dtype.kind in "iuf" and labels.min() >= 0
        ends = labels.astype(int).tolist() if are_whole else range(len(labels))
        for end, p in zip(ends, formulas.probabilities, strict=True):
            outputs[f"{name}_probability_{end}"] = ex.case((formulas.number >= 0, p))
    return outputs


def _from_one_column(
    formulas: Formulas, outputs: dict[str, Expression], name: str
) -> tuple[dict[str, Expression], dict[str, Expression]]:
    """Return the columns that take a subquery each, and those that follow from the first of them.

    In standard SQL, a subquery gives one value and no column can be dropped again. So where there
    is a probability, one more column holds both: the segment's number, plus 1 - probability.
    """
    if formulas.probability is None:  # a clusterer, whose label is its number
        first, value = name, formulas.number
    else:
        first = f"{name}_order"
        value = formulas.number + ex.or_zero(1.0 - formulas.probability)
    column = Expression("cell", (), STANDARD.name(first))
    whole = Expression("code", (ex.call("floor", column),), "CAST({0} AS INTEGER)")
    known = {formulas.number: column if formulas.probability is None else whole}
    if formulas.probability:
        known[formulas.probability] = ex.case((column >= 0, 1.0 - (column - whole)))
    usual = [key for key in list(outputs)[:3] if key != first]
    derived = ex.rewritten([outputs[key] for key in usual], lambda old, new: known.get(old, new))
    rest = {key: formula for key, formula in outputs.items() if key not in usual}
    return {first: value} | rest, dict(zip(usual, derived, strict=True))


def _in_sql(
    results: list[Expression],
    segmentation: Segmentation,
    formulas: Formulas,
    dialect: Dialect,
    columns: list[str],
    used_only: bool,
    *,
    in_query: bool,
) -> list[Expression]:
    """Return results over the table's own cells, which are missing for a row that is refused."""
    conditions = list(formulas.requirements)
    if used_only:
        used = set(ex.columns_of(*results))
        conditions = [condition for condition in conditions if used >= {*ex.columns_of(condition)}]
    flags = two_valued_columns(segmentation) if "digits" in dialect.words else set()
    reader = CellReader(dialect, columns, [*results, *conditions], flags=flags, in_query=in_query)
    number, *results = with_lookups([formulas.number, *results])
    is_valid = ex.call("all", ex.call("not", reader.is_refused()), *conditions)

    def read(old: Expression, new: Expression) -> Expression:
        if old is number:  # every result goes by it
            return ex.named(old.value, ex.case((valid, new.args[0])))
        return reader.read(new)

    (valid,) = ex.rewritten([is_valid], read)
    return ex.simplified(ex.rewritten(results, read))
