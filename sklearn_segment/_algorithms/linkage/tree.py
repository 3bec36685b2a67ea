"""Build and cut trees in SciPy's linkage format, without recursion."""

import numpy as np

from sklearn_segment._kernel.metric import TIE, tie_rounded
from sklearn_segment._typing import Array


def linkage_of_pairs(first: Array, second: Array, heights: Array) -> Array:
    """Return the linkage matrix of merges, in order, that each name one leaf of either side."""
    n_leaves = len(heights) + 1
    parent = list(range(2 * n_leaves - 1))
    size = [1] * n_leaves
    left, right = first.tolist(), second.tolist()
    for step, (a, b) in enumerate(zip(left, right, strict=True)):
        while a != parent[a]:
            parent[a] = a = parent[parent[a]]  # halves the path
        while b != parent[b]:
            parent[b] = b = parent[parent[b]]
        parent[a] = parent[b] = n_leaves + step
        left[step], right[step] = a, b
        size.append(size[a] + size[b])
    sides = np.sort(np.array([left, right], dtype=np.float64), axis=0)
    return np.column_stack([*sides, heights, size[n_leaves:]])


def linkage_of_unordered(first: Array, second: Array, heights: Array) -> Array:
    """Like `linkage_of_pairs`, for a linkage with no inversions. Tied merges keep their order."""
    order = np.argsort(tie_rounded(heights), kind="stable")
    return linkage_of_pairs(first[order], second[order], np.maximum.accumulate(heights[order]))


def roots(parent: Array) -> Array:
    """Follow pointers to their ends, twice as far in each round."""
    while np.count_nonzero((further := parent.take(parent)) != parent):
        parent = further
    return parent


def children(tree: Array) -> Array:
    """Return the two nodes that each merge joins."""
    return tree[:, :2].astype(np.intp)


def first_leaves(tree: Array) -> Array:
    """Return the lowest leaf under each node."""
    lowest = list(range(len(tree) + 1))
    for a, b in children(tree).tolist():
        lowest.append(min(lowest[a], lowest[b]))
    return np.array(lowest)


def node_weights(tree: Array, weight: Array) -> Array:
    """Return the weight under each node, given that of each leaf."""
    under = weight.tolist()
    for a, b in zip(*children(tree).T.tolist(), strict=True):
        under.append(under[a] + under[b])
    return np.array(under)


def leaf_order(tree: Array) -> tuple[Array, Array]:
    """Return the leaves from left to right, and the merge that joins each one to the next."""
    n_leaves = len(tree) + 1
    size = [1] * n_leaves + tree[:, 3].astype(np.intp).tolist()
    start, joins = [0] * len(size), np.empty(len(tree), np.intp)
    for step, (a, b) in reversed(list(enumerate(children(tree).tolist()))):
        start[a] = start[n_leaves + step]
        start[b] = start[a] + size[a]
        joins[start[b] - 1] = step
    return np.argsort(start[:n_leaves]), joins


def spread_leaves(tree: Array, leaf_of_row: Array) -> Array:
    """Return the tree with a leaf for each row; rows that share a leaf join at height 0."""
    n_rows, n_leaves = len(leaf_of_row), len(tree) + 1
    order, copies = np.argsort(leaf_of_row, kind="stable"), np.bincount(leaf_of_row)
    if n_rows == n_leaves:
        sides = np.append(order, np.arange(n_rows, 2 * n_rows - 1))[children(tree)].T
        return np.column_stack([np.minimum(*sides), np.maximum(*sides), tree[:, 2:]])
    # In that order, each repeat joins the node that holds the earlier rows of its leaf.
    earlier = np.arange(n_rows) - np.repeat(np.cumsum(copies) - copies, copies)
    repeats, node = np.flatnonzero(earlier), order.copy()
    node[repeats] = n_rows + np.arange(len(repeats))
    last_copies, later = node[np.cumsum(copies) - 1], 2 * n_rows - n_leaves + np.arange(len(tree))
    among_repeats = np.column_stack([node[repeats - 1], order[repeats]])
    sides = np.vstack([among_repeats, np.append(last_copies, later)[children(tree)]])
    heights = np.append(np.zeros(len(repeats)), tree[:, 2])
    sizes = np.append(earlier[repeats] + 1, node_weights(tree, copies)[n_leaves:])
    return np.column_stack([np.sort(sides, axis=1), heights, sizes])


def cut_tree(tree: Array, n_clusters: int) -> Array:
    """Return each leaf's cluster after undoing the last merges, whatever their heights."""
    n_leaves = len(tree) + 1
    n_kept = n_leaves - n_clusters
    parent = np.arange(2 * n_leaves - 1)
    parent[children(tree[:n_kept])] = n_leaves + np.arange(n_kept)[:, None]
    root = roots(parent)[:n_leaves]
    return (np.bincount(root) > 0).cumsum()[root] - 1


def nested_cuts(tree: Array, most: int) -> tuple[Array, Array]:
    """Cut into 1 to `most` clusters.

    Returns each leaf's cluster in the finest cut, and a matrix whose row k - 1 maps those
    clusters to the ones of the cut into k.
    """
    finest = cut_tree(tree, most)
    first_node = 2 * len(tree) + 2 - most
    sides = children(tree[len(tree) + 1 - most :])
    # `cut_tree` numbers its clusters in the order of their nodes.
    place = {node: cluster for cluster, node in enumerate(sorted(sides[sides < first_node]))}
    cuts = [list(range(most))]
    for step, (a, b) in enumerate(sides.tolist()):
        low, high = sorted([cuts[-1][place[a]], cuts[-1][place[b]]])
        cuts.append([low if label == high else label - (label > high) for label in cuts[-1]])
        place[first_node + step] = place[a]
    return finest, np.array(cuts[::-1])


def clusters_at_height(tree: Array, height: float) -> int:
    """Return how many clusters are left when merging stops at the first one above `height`."""
    above = np.flatnonzero(tree[:, 2] > height * (1 + TIE))
    return len(tree) + 1 - int(above[0] if len(above) else len(tree))
