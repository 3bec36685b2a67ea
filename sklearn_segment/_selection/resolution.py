"""What repeated values say about a table: how finely it is measured, and how much it holds."""

import numpy as np

from sklearn_segment._kernel.rows import Rows
from sklearn_segment._typing import Array

_INSPECTED_ROWS = 2000
_BLUR = 0.7  # of a step
_FEW_PATTERNS = 15
_CHANCE_REPEATS = 0.01  # twins that each row must be expected to have, for repeats to be natural
_CASES_PER_ROW = 1.5
# With more cases than this, effects too small to matter would count as evidence for segments.
MOST_CASES = 3000
SCALE_POINTS = 11  # a numeric column with no more values is a flag or a rating
STRAY_SHARE = 0.005  # so few rows at either end of a column have no say in its scale


def distinct_values(column: Array, weight: Array) -> tuple[Array, Array]:
    """Return the values that are present, in order, and the share of the weight at each."""
    present = ~np.isnan(column)
    values, which = np.unique(column[present], return_inverse=True)
    totals = np.bincount(which, weight[present])
    return values, totals / totals.sum()


def usual_range(values: Array, shares: Array, n_cases: float) -> tuple[float, float]:
    """Return the least and the greatest of the distinct values that are no strays."""
    # A lone code such as 999999 is a stray in a small table too, but a tenth of the rows is not.
    stray = max(STRAY_SHARE, min(1.5 / n_cases, 0.05))
    low, high = values[np.searchsorted(shares.cumsum(), [stray, 1 - stray])]
    return (low, high) if low < high else (values[0], values[-1])


def steps(X: Array, weight: Array, *, heaps: bool = True) -> Array:
    """Return each column's resolution: the usual step between its values; 0 if it is constant.

    With `heaps`, a column in which many rows share a value, such as a spend of zero, counts as
    coarser: as coarse as a normal column that is rounded until it has as many ties.
    """
    found = np.zeros(X.shape[1])
    for j, column in enumerate(X.T):
        values, shares = distinct_values(column, weight)
        if len(values) > 1:
            found[j] = np.sort(np.diff(values))[(len(values) - 2) // 2]
        if len(values) > 2 and heaps:
            values = values.clip(*usual_range(values, shares, weight.sum()))
            deviation = np.sqrt(shares @ (values - shares @ values) ** 2)
            found[j] = max(found[j], 2 * np.sqrt(np.pi) * deviation * (shares @ shares))
    return found


def rounding_blur(rows: Rows) -> Array:
    """Return a share of the least gap between each column's numbers; 0 unless they repeat."""
    some = rows[:: max(1, len(rows) // _INSPECTED_ROWS)].with_weight()
    if len(some) < 2:
        return np.zeros(rows.numbers.shape[1])
    gaps = np.diff(np.sort(np.asarray(some.numbers, dtype=np.float64), axis=0), axis=0)
    n_gaps = np.count_nonzero(gaps > 0, axis=0)
    is_rounded = (n_gaps > 0) & (n_gaps <= np.count_nonzero(gaps == 0, axis=0))
    return _BLUR * np.where(is_rounded, np.where(gaps > 0, gaps, np.inf).min(axis=0), 0.0)


def evidence(distinct: Rows, n_cases: float) -> float:
    """Return how many cases' worth of evidence for clusters some distinct rows hold.

    On a few rating scales, different people give the same answers, and each of them counts. Where
    the columns are too fine for that, equal rows are copies or population weights, and would make
    every gap between two respondents look like a valley.
    """
    most = _CASES_PER_ROW * len(distinct)
    if n_cases <= most or len(distinct) <= _FEW_PATTERNS:
        return n_cases
    twins = float(len(distinct))
    for column in (*distinct.numbers.T, *distinct.codes.T):
        counts = np.unique(column, return_counts=True)[1]
        twins *= float(counts @ (counts - 1.0)) / len(distinct) ** 2
    is_lone_column = distinct.numbers.shape[1] + distinct.codes.shape[1] == 1
    if is_lone_column and distinct.numbers.size:  # its distinct values never collide
        gaps = np.diff(np.sort(distinct.numbers[:, 0]))
        twins = float(np.nanmedian(gaps) <= 1.01 * np.nanmin(gaps))
    return n_cases if twins >= _CHANCE_REPEATS or distinct.numbers.size == 0 else most


def in_cases(distinct: Rows, cases_per_unit: float) -> Rows:
    """Return distinct rows with weights that count cases of evidence for segments."""
    total = distinct.weights.sum()
    n_cases = min(evidence(distinct, total * cases_per_unit), MOST_CASES)
    return distinct.weighted(distinct.weights * (n_cases / total))
