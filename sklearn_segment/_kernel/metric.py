"""Distances: every metric is a change of coordinates followed by a Minkowski distance."""

from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist, pdist, squareform

from sklearn_segment._kernel.gaps import has_gaps, integrate_gaps
from sklearn_segment._records import record
from sklearn_segment._typing import Array

# Distances this close, relatively, are tied: they differ by rounding alone.
TIE = 1e-12

_SCIPY_NAMES = {1.0: "cityblock", 2.0: "euclidean", np.inf: "chebyshev"}


@record
class Metric:
    """A metric, with whatever it has learned from the data.

    Attributes
    ----------
    p : float
        The Minkowski order between embedded rows.
    squared : bool
        Whether the Euclidean distance between embedded rows is squared.
    origin, scale : ndarray of shape (n_features,) or None
        Rows become ``(row - origin) * scale``.
    whitening : ndarray of shape (n_features, rank) or None
        They are then multiplied by this matrix (Mahalanobis).
    angle : {"cosine", "correlation"} or None
        They are then given length 1/sqrt(2), which makes the squared distance 1 - cosine.
    centred : bool
        Whether each row's own mean is subtracted before all that.
    overlap : {"jaccard", "dice", "matching"} or None
        Rows are ticks, and centres shares of ticks. The first two divide the city-block distance
        by the sizes of the two rows.
    shares : ndarray of shape (n_features,) or None
        How much of a row each column is, if they are not all alike. A sum over the cells that two
        rows both have is scaled up by these to a whole row, as in R's `dist` and `daisy`.
    """

    p: float = 2.0
    squared: bool = False
    origin: Array | None = None
    scale: Array | None = None
    whitening: Array | None = None
    angle: str | None = None
    centred: bool = False
    overlap: str | None = None
    shares: Array | None = None

    @property
    def is_diagonal(self) -> bool:
        """Whether embedding treats each column on its own."""
        return self.whitening is None and self.angle is None and not self.centred

    @property
    def is_relative(self) -> bool:
        """Whether a distance depends on the sizes of the rows, and so is no Minkowski distance."""
        return self.overlap in ("jaccard", "dice")

    @property
    def plain(self) -> "Metric":
        """The same distance for rows that are already embedded."""
        return Metric(self.p, self.squared, overlap=self.overlap, shares=self.shares)

    def embed(self, X: Array) -> Array:
        """Return float64 coordinates, perhaps X itself. Equal rows get equal coordinates."""
        Z = np.asarray(X, dtype=np.float64, order="K" if self.is_diagonal else "C")
        if self.centred:
            Z = Z - _row_means(Z)
        if self.origin is not None:
            Z = Z - self.origin
        if self.scale is not None:
            Z = Z * self.scale
        if self.whitening is not None:
            # Not BLAS, whose rounding depends on a row's place in the batch.
            Z = np.einsum("ij,jk->ik", _as_expected(Z, self.whitening), self.whitening)
        if self.angle == "correlation":
            Z = Z - _row_means(Z)
        if self.angle is not None:
            length = np.sqrt(2 * squared_norms(Z))
            if has_gaps(length):
                length = np.sqrt(2 * Z.shape[1] * _row_means(Z**2)[:, 0])
            Z = Z / np.where(length > 0, length, 1.0)[:, None]
        return Z

    def along(self, directions: Array, like: Array) -> Array:
        """Return rows in input units with the embedded `directions`, and the lengths of `like`."""
        origin = 0.0 if self.origin is None else self.origin
        scale = np.ones(like.shape[1]) if self.scale is None else self.scale
        Z = (like - origin) * scale
        level = Z.mean(axis=1, keepdims=True) * (self.angle == "correlation")
        length = np.sqrt(squared_norms(Z - level) / np.maximum(squared_norms(directions), 1e-300))
        Z = level + directions * np.where(length > 0, length, 1.0)[:, None]
        return origin + Z / np.where(scale > 0, scale, np.inf)

    def _scipy_options(self) -> dict[str, Any]:
        name = "sqeuclidean" if self.squared else _SCIPY_NAMES.get(self.p)
        return {"metric": name} if name else {"metric": "minkowski", "p": self.p}

    def between(self, A: Array, B: Array) -> Array:
        """Return the distances between all embedded rows of A and B, from direct differences."""
        if has_gaps(A) or has_gaps(B):
            return self._of_shared_cells(A[:, None], B[None])
        found = cdist(A, B, **self._scipy_options())
        if self.is_relative:
            return self._over_sizes(found, A.sum(axis=1)[:, None] + B.sum(axis=1))
        return found

    def _over_sizes(self, differing: Array, sizes: Array) -> Array:
        whole = sizes if self.overlap == "dice" else (sizes + differing) / 2
        return differing / np.where(whole > 0, whole, 1.0)

    def _of_shared_cells(self, A: Array, B: Array) -> Array:
        """Measure rows that broadcast, by the cells that both have; NaN if they share none."""
        shape = np.broadcast_shapes(A.shape, B.shape)
        shares = np.ones(shape[-1]) if self.shares is None else self.shares
        A, B = (np.ascontiguousarray(np.moveaxis(side, -1, 0)) for side in (A, B))
        total, term = np.zeros((2, *shape[:-1]))
        for a, b in zip(A, B, strict=True):
            np.abs(np.subtract(a, b, out=term), out=term)
            if self.p == np.inf:
                np.fmax(total, term, out=total)
            else:
                term **= self.p
                total += np.fmax(term, 0, out=term)
        in_a, in_b = 1.0 - np.isnan(A), 1.0 - np.isnan(B)
        add_up = partial(np.einsum, "j...,j...->...", optimize=A.ndim > 2)
        shared = add_up((in_a.T * shares).T, in_b)
        shared = np.where(shared > 0, shared, np.nan)
        if self.is_relative:
            sizes = add_up(np.nan_to_num(A), in_b) + add_up(in_a, np.nan_to_num(B))
            return self._over_sizes(total, sizes) + 0 * shared
        if self.p == np.inf:
            return total + 0 * shared
        total *= shares.sum() / shared
        return self.from_squares(total) if self.p == 2 else total ** (1 / self.p)

    def among(self, A: Array) -> Array:
        """Return the distances among the embedded rows of A, in SciPy's condensed form."""
        if self.is_relative:
            return squareform(self.between(A, A), checks=False)
        return pdist(A, **self._scipy_options())

    def paired(self, A: Array, B: Array) -> Array:
        """Return the distance from each embedded row of A to its counterpart in B."""
        if self.p == 2:
            found = self.from_squares(squared_norms(A - B))
        else:
            found = np.linalg.norm(A - B, ord=self.p, axis=-1)
        return self._of_shared_cells(A, B) if self.is_relative or has_gaps(found) else found

    def from_squares(self, squares: Array) -> Array:
        """Turn squared Euclidean distances into this metric's, for p = 2."""
        return squares if self.squared else np.sqrt(squares)

    def radius(self, distance: float) -> float:
        """Return the Minkowski reach of embedded rows within `distance`, ties included."""
        return (float(np.sqrt(distance)) if self.squared else distance) * (1 + TIE)


EUCLIDEAN = Metric()
SQUARED = Metric(squared=True)


def _row_means(Z: Array) -> Array:
    """Return the mean of the cells that each row has, as a column."""
    if not has_gaps(means := Z.mean(axis=1, keepdims=True)):
        return means
    n_present = np.sum(~np.isnan(Z), axis=1, keepdims=True)
    return np.nansum(Z, axis=1, keepdims=True) / np.maximum(n_present, 1)


def precision_of(whitening: Array) -> Array:
    """Return the inverse covariance that a whitening stands for, made safe to invert in part."""
    precision = whitening @ whitening.T
    return precision + 1e-9 * precision.trace() * np.eye(len(precision))  # for collinear columns


def _as_expected(Z: Array, whitening: Array) -> Array:
    """Return the rows with each missing cell at its regression on the cells that are present."""
    if not has_gaps(Z):
        return Z
    precision, filled = precision_of(whitening), Z.copy()
    for gaps in integrate_gaps(Z, np.zeros((1, len(precision))), precision[None]):
        if gaps.columns.shape[1] < len(precision):
            filled[gaps.rows[:, None], gaps.columns] = gaps.mean[0]
    return filled


def squared_norms(X: Array) -> Array:
    """Return the sum of squares along the last axis."""
    return np.einsum("...j,...j->...", X, X)


def column_squares(X: Array) -> Array:
    """Return each column's sum of squares."""
    if X.strides[0] < X.strides[1]:
        return np.vecdot(X.T, X.T)
    # numpy is slow over short rows, so many are laid end to end.
    long, rest = np.split(X, [len(X) // 32 * 32])
    long = long.reshape(len(X) // 32, 32 * X.shape[1])
    sums = np.einsum("ij,ij->j", long, long).reshape(32, -1).sum(axis=0)
    return sums + np.einsum("ij,ij->j", rest, rest)


def middle_row(X: Array) -> Array:
    """Return an origin amid the rows that no outlier drags away.

    Its coordinates occur in X, so whole numbers stay whole when it is subtracted.
    """
    some = np.sort(X[:: max(1, len(X) // 256)], axis=0)
    return some[len(some) // 2].astype(np.float64)


def tie_rounded(values: Array) -> Array:
    """Round to about eleven digits, so that values which differ by rounding alone are equal."""
    bits = np.asarray(values, dtype=np.float64).view(np.int64)
    return ((bits + 2**15) & -(2**16)).view(np.float64)
