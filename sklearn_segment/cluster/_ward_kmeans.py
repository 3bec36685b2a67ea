"""Ward's tree gives the number of clusters and their centroids; k-means refines them."""

from typing import Any, Self, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sklearn_segment import _progress
from sklearn_segment._algorithms.linkage.build import LINKAGES
from sklearn_segment._algorithms.linkage.count import CRITERIA
from sklearn_segment._algorithms.linkage.leaves import leaves_of
from sklearn_segment._algorithms.linkage.two_stage import TwoStage, two_stage
from sklearn_segment._estimator.base import public
from sklearn_segment._estimator.clusterer import Clusterer, check_init
from sklearn_segment._input import params
from sklearn_segment._input.metric import check_standardize
from sklearn_segment._kernel.rows import Source
from sklearn_segment._model.centres import NearestCentre, metric_of
from sklearn_segment._model.segmentation import Segmentation
from sklearn_segment._model.training import Training
from sklearn_segment._tables import Summary
from sklearn_segment._tables.cells import number
from sklearn_segment.cluster import _tables
from sklearn_segment.cluster._dominance import warn_of_dominance

_EXACT_ROWS = 20_000
_REDUCED_ROWS = 3072
_LEAVES_PER_CLUSTER, _FEWEST_LEAVES = 64, 512  # for a tree that has only to give k-means a start


@public("sklearn_segment")
class WardKMeansTwoStage(Clusterer[TwoStage]):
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
    standardize : bool or "rows", default=False
        Whether to measure distances on z-scores, or with "rows" on each row less its own mean,
        which takes out how high a person rates. Centres stay in input units.
    feature_weights : array-like of shape (n_features,) or mapping, default=None
        A column of weight 2 counts twice. Columns that a mapping does not name have the weight 1.
    max_samples : int, "auto" or None, default="auto"
        The most distinct rows that the tree is built on. With more, it is built on that many
        weighted rows: a sample, and the rows that lie farthest outside it. "auto" is exact up
        to 20,000 rows and uses 3,072 above, or as few as 512 if `n_clusters` is given; None is
        always exact. k-means uses all rows.
    n_init : int or "auto", default="auto"
        The most starts of k-means: the first stage's centroids, and then random ones, tried on
        the tree's leaves. They end early if clear gaps part the clusters, or the first dozen
        agree. The best replaces the first stage's if it lowers the inertia by over 0.1%, or on a
        sample by more than chance would. "auto" is 100, and up to 1,000 on few leaves. With 1,
        this is the textbook's procedure.
    max_iter : int, default=300
        The most k-means iterations.
    tol : float, default=1e-4
        k-means stops when no row moves, or when the centres' squared moves add up to less than
        `tol` times a column's mean variance within the first stage's clusters. With `init`, it
        also stops when they move less than their standard errors, unless `tol` is 0.
    min_cluster_size : int or float, default=None
        The least size of a segment: a count of rows or, below 1, a share. Every row is still
        assigned, and a demand that cannot be met is an error.
    init : Segmentation, default=None
        An earlier model of the same columns to start from. The segments keep its count, numbers
        and names.
    weight_type : {"auto", "frequency", "survey"}, default="auto"
        Whether `sample_weight` counts repeats, or holds survey weights whose scale is
        irrelevant. "auto" takes whole numbers as repeats, unless they look like population counts.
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
    leaf_labels_ : ndarray of shape (n_leaves,)
        The first stage's cluster of each leaf.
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
    segmentation_ : Segmentation
        The segments and the rule, to name, merge, save and export.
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

    _n_stages, _takes_partitions = 3, True

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        criterion: str = "separation",
        min_clusters: int = 2,
        max_clusters: int = 15,
        linkage: str = "ward",
        standardize: bool | str = False,
        feature_weights: Any = None,
        max_samples: int | str | None = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        min_cluster_size: float | None = None,
        init: Segmentation | None = None,
        weight_type: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.criterion = criterion
        self.min_clusters = min_clusters
        self.max_clusters = max_clusters
        self.linkage = linkage
        self.standardize = standardize
        self.feature_weights = feature_weights
        self.max_samples = max_samples
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.min_cluster_size = min_cluster_size
        self.init = init
        self.weight_type = weight_type
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        params.check_cluster_range(self.n_clusters, self.min_clusters, self.max_clusters)
        params.check_choice("criterion", self.criterion, CRITERIA)
        params.check_choice("linkage", self.linkage, LINKAGES)
        check_standardize(self.standardize)
        params.check_integer("max_samples", self.max_samples, self._most, also=["auto", None])
        params.check_integer("n_init", self.n_init, also=["auto"])
        params.check_integer("max_iter", self.max_iter)
        params.check_real("tol", self.tol)
        params.check_real("min_cluster_size", self.min_cluster_size, also=[None])
        check_init(self.init, self.n_clusters)

    @property
    def _most(self) -> int:
        return self.max_clusters if isinstance(self.n_clusters, str) else int(self.n_clusters or 0)

    def _solve(self, training: Training, source: Source) -> TwoStage:
        if isinstance(self.max_samples, str):
            limit, size = _EXACT_ROWS, max(_REDUCED_ROWS, 4 * self._most)
        else:
            limit = size = self.max_samples or training.weights.n_rows
        seed = params.seed_of(self.random_state)
        with _progress.stage("reduce rows"):
            metric = metric_of(training, source)
            leaves = sample = leaves_of(source, metric, limit=limit, size=size, seed=seed)
            if self.max_samples == "auto" and self.n_clusters != "auto" and not sample.complete:
                size = max(_FEWEST_LEAVES, _LEAVES_PER_CLUSTER * self._most)
                leaves = sample.thinned(metric, size, seed)
        found = two_stage(training, source, metric, leaves, sample, seed, self._earlier(training))
        warn_of_dominance(found.segmentation)
        return found

    def _store(self, found: TwoStage) -> Self:
        super()._store(found)
        rule = cast(NearestCentre, self._rule)
        self.cluster_centers_, self.n_iter_ = rule.centers, found.n_iter
        self.inertia_ = found.inertia
        self.linkage_matrix_, self.leaf_labels_ = found.tree, found.leaf_labels
        self.initial_centers_, self._initial_sizes = found.first.mean, found.first.weight
        self._is_restarted = found.is_restarted
        if found.initial_labels is not None:
            self.initial_labels_ = found.initial_labels
            self.n_moved_ = int(np.count_nonzero(self.labels_ != self.initial_labels_))
        return self

    def summary(self) -> Summary:
        """Return the tables of both stages.

        Returns
        -------
        summary : Summary
            With the tables "schedule", "criterion" (if the count was chosen), "sizes",
            "initial_centers", "centers", "center_distances" and "anova".
        """
        check_is_fitted(self)
        segmentation, n_leaves = self.segmentation_, len(self.leaf_labels_)
        notes = []
        if n_leaves < segmentation.training.weights.n_rows:
            notes.append(f"The tree was built on {n_leaves:,} weighted rows that stand in for all.")
        if self._is_restarted:
            notes.append("A random start gave k-means a better solution than the first stage did.")
        moved = f" and moved {self.n_moved_:,} row(s)" if hasattr(self, "n_moved_") else ""
        standardize = segmentation.training.settings["standardize"]
        scale = {True: " on z-scores", "rows": " on centred rows"}.get(standardize, "")
        notes.append(
            f"k-means took {self.n_iter_} iteration(s){moved}; the within-cluster sum of squares "
            f"is {number(self.inertia_)}{scale}."
        )
        tables = _tables.tree_tables(segmentation, self.linkage_matrix_)
        tables["sizes"] = _tables.sizes_table(
            segmentation, more={"First stage": self._initial_sizes}
        )
        tables |= _tables.centre_tables(
            segmentation,
            initial_centers=("Initial centres", self.initial_centers_),
            centers=("Final centres", self.cluster_centers_),
        )
        return _tables.summary(segmentation, "Two-stage clustering", tables, notes)
