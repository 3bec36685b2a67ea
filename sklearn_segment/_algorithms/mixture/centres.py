"""Centres as a mixture, so that k-means can start EM, or stand in for its result."""

import numpy as np

from sklearn_segment._kernel.quadratic import squared_gaps
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._model.mixture import Mixture
from sklearn_segment._model.scaling import MISMATCH
from sklearn_segment._typing import Array

_LEAST_SPREAD = 1e-4  # keeps the scores finite where every row lies on a centre


def around_centres(centres: Array, mean_square: float, scaled: Rows) -> Mixture:
    """Return round components of equal shares, under which a row joins its nearest centre.

    The centres are in the `coordinates` of the scaled rows, whose mean squared distance to them
    is `mean_square`.
    """
    p, n_levels = scaled.numbers.shape[1], scaled.n_levels
    variance = mean_square / max(p + len(n_levels), 1) + _LEAST_SPREAD
    shares = centres[:, p : p + sum(n_levels)] / np.sqrt(MISMATCH)
    gaps = squared_gaps(centres[:, :p], shares, n_levels, np.full(len(n_levels), MISMATCH))
    variances, levels = np.full((1, p), variance), gaps.levels / (2 * variance)
    return Mixture(np.zeros(len(centres)), centres[:, :p], variances, levels)
