"""The tables and notes of a fitted `HierarchicalClustering`."""

from typing import Any

import numpy as np

from sklearn_segment._kernel.moments import Moments
from sklearn_segment._tables import Summary
from sklearn_segment.cluster import _tables


def _with_counts(groups: Moments, n_numbers: int) -> Moments:
    """Turn the indicator columns that follow the numbers back into counts of levels."""
    return Moments(
        groups.weight,
        groups.present[:, :n_numbers],
        groups.mean[:, :n_numbers],
        groups.squares[:, :n_numbers],
        (groups.mean * groups.present)[:, n_numbers:],
    )


def summarise(model: Any) -> Summary:
    """Return the whole report."""
    tables = model._tree_tables() | {"sizes": _tables.sizes_table(model.cluster_sizes_)}
    names, schema = np.array(model._feature_names(), dtype=object), model._schema
    categorical = schema.is_categorical if schema else np.zeros(len(names), bool)
    numeric = list(names[~categorical])
    groups = _with_counts(model._groups, len(numeric))
    if numeric and not model._is_matrix:
        tables["centers"] = _tables.centers_table("Segment means", groups.mean, numeric)
        tables["center_distances"] = _tables.distances_table(model._centers, model._metric)
        tables["anova"] = _tables.anova_table(groups.scaled(model._cases), numeric)
    if categorical.any():
        tables["frequencies"] = _tables.frequencies_table(
            groups, list(names[categorical]), schema.categories
        )
    headline = _tables.headline(model.n_clusters_, len(model.labels_), model._groups_apart)
    linkage, metric = model._settings["linkage"], model._settings["metric"]
    note = f"The tree is by {linkage} linkage on {metric} distances."
    return Summary("Hierarchical clustering", tables, [headline, note])
