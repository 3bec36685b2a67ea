"""Find what lies within a threshold. A distance equal to it is inside."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from sklearn_segment._kernel.gaps import has_gaps
from sklearn_segment._kernel.metric import TIE, Metric
from sklearn_segment._kernel.nearest import CenterSearch
from sklearn_segment._kernel.pairwise import Distances
from sklearn_segment._kernel.rows import take_rows
from sklearn_segment._kernel.threads import PASS_BYTES, blocks, map_threads
from sklearn_segment._typing import Array

_MANY_CENTERS = 4096  # from here on, balls are small and a k-d tree prunes well
_FIRST_BATCH = 32


def tree_pays_from(metric: Metric, n_features: int) -> float:
    """Return how many centres it takes for a k-d tree to beat comparing a row with them all."""
    if metric.is_relative:
        return np.inf
    return _MANY_CENTERS * (8 if metric.p == 2 and n_features > 5 else 1)


def neighbourhoods(Z: Array, metric: Metric, threshold: float) -> Array:
    """Return a boolean matrix that says which embedded rows lie within `threshold` of which."""
    limit = threshold * (1 + TIE)
    if metric.p == 2:  # squares save a root for each pair
        metric, limit = replace(metric, squared=True), limit if metric.squared else limit * limit
    distances = Distances(Z, metric)
    inside = np.empty((len(Z), len(Z)), bool)

    def compare(block: slice) -> None:
        found = distances(Z[block])
        np.less_equal(found, limit * (1 + 1e-9), out=inside[block])
        doubtful = inside[block] != (found <= limit * (1 - 1e-9))
        for row in np.flatnonzero(doubtful.any(axis=1)) + block.start:
            inside[row] = metric.between(Z[row : row + 1], Z)[0] <= limit

    map_threads(compare, blocks(len(Z), 16 * len(Z)))
    return inside


def close_pairs(A: Array, B: Array, metric: Metric, threshold: float) -> tuple[Array, ...]:
    """Return the rows of A, the rows of B and the distances of the pairs within `threshold`.

    A and B are embedded. It is for thresholds that leave each row few neighbours.
    """
    tree, reach = KDTree(B, leafsize=32, balanced_tree=False), metric.radius(threshold)
    # Queries that follow one another through space find the tree in the cache.
    order = tree.indices if A is B else np.arange(len(A))
    bound = np.nextafter(reach, np.inf) + 1e-150

    def search(block: slice) -> list[tuple[Array, Array, Array]]:
        pending, k, pairs = order[block], 2, []
        while len(pending):
            distance, other = tree.query(A[pending], k, p=metric.p, distance_upper_bound=bound)
            more = np.isfinite(distance[:, -1]) & (k < len(B))
            row, rank = np.nonzero(np.isfinite(distance) & ~more[:, None])
            pairs.append((pending[row], other[row, rank], distance[row, rank]))
            pending, k = pending[more], 8 * k
        return pairs

    found = [pairs for part in map_threads(search, blocks(len(A), 512)) for pairs in part]
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def assign_within(
    X: Array, centers: Array, metric: Metric, threshold: float, *, first: bool = False
) -> Array:
    """Return each row's nearest centre within `threshold`, or the `first` such one; else -1."""
    are_many = threshold < np.inf and len(centers) >= tree_pays_from(metric, X.shape[1])
    if are_many and len(X) > 256 and not has_gaps(X):
        row, center, distance = close_pairs(
            metric.embed(X), metric.embed(centers), metric, threshold
        )
        if not first:
            near = np.full(len(X), np.inf)
            np.minimum.at(near, row, distance)
            row, center = (side[distance <= near[row] * (1 + TIE)] for side in (row, center))
        labels = np.full(len(X), len(centers), np.int32)
        np.minimum.at(labels, row, center.astype(np.int32))
        return np.where(labels == len(centers), np.int32(-1), labels)
    if not first:
        return CenterSearch(centers, metric, threshold).labels(X)

    # Early centres take most rows, so later ones need only see the rest.
    batches, start = [], 0
    while start < len(centers):
        stop = start + min(max(_FIRST_BATCH, start), 4 * _FIRST_BATCH)
        batches.append((start, CenterSearch(centers[start:stop], metric, threshold)))
        start = stop

    def search(block: slice) -> Array:
        rows = X[block]
        labels, pending = np.full(len(rows), -1, np.int32), np.arange(len(rows))
        for start, batch in batches:
            found = batch.first_within(rows)
            labels[pending] = np.where(found < 0, -1, found + start)
            left = np.flatnonzero(found < 0)
            rows, pending = take_rows(rows, left), pending[left]
            if not len(pending):
                break
        return labels

    return np.concatenate(
        map_threads(search, blocks(len(X), 8 * X.shape[1] + 4 * _FIRST_BATCH, PASS_BYTES))
    )
