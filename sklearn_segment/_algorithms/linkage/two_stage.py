"""Cut a tree, and run k-means from its clusters."""

from dataclasses import dataclass

import numpy as np

from sklearn_segment import _progress
from sklearn_segment._algorithms.earlier import Earlier
from sklearn_segment._algorithms.floor import at_least, sized_centres
from sklearn_segment._algorithms.kmeans.lloyd import chance_move, inertia, kmeans
from sklearn_segment._algorithms.kmeans.restarts import better_labels
from sklearn_segment._algorithms.linkage.build import build_tree
from sklearn_segment._algorithms.linkage.count import count_of_cut
from sklearn_segment._algorithms.linkage.leaves import Leaves
from sklearn_segment._algorithms.linkage.sized import large_merges, sized_cuts
from sklearn_segment._algorithms.linkage.tree import cut_tree
from sklearn_segment._algorithms.segments import assign
from sklearn_segment._kernel.dissimilarity import Dissimilarity
from sklearn_segment._kernel.metric import EUCLIDEAN, Metric
from sklearn_segment._kernel.moments import Moments, group_moments
from sklearn_segment._kernel.nearest import CenterSearch
from sklearn_segment._kernel.numbering import renumber, size_order
from sklearn_segment._kernel.rows import Rows, Source
from sklearn_segment._kernel.sample import without_gaps
from sklearn_segment._model.centres import NearestCentre
from sklearn_segment._model.choice import Choice
from sklearn_segment._model.segmentation import Segmentation, Solution
from sklearn_segment._model.training import Training
from sklearn_segment._selection.valley import with_valley_test
from sklearn_segment._typing import Array


@dataclass(frozen=True)
class TwoStage(Solution):
    """`first` summarises the first stage's clusters, and `leaf_labels` gives that of each leaf."""

    tree: Array
    first: Moments
    leaf_labels: Array
    initial_labels: Array | None
    is_restarted: bool
    n_iter: int
    inertia: float


def _first_stage(
    training: Training, tree: Array, leaves: Dissimilarity, weight: Array, cases: Array
) -> tuple[Array, Choice | None]:
    """Return the cut of the tree: under a floor, one that respects it, if the tree has any."""
    settings, sized = training.settings, None
    low = high = settings["n_clusters"]
    if low == "auto":
        low, high = settings["min_clusters"], settings["max_clusters"]
    low, high = training.counts_within_floor(low, high)
    if least := training.least_share * training.weights.total:
        if len(steps := large_merges(tree, weight, least)) + 1 < low:
            return cut_tree(tree, training.feasible_count(low, len(leaves))), None
        sized = sized_cuts(tree, leaves, steps, high)
    k, choice = count_of_cut(
        training, tree, leaves, cases, settings["criterion"], after_kmeans=True, sized=sized
    )
    return sized.cut(k) if sized else cut_tree(tree, k), choice


def _points(rows: Rows, metric: Metric) -> tuple[Rows, Rows]:
    """Return the rows with their gaps filled, in input units and in Euclidean coordinates."""
    complete = without_gaps(rows, metric)
    return complete, Rows.of(metric.embed(complete.numbers), complete.sample_weight)


def _better_start(
    training: Training, sample: Leaves, labels: Array, metric: Metric, seed: int
) -> Array | None:
    """Return the centres of a further start that clearly beats the one from `labels`, if any."""
    n_init, max_iter = training.settings["n_init"], training.settings["max_iter"]
    complete, points = _points(sample.rows, metric)
    better = better_labels(
        points, labels, is_sample=not sample.complete, n_init=n_init, max_iter=max_iter, seed=seed
    )
    return None if better is None else group_moments(complete, better, better.max() + 1).mean


def two_stage(
    training: Training,
    source: Source,
    metric: Metric,
    leaves: Leaves,
    sample: Leaves,
    seed: int,
    earlier: Earlier | None,
) -> TwoStage:
    """Run both stages with the settings of `WardKMeansTwoStage`.

    The tree is built on the `leaves`. Further starts, the floor and the valley test use the
    `sample`, which is the same or larger.
    """
    settings, max_iter = training.settings, training.settings["max_iter"]
    with _progress.stage("build tree"):
        complete, points = _points(leaves.rows, metric)
        distances, cases = Dissimilarity(points.numbers, EUCLIDEAN), leaves.cases(training.cases)
        tree = build_tree(distances, points.weights, settings["linkage"], training.cases)
        if earlier is None:
            cut, choice = _first_stage(training, tree, distances, points.weights, cases)
        else:
            cut, choice = earlier.labels(leaves.rows), None
        k = int(cut.max()) + 1
        first = group_moments(complete, cut, k)
    with _progress.stage("k-means"):
        search, better = CenterSearch(first.mean, metric), None
        if earlier is None:
            start = cut if sample is leaves else search.labels(sample.rows.numbers)
            is_filled = np.bincount(start, minlength=k).all()
            tried = (sample, start) if is_filled else (leaves, cut)
            better = _better_start(training, *tried, metric, seed)
        spread = inertia(complete, search, first, cut) / first.present.sum()
        is_refit = (tol := settings["tol"]) and earlier
        moving = leaves.rows if leaves.complete else source
        result = kmeans(
            moving,
            first.mean if better is None else better,
            metric,
            max_iter=max_iter,
            tolerance=spread * (max(tol, chance_move(first) / training.cases) if is_refit else tol),
            with_gaps=bool(training.schema.gaps),
        )
        result = result if earlier else result.by_size(moving, metric)
        result.warn_if_unsettled(max_iter)
    rule, order = NearestCentre(result.centers, metric), result.order
    groups, known = assign(rule, moving, result.labels)
    share = training.least_share
    if is_floored := groups.weight.min() < share * training.weights.total:
        # Both starts have the first stage's numbers, so that `order` can be found anew.
        starts = [rule[np.argsort(order)], NearestCentre(first.mean, metric)]
        rule = at_least(sized_centres(starts, sample.rows, share)[0], sample.rows, source, share)
        groups = assign(rule, moving)[0]
        order = np.arange(k) if earlier else size_order(groups.weight, rule.centers)
        rule = rule[order]
        groups, known = assign(rule, moving)
    if earlier:
        earlier.check_filled(groups.weight)
    segmentation = Segmentation(training, rule, np.arange(k, dtype=np.int32), groups, choice=choice)
    first, cut = first[order], renumber(cut, order)
    cut = cut if leaves.of_row is None else cut[leaves.of_row]
    squares = inertia(moving, CenterSearch(rule.centers, metric), groups, known)
    if leaves.of_row is not None and isinstance(source, Rows) and known is not None:
        # k-means ran on the leaves. Every row that has weight equals its leaf, and gets its label.
        own = known[leaves.of_row] if source.weights.all() else rule.labels(source)
        labels: Array | None = own
        initial: Array | None = np.where(own < 0, -1, cut)
    else:
        labels = source.collect(rule.labels) if leaves.complete else known
        initial = result.first_labels  # of use only if k-means ran on the rows, from `first`
        if initial is None or leaves.complete or better is not None or is_floored:
            initial = source.collect(NearestCentre(first.mean, metric).labels)
    segmentation = with_valley_test(segmentation, sample.rows, known if leaves.complete else None)
    tree, is_restarted = leaves.tree_of_rows(tree), better is not None
    return TwoStage(
        segmentation, labels, tree, first, cut, initial, is_restarted, result.n_iter, squares
    )
