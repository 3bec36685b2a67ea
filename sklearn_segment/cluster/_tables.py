"""Tables that the summaries of several clusterers share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sklearn_segment._algorithms import choice
from sklearn_segment._algorithms.statistics import anova, level_percentages
from sklearn_segment._algorithms.tree import children, first_leaves
from sklearn_segment._input.mixed import Schema
from sklearn_segment._input.params import listing
from sklearn_segment._kernel.metric import Metric
from sklearn_segment._kernel.moments import Moments
from sklearn_segment._kernel.pairwise import distance_matrix
from sklearn_segment._model.space import Space
from sklearn_segment._tables import Table
from sklearn_segment._tables.cells import PVALUE, denoised
from sklearn_segment._typing import Array

SHOWN_SEGMENTS = 40

_CRITERION_NOTES = {
    "separation": "The gap and the density valley between the two least separated clusters, as "
    "a share of what chance would not give. The largest count that reaches 1 is chosen. If none "
    "does, usefulness decides: fit, agreement with the other counts, and a charge for a small "
    "cluster.",
    "agglomeration": "The count before the largest jump is chosen.",
}


def segment_names(count: int) -> list[str]:
    """Return the headers of the first segments, as many as a table shows."""
    return [f"Segment {number}" for number in range(min(count, SHOWN_SEGMENTS))]


def _shown_note(count: int) -> str:
    return f"The {SHOWN_SEGMENTS} largest of {count:,} segments." if count > SHOWN_SEGMENTS else ""


def headline(count: int, n_rows: int, groups_apart: int | None) -> str:
    """Return a summary's first line. `groups_apart` is the valley test's result, if any."""
    line = f"{count:,} segment(s) in {n_rows:,} rows."
    if groups_apart is None:
        return line
    if count == 1:
        return f"{line} No gaps were found that part the rows."
    if groups_apart == 1:
        return f"{line} No gaps part them: they divide the rows, but are not natural groups."
    if groups_apart < count:
        return f"{line} They are partly natural: gaps part them into {groups_apart} groups."
    return f"{line} They are natural: gaps part them all."


def redundancy_notes(
    space: Space, schema: Schema, names: Sequence[str], total: Moments
) -> list[str]:
    """Return a note on the varying columns that a mixture left out or merged, if there are any."""
    numeric, categorical = (np.flatnonzero(schema.is_categorical == kind) for kind in (False, True))
    sources = np.append(categorical, numeric[space.flags.columns])
    varies = [*numeric[total.deviation()[0] > 0], *categorical[np.array(schema.n_levels, int) > 1]]
    sets = [sources[category.sources] for category in space.categories]
    unused = np.setdiff1d(varies, np.concatenate([numeric[space.scaling.columns], *sets]))
    notes = [
        f"{listing([names[j] for j in np.sort(dummies)])} are dummies, and count as one column."
        for dummies in sets
        if len(dummies) > 1
    ]
    if len(unused):
        listed = listing([names[j] for j in unused])
        notes.append(f"Left out, as they add nothing to other columns: {listed}.")
    return notes


def unassigned_weight(total: float, sizes: Array) -> float:
    """Return the weight that is in no segment; exactly 0 where it is only rounding."""
    rest = total - sizes.sum()
    return float(rest) if rest > 1e-9 * total else 0.0


def sizes_table(
    sizes: Array, unassigned: float = 0.0, more: dict[str, Array] | None = None
) -> Table:
    """Return the weight and share of each segment, and of the unassigned rows if there are any."""
    segments = np.arange(len(sizes))
    if unassigned > 0:
        segments, sizes = np.append(segments, -1), np.append(sizes, unassigned)
    columns = {"Segment": segments, "Size": sizes, "Share, %": 100 * sizes / sizes.sum()}
    return Table(
        "Segment sizes", columns | (more or {}), note="-1 is unassigned." if unassigned > 0 else ""
    )


def centers_table(title: str, centers: Array, features: Sequence[str]) -> Table:
    """Return centres in input units, one variable to a row."""
    headers = segment_names(len(centers))
    matrix = centers[: len(headers)].T
    return Table.of_matrix(title, "Variable", features, headers, matrix, _shown_note(len(centers)))


def distances_table(centers: Array, metric: Metric) -> Table:
    """Return the distances between centres."""
    headers = segment_names(len(centers))
    matrix = distance_matrix(centers[: len(headers)], None, metric)
    title, rows = "Distances between centres", np.arange(len(headers))
    return Table.of_matrix(title, "Segment", rows, headers, matrix, _shown_note(len(centers)))


def anova_table(groups: Moments, features: Sequence[str]) -> Table:
    """Return an analysis of variance for each variable, from groups that weigh in cases."""
    result = anova(groups)
    between, within = result.mean_squares
    return Table(
        "ANOVA (descriptive)",
        {
            "Variable": features,
            "Cluster mean square": between,
            "Cluster df": result.df_between,
            "Error mean square": within,
            "Error df": result.df_within,
            "F": result.test.statistic,
            PVALUE: result.test.pvalue,
        },
        note="The clusters were chosen to differ on these variables, so F ranks the variables "
        "but does not show that the clusters are real.",
    )


def schedule_table(tree: Array, linkage: str, leaves: str) -> Table:
    """Return the agglomeration schedule; `leaves` says what the numbered cases are."""
    sides = np.sort(first_leaves(tree)[children(tree)], axis=1) + 1
    coefficient = choice.coefficients(tree, linkage)
    changes = choice.percentage_changes(coefficient)[: len(tree)]
    meaning = "within-cluster sum of squares" if linkage == "ward" else "height of the merge"
    return Table(
        "Agglomeration schedule",
        {
            "Stage": np.arange(1, len(tree) + 1),
            "Cluster 1": sides[:, 0],
            "Cluster 2": sides[:, 1],
            "Clusters left": np.arange(len(tree), 0, -1),
            "Coefficient": coefficient,
            "Change to next, %": np.where(coefficient > 0, changes, np.nan),
        },
        note=f"A cluster is named after the first of its {leaves}, counting from 1. The "
        f"coefficient is the {meaning}.",
    )


def criterion_table(chosen: choice.Choice) -> Table:
    """Return the criterion for each candidate number of clusters."""
    columns = {"Clusters": chosen.candidates, choice.CRITERIA[chosen.criterion]: chosen.values}
    if chosen.usefulness is not None:
        columns["Usefulness"] = np.where(chosen.candidates > 1, chosen.usefulness, np.nan)
    return Table(
        "Number of clusters",
        columns | {"Chosen": np.where(chosen.candidates == chosen.n_clusters, "*", "")},
        note=_CRITERION_NOTES.get(chosen.criterion, "The highest value is chosen."),
    )


def frequencies_table(groups: Moments, names: Sequence[str], categories: list[list[Any]]) -> Table:
    """Return the share of each level within each segment, and within all of them."""
    headers = [*segment_names(len(groups)), "All"]
    counts = np.vstack([groups.counts[: len(headers) - 1], groups.counts.sum(axis=0)])
    n_levels = tuple(map(len, categories))
    shares = np.hstack(level_percentages(counts, n_levels)).round(9)  # 1e-40 is none
    keys = [
        ("Variable", np.repeat(np.array(names, dtype=object), n_levels)),
        ("Level", np.array([level for levels in categories for level in levels], dtype=object)),
    ]
    columns = [*keys, *zip(headers, shares, strict=True)]
    return Table("Category frequencies, %", columns, n_keys=2, note=_shown_note(len(groups)))


def profile_tables(
    groups: Moments, names: Sequence[str], schema: Schema, *, ddof: int
) -> tuple[Table | None, Table | None, Table | None]:
    """Return means, deviations and frequencies; None where there is no column of the kind."""
    numeric, categorical = (
        [name for name, kind in zip(names, schema.is_categorical, strict=True) if kind == wanted]
        for wanted in (False, True)
    )
    frequencies = frequencies_table(groups, categorical, schema.categories) if categorical else None
    if not numeric:
        return None, None, frequencies
    means, deviations = np.where(groups.present > 0, [groups.mean, groups.deviation(ddof)], np.nan)
    return (
        centers_table("Centroids", denoised(means, np.nan_to_num(deviations)), numeric),
        centers_table("Standard deviations", deviations, numeric),
        frequencies,
    )
