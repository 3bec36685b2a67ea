"""The shape of one numeric column: how far it may reach, and how to even out its skew."""

from typing import NamedTuple

import numpy as np

from sklearn_segment._selection.resolution import SCALE_POINTS, distinct_values, usual_range
from sklearn_segment._typing import Array

# The log-likelihood a case that a bend must gain. A slight skew does no harm.
BEND_GAIN = 0.03


_MOST_GROUPS = 8


class Shape(NamedTuple):
    """A column's part of a `Scaling`."""

    low: float
    high: float
    anchor: float = 0.0
    bend: float = 0.0


def _grouped_likelihood(values: Array, shares: Array, charge: float) -> float:
    """Return the log-likelihood a case of sorted values, cut into normal groups of one width.

    Cuts are made one at a time, each at a `charge`, and the best number of them counts. Only a gap
    pays for a cut.
    """
    centred = values - shares @ values
    reached, summed = np.cumsum(np.append(0, shares)), np.cumsum(np.append(0, shares * centred))
    within = shares @ centred**2
    best, cuts = -0.5 * np.log(within), np.array([0, len(values)])
    places = np.arange(1, len(values))
    for n_cuts in range(1, min(_MOST_GROUPS, len(values) // 4)):
        group = np.searchsorted(cuts, places)
        start, end = cuts[group - 1], cuts[group]
        left, right = reached[1:-1] - reached[start], reached[end] - reached[1:-1]
        gap = (summed[1:-1] - summed[start]) * right - (summed[end] - summed[1:-1]) * left
        gains = gap**2 / np.maximum(left * right * (left + right), 1e-30)
        within -= gains.max()
        cuts = np.sort(np.append(cuts, places[gains.argmax()]))
        sizes = np.maximum(np.diff(reached[cuts]), 1e-30)
        found = sizes @ np.log(sizes) - 0.5 * np.log(max(within, 1e-300))
        best = max(best, found - n_cuts * charge)
    return float(best)


def loose_shape(column: Array, weight: Array) -> Shape:
    """Return limits that only a stray code exceeds, which would round all other values to one."""
    low, high = map(float, usual_range(*distinct_values(column, weight), weight.sum()))
    return Shape(low - 1000 * (high - low), high + 1000 * (high - low))


def tame_shape(column: Array, weight: Array) -> Shape:
    """Return limits half the usual range beyond it, and the bend that makes the tails equal.

    Tiers of unequal size also make a long tail, and a bend would squeeze them together. So the
    column is bent only if that makes it more likely, with its gaps allowed for on either scale.
    """
    values, shares = distinct_values(column, weight)
    low, high = map(float, usual_range(values, shares, weight.sum()))
    straight = Shape(low - (high - low) / 2, high + (high - low) / 2)
    # To see past a heap of zeros, no value weighs more than one point of a scale would.
    shares = np.minimum(shares, (1 - shares.max()) / (SCALE_POINTS - 1))
    shares /= shares.sum()
    first, median, last = np.interp([0.05, 0.5, 0.95], shares.cumsum() - shares / 2, values)
    short, long = sorted((median - first, last - median))
    if len(values) <= SCALE_POINTS or not long > short > 0:
        return straight
    anchor, end = (first, low) if median - first == short else (last, high)
    # The bend is steepest at the anchor. One that is sharper than the tail beyond the anchor is
    # long would open a false valley there.
    bend = 1 / max(short / (long / short - 1), abs(anchor - end))
    u = (values.clip(straight.low, straight.high) - anchor) * bend
    stretch = np.log1p(np.abs(u))
    charge = np.log(max(weight.sum(), 2)) / weight.sum()  # BIC's for two parameters, a case
    bent = _grouped_likelihood(np.copysign(stretch, u), shares, charge) - shares @ stretch
    is_better = bent > _grouped_likelihood(u, shares, charge) + charge + BEND_GAIN
    return straight._replace(anchor=anchor, bend=bend) if is_better else straight
