"""Cuts of a tree in which no cluster is below a floor."""

from dataclasses import replace

import numpy as np

from sklearn_segment._algorithms.floor import offsets_for
from sklearn_segment._algorithms.linkage.tree import (
    children,
    clusters_at_height,
    node_weights,
    roots,
)
from sklearn_segment._kernel.dissimilarity import Dissimilarity
from sklearn_segment._kernel.sums import map_distance_sums
from sklearn_segment._kernel.threads import blocks
from sklearn_segment._model.training import UnmetFloor
from sklearn_segment._records import record
from sklearn_segment._typing import Array


@record
class SizedCuts:
    """Nested cuts, as `nested_cuts` gives them, and the `large_merges` of their tree."""

    finest: Array
    cuts: Array
    steps: Array

    def cut(self, count: int) -> Array:
        """Return each leaf's cluster."""
        if count > len(self.steps) + 1:
            raise UnmetFloor(
                f"The tree has only {len(self.steps) + 1} branch(es) of min_cluster_size, not "
                f"{count}. Fit with n_clusters={count}, which makes smaller branches grow."
            )
        if count > len(self.cuts):
            raise ValueError(f"With min_cluster_size, fit with max_clusters={count} to cut there.")
        return self.cuts[count - 1][self.finest]


def large_merges(tree: Array, weight: Array, least: float) -> Array:
    """Return the steps that join two clusters of at least that weight, the last first."""
    smaller = node_weights(tree, weight)[children(tree)].min(axis=1)
    return np.flatnonzero(smaller >= least * (1 - 1e-9))[::-1].copy()


def grown_cuts(
    tree: Array, leaves: Dissimilarity, weight: Array, count: int, share: float
) -> SizedCuts:
    """Return cuts into up to `count` clusters, for a tree with fewer branches of that `share`.

    The largest branches are cut off, and the small ones take the leaves that are nearest to them
    on average, for how near those are to their own.
    """
    smaller = node_weights(tree, weight)[children(tree)].min(axis=1)
    steps = -np.sort(-np.argsort(smaller, kind="stable")[len(tree) + 1 - count :])
    sized = sized_cuts(tree, leaves, steps, count)
    sizes = np.bincount(sized.finest, weight)
    scores = -map_distance_sums(lambda _, sums: sums / sizes, leaves, sized.finest, weight).T
    scores /= np.abs(scores).mean()
    offsets = offsets_for(scores, weight, share)
    return replace(sized, finest=(scores + offsets[:, None]).argmax(axis=0))


def count_at(tree: Array, steps: Array, height: float) -> int:
    """Return how many clusters there are if the cut at `height` undoes only `large_merges`."""
    n_made = len(tree) + 1 - clusters_at_height(tree, height)
    return 1 + int(np.count_nonzero(steps >= n_made))


def sized_cuts(tree: Array, leaves: Dissimilarity, steps: Array, most: int) -> SizedCuts:
    """Undo the `large_merges` from the top, until there are `most` clusters.

    Leaves that branched off above a merge join the side of it on which their nearest leaf is.
    """
    n, sides = len(leaves), children(tree)
    parent, cuts = np.arange(2 * n - 1), [np.zeros(n, np.intp)]
    parent[sides] = n + np.arange(n - 1)[:, None]
    for pair in sides[steps[: most - 1]]:
        parent[pair] = pair
        root = roots(parent)[:n]
        is_core, is_second = np.isin(root, pair), root == pair[1]
        strays = np.flatnonzero((cuts[-1] == cuts[-1][is_core.argmax()]) & ~is_core)
        for block in blocks(len(strays), 8 * n):
            distances = np.where(is_core, leaves.rows(strays[block]), np.inf)
            is_second[strays[block]] = is_second[distances.argmin(axis=1)]
        cuts.append(np.where(is_second, len(cuts), cuts[-1]))
    members = np.unique(cuts[-1], return_index=True)[1]
    return SizedCuts(cuts[-1], np.array([cut[members] for cut in cuts]), steps)
