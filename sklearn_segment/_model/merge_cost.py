"""SPSS's rule for TwoStep: a complete row joins the cluster that it is cheapest to merge with."""

from dataclasses import replace

import numpy as np

from sklearn_segment._kernel.metric import EUCLIDEAN, Metric
from sklearn_segment._kernel.quadratic import Quadratic, add_levels, first_highest
from sklearn_segment._kernel.rows import Rows, is_complete
from sklearn_segment._kernel.statistics import level_tables
from sklearn_segment._model import expression as ex
from sklearn_segment._model.expression import Expression
from sklearn_segment._model.rule import (
    Cells,
    ClusterRule,
    Scoring,
    blockwise,
    highest,
    named_scores,
)
from sklearn_segment._model.scaling import Scaling
from sklearn_segment._model.space import coordinates
from sklearn_segment._records import record
from sklearn_segment._typing import Array

_LARGE_CLUSTER = 500  # from here on, a quadratic settles nearly every row


@record
class MergeCost(ClusterRule):
    """Clusters of scaled rows, as the agglomeration left them.

    Attributes
    ----------
    scaling : Scaling
    size : ndarray of shape (n_clusters, 1)
    means, variances : ndarray of shape (n_clusters, n_numbers)
    counts : ndarray of shape (n_clusters, total number of levels)
    euclidean : bool
        Whether the distance is that to the means instead.
    cutoff : float
        A row that is this far from every cluster is an outlier.
    """

    scaling: Scaling
    size: Array
    means: Array
    variances: Array
    counts: Array
    euclidean: bool
    cutoff: float

    def __len__(self) -> int:
        return len(self.size)

    def __getitem__(self, index: Array) -> "MergeCost":
        parts = {name: vars(self)[name][index] for name in ("size", "means", "variances", "counts")}
        return replace(self, **parts)

    def points(self, rows: Rows) -> tuple[Array, Metric]:
        return coordinates(self.scaling.apply(rows)), EUCLIDEAN

    def _quadratic(self, n_columns: int) -> Quadratic:
        """Return the quadratic that minus the distance tends to in a large cluster.

        In the exact distance, each square term q stands as ``h ln(1 + q / h)``, with h half of
        the cluster's size once the row has joined.
        """
        size, variances, grown = self.size, self.variances, self.size + 1
        curve = size / (2 * grown * (1 + variances * size / grown))
        cell = grown / 2 * np.log1p(variances * size / grown) - size / 2 * np.log1p(variances)
        constant = -n_columns * _growth(size[:, 0])
        return Quadratic(constant, self.means, curve, cell, _growth(self.counts))

    @blockwise
    def distances(self, rows: Rows) -> Array:
        scaled, rule = self.scaling.apply(rows), self._quadratic(len(rows.n_levels))
        if self.euclidean:
            distances = EUCLIDEAN.between(scaled.numbers, rule.mean)
        else:
            half = (self.size + 1) / 2
            scores = np.empty((len(self), len(rows)))
            for j, score in enumerate(scores):
                terms = np.square(scaled.numbers - rule.mean[j]) * (rule.curve[j] / half[j])
                score[:] = -half[j] * np.log1p(terms).sum(axis=1)
            scores += (rule.constant - rule.cell.sum(axis=1))[:, None]
            add_levels(scores, rule.levels, rows)
            distances = np.maximum(-scores.T, 0)
        distances[~is_complete(rows)] = np.nan
        return distances

    @blockwise
    def labels(self, rows: Rows) -> Array:
        labels = np.empty(len(rows), np.int32)
        close: Array | slice = slice(None)
        smallest = self.size.min()
        if not self.euclidean and smallest >= _LARGE_CLUSTER and self.cutoff == np.inf:
            rule = self._quadratic(len(rows.n_levels))
            scores = rule.scores(self.scaling.apply(rows))
            labels, top = first_highest(scores)
            # The numbers' part q of a rival's score is overstated by at most q² / (n + 1).
            tables = level_tables(rule.levels, rows.n_levels)
            ceiling = rule.constant - rule.cell.sum(axis=1) + sum(t.max(axis=1) for t in tables)
            reach = np.maximum(ceiling.max() - top, 0)
            room = np.where(reach < smallest / 8, 2 * reach**2 / smallest + 1e-6, np.inf)
            rivals = scores > top - room
            close = np.flatnonzero(rivals.sum(axis=0, dtype=np.int16) != 1)
        distances = np.nan_to_num(self.distances(rows[close]), nan=1e300)
        found, top = first_highest(-distances.T)
        labels[close] = np.where(-top >= self.cutoff, -1, found)
        labels[~is_complete(rows)] = -1
        return labels

    def expression(self, cells: Cells) -> Scoring:
        Z, rule = self.scaling.expressions(cells.numbers), self._quadratic(len(cells.codes))

        def distance(i: int) -> Expression:
            squares = [(z - mean) ** 2 for z, mean in zip(Z, rule.mean[i], strict=True)]
            if self.euclidean:
                return ex.call("sqrt", ex.total(squares))
            half = (self.size[i, 0] + 1) / 2
            pairs = zip(squares, rule.curve[i] / half, strict=True)
            numbers = (half * ex.call("log1p", curve * square) for square, curve in pairs)
            levels = cells.level_terms(-rule.levels[i])
            return ex.total([rule.cell[i].sum() - rule.constant[i], *numbers, *levels])

        scores = named_scores([-distance(i) for i in range(len(self))])
        found = list(map(ex.constant, range(len(self))))
        if self.cutoff < np.inf:
            found = [ex.case((s <= -self.cutoff, -1), otherwise=i) for i, s in enumerate(scores)]
        gaps = (ex.call("missing", cell) for cell in cells.numbers + cells.codes)
        return Scoring(ex.case((ex.call("any", *gaps), -1), otherwise=highest(scores, found)))


def _growth(count: Array) -> Array:
    """Return by how much ``n ln n`` grows from n to n + 1."""
    return np.log1p(count) + count * np.log1p(1 / np.maximum(count, 1e-300))
