"""Insert rows into a CF tree one at a time, as SPSS does.

IBM documents only the outline. The rules for splitting and for raising the threshold are those
that reproduce SPSS's saved models.
"""

import numpy as np

from sklearn_segment._algorithms.twostep.likelihood import Likelihood
from sklearn_segment._typing import Array

_ROUNDING = 1e-9


class _Node:
    """Entries side by side. Each has a child node or, in a leaf, a list of rows."""

    def __init__(self, sums: Array, own: Array, below: list, is_leaf: bool) -> None:
        self.sums, self.own, self.below, self.is_leaf = sums, own, below, is_leaf

    def leaves(self) -> list["_Node"]:
        return [self] if self.is_leaf else [leaf for node in self.below for leaf in node.leaves()]


class _Tree:
    def __init__(
        self, likelihood: Likelihood, width: int, branching: int, depth: int, threshold: float
    ) -> None:
        self.likelihood, self.branching, self.threshold = likelihood, branching, threshold
        self.levels_left = depth - 1
        self.root = _Node(np.empty((0, width)), np.empty(0), [], True)

    def closest(self, node: _Node, sums: Array, own: float) -> tuple[int, float]:
        distances = self.likelihood.distance(node.sums, sums, node.own + own)
        best = int(distances.argmin())
        return best, distances[best]

    def pairwise(self, node: _Node) -> Array:
        return self.likelihood.distance(node.sums[:, None], node.sums, node.own[:, None] + node.own)

    def split(self, node: _Node) -> _Node:
        """Return a parent of two halves, seeded by the farthest pair, clearest entries first."""
        farthest = np.triu(self.pairwise(node), 1).argmax()
        halves = [[int(seed)] for seed in divmod(farthest, len(node.below))]
        if halves[0] == halves[1]:
            halves[1] = [1]
        seeds = [halves[0][0], halves[1][0]]
        sums, own = node.sums[seeds], node.own[seeds]
        rest = [i for i in range(len(node.below)) if [i] not in halves]
        while rest:
            apart = own[:, None] + node.own[rest]
            left, right = costs = self.likelihood.distance(sums[:, None], node.sums[rest], apart)
            pick = int(np.abs(left - right).argmax())
            side = int(right[pick] < left[pick])
            halves[side].append(rest.pop(pick))
            sums[side] += node.sums[halves[side][-1]]
            own[side] = apart[side, pick] - costs[side, pick]  # Euclidean distances never read it
        children = [
            _Node(node.sums[half], node.own[half], [node.below[i] for i in half], node.is_leaf)
            for half in halves
        ]
        return _Node(sums, self.likelihood(sums), children, False)

    def insert(self, sums: Array, own: float, rows: list[int]) -> bool:
        """Add an entry, and return False if the tree is too full for it."""
        path: list[tuple[_Node, int]] = []
        node = self.root
        while not node.is_leaf:
            node = self.make_room(node, path, sums, own)
            best = self.closest(node, sums, own)[0]
            path.append((node, best))
            node = node.below[best]
        best, distance = self.closest(node, sums, own) if node.below else (0, np.inf)
        if distance <= self.threshold + _ROUNDING:
            node.below[best] = node.below[best] + rows
            path.append((node, best))
        else:
            node = self.make_room(node, path, sums, own)
            if len(node.below) == self.branching:
                return False
            node.sums, node.own = np.vstack([node.sums, sums]), np.append(node.own, own)
            node.below.append(rows)
        if path:
            grown = np.array([parent.sums[place] for parent, place in path]) + sums
            values = self.likelihood(grown)
            for (parent, place), new, value in zip(path, grown, values, strict=True):
                parent.sums[place], parent.own[place] = new, value
        return True

    def make_room(
        self, node: _Node, path: list[tuple[_Node, int]], sums: Array, own: float
    ) -> _Node:
        """Split the node if it is full and there is room above, and return where to go on."""
        has_room_above = len(path[-1][0].below) < self.branching if path else self.levels_left > 0
        if len(node.below) < self.branching or not has_room_above:
            return node
        pair = self.split(node)
        side = self.closest(pair, sums, own)[0]
        if path:
            parent, place = path.pop()
            parent.sums = np.vstack([parent.sums[:place], pair.sums, parent.sums[place + 1 :]])
            parent.own = np.concatenate([parent.own[:place], pair.own, parent.own[place + 1 :]])
            parent.below[place : place + 1] = pair.below
            path.append((parent, place + side))
        else:
            self.root, self.levels_left = pair, self.levels_left - 1
            path.append((pair, side))
        return pair.below[side]

    def entries(self) -> list[tuple[Array, float, list[int]]]:
        leaves = self.root.leaves()
        return [entry for n in leaves for entry in zip(n.sums, n.own, n.below, strict=True)]

    def next_threshold(self) -> float:
        """Return the mean, over leaves, of the distance between their two closest entries."""
        closest = [
            self.pairwise(leaf)[np.triu_indices(len(leaf.below), 1)].min()
            for leaf in self.root.leaves()
            if len(leaf.below) > 1
        ]
        mean = float(np.mean(closest))
        return mean if mean > self.threshold else 1.2 * self.threshold + 1e-6


def insert_one_by_one(
    sums: Array, likelihood: Likelihood, branching: int, depth: int
) -> tuple[Array, float]:
    """Return the leaf entry of each row, numbered from left to right, and the final threshold."""
    tree = _Tree(likelihood, sums.shape[1], branching, depth, 0.0)
    pending = [
        (*entry, [row]) for row, entry in enumerate(zip(sums, likelihood(sums), strict=True))
    ]
    pending.reverse()
    while pending:
        if tree.insert(*pending[-1]):
            pending.pop()
        else:
            pending += reversed(tree.entries())
            tree = _Tree(likelihood, sums.shape[1], branching, depth, tree.next_threshold())
    labels = np.empty(len(sums), np.intp)
    for number, (_, _, rows) in enumerate(tree.entries()):
        labels[rows] = number
    return labels, tree.threshold
