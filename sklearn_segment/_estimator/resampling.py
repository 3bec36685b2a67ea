"""Refit a clusterer to resampled rows, and compare the segments."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from sklearn_segment import _progress
from sklearn_segment._estimator import pipelines
from sklearn_segment._input.columns import select_rows
from sklearn_segment._model.segmentation import Segmentation
from sklearn_segment._model.training import UnmetFloor
from sklearn_segment._selection.agreement import adjusted_rand, best_jaccard, overlaps
from sklearn_segment._typing import Array, Data

T = TypeVar("T")


def run_jobs(work: Callable[..., T], jobs: Iterable[Any], n_jobs: int | None) -> list[T]:
    """Return ``work(job)`` for each job, through joblib, reporting each as a step."""
    results = []
    for result in Parallel(n_jobs, return_as="generator")(delayed(work)(job) for job in jobs):
        results.append(result)
        _progress.tick("resample")
    return results


def take(X: Data, weight: Array | None, index: Array) -> tuple[Data, Array | None]:
    """Return some rows of any table, and their weights."""
    return select_rows(X, index), None if weight is None else weight[index]


def random_rows(
    weight: Array | None, n_rows: int, most: int | None, rng: np.random.Generator
) -> Array:
    """Return the positions of at most `most` random rows of positive weight, in order."""
    index = np.arange(n_rows) if weight is None else np.flatnonzero(weight)
    if most is None or len(index) <= most:
        return index
    return np.sort(rng.choice(index, most, replace=False))


class Refits:
    """Refits of a fitted clusterer to parts of X, each judged on all of X.

    A count of clusters that it chose itself is kept. Earlier steps of a pipeline are no part of
    it: refitted to a part, an encoder would refuse the rare levels in the rest. Where segments
    were merged, each of a refit's goes where the segment that is most like it went.
    """

    def __init__(
        self, final: Any, X: Data, weight: Array | None, labels: Array, n_segments: int = 0
    ) -> None:
        pipelines.check_takes_rows(final)
        self.template, self.n_clusters = pipelines.template_of(final), pipelines.chosen_count(final)
        pipelines.afresh(self.template)  # or a model with a warm start would look the steadiest
        self.X, self.weight, self.labels, self.n_segments = X, weight, labels, n_segments
        self.merged = None
        if isinstance(final, Segmentation) and final.is_merged:
            self.merged = final.rule.labels(final.read(X)), np.append(-1, final.segment_of)

    def _segments(self, index: Array, seed: int) -> Array:
        part, weight = take(self.X, self.weight, index)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # a resample may lack a rare level
            try:
                model = pipelines.fit_copy(self.template, part, weight, self.n_clusters, seed)
            except UnmetFloor:
                return np.full(len(self.labels), -1)  # no segment has come back
            found = pipelines.extend_segments(model, part, getattr(model, "labels_", None), self.X)
        if self.merged is None:
            return found
        before_merging, segment_of = self.merged
        most_alike = overlaps(found, before_merging, self.weight).argmax(axis=1)
        return np.where(found < 0, -1, segment_of[most_alike][found + 1])

    def bootstrap(self, seed: int, size: int | None = None) -> tuple[float, Array]:
        """Return the adjusted Rand index, and each segment's Jaccard overlap, for one resample.

        It has as many rows as X, or `size`. Any of `n_segments` that X lacks has an overlap of 0.
        """
        n_rows = len(self.labels)
        index = np.random.default_rng(seed).integers(n_rows, size=size or n_rows)
        table = overlaps(self.labels, self._segments(index, seed), self.weight)
        jaccard = best_jaccard(table)
        lacking = np.zeros(max(self.n_segments - len(jaccard), 0))
        return adjusted_rand(table, n_rows), np.append(jaccard, lacking)

    def split_half(self, seed: int) -> float:
        """Return the adjusted Rand index between the models of two random halves."""
        order = np.random.default_rng(seed).permutation(len(self.labels))
        first, second = (
            self._segments(half, seed + i) for i, half in enumerate(np.array_split(order, 2))
        )
        return adjusted_rand(overlaps(first, second, self.weight), len(order))
