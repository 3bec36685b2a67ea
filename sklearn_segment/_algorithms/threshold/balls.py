"""The sequential, parallel and optimizing threshold methods: choose centres, then assign rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sklearn_segment import _progress
from sklearn_segment._algorithms.kmeans.lloyd import inertia
from sklearn_segment._algorithms.threshold.cover import CANDIDATES, cover
from sklearn_segment._algorithms.threshold.optimizing import optimize
from sklearn_segment._algorithms.threshold.quick_cluster import quick_cluster_seeds
from sklearn_segment._algorithms.threshold.radius import (
    auto_threshold,
    automatic_balls,
    covering_threshold,
)
from sklearn_segment._kernel.metric import Metric
from sklearn_segment._kernel.moments import group_moments, label_totals
from sklearn_segment._kernel.nearest import CenterSearch
from sklearn_segment._kernel.numbering import renumber, size_order
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._kernel.sample import sample_rows, without_gaps
from sklearn_segment._model.centres import NearestCentre
from sklearn_segment._model.segmentation import Segmentation, Solution
from sklearn_segment._model.training import Training, UnmetFloor
from sklearn_segment._selection.valley import with_valley_test
from sklearn_segment._typing import Array

# Of more automatic balls than this, those with less than this share of the rows are dropped.
_MANY_SEGMENTS, _STRAY_SHARE = 12, 0.01


@dataclass(frozen=True)
class Balls(Solution):
    """`seeds` are the centres as they were chosen, by the numbers of their segments."""

    seeds: Array
    inertia: float
    n_iter: int


@dataclass(frozen=True)
class ThresholdMethod:
    """The settings of a run, as in `ThresholdClustering`. A `threshold` of None is to be chosen.

    `method` is never "auto"; for what that stands for, `init` is "ward".
    """

    training: Training
    metric: Metric
    method: str
    threshold: float | None
    n_clusters: int | None
    init: str | Array
    coverage: float | None
    min_cluster_size: float | str
    max_iter: int
    seed: int

    def solve(self, rows: Rows) -> Balls:
        """Return the segments."""
        with _progress.stage("choose centres"):
            seeds, threshold, known = self._seeds(rows.drop_weightless())
        with _progress.stage("assign rows"):
            rule, n_iter = self._rule(rows, seeds, threshold), 1
            while True:
                labels = None
                if self.method == "sequential" and known is not None and len(known) == len(rows):
                    others = np.flatnonzero(known < 0)
                    labels, known = known, None
                    labels[others] = rule.labels(rows[others]) if len(others) else -1
                elif self.method == "optimizing":
                    result = optimize(
                        rows, rule.centers, self.metric, rule.threshold, self.max_iter
                    )
                    seeds, n_iter = seeds[result.order], result.n_iter
                    rule = self._rule(rows, result.centers, rule.threshold)
                    labels = result.labels if self.coverage is None else None
                labels = rule.labels(rows) if labels is None else labels
                groups = group_moments(rows, labels, len(rule))
                if (kept := self._large_enough(groups.weight, rule.threshold)).all():
                    break
                seeds, rule = seeds[kept], self._rule(rows, rule.centers[kept], rule.threshold)
            if self.method == "optimizing":
                result.warn_if_unsettled(self.max_iter)
            order = size_order(groups.weight, rule.centers)
            segmentation = Segmentation(
                self.training, rule, np.argsort(order).astype(np.int32), groups[order]
            )
            if self.threshold is None:
                sample, _ = sample_rows(rows, groups[order].total(), (), size=CANDIDATES)
                segmentation = with_valley_test(segmentation, sample)
        squares = inertia(rows, CenterSearch(rule.centers, self.metric), groups, labels)
        return Balls(segmentation, renumber(labels, order), seeds[order], squares, n_iter)

    def _rule(self, rows: Rows, centers: Array, threshold: float) -> NearestCentre:
        if self.coverage is not None:
            threshold = covering_threshold(rows, centers, self.metric, self.coverage)
        return NearestCentre(centers, self.metric, threshold, self.method == "sequential")

    def _seeds(self, rows: Rows) -> tuple[Array, float, Array | None]:
        """Return the centres in the order of their choice, the threshold, and any known labels."""
        metric, count = self.metric, self.n_clusters
        if not isinstance(self.init, str):
            seeds = self.init
        elif self.init == "ward":
            return *automatic_balls(rows, metric, count, self.training.cases, self.seed), None
        elif self.init == "spss" and count:
            seeds = quick_cluster_seeds(without_gaps(rows, metric).numbers, count, metric)
            if self.method != "sequential":
                self.training.feasible_count(count, len(seeds))
        else:
            return self._covering_seeds(rows, self.init)
        if self.threshold is None:
            return seeds, covering_threshold(rows, seeds, metric, 1.0), None
        return seeds, self.threshold, None

    def _covering_seeds(self, rows: Rows, init: str) -> tuple[Array, float, Array | None]:
        """Choose each centre among the rows that are still free."""
        metric, count = self.metric, self.n_clusters
        choose = partial(cover, rows, metric, init=init, seed=self.seed)
        natural_radius = partial(auto_threshold, rows, metric, count, self.seed)
        threshold = radius = natural_radius() if self.threshold is None else self.threshold
        if self.threshold is None and count is None and self.min_cluster_size == "auto":
            # A longer tail of strays would only be dropped again.
            seeds = choose(radius, most=1 / _STRAY_SHARE)[0]
            if len(seeds) > _MANY_SEGMENTS:
                rule = NearestCentre(seeds, metric, radius, self.method == "sequential")
                sizes = label_totals(rule.labels(rows), rows.sample_weight, len(seeds))
                least = min(_STRAY_SHARE * self.training.weights.total, sizes.max())
                seeds = seeds[sizes >= least * (1 - 1e-12)]
            return seeds, threshold, None
        seeds, known = choose(radius, most=count or np.inf)
        if count is None or self.method == "sequential":
            return seeds, threshold, known
        while len(seeds) < count and radius > 0:  # choose centres closer together
            if radius == np.inf:
                radius = natural_radius() if init == "density" else 0.0
            else:
                radius = 0.8 * covering_threshold(rows, seeds, metric, 1.0)
            seeds = choose(radius, most=count)[0]
        self.training.feasible_count(count, len(seeds))
        return seeds, threshold, None

    def _large_enough(self, sizes: Array, threshold: float) -> Array:
        size = self.min_cluster_size
        least = 0.0 if isinstance(size, str) else self.training.least_weight(size)
        if not (kept := (sizes > 0) & (sizes >= least * (1 - 1e-12))).any():
            raise UnmetFloor(
                f"No centre has enough rows within threshold={threshold:g} for "
                f"min_cluster_size={size!r}. Raise the threshold."
            )
        return kept
