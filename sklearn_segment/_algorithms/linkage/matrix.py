"""Average and complete linkage, by merging all mutual nearest neighbours in each round.

The matrix holds one row for each cluster, wherever that row was first written. A round that
merges many pairs rewrites every row in place with fewer columns; one that merges few updates
just their rows and columns.
"""

from collections.abc import Callable
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from sklearn_segment._algorithms.linkage.tree import linkage_of_unordered
from sklearn_segment._algorithms.linkage.ward import mutual_pairs
from sklearn_segment._kernel.dissimilarity import Dissimilarity
from sklearn_segment._kernel.neighbors import WardNeighbors, break_ties, contenders, normalised
from sklearn_segment._kernel.pairwise import Distances
from sklearn_segment._kernel.threads import BLOCK_BYTES, blocks, map_threads
from sklearn_segment._typing import Array

_MANY_PAIRS = 1 / 24  # of the columns
_TILE = 320


class _Clusters:
    """The clusters of one run. All arrays but `matrix` have an entry for each column."""

    def __init__(self, leaves: Dissimilarity, weight: Array, linkage: str) -> None:
        self.leaves, self.average = leaves, linkage == "average"
        self.matrix = leaves.workspace(linkage)
        self.weight = weight.astype(np.float64)
        self.names = np.arange(len(leaves))
        self.alive = np.ones(len(leaves), bool)
        self.floor = np.zeros(len(leaves))  # the height at which each was formed
        self.row, self.is_written = self.names.copy(), not leaves.is_euclidean
        if not self.is_written:
            # The first round needs no matrix, which then starts with about half the cells.
            search = WardNeighbors(normalised(leaves.data)[0], np.ones(len(leaves)), self.names)
            self.partner = search.nearest(self.names)
        else:
            np.fill_diagonal(leaves.fill(self.matrix), np.inf)
            self.partner = self.names.copy()
            self.search(self.names)

    def read(self, clusters: Array) -> Array:
        """Return a copy of some clusters' rows."""
        return self.matrix[self.row[clusters], : len(self.names)]

    def search(self, clusters: Array) -> None:
        """Find the partners of some clusters."""

        def work(block: slice) -> None:
            own = clusters[block]
            self.partner[own] = _nearest(self.read(own), self.names[own], self.names)

        map_threads(work, blocks(len(clusters), 8 * len(self.names)))

    def cheapest_pair(self) -> tuple[Array, Array]:
        """Return the closest pair of partners, mutual or not."""
        living = np.flatnonzero(self.alive)
        best = living[[self.heights(living, self.partner[living]).argmin()]]
        return best, self.partner[best]

    def heights(self, first: Array, second: Array) -> Array:
        """Return the distance of each pair."""
        if self.is_written:
            return self.matrix[self.row[first], second]
        assert self.leaves.metric is not None
        return self.leaves.metric.paired(self.leaves.data[first], self.leaves.data[second])

    def combine(self, first: Array, second: Array, share: Array) -> Array:
        """Turn the distances to `first` into those to its union with `second`, in place."""
        if not self.average:
            return np.maximum(first, second, out=first)
        first *= 1 - share
        second *= share
        first += second
        return first

    def merge(self, first: Array, second: Array) -> Array:
        """Merge the pairs, find new partners where needed, and return the heights."""
        heights = self.heights(first, second)
        self.floor[first] = heights = np.max([heights, self.floor[first], self.floor[second]], 0)
        self.weight[first] += self.weight[second]
        # A share of exactly 0 would turn an infinite distance into NaN.
        share = (self.weight[second] / self.weight[first]).clip(1e-15, 1 - 1e-15)
        merged = np.zeros(len(self.names), bool)
        merged[first] = merged[second] = True
        self.alive[second] = False
        stale = self.alive & (merged | merged[self.partner])
        n_alive = np.count_nonzero(self.alive)
        if n_alive == 1:
            return heights
        many = len(first) > _MANY_PAIRS * len(merged) or n_alive < 0.7 * len(merged)
        if many or not self.is_written:
            self.renumber(np.flatnonzero(self.alive & ~merged), first, second, share, stale)
        else:
            self.update(first, second, share)
            self.search(np.flatnonzero(stale))
        return heights

    def update(self, first: Array, second: Array, share: Array) -> None:
        """Write the rows and columns of the merged pairs alone."""
        rows = self.combine(self.read(first), self.read(second), share[:, None])
        rows[:, first] = self.combine(rows[:, first], rows[:, second], share)
        self.matrix[self.row[first], : len(self.names)] = rows
        living = np.flatnonzero(self.alive)
        self.matrix[self.row[living, None], first] = rows.T[living]
        self.matrix[self.row[living, None], second] = np.inf

    def renumber(
        self, rest: Array, first: Array, second: Array, share: Array, stale: Array
    ) -> None:
        """Keep only the columns `rest`, followed by those of the merged pairs."""
        order = np.concatenate([rest, first])
        place = np.zeros(len(self.names), np.intp)
        place[order] = np.arange(len(order))
        self.partner, stale = place[self.partner[order]], stale[order]
        if self.is_written:
            self.rewrite(order, second, share, stale)
            stale[:] = False
        else:
            self.write(order, second, share)
        self.names, self.alive = self.names[order], self.alive[order]
        self.weight, self.floor = self.weight[order], self.floor[order]
        self.search(np.flatnonzero(stale))

    def write(self, order: Array, second: Array, share: Array) -> None:
        """Write the first matrix, each tile once for both sides of the diagonal."""
        assert self.leaves.metric is not None
        n_kept, n_pairs, n_rest = len(order), len(second), len(order) - len(second)
        distances = Distances(self.leaves.data[np.concatenate([order, second])], self.leaves.metric)
        # Its rows are packed, so that the rest of the memory is never touched.
        matrix = self.matrix.reshape(-1)[: n_kept**2].reshape(n_kept, n_kept)
        spans = _spans(n_rest, n_pairs, BLOCK_BYTES // _TILE)

        def of_clusters(of_points: Callable[[slice], Array], span: slice, axis: int) -> Array:
            if span.start < n_rest:
                return of_points(span)
            shares = np.expand_dims(share[_moved(span, -n_rest)], 1 - axis)
            return self.combine(of_points(span), of_points(_moved(span, n_pairs)), shares)

        def fill(ends: tuple[slice, slice]) -> None:
            def of_rows(rows: slice) -> Array:
                return of_clusters(partial(distances, distances.targets[rows]), ends[1], axis=1)

            matrix[ends] = tile = of_clusters(of_rows, ends[0], axis=0)
            matrix[ends[::-1]] = tile.T

        map_threads(fill, list(combinations_with_replacement(spans, 2)))
        np.fill_diagonal(matrix, np.inf)
        self.matrix, self.row, self.is_written = matrix, np.arange(n_kept), True

    def rewrite(self, order: Array, second: Array, share: Array, stale: Array) -> None:
        """Give every row the new columns and, while it is at hand, a `stale` one its partner."""
        n_kept, n_rest = len(order), len(order) - len(second)
        picks, row, names = np.concatenate([order, second]), self.row[order], self.names[order]

        def work(block: slice) -> None:
            rows = self.read(order[block])
            if block.start >= n_rest:
                pairs = _moved(block, -n_rest)
                rows = self.combine(rows, self.read(second[pairs]), share[pairs, None])
            rows = rows.take(picks, axis=1, mode="clip")
            self.combine(rows[:, n_rest:n_kept], rows[:, n_kept:], share)
            own = np.arange(block.start, block.stop)
            rows[own - block.start, own] = np.inf
            self.matrix[row[block], :n_kept] = rows[:, :n_kept]
            if len(asking := np.flatnonzero(stale[block])):
                found = _nearest(rows[asking, :n_kept], names[own[asking]], names)
                self.partner[own[asking]] = found

        map_threads(work, _spans(n_rest, len(second), 24 * len(self.names)))
        self.row = row


def _moved(span: slice, by: int) -> slice:
    return slice(span.start + by, span.stop + by)


def _spans(n_rest: int, n_pairs: int, row_bytes: int) -> list[slice]:
    """Cut the unmerged clusters into blocks, and after them the merged ones."""
    return blocks(n_rest, row_bytes) + [_moved(part, n_rest) for part in blocks(n_pairs, row_bytes)]


def _nearest(rows: Array, own_names: Array, names: Array) -> Array:
    """Return the cheapest column of each row. It overwrites that cell."""
    cells = np.arange(len(rows)), rows.argmin(axis=1)
    least, rows[cells] = rows[cells], np.inf
    if np.all(rows.min(axis=1) > least * (1 + 1e-6)):
        return cells[1]
    rows[cells] = least
    row, other = contenders(rows, least)
    return break_ties(row, other, rows[row, other], own_names[row] ^ names[other])


def matrix_tree(leaves: Dissimilarity, weight: Array, linkage: str) -> Array:
    """Return the linkage matrix of "average" or "complete" linkage."""
    clusters = _Clusters(leaves, weight, linkage)
    merges = []
    while np.count_nonzero(clusters.alive) > 1:
        first, second = mutual_pairs(clusters.partner)
        living = clusters.alive[first] & clusters.alive[second]
        first, second = first[living], second[living]
        if not len(first):  # rounding has put the partners in a circle
            first, second = clusters.cheapest_pair()
        names = clusters.names
        merges.append((names[first], names[second], clusters.merge(first, second)))
    return linkage_of_unordered(*map(np.concatenate, zip(*merges, strict=True)))
