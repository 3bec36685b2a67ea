"""Find each row's nearest centre, exactly."""

from functools import cached_property

import numpy as np

from sklearn_segment._kernel import screen
from sklearn_segment._kernel.metric import (
    EUCLIDEAN,
    TIE,
    Metric,
    column_squares,
    middle_row,
    squared_norms,
)
from sklearn_segment._kernel.rows import take_rows
from sklearn_segment._kernel.threads import PASS_BYTES, blocks, map_threads
from sklearn_segment._typing import Array

_FEW_CENTERS = 64  # up to here, a minimum down all centres beats `argmin` across them
_DIRECT_WORK = 150_000  # rows x centres x columns below which screening costs more than it saves
_FINE = 0.02  # of the centres' squared spread; coarser rounding would leave many close calls


def first_true(mask: Array) -> Array:
    """Return the first true row of each column, else -1. `argmax` is slow down short columns."""
    countdown = np.arange(len(mask), 0, -1, dtype=np.min_scalar_type(len(mask)))
    highest = (mask.view(np.uint8) * countdown[:, None]).max(axis=0)
    first = np.subtract(len(mask), highest, dtype=np.int32)
    if not highest.all():
        first -= (highest == 0) * np.int32(len(mask) + 1)
    return first


class CenterSearch:
    """A search for the nearest of some centres. Of tied centres the first wins.

    Parameters
    ----------
    centers : ndarray of shape (n_centers, n_features)
        In the same units as the rows to come.
    metric : Metric
    threshold : float
        A row that is farther than this from every centre gets the label -1.
    like : CenterSearch, optional
        An earlier search with the same metric, whose cached rows this one is to use.
    """

    def __init__(
        self,
        centers: Array,
        metric: Metric = EUCLIDEAN,
        threshold: float = np.inf,
        like: "CenterSearch | None" = None,
    ) -> None:
        self.centers = centers
        self.metric = metric
        self.embedded = metric.embed(centers)
        self.radius = metric.radius(threshold)
        self._scale = metric.scale if metric.is_diagonal else None
        self.first_centers: Array = self._coordinates if like is None else like.first_centers

    @property
    def _coordinates(self) -> Array:
        return self.centers if self.metric.is_diagonal else self.embedded

    @property
    def _units(self) -> Array:
        return np.ones(self._coordinates.shape[1]) if self._scale is None else self._scale

    def labels(self, X: Array) -> Array:
        """Return the number of each row's nearest centre."""
        found = self.labels_if_finite(X)
        return self._search(X, with_margins=False)[0] if found is None else found

    def labels_if_finite(self, X: Array) -> Array | None:
        """Return the labels of unchecked rows, if finding them shows that each cell is usable."""
        if not (self._is_linear(X) and len(self.centers) > 1 and self._worth_screening(X)):
            return None
        labels, failed = np.empty(len(X), np.int32), list[slice]()

        def fill(block: slice) -> None:
            if failed or (found := self._in_place(X[block])) is None:
                failed.append(block)
            else:
                labels[block] = found

        with np.errstate(over="ignore", invalid="ignore"):
            map_threads(fill, blocks(len(X), X.itemsize * (len(self.centers) + X.shape[1]), 2**21))
        return None if failed else labels

    def margins(self, X: Array, cache: dict[int, Array] | None = None) -> tuple[Array, ...]:
        """Return the labels, and a lower bound on how safe each one is.

        A label holds while the two farthest moves of the embedded centres add up to less.
        `cache` keeps the float32 form of X from one search to the next.
        """
        return self._search(X, with_margins=True, cache=cache)

    def distances(self, X: Array, labels: Array) -> Array:
        """Return each row's exact distance to the centre that `labels` names."""
        distances = np.empty(len(X))

        def measure(block: slice) -> None:
            centers = self.embedded.take(labels[block], axis=0)
            distances[block] = self.metric.paired(self.metric.embed(X[block]), centers)

        map_threads(measure, blocks(len(X), 24 * X.shape[1]))
        return distances

    def first_within(self, X: Array) -> Array:
        """Return the first centre within the threshold of each row of one block, else -1."""
        labels, close = np.empty(len(X), np.int32), np.arange(len(X))
        if self._worth_screening(X):
            with np.errstate(over="ignore", invalid="ignore"):
                queries = self._queries(X)
                bounds = screen.products(self._targets, queries)
                limit = np.float32(self.radius) ** 2
                is_outside = bounds > limit * (1 + 1e-6)
                labels = first_true(np.logical_not(is_outside, out=is_outside))
                own = bounds.ravel().take(labels.astype(np.intp) * len(X) + close)
                high = screen.upper_bound(own, queries)
                close = np.flatnonzero((labels >= 0) & ~(high < limit * (1 - 1e-6)))
        labels[close] = first_true(self._radii(take_rows(X, close)) <= self.radius)
        return labels

    def beyond(self, X: Array) -> Array:
        """Return the positions of the rows that no centre has within the threshold."""

        def doubtful(block: slice) -> Array:
            with np.errstate(over="ignore", invalid="ignore"):
                queries = self._queries(X[block])
                low = screen.products(self._targets, queries).min(axis=0)
                high = screen.upper_bound(low, queries)
                return block.start + np.flatnonzero(~(high < self.radius**2 * (1 - 1e-6)))

        if not self._worth_screening(X):
            return np.flatnonzero(self.labels(X) < 0)
        row_bytes = 4 * (len(self.centers) + X.shape[1]) + 40
        index = np.concatenate(map_threads(doubtful, blocks(len(X), row_bytes, PASS_BYTES)))
        return index[self.labels(take_rows(X, index)) < 0]

    def _worth_screening(self, X: Array) -> bool:
        work = len(X) * len(self.centers) * (X.shape[1] + 8)
        return self.metric.p == 2 and work > _DIRECT_WORK and self._targets.size > 0

    def _search(
        self, X: Array, with_margins: bool, cache: dict[int, Array] | None = None
    ) -> tuple[Array, ...]:
        n_centers, n_features = self.centers.shape
        if not (n_centers > 1 and self._worth_screening(X)):
            return self._exact(X, with_margins)
        found = [np.empty(len(X), dtype) for dtype in (np.int32, np.float32)[: 1 + with_margins]]

        def close_calls(block: slice) -> Array:
            queries = None if cache is None else cache.get(block.start)
            queries = self._queries(X[block]) if queries is None else queries
            if cache is not None:
                cache[block.start] = queries
            certain, *screened = self._screened(queries, with_margins)
            for whole, values in zip(found, screened, strict=True):
                whole[block] = values
            return block.start + np.flatnonzero(~certain)

        parts = blocks(len(X), 4 * (min(n_centers, screen.TILE) + n_features) + 40, PASS_BYTES)
        with np.errstate(over="ignore", invalid="ignore"):  # such rows become close calls
            close = np.concatenate(map_threads(close_calls, parts))
            for whole, exact in zip(found, self._exact(X, with_margins, close), strict=True):
                whole[close] = exact
        return tuple(found)

    def _exact(self, X: Array, with_margins: bool, index: Array | None = None) -> tuple[Array, ...]:
        """Search by direct differences, for all rows or those at `index`."""

        def search(block: slice) -> tuple[Array, ...]:
            return self._direct(
                take_rows(X, block if index is None else index[block]), with_margins
            )

        n_rows = len(X if index is None else index)
        parts = blocks(n_rows, 8 * sum(self.centers.shape)) if n_rows > 1 else []
        with np.errstate(over="ignore", invalid="ignore"):
            if len(parts) < 2:
                return search(slice(None))
            return tuple(map(np.concatenate, zip(*map_threads(search, parts), strict=True)))

    def _radii(self, X: Array) -> Array:
        """Return the exact Minkowski distances from the centres, down, to the rows, across."""
        distances = self.metric.between(self.embedded, self.metric.embed(X))
        return np.sqrt(distances, out=distances) if self.metric.squared else distances

    def _direct(self, X: Array, with_margins: bool) -> tuple[Array, ...]:
        distances = self._radii(X)
        near = distances.min(axis=0)
        labels = first_true(distances <= near * (1 + TIE))
        found: tuple[Array, ...] = (labels,)
        if with_margins:
            distances[labels, np.arange(len(X))] = np.inf
            found += (self._margins(near, near, distances.min(axis=0)),)
        labels[near > self.radius] = -1
        return found

    def _margins(self, near_low: Array, near_high: Array, following: Array) -> Array:
        if self.radius == np.inf:
            return following * (1 - 1e-6) - near_high
        inside = np.minimum(following, self.radius) * (1 - 1e-6) - near_high
        return np.maximum(inside, near_low * (1 - 1e-6) - self.radius)

    @cached_property
    def _origin(self) -> Array:
        """A point amid the centres, from which float32 loses few digits."""
        origin, scale = middle_row(self.first_centers), self._units
        norms = np.sort(squared_norms((self.first_centers - origin) * scale))
        is_near = squared_norms(origin * scale) <= 16 * norms[len(norms) // 2]
        return np.zeros_like(origin) if is_near else origin  # a plain cast is faster

    @cached_property
    def _targets(self) -> Array:
        """The float32 operand of the centres; empty if they are out of its range."""
        scale = self._units
        reach = squared_norms((self._coordinates - self._origin) * scale).max()
        low, high = screen.FLOAT32_RANGE
        if not all(low < size < high for size in (reach, *scale[scale > 0] ** 2)):
            return np.empty(0)
        return screen.as_targets(self._queries(self.centers))

    def _queries(self, X: Array) -> Array:
        coordinates = X if self.metric.is_diagonal else self.metric.embed(X)
        return screen.as_queries(coordinates, self._origin, np.float32, self._scale)

    @cached_property
    def _linear(self) -> tuple[Array, Array, float]:
        """The slopes and constants of ``|c|² - 2 x·c``, and the centres' squared spread."""
        scaled = self.centers * self._units
        spread = np.median(squared_norms(scaled - scaled.mean(axis=0)))
        return -2 * scaled * self._units, squared_norms(scaled)[:, None], float(spread)

    def _is_linear(self, X: Array) -> bool:
        """Return whether the nearest centre is the lowest of a few linear functions of X."""
        is_plain = self.radius == np.inf and self.metric.is_diagonal
        return is_plain and X.dtype.char in "fd" and len(self.centers) <= _FEW_CENTERS

    def _in_place(self, X: Array) -> Array | None:
        """Return the labels by a product with X as it stands; None if that cannot tell them.

        The order of a row's distances does not depend on its own norm, so X need not be copied.
        """
        slopes, norms, spread = self._linear
        if self._scale is None and X.flags.c_contiguous:
            size = float(np.vdot(X, X))  # of all rows together, so no row exceeds it
        else:
            size = float(column_squares(X) @ self._units**2)
        doubt = screen.rounding_of_scores(X.shape[1], X.dtype, size, norms.max())
        doubt += 8 * TIE * (size + norms.max())  # takes in what `_direct` would call a tie
        if not doubt < _FINE * spread:  # as with a missing cell, or rows far from the origin
            return None
        scores = screen.products(slopes.T.astype(X.dtype), X.T)
        scores += norms.astype(X.dtype)
        are_lowest = scores <= scores.min(axis=0) + X.dtype.type(doubt)
        labels = first_true(are_lowest)
        if np.count_nonzero(are_lowest) > len(X):
            close = np.flatnonzero(are_lowest.view(np.uint8).sum(axis=0, dtype=np.uint8) > 1)
            labels[close] = self._direct(take_rows(X, close), False)[0]
        return labels

    def _screened(self, queries: Array, with_margins: bool) -> tuple[Array, ...]:
        """Return a mask of the rows whose label is certain, the labels, and perhaps the margins."""
        if len(self.centers) <= _FEW_CENTERS:
            labels, low, following = screen.two_lowest_of_few(queries, self._targets)
            high = screen.upper_bound(low, queries, lost=2**-22 * len(self.centers))
        else:
            labels, low, following = screen.two_lowest(queries, self._targets)
            high = screen.upper_bound(low, queries)
        certain = following > high
        if self.radius < np.inf:
            limit = np.float32(self.radius) ** 2
            outside = low > limit * (1 + 1e-6)
            certain = outside | (certain & (high < limit * (1 - 1e-6)))
            labels[outside] = -1
        if not with_margins:
            return certain, labels
        low = np.sqrt(np.maximum(low, 0)) if self.radius < np.inf else low
        return certain, labels, self._margins(low, np.sqrt(high), np.sqrt(following))
