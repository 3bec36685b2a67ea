"""SPSS's measures of a TwoStep solution: the centroid silhouette and predictor importance."""

import numpy as np
from scipy import special

from sklearn_segment._kernel.moments import divide_or_zero
from sklearn_segment._kernel.quadratic import squared_gaps
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._kernel.statistics import (
    anova,
    independence,
    level_shares,
    level_tables,
    misfits,
)
from sklearn_segment._kernel.threads import map_threads
from sklearn_segment._model.segmentation import Segmentation
from sklearn_segment._selection.silhouette import contrast
from sklearn_segment._typing import Array

_UNDERFLOW = 1e-280


def centroid_silhouettes(
    rows: Rows, labels: Array, segmentation: Segmentation, blur: Array | None
) -> Array:
    """Return each row's silhouette to the segments' centroids; 0 if it is unassigned.

    Numbers are scaled to a range of 2, and a categorical column's indicators weigh one over its
    number of levels. With a `blur` for the numbers, each row is moved off by that, and by half a
    mismatch in each category.
    """
    groups, (low, high) = segmentation.groups, segmentation.extremes or (np.nan, np.nan)
    if len(groups) < 2:
        return np.zeros(len(rows))
    total, n_levels = groups.total(), rows.n_levels
    scale = divide_or_zero(2.0, np.nan_to_num(high - low))  # an empty column has no range
    seen = np.array([np.count_nonzero(t) for t in level_tables(total.counts[0], n_levels)])
    means = (groups.mean - total.mean) * scale * (groups.present > 0)
    shares = level_shares(groups.counts, n_levels)
    gaps = squared_gaps(means, shares, n_levels, divide_or_zero(1.0, seen))
    offset = 0.0 if blur is None else np.sum((blur * scale) ** 2) + np.sum(1 / seen[seen > 1])

    def measure(block: slice) -> Array:
        part = rows[block]
        scaled = Rows((part.numbers - total.mean) * scale, part.codes, n_levels)
        squares = offset - gaps.scores(scaled).T
        return contrast(np.sqrt(squares * (squares > 1e-14)), labels[block])

    return np.concatenate(map_threads(measure, rows.blocks(16 * len(groups)))) * (labels >= 0)


def log_f_tail(between: Array, within: Array, df1: Array, df2: Array) -> Array:
    """Return the log p-value of F from its sums of squares, also where p itself underflows."""
    defined = (between > 0) & (df1 > 0) & (df2 > 0)
    a, b = np.where(defined, df2, 1) / 2, np.where(defined, df1, 1) / 2
    x = np.where(defined, np.maximum(divide_or_zero(within, between + within), 1e-16), 1.0)
    p = special.betainc(a, b, x)
    with np.errstate(all="ignore"):
        # The first term of the continued fraction, which is all that matters so far out.
        far = a * np.log(x) + b * np.log1p(-x) - np.log(a) - special.betaln(a, b)
        far -= np.log1p(-x * (a + b) / (a + 1))
        return np.where(p > _UNDERFLOW, np.log(p), far)


def log_chi_square_tail(statistic: Array, df: Array | np.integer) -> Array:
    """Return the log p-value of a chi-square, also where p itself underflows."""
    a, x = np.maximum(df, 1) / 2, statistic / 2 * (df > 0)
    p = special.gammaincc(a, x)
    with np.errstate(all="ignore"):
        far = a * np.log(x) - x - special.gammaln(a) - np.log(x - a + 1)
        return np.where(p > _UNDERFLOW, np.log(p), far)


def importances(segmentation: Segmentation) -> tuple[Array, Array]:
    """Return each column's -log p over the largest, overall and within each segment."""
    schema, cases = segmentation.training.schema, segmentation.training.cases
    groups, n_levels = segmentation.groups.scaled(cases), schema.n_levels
    total, parts = groups.total(), anova(groups)
    shifts = groups.present * (groups.mean - total.mean) ** 2 * (parts.between > 0)
    overall = [log_f_tail(*parts)]
    within = [log_f_tail(shifts, groups.squares, np.ones_like(shifts), groups.present - 1)]
    if segmentation.extremes is not None:
        # A column of two values is a category. Its F is infinite if the segments follow it.
        is_flag = total.holds_only(*segmentation.extremes)[0]
        chi_squares = divide_or_zero(shifts, total.deviation()[0] ** 2)
        overall[0][is_flag] = log_chi_square_tail(chi_squares.sum(0), parts.df_between)[is_flag]
        within[0][:, is_flag] = log_chi_square_tail(chi_squares, np.ones_like(shifts))[:, is_flag]
    for counts in level_tables(groups.counts, n_levels):
        test = independence(counts)
        overall.append(log_chi_square_tail(np.array([test.statistic]), np.array([test.df])))
        misfit = misfits(counts).sum(axis=1, keepdims=True)
        within.append(log_chi_square_tail(misfit, np.count_nonzero(counts.sum(axis=0)) - 1))
    logs = np.abs(np.vstack([np.concatenate(overall), np.hstack(within)])) * (len(groups) > 1)
    scaled = divide_or_zero(logs, logs.max(axis=1, keepdims=True))[:, schema.places]
    return scaled[0], scaled[1:]
