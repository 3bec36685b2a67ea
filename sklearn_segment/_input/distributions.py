"""How the values of each column are spread, from a bounded number of rows."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from sklearn_segment._input import text
from sklearn_segment._input.columns import Column
from sklearn_segment._kernel.quantiles import ABOVE, sorted_quantiles
from sklearn_segment._records import record
from sklearn_segment._typing import Array

FEWEST_ROWS = 50  # the quantiles of fewer would give most of their cells away
MOST_COLUMNS = 500
_MOST_ROWS = 2048
_RANKS = np.arange(21) / 20
# One place in each stretch of the table. A fixed stride could fall in step with a repeating order.
_PLACES = (np.arange(_MOST_ROWS) + np.random.RandomState(0).random(_MOST_ROWS)) / _MOST_ROWS


@record
class Distributions:
    """The quantiles and the missing cells of each column: a summary that merges.

    Weights only say which rows count. Of a column of levels, which `Levels` counts, just the
    missing cells are noted.

    Attributes
    ----------
    n_rows, n_read : int
        The rows that it stands for, and those of them that were read.
    present : ndarray of shape (n_features,)
        The share of cells that are not missing.
    values, ranks : ndarray of shape (n_features, 21)
        Values from the least to the greatest. At most the share `ranks` of the column lies below
        each, and at least that share does not exceed it.
    """

    n_rows: int
    n_read: int
    present: Array
    values: Array
    ranks: Array

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "Distributions":
        """Summarise all rows of a table."""
        cells = [_cells(column, slice(None)) for column in columns]
        return cls._of_cells(np.array(cells, np.float64))

    @classmethod
    def _of_cells(cls, cells: Array, n_rows: int | None = None) -> "Distributions":
        """Summarise an array with a row for each column, and sort it in place."""
        cells.sort()
        n_columns, n_read = cells.shape
        if np.isnan(cells[:, -1]).any():  # a sort puts missing cells last
            present = np.count_nonzero(~np.isnan(cells), axis=1) / n_read
            values = sorted_quantiles(cells, _RANKS + ABOVE)
        else:
            present, values = np.ones(n_columns), cells.take(_places(n_read), axis=1)
        ranks = _RANKS[None].repeat(n_columns, axis=0)
        return cls(n_rows or n_read, n_read, present, values, ranks)

    @classmethod
    def sampled(
        cls, columns: Sequence[Column], numbers: Array | None, weight: Array | None
    ) -> "Distributions | None":
        """Summarise a `MixedTable` quickly, unless it is very wide or may be a matrix of pairs."""
        n_rows = len(columns[0].values)
        if len(columns) > MOST_COLUMNS or len(columns) == n_rows >= FEWEST_ROWS:
            return None
        rows = _spread(n_rows)
        if weight is not None and not weight[rows].all():
            counted = np.flatnonzero(weight)
            rows, n_rows = counted[_spread(len(counted))], len(counted)
        if not n_rows:
            return None
        cells = [_cells(column, rows) for column in columns] if numbers is None else numbers[rows].T
        return cls._of_cells(np.array(cells, np.float64, order="C"), n_rows)

    def merge(self, other: "Distributions") -> "Distributions":
        """Return the summary of both sets of rows."""
        ours, theirs = (part.n_rows * part.present for part in (self, other))
        values, ranks = (
            np.where(ours[:, None] > 0, a, b)
            for a, b in ((self.values, other.values), (self.ranks, other.ranks))
        )
        for j in np.flatnonzero(ours * theirs).tolist():
            # Values are kept and their ranks move, so that ties stay ties through any merges.
            both = np.append(self.values[j], other.values[j])
            rank = np.append(self.ranks[j], other.ranks[j])
            rank = ours[j] * self.rank_of(j, both, rank) + theirs[j] * other.rank_of(j, both, rank)
            both, rank = np.sort(both), np.sort(rank) / (ours[j] + theirs[j])
            kept = np.abs(rank - _RANKS[:, None]).argmin(axis=1)
            kept[[0, -1]] = 0, -1
            values[j], ranks[j] = both[kept], rank[kept]
        n_rows = self.n_rows + other.n_rows
        present = (ours + theirs) / n_rows
        return Distributions(n_rows, self.n_read + other.n_read, present, values, ranks)

    def narrowed(self, columns: list[int]) -> "Distributions":
        """Return the summary of some of the columns."""
        arrays = (own[columns] for own in (self.present, self.values, self.ranks))
        return Distributions(self.n_rows, self.n_read, *arrays)

    def rank_of(self, j: int, values: Array, near: Array) -> Array:
        """Return the rank of some values in column `j`; among ties, the one closest to `near`."""
        known, ranks = self.values[j], self.ranks[j]
        lowest = np.interp(-values, -known[::-1], ranks[::-1])
        return np.clip(near, lowest, np.interp(values, known, ranks))


@cache
def _places(n_rows: int) -> Array:
    """Return where the `_RANKS` are among so many sorted values."""
    return sorted_quantiles(np.arange(n_rows), _RANKS + ABOVE)


def _spread(n_rows: int) -> Array | slice:
    return slice(None) if n_rows <= _MOST_ROWS else (_PLACES * n_rows).astype(np.intp)


def _cells(column: Column, rows: Array | slice) -> Array:
    """Return the numbers in some rows. Any level is 0, unless it is blank."""
    if column.levels is None:
        return column.values[rows]
    marks = [0.0 if text.fold(level) else np.nan for level in column.levels]
    return np.array([*marks, np.nan])[column.values[rows]]


def merged(first: Distributions | None, second: Distributions | None) -> Distributions | None:
    """Merge two summaries, of which either may be absent."""
    return first.merge(second) if first and second else first or second


def fit_to_keep(found: Distributions | None) -> Distributions | None:
    """Return a summary if it is of enough rows to be stored in a model."""
    return found if found and found.n_read >= FEWEST_ROWS else None
