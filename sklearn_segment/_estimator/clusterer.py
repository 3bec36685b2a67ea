"""The base class of the clusterers."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from sklearn_segment._algorithms.earlier import Earlier
from sklearn_segment._algorithms.segments import ALL_MISSING, with_usable_weights
from sklearn_segment._estimator.base import SegmentEstimator, fitting
from sklearn_segment._input.columns import by_dense_blocks
from sklearn_segment._input.layout import check_not_distances
from sklearn_segment._input.params import check_seed
from sklearn_segment._input.partitions import Partitioned
from sklearn_segment._input.source import Reader
from sklearn_segment._input.weights import check_weight_type, read_weights
from sklearn_segment._kernel.rows import Rows, Source, as_numbers, has_any_cell
from sklearn_segment._kernel.threads import blas_held, map_threads
from sklearn_segment._model.centres import NearestCentre
from sklearn_segment._model.rule import ClusterRule
from sklearn_segment._model.segmentation import Segmentation, Solution
from sklearn_segment._model.training import Training
from sklearn_segment._selection.resolution import rounding_blur
from sklearn_segment._selection.silhouette import contrast
from sklearn_segment._typing import Array, Data

S = TypeVar("S", bound=Solution)

# For a whole score, the least share of the smallest segment, and of all but the largest together.
_USABLE_SHARE, _USABLE_REST = 0.02, 0.2


class Clusterer(ClusterMixin, SegmentEstimator, Generic[S]):
    """A subclass checks its parameters, solves, and stores the attributes that it alone has."""

    categorical_features: Any
    weight_type: str
    _takes_partitions = False
    _takes_empty_rows = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    @property
    def _takes_categories(self) -> bool:
        return False

    @property
    def _searches_all_rows(self) -> bool:
        return getattr(self, "max_samples", None) is None

    @property
    def _works_in_parts(self) -> bool:
        return self._takes_partitions and not self._searches_all_rows

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    @property
    def _rule(self) -> ClusterRule:
        return cast(ClusterRule, self.segmentation_.rule)

    def _check_parameters(self) -> None:
        """Check the parameters that mean the same in each clusterer that has them."""
        check_weight_type(self.weight_type)
        check_seed(getattr(self, "random_state", None))

    def _solve(self, training: Training, source: Source) -> S:
        raise NotImplementedError

    @fitting
    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Find the segments.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)
            The rows. :doc:`/data` says which kinds of column each estimator takes.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Case weights; see `weight_type`.

        Returns
        -------
        self : estimator
            The fitted estimator.
        """
        self._check_parameters()
        return self._store(self._solve(*self._read(X, sample_weight)))

    def _read(self, X: Data, sample_weight: Data) -> tuple[Training, Source]:
        if isinstance(X, Partitioned) and not self._takes_partitions:
            raise needs_memory(self)
        if isinstance(X, Partitioned) and self._searches_all_rows:
            raise ValueError("max_samples=None would pull every row into memory; give a number.")
        X, header = self._start(X)
        named = self.categorical_features if self._takes_categories else None
        schema, source, weights = Reader(X, self._takes_categories, named).source(sample_weight)
        if isinstance(source, Rows) and getattr(self, "metric", None) != "precomputed":
            check_not_distances(source.numbers)
        if schema.gaps and not self._takes_empty_rows:
            source = with_usable_weights(source, has_any_cell, ALL_MISSING)[0]
        return self._training(header, schema, weights), source

    def _store(self, found: S) -> Self:
        """Publish a solution in place of any earlier one."""
        self._forget("n_features_in_", "feature_names_in_")
        segmentation = found.segmentation
        if isinstance(init := getattr(self, "init", None), Segmentation):
            segmentation = replace(segmentation, given_names=init.given_names)
        self.segmentation_ = segmentation
        self.n_clusters_, self.cluster_sizes_ = len(segmentation.groups), segmentation.sizes
        if found.labels is not None:
            self.labels_ = found.labels
        if segmentation.groups_apart is not None:
            self.is_natural_ = segmentation.groups_apart > 1
        if segmentation.choice is not None:
            self.candidate_n_clusters_, self.criterion_values_ = segmentation.choice.candidates()
        if self._takes_categories:
            schema = segmentation.training.schema
            self.is_categorical_, self.categories_ = schema.is_categorical, schema.categories
        return self

    def _earlier(self, training: Training) -> Earlier | None:
        """Return `init` as a start, unless this is a cut into another number of segments."""
        init, asked = getattr(self, "init", None), training.settings["n_clusters"]
        return Earlier.of(init, training) if init and asked in ("auto", len(init.groups)) else None

    def _recut(self, solve: Callable[[Training], S], **changes: Any) -> Self:
        """Return a copy that has the settings of the fit with some changes, and their solution."""
        check_is_fitted(self)
        training = self.segmentation_.training
        model: Self = copy(self).set_params(**training.settings | changes)
        model._check_parameters()
        with blas_held():
            return model._store(solve(replace(training, settings=training.settings | changes)))

    @by_dense_blocks
    def _scores_of(self, X: Data) -> Array:
        rows = self._rows(X)
        return self._centre_scores(rows) if self.n_clusters_ > 1 else np.zeros(len(rows))

    def _centre_scores(self, rows: Rows) -> Array:
        """Return each row's part of `score`.

        A rounded row is moved off by its columns' blur. Otherwise a centre on every common pattern
        of answers would be a perfect score.
        """
        rule, rows, offset, power = self._rule, as_numbers(rows), 0.0, 2
        if isinstance(rule, NearestCentre):
            metric, center, power = rule.metric, rule.centers[:1], 1 if rule.metric.squared else 2
            if (blur := rounding_blur(rows)).any():
                moved = metric.embed(center + blur)
                offset = metric.paired(moved, metric.embed(center))[0] ** power

        def measure(block: slice) -> Array:
            labels = rule.labels(part := rows[block])
            distances = np.sqrt(rule.distances(part) ** power + offset)
            return np.where(labels < 0, 0.0, contrast(distances, labels))

        return np.concatenate(map_threads(measure, rows.blocks(16 * len(rule))))

    @by_dense_blocks
    def predict(self, X: Data) -> Array:
        """Assign each row to a segment.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)
            With the columns that were fitted.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Segment numbers; -1 is unassigned.
        """
        table = self._table(X)
        return self.segmentation_.assign_table(table)

    @by_dense_blocks
    def transform(self, X: Data) -> Array:
        """Return the distance from each row to each segment.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)
            With the columns that were fitted.

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters)
            In the model's own metric.
        """
        rows = self._rows(X)
        return self._rule[self.segmentation_.order].distances(rows)

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """Return the centre score: how much nearer rows are to their centre than to the next.

        It is the mean of ``(b - a) / max(a, b)``, like a silhouette but for centres and not rows.
        It has no unit and does not grow with the number of segments, so it is safe to search
        on. Ratings count as blurred over their step. Unassigned rows count 0, and so does a
        model with one segment. Setting a few far rows apart would look perfect, so the score
        shrinks in proportion if a segment has under 2% of the training rows, or if one has over
        80% and no gaps are known to part them.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)
            With the columns that were fitted.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the mean.

        Returns
        -------
        score : float
            From -1 to 1; higher is better.
        """
        scores = self._scores_of(X)
        mean = float(np.average(scores, weights=read_weights(sample_weight, len(scores))))
        return min(mean, mean * _balance(self.segmentation_))


def check_init(init: Any, n_clusters: Any) -> None:
    """Check an `init` that continues an earlier model."""
    if init is not None and not isinstance(init, Segmentation):
        raise ValueError(
            f"init must be a Segmentation, such as an earlier model's segmentation_; got "
            f"{type(init).__name__}."
        )
    if init is not None and n_clusters not in ("auto", len(init.groups)):
        raise ValueError(
            f"init has {len(init.groups)} segments, but n_clusters={n_clusters}. Leave it 'auto'."
        )


def _balance(segmentation: Segmentation) -> float:
    """Return 1 for segments of usable sizes, and less the more they only cut off a tail."""
    shares = segmentation.sizes / (segmentation.sizes.sum() or 1)
    rest = 1 if segmentation.groups_apart == len(shares) else 1 - shares.max()
    return min(1, shares.min() / _USABLE_SHARE) * min(1, rest / _USABLE_REST)


def needs_memory(estimator: object) -> TypeError:
    """Return the error for an estimator that cannot be fitted to partitions."""
    return TypeError(
        f"distributed.fit cannot fit {type(estimator).__name__}, which needs all rows at once. "
        "Fit it to a sample in memory, and score all rows with distributed.predict."
    )
