"""What repeated values say about a table: how finely it is measured."""

import numpy as np

from sklearn_segment._kernel.rows import Rows
from sklearn_segment._kernel.threads import blocks
from sklearn_segment._typing import Array

_INSPECTED_ROWS = 2000
_MANY_VALUES = 1000  # if so many all differ, there is no heap to look for
_BLUR = 0.7  # of a step
SCALE_POINTS = 11  # a numeric column with no more values is a flag or a rating
STRAY_SHARE = 0.005  # so few rows at either end of a column have no say in its scale


def distinct_values(column: Array, weight: Array) -> tuple[Array, Array]:
    """Return the values that are present, in order, and the share of the weight at each."""
    present = ~np.isnan(column)
    values, which = np.unique(column[present], return_inverse=True)
    totals = np.bincount(which, weight[present])
    return values, totals / totals.sum()


def usual_range(values: Array, shares: Array, n_cases: float) -> tuple[Array, Array]:
    """Return the least and the greatest value that is no stray, along the last, sorted axis."""
    # A lone code such as 999999 is a stray in a small table too, but a tenth of the rows is not.
    stray, reached = max(STRAY_SHARE, min(1.5 / n_cases, 0.05)), shares.cumsum(axis=-1)
    low, high = (
        np.take_along_axis(values, (reached >= share - 1e-12).argmax(-1, keepdims=True), -1)[..., 0]
        for share in (stray, 1 - stray)
    )
    varies, highest = low < high, np.fmax.reduce(values, axis=-1)
    return np.where(varies, low, values[..., 0]), np.where(varies, high, highest)


def steps(X: Array, weight: Array, *, heaps: bool = True) -> Array:
    """Return each column's resolution: the median step between its values; 0 if it has one.

    With `heaps`, a column in which many rows share a value, such as a spend of zero, counts as
    coarser: as coarse as a normal column that is rounded until it has as many ties.
    """
    if not X.size:
        return np.zeros(X.shape[1])
    # Indicators can be thousands, and need no sort: their one step is their range.
    low, high = X.min(axis=0), X.max(axis=0)
    found = (high - low).astype(np.float64)
    others = np.flatnonzero(((low != X) & (high != X)).any(axis=0))
    for block in blocks(len(others), 8 * len(X)):
        found[others[block]] = _steps(X[:, others[block]], weight, heaps)
    return found


def _steps(X: Array, weight: Array, heaps: bool) -> Array:
    columns = np.ascontiguousarray(X.T)
    values = np.sort(columns, axis=1)
    rises = np.diff(values, axis=1)
    if len(X) >= _MANY_VALUES and rises.min() > 0:
        rises.partition(middle := (len(X) - 2) // 2)
        return rises[:, middle]
    # From here on each column has a cell for each distinct value, and then NaN.
    is_first = np.hstack([np.ones((len(values), 1), bool), rises > 0])
    n_steps, each = np.count_nonzero(is_first, axis=1) - 1, np.arange(len(values))
    firsts, is_present = np.flatnonzero(is_first), ~np.isnan(values)
    is_used = np.arange(n_steps.max() + 2) <= n_steps[:, None]
    distinct = np.full(is_used.shape, np.nan)
    distinct[is_used] = values.take(firsts)
    step = np.sort(np.diff(distinct, axis=1))[each, (n_steps - 1) // 2]
    step[n_steps == 0] = 0
    if not heaps:
        return step
    values, shares = distinct, np.zeros(is_used.shape)
    in_order = weight.take(np.argsort(columns, axis=1)) * is_present
    shares[is_used] = np.add.reduceat(in_order.ravel(), firsts)
    shares /= shares.sum(axis=1, keepdims=True)
    low, high = usual_range(values, shares, weight.sum())
    values = np.fmin(np.fmax(values, low[:, None]), high[:, None])
    variance = np.vecdot(shares, np.square(values - np.vecdot(shares, values)[:, None]))
    as_if_rounded = 2 * np.sqrt(np.pi * variance) * np.vecdot(shares, shares)
    # On a short scale all values are heaps, and a wide spread is more likely a real gap.
    np.minimum(as_if_rounded, 1.5 * step, out=as_if_rounded, where=n_steps < SCALE_POINTS)
    return np.where(n_steps > 1, np.maximum(step, as_if_rounded), step)


def rounding_blur(rows: Rows) -> Array:
    """Return a share of the least gap between each column's numbers; 0 unless they repeat."""
    some = rows[:: max(1, len(rows) // _INSPECTED_ROWS)].drop_weightless()
    if len(some) < 2:
        return np.zeros(rows.numbers.shape[1])
    gaps = np.diff(np.sort(np.asarray(some.numbers, dtype=np.float64), axis=0), axis=0)
    n_gaps = np.count_nonzero(gaps > 0, axis=0)
    is_rounded = (n_gaps > 0) & (n_gaps <= np.count_nonzero(gaps == 0, axis=0))
    return _BLUR * np.where(is_rounded, np.where(gaps > 0, gaps, np.inf).min(axis=0), 0.0)
