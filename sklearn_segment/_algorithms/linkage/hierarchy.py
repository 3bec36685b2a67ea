"""A tree over all rows, and its cuts into segments."""

from dataclasses import dataclass, replace

import numpy as np

from sklearn_segment import _progress
from sklearn_segment._algorithms.linkage.build import GEOMETRIC_LINKAGES, build_tree
from sklearn_segment._algorithms.linkage.count import count_of_cut
from sklearn_segment._algorithms.linkage.leaves import Leaves
from sklearn_segment._algorithms.linkage.sized import (
    SizedCuts,
    count_at,
    grown_cuts,
    large_merges,
    sized_cuts,
)
from sklearn_segment._algorithms.linkage.tree import clusters_at_height, cut_tree
from sklearn_segment._kernel.dissimilarity import Dissimilarity
from sklearn_segment._kernel.metric import EUCLIDEAN, Metric, tie_rounded
from sklearn_segment._kernel.moments import Moments, group_moments
from sklearn_segment._kernel.numbering import renumber, size_order
from sklearn_segment._kernel.rows import Rows, as_numbers, has_any_cell
from sklearn_segment._kernel.sample import without_gaps
from sklearn_segment._model.centres import NearestCentre, NearestMembers
from sklearn_segment._model.rule import Rule
from sklearn_segment._model.segmentation import Segmentation, Solution
from sklearn_segment._model.training import Training
from sklearn_segment._records import record
from sklearn_segment._selection.valley import with_valley_test
from sklearn_segment._typing import Array


@record
class Twigs:
    """The clusters of a fine cut, whose summaries let the tree be cut again without the rows.

    `metric` is None for a precomputed matrix. Then a leaf's position stands in for its columns.
    `empty` marks the rows that have no cell, and so no segment. Under a floor, `sized` has the
    cuts that respect it.
    """

    groups: Moments
    of_row: Array
    leaf_of_row: Array
    sample_weight: Array | None
    metric: Metric | None
    empty: Array | None = None
    sized: SizedCuts | None = None

    def distances(self, rows: Rows) -> Dissimilarity:
        """Return the distances among the training rows."""
        if self.metric is None:
            return Dissimilarity(rows.numbers, None)
        return Dissimilarity(self.metric.embed(as_numbers(rows).numbers), self.metric.plain)

    def are_of(self, rows: Rows) -> bool:
        """Return whether these are the training rows, in their order."""
        if len(rows) != len(self.of_row):
            return False
        if self.metric is None:
            return not np.diagonal(rows.numbers).any()
        rows, own = as_numbers(rows).reweighted(self.sample_weight), self.groups
        means = group_moments(rows, self.of_row, len(own)).mean
        return np.allclose(means, own.mean, 1e-9, 1e-9 * own.total().deviation())

    def numbered(self, labels: Array) -> Array:
        """Number a cut below the twigs. With no centres, equal sizes go by their lowest rows."""
        lowest = np.full(labels.max() + 1, len(labels))
        np.minimum.at(lowest, labels, self.leaf_of_row)
        sizes = tie_rounded(np.bincount(labels, self.sample_weight))
        return self.unless_empty(renumber(labels, np.lexsort([lowest, -sizes])))

    def cut(self, tree: Array, count: int) -> Array:
        """Return each row's cluster in the cut of their tree into `count`."""
        return cut_tree(tree, count) if self.sized is None else self.sized.cut(count)

    def unless_empty(self, labels: Array) -> Array:
        """Return the labels, with -1 for the rows that have no cell."""
        return labels if self.empty is None else np.where(self.empty, np.int32(-1), labels)


@dataclass(frozen=True)
class Hierarchy(Solution):
    """The tree has a leaf for each row."""

    labels: Array
    tree: Array
    twigs: Twigs


def twig_segments(training: Training, twigs: Twigs, groups: Moments, labels: Array) -> Segmentation:
    """Return the segmentation of some merged twigs, given the training rows' labels."""
    rule: Rule = NearestMembers(labels, twigs.sample_weight)
    if twigs.metric is None:
        no_columns = groups.mean[:, :0]
        groups = Moments.without_gaps(groups.weight, no_columns, no_columns)
    else:
        centers = groups.mean.copy()
        if not groups.present.all():
            centers = np.where(groups.present > 0, centers, groups.total().mean)
        rule = NearestCentre(centers, twigs.metric)
        groups = groups.with_levels(sum(training.schema.n_levels))
    return Segmentation(training, rule, np.arange(len(groups), dtype=np.int32), groups)


def cut_twigs(training: Training, tree: Array, twigs: Twigs, labels: Array) -> Hierarchy:
    """Return the segments of a cut that parts no twig, given each row's cluster in it."""
    cluster = np.zeros(len(twigs.groups), np.intp)
    cluster[twigs.of_row] = labels
    groups = twigs.groups.regroup(cluster, cluster.max() + 1)
    order = size_order(groups.weight, groups.mean)
    labels = twigs.unless_empty(renumber(cluster, order)[twigs.of_row])
    return Hierarchy(twig_segments(training, twigs, groups[order], labels), labels, tree, twigs)


def grow_tree(training: Training, rows: Rows, metric: Metric | None, criterion: str) -> Hierarchy:
    """Build and cut the tree with the settings of `HierarchicalClustering`."""
    settings, linkage = training.settings, training.settings["linkage"]
    training.counts_within_floor(1, 1)  # refuses a floor above all rows before the tree is built
    with _progress.stage("build tree"):
        if metric is None:
            kept = None if rows.weights.all() else np.flatnonzero(rows.weights)
            leaves, distances = Leaves.of_matrix(rows), Dissimilarity(rows.numbers, None, kept)
        else:
            leaves = Leaves.exact(as_numbers(rows), metric)
            points, plain = leaves.rows, metric.plain
            if linkage in GEOMETRIC_LINKAGES:
                points, plain = without_gaps(points, metric), EUCLIDEAN
            distances = Dissimilarity(metric.embed(points.numbers), plain)
        tree = build_tree(distances, leaves.rows.weights, linkage, training.cases)
        if linkage == "centroid" and settings["metric"] == "sqeuclidean":
            tree[:, 2] **= 2
    with _progress.stage("cut tree"):
        height, asked, sized = settings["distance_threshold"], settings["n_clusters"], None
        if least := training.least_share * training.weights.total:
            steps = large_merges(tree, weight := leaves.rows.weights, least)
            if height is not None:
                asked = count_at(tree, steps, height)
            fewest = min(settings["min_clusters"] if asked == "auto" else asked, len(distances))
            if len(steps) + 1 < training.counts_within_floor(fewest, fewest)[0]:
                sized = grown_cuts(tree, distances, weight, fewest, training.least_share)
            else:
                sized = sized_cuts(tree, distances, steps, max(settings["max_clusters"], fewest))
        if height is None:
            cases = leaves.cases(training.cases)
            count, choice = count_of_cut(
                training, tree, distances, cases, criterion, after_kmeans=False, sized=sized
            )
        else:
            count, choice = asked if sized else clusters_at_height(tree, height), None
        assert leaves.of_row is not None
        leaf = leaves.of_row.astype(np.int32)
        if sized:
            twig, cut = sized.finest, sized.cut(count)
        else:
            n_twigs = min(max(count, settings["max_clusters"]), len(distances))
            twig, cut = cut_tree(tree, n_twigs), cut_tree(tree, count)
        groups = group_moments(leaves.rows, twig, twig.max() + 1)
        empty = ~has_any_cell(rows) if training.schema.gaps else None
        of_row = twig.astype(np.int32)[leaf]
        sized = sized and replace(sized, finest=of_row)
        twigs = Twigs(groups, of_row, leaf, rows.sample_weight, metric, empty, sized)
        found = cut_twigs(training, leaves.tree_of_rows(tree), twigs, cut[leaf])
        segmentation = replace(found.segmentation, choice=choice)
        if choice and metric:
            segmentation = with_valley_test(segmentation, leaves.rows, cut)
    return replace(found, segmentation=segmentation)
