"""Exact Ward linkage in linear memory.

A merge never brings a cluster closer to a third one than the nearer of its parts was. So
every pair of mutual nearest neighbours can merge at once, and only clusters whose neighbour
was merged need to search again.
"""

import numpy as np

from sklearn_segment._algorithms.linkage.tree import linkage_of_unordered
from sklearn_segment._kernel.neighbors import WardNeighbors, normalised, unit_near
from sklearn_segment._kernel.threads import threads_for
from sklearn_segment._typing import Array

_WINDOW = 256  # clusters; also how many there may be to each merge before a round counts as stalled


def mutual_pairs(partner: Array) -> tuple[Array, Array]:
    """Return the pairs of clusters that are each other's `partner`, the earlier one first."""
    places = np.arange(len(partner))
    first = ((partner[partner] == places) & (places < partner)).nonzero()[0]
    return first, partner[first]


class _Clusters:
    """All clusters by name, which is that of one of their rows, and the merges so far."""

    def __init__(self, centers: Array, weight: Array) -> None:
        self.centers, self.weight = centers, weight
        self.alive = np.ones(len(weight), bool)
        self.formed_at = np.zeros(len(weight))
        self.merges = [(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))]

    def merge(self, first: Array, second: Array, cost: Array) -> None:
        # Rounding must not put a merge below those that it builds on.
        cost = np.maximum(cost, np.maximum(self.formed_at[first], self.formed_at[second]))
        self.formed_at[first], self.alive[second] = cost, False
        self.merges.append((first, second, cost))
        self.weight[first] += self.weight[second]
        share = (self.weight[second] / self.weight[first])[:, None]
        self.centers[first] += share * (self.centers[second] - self.centers[first])

    def merge_below(self, names: Array, ceiling: float) -> None:
        """Make all merges among the clusters `names` that cost less than `ceiling`."""
        partner, stale = np.zeros(len(names), np.intp), np.arange(len(names))
        while len(names) > 1:
            search = WardNeighbors(self.centers.take(names, axis=0), self.weight[names], names)
            partner[stale] = search.nearest(stale)
            first, second = mutual_pairs(partner)
            if not len(first):  # rounding has put remembered neighbours in a circle
                stale = np.arange(len(names))
                continue
            cost = search.cost(first, second)
            cheap = cost < ceiling
            if not cheap.any():
                return
            changed = np.zeros(len(names), bool)
            if len(names) > _WINDOW * max(len(first), 4):
                changed = self.merge_window(names, search.cost(np.arange(len(names)), partner))
            if not changed.any():
                first, second = first[cheap], second[cheap]
                self.merge(names[first], names[second], cost[cheap])
                changed[first] = changed[second] = True
            alive = self.alive[names]
            stale = (changed | changed[partner])[alive].nonzero()[0]
            partner, names = (alive.cumsum() - 1)[partner[alive]], names[alive]

    def merge_window(self, names: Array, costs: Array) -> Array:
        """Run rounds on the cheapest clusters alone, and return a mask of them if any merged.

        Along a chain of points each round merges one pair. No cluster can take part in a merge
        that is cheaper than its nearest neighbour, so those rounds need not see the others.
        """
        ceiling = np.partition(costs, _WINDOW)[_WINDOW] * (1 - 1e-9)
        window = costs < ceiling
        self.merge_below(names[window], ceiling)
        return window & ~self.alive[names].all()


def ward_tree(Z: Array, weight: Array) -> Array:
    """Return the linkage matrix of distinct rows Z with positive weights.

    As in SciPy, a height is the root of twice the rise in the within-cluster sum of squares.
    """
    centers, length = normalised(Z)
    mass = unit_near(weight)
    clusters = _Clusters(centers, weight / mass)
    with threads_for(len(Z)):
        clusters.merge_below(np.arange(len(Z)), np.inf)
    first, second, cost = map(np.concatenate, zip(*clusters.merges, strict=True))
    return linkage_of_unordered(first, second, np.sqrt(2 * mass * cost) * length)
