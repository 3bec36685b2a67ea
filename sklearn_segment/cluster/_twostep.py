"""TwoStep clustering: pre-cluster into a CF tree, then merge the pre-clusters into segments."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from sklearn_segment import _progress
from sklearn_segment._algorithms.sample import distinct_rows
from sklearn_segment._algorithms.twostep.preclusters import PreClusters
from sklearn_segment._algorithms.twostep.stages import Method, RefinedMethod, Solution, SpssMethod
from sklearn_segment._estimator.base import fitting
from sklearn_segment._estimator.clusterer import feasible_count
from sklearn_segment._estimator.mixed import MixedClusterer, assign, by_blocks
from sklearn_segment._input import params
from sklearn_segment._input.mixed import MixedTable, Schema, merge_levels
from sklearn_segment._input.relayout import relayout
from sklearn_segment._input.weights import WeightTotals, check_weight_type, read_weights
from sklearn_segment._kernel.moments import ratio
from sklearn_segment._kernel.rows import Rows, Source
from sklearn_segment._kernel.threads import blas_held
from sklearn_segment._model.mixture_rule import MixtureRule
from sklearn_segment._model.space import Space
from sklearn_segment._selection.criteria import INFORMATION_CRITERIA
from sklearn_segment._tables import Summary
from sklearn_segment._typing import Array, Data
from sklearn_segment.cluster import _twostep_summary


class TwoStepBIRCH(MixedClusterer):
    """TwoStep clustering of numbers and categories, which chooses the number of segments.

    Rows are summarised into a bounded number of pre-clusters, the pre-clusters are merged into
    segments, and one pass assigns every row. Units do not matter.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        The number of segments, or "auto" to choose it.
    method : {"refined", "spss"}, default="refined"
        "spss" follows SPSS's formulas and its rule for the number of clusters. It depends on row
        order and labels incomplete rows -1. "refined" fits mixture models of several kinds, ignores
        columns that are noise or repeat others, and uses the cells that are present.
    metric : {"log_likelihood", "euclidean"}, default="log_likelihood"
        "euclidean" is the distance between z-scores, for tables with no categories.
    criterion : {"bic", "aic"}, default="bic"
        The information criterion.
    min_clusters : int or "auto", default="auto"
        The fewest segments to choose. "auto" is 2 for "refined", so that the rows are always
        divided, and 1 for "spss". With 1, rows that form one population are one segment.
    max_clusters : int, default=15
        The most segments to choose.
    categorical_features : "from_dtype", list of str or int, or boolean mask, default="from_dtype"
        Numeric columns to treat as categories, as text, booleans and categorical types always are.
    outlier_fraction : float, default=0.0
        Above 0, scattered rows are left out of the search, and rows that fit no segment get -1.
        The higher it is, the more is left out; SPSS's usual value is 0.25. Unlike in SPSS,
        sparseness decides and not size, so a tight group of 2% of the rows or more is kept.
    branching_factor : int, default=8
        With "spss", the most entries in a node of the tree while rows enter one by one.
    max_subclusters : int, default=512
        The most pre-clusters.
    max_samples : int or None, default=20_000
        With "spss", more rows than this enter the tree as a weighted sample of this size; None
        enters all. "refined" searches all distinct rows up to this many or 10,000, and otherwise
        a sample of at most 4,000. Every row is assigned and profiled.
    weight_type : {"auto", "frequency", "survey"}, default="auto"
        Whether `sample_weight` counts repeats, or holds survey weights whose scale is
        irrelevant. "auto" takes whole numbers as repeats.
    random_state : int, RandomState instance or None, default=0
        Seeds the sample, if one is drawn.

    Attributes
    ----------
    n_clusters_ : int
        The number of segments.
    labels_ : ndarray of shape (n_samples,)
        Segments, numbered from the largest down; -1 is unassigned. After `partial_fit`, those of
        the last batch.
    cluster_centers_ : ndarray of shape (n_clusters, n_numeric_features)
        The means of the numeric columns, in input units.
    category_shares_ : list of ndarray of shape (n_clusters, n_levels)
        For each categorical column, the share of each level in each segment.
    cluster_sizes_ : ndarray of shape (n_clusters,)
        The total weight of each segment.
    is_natural_ : bool
        Whether valleys of low density part the segments into two or more groups. If not, they are
        still a useful division, but of one continuous population.
    candidate_n_clusters_, criterion_values_ : ndarray of shape (n_candidates,)
        The BIC or AIC of each count. Neither method simply takes the lowest.
    feature_importances_ : ndarray of shape (n_features,)
        Predictor importance: -log p of each column's test, over the largest.
    cluster_importances_ : ndarray of shape (n_clusters, n_features)
        The same within each segment.
    silhouette_ : float
        SPSS's silhouette of cohesion and separation, of the rows that entered the tree.
    subcluster_centers_ : ndarray of shape (n_subclusters, n_numeric_features)
        The pre-clusters' means, in input units.
    subcluster_labels_ : ndarray of shape (n_subclusters,)
        The segment of each pre-cluster's typical row; -1 if it was set aside.
    threshold_ : float
        How coarse the tree had to be. With "spss" it is the distance up to which pre-clusters were
        merged, and with "refined" the greatest mean square within one.
    is_categorical_ : ndarray of shape (n_features,)
        Which columns are categorical.
    categories_ : list of list
        The levels of each of those.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had any.

    Notes
    -----
    Time is linear in the rows, and the model's size does not depend on them. The refined method
    chooses no segment of less than 2% of the rows, or 0.5% if it stands far apart. Its `transform`
    gives minus the log density in each segment, under either metric; with "spss" it gives the
    distance, and NaN for a row with a missing cell.

    References
    ----------
    Chiu, T., Fang, D., Chen, J., Wang, Y. and Jeris, C. (2001). A robust and scalable clustering
    algorithm for mixed type attributes in large database environment. KDD 2001, 263-268.

    Examples
    --------
    >>> from sklearn_segment import TwoStepBIRCH
    >>> from sklearn_segment.datasets import make_customers
    >>> X, _ = make_customers(1000, random_state=0)
    >>> TwoStepBIRCH().fit(X).n_clusters_
    4
    """

    _pre: PreClusters

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        method: str = "refined",
        metric: str = "log_likelihood",
        criterion: str = "bic",
        min_clusters: int | str = "auto",
        max_clusters: int = 15,
        categorical_features: Any = "from_dtype",
        outlier_fraction: float = 0.0,
        branching_factor: int = 8,
        max_subclusters: int = 512,
        max_samples: int | None = 20_000,
        weight_type: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.metric = metric
        self.criterion = criterion
        self.min_clusters = min_clusters
        self.max_clusters = max_clusters
        self.categorical_features = categorical_features
        self.outlier_fraction = outlier_fraction
        self.branching_factor = branching_factor
        self.max_subclusters = max_subclusters
        self.max_samples = max_samples
        self.weight_type = weight_type
        self.random_state = random_state

    @fitting(n_stages=3)
    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Find the segments.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)
            Numbers and categories; cells may be missing.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Case weights; see `weight_type`.

        Returns
        -------
        self : TwoStepBIRCH
            The fitted estimator.
        """
        self._check_parameters()
        return self._fit_source(self._training_rows(X, sample_weight))

    @fitting(n_stages=2, afresh=False)
    def partial_fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Add a batch of rows to the pre-clusters, and find the segments of all rows so far.

        Memory stays flat, and new levels may appear in any batch. The refined method keeps the
        rows that it searches, at most 10,000, **in the model**, and up to that many gives what
        `fit` gives. Sizes and profiles are estimated from those rows, or with "spss" from the
        pre-clusters. There are fewer than `n_clusters` segments until the rows can fill them. The
        first batch must have a row that the method can use.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)
            Numbers and categories; cells may be missing.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Case weights; see `weight_type`.

        Returns
        -------
        self : TwoStepBIRCH
            The updated estimator.
        """
        self._check_parameters()
        started = self.__sklearn_is_fitted__()
        table = MixedTable(self._table(X, reset=not started))
        weight = read_weights(sample_weight, table.n_rows, allow_zero=started)
        if started:
            named = self.is_categorical_ | table.named(self.categorical_features)
            levels = merge_levels(self._schema.levels, table.levels(named, weight))
            schema = Schema.of(table.names, levels)
            layout = relayout(self._schema, schema, self._pre.present, table.names)
            before = self._pre
            if self.method == "refined":
                before = replace(before, sample=before.rows(self._cases, self._mixture_space))
            before = before.moved(*layout)
        else:
            schema, before = Schema.learn(table, self.categorical_features, weight), None
        self._adopt(schema)
        rows = schema.encode(table, weight, fitting=True)
        totals = WeightTotals.of(rows)
        self._weights = self._weights.merge(totals) if started else totals
        self._cases = self._weights.cases_per_unit(self.weight_type)
        self._keep(self._method().extend(before, rows), None)
        self.labels_ = self._labels(rows)
        return self

    def recut(self, n_clusters: int, X: Data = None, *, sample_weight: Data = None) -> Self:
        """Return a fitted copy with another number of segments, from the same pre-clusters.

        Parameters
        ----------
        n_clusters : int
            The number of segments.
        X : array-like or frame of shape (n_samples, n_features), default=None
            The training rows, to give the copy `labels_` and exact sizes and profiles; the refined
            method then finds the segments in them. Without them, it draws rows like those of the
            pre-clusters, and sizes and profiles are estimates.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.

        Returns
        -------
        model : TwoStepBIRCH
            The copy.
        """
        check_is_fitted(self)
        params.check_integer("n_clusters", n_clusters)
        model = copy(self).set_params(n_clusters=n_clusters)
        model._check_parameters()
        model._settings = model.get_params()
        model._adopt(self._schema)
        vars(model).pop("labels_", None)
        rows = None if X is None else self._new_rows(X, sample_weight)
        with blas_held():
            if rows is not None and model.method == "refined" and self._are_training_rows(rows):
                return model._fit_source(rows)
            return model._keep(model._method().recut(self._pre, self._mixture_space), rows)

    @property
    def _mixture_space(self) -> Space | None:
        return self._rule.space if isinstance(self._rule, MixtureRule) else None

    def _are_training_rows(self, rows: Rows) -> bool:
        return not self._pre.is_streamed and WeightTotals.of(rows) == self._weights

    def _check_parameters(self) -> None:
        params.check_choice("method", self.method, ["refined", "spss"])
        params.check_integer("max_clusters", self.max_clusters)
        params.check_integer("min_clusters", self.min_clusters, also=["auto"])
        params.check_cluster_range(self.n_clusters, self._fewest, self.max_clusters)
        params.check_choice("metric", self.metric, ["log_likelihood", "euclidean"])
        params.check_choice("criterion", self.criterion, INFORMATION_CRITERIA)
        params.check_real("outlier_fraction", self.outlier_fraction, 0, 1)
        params.check_integer("branching_factor", self.branching_factor, 2)
        least = max(2, self._count_range[0])
        params.check_integer("max_subclusters", self.max_subclusters, least)
        params.check_integer("max_samples", self.max_samples, least, also=[None])
        check_weight_type(self.weight_type)
        params.check_seed(self.random_state)

    @property
    def _fewest(self) -> int:
        if isinstance(self.min_clusters, str):
            return min(2 if self.method == "refined" else 1, self.max_clusters)
        return self.min_clusters

    @property
    def _count_range(self) -> tuple[int, int]:
        if isinstance(self.n_clusters, str):
            return self._fewest, self.max_clusters
        return self.n_clusters, self.n_clusters

    @property
    def _ranges(self) -> Array:
        return self._pre.high - self._pre.low

    def _method(self) -> Method:
        low, high = self._count_range
        return (RefinedMethod if self.method == "refined" else SpssMethod)(
            euclidean=self.metric == "euclidean",
            criterion=self.criterion,
            low=low,
            high=high,
            table_rows=max(self.max_clusters, high),
            outlier_fraction=self.outlier_fraction,
            branching=self.branching_factor,
            max_entries=self.max_subclusters,
            max_samples=self.max_samples,
            cases=self._cases,
            seed=params.seed_of(self.random_state),
        )

    def _adopt(self, schema: Schema) -> None:
        super()._adopt(schema)
        if self.metric == "euclidean" and schema.categories:
            names = np.array(self._feature_names())[self.is_categorical_]
            raise ValueError(
                f"metric='euclidean' cannot use the categorical column(s) {params.listing(names)}. "
                "Use metric='log_likelihood'."
            )

    def _fit_source(self, source: Source) -> Self:
        self._count_weights(source)
        solution, sample = self._method().fit(source, self._schema.n_levels)
        with _progress.stage("assign rows"):
            return self._keep(solution, source, sample)

    def _keep(self, solution: Solution, source: Source | None, sample: Rows | None = None) -> Self:
        """Assign and profile the rows of `source`, or else estimate that from the pre-clusters.

        The segments are judged on the `sample` that entered the tree, or on rows like it.
        """
        pre, rule, labels = solution.pre, solution.rule, None
        if source is None or sample is None:
            groups, sample = pre.estimate(rule.labels, len(rule))
        if source is not None:
            groups, labels = assign(rule, source)
        filled = np.flatnonzero(groups.weight) if groups.weight.any() else np.zeros(1, np.intp)
        if len(filled) < len(rule):
            return self._keep(replace(solution, rule=rule[filled]), source, sample)

        self._pre, self._auto_table = pre, solution.table
        self._keep_segments(rule, groups, labels)
        if not isinstance(self.n_clusters, str) and not pre.is_streamed:
            feasible_count(self.n_clusters, len(groups), self._weights)
        self._is_estimated = source is None
        totals = WeightTotals.of(source) if isinstance(source, Rows) else self._weights
        self._profiled_weight = totals.total
        counts = solution.table.counts
        compared = counts >= min(self._fewest, counts[-1])
        self.candidate_n_clusters_ = counts[compared]
        self.criterion_values_ = solution.table.criterion[compared]
        typical = pre.typical_rows()
        self.subcluster_centers_, self.threshold_ = typical.numbers, pre.tree.threshold
        self.subcluster_labels_ = np.where(solution.set_aside, -1, self._labels(typical))
        distinct = distinct_rows(sample)[0]
        labels = self._labels(distinct)
        values = by_blocks(lambda part: self._silhouettes(part, None), distinct, len(rule))
        self.silhouette_ = float(ratio(distinct.weights @ values, distinct.weights @ (labels >= 0)))
        self._test_valleys(distinct, labels)
        return self

    def _is_mixture(self) -> bool:
        if hasattr(self, "_rule"):
            return isinstance(self._rule, MixtureRule)
        return self.method == "refined"

    @available_if(_is_mixture)
    def predict_proba(self, X: Data) -> Array:
        """Return the probability of each segment, given the cells that are present.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)
            With the columns that were fitted.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_clusters)
            Each row adds up to 1, also where `predict` gives -1.
        """
        return self._probabilities(X)

    def summary(self) -> Summary:
        """Return the tables of the solution.

        Returns
        -------
        summary : Summary
            With the tables "auto_clustering", "sizes", "importance", "quality" and, for the
            kinds of column that there are, "centers", "deviations" and "frequencies".
        """
        check_is_fitted(self)
        return _twostep_summary.summarise(self)
