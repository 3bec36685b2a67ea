"""Correlated normal columns with missing cells: integrate those cells out, exactly."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sklearn_segment._kernel.threads import blocks
from sklearn_segment._typing import Array

LOG_2PI = float(np.log(2 * np.pi))


class Gaps(NamedTuple):
    """The missing cells of rows that each lack m of them, under each component.

    Attributes
    ----------
    rows : ndarray of shape (n,)
    columns : ndarray of shape (n, m)
    mean : ndarray of shape (n_components, n, m)
        What the missing cells are expected to be, given the others.
    covariance : ndarray of shape (n_components or 1, n, m, m)
    log_integral : ndarray of shape (n_components, n)
        What integrating over them adds to the score of the row with zeros in their place.
    """

    rows: Array
    columns: Array
    mean: Array
    covariance: Array
    log_integral: Array


def integrate_gaps(Z: Array, slopes: Array, precision: Array) -> Iterator[Gaps]:
    """Yield the gaps of Z, for components that score a row ``slopes @ z - z @ precision @ z / 2``.

    There is one precision matrix for each component, or one for all.
    """
    missing = np.isnan(Z)
    counts = missing.sum(axis=1)
    for m in np.unique(counts[counts > 0]).tolist():
        alike = np.flatnonzero(counts == m)
        for block in blocks(len(alike), 8 * len(slopes) * (m * m + Z.shape[1])):
            rows = alike[block]
            columns = np.nonzero(missing[rows])[1].reshape(len(rows), m)
            pull = slopes[:, None] - np.nan_to_num(Z[rows]) @ precision
            pull = np.take_along_axis(pull, columns[None], axis=2)
            among = precision[:, columns[:, :, None], columns[:, None]]
            covariance = np.linalg.inv(among)
            mean = np.einsum("...ij,...j->...i", covariance, pull)
            volume = m * LOG_2PI - np.linalg.slogdet(among)[1]
            yield Gaps(rows, columns, mean, covariance, (np.vecdot(pull, mean) + volume) / 2)
