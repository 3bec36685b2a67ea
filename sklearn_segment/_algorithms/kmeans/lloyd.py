"""Lloyd's k-means from given centres, skipping the rows that cannot move.

A row keeps its label while the centres drift less than its margin. So after one pass, the
iteration goes on over the rows near a boundary alone, and updates the clusters' sums from
those that moved. The sequence of centres is that of the plain algorithm.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sklearn_segment import _progress
from sklearn_segment._kernel.metric import Metric, middle_row
from sklearn_segment._kernel.moments import (
    Moments,
    divide_or_zero,
    group_moments,
    group_sums,
    label_totals,
)
from sklearn_segment._kernel.nearest import CenterSearch
from sklearn_segment._kernel.numbering import renumber, size_order
from sklearn_segment._kernel.rows import Rows, Source
from sklearn_segment._kernel.sample import farthest_rows
from sklearn_segment._kernel.threads import blocks, map_threads, working_bytes
from sklearn_segment._typing import Array
from sklearn_segment._warn import warn

_FEW_ROWS = 4000  # not worth narrowing down further
_FEW_CLUSTERS = 32  # up to which every pair can have its own sums
_NARROW, _NARROW_MAPPED = 0.3, 0.15  # the largest share of rows, or of a mapped file, to copy
_LOOK_AHEAD = (12, 6, 3, 2)  # how many steps like the last a narrowed set should last, if it can

Recenter = Callable[[Rows, Array, Array], Array]


@dataclass(frozen=True)
class KMeansResult:
    """Final centres and the labels that they give. Labels are None for rows not in memory.

    `order` holds the seed that each cluster grew from, and `close` the rows that may be tied.
    """

    centers: Array
    sizes: Array
    n_iter: int
    converged: bool
    labels: Array | None
    first_labels: Array | None
    order: Array
    close: Array | slice

    def warn_if_unsettled(self, max_iter: int) -> None:
        """Warn if `max_iter`, and not convergence or a callback, ended the iteration."""
        if not self.converged and self.n_iter == max_iter:
            message = f"The centres had not settled after max_iter={max_iter} iterations; raise it."
            warn(message, ConvergenceWarning)

    def by_size(self, source: Source, metric: Metric) -> "KMeansResult":
        """Number the clusters from the largest down.

        A tied row goes to the lowest number, so it may move to a larger cluster. That only
        widens the gap in size, and so this ends.
        """
        order = size_order(self.sizes, self.centers)
        if np.array_equal(order, np.arange(len(order))):
            return self
        moved = replace(
            self, centers=self.centers[order], sizes=self.sizes[order], order=self.order[order]
        )
        if self.labels is None or not isinstance(source, Rows):
            return moved
        labels, tied = renumber(self.labels, order), source[self.close]
        found = CenterSearch(moved.centers, metric).labels(tied.numbers)
        gains = label_totals(found, tied.sample_weight, len(order))
        losses = label_totals(labels[self.close], tied.sample_weight, len(order))
        labels[self.close] = found
        first_labels = None if self.first_labels is None else renumber(self.first_labels, order)
        moved = replace(
            moved, sizes=moved.sizes + (gains - losses), labels=labels, first_labels=first_labels
        )
        return moved.by_size(source, metric) if np.any(gains != losses) else moved


class _Lloyd:
    """The state of one run."""

    def __init__(
        self,
        source: Source,
        seeds: Array,
        metric: Metric,
        threshold: float,
        max_iter: int,
        tolerance: float,
    ) -> None:
        self.source, self.metric, self.threshold = source, metric, threshold
        self.max_iter, self.tolerance = max_iter, tolerance
        self.search = CenterSearch(seeds, metric, threshold)
        self.origin = middle_row(seeds)
        if np.all(np.abs(self.origin) <= 100 * middle_row(np.abs(seeds - self.origin))):
            self.origin = np.zeros_like(self.origin)  # few digits cancel
        self.sums = np.zeros((len(seeds), seeds.shape[1] + 1))
        self.is_mapped = isinstance(source, Rows) and isinstance(source.numbers.base, np.memmap)
        self.n_iter = 0
        self.last_round = self.converged = self.done = False
        self.first_labels: Array | None = None
        self.close: Array | slice = slice(None)

    def sum_up(self, rows: Rows, labels: Array) -> Array:
        return group_sums(rows, labels, len(self.sums), self.origin)

    def means(self) -> Array:
        """Return each cluster's mean. An empty one moves to the worst-served row if it may."""
        sizes = self.sums[:, -1]
        centers = self.origin + divide_or_zero(self.sums[:, :-1], sizes[:, None])
        empty = np.flatnonzero(sizes <= 1e-14 * sizes.sum())
        centers[empty] = self.search.centers[empty]
        if self.threshold < np.inf:
            # A mean lies in the ball of its rows, unless that is smaller than the rounding.
            strayed = self.drift(CenterSearch(centers, self.metric)) > self.search.radius
            centers[strayed] = self.search.centers[strayed]
        elif len(empty):
            far = farthest_rows(self.source, CenterSearch(centers, self.metric), len(empty))
            centers[empty[: len(far)]] = far.numbers
        return centers

    def drift(self, since: CenterSearch) -> Array:
        """Return how far each embedded centre has moved."""
        return Metric(self.metric.p).paired(self.search.embedded, since.embedded)

    def advance(self, centers: Callable[[], Array], changed: bool = True) -> None:
        """After an assignment, finish or move the centres."""
        if self.last_round or not changed:
            self.converged |= not changed
            self.n_iter += not self.last_round
            self.done = True
            return
        before = self.search
        self.search = CenterSearch(centers(), self.metric, self.threshold, like=before)
        self.n_iter += 1
        shift = np.sum(self.drift(before) ** 2)
        self.converged = shift <= self.tolerance
        self.done = shift == 0
        stopped = _progress.tick("k-means iteration")
        self.last_round = self.converged or stopped or self.n_iter >= self.max_iter

    def reach(self, since: CenterSearch) -> float:
        """Return the least margin that has kept a label safe since an earlier search."""
        return float(np.sort(self.drift(since))[-2:].sum())

    def settle(self, rows: Rows, labels: Array, rest_is_safe: Callable[[], bool]) -> None:
        """Iterate over `rows`, updating `labels`, for as long as no other row can move."""
        # The first pass keeps no float32 copy: from good seeds, most rows are not needed again.
        saves_room = rows.numbers.itemsize == 8 and rows.numbers.nbytes < working_bytes()
        cache: dict[int, Array] | None = {} if saves_room and not self.is_mapped else None
        while not self.done and rest_is_safe():
            search, margins = self.search, None
            if len(rows) > _FEW_ROWS:
                found, margins = search.margins(rows.numbers, cache if self.n_iter else None)
            else:
                found = search.labels(rows.numbers)
            if self.first_labels is None:
                self.first_labels, self.sums, changed = found, self.sum_up(rows, found), True
                labels[:] = found
            else:
                changed = self.move(rows, labels, found)
            self.advance(self.means, changed)
            if margins is None:
                self.close = slice(None)
            elif self.done:
                self.close = np.flatnonzero(margins <= 0)
            else:
                self.narrow(rows, labels, margins, search, rest_is_safe)

    def move(self, rows: Rows, labels: Array, found: Array) -> bool:
        """Give rows the labels `found`, update the sums, and say whether any weight moved."""

        def shift(block: slice) -> Array | None:
            if not len(index := np.flatnonzero(found[block] != labels[block]) + block.start):
                return None
            movers, before = rows[index], labels[index]
            labels[index] = after = found[index]
            if not movers.weights.any():
                return None
            if (n := len(self.sums) + 1) > _FEW_CLUSTERS:
                return self.sum_up(movers, after) - self.sum_up(movers, before)
            # One pass sums the rows by where they came from and where they went.
            routes = group_sums(movers, (before + 1) * n + after + 1, n * n, self.origin)
            routes = routes.reshape(n, n, -1)
            return np.asarray(routes.sum(axis=0) - routes.sum(axis=1))[1:]

        parts = blocks(len(rows), 2 * rows.numbers.shape[1])  # most rows stay
        shifts = [change for change in map_threads(shift, parts) if change is not None]
        self.sums = sum(shifts, self.sums)
        return bool(shifts)

    def narrow(
        self,
        rows: Rows,
        labels: Array,
        margins: Array,
        search: CenterSearch,
        rest_is_safe: Callable[[], bool],
    ) -> None:
        """Go on with the rows of small margin, if they are few enough to be worth a copy."""
        share = _NARROW_MAPPED if self.is_mapped else _NARROW
        most = min(share * len(rows), working_bytes() / (32 * rows.numbers.shape[1] + 64))
        some = margins[:: max(1, len(rows) // 2048)]
        for steps in _LOOK_AHEAD:
            budget = steps * self.reach(search)
            if np.count_nonzero(some <= budget) / len(some) * len(rows) <= most:
                break
        else:
            return
        index = np.flatnonzero(margins <= margins.dtype.type(budget * (1 + 1e-6)))
        near = labels[index]
        self.settle(rows[index], near, lambda: self.reach(search) <= budget and rest_is_safe())
        labels[index] = near
        if self.done:
            self.close = index[self.close]


def kmeans(
    source: Source,
    seeds: Array,
    metric: Metric,
    *,
    max_iter: int,
    tolerance: float = 0.0,
    threshold: float = np.inf,
    recenter: Recenter | None = None,
    with_gaps: bool = False,
) -> KMeansResult:
    """Refine `seeds` until no row moves, or the centres' squared moves add up to `tolerance`.

    Rows farther than `threshold` from every centre get -1 and pull no centre. For rows in
    memory, ``recenter(rows, labels, centers)`` may replace the mean. Other sources take one
    pass for each iteration, and so do rows `with_gaps`, whose centres are the means of the cells
    that are present.
    """
    run = _Lloyd(source, seeds, metric, threshold, max_iter, tolerance)
    labels = None
    if with_gaps and recenter is None:
        while not run.done:
            groups = source.reduce(partial(_assign_and_summarise, run.search), Moments.merge)
            run.sums[:, -1] = groups.weight
            run.advance(np.where(groups.present > 0, groups.mean, run.search.centers).copy)
        if isinstance(source, Rows):
            labels = run.search.labels(source.numbers)
    elif not isinstance(source, Rows):
        while not run.done:
            run.sums = source.reduce(partial(_assign_and_sum, run.search, run.origin), np.add)
            run.advance(run.means)
    elif recenter is None:
        labels = np.empty(len(source), np.int32)
        run.settle(source, labels, lambda: True)
    else:
        run.first_labels = labels = run.search.labels(source.numbers)
        while not run.done:
            run.advance(partial(recenter, source, labels, run.search.centers))
            labels = run.search.labels(source.numbers)
        run.sums = run.sum_up(source, labels)
    return KMeansResult(
        centers=run.search.centers,
        sizes=run.sums[:, -1],
        n_iter=run.n_iter,
        converged=bool(run.converged),
        labels=labels,
        first_labels=run.first_labels,
        order=np.arange(len(seeds)),
        close=run.close,
    )


def chance_move(groups: Moments) -> float:
    """Return the centres' squared standard errors, in variances within the clusters.

    Those weigh in cases. A refit that went on to smaller moves would only chase noise.
    """
    return float(groups.mean.shape[1] * np.sum(1 / groups.weight))


def inertia(
    source: Source, search: CenterSearch, groups: Moments, labels: Array | None = None
) -> float:
    """Return the sum of squared distances from the rows to their centres; `groups` summarise those.

    A distance that is itself a square is not squared again.
    """
    metric = search.metric
    is_whole = np.allclose(groups.present, groups.weight[:, None], rtol=1e-12, atol=0)
    if metric.p == 2 and metric.is_diagonal and is_whole:
        squares = groups.squares + groups.present * (groups.mean - search.centers) ** 2
        return float(np.sum(squares * (1.0 if metric.scale is None else metric.scale**2)))

    def add_up(rows: Rows) -> float:
        own = search.labels(rows.numbers) if labels is None else labels
        distances = np.where(own < 0, 0, search.distances(rows.numbers, own))
        return float(rows.weights @ distances ** (1 if metric.squared else 2))

    return source.reduce(add_up, operator.add)


def _assign_and_summarise(search: CenterSearch, rows: Rows) -> Moments:
    return group_moments(rows, search.labels(rows.numbers), len(search.centers))


def _assign_and_sum(search: CenterSearch, origin: Array, rows: Rows) -> Array:
    return group_sums(rows, search.labels(rows.numbers), len(search.centers), origin)
