"""Weighted moments and category counts of groups of rows: summaries that merge."""

import operator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from sklearn_segment._kernel.gaps import has_gaps
from sklearn_segment._kernel.metric import column_squares
from sklearn_segment._kernel.rows import Rows, Source
from sklearn_segment._kernel.threads import reduce_threads
from sklearn_segment._records import record
from sklearn_segment._typing import Array

_DENSE_CELLS = 2**13  # groups x rows up to which a sparse matrix is not worth building
_MANY_CELLS = 2**15  # from which a second pass over a block costs more than trying without it
_MANY_GROUPS = 2**12  # from which a summary for each block would cost more than the block
_UNCANCELLED = 1e-3  # of the raw squares; if that much is left, nine digits or more are right


def divide_or_zero(numerator: Any, denominator: Any) -> Array:
    """Divide, with 0 wherever the denominator is 0."""
    return numerator / np.where(denominator, denominator, np.inf)


def label_totals(labels: Array, weight: Array | None, n_groups: int = 0) -> Array:
    """Return the weight, or else the count, of each label from 0 on. Label -1 is left out."""
    return np.bincount(labels + 1, weight, n_groups + 1)[1:]


@record
class Moments:
    """Summaries of groups. Empty groups and columns hold zeros.

    Attributes
    ----------
    weight : ndarray of shape (n_groups,)
    present : ndarray of shape (n_groups, n_continuous)
        The weight of the cells that are not missing.
    mean, squares : ndarray of shape (n_groups, n_continuous)
        Means, and weighted sums of squared deviations from them.
    counts : ndarray of shape (n_groups, total number of levels)
        The weight of each level, one categorical column after another.
    """

    weight: Array
    present: Array
    mean: Array
    squares: Array
    counts: Array

    @classmethod
    def without_gaps(cls, weight: Array, mean: Array, squares: Array) -> "Moments":
        """Return the summaries of numbers of which none is missing."""
        present = weight[:, None].repeat(mean.shape[1], axis=1)
        return cls(weight, present, mean, squares, mean[:, :0])

    def __len__(self) -> int:
        return len(self.weight)

    def __getitem__(self, index: Any) -> "Moments":
        return Moments(
            self.weight[index],
            self.present[index],
            self.mean[index],
            self.squares[index],
            self.counts[index],
        )

    def merge(self, other: "Moments") -> "Moments":
        """Add `other` group by group (Chan, Golub and LeVeque's update). Shapes broadcast."""
        present = self.present + other.present
        share = divide_or_zero(other.present, present)
        gap = other.mean - self.mean
        return Moments(
            self.weight + other.weight,
            present,
            self.mean + share * gap,
            self.squares + other.squares + self.present * share * gap**2,
            self.counts + other.counts,
        )

    def regroup(self, labels: Array, n_groups: int) -> "Moments":
        """Merge the groups that share a label; -1 leaves a group out."""
        members = _Members(labels, n_groups)
        present, mean, squares = members.centred(self.mean, self.present)
        squares += members.sum(self.squares)
        return Moments(members.sum(self.weight), present, mean, squares, members.sum(self.counts))

    def total(self) -> "Moments":
        """Merge all groups into one."""
        return self.regroup(np.zeros(len(self), np.intp), 1)

    def scaled(self, factor: float | Array) -> "Moments":
        """Return the summaries with their weights multiplied by one factor, or by one each."""
        each = np.reshape(factor, (-1, 1))
        return Moments(
            self.weight * factor,
            self.present * each,
            self.mean,
            self.squares * each,
            self.counts * each,
        )

    def with_levels(self, n_levels: int) -> "Moments":
        """Return the summaries with their last `n_levels` columns, indicators, as counts."""
        p = self.mean.shape[1] - n_levels
        present, mean, squares = self.present[:, :p], self.mean[:, :p], self.squares[:, :p]
        counts = np.maximum(self.present[:, p:] * self.mean[:, p:], 0)
        return Moments(self.weight, present, mean, squares, counts)

    def deviation(self, ddof: float = 0) -> Array:
        """Return standard deviations, exactly 0 where the spread is mere rounding."""
        deviation = np.sqrt(divide_or_zero(self.squares, np.maximum(self.present - ddof, 0)))
        return np.where(deviation > 4 * np.spacing(np.abs(self.mean)), deviation, 0.0)

    def holds_only(self, a: Array, b: Array) -> Array:
        """Return where a column whose values lie between `a` and `b` has no others.

        Only then is its variance (mean - a) (b - mean).
        """
        variance = (self.mean - a) * (b - self.mean)
        return np.isclose(self.deviation() ** 2, variance, rtol=1e-6, atol=0)

    def z_unit(self) -> Array:
        """Return the deviations by which one group that weighs in cases gets its z-scores."""
        return self.deviation(ddof=1 if self.weight[0] > 1 + 1e-9 else 0)[0]

    @property
    def known_mean(self) -> Array:
        """The means, with NaN where a group has no cell."""
        return np.where(self.present > 0, self.mean, np.nan)


def stacked(*parts: Moments) -> Moments:
    """Return the groups of all parts, one after another."""
    return Moments(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


class _Members:
    """Sums tables by group, with the weights of their rows. Label -1 is in no group."""

    def __init__(self, labels: Array, n_groups: int, weight: Array | None = None) -> None:
        self.labels = labels
        if n_groups == 1 or n_groups * len(labels) <= _DENSE_CELLS:
            member = labels == np.arange(n_groups, dtype=labels.dtype)[:, None]
            self._matrix: Any = member.astype(np.float64) if weight is None else member * weight
            self.weight = self._matrix.sum(axis=1)
            return
        entries = np.ones(len(labels)) if weight is None else weight
        if labels.min() < 0:
            entries, labels = entries * (labels >= 0), np.maximum(labels, 0)
        layout = entries, labels.astype(np.int32), np.arange(len(labels) + 1, dtype=np.int32)
        self._matrix = sparse.csc_array(layout, shape=(n_groups, len(labels)))
        self.weight = self._matrix @ np.ones(len(labels))

    def sum(self, table: Array) -> Array:
        # Unlike @, dot releases the GIL however small the result is.
        return np.asarray(self._matrix.dot(table))

    def centred(self, X: Array, cells: Array | None) -> tuple[Array, Array, Array]:
        """Return weights, means and centred squares; `cells` further weights each cell of X."""
        if cells is None:
            present = np.repeat(self.weight[:, None], X.shape[1], axis=1)
        else:
            present = self.sum(cells)
        mean = divide_or_zero(self.sum(X if cells is None else X * cells), present)
        gap = mean.take(self.labels, axis=0, mode="clip")
        np.subtract(X, gap, out=gap)
        weighted = gap if cells is None else gap * cells
        # The second pass also finds what rounding cost the first, so a constant comes out exact.
        error = divide_or_zero(self.sum(weighted), present)
        squares = self.sum(np.multiply(weighted, gap, out=gap)) - present * error**2
        return present, mean + error, np.maximum(squares, 0)


def _level_counts(rows: Rows, labels: Array, n_groups: int) -> Array:
    counts: list[Array] = []
    for codes, n_levels in zip(rows.codes.T, rows.n_levels, strict=True):
        # One spare row and column collect label -1 and missing cells.
        cell = (labels.astype(np.intp) + 1) * (n_levels + 1) + codes + 1
        table = np.bincount(cell, rows.sample_weight, (n_groups + 1) * (n_levels + 1))
        counts.append(table.reshape(n_groups + 1, -1)[1:, 1:])
    return np.hstack(counts, dtype=np.float64) if counts else np.empty((n_groups, 0))


def _in_two_passes(part: Rows, labels: Array, n_groups: int) -> Moments:
    """Summarise one block, whatever it lacks and however far it is from the origin."""
    members = _Members(labels, n_groups, part.sample_weight)
    X, cells = np.ascontiguousarray(part.numbers, dtype=np.float64), None
    if np.isnan(np.vdot(X, X)):
        cells = np.logical_not(np.isnan(X)).astype(np.float64)
        X = np.where(cells, X, 0.0)
    return Moments(
        members.weight, *members.centred(X, cells), _level_counts(part, labels, n_groups)
    )


def _raw_sums(part: Rows, labels: Array, n_groups: int) -> Array:
    """Return each group's weight, sums, sums of squares and level counts in one block."""
    counts = _level_counts(part, labels, n_groups)
    if n_groups == 1 and part.sample_weight is None and not labels.any():
        X = np.asarray(part.numbers, dtype=np.float64)
        return np.hstack([len(X), np.ones(len(X)).dot(X), column_squares(X), counts[0]])[None]
    members = _Members(labels, n_groups, part.sample_weight)
    X = np.ascontiguousarray(part.numbers, dtype=np.float64)
    return np.column_stack([members.weight, members.sum(X), members.sum(np.square(X)), counts])


def group_moments(rows: Rows, labels: Array | None = None, n_groups: int = 1) -> Moments:
    """Summarise the rows of each label, or all as one group. Label -1 is left out."""
    labels = np.zeros(len(rows), np.int8) if labels is None else labels
    p = rows.numbers.shape[1]
    if rows.numbers.size < _MANY_CELLS > rows.codes.size or n_groups > _MANY_GROUPS:
        return _in_two_passes(rows, labels, n_groups)
    parts = rows.blocks(8 * p)
    if has_gaps(rows.numbers[:: 1 + len(rows) // 1024]):
        return reduce_threads(
            lambda block: _in_two_passes(rows[block], labels[block], n_groups), Moments.merge, parts
        )
    sums = reduce_threads(lambda b: _raw_sums(rows[b], labels[b], n_groups), operator.add, parts)
    weight, mean, raw, counts = np.split(sums, [1, 1 + p, 1 + 2 * p], axis=1)
    mean = divide_or_zero(mean, weight)
    found = Moments(weight[:, 0], weight.repeat(p, axis=1), mean, raw - weight * mean**2, counts)
    # What has a gap, or has lost too many digits, is done again.
    if (doubtful := ~(found.squares >= _UNCANCELLED * raw)).any():
        groups, columns = np.append(doubtful.any(axis=1), False), doubtful.any(axis=0)

        def again(block: slice) -> Moments:
            index = slice(None) if groups[:-1].all() else np.flatnonzero(groups[labels[block]])
            part = rows[block][index]
            part = Rows.of(part.numbers[:, columns], part.sample_weight)
            return _in_two_passes(part, labels[block][index], n_groups)

        exact = reduce_threads(again, Moments.merge, parts)
        for name in ("present", "mean", "squares"):
            getattr(found, name)[doubtful] = getattr(exact, name)[doubtful[:, columns]]
    return found


def group_sums(rows: Rows, labels: Array, n_groups: int, origin: Array) -> Array:
    """Return, for each label, the weighted sum of ``row - origin`` and then the weight."""

    def summarise(block: slice) -> Array:
        part = rows[block]
        members = _Members(labels[block], n_groups, part.sample_weight)
        X = part.numbers - origin if origin.any() else part.numbers.astype(float, copy=False)
        return np.column_stack([members.sum(X), members.weight])

    return reduce_threads(summarise, np.add, rows.blocks(24))


# A source in parts never changes, and is made anew for each fit. Its entry ends with it.
_TOTALS: WeakKeyDictionary[Source, Moments] = WeakKeyDictionary()


def total_of(source: Source) -> Moments:
    """Summarise all rows of a source as one group. One in parts is read for that only once."""
    if isinstance(source, Rows):
        return group_moments(source)
    if source not in _TOTALS:
        _TOTALS[source] = source.reduce(group_moments, Moments.merge)
    return _TOTALS[source]
