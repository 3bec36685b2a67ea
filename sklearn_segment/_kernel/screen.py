"""Lower bounds on squared distances from one matrix product.

A query ``(x, |x|², 1)`` times a target ``(-2c, 1, |c|²)`` is ``|x - c|²``. Both norms are
shrunk by the most that rounding can add, so the product never exceeds the true value. A
target whose bound is above another's true distance is ruled out for certain; callers settle
what is left from direct differences.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from sklearn_segment._typing import Array

# Beyond these squared norms, float32 products overflow or lose digits.
FLOAT32_RANGE = (1e-30, 1e30)

TILE = 4096
_LONG_ROWS = 16  # columns from which numpy is quick along a row, so that X need not be turned

Exclude = Callable[[Array, slice], None]


def slack(n_features: int, dtype: DTypeLike) -> float:
    """Return the error of a product, as a share of the sum of the two squared norms."""
    return (n_features + 10) * float(np.finfo(dtype).eps)


def as_queries(X: Array, origin: Array, dtype: DTypeLike, scale: Array | None = None) -> Array:
    """Return the query operand of ``(X - origin) * scale``, shaped (n_features + 2, n_rows)."""
    n_rows, n_features = X.shape
    is_turned = X.flags.c_contiguous and n_features < _LONG_ROWS
    queries = np.empty(
        (n_features + 2, n_rows), dtype, "F" if X.flags.c_contiguous and not is_turned else "C"
    )
    body = queries[:n_features]
    if origin.any():
        np.subtract(X.T, origin[:, None], out=body, casting="unsafe")
    elif is_turned:  # cast and turn apart: that is quicker
        body[:] = X.astype(dtype, copy=False).T
    else:
        np.copyto(body, X.T, casting="unsafe")
    if scale is not None:
        body *= scale.astype(dtype)[:, None]
    np.einsum("ij,ij->j", body, body, out=queries[-2])
    queries[-2] *= 1 - slack(n_features, dtype)
    queries[-1] = 1
    return queries


def as_targets(queries: Array) -> Array:
    """Return the target operand of the same rows, in the same shape."""
    return np.concatenate([-2 * queries[:-2], queries[:-3:-1]])


def products(targets: Array, queries: Array) -> Array:
    """Return ``targets.T @ queries`` for few targets, by the quickest way for the layout."""
    (n_terms, n_targets), is_by_rows = targets.shape, queries.strides[0] < queries.strides[1]
    if not (is_by_rows and n_terms >= _LONG_ROWS and queries.itemsize == 4):
        return np.asarray(targets.T @ queries)
    # BLAS is up to twice as fast with the rows first, if the targets fill its registers.
    padded = np.zeros((n_terms, -(-n_targets // 8) * 8), targets.dtype)
    padded[:, :n_targets] = targets
    return np.ascontiguousarray((queries.T @ padded)[:, :n_targets].T)


def upper_bound(lower: Array, queries: Array, lost: float = 0.0) -> Array:
    """Return the most that a squared distance can be, given its lower bound.

    The error is at most ``2 slack (|x|² + |c|²)``, and ``|c|² <= 2 |x|² + 2 |x - c|²``.
    `lost` is any further share by which the bound was lowered.
    """
    error = slack(len(queries) - 2, queries.dtype)
    upper = queries[-2] * (8 * error)
    upper += FLOAT32_RANGE[0]
    upper += lower * (1 + 8 * error + lost)
    return upper


def rounding_of_scores(n_features: int, dtype: DTypeLike, row: float, target: float) -> float:
    """Return how far rounding can part two values of ``|c|² - 2 x·c``, given the squared norms."""
    return slack(n_features, dtype) * (2 * np.sqrt(row * target) + target) + FLOAT32_RANGE[0]


def two_lowest_of_few(queries: Array, targets: Array) -> tuple[Array, Array, Array]:
    """Return each float32 query's lowest target, its bound and the next lowest bound.

    The target's number replaces the last bits of the bound, so that one minimum over integers
    finds both: numpy's `argmin` is slow across short axes. That lowers the bounds by less
    than ``2 ** -23 * 2 * n_targets``, relatively.
    """
    n_targets = targets.shape[1]
    mask = np.int32(2 ** (n_targets - 1).bit_length() - 1)
    packed = products(targets, queries).view(np.int32)
    packed &= ~mask
    packed |= np.arange(n_targets, dtype=np.int32)[:, None]
    first = packed.min(axis=0)
    above = first + 1
    packed -= above  # the lowest wraps round to the highest unsigned value
    second = packed.view(np.uint32).min(axis=0).view(np.int32) + above
    return first & mask, (first & ~mask).view(np.float32), (second & ~mask).view(np.float32)


def excluding(own: Array) -> Exclude:
    """Make each query pass over the one target that `own` names."""
    order = np.argsort(own)
    ordered = own[order]
    ends = ordered.tolist()

    def exclude(bounds: Array, span: slice) -> None:
        low, high = bisect_left(ends, span.start), bisect_left(ends, span.stop)
        if low < high:
            bounds[order[low:high], ordered[low:high] - span.start] = np.inf

    return exclude


def excluding_runs(own: Array, starts: Array) -> Exclude:
    """Make each query pass over targets ``starts[own]`` to ``starts[own + 1]``; `own` is sorted."""
    runs, first = np.unique(own, return_index=True)
    rows = [*first.tolist(), len(own)]
    lows, highs = starts[runs].tolist(), starts[runs + 1].tolist()

    def exclude(bounds: Array, span: slice) -> None:
        for run in range(bisect_right(highs, span.start), bisect_left(lows, span.stop)):
            columns = slice(max(lows[run] - span.start, 0), highs[run] - span.start)
            bounds[rows[run] : rows[run + 1], columns] = np.inf

    return exclude


def lowest_by_tile(
    queries: Array,
    targets: Array,
    exclude: Exclude | None = None,
    divisors: tuple[Array, Array] | None = None,
    n_tiles: int | None = None,
) -> tuple[Array, Array, Array]:
    """Return, for each tile of targets and each query, the lowest target, its bound and the next.

    With `divisors`, a bound is divided by the sum of its query's and its target's.
    """
    n_queries, n_targets = queries.shape[1], targets.shape[1]
    n_tiles = n_tiles or -(-n_targets // TILE)
    edges = np.arange(n_tiles + 1) * n_targets // n_tiles
    rows = np.ascontiguousarray(queries.T)
    each = np.arange(n_queries)
    where = np.empty((n_tiles, n_queries), np.intp)
    lowest = np.empty((n_tiles, n_queries), queries.dtype)
    following = np.empty_like(lowest)
    buffer = np.empty(n_queries * (n_targets // n_tiles + 1), queries.dtype)
    for tile, (start, stop) in enumerate(pairwise(edges.tolist())):
        span = slice(start, stop)
        bounds = buffer[: n_queries * (stop - start)].reshape(n_queries, -1)
        np.matmul(rows, targets[:, span], out=bounds)
        if divisors is not None:
            bounds /= divisors[0][:, None] + divisors[1][span]
        if exclude is not None:
            exclude(bounds, span)
        offsets = each * (stop - start)
        # Integers compare faster. They misorder negative bounds, which are all close calls.
        bits = bounds.view(f"i{bounds.itemsize}")
        cell = offsets + bits.argmin(axis=1, out=where[tile])
        lowest[tile] = buffer[cell]
        buffer[cell] = np.inf
        following[tile] = buffer[offsets + bits.argmin(axis=1)]
    return where + edges[:-1, None], lowest, following


def two_lowest(
    queries: Array,
    targets: Array,
    exclude: Exclude | None = None,
    divisors: tuple[Array, Array] | None = None,
) -> tuple[Array, Array, Array]:
    """Return each query's lowest target, its bound and the next lowest bound."""
    where, lowest, following = lowest_by_tile(queries, targets, exclude, divisors)
    best = lowest.argmin(axis=0), np.arange(queries.shape[1])
    first = lowest[best]
    lowest[best] = following[best]
    return where[best], first, lowest.min(axis=0)
