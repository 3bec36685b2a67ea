"""The base class of the clusterers that take numbers, categories and missing cells."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sklearn_segment._algorithms.statistics import level_shares, level_tables
from sklearn_segment._algorithms.tree import renumber, size_order
from sklearn_segment._algorithms.twostep import evaluation
from sklearn_segment._algorithms.twostep.spss import MergedClusters
from sklearn_segment._estimator.clusterer import Clusterer
from sklearn_segment._input.mixed import MixedTable, Schema
from sklearn_segment._input.weights import read_weights
from sklearn_segment._kernel.metric import EUCLIDEAN, Metric
from sklearn_segment._kernel.moments import Moments, group_moments
from sklearn_segment._kernel.rows import Rows, Source
from sklearn_segment._kernel.threads import map_threads
from sklearn_segment._model.mixture_rule import MixtureRule
from sklearn_segment._model.space import coordinates
from sklearn_segment._typing import Array, Data

Rule = MixtureRule | MergedClusters


def by_blocks(work: Callable[[Rows], Array], rows: Rows, n_clusters: int) -> Array:
    """Return what `work` gives for each row, from one block of rows at a time."""
    parts = rows.blocks(16 * (rows.numbers.shape[1] + n_clusters))
    return np.concatenate(map_threads(lambda block: work(rows[block]), parts))


def assign(rule: Rule, source: Source) -> tuple[Moments, Array | None]:
    """Return the summary of each segment, and the labels if the rows are in memory."""
    labels = by_blocks(rule.labels, source, len(rule)) if isinstance(source, Rows) else None

    def profile(rows: Rows) -> Moments:
        found = by_blocks(rule.labels, rows, len(rule)) if labels is None else labels
        return group_moments(rows, found, len(rule))

    return source.reduce(profile, Moments.merge), labels


class MixedClusterer(Clusterer):
    """Reads mixed tables, labels rows by a rule, and numbers its segments by size."""

    categorical_features: Any
    _rule: Rule

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _ranges(self) -> Array:
        """The range of each numeric column, by which silhouettes scale it."""
        raise NotImplementedError

    def _adopt(self, schema: Schema) -> None:
        self._schema = schema
        self.is_categorical_, self.categories_ = schema.is_categorical, schema.categories

    def _training_rows(self, X: Data, sample_weight: Data) -> Rows:
        """Learn the columns of X, and return its rows."""
        table = MixedTable(self._table(X, reset=True))
        weight = read_weights(sample_weight, table.n_rows)
        self._adopt(Schema.learn(table, self.categorical_features, weight))
        return self._schema.encode(table, weight, fitting=True)

    def _keep_segments(self, rule: Rule, groups: Moments, labels: Array | None) -> None:
        """Number the rule's segments from the largest down, and publish their profiles."""
        n_levels = self._schema.n_levels
        places = np.hstack([groups.mean, level_shares(groups.counts, n_levels)])
        self._rule, self._order = rule, size_order(groups.weight, places)
        self._numbers = renumber(np.append(np.arange(len(groups)), -1), self._order)
        self._groups = groups = groups[self._order]
        if labels is not None:
            self.labels_ = self._numbers.take(labels)
        self.n_clusters_, self.cluster_sizes_ = len(groups), groups.weight
        self.cluster_centers_ = np.where(groups.present > 0, groups.mean, np.nan)
        self.category_shares_ = level_tables(level_shares(groups.counts, n_levels), n_levels)
        columns = np.argsort(np.argsort(self.is_categorical_, kind="stable"))
        overall, within = evaluation.importances(groups.scaled(self._cases), n_levels)
        self.feature_importances_, self.cluster_importances_ = overall[columns], within[:, columns]

    def _new_rows(self, X: Data, sample_weight: Data = None) -> Rows:
        table = MixedTable(self._table(X))
        return self._schema.encode(table, read_weights(sample_weight, table.n_rows))

    def _labels(self, rows: Rows) -> Array:
        return self._numbers.take(by_blocks(self._rule.labels, rows, len(self._rule)))

    def _distances(self, rows: Rows) -> Array:
        return by_blocks(
            lambda part: self._rule.distances(part)[:, self._order], rows, len(self._rule)
        )

    def _probabilities(self, X: Data) -> Array:
        rows, rule = self._new_rows(X), self._rule
        assert isinstance(rule, MixtureRule)
        return by_blocks(rule[self._order].probabilities, rows, len(rule))

    def _silhouettes(self, rows: Rows, blur: Array | None) -> Array:
        labels = self._labels(rows)
        return evaluation.centroid_silhouettes(rows, labels, self._groups, self._ranges, blur)

    def _coordinates(self, rows: Rows) -> tuple[Array, Metric]:
        return coordinates(self._rule.scaled(rows)), EUCLIDEAN
