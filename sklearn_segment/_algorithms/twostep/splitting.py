"""Grow the refined method's CF tree from the root down, and take the starts for EM from it.

Splitting needs no random seeds and no order of rows, and the upper nodes are large. So nearly the
same rows give nearly the same starts.
"""

import heapq
from dataclasses import dataclass, field

import numpy as np

from sklearn_segment._algorithms.linkage.tree import nested_cuts
from sklearn_segment._algorithms.linkage.ward import ward_tree
from sklearn_segment._kernel.moments import Moments, group_moments
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._typing import Array

# A number is split on if one cut takes out this share of its variance. In a normal column a cut
# takes out 0.64, and in a row of evenly spaced groups 0.75 or more.
GAPPED = 0.72

# How many nodes for each segment the first, second and third start are merged from. With two, a
# segment that a split has cut through is put together again, and the nodes are still large.
NODES_PER_SEGMENT = (2, 1, 4)
_AXES = 24  # splits by variance look at this many principal axes, which bounds their cost


def _principal_scores(points: Array, weight: Array) -> Array:
    centred = points - weight @ points / weight.sum()
    if centred.shape[1] <= _AXES:
        return centred
    rooted = centred * np.sqrt(weight)[:, None]
    if centred.shape[1] <= len(centred):
        return centred @ np.linalg.eigh(rooted.T @ rooted)[1][:, -_AXES:]
    return centred @ np.linalg.svd(rooted, full_matrices=False)[2][:_AXES].T


def _best_cuts(lines: Array, weight: Array) -> tuple[Array, Array]:
    """Return, for each centred line, the cut that takes out the most squares, and those squares."""
    values, weights = np.sort(lines, axis=1), weight.take(np.argsort(lines, axis=1))
    below, summed = weights.cumsum(axis=1)[:, :-1], (weights * values).cumsum(axis=1)[:, :-1]
    gains = summed**2 * weight.sum() / np.maximum(below * (weight.sum() - below), 1e-300)
    gains *= np.diff(values, axis=1) > 1e-9
    each, best = np.arange(len(lines)), gains.argmax(axis=1)
    return (values[each, best] + values[each, best + 1]) / 2, gains[each, best]


def _split(scores: Array, numbers: Array, floor: Array, weight: Array) -> tuple[float, Array]:
    """Return what the best split of one node is worth, and a mask of one side.

    It is at a gap in one number if there is one, however little of the variance that column has,
    and otherwise across the principal axis. A wide gap is worth more than any variance.
    """
    size = weight.sum()
    scores = scores - weight @ scores / size
    axis = np.linalg.eigh((scores.T * weight) @ scores)[1][:, -1]
    lines = np.vstack([scores @ axis, (numbers - weight @ numbers / size).T])
    lines = np.ascontiguousarray(lines)
    cuts, gains = _best_cuts(lines, weight)
    explained = np.append(0.0, gains[1:] / (np.square(lines[1:]) @ weight + size * floor))
    best = explained.argmax() if explained.max() > GAPPED else 0
    gap = size * (explained[best] - GAPPED) / (1 - explained[best])
    return float(gains[0] + max(gap, 0)), lines[best] > cuts[best]


@dataclass(frozen=True)
class SplitTree:
    """A tree over some weighted points, whose first columns are scaled numbers.

    Attributes
    ----------
    floor : ndarray of shape (n_numbers,)
        The least variance of each number.
    leaf : ndarray of shape (n_points,)
    leaves : Moments
    nodes : ndarray of shape (n_leaves, n_leaves)
        Row m - 1 gives the node above each leaf when the tree had m nodes.
    """

    points: Rows
    floor: Array
    leaf: Array
    leaves: Moments
    nodes: Array
    _cuts: dict[int, Array] = field(default_factory=dict)

    @classmethod
    def grow(cls, points: Rows, floor: Array, most: int) -> "SplitTree":
        """Split the most promising node again and again, until there are `most` leaves."""
        weight, numbers = points.weights, points.numbers[:, : len(floor)]
        scores = _principal_scores(points.numbers, weight)
        leaf, parents = np.zeros(len(points), np.intp), [0]
        queue: list[tuple[float, int, Array, Array]] = []

        def consider(node: int, index: Array) -> None:
            if len(index) > 1:
                worth, side = _split(scores[index], numbers[index], floor, weight[index])
                if worth > 0 and 0 < np.count_nonzero(side) < len(side):
                    heapq.heappush(queue, (-worth, node, index[~side], index[side]))

        consider(0, np.arange(len(points)))
        while queue and len(parents) < most:
            _, parent, staying, moving = heapq.heappop(queue)
            leaf[moving] = len(parents)
            consider(parent, staying)
            consider(len(parents), moving)
            parents.append(parent)
        nodes = np.tile(np.arange(len(parents)), (len(parents), 1))
        for node, parent in enumerate(parents):
            nodes[:node, node] = nodes[:node, parent]
        return cls(points, floor, leaf, group_moments(points, leaf, len(parents)), nodes)

    def _merged(self, n_nodes: int) -> Array:
        """Agglomerate the upper nodes. Row k - 1 of the result maps each leaf to one of k clusters.

        For Ward's cost, a number's unit is at most three deviations within those nodes, so that a
        column of tight groups is not drowned by columns of noise.
        """
        if n_nodes not in self._cuts:
            node, p = self.nodes[n_nodes - 1], len(self.floor)
            groups = self.leaves.regroup(node, n_nodes)
            within = groups.squares[:, :p].sum(axis=0) / groups.weight.sum() + self.floor
            unit = np.ones(groups.mean.shape[1])
            unit[:p] = np.minimum(3 * np.sqrt(within), 1)
            finest, cuts = nested_cuts(ward_tree(groups.mean / unit, groups.weight), n_nodes)
            self._cuts[n_nodes] = cuts[:, finest[node]]
        return self._cuts[n_nodes]

    def starts(self, count: int, most: int) -> list[Array]:
        """Return up to `most` different labellings of the points as `count` segments."""
        found: dict[bytes, Array] = {}
        for per_segment in NODES_PER_SEGMENT[:most]:
            n_nodes = min(per_segment * count, len(self.leaves))
            cuts = self.nodes if n_nodes == count else self._merged(n_nodes)
            cluster = cuts[count - 1]
            found.setdefault((cluster == cluster[:, None]).tobytes(), cluster[self.leaf])
        return list(found.values())

    def entries(self, most: int) -> tuple[Array, float]:
        """Halve the widest leaves at their means until there are `most` entries, or all are small.

        Of more leaves than that, the upper nodes are taken.
        Returns each point's entry, and the greatest mean square that is left within one.
        """
        n_nodes, points = min(most, len(self.leaves)), self.points.numbers
        entry = self.nodes[n_nodes - 1][self.leaf]
        groups = group_moments(self.points, entry, n_nodes)
        while True:
            spread = groups.squares.sum(axis=1) * (np.bincount(entry) >= 4)
            widest = np.argsort(-spread.round(8), kind="stable")[: most - len(groups)]
            if not len(widest := widest[spread[widest] > 1e-8]):
                return entry, float((groups.squares.sum(axis=1) / groups.weight).max())
            axis = groups.squares.round(8).argmax(axis=1)[entry]
            above = points[np.arange(len(entry)), axis] > groups.mean[entry, axis]
            new = np.arange(len(groups))
            new[widest] = len(groups) + np.arange(len(widest))
            entry = np.where(above, new[entry], entry)
            groups = group_moments(self.points, entry, len(groups) + len(widest))
