"""Clusters as balls of one radius: the sequential, parallel and optimizing threshold methods."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sklearn_segment import _progress
from sklearn_segment._algorithms.centers import optimize
from sklearn_segment._algorithms.cover import CANDIDATES, cover
from sklearn_segment._algorithms.kmeans import inertia
from sklearn_segment._algorithms.quick_cluster import quick_cluster_seeds
from sklearn_segment._algorithms.radius import auto_threshold, automatic_balls, covering_threshold
from sklearn_segment._algorithms.sample import sample_rows
from sklearn_segment._algorithms.tree import renumber, size_order
from sklearn_segment._estimator.base import fitting
from sklearn_segment._estimator.clusterer import Clusterer, feasible_count, warn_if_unsettled
from sklearn_segment._input import params
from sklearn_segment._input.metric import check_angles, check_metric, learn_metric
from sklearn_segment._input.numeric import read_centers
from sklearn_segment._input.weights import check_weight_type
from sklearn_segment._kernel.moments import Moments, group_moments, label_totals
from sklearn_segment._kernel.nearest import CenterSearch
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._kernel.within import assign_within
from sklearn_segment._tables import Summary
from sklearn_segment._tables.cells import number
from sklearn_segment._typing import Array, Data
from sklearn_segment.cluster import _tables

_MANY_SEGMENTS = 12
_STRAY_SHARE = 0.01


class ThresholdClustering(Clusterer):
    """Clusters made of the rows within a threshold of a centre.

    Parameters
    ----------
    threshold : float or "auto", default="auto"
        The radius, in the units of `metric`; it may be infinite. A row at exactly this distance
        is inside. "auto" picks one that gives a handful of segments.
    method : {"auto", "sequential", "parallel", "optimizing"}, default="auto"
        "sequential" gives each centre in turn all free rows within the threshold. "parallel"
        gives each row to the nearest centre within it. "optimizing" starts from there, and moves
        centres and rows until they settle. "auto" is "sequential" if `threshold` or `init` is
        given. Otherwise it is "parallel", around centres that Ward's method and k-means find
        among the rows that are not scattered, with a radius that covers those.
    n_clusters : int, default=None
        The most centres. None is as many as it takes to cover the rows. If that takes fewer,
        "parallel" and "optimizing" choose centres closer together, so as to have this many.
    init : {"density", "first", "random", "spss"} or array-like of shape \
(n_clusters, n_features), default="density"
        The next centre is the free row with the most free rows within the threshold, the first
        free row, or a random one. "spss" is QUICK CLUSTER's rule and needs `n_clusters`. "first"
        and "spss" depend on the order of the rows. Given centres are in input units.
    metric : str, default="euclidean"
        Any numeric metric of `metrics.pairwise_distances`.
    standardize : bool, default=False
        Whether to measure distances on z-scores. Centres stay in input units.
    p : float, default=2.0
        The order of the "minkowski" metric.
    coverage : float, default=None
        For "parallel" and "optimizing": once the centres are chosen, adjust the threshold so
        that this share of the rows is assigned.
    min_cluster_size : int, float or "auto", default="auto"
        Centres with less weight than this, or than this share if it is a fraction, are dropped.
        "auto" keeps all, unless ``threshold="auto"`` alone yields more than 12: then it is 1%.
    max_iter : int, default=300
        The most iterations of "optimizing", which warns if they are not enough.
    weight_type : {"auto", "frequency", "survey"}, default="auto"
        Whether `sample_weight` counts repeats, or holds survey weights whose scale is
        irrelevant. "auto" takes whole numbers as repeats.
    random_state : int, RandomState instance or None, default=0
        Seeds ``init="random"``, and the samples on which density and "auto" are judged.

    Attributes
    ----------
    threshold_ : float
        The radius that was used.
    n_clusters_ : int
        The number of segments.
    labels_ : ndarray of shape (n_samples,)
        Segments, numbered from the largest down; -1 is outside every radius.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres of the balls, in input units.
    initial_centers_ : ndarray of shape (n_clusters, n_features)
        The centres as they were chosen; only "optimizing" moves them.
    cluster_means_ : ndarray of shape (n_clusters, n_features)
        The mean of each segment's rows.
    cluster_sizes_ : ndarray of shape (n_clusters,)
        The total weight of each segment.
    priority_ : ndarray of shape (n_clusters,)
        The segments in the order in which they take rows, or win ties.
    inertia_ : float
        The weighted sum of squared distances from the assigned rows to their centres.
        Squared Euclidean, cosine and correlation distances are not squared again.
    is_natural_ : bool
        With ``threshold="auto"``: whether valleys of low density part the segments into groups.
    n_iter_ : int
        The iterations of "optimizing", otherwise 1.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had any.

    Notes
    -----
    "optimizing" moves a centre to the mean for Euclidean metrics, the mean direction for cosine
    and correlation, the median for city-block, and the better of mean and median for the others.
    Density is exact up to 2,048 distinct rows, and judged on samples of that size above.

    Examples
    --------
    >>> from sklearn_segment import ThresholdClustering
    >>> model = ThresholdClustering(1.0).fit([[0], [1], [2], [7], [8]])
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> model.predict([[1.5], [20]]).tolist()
    [0, -1]
    """

    def __init__(
        self,
        threshold: float | str = "auto",
        *,
        method: str = "auto",
        n_clusters: int | None = None,
        init: Any = "density",
        metric: str = "euclidean",
        standardize: bool = False,
        p: float = 2.0,
        coverage: float | None = None,
        min_cluster_size: float | str = "auto",
        max_iter: int = 300,
        weight_type: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.threshold = threshold
        self.method = method
        self.n_clusters = n_clusters
        self.init = init
        self.metric = metric
        self.standardize = standardize
        self.p = p
        self.coverage = coverage
        self.min_cluster_size = min_cluster_size
        self.max_iter = max_iter
        self.weight_type = weight_type
        self.random_state = random_state

    @fitting(n_stages=2)
    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Choose the centres and assign the rows.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)
            Numbers, with no missing cell.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Case weights; see `weight_type`.

        Returns
        -------
        self : ThresholdClustering
            The fitted estimator.
        """
        self._check_parameters()
        rows = self._rows(X, sample_weight, reset=True)
        self._count_weights(rows)
        self._metric = learn_metric(
            self.metric, rows, p=self.p, standardize=self.standardize, cases_per_unit=self._cases
        )
        check_angles(rows.numbers, self._metric)
        self._sequential, self.n_iter_ = self._is_sequential, 1
        with _progress.stage("choose centres"):
            seeds = self._seeds(rows.with_weight())
        with _progress.stage("assign rows"):
            self._keep(rows, *self._partition(rows, seeds))
            self._groups_apart = None
            if self.threshold == "auto":
                total = self._groups.total()
                sample = sample_rows(rows, total, (), size=CANDIDATES, limit=CANDIDATES)[0]
                self._test_valleys(sample, self._labels(sample))
        return self

    def _check_parameters(self) -> None:
        params.check_real("threshold", self.threshold, ends="[]", also=["auto"])
        params.check_choice("method", self.method, ["auto", "sequential", "parallel", "optimizing"])
        params.check_integer("n_clusters", self.n_clusters, also=[None])
        if isinstance(self.init, str) or self.init is None:
            params.check_choice("init", self.init, ["density", "first", "random", "spss"])
            if self.init == "spss" and self.n_clusters is None:
                raise ValueError("init='spss' needs n_clusters.")
        check_metric(self.metric, self.p)
        params.check_flag("standardize", self.standardize)
        params.check_real("coverage", self.coverage, 0, 1, ends="(]", also=[None])
        if self.coverage is not None and self._is_sequential:
            raise ValueError("coverage needs method='parallel' or method='optimizing'.")
        params.check_real("min_cluster_size", self.min_cluster_size, also=["auto"])
        params.check_integer("max_iter", self.max_iter)
        check_weight_type(self.weight_type)
        params.check_seed(self.random_state)

    @property
    def _is_automatic(self) -> bool:
        by_density = isinstance(self.init, str) and self.init == "density"
        return self.method == "auto" and self.threshold == "auto" and by_density

    @property
    def _is_sequential(self) -> bool:
        return self.method in ("auto", "sequential") and not self._is_automatic

    def _seeds(self, rows: Rows) -> Array:
        """Set the threshold, and return the centres in the order of their choice."""
        if self._is_automatic:
            seed = params.seed_of(self.random_state)
            seeds, self.threshold_ = automatic_balls(
                rows, self._metric, self.n_clusters, self._cases, seed
            )
            return seeds
        if isinstance(self.init, str) and self.init != "spss":
            return self._covering_seeds(rows)
        seeds, threshold = self._fixed_seeds(rows), self.threshold
        if isinstance(threshold, str):
            threshold = covering_threshold(rows, seeds, self._metric, 1.0)
        self.threshold_ = float(threshold)
        return seeds

    def _fixed_seeds(self, rows: Rows) -> Array:
        """Return the centres that owe nothing to the threshold: given ones, or QUICK CLUSTER's."""
        if not isinstance(self.init, str):
            seeds = read_centers(self.init, self.n_clusters, self._feature_names())
            check_angles(seeds, self._metric, "init")
            return seeds
        assert self.n_clusters is not None
        seeds = quick_cluster_seeds(rows.numbers, self.n_clusters, self._metric)
        if not self._sequential:
            feasible_count(self.n_clusters, len(seeds), self._weights)
        return seeds

    def _covering_seeds(self, rows: Rows) -> Array:
        """Set the threshold, and choose each centre among the rows that are still free."""
        metric, count, seed = self._metric, self.n_clusters, params.seed_of(self.random_state)
        choose = partial(cover, rows, metric, init=self.init, seed=seed)
        natural_radius = partial(auto_threshold, rows, metric, count, seed)
        is_auto = isinstance(self.threshold, str)
        self.threshold_ = radius = natural_radius() if is_auto else float(self.threshold)
        if is_auto and count is None and self.min_cluster_size == "auto":
            # A longer tail of strays would only be dropped again.
            return self._without_strays(rows, choose(radius, most=1 / _STRAY_SHARE))
        seeds = choose(radius, most=count or np.inf)
        if count is None or self._sequential:
            return seeds
        while len(seeds) < count and radius > 0:  # choose centres closer together
            if radius == np.inf:
                radius = natural_radius() if self.init == "density" else 0.0
            else:
                radius = 0.8 * covering_threshold(rows, seeds, metric, 1.0)
            seeds = choose(radius, most=count)
        feasible_count(count, len(seeds), self._weights)
        return seeds

    def _without_strays(self, rows: Rows, seeds: Array) -> Array:
        if len(seeds) <= _MANY_SEGMENTS:
            return seeds
        sizes = label_totals(self._assign(rows, seeds), rows.weight, len(seeds))
        return seeds[sizes >= min(_STRAY_SHARE * self._weights.total, sizes.max()) * (1 - 1e-12)]

    def _least_size(self) -> float:
        least, weights = self.min_cluster_size, self._weights
        if isinstance(least, str):
            return 0.0
        if least < 1:
            return least * weights.total
        return least * (
            weights.total / weights.n_rows if weights.is_survey(self.weight_type) else 1
        )

    def _partition(self, rows: Rows, seeds: Array) -> tuple[Array, Array, Array, Moments]:
        """Return the seeds that are kept, their final centres, the labels and their moments."""
        least, centers = self._least_size(), seeds
        while True:
            self._reach_coverage(rows, centers)
            if self.method == "optimizing":
                result = optimize(rows, centers, self._metric, self.threshold_, self.max_iter)
                seeds, centers, labels = seeds[result.order], result.centers, result.labels
                self.n_iter_ = result.n_iter
                self._reach_coverage(rows, centers)
            if self.method != "optimizing" or self.coverage is not None:
                labels = self._assign(rows, centers)
            assert labels is not None
            groups = group_moments(rows, labels, len(centers))
            kept = (groups.weight > 0) & (groups.weight >= least * (1 - 1e-12))
            if kept.all():
                if self.method == "optimizing":
                    warn_if_unsettled(result, self.max_iter)
                return seeds, centers, labels, groups
            if not kept.any():
                raise ValueError(
                    f"No centre has enough rows within threshold={self.threshold_:g} for "
                    f"min_cluster_size={self.min_cluster_size!r}. Raise the threshold."
                )
            seeds, centers = seeds[kept], centers[kept]

    def _reach_coverage(self, rows: Rows, centers: Array) -> None:
        if self.coverage is not None:
            self.threshold_ = covering_threshold(rows, centers, self._metric, self.coverage)

    def _assign(self, rows: Rows, centers: Array) -> Array:
        metric, first = self._metric, self._sequential
        return assign_within(rows.numbers, centers, metric, self.threshold_, first=first)

    def _keep(
        self, rows: Rows, seeds: Array, centers: Array, labels: Array, groups: Moments
    ) -> None:
        order = size_order(groups.weight, centers)
        self.n_clusters_, self.priority_ = len(order), np.argsort(order).astype(np.int32)
        self.labels_ = renumber(labels, order)
        self.initial_centers_, self.cluster_centers_ = seeds[order], centers[order]
        self._groups = groups[order]
        self.cluster_means_, self.cluster_sizes_ = self._groups.mean, self._groups.weight
        self._unassigned = float(
            np.count_nonzero(labels < 0) if rows.weight is None else rows.weight[labels < 0].sum()
        )
        metric = self._metric
        if metric.p == 2 and metric.is_diagonal and not metric.squared:
            self.inertia_ = inertia(groups, centers, metric)
        else:
            distances = CenterSearch(centers, metric).distances(rows.numbers, labels)
            distances *= labels >= 0
            self.inertia_ = float(rows.weights @ distances ** (1 if metric.squared else 2))

    def _labels(self, rows: Rows) -> Array:
        places = self._assign(rows, self.cluster_centers_[self.priority_])
        return np.append(self.priority_, np.int32(-1))[places]

    def summary(self) -> Summary:
        """Return the tables of the solution.

        Returns
        -------
        summary : Summary
            With the tables "sizes", "centers", "means", "center_distances", "anova" and, for
            "optimizing", "initial_centers".
        """
        check_is_fitted(self)
        method, metric = self._settings["method"], self._settings["metric"]
        if method == "auto":
            method = "sequential" if self._sequential else "parallel"
        features, centers = self._feature_names(), self.cluster_centers_
        tables = {"sizes": _tables.sizes_table(self.cluster_sizes_, self._unassigned)}
        if method == "optimizing":
            tables["initial_centers"] = _tables.centers_table(
                "Initial centres", self.initial_centers_, features
            )
        tables |= {
            "centers": _tables.centers_table("Centres", centers, features),
            "means": _tables.centers_table("Segment means", self.cluster_means_, features),
            "center_distances": _tables.distances_table(centers, self._metric),
            "anova": _tables.anova_table(self._groups.scaled(self._cases), features),
        }
        note = (
            f"They were made by the {method} method, within a {metric} distance of "
            f"{number(self.threshold_)}, and hold "
            f"{1 - self._unassigned / self._weights.total:.1%} of the rows."
        )
        headline = _tables.headline(self.n_clusters_, self._weights.n_rows, self._groups_apart)
        return Summary("Threshold clustering", tables, [headline, note])
