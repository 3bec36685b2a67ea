"""Agglomerative and divisive clustering, cut into segments."""

from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sklearn_segment import _progress
from sklearn_segment._algorithms import cophenetic
from sklearn_segment._algorithms.choice import CRITERIA
from sklearn_segment._algorithms.linkage import GEOMETRIC_LINKAGES, LINKAGES, build_tree
from sklearn_segment._algorithms.reduction import Leaves
from sklearn_segment._algorithms.tree import (
    clusters_at_height,
    cut_tree,
    renumber,
    size_order,
    spread_leaves,
)
from sklearn_segment._estimator.base import fitting
from sklearn_segment._estimator.clusterer import feasible_count
from sklearn_segment._input import params
from sklearn_segment._input.gower import gower_metric
from sklearn_segment._input.metric import (
    EUCLIDEAN_METRICS,
    check_angles,
    check_metric,
    learn_metric,
)
from sklearn_segment._input.mixed import MixedTable, Schema
from sklearn_segment._input.precomputed import check_distance_matrix, check_not_negative
from sklearn_segment._input.weights import check_weight_type, read_weights
from sklearn_segment._kernel.dissimilarity import Dissimilarity
from sklearn_segment._kernel.metric import EUCLIDEAN, Metric, tie_rounded
from sklearn_segment._kernel.moments import group_moments
from sklearn_segment._kernel.rows import Rows, with_indicators
from sklearn_segment._tables import Summary
from sklearn_segment._typing import Array, Data
from sklearn_segment.cluster import _hierarchical_summary
from sklearn_segment.cluster._tree import TreeClusterer


class HierarchicalClustering(TreeClusterer):
    """A tree of nested clusters, by one of five linkages or by division, cut into segments.

    Parameters
    ----------
    n_clusters : int, "auto" or None, default=2
        The number of segments, exactly, even where merges tie or invert. "auto" chooses it by
        `criterion`.
    linkage : {"ward", "average", "complete", "single", "centroid", "divisive"}, default="ward"
        The distance between clusters. "divisive" is Kaufman and Rousseeuw's DIANA.
    metric : str, default="euclidean"
        Any metric of `metrics.pairwise_distances`, "gower" for mixed tables among them, or
        "precomputed" if X is a matrix of distances. Ward and centroid linkage take "euclidean",
        "sqeuclidean", "seuclidean", "mahalanobis", or a matrix that they treat as Euclidean.
    distance_threshold : float, default=None
        Cut at this height and not by `n_clusters`. A merge of exactly this height is made.
    standardize : bool, default=False
        Whether to measure distances on z-scores. Centres stay in input units.
    p : float, default=2.0
        The order of the "minkowski" metric.
    criterion : {"auto", "separation", "agglomeration", "calinski_harabasz", "silhouette"}, \
default="auto"
        As in `WardKMeansTwoStage`. "auto" is "agglomeration" for single linkage, "silhouette"
        for Gower's or precomputed distances, and otherwise "separation".
    min_clusters, max_clusters : int, default=2 and 15
        The range that ``n_clusters="auto"`` searches. `recut` also goes up to `max_clusters`.
    categorical_features : "from_dtype", list of str or int, or boolean mask, default="from_dtype"
        With "gower", numeric columns to treat as categories, as text and booleans always are.
    weight_type : {"auto", "frequency", "survey"}, default="auto"
        Whether `sample_weight` counts repeats, or holds survey weights whose scale is
        irrelevant. "auto" takes whole numbers as repeats.

    Attributes
    ----------
    n_clusters_ : int
        The number of segments.
    labels_ : ndarray of shape (n_samples,)
        The cut of the tree, numbered from the largest segment down.
    cluster_centers_ : ndarray of shape (n_clusters, n_numeric_features)
        The segments' means in input units; not for a precomputed matrix.
    cluster_sizes_ : ndarray of shape (n_clusters,)
        The total weight of each segment.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The tree, in SciPy's format.
    candidate_n_clusters_, criterion_values_ : ndarray of shape (n_candidates,)
        The counts that "auto" compared, and the criterion for each.
    is_natural_ : bool
        If "auto" chose the count from rows: whether valleys part the segments into groups.
    is_categorical_ : ndarray of shape (n_features,)
        With "gower", which columns are categorical.
    categories_ : list of list
        With "gower", the levels of each of those.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had any.

    Notes
    -----
    A tree has no rule for new rows. `predict` gives the nearest segment mean, so it can differ
    from `labels_` on training rows, most of all for single linkage. With a precomputed matrix it
    takes distances to the training rows, and gives the segment that is nearest on average.

    Ward, single and centroid linkage need linear memory. The others, and Ward and centroid on a
    precomputed matrix, need one square matrix of the distinct rows. Tied merges are ordered by
    the rows' values, or by their positions in a precomputed matrix.

    Examples
    --------
    >>> from sklearn_segment import HierarchicalClustering
    >>> model = HierarchicalClustering(2, linkage="average").fit([[0], [1], [2], [10], [12]])
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> model.cut(distance_threshold=1.5).tolist()
    [0, 0, 0, 1, 2]
    """

    def __init__(
        self,
        n_clusters: int | str | None = 2,
        *,
        linkage: str = "ward",
        metric: str = "euclidean",
        distance_threshold: float | None = None,
        standardize: bool = False,
        p: float = 2.0,
        criterion: str = "auto",
        min_clusters: int = 2,
        max_clusters: int = 15,
        categorical_features: Any = "from_dtype",
        weight_type: str = "auto",
    ) -> None:
        self.n_clusters = n_clusters
        self.linkage = linkage
        self.metric = metric
        self.distance_threshold = distance_threshold
        self.standardize = standardize
        self.p = p
        self.criterion = criterion
        self.min_clusters = min_clusters
        self.max_clusters = max_clusters
        self.categorical_features = categorical_features
        self.weight_type = weight_type

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    @fitting(n_stages=2)
    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Build the tree and cut it.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features) or (n_samples, n_samples)
            Rows with no missing cell, or their distances.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Case weights; see `weight_type`.

        Returns
        -------
        self : HierarchicalClustering
            The fitted estimator.
        """
        self._check_parameters()
        self._is_matrix = self.metric == "precomputed"
        rows = self._learn(X, sample_weight)
        with _progress.stage("build tree"):
            leaves, distances = self._leaves(rows)
            tree = build_tree(distances, leaves.rows.weights, self.linkage, self._cases)
            if self.linkage == "centroid" and self.metric == "sqeuclidean":
                tree[:, 2] **= 2
            assert leaves.of_row is not None
            self.linkage_matrix_ = spread_leaves(tree, leaves.of_row)
            self._leaf_of_row = leaves.of_row.astype(np.int32)
        with _progress.stage("cut tree"):
            self._n_leaves, self._row_weight, self._choice = len(distances), rows.weight, None
            if self.distance_threshold is None:
                count = self._count(
                    tree, distances, leaves.cases(self._cases), self._criterion, after_kmeans=False
                )
            else:
                count = clusters_at_height(tree, self.distance_threshold)
            # Twigs are the clusters of a finer cut. Their summaries let `recut` do without rows.
            finest = min(max(count, self.max_clusters), len(distances))
            twigs = cut_tree(tree, finest)
            self._twig_of_row = twigs[leaves.of_row].astype(np.int32)
            self._twigs = group_moments(leaves.rows, twigs, finest)
            cluster_of_twig = np.zeros(finest, np.intp)
            cluster_of_twig[twigs] = cut_tree(tree, count)
            self._keep_cut(cluster_of_twig)
            self._groups_apart = None
            if self._choice is not None and not self._is_matrix:
                self._test_valleys(leaves.rows, cluster_of_twig[twigs])
        return self

    def _check_parameters(self) -> None:
        params.check_real("distance_threshold", self.distance_threshold, ends="[]", also=[None])
        by_height = self.distance_threshold is not None
        if by_height and self.n_clusters not in (None, 2):
            raise ValueError("Give n_clusters or distance_threshold, not both; set one to None.")
        count = 2 if by_height else self.n_clusters
        params.check_cluster_range(count, self.min_clusters, self.max_clusters)
        params.check_choice("linkage", self.linkage, LINKAGES)
        check_metric(self.metric, self.p, "gower", "precomputed")
        params.check_flag("standardize", self.standardize)
        params.check_choice("criterion", self.criterion, ["auto", *CRITERIA])
        check_weight_type(self.weight_type)
        suitable = (*EUCLIDEAN_METRICS, "precomputed")
        if self.linkage in GEOMETRIC_LINKAGES and self.metric not in suitable:
            raise ValueError(
                f"linkage={self.linkage!r} is defined by means, so metric must be one of "
                f"{params.listing(suitable)}; got {self.metric!r}. Use linkage='average' with it."
            )
        if self.metric == "precomputed" and self.standardize:
            raise ValueError("standardize=True needs the rows, not metric='precomputed'.")
        if self.metric == "precomputed" and self._criterion in ("separation", "calinski_harabasz"):
            raise ValueError(f"criterion={self.criterion!r} needs rows, not metric='precomputed'.")

    @property
    def _criterion(self) -> str:
        if self.criterion != "auto":
            return self.criterion
        if self.linkage == "single":
            return "agglomeration"
        return "silhouette" if self.metric in ("gower", "precomputed") else "separation"

    def _learn(self, X: Data, sample_weight: Data) -> Rows:
        """Read the training rows, and learn the metric from them."""
        self._schema = None
        if self.metric == "gower":
            table = MixedTable(self._table(X, reset=True))
            weight = read_weights(sample_weight, table.n_rows)
            self._schema = Schema.learn(table, self.categorical_features, weight)
            self.is_categorical_ = self._schema.is_categorical
            self.categories_ = self._schema.categories
            mixed = self._schema.encode(table, weight, fitting=True, allow_missing=False)
            self._count_weights(mixed)
            self._metric = gower_metric(mixed)
            return Rows.of(with_indicators(mixed), weight)
        rows = self._rows(X, sample_weight, reset=True)
        self._count_weights(rows)
        if self._is_matrix:
            check_distance_matrix(rows.numbers)
            self._metric = EUCLIDEAN
            return rows
        self._metric = learn_metric(
            self.metric, rows, p=self.p, standardize=self.standardize, cases_per_unit=self._cases
        )
        check_angles(rows.numbers, self._metric)
        return rows

    def _leaves(self, rows: Rows) -> tuple[Leaves, Dissimilarity]:
        if not self._is_matrix:
            leaves = Leaves.exact(rows, self._metric)
            metric = EUCLIDEAN if self.linkage in GEOMETRIC_LINKAGES else self._metric.plain
            return leaves, Dissimilarity(self._metric.embed(leaves.rows.numbers), metric)
        kept = None if rows.weights.all() else np.flatnonzero(rows.weights)
        return Leaves.of_matrix(rows), Dissimilarity(rows.numbers, None, kept)

    def _keep_cut(self, cluster_of_twig: Array) -> Self:
        self.n_clusters_ = int(cluster_of_twig.max()) + 1
        groups = self._twigs.regroup(cluster_of_twig, self.n_clusters_)
        order = size_order(groups.weight, groups.mean)
        self._groups = groups[order]
        self.labels_ = self._leaf_segments = renumber(cluster_of_twig, order)[self._twig_of_row]
        self.cluster_sizes_ = self._groups.weight
        if not self._is_matrix:
            n_indicators = sum(self._schema.n_levels) if self._schema else 0
            self.cluster_centers_ = self._groups.mean[:, : groups.mean.shape[1] - n_indicators]
        return self

    @property
    def _centers(self) -> Array:
        return self._groups.mean

    def _new_rows(self, X: Data, sample_weight: Data = None) -> Rows:
        check_is_fitted(self)
        if self._schema is not None:
            mixed = self._schema.encode(MixedTable(self._table(X)), allow_missing=False)
            return Rows.of(with_indicators(mixed), read_weights(sample_weight, len(mixed)))
        rows = super()._new_rows(X, sample_weight)
        if self._is_matrix:
            check_not_negative(rows.numbers)
        return rows

    def _distances(self, rows: Rows) -> Array:
        if not self._is_matrix:
            return super()._distances(rows)
        training = Rows.of(rows.numbers.T, self._row_weight)
        return group_moments(training, self.labels_, self.n_clusters_).mean.T

    def _labels(self, rows: Rows) -> Array:
        if not self._is_matrix:
            return super()._labels(rows)
        return self._distances(rows).argmin(axis=1).astype(np.int32)

    def _blur(self, rows: Rows) -> Array:
        return np.zeros(1) if self._is_matrix else super()._blur(rows)

    def _was_fitted_to(self, X: Data) -> bool:
        rows = self._new_rows(X).weighted(self._row_weight)
        if self._is_matrix:
            return not np.diagonal(rows.numbers).any()
        means = group_moments(rows, self._twig_of_row, len(self._twigs)).mean
        return np.allclose(means, self._twigs.mean, 1e-9, 1e-9 * self._twigs.total().deviation())

    def _space(self, X: Data) -> tuple[Array, Metric]:
        if self._is_matrix:
            raise ValueError("This needs the rows themselves, not metric='precomputed'.")
        return super()._space(X)

    def _count_of_cut(self, n_clusters: int | None, distance_threshold: float | None) -> int:
        check_is_fitted(self)
        if (n_clusters is None) == (distance_threshold is None):
            raise ValueError("Give either n_clusters or distance_threshold.")
        if distance_threshold is not None:
            params.check_real("distance_threshold", distance_threshold, ends="[]")
            return clusters_at_height(self.linkage_matrix_, distance_threshold)
        params.check_integer("n_clusters", n_clusters)
        return feasible_count(int(n_clusters or 0), self._n_leaves, self._weights)

    def _twig_clusters(self, count: int) -> Array:
        cluster_of_twig = np.zeros(len(self._twigs), np.intp)
        cluster_of_twig[self._twig_of_row] = cut_tree(self.linkage_matrix_, count)
        return cluster_of_twig

    def cut(
        self, n_clusters: int | None = None, *, distance_threshold: float | None = None
    ) -> Array:
        """Return the training rows' labels at any other cut of the tree.

        Parameters
        ----------
        n_clusters : int, default=None
            The number of segments.
        distance_threshold : float, default=None
            Or the height of the cut.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Numbered from the largest segment down.
        """
        count = self._count_of_cut(n_clusters, distance_threshold)
        if count <= len(self._twigs):
            return copy(self)._keep_cut(self._twig_clusters(count)).labels_
        labels = cut_tree(self.linkage_matrix_, count)
        # There are no centres this far down, so equal sizes go by their rows' lowest values.
        lowest = np.full(count, self._n_leaves)
        np.minimum.at(lowest, labels, self._leaf_of_row)
        sizes = tie_rounded(np.bincount(labels, self._row_weight))
        return renumber(labels, np.lexsort([lowest, -sizes]))

    def recut(
        self, n_clusters: int | None = None, *, distance_threshold: float | None = None
    ) -> Self:
        """Return a fitted copy that is cut elsewhere, without building the tree again.

        Parameters
        ----------
        n_clusters : int, default=None
            The number of segments, up to `max_clusters` or the fitted number.
        distance_threshold : float, default=None
            Or the height of the cut.

        Returns
        -------
        model : HierarchicalClustering
            As if it had been fitted with these parameters.
        """
        count = self._count_of_cut(n_clusters, distance_threshold)
        if count > len(self._twigs):
            raise ValueError(
                f"The model keeps centres for up to {len(self._twigs)} segments, not {count}. Use "
                "`cut` for the labels alone, or fit with a larger max_clusters."
            )
        model = copy(self).set_params(n_clusters=n_clusters, distance_threshold=distance_threshold)
        model._choice = model._groups_apart = None
        for name in ("candidate_n_clusters_", "criterion_values_", "is_natural_"):
            vars(model).pop(name, None)
        return model._keep_cut(self._twig_clusters(count))

    def cophenetic_correlation(self, X: Data) -> float:
        """Return the correlation of the rows' distances with the heights at which they join.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)
            The training rows, in the same order.

        Returns
        -------
        correlation : float
            Near 1 if the tree is faithful to the distances.
        """
        rows = self._new_rows(X).weighted(self._row_weight)
        if len(rows) != len(self.labels_):
            raise ValueError(
                f"X must be the {len(self.labels_):,} training rows; got {len(rows):,}."
            )
        metric = None if self._is_matrix else self._metric.plain
        distances = Dissimilarity(self._metric.embed(rows.numbers), metric)
        weight = rows.weights
        twins = 0.0 if self._weights.is_survey(self.weight_type) else weight @ (weight - 1) / 2
        return cophenetic.cophenetic_correlation(self.linkage_matrix_, distances, weight, twins)

    def summary(self) -> Summary:
        """Return the tables of the tree and its cut.

        Returns
        -------
        summary : Summary
            With the tables "schedule", "sizes" and, where they apply, "criterion", "centers",
            "center_distances", "anova" and "frequencies".
        """
        check_is_fitted(self)
        return _hierarchical_summary.summarise(self)
