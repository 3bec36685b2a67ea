"""k-means from many starts at once, with one matrix product for all of them in each step.

It screens starts on rows that are few enough to hold in float32. `kmeans` settles the winner.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from sklearn_segment._kernel.metric import SQUARED, tie_rounded
from sklearn_segment._kernel.moments import Moments, group_moments
from sklearn_segment._kernel.nearest import CenterSearch
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._kernel.threads import blocks, map_threads
from sklearn_segment._selection.agreement import overlaps
from sklearn_segment._typing import Array

_TOL = 5e-5  # of the inertia; a start that gains less in a step has settled
_RESOLVED = 1e-4  # float32 cannot tell clusters apart that leave less of the variance than this
_WORTHWHILE = 1e-3  # of the inertia; a smaller gain is no reason to leave the tree's solution
# By default, starts times rows are about this many, within these bounds on the starts. Few distinct
# rows, each of great weight, have the most local optima, and are quick to cluster.
_WORK, _STARTS = 200_000, (100, 1000)
_BATCH = 12
_PATIENCE = 20  # a start is given up if so many more steps like its last would not make it the best
# No more are tried if this share of the first batch ends at the best, with so many rows a cluster.
_NEARLY_ALL, _MANY_ROWS = 0.75, 25
_GAP = 0.2  # the middle of the line between two centres, which next to no row may lie in


class Restarts:
    """Weighted rows Z, in Euclidean coordinates."""

    def __init__(self, Z: Array, weight: Array) -> None:
        self.origin = weight @ Z / weight.sum()
        centred = Z - self.origin
        # Seeds are drawn in an order that the columns' names, units and spellings do not change.
        squares = np.vecdot(centred, centred)
        order = np.argsort(tie_rounded(squares), kind="stable")
        centred, self.weight = centred[order], weight[order] / weight.sum()
        self.unit = np.sqrt(self.weight @ squares[order]) or 1.0
        self.terms = np.ones((Z.shape[1] + 1, len(Z)), np.float32)
        self.terms[:-1] = centred.T / self.unit
        self.norms = np.square(self.terms[:-1]).sum(axis=0)
        self.weighted = np.ascontiguousarray((self.terms * self.weight).T, np.float32)

    def _gaps(self, centres: Array) -> Array:
        """Return the squared distances less the rows' own norms, shaped (..., n_rows)."""
        flat = centres.reshape(-1, centres.shape[-1])
        coefficients = np.empty((len(flat), len(self.terms)), np.float32)
        coefficients[:, :-1], coefficients[:, -1] = -2 * flat, np.vecdot(flat, flat)
        return coefficients.dot(self.terms).reshape(*centres.shape[:-1], -1)

    def spread_seeds(self, n_starts: int, count: int, rng: np.random.Generator) -> Array:
        """Return the seeds of several starts, by greedy k-means++ (Arthur and Vassilvitskii)."""
        n_trials, each = 2 + int(np.log(count)), np.arange(n_starts)
        rows, weight = self.terms[:-1].T, self.weight.astype(np.float32)
        seeds = np.empty((n_starts, count, rows.shape[1]))
        nearest = np.ones((n_starts, len(rows)), np.float32)
        for j in range(count):
            reached = np.cumsum(nearest * self.weight, axis=1)
            marks = rng.random((n_starts, n_trials if j else 1)) * reached[:, -1:]
            trials = rows[np.array(list(map(np.searchsorted, reached, marks)))]
            squares = np.maximum(self._gaps(trials) + self.norms, 0)
            if j:
                np.minimum(squares, nearest[:, None], out=squares)
            best = (squares @ weight).argmin(axis=1)
            seeds[:, j], nearest = trials[each, best], squares[each, best]
        return self.origin + self.unit * seeds

    def _settle(
        self, centres: Array, max_iter: int, tol: float, to_beat: float
    ) -> tuple[Array, Array]:
        running, inertia = np.arange(len(centres)), np.empty(len(centres))
        for _ in range(max_iter):
            gaps = self._gaps(centres[running])
            least = gaps.min(axis=1)
            inertia[running] = np.maximum(least + self.norms, 0) @ self.weight
            np.equal(gaps, least[:, None], out=gaps)
            sums = gaps.reshape(-1, gaps.shape[-1]).dot(self.weighted).reshape(*gaps.shape[:2], -1)
            if np.any(tied := sums[..., -1].sum(axis=1) > 1 + 1e-5):  # a row goes to the first only
                gaps[tied] *= gaps[tied].cumsum(axis=1) == 1
                sums[tied] = gaps[tied] @ self.weighted
            sizes = sums[..., -1:]
            moves = (sums[..., :-1] - sizes * centres[running]) / np.maximum(sizes, 1e-30)
            centres[running] += moves
            gains = np.sum(sizes * moves**2, axis=(1, 2))
            needed = np.maximum(tol * inertia[running], (inertia[running] - to_beat) / _PATIENCE)
            if not len(running := running[gains > needed + 1e-12]):
                break
        return centres, inertia

    def run(
        self, seeds: Array, *, max_iter: int, tol: float, to_beat: float = np.inf
    ) -> tuple[Array, Array]:
        """Return each start's final centres and mean squared distance.

        `seeds` is shaped (n_starts, count, n_columns). A start ends when moving its centres lowers
        its inertia by less than the share `tol`, or by too little to reach `to_beat`.
        """
        centres = (seeds - self.origin) / self.unit
        parts = blocks(len(seeds), 4 * seeds.shape[1] * len(self.weight), 2**20)
        to_beat = to_beat / self.unit**2
        ends = map_threads(lambda part: self._settle(centres[part], max_iter, tol, to_beat), parts)
        centres, inertia = map(np.concatenate, zip(*ends, strict=True))
        return self.origin + self.unit * centres, inertia * self.unit**2


def _labels(points: Rows, centres: Array) -> Array:
    return CenterSearch(centres).labels(points.numbers).astype(np.intp)


def tidied(points: Rows, cuts: list[Array]) -> list[Array]:
    """Return each labelling after k-means, or as it is where k-means would lose a cluster."""
    restarts = Restarts(points.numbers, points.weights)
    groups = [group_moments(points, labels, labels.max() + 1) for labels in cuts]
    # Counts are made equal by centres that are too far away to get a row.
    far = restarts.origin + 1e6 * restarts.unit
    seeds = np.tile(far, (len(cuts), max(map(len, groups)), 1))
    for own, group in zip(seeds, groups, strict=True):
        own[: len(group)] = group.mean
    ends, inertia = restarts.run(seeds, max_iter=30, tol=2 * _TOL)
    found = []
    for labels, group, centres, left in zip(cuts, groups, ends, inertia, strict=True):
        moved = _labels(points, centres[: len(group)])
        is_whole = np.bincount(moved, minlength=len(group)).all()
        found.append(moved if is_whole and left > _RESOLVED * restarts.unit**2 else labels)
    return found


def _is_unbeatable(points: Rows, labels: Array, groups: Moments) -> bool:
    """Return whether no other start could do better than some clusters.

    It cannot move a border if all of them run through gaps. Nor can it move a centre to another
    cluster, if joining any two costs more than dividing any could gain.
    """
    apart = SQUARED.between(groups.mean, groups.mean)
    costs = apart / np.add.outer(*[1 / groups.weight] * 2) + np.diag(np.full(len(apart), np.inf))
    if len(points) <= _MANY_ROWS * len(groups) or costs.min() <= groups.squares.sum(axis=1).max():
        return False
    squares = SQUARED.between(points.numbers, groups.mean)
    leads = squares - np.take_along_axis(squares, labels[:, None], axis=1)
    is_near_a_border = (leads < _GAP * apart[labels]).any(axis=1)
    return bool(np.average(is_near_a_border, weights=points.weights) <= _WORTHWHILE)


def better_labels(
    points: Rows, labels: Array, *, is_sample: bool, n_init: int | str, max_iter: int, seed: int
) -> Array | None:
    """Return the clusters of the best of `n_init` starts, or None if that is the one from `labels`.

    Each is numbered as the given cluster that it is most like. `n_init` may be "auto".
    """
    count = labels.max() + 1
    if isinstance(n_init, str):
        n_init = int(np.clip(_WORK // len(points), *_STARTS))
    if n_init == 1 or not 1 < count < len(points):
        return None
    if _is_unbeatable(points, labels, groups := group_moments(points, labels, count)):
        return None
    restarts, rng = Restarts(points.numbers, points.weights), np.random.default_rng(seed)
    # The best of many starts also fits a sample's own noise, by about three rows a cluster.
    worthwhile = _WORTHWHILE + is_sample * 3 * count / len(points)
    others = restarts.spread_seeds(min(_BATCH, n_init) - 1, count, rng)
    seeds = np.concatenate([groups.mean[None], others])
    centres, inertia = restarts.run(seeds, max_iter=max_iter, tol=_TOL)
    is_plain = np.mean(inertia <= inertia.min() * (1 + worthwhile)) >= _NEARLY_ALL
    # Few rows have many optima, even if most starts agree.
    while len(inertia) < n_init and not (is_plain and len(points) > _MANY_ROWS * count):
        n_more = min(max(_BATCH, n_init // 8), n_init - len(inertia))
        fresh = restarts.spread_seeds(-(-n_more // 2), count, rng)
        # The other half are the best solution so far, with one centre moved elsewhere.
        moved = np.arange(count) == rng.integers(count, size=(len(fresh), 1))
        varied = np.where(moved[..., None], fresh[:, -1:], centres[inertia.argmin()])
        seeds = np.concatenate([varied, fresh])[:n_more]
        ends, left = restarts.run(seeds, max_iter=max_iter, tol=_TOL, to_beat=inertia.min())
        centres, inertia = np.concatenate([centres, ends]), np.append(inertia, left)
    best = np.flatnonzero(inertia <= inertia.min() * (1 + _TOL))[0]
    if inertia[0] <= max(inertia[best] * (1 + worthwhile), _RESOLVED * restarts.unit**2):
        return None
    found = _labels(points, centres[best])
    if not np.bincount(found, minlength=count).all():
        return None
    shared = overlaps(found, labels, points.sample_weight)[1:, 1:]
    _, most_alike = linear_sum_assignment(shared, maximize=True)
    return most_alike[found]
