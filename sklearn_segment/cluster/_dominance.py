"""Warn when one column's unit, or a few far rows, decided a geometric clustering."""

from itertools import compress

import numpy as np

from sklearn_segment._kernel.moments import divide_or_zero
from sklearn_segment._model.centres import NearestCentre
from sklearn_segment._model.segmentation import Segmentation
from sklearn_segment._tables.cells import percent
from sklearn_segment._warn import warn

_NEARLY_ALL = 0.95  # of the variance, when the other columns have no say
_MOST = 2 / 3  # of the variance within segments
_FEW, _MANY = 0.01, 0.5  # shares of the rows
_DECISIVE = 0.25  # of the variance between segments
_FEWEST_ROWS = 50


def warn_of_dominance(segmentation: Segmentation) -> None:
    """Judge by the segments' summaries, in the units in which the rule measures."""
    rule, groups, training = segmentation.rule, segmentation.groups, segmentation.training
    is_small = training.weights.n_rows < _FEWEST_ROWS
    if is_small or len(groups) < 2 or not isinstance(rule, NearestCentre):
        return
    metric, p = rule.metric, groups.mean.shape[1]
    if metric.angle or metric.overlap or metric.whitening is not None or not p:
        return
    unit = 1.0 if metric.scale is None else metric.scale[:p] ** 2
    within, shares = groups.squares.sum(axis=0) * unit, groups.weight / groups.weight.sum()
    widest = within.argmax()
    # Groups that lie far apart on one column give it the variance, but not that within segments.
    rules_within = metric.scale is None and within[widest] > _MOST * within.sum()
    if not (rules_within or shares.min() < _FEW):
        return
    names = list(compress(training.header.names, ~training.schema.is_categorical))
    mean = divide_or_zero((groups.present * groups.mean).sum(axis=0), groups.present.sum(axis=0))
    between = groups.present * (groups.mean - mean) ** 2 * unit
    far, faults = between[shares < _FEW].sum(axis=0), []
    is_skewed = shares.max() > _MANY and far.sum() > _DECISIVE * between.sum()
    if is_skewed:
        faults.append(
            f"A few rows far out in column {names[far.argmax()]!r} decide the segments: "
            f"{percent(shares[shares < _FEW].sum())} of the rows are set apart, and "
            f"{percent(shares.max())} stay in one. Take its logarithm, set min_cluster_size, or "
            "use TwoStepBIRCH."
        )
    total = within + between.sum(axis=0)
    if rules_within and np.count_nonzero(total) > 1 and total[widest] > _NEARLY_ALL * total.sum():
        faults.append(
            f"The unit of column {names[widest]!r} decides the segments: it has "
            f"{percent(total[widest] / total.sum())} of the variance. Set standardize=True, or "
            "scale the columns first."
        )
    if faults:
        warn(" ".join(faults))
