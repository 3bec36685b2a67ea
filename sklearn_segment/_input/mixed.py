"""Read a table of numbers and categories, and remember its levels for later tables."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from sklearn_segment._input import text
from sklearn_segment._input.columns import (
    Column,
    as_table,
    column_names,
    plain_numbers,
    split_columns,
)
from sklearn_segment._input.distributions import Distributions
from sklearn_segment._input.layout import check_no_total
from sklearn_segment._input.levels import Levels, bounded_levels
from sklearn_segment._input.numeric import (
    check_values,
    column_numbers,
    count_missing,
    read_numeric,
    stack,
)
from sklearn_segment._input.params import column_mask, listing
from sklearn_segment._input.weights import read_weights
from sklearn_segment._kernel.gaps import has_gaps
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._kernel.threads import map_columns
from sklearn_segment._records import record
from sklearn_segment._typing import Array, Data
from sklearn_segment._warn import warn


def named_columns(categorical_features: Any, names: list[Any]) -> Array:
    """Return a mask of the columns that the `categorical_features` parameter names."""
    by_type = isinstance(categorical_features, str) and categorical_features == "from_dtype"
    return column_mask("categorical_features", None if by_type else categorical_features, names)


@dataclass(frozen=True)
class MixedTable:
    """A table that has been split into columns, once, for learning and for encoding.

    `numbers` is the whole table, if all its columns are plain numbers.
    """

    columns: list[Column]
    numbers: Array | None = None

    @classmethod
    def of(cls, X: Data) -> "MixedTable":
        """Split any table."""
        table = as_table(X)
        if (numbers := plain_numbers(table)) is None:
            return cls(split_columns(table))
        return cls(list(map(Column, column_names(table), numbers.T)), numbers)

    def with_numeric_flags(self) -> "MixedTable":
        """Return the table with its booleans as 0 and 1."""
        if self.numbers is not None or not any(column.is_boolean for column in self.columns):
            return self
        columns = [
            Column(own.name, column_numbers(own).astype(np.float64)) if own.is_boolean else own
            for own in self.columns
        ]
        return MixedTable(columns)

    @property
    def names(self) -> list[Any]:
        """The names of the columns, or their positions."""
        return [column.name for column in self.columns]

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.columns[0].values)

    @cached_property
    def n_missing(self) -> Array | None:
        """The missing cells of each column, if all are plain numbers."""
        return None if self.numbers is None else count_missing(self.numbers, self.names)

    def distributions(self, weight: Array | None) -> Distributions | None:
        """Return how the values of each column are spread, from a bounded number of rows."""
        return Distributions.sampled(self.columns, self.numbers, weight)

    def levels(
        self, categorical_features: Any, weight: Array | None, *, most: int = 0
    ) -> list[Levels]:
        """Return what each column holds.

        Text, booleans and categorical types have levels, and `categorical_features` may name
        further columns. Of numbers, up to `most` values are noted, and always a single one beside
        blanks.
        """
        n_missing = self.n_missing
        is_named = named_columns(categorical_features, self.names)
        if n_missing is not None and not (most or n_missing.any() or is_named.any()):
            return [Levels.many_numbers(False)] * len(self.columns)

        def of_column(j: int) -> Levels:
            column = self.columns[j]
            if is_named[j] or column.levels is not None or column.values.dtype == bool:
                return Levels.of(column, weight, bool(is_named[j]))
            has_blanks = has_gaps(column.values) if n_missing is None else bool(n_missing[j])
            if has_blanks or most:
                return Levels.of_numbers(column.values, weight, most or 1, has_blanks)
            return Levels.many_numbers(False)

        return bounded_levels(self.names, map_columns(of_column, range(len(is_named)), self.n_rows))


@record
class Schema:
    """Which columns are categorical, and how their levels are numbered.

    `scaled` holds, by position, the columns whose levels are read as numbers: ranks and ticks.
    `gaps` are the columns in which the training rows lacked a cell. New rows are checked against
    `distributions`, where a fit has kept them.
    """

    levels: list[Levels | None]
    categories: list[list[Any]]
    scaled: dict[int, Levels] = field(default_factory=dict)
    gaps: tuple[int, ...] = ()
    distributions: Distributions | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, names: list[Any], seen: list[Levels], *, is_mixed: bool = True) -> "Schema":
        """Settle the kind of each column. Unless the table `is_mixed`, none is categorical."""
        levels: list[Levels | None] = [None] * len(seen)
        categories, scaled, gaps = [], {}, []
        for j, (name, own) in enumerate(zip(names, seen, strict=True)):
            is_tick = not own.many and own.tick is not None
            if own.has_blanks and not is_tick:
                gaps.append(j)
            if own.exact and not (own.is_numeric or own.is_named):
                text.check_declared(name, list(own.counts), own.is_ranked)
            if is_tick or own.is_ranked or (not is_mixed and own.is_yes_or_no):
                scaled[j] = own
            elif is_mixed and not own.is_numeric:
                if own.guessed:
                    text.check_categories(name, own.counts)
                levels[j] = own
                categories.append(own.categories())
        return cls(levels, categories, scaled, tuple(gaps))

    @classmethod
    def learn(cls, table: MixedTable, categorical_features: Any, weight: Array | None) -> "Schema":
        """Return the schema of one whole table."""
        return cls.of(table.names, table.levels(categorical_features, weight))

    @classmethod
    def numeric(cls, n_columns: int) -> "Schema":
        """Return the schema of a table with no category."""
        return cls([None] * n_columns, [])

    def singles(self) -> list["Schema"]:
        """Return the schema of each categorical column on its own."""
        pairs = zip(filter(None, self.levels), self.categories, strict=True)
        return [Schema([seen], [categories]) for seen, categories in pairs]

    def scale_of(self, column: int) -> tuple["Schema", Array, float]:
        """Return a schema that codes a `scaled` column, the number of each code, and a blank's."""
        numbers, blank = self.scaled[column].scale() or ({}, np.nan)
        seen = replace(self.scaled[column], counts=Counter(list(numbers)))
        return Schema([seen], [list(numbers)]), np.array(list(numbers.values())), blank

    def of_codes(self) -> "Schema":
        """Return the schema of the same table with each level replaced by its code or number."""
        return replace(self, categories=[list(range(count)) for count in self.n_levels], scaled={})

    @property
    def is_categorical(self) -> Array:
        """A mask over the columns."""
        return np.array([seen is not None for seen in self.levels])

    @property
    def places(self) -> Array:
        """The position of each column in a table that has the numeric ones first."""
        return np.argsort(np.argsort(self.is_categorical, kind="stable"))

    @property
    def n_levels(self) -> tuple[int, ...]:
        """The number of levels of each categorical column."""
        return tuple(map(len, self.categories))

    @property
    def sources(self) -> Array:
        """The column behind each number, and then behind each level."""
        if not self.categories:
            return np.arange(len(self.levels))
        mask = self.is_categorical
        levels = np.repeat(np.flatnonzero(mask), np.array(self.n_levels, np.intp))
        return np.append(np.flatnonzero(~mask), levels)

    def term_names(self, names: list[str], joint: str = ": ") -> list[str]:
        """Return a name for each of the `sources`: the column's, or "column: level"."""
        levels = [f"{joint}{level}" for levels in self.categories for level in levels]
        endings = [""] * (len(self.levels) - len(self.categories)) + levels
        return [f"{names[j]}{ending}" for j, ending in zip(self.sources, endings, strict=True)]

    def codes_of(self, position: int, values: list[Any]) -> list[int]:
        """Return the code of each value in the `position`-th categorical column.

        Blank is -1 and an unseen level -2. An exact match comes first, then a folded one.
        """
        categories = self.categories[position]
        exact = {text.composed(level): code for code, level in enumerate(categories)}
        folded = {"": -1} | {text.fold(level): code for level, code in reversed(exact.items())}
        return [
            exact.get(text.composed(value), folded.get(text.fold(value), -2)) for value in values
        ]

    def read(self, table: Any, sample_weight: Data = None) -> Rows:
        """Like `encode`, for a new table that has not been split."""
        weight = None if sample_weight is None else read_weights(sample_weight, len(table))
        if self.categories or self.scaled:
            return self.encode(MixedTable.of(table), weight)
        return Rows.of(read_numeric(table, allow_missing=True), weight)

    def _codes(self, position: int, column: Column, unseen: list[str]) -> tuple[Array, Array]:
        """Return the code of each cell, -1 for an unseen level too, and a mask of those."""
        column = column.as_levels()
        assert column.levels is not None
        lookup = np.array([*self.codes_of(position, column.levels), -1], np.int32)
        codes = lookup[column.values]
        if lookup.min() > -2 or not (is_new := codes == -2).any():
            return codes, np.empty(0, np.intp)
        new = [column.levels[i] for i in np.flatnonzero(lookup == -2)]
        unseen.append(f"column {column.name!r} in {is_new.sum():,} row(s) ({listing(new, 3)})")
        return np.maximum(codes, -1), is_new

    def numbers_of(self, j: int, column: Column, unseen: list[str]) -> Array:
        """Return the numbers of the `j`-th column, and add a line to `unseen` for new levels."""
        if j not in self.scaled:
            return column_numbers(column)
        single, numbers, blank = self.scale_of(j)
        codes, is_new = Schema._codes(single, 0, column, unseen)
        values = np.append(numbers, blank)[codes]
        values[is_new] = np.nan
        return values

    def encode(
        self, table: MixedTable, weight: Array | None = None, *, fitting: bool = False
    ) -> Rows:
        """Return checked rows. Unseen levels become missing, with one warning."""
        names, unseen, n_missing = table.names, list[str](), None
        if table.numbers is None or self.categories or self.scaled:
            numeric = [j for j, seen in enumerate(self.levels) if seen is None]
            cells = [self.numbers_of(j, table.columns[j], unseen) for j in numeric]
            numbers, names = stack(cells, table.n_rows), [names[j] for j in numeric]
        else:
            numbers, n_missing = table.numbers, table.n_missing
        check_values(numbers, names, fitting=fitting, allow_missing=True, n_missing=n_missing)
        if fitting:
            check_no_total(numbers)
        categorical = compress(table.columns, self.levels)
        codes = [self._codes(i, column, unseen)[0] for i, column in enumerate(categorical)]
        if unseen and not fitting:  # when fitting, only rows of zero weight can have them
            warn(f"Levels not seen in training count as missing: {'; '.join(unseen)}.")
        return Rows(numbers, stack(codes, table.n_rows, np.int32), self.n_levels, weight)
