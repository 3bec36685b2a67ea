"""Ward's tree gives the number of clusters and their centroids; k-means refines them."""

from typing import Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sklearn_segment import _progress
from sklearn_segment._algorithms.choice import CRITERIA
from sklearn_segment._algorithms.kmeans import inertia, kmeans
from sklearn_segment._algorithms.linkage import LINKAGES, build_tree
from sklearn_segment._algorithms.reduction import Leaves, leaves_of
from sklearn_segment._algorithms.restarts import better_labels
from sklearn_segment._algorithms.tree import cut_tree, renumber
from sklearn_segment._estimator.base import fitting
from sklearn_segment._estimator.clusterer import warn_if_unsettled
from sklearn_segment._input import params
from sklearn_segment._input.metric import standardizing
from sklearn_segment._input.weights import check_weight_type
from sklearn_segment._kernel.dissimilarity import Dissimilarity
from sklearn_segment._kernel.metric import EUCLIDEAN
from sklearn_segment._kernel.moments import Moments, group_moments
from sklearn_segment._kernel.nearest import CenterSearch
from sklearn_segment._kernel.rows import Rows, Source
from sklearn_segment._tables import Summary
from sklearn_segment._tables.cells import number
from sklearn_segment._typing import Array, Data
from sklearn_segment.cluster import _tables
from sklearn_segment.cluster._tree import TreeClusterer

_EXACT_ROWS = 20_000
_REDUCED_ROWS = 3072


class WardKMeansTwoStage(TreeClusterer):
    """Two-stage clustering: Ward's method, then k-means from its centroids.

    Ward's tree suggests the number of clusters and gives seeds that owe nothing to chance.
    k-means then moves the rows that early merges left on the wrong side.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        The number of segments, or "auto" to choose it by `criterion`.
    criterion : {"separation", "agglomeration", "calinski_harabasz", "silhouette"}, \
default="separation"
        How the tree's cuts are judged. "separation" takes the most clusters of which every
        pair is parted by a density valley, and where there are no valleys, the count that best
        combines fit, agreement with other counts and usable sizes. "agglomeration" is the
        textbook's largest percentage change in the agglomeration coefficient.
    min_clusters, max_clusters : int, default=2 and 15
        The range that "auto" searches.
    linkage : {"ward", "average", "complete", "single", "centroid", "divisive"}, default="ward"
        The method of the first stage.
    standardize : bool, default=False
        Whether to measure distances on z-scores. Centres stay in input units.
    max_samples : int, "auto" or None, default="auto"
        The most distinct rows that the tree is built on. With more, it is built on that many
        weighted rows: a sample, and the rows that lie farthest outside it. "auto" is exact up
        to 20,000 rows and uses 3,072 above; None is always exact. k-means uses all rows.
    n_init : int or "auto", default="auto"
        The most starts of k-means: the first stage's centroids, and then random ones, tried on
        the tree's leaves. If the first dozen agree, no more are tried. The best replaces the first
        stage's if it lowers the inertia by over 0.1%, or on a sample by more than chance would.
        "auto" is 100, and up to 1,000 on few leaves. With 1, this is the textbook's procedure.
    max_iter : int, default=300
        The most k-means iterations.
    tol : float, default=1e-4
        k-means stops when no row moves, or when the centres' squared moves add up to less than
        `tol` times a column's mean variance within the first stage's clusters.
    weight_type : {"auto", "frequency", "survey"}, default="auto"
        Whether `sample_weight` counts repeats, or holds survey weights whose scale is
        irrelevant. "auto" takes whole numbers as repeats.
    random_state : int, RandomState instance or None, default=0
        Seeds the further starts, and the sample if one is drawn.

    Attributes
    ----------
    n_clusters_ : int
        The number of segments.
    labels_ : ndarray of shape (n_samples,)
        Final segments, numbered from the largest down.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Final centres, in input units.
    cluster_sizes_ : ndarray of shape (n_clusters,)
        The total weight of each segment.
    inertia_ : float
        The weighted sum of squared distances to the final centres.
    n_iter_ : int
        The k-means iterations that were run.
    linkage_matrix_ : ndarray of shape (n_leaves - 1, 4)
        The tree, in SciPy's format. Its leaves are the rows, or above `max_samples` the
        weighted rows that stand in for them.
    initial_labels_ : ndarray of shape (n_samples,)
        The first stage's clusters, each numbered as the segment that it seeded, or else is most
        like. Above `max_samples`, each row's nearest initial centre.
    initial_centers_ : ndarray of shape (n_clusters, n_features)
        Their centroids, in input units.
    n_moved_ : int
        The rows whose final label differs from their initial one.
    is_natural_ : bool
        Whether valleys of low density part the segments into two or more groups.
    candidate_n_clusters_, criterion_values_ : ndarray of shape (n_candidates,)
        The counts that "auto" compared, and the criterion for each.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had any.

    Notes
    -----
    Ward's method takes time quadratic in the leaves, less in few columns, and linear memory.
    Tied merges are ordered by the rows' values and never by their positions, so with ties the
    early stages can differ from SPSS's, which follow case order.

    References
    ----------
    Punj, G. and Stewart, D. W. (1983). Cluster analysis in marketing research: review and
    suggestions for application. Journal of Marketing Research 20, 134-148.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_segment import WardKMeansTwoStage
    >>> X, _ = make_blobs([50, 30, 20], centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> model = WardKMeansTwoStage().fit(X)
    >>> model.cluster_sizes_
    array([50., 30., 20.])
    >>> model.predict([[8, 1]]).tolist()
    [1]
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        criterion: str = "separation",
        min_clusters: int = 2,
        max_clusters: int = 15,
        linkage: str = "ward",
        standardize: bool = False,
        max_samples: int | str | None = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        weight_type: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.criterion = criterion
        self.min_clusters = min_clusters
        self.max_clusters = max_clusters
        self.linkage = linkage
        self.standardize = standardize
        self.max_samples = max_samples
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.weight_type = weight_type
        self.random_state = random_state

    @fitting(n_stages=3)
    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Find the segments.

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
        self : WardKMeansTwoStage
            The fitted estimator.
        """
        self._check_parameters()
        return self._fit_source(self._rows(X, sample_weight, reset=True))

    def _check_parameters(self) -> None:
        params.check_cluster_range(self.n_clusters, self.min_clusters, self.max_clusters)
        params.check_choice("criterion", self.criterion, CRITERIA)
        params.check_choice("linkage", self.linkage, LINKAGES)
        params.check_flag("standardize", self.standardize)
        params.check_integer("max_samples", self.max_samples, self._most, also=["auto", None])
        params.check_integer("n_init", self.n_init, also=["auto"])
        params.check_integer("max_iter", self.max_iter)
        params.check_real("tol", self.tol)
        params.check_seed(self.random_state)
        check_weight_type(self.weight_type)

    @property
    def _most(self) -> int:
        return self.max_clusters if isinstance(self.n_clusters, str) else int(self.n_clusters or 0)

    def _fit_source(self, source: Source) -> Self:
        self._count_weights(source)
        with _progress.stage("reduce rows"):
            leaves = self._leaves(source)
        with _progress.stage("build tree"):
            leaf_labels = self._first_stage(leaves)
        with _progress.stage("k-means"):
            self._second_stage(source, leaves, leaf_labels)
        return self

    def _leaves(self, source: Source) -> Leaves:
        limit, size = self.max_samples, self.max_samples
        if isinstance(limit, str):
            limit, size = _EXACT_ROWS, max(_REDUCED_ROWS, 4 * self._most)
        self._metric = EUCLIDEAN
        total = None
        if self.standardize:
            total = source.reduce(group_moments, Moments.merge)
            self._metric = standardizing(total, self._cases)
        everything = self._weights.n_rows
        return leaves_of(
            source,
            self._metric,
            total,
            limit=int(limit or everything),
            size=int(size or everything),
            seed=params.seed_of(self.random_state),
        )

    def _first_stage(self, leaves: Leaves) -> Array:
        """Build and cut the tree, and return the cluster of each leaf."""
        distances = Dissimilarity(self._metric.embed(leaves.rows.numbers), EUCLIDEAN)
        tree = build_tree(distances, leaves.rows.weights, self.linkage, self._cases)
        self.linkage_matrix_ = leaves.tree_of_rows(tree)
        cases = leaves.cases(self._cases)
        self.n_clusters_ = self._count(tree, distances, cases, self.criterion, after_kmeans=True)
        return cut_tree(tree, self.n_clusters_)

    def _second_stage(self, source: Source, leaves: Leaves, leaf_labels: Array) -> None:
        """Run k-means from the centroids of the leaves' clusters, or from a better start."""
        k, metric = self.n_clusters_, self._metric
        seeds = group_moments(leaves.rows, leaf_labels, k)
        variance = inertia(seeds, seeds.mean, metric) / seeds.present.sum()
        moving = leaves.rows if leaves.complete else source
        seed = params.seed_of(self.random_state)
        points = Rows.of(metric.embed(leaves.rows.numbers), leaves.rows.weight)
        better = better_labels(
            points,
            leaf_labels,
            is_sample=not leaves.complete,
            n_init=None if isinstance(self.n_init, str) else self.n_init,
            max_iter=self.max_iter,
            seed=seed,
        )
        self._restarted = better is not None
        start = seeds if better is None else group_moments(leaves.rows, better, k)
        result = kmeans(
            moving, start.mean, metric, max_iter=self.max_iter, tolerance=self.tol * variance
        ).by_size(moving, metric)
        warn_if_unsettled(result, self.max_iter)

        self.n_iter_ = result.n_iter
        self.cluster_centers_ = result.centers
        self.initial_centers_ = seeds.mean[result.order]
        segments = renumber(leaf_labels, result.order)
        self._leaf_segments = segments if leaves.of_row is None else segments[leaves.of_row]
        self._initial_sizes = seeds.weight[result.order]
        search = CenterSearch(result.centers, metric)
        known = result.labels
        self._groups = groups = moving.reduce(
            lambda rows: group_moments(
                rows, search.labels(rows.numbers) if known is None else known, k
            ),
            Moments.merge,
        )
        self.cluster_sizes_ = groups.weight
        self.inertia_ = inertia(groups, result.centers, metric)
        on_leaves = search.labels(leaves.rows.numbers)
        self._test_valleys(leaves.rows, on_leaves)
        if not isinstance(source, Rows):
            return
        if known is not None and not leaves.complete:
            self.labels_ = known
        elif known is not None and leaves.of_row is not None and source.weights.all():
            self.labels_ = known[leaves.of_row]  # each row equals its leaf
        else:
            self.labels_ = search.labels(source.numbers)
        if leaves.of_row is not None:
            self.initial_labels_ = self._leaf_segments
        elif leaves.complete or self._restarted or result.first_labels is None:
            self.initial_labels_ = CenterSearch(self.initial_centers_, metric).labels(
                source.numbers
            )
        else:
            self.initial_labels_ = result.first_labels
        self.n_moved_ = int(np.count_nonzero(self.labels_ != self.initial_labels_))

    def summary(self) -> Summary:
        """Return the tables of both stages.

        Returns
        -------
        summary : Summary
            With the tables "schedule", "criterion" (if the count was chosen), "sizes",
            "initial_centers", "centers", "center_distances" and "anova".
        """
        check_is_fitted(self)
        features, n_rows = self._feature_names(), self._weights.n_rows
        n_leaves = len(self.linkage_matrix_) + 1
        notes = [_tables.headline(self.n_clusters_, n_rows, self._groups_apart)]
        if n_leaves < n_rows:
            notes.append(f"The tree was built on {n_leaves:,} weighted rows that stand in for all.")
        if self._restarted:
            notes.append("A random start gave k-means a better solution than the first stage did.")
        moved = f" and moved {self.n_moved_:,} row(s)" if hasattr(self, "n_moved_") else ""
        notes.append(
            f"k-means took {self.n_iter_} iteration(s){moved}; the within-cluster sum of squares "
            f"is {number(self.inertia_)}{'' if self._metric.scale is None else ' on z-scores'}."
        )
        tables = self._tree_tables() | {
            "sizes": _tables.sizes_table(
                self.cluster_sizes_, more={"First stage": self._initial_sizes}
            ),
            "initial_centers": _tables.centers_table(
                "Initial centres", self.initial_centers_, features
            ),
            "centers": _tables.centers_table("Final centres", self.cluster_centers_, features),
            "center_distances": _tables.distances_table(self.cluster_centers_, self._metric),
            "anova": _tables.anova_table(self._groups.scaled(self._cases), features),
        }
        return Summary("Two-stage clustering", tables, notes)
