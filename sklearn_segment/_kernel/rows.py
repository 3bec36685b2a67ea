"""Checked rows, and the interface through which algorithms pass over any number of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

import numpy as np

from sklearn_segment._kernel.memory import allocate
from sklearn_segment._kernel.threads import PASS_BYTES, blocks, map_threads
from sklearn_segment._records import record
from sklearn_segment._typing import Array

S = TypeVar("S")

_MANY_ROWS = 10_000


class Source(Protocol):
    """Rows held anywhere: `Rows` in memory, or the partitions of a Dask collection."""

    def reduce(self, summarise: Callable[["Rows"], S], merge: Callable[[S, S], S]) -> S:
        """Make one pass: summarise each part, which may be empty, and merge the summaries."""

    def map(self, change: Callable[["Rows"], "Rows"]) -> "Source":
        """Return a source whose parts are changed."""

    def collect(self, of_rows: Callable[["Rows"], Array]) -> Array | None:
        """Return a value for each row; None if they are too many to hold."""


@record
class Rows:
    """Rows in memory.

    Attributes
    ----------
    numbers : ndarray of shape (n_samples, n_continuous)
        Of any real type and layout; it may be the caller's own array, so it is never written
        to and is cast block by block. NaN is a missing cell.
    codes : ndarray of shape (n_samples, n_categorical)
        Level numbers; -1 is a missing cell.
    n_levels : tuple of int
        The number of levels of each categorical column.
    sample_weight : ndarray of shape (n_samples,) or None
        None means that every row counts once.
    """

    numbers: Array
    codes: Array
    n_levels: tuple[int, ...] = ()
    sample_weight: Array | None = None

    @classmethod
    def of(cls, numbers: Array, weight: Array | None = None) -> "Rows":
        """Wrap rows that have no categorical column."""
        return cls(numbers, np.empty((len(numbers), 0), np.int32), (), weight)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: slice | Array) -> "Rows":
        weight = None if self.sample_weight is None else self.sample_weight[index]
        return Rows(take_rows(self.numbers, index), self.codes[index], self.n_levels, weight)

    @property
    def weights(self) -> Array:
        """The weight of every row, spelled out."""
        return np.ones(len(self)) if self.sample_weight is None else self.sample_weight

    def drop_weightless(self) -> "Rows":
        """Return the rows whose weight is not zero."""
        weight = self.sample_weight
        return self if weight is None or weight.all() else self[weight > 0]

    def categories(self) -> "Rows":
        """Return the same rows without their numbers."""
        return replace(self, numbers=self.numbers[:, :0])

    def reweighted(self, weight: Array | None) -> "Rows":
        """Return the same rows with other weights."""
        return replace(self, sample_weight=weight)

    @staticmethod
    def concatenate(parts: Sequence["Rows"]) -> "Rows":
        """Return the rows of all parts, one after another."""
        return Rows(
            np.concatenate([part.numbers for part in parts]),
            np.concatenate([part.codes for part in parts]),
            parts[0].n_levels,
            np.concatenate([part.weights for part in parts]),
        )

    def blocks(self, extra_bytes: int = 0) -> list[slice]:
        """Return cache-sized slices, at least one, given the working bytes that a row adds."""
        width = self.numbers.shape[1] + self.codes.shape[1]
        return blocks(len(self), 8 * width + extra_bytes, PASS_BYTES) or [slice(0, 0)]

    def reduce(self, summarise: Callable[["Rows"], S], merge: Callable[[S, S], S]) -> S:
        """Summarise the rows as a `Source` of one part."""
        return summarise(self)

    def map(self, change: Callable[["Rows"], "Rows"]) -> "Rows":
        """Change the rows as a `Source` of one part."""
        return change(self)

    def collect(self, of_rows: Callable[["Rows"], Array]) -> Array:
        """Return a value for each row, as a `Source` of one part."""
        return of_rows(self)


def take_rows(X: Array, index: slice | Array) -> Array:
    """Return ``X[index]``. `take` is faster, but would first copy all of a strided array."""
    if isinstance(index, np.ndarray) and index.dtype != bool and X.flags.c_contiguous:
        if len(parts := blocks(len(index), X[:1].nbytes) if len(index) > _MANY_ROWS else []) < 2:
            return X.take(index, axis=0)
        taken = np.empty((len(index), *X.shape[1:]), X.dtype)
        map_threads(lambda part: X.take(index[part], 0, taken[part], "wrap"), parts)
        return taken
    return X[index]


def with_indicators(rows: Rows, height: float = 1.0) -> Array:
    """Return the numbers, followed by a column of 0 or `height` for each level."""
    n_numbers = rows.numbers.shape[1]
    shape = len(rows), n_numbers + sum(rows.n_levels)
    table = allocate(shape, "Coding the levels", "Group the rare levels, or use fewer rows.")
    table[:, :n_numbers], table[:, n_numbers:] = rows.numbers, 0
    starts = n_numbers + np.cumsum([0, *rows.n_levels])
    for codes, start in zip(rows.codes.T, starts, strict=False):
        present = np.flatnonzero(codes >= 0)
        table[present, start + codes[present]] = height
    return table


def as_numbers(rows: Rows) -> Rows:
    """Return the rows with any levels as indicators, which are missing where their cell is."""
    if not rows.n_levels:
        return rows
    table = with_indicators(rows)
    if rows.codes.min(initial=0) < 0:
        table[:, rows.numbers.shape[1] :][np.repeat(rows.codes < 0, rows.n_levels, axis=1)] = np.nan
    return Rows.of(table, rows.sample_weight)


def has_any_cell(rows: Rows) -> Array:
    """Return a mask of the rows with any cell present."""
    if rows.numbers.shape[1] and not np.isnan(rows.numbers[:, 0].min(initial=0)):
        return np.ones(len(rows), bool)
    return np.asarray((rows.codes >= 0).any(axis=1) | ~np.isnan(rows.numbers).all(axis=1))


def is_complete(rows: Rows) -> Array:
    """Return a mask of the rows with no missing cell."""
    complete = np.asarray((rows.codes >= 0).all(axis=1))
    if rows.numbers.dtype.kind == "f" and np.isnan(rows.numbers.min(initial=0)):
        complete &= ~np.isnan(rows.numbers).any(axis=1)
    return complete


def extremes(rows: Rows) -> tuple[Array, Array]:
    """Return each numeric column's least and greatest value that has weight; NaN if it has none."""
    low = high = np.full(rows.numbers.shape[1], np.nan)
    for block in rows.blocks():
        columns = np.asfortranarray(rows[block].drop_weightless().numbers, dtype=np.float64)
        low = np.fmin(low, np.fmin.reduce(columns, initial=np.nan))
        high = np.fmax(high, np.fmax.reduce(columns, initial=np.nan))
    return low, high
