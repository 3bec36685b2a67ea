"""Weighted means and full scatter matrices of groups of rows: summaries that merge."""

from itertools import pairwise

import numpy as np

from sklearn_segment._kernel.memory import allocate
from sklearn_segment._kernel.moments import Moments, divide_or_zero
from sklearn_segment._kernel.rows import Rows, take_rows
from sklearn_segment._kernel.threads import BLOCK_BYTES, PASS_BYTES, blocks, reduce_threads
from sklearn_segment._records import record
from sklearn_segment._typing import Array


@record
class Scatter:
    """Summaries of groups. An empty group holds zeros.

    Attributes
    ----------
    weight : ndarray of shape (n_groups,)
    mean : ndarray of shape (n_groups, n_features)
    scatter : ndarray of shape (n_groups, n_features, n_features)
        Weighted sums of products of deviations from the group's mean.
    """

    weight: Array
    mean: Array
    scatter: Array

    def merge(self, other: "Scatter") -> "Scatter":
        """Add `other` group by group."""
        weight = self.weight + other.weight
        share = divide_or_zero(other.weight, weight)
        gap = other.mean - self.mean
        scatter = gap[:, :, None] * gap[:, None, :]
        scatter *= (self.weight * share)[:, None, None]
        scatter += self.scatter
        scatter += other.scatter
        return Scatter(weight, self.mean + share[:, None] * gap, scatter)

    def scaled(self, factor: float) -> "Scatter":
        """Return the summaries as if every weight had been multiplied by `factor`."""
        if factor == 1:
            return self
        return Scatter(self.weight * factor, self.mean, self.scatter * factor)

    @property
    def squares(self) -> Array:
        """The diagonal of each group's scatter."""
        return np.maximum(self.scatter.diagonal(0, 1, 2), 0)

    def moments(self, n_levels: int = 0) -> Moments:
        """Return the groups without products of columns. The last `n_levels` are indicators."""
        return Moments.without_gaps(self.weight, self.mean, self.squares).with_levels(n_levels)

    def placed(self, positions: Array, n_groups: int) -> "Scatter":
        """Return these groups at `positions` among `n_groups`, the others empty."""
        fields = []
        for values in (self.weight, self.mean, self.scatter):
            fields.append(np.zeros((n_groups, *values.shape[1:])))
            fields[-1][positions] = values
        return Scatter(*fields)

    def widened(self, positions: Array, n_features: int) -> "Scatter":
        """Return these columns at `positions` among `n_features`, the others all 0."""
        if np.array_equal(positions, np.arange(n_features)):
            return self
        mean = np.zeros((len(self.weight), n_features))
        scatter = np.zeros((*mean.shape, n_features))
        mean[:, positions], scatter[:, positions[:, None], positions] = self.mean, self.scatter
        return Scatter(self.weight, mean, scatter)

    def __getitem__(self, index: Array | slice) -> "Scatter":
        return Scatter(self.weight[index], self.mean[index], self.scatter[index])


def group_scatter(rows: Rows, labels: Array | None = None, n_groups: int = 1) -> Scatter:
    """Summarise the rows of each label, or all rows as one group."""
    n_features = rows.numbers.shape[1]
    allocate(
        (4 * n_groups, n_features, n_features),
        f"The covariances of {n_groups:,} group(s)",
        "Use fewer groups or fewer columns.",
    )
    code_type = np.min_scalar_type(n_groups)  # small integers are sorted in linear time
    run_rows = max(BLOCK_BYTES // (32 * n_features or 1), 4 * n_features)

    def summarise(block: slice) -> Scatter:
        part = rows[block]
        label = np.zeros(len(part), code_type) if labels is None else labels[block]
        label = label.astype(code_type)
        if part.sample_weight is not None:
            label[part.sample_weight == 0] = n_groups
        order = np.argsort(label, kind="stable")
        ends = np.searchsorted(label[order], np.arange(n_groups + 1, dtype=code_type))
        weight, weights = np.zeros(n_groups), part.weights[order]
        anchor, sums = np.zeros((2, n_groups, n_features))
        scatter = np.zeros((n_groups, n_features, n_features))
        for group, (first, last) in enumerate(pairwise(ends.tolist())):
            if first == last:
                continue
            # Measured from one of its own rows, a constant column is exactly zero, and the
            # shift to the mean afterwards cancels few digits.
            members, w = order[first:last], weights[first:last]
            anchor[group], weight[group] = part.numbers[members[w.argmax()]], w.sum()
            for start in range(0, len(members), run_rows):
                run = slice(start, start + run_rows)
                X = _gather(part.numbers, members[run])
                _subtract_row(X, anchor[group])
                sums[group] += w[run].dot(X)
                if part.sample_weight is not None:
                    X *= np.sqrt(w[run])[:, None]
                scatter[group] += X.T.dot(X)
        shift = divide_or_zero(sums, weight[:, None])
        scatter -= shift[:, :, None] * shift[:, None] * weight[:, None, None]
        return Scatter(weight, anchor + shift, scatter)

    # A block must outweigh the matrices that it is summarised into.
    size = max(PASS_BYTES, min(256 * n_groups * n_features**2, 4 * rows.numbers.size))
    parts = blocks(len(rows), 8 * n_features + 24, size) or [slice(0, 0)]
    return reduce_threads(summarise, Scatter.merge, parts)


def _gather(X: Array, members: Array) -> Array:
    """Return a float64 copy of some rows, in whichever layout is quicker to fill."""
    if X.strides[0] < X.strides[1]:
        return X.T[:, members].T.astype(np.float64, copy=False)
    return take_rows(X, members).astype(np.float64, copy=False)


def _subtract_row(X: Array, row: Array) -> None:
    """Subtract in place, many rows to a loop: numpy is slow over short rows."""
    if len(X) > 512 and X.flags.c_contiguous:
        folded, X = np.split(X, [len(X) // 64 * 64])
        folded.reshape(-1, 64 * len(row))[...] -= np.tile(row, 64)
    X -= row
