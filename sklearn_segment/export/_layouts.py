"""Arrange steps of named values so that a database computes each value once.

No one way serves them all. Some would copy a value's formula into each use, which grows
exponentially with the steps, and few can drop helper columns from a table's unknown ones.
"""

from collections.abc import Collection, Sequence

from sklearn_segment._model.expression import Expression
from sklearn_segment.export._dialects import STANDARD, Dialect
from sklearn_segment.export._printer import Printer, Value

_BY_STEP = "s{step}.{name}"  # where the table's own columns are in sight too
_MOST_JOINS = 60  # MySQL's limit


def _lines(items: Sequence[str]) -> str:
    return ",".join(f"\n  {item}" for item in items)


def _aliased(values: Sequence[Value]) -> list[str]:
    return [f"{value.formula} AS {value.name}" for value in values]


def _joins(dialect: Dialect, steps: list[list[Value]], start: str) -> str:
    """Return one row with a column named `start`, and joined to it steps that see the earlier ones.

    MariaDB has no lateral join but JSON_TABLE, which gives back each double exactly.
    """
    if dialect.key == "mysql" and len(steps) > _MOST_JOINS:
        raise ValueError(
            f"This model takes {len(steps)} steps, and MySQL joins {_MOST_JOINS} at most. Use a "
            "shorter pipeline."
        )
    joins = [f"{dialect.words.get('start', '(SELECT 1 AS {0})').format(start)} AS s0"]
    for i, values in enumerate(steps, 1):
        paths = (
            f"{value.name} {'INT' if value.is_whole else 'DOUBLE'} PATH '$[{j}]'"
            for j, value in enumerate(values)
        )
        joins.append(
            dialect.words["join"].format(
                step=f"s{i}",
                start=start,
                values=_lines(_aliased(values)),
                formulas=_lines([value.formula for value in values]),
                paths=", ".join(paths),
            )
        )
    return "\n".join(joins)


def _chain(first: str, steps: list[list[Value]], fence: str = "") -> str:
    """Return a WITH in which each step after the `first` adds its values to the one before."""
    later = (
        f",\nstep{i + 1} AS (SELECT {fence}*,{_lines(_aliased(values))}\nFROM step{i})"
        for i, values in enumerate(steps[1:], 1)
    )
    return f"WITH step1 AS ({first}){''.join(later)}"


def _subquery(steps: list[list[Value]], result: str) -> str:
    """Return a subquery of one row. DISTINCT keeps SQLite and PostgreSQL from merging steps."""
    first = f"SELECT DISTINCT{_lines(_aliased(steps[0]))}"
    return f"({_chain(first, steps, 'DISTINCT ')}\nSELECT {result} FROM step{len(steps)})"


def staged_expression(dialect: Dialect, root: Expression, taken: Collection[str]) -> str | None:
    """Return a formula as one expression in steps, or None if the dialect has no such form."""
    if dialect.key in ("bigquery", "snowflake"):
        return None
    if dialect.key in (None, "sqlite"):
        steps, (result,) = Printer(dialect).staged([root], taken)
        return _subquery(steps, result)
    stem = "s"  # some databases would take a step's name for that of a column
    while any(name.lower().rstrip("0123456789") == stem for name in taken):
        stem += "_"
    if "join" in dialect.words:
        steps, (result,) = Printer(dialect).staged([root], taken, _BY_STEP)
        # MariaDB would reuse a result for the rows that its collation takes for equal.
        uncached = "\nWHERE RAND() < 2" if dialect.key == "mysql" else ""
        return f"(SELECT {result} FROM {_joins(dialect, steps, f'{stem}0')}{uncached})"
    # The rest have functions over lists. A list of one record holds the values, and no subquery
    # changes the order of the rows.
    if dialect.key == "duckdb":
        steps, (result,) = Printer(dialect).staged([root], taken, stem + ".{name}")
        first, *later = (_lines([f"{x.name} := {x.formula}" for x in step]) for step in steps)
        record = f"[STRUCT_PACK({first})]"
        for values in later:
            record = f"[STRUCT_INSERT({stem},{values}) FOR {stem} IN\n{record}]"
        return f"[{result} FOR {stem} IN\n{record}][1]"
    steps, (result,) = Printer(dialect).staged([root], taken, stem + "{step}.{name}")
    for i, step in reversed(list(enumerate(steps, 1))):
        result = f"TRANSFORM(ARRAY(STRUCT({_lines(_aliased(step))})), {stem}{i} -> {result})[0]"
    return result


def standard_query(
    table: str,
    outputs: dict[str, Expression],
    derived: dict[str, Expression],
    taken: Collection[str],
) -> str:
    """Return a SELECT with a subquery for each of `outputs`, and with columns `derived` from those.

    MATERIALIZED keeps a subquery from being copied into each use.
    """
    inner = [
        f"{staged_expression(STANDARD, root, taken)} AS {STANDARD.name(name)}"
        for name, root in outputs.items()
    ]
    _, results = Printer(STANDARD).staged(list(derived.values()), taken)
    outer = [f"{sql} AS {STANDARD.name(name)}" for name, sql in zip(derived, results, strict=True)]
    return (
        f"WITH _scored_rows AS MATERIALIZED (SELECT t.*,{_lines(inner)}\nFROM {table} AS t)\n"
        f"SELECT *,{_lines(outer)}\nFROM _scored_rows"
    )


def query(
    dialect: Dialect,
    table: str,
    outputs: dict[str, Expression],
    taken: Collection[str],
) -> str:
    """Return a SELECT of the columns of `table`, as t, and of some `outputs` by their names."""
    printer, roots = Printer(dialect), list(outputs.values())

    def listed(own: str, results: Sequence[str]) -> str:
        pairs = zip(results, map(dialect.name, outputs), strict=True)
        return f"SELECT {own},{_lines([f'{result} AS {name}' for result, name in pairs])}"

    if "join" in dialect.words:
        steps, results = printer.staged(roots, taken, _BY_STEP)
        joins = _joins(dialect, steps, "s0")
        return f"{listed('t.*', results)}\nFROM {table} AS t CROSS JOIN {joins}"
    if dialect.key == "sqlite":  # a subquery gives one value, so several travel as JSON
        steps, results = printer.staged(roots, taken)
        packed = _subquery(steps, f"JSON_ARRAY(JSON_ARRAY({_lines(results)}))")
        parts = [f"JSON_EXTRACT(scored.value, '$[{i}]')" for i in range(len(results))]
        return f"{listed('t.*', parts)}\nFROM {table} AS t, JSON_EACH({packed}) AS scored"
    if "pack" in dialect.words:
        steps, results = printer.staged(roots, taken)
        carried, own = f"{dialect.words['pack']} AS own_columns", "own_columns.*"
    else:
        steps, results = printer.staged(roots, taken, "_{name}")
        steps = [[value._replace(name=f"_{value.name}") for value in step] for step in steps]
        helpers = ", ".join(value.name for step in steps for value in step)
        carried, own = "t.*", f"* EXCLUDE ({helpers})"
    first = f"SELECT {carried},{_lines(_aliased(steps[0]))}\nFROM {table} AS t"
    return f"{_chain(first, steps)}\n{listed(own, results)}\nFROM step{len(steps)}"
