"""What the estimators that build a tree have in common."""

from sklearn_segment._algorithms.choice import Choice, choose_cut
from sklearn_segment._estimator.clusterer import Clusterer, feasible_count
from sklearn_segment._kernel.dissimilarity import Dissimilarity
from sklearn_segment._tables import Table
from sklearn_segment._typing import Array
from sklearn_segment.cluster import _tables


class TreeClusterer(Clusterer):
    """Settles the number of clusters of a tree, and reports on it."""

    n_clusters: int | str | None
    min_clusters: int
    max_clusters: int
    linkage: str
    linkage_matrix_: Array
    _choice: Choice | None

    def _count(
        self, tree: Array, leaves: Dissimilarity, cases: Array, criterion: str, after_kmeans: bool
    ) -> int:
        """Return the count that was asked for, or choose one."""
        self._choice = None
        if self.n_clusters != "auto":
            return feasible_count(int(self.n_clusters or 0), len(leaves), self._weights)
        self._choice = choose_cut(
            tree,
            leaves,
            cases,
            criterion=criterion,
            linkage=self.linkage,
            low=self.min_clusters,
            high=self.max_clusters,
            survey=self._weights.is_survey(self.weight_type),
            after_kmeans=after_kmeans,
        )
        self.candidate_n_clusters_ = self._choice.candidates
        self.criterion_values_ = self._choice.values
        return self._choice.n_clusters

    def _tree_tables(self) -> dict[str, Table]:
        tree = self.linkage_matrix_
        leaves = "rows" if len(tree) + 1 == self._weights.n_rows else "weighted rows"
        tables = {"schedule": _tables.schedule_table(tree, self._settings["linkage"], leaves)}
        if self._choice is not None:
            tables["criterion"] = _tables.criterion_table(self._choice)
        return tables
