"""Choose the number of clusters among the cuts of a tree."""

import numpy as np

from sklearn_segment._algorithms.kmeans.restarts import tidied
from sklearn_segment._algorithms.linkage.sized import SizedCuts
from sklearn_segment._algorithms.linkage.tree import cut_tree, nested_cuts
from sklearn_segment._kernel.dissimilarity import Dissimilarity
from sklearn_segment._kernel.gaps import filled
from sklearn_segment._kernel.metric import tie_rounded
from sklearn_segment._kernel.moments import Moments, group_moments
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._kernel.statistics import anova
from sklearn_segment._model.choice import Choice
from sklearn_segment._model.training import Training
from sklearn_segment._selection.cuts import separation, usefulness
from sklearn_segment._selection.evidence import in_cases
from sklearn_segment._selection.silhouette import silhouettes
from sklearn_segment._selection.valley import SIZEABLE
from sklearn_segment._typing import Array

CRITERIA = {
    "separation": "Separation",
    "agglomeration": "Change in coefficient, %",
    "calinski_harabasz": "Calinski-Harabasz",
    "silhouette": "Silhouette",
}
_REASONS = {
    "separation": "The gap and the density valley between the two least separated clusters, as "
    "a share of what chance would not give. The largest count that reaches 1 is chosen. If none "
    "does, usefulness decides: fit, agreement with the other counts, and a charge for a small "
    "cluster.",
    "agglomeration": "The count before the largest jump is chosen.",
}


def choice_by(criterion: str, counts: Array, values: Array, chosen: int, **more: Array) -> Choice:
    """Return the record of a choice by one of the `CRITERIA`, with any `more` figures."""
    title, reason = CRITERIA[criterion], _REASONS.get(criterion, "The highest value is chosen.")
    level = 1.0 if criterion == "separation" else None
    return Choice(counts, {title: values, **more}, title, int(chosen), reason, level=level)


def coefficients(tree: Array, linkage: str) -> Array:
    """Return SPSS's coefficient for each merge: the height, or Ward's total sum of squares."""
    return np.cumsum(tree[:, 2] ** 2) / 2 if linkage == "ward" else tree[:, 2]


def percentage_changes(coefficient: Array) -> Array:
    """Return, for each merge, by how much the next one raises the coefficient."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return 100 * (np.append(coefficient[1:], np.nan) / coefficient - 1)


def calinski_harabasz(groups: Moments) -> float:
    """Return the ratio of between to within mean squares; infinite for a perfect split."""
    parts = anova(groups)
    n_groups = np.count_nonzero(groups.weight)
    between, within = parts.between.sum(), parts.within.sum()
    if n_groups < 2 or groups.weight.sum() <= n_groups or between == 0:
        return 0.0
    if within == 0:
        return np.inf
    return float(between / (n_groups - 1) / (within / (groups.weight.sum() - n_groups)))


def candidate_counts(low: int, high: int, n_leaves: int, n_cases: float) -> Array:
    """Return the counts from `low` to `high` that the data can fill, with a case to spare."""
    high = min(high, n_leaves, max(low, int(n_cases + 1e-6) - 1))
    return np.arange(min(low, high), high + 1)


def by_separation(rows: Rows, cuts: list[Array], largest_share: float = 1.0) -> Choice:
    """Take the most clusters that valleys part, and else the most useful of the ascending cuts.

    The rows weigh in cases. A cut that no valleys part is the last resort if one of its clusters
    exceeds `largest_share`.
    """
    X, weight = rows.numbers, rows.weights
    counts, values = np.array([labels.max() + 1 for labels in cuts]), separation(X, weight, cuts)
    if np.any(values >= 1):
        return choice_by("separation", counts, values, counts[values >= 1][-1])
    scores = usefulness(X, weight, cuts)
    largest = np.array([np.bincount(labels, weight).max() for labels in cuts]) / weight.sum()
    too_large = np.maximum(largest, largest_share).round(6)
    best = np.lexsort([-scores.round(6), values == 0, too_large])[0]
    shown = np.where(counts > 1, scores, np.nan)
    return choice_by("separation", counts, values, counts[best], Usefulness=shown)


def _without_strays(tree: Array, finest: Array, weight: Array, count: int, share: float) -> Array:
    """Return no weight for the tiny clusters of a plain cut, which would blur those they joined."""
    plain = cut_tree(tree, min(count, len(weight)))
    kept = weight * (np.bincount(plain, weight) >= min(share, SIZEABLE) * weight.sum())[plain]
    return kept if np.bincount(finest, kept).all() else weight


def count_of_cut(
    training: Training,
    tree: Array,
    leaves: Dissimilarity,
    weight: Array,
    criterion: str,
    *,
    after_kmeans: bool,
    sized: SizedCuts | None = None,
) -> tuple[int, Choice | None]:
    """Return the `n_clusters` of the settings, or else choose one. `weight` counts cases.

    If k-means is to follow, separation is judged `after_kmeans` has tidied the cuts' borders.
    The `sized` cuts, if given, take the place of the plain ones.
    """
    settings = training.settings
    if settings["n_clusters"] != "auto":
        return training.feasible_count(int(settings["n_clusters"]), len(leaves)), None
    low, high = settings["min_clusters"], settings["max_clusters"]
    candidates = candidate_counts(low, high, len(leaves), weight.sum())
    if sized:
        finest, cuts = sized.finest, sized.cuts
        candidates = candidates[candidates <= len(cuts)]
        weight = _without_strays(tree, finest, weight, high, training.least_share)
    else:
        finest, cuts = nested_cuts(tree, candidates[-1])
    cuts = cuts[candidates - 1]

    def by_valleys() -> Choice:
        judged = np.flatnonzero(weight) if sized else slice(None)
        rows = in_cases(Rows.of(filled(leaves.data)[judged], weight[judged]), 1.0)
        labels = list(cuts[:, finest[judged]])
        return by_separation(rows, tidied(rows, labels) if after_kmeans else labels)

    if criterion == "separation":
        choice = by_valleys()
        return choice.chosen, choice
    if criterion == "agglomeration":
        levels = np.append(0.0, coefficients(tree, settings["linkage"]))
        if sized:  # below the last large merge, a typical one stands for the rest
            levels = np.append(np.median(levels), levels[1 + sized.steps[::-1]])
        values = percentage_changes(levels)[-candidates]
    elif criterion == "calinski_harabasz":
        groups = group_moments(Rows.of(leaves.data, weight), finest, cuts.shape[1])
        values = np.array([calinski_harabasz(groups.regroup(cut, cut.max() + 1)) for cut in cuts])
    else:
        values, split = np.zeros(len(candidates)), candidates > 1
        if split.any():
            own = weight if training.is_survey else np.minimum(weight, 1)
            each = silhouettes(leaves, finest, weight, own, cuts[split])
            values[split] = weight @ each / weight.sum()
    best = tie_rounded(np.where(np.isnan(values), -np.inf, values)).argmax()
    choice = choice_by(criterion, candidates, values, candidates[best])
    # Jumps see long shapes, and miss near neighbours beside a far cluster. Valleys do the reverse.
    if sized and settings["criterion"] == "auto" and leaves.is_euclidean:
        parted = by_valleys()
        if parted.chosen > choice.chosen and parted.candidates()[1].max() >= 1:
            choice = parted
    return choice.chosen, choice
