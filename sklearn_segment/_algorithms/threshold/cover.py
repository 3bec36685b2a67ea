"""Choose centres one after another, each among the rows that no earlier one has within reach."""

import numpy as np

from sklearn_segment import _progress
from sklearn_segment._kernel.gaps import has_gaps
from sklearn_segment._kernel.metric import Metric, tie_rounded
from sklearn_segment._kernel.moments import group_moments
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._kernel.sample import distinct_rows, sample_rows, without_gaps
from sklearn_segment._kernel.within import (
    assign_within,
    close_pairs,
    neighbourhoods,
    tree_pays_from,
)
from sklearn_segment._typing import Array

CANDIDATES = 2048
_FEW_NEIGHBOURS = 16


def densest_first(inside: Array, weight: Array, most: float) -> Array:
    """Take, again and again, the free row that has the most free weight within reach."""
    density, free = inside @ weight, np.ones(len(weight), bool)
    chosen: list[np.intp] = []
    noise = 1e-11 * weight.sum()
    while len(chosen) < most and (top := density.max()) > -np.inf:
        chosen.append((density >= top - noise).argmax())
        taken = np.flatnonzero(inside[chosen[-1]] & free)
        density -= weight[taken] @ inside[taken]
        free[taken], density[taken] = False, -np.inf
    return np.array(chosen)


def _in_order(inside: Array, most: float) -> Array:
    """Take the first free row again and again."""
    taken, chosen = np.zeros(len(inside), bool), [0]
    while len(chosen) < most:
        taken |= inside[chosen[-1]]
        if taken[row := int(taken.argmin())]:
            break
        chosen.append(row)
    return np.array(chosen)


def _among_few_neighbours(rows: Rows, metric: Metric, threshold: float, by_density: bool) -> Array:
    """Choose from a list of all close pairs. Densities are counted once, at the start."""
    Z = metric.embed(rows.numbers)
    row, other, _ = close_pairs(Z, Z, metric, threshold)
    order = np.arange(len(Z))
    if by_density:
        order = np.argsort(-tie_rounded(np.bincount(row, rows.weights[other])), kind="stable")
    rank = np.argsort(order)
    earlier = rank[row] < rank[other]
    row, other = rank[row[earlier]], rank[other[earlier]]
    by_row = np.argsort(row)
    free = [True] * len(Z)
    for a, b in zip(row[by_row].tolist(), other[by_row].tolist(), strict=True):
        if free[a]:
            free[b] = False
    return order[free]


def cover(
    rows: Rows, metric: Metric, threshold: float, *, init: str, most: float, seed: int
) -> tuple[Array, Array]:
    """Return up to `most` centres, each the "first" free row, a "random" one, or by "density".

    Rows have positive weights. Each round chooses among a bounded set of candidates, the next
    rows or a sample, and then drops the rows that the new centres reach. If candidates hardly
    ever reach each other, rounds would be quadratic, and a k-d tree lists the close pairs.

    The second result is the first centre that reaches each row, or -1 where that is not known.
    """
    centers: list[Array] = []
    labels, free = np.full(len(rows), -1, np.int32), np.arange(len(rows))
    n_centers, by_density = 0, init == "density"
    while len(rows) and n_centers < most:
        if init != "first":
            total = group_moments(rows)
            pool, is_all = sample_rows(rows, total, (), size=CANDIDATES, seed=seed)
            pool = pool if by_density else _shuffled(pool, seed)
        else:
            pool = rows[: CANDIDATES if centers else CANDIDATES // 4]
            is_all = len(pool) == len(rows)
        pool = without_gaps(pool, metric)  # a centre has every cell
        inside = neighbourhoods(metric.embed(pool.numbers), metric.plain, threshold)
        room = most - n_centers
        chosen = (
            densest_first(inside, pool.weights, room) if by_density else _in_order(inside, room)
        )
        n_pairs = (int(np.count_nonzero(inside)) - len(pool)) // 2
        centers.append(np.asarray(pool.numbers[chosen], dtype=np.float64))
        n_centers += len(chosen)
        if n_centers >= most or (is_all and not has_gaps(rows.numbers)):
            break
        reached = assign_within(rows.numbers, centers[-1], metric, threshold, first=True)
        rows = rows[left := np.flatnonzero(reached < 0)]
        if len(free) == len(reached):
            reached += n_centers - len(chosen)
            reached[left] = -1
            labels[free if len(free) < len(labels) else slice(None)], free = reached, free[left]
        _progress.tick("choose centres")
        sparse_below = _FEW_NEIGHBOURS * len(pool) ** 2 / (2 * (n_pairs + 1))
        many = np.inf if has_gaps(rows.numbers) else tree_pays_from(metric, rows.numbers.shape[1])
        if min(len(rows), sparse_below) > many:
            # Count distinct rows, so that weights and repeats take the same path.
            rows, free = _distinct(rows, keep_order=init == "first"), free[:0]
        if many < len(rows) < sparse_below:
            rows = _shuffled(rows, seed) if init == "random" else rows
            chosen = _among_few_neighbours(rows, metric, threshold, by_density)
            centers.append(rows.numbers[chosen[: int(min(most - n_centers, len(chosen)))]])
            break
    return np.concatenate(centers), labels


def _distinct(rows: Rows, keep_order: bool) -> Rows:
    distinct, inverse = distinct_rows(rows)
    if not keep_order:
        return distinct
    return distinct[np.argsort(np.unique(inverse, return_index=True)[1])]


def _shuffled(rows: Rows, seed: int) -> Rows:
    """Return distinct rows in a random order in which heavy ones tend to come first."""
    return rows[np.argsort(np.random.default_rng(seed).exponential(size=len(rows)) / rows.weights)]
