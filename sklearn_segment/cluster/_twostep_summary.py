"""The tables and notes of a fitted `TwoStepBIRCH`."""

from typing import Any

import numpy as np

from sklearn_segment._algorithms.statistics import divide
from sklearn_segment._algorithms.twostep.spss import AutoTable
from sklearn_segment._model.mixture_rule import MixtureRule
from sklearn_segment._selection.mixtures import CountTable
from sklearn_segment._tables import Summary, Table
from sklearn_segment._tables.cells import denoised
from sklearn_segment.cluster import _tables

_FAIR, _GOOD = 0.2, 0.5


_REASONS = {
    "parted": "Valleys part all of its segments.",
    "overlapping": "Its segments overlap, and account for how the columns go together.",
    "cloud": "Here it finds little more than the shape of single columns. So the rows were cut by "
    "k-means, into the count that the two-stage method finds most useful.",
}


def _spss_table(table: AutoTable, criterion: str, chosen: int) -> Table:
    change = np.append(np.nan, np.diff(table.criterion))
    first = change[1] if len(change) > 1 else np.nan
    columns = {
        "Clusters": table.counts,
        criterion: table.criterion,
        "Change": change,
        "Ratio of changes": divide(change * np.sign(first), abs(first)),
        "Ratio of distances": np.nan_to_num(table.distance_ratios, nan=np.nan, posinf=np.nan),
        "Chosen": np.where(table.counts == chosen, "*", ""),
    }
    note = "SPSS's rule bounds the count by the changes, then takes the largest ratio of distances."
    return Table("Auto-clustering", columns, note=note)


def _refined_table(table: CountTable, criterion: str, chosen: int) -> Table:
    columns = {
        "Clusters": table.counts,
        "Covariance": table.families,
        criterion: table.criterion,
        "Smallest, %": 100 * table.smallest,
        "Separation": table.separation,
        "Fit": table.fit,
        "Agreement": table.agreement,
        "Clarity": table.clarity,
        "Score": table.fit + table.agreement + table.clarity,
        "Chosen": np.where(table.counts == chosen, "*", ""),
    }
    note = (
        "Each row is the best mixture of its count. Separation is the valley test of its closest "
        "segments; 1 or more is parted. The score adds the share of the best gain in "
        f"{criterion}, agreement with the other mixtures, and a reward for parted segments or a "
        "charge for a small one. A mixture with components too small to be segments competes "
        "under the count that is left, so a count can have no score. The highest score wins, but "
        "of the parted counts only the largest that adds to the fit, and a clearly parted count "
        "beats one that only follows the shape of single columns. "
    )
    reason = _REASONS.get(table.reason, "") if chosen > 1 else "No division beats one population."
    return Table("Auto-clustering", columns, note=note + reason if table.reason else "")


def _notes(model: Any, unassigned: float) -> list[str]:
    settings, count = model._settings, model.n_clusters_
    method, is_auto = settings["method"], settings["n_clusters"] == "auto"
    notes = [_tables.headline(count, model._weights.n_rows, model._groups_apart)]
    fewest = settings["min_clusters" if is_auto else "n_clusters"]
    if fewest != "auto" and count < fewest:
        notes.append(f"The rows do not fill the {fewest} segments that were asked for.")
    elif count == 1 < len(model.candidate_n_clusters_) and is_auto:
        notes.append("Set min_clusters=2 or more if you need a partition anyway.")
    notes.append(f"The segments were found by the {method!r} method.")
    if isinstance(model._rule, MixtureRule):
        names, total = model._feature_names(), model._groups.total()
        notes += _tables.redundancy_notes(model._rule.space, model._schema, names, total)
    if unassigned > 0:
        missing = "a missing cell" if method == "spss" else "no cell present"
        outliers = ", and outliers," if settings["outlier_fraction"] else ""
        notes.append(f"Rows with {missing}{outliers} are unassigned (-1).")
    if model._is_estimated:
        basis = "pre-clusters" if model._pre.sample is None else "rows that were kept"
        notes.append(f"Sizes and profiles are estimated from the {basis}.")
    return notes


def summarise(model: Any) -> Summary:
    """Return the whole report."""
    names = np.array(model._feature_names(), dtype=object)
    unassigned = _tables.unassigned_weight(model._profiled_weight, model.cluster_sizes_)
    table, criterion = model._auto_table, model._settings["criterion"].upper()
    write: Any = _spss_table if isinstance(table, AutoTable) else _refined_table
    tables = {
        "auto_clustering": write(table, criterion, model.n_clusters_),
        "sizes": _tables.sizes_table(model.cluster_sizes_, unassigned),
    }
    groups = model._groups.scaled(model._cases)
    found = _tables.profile_tables(groups, list(names), model._schema, ddof=1)
    profiles = zip(("centers", "deviations", "frequencies"), found, strict=True)
    tables |= {name: profile for name, profile in profiles if profile is not None}
    order, segments = np.argsort(-model.feature_importances_, kind="stable"), model.n_clusters_
    headers = ["Overall", *_tables.segment_names(segments)]
    importance = np.vstack([model.feature_importances_, model.cluster_importances_])[: len(headers)]
    tables["importance"] = Table.of_matrix(
        "Predictor importance",
        "Variable",
        names[order],
        headers,
        denoised(importance.T[order]),
        "Minus log p of each variable's test, over the largest in the column. The p-values are "
        "scores and not tests, because the segments came from these variables.",
    )
    value = model.silhouette_
    band = "good" if value > _GOOD else "fair" if value >= _FAIR else "poor"
    tables["quality"] = Table(
        "Cohesion and separation",
        {"Silhouette": [value], "Quality": [band if segments > 1 else "one segment"]},
        n_keys=0,
    )
    return Summary("TwoStep clustering", tables, _notes(model, unassigned))
