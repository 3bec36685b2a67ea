"""The log-likelihood distance between groups of rows.

A group is a row of *sums*: its weight, the sums of z and of z² for each standardised number, and
the count of each level. They add when groups merge. On z-scores, no digits that matter cancel.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sklearn_segment._algorithms.linkage.agglomerate import agglomerate
from sklearn_segment._kernel.metric import squared_norms
from sklearn_segment._kernel.moments import Moments, divide_or_zero
from sklearn_segment._kernel.statistics import level_shares
from sklearn_segment._kernel.threads import blocks, map_threads
from sklearn_segment._typing import Array


def sums_of(groups: Moments, n_levels: tuple[int, ...]) -> Array:
    """Return the sums of standardised groups, with missing cells like the group's others."""
    weight = groups.weight[:, None]
    second = divide_or_zero(groups.squares, groups.present) + groups.mean**2
    shares = level_shares(groups.counts, n_levels)
    return np.hstack([weight, weight * groups.mean, weight * second, weight * shares])


@dataclass(frozen=True)
class Likelihood:
    """SPSS's log-likelihood, in which every variance is raised by 1.

    Attributes
    ----------
    n_numbers : int
    euclidean : bool
        Whether `distance` is the one between means instead.
    """

    n_numbers: int
    euclidean: bool = False

    @cached_property
    def _ones(self) -> Array:
        return np.ones(self.n_numbers)

    def unpack(self, sums: Array) -> tuple[Array, Array, Array, Array]:
        """Return sizes (with an axis of length 1), means, variances and level counts."""
        p, size = self.n_numbers, sums[..., :1]
        moments = sums[..., 1 : 1 + 2 * p] / size
        means = moments[..., :p]
        return size, means, moments[..., p:] - means * means, sums[..., 1 + 2 * p :]

    def __call__(self, sums: Array) -> Array:
        """Return each group's log-likelihood, without the constant."""
        size, _, variances, counts = self.unpack(sums)
        variances += 1
        spread = np.log(variances, out=variances) @ self._ones
        levels = np.vecdot(counts, np.log(counts / size + 1e-300)) if counts.shape[-1] else 0.0
        return levels - 0.5 * size[..., 0] * spread

    def distance(self, a: Array, b: Array, own: Array | None = None) -> Array:
        """Return what merging costs. `own` is ``self(a) + self(b)``, if known. Shapes broadcast."""
        if self.euclidean:
            return np.sqrt(squared_norms(self.unpack(a)[1] - self.unpack(b)[1]))
        return (self(a) + self(b) if own is None else own) - self(a + b)

    def tree(self, sums: Array) -> Array:
        """Merge the closest groups until one is left, and return the linkage matrix."""
        sums, own = sums.copy(), self(sums)
        matrix = np.empty((len(sums), len(sums)))

        def fill(block: slice) -> None:
            later = slice(block.start, None)
            part = self.distance(sums[block, None], sums[later], own[block, None] + own[later])
            matrix[later, block], matrix[block, later] = part.T, part

        map_threads(fill, blocks(len(sums), 4 * sums.nbytes))
        alive = np.ones(len(sums), bool)

        def merge(a: int, b: int) -> Array:
            sums[a] += sums[b]
            own[a], alive[b] = self(sums[a]), False
            row, others = np.zeros(len(sums)), np.flatnonzero(alive)
            row[others] = self.distance(sums[others], sums[a], own[others] + own[a])
            return row

        return agglomerate(np.minimum(matrix, matrix.T), merge)
