"""SPSS's second step: agglomerate the pre-clusters, choose their number, and assign rows."""

from dataclasses import dataclass, replace

import numpy as np

from sklearn_segment._algorithms.statistics import level_tables
from sklearn_segment._algorithms.tree import cut_tree
from sklearn_segment._algorithms.twostep.likelihood import Likelihood, sums_of
from sklearn_segment._kernel.metric import EUCLIDEAN
from sklearn_segment._kernel.moments import Moments
from sklearn_segment._kernel.quadratic import Quadratic, add_levels, first_highest
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._model.scaling import Scaling
from sklearn_segment._selection.criteria import penalty
from sklearn_segment._typing import Array

_SMALL_GAIN = 0.04
_CLEAR_LEAD = 1.15
_LARGE_CLUSTER = 500  # from here on, a quadratic settles nearly every row


@dataclass(frozen=True)
class AutoTable:
    """For 1, 2, ... clusters: the criterion, and the distance of the merge that ends that count.

    `merge_distances` starts with NaN, and has one more value if there is one.
    """

    criterion: Array
    merge_distances: Array

    @property
    def counts(self) -> Array:
        """The number of clusters in each row."""
        return np.arange(1, len(self.criterion) + 1)

    @property
    def distance_ratios(self) -> Array:
        """Each count's merge distance over that of the next; infinite where nothing is left."""
        distances = np.append(self.merge_distances, 0.0)[: len(self.criterion) + 1]
        with np.errstate(divide="ignore", invalid="ignore"):
            return distances[:-1] / np.where(distances[1:] > 1e-9, distances[1:], 0.0)

    def choose(self, low: int) -> int:
        """Apply SPSS's rule: bound the count by the criterion, then take the sharpest jump."""
        gains = -np.diff(self.criterion)
        if not len(gains) or gains[0] <= 0:
            return min(low, len(self.criterion))
        small = np.flatnonzero(gains / gains[0] < _SMALL_GAIN)
        bound = small[0] + 1 if len(small) else len(self.criterion)
        counts = np.arange(max(low, 2), bound + 1)
        if len(counts) < 2:
            return min(max(low, 2), len(self.criterion))
        ratios = np.nan_to_num(self.distance_ratios[counts - 1], posinf=np.inf)
        best, runner_up = np.argsort(-ratios, kind="stable")[:2]
        clear = ratios[best] > _CLEAR_LEAD * ratios[runner_up]
        return int(counts[best if clear else max(best, runner_up)])


def auto_table(
    tree: Array, sums: Array, likelihood: Likelihood, n_parameters: int, cost: float, most: int
) -> AutoTable:
    """Return the table for up to `most` clusters, each with `n_parameters` at `cost` apiece."""
    counts = np.arange(1, min(most, len(sums)) + 1)
    nodes = [*sums]
    for a, b in tree[:, :2].astype(np.intp).tolist():
        nodes.append(nodes[a] + nodes[b])
    own = likelihood(np.array(nodes))
    losses = own[tree[:, :2].astype(np.intp)].sum(axis=1) - own[len(sums) :]
    fits = own[-1] + np.cumsum(np.append(0.0, losses[::-1]))[: len(counts)]
    distances = np.append(np.nan, tree[::-1, 2])[: len(counts) + 1]
    return AutoTable(-2 * fits + counts * n_parameters * cost, distances)


@dataclass(frozen=True)
class MergedClusters:
    """SPSS's rule: a complete row joins the cluster that it is cheapest to merge with.

    Attributes
    ----------
    scaling : Scaling
    sums : ndarray of shape (n_clusters, n_sums)
        As the agglomeration left them.
    euclidean : bool
    cutoff : float
        A row that is this far from every cluster is an outlier.
    """

    scaling: Scaling
    sums: Array
    euclidean: bool
    cutoff: float

    def __len__(self) -> int:
        return len(self.sums)

    def __getitem__(self, index: Array) -> "MergedClusters":
        return replace(self, sums=self.sums[index])

    def scaled(self, rows: Rows) -> Rows:
        """Return the rows as this rule sees them."""
        return self.scaling.apply(rows)

    def quadratic(self, n_columns: int) -> Quadratic:
        """Return the quadratic that minus the distance tends to in a large cluster.

        In the exact distance, each square term q stands as ``h ln(1 + q / h)``, with h half of
        the cluster's size once the row has joined.
        """
        size, means, variances, counts = Likelihood(len(self.scaling.columns)).unpack(self.sums)
        grown = size + 1
        base = 1 + variances * size / grown
        cell = grown / 2 * np.log1p(variances * size / grown) - size / 2 * np.log1p(variances)
        constant = -n_columns * _growth(size[:, 0])
        return Quadratic(constant, means, size / (2 * grown * base), cell, _growth(counts))

    def distances(self, rows: Rows) -> Array:
        """Return the distances of one block of rows to the clusters; NaN if a cell is missing."""
        scaled, rule = self.scaling.apply(rows), self.quadratic(len(rows.n_levels))
        if self.euclidean:
            distances = EUCLIDEAN.between(scaled.numbers, rule.mean)
        else:
            half = (self.sums[:, :1] + 1) / 2
            scores = np.empty((len(self), len(rows)))
            for j, score in enumerate(scores):
                terms = np.square(scaled.numbers - rule.mean[j]) * (rule.curve[j] / half[j])
                score[:] = -half[j] * np.log1p(terms).sum(axis=1)
            scores += (rule.constant - rule.cell.sum(axis=1))[:, None]
            add_levels(scores, rule.levels, rows)
            distances = np.maximum(-scores.T, 0)
        distances[~usable(rows)] = np.nan
        return distances

    def labels(self, rows: Rows) -> Array:
        """Return the cluster of each row of one block; -1 if it is incomplete or an outlier."""
        labels = np.empty(len(rows), np.int32)
        close: Array | slice = slice(None)
        smallest = self.sums[:, 0].min()
        if not self.euclidean and smallest >= _LARGE_CLUSTER and self.cutoff == np.inf:
            rule = self.quadratic(len(rows.n_levels))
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
        labels[~usable(rows)] = -1
        return labels


def _growth(count: Array) -> Array:
    """Return by how much ``n ln n`` grows from n to n + 1."""
    return np.log1p(count) + count * np.log1p(1 / np.maximum(count, 1e-300))


def usable(rows: Rows) -> Array:
    """Return a mask of the rows with no missing cell."""
    complete = np.asarray((rows.codes >= 0).all(axis=1))
    if rows.numbers.dtype.kind == "f" and np.isnan(rows.numbers.min(initial=0)):
        complete &= ~np.isnan(rows.numbers).any(axis=1)
    return complete


def second_step(
    entries: Moments,
    n_levels: tuple[int, ...],
    table_rows: int,
    *,
    euclidean: bool,
    criterion: str,
    low: int,
    high: int,
    with_cutoff: bool,
) -> tuple[MergedClusters, AutoTable]:
    """Merge entries that weigh in cases into `low` to `high` clusters."""
    total = entries.total()
    scaling = Scaling.z_scores(total)
    likelihood = Likelihood(len(scaling.columns), euclidean=euclidean)
    sums = sums_of(scaling.apply_to_groups(entries), n_levels)
    tree = likelihood.tree(sums)
    seen = np.array([np.count_nonzero(t) for t in level_tables(total.counts[0], n_levels)], int)
    n_parameters = 2 * likelihood.n_numbers + int(np.sum(seen - 1))
    cost = penalty(criterion, total.weight[0])
    table = auto_table(tree, sums, likelihood, n_parameters, cost, table_rows)
    count = table.choose(low) if low < high else min(low, len(sums))
    merged = np.zeros((count, sums.shape[1]))
    np.add.at(merged, cut_tree(tree, count), sums)
    cutoff = np.inf
    if with_cutoff and euclidean:
        cutoff = 2 * np.sqrt(np.abs(likelihood.unpack(merged)[2]).mean(axis=0).sum()) + 1e-6
    elif with_cutoff:
        _, means, variances, _ = likelihood.unpack(sums)
        reach = 2 * np.sqrt(np.maximum(variances, 0))
        ranges = (means + reach).max(axis=0) - (means - reach).min(axis=0)
        cutoff = np.log(ranges).sum() + np.log(seen).sum()
    return MergedClusters(scaling, merged, euclidean, float(cutoff) or np.inf), table
