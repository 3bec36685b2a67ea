"""The tables and notes of a fitted `LatentClassAnalysis`."""

from typing import Any

import numpy as np

from sklearn_segment._algorithms.mixture.latent_classes import ClassTable, Posteriors
from sklearn_segment._algorithms.statistics import chi_square_test, divide
from sklearn_segment._tables import Summary, Table
from sklearn_segment._tables.cells import PVALUE, number
from sklearn_segment.cluster import _tables


def _fit_table(table: ClassTable, chosen: int, n_init: int) -> Table:
    columns = {
        "Classes": table.counts,
        "Log-likelihood": table.log_likelihood,
        "Parameters": table.n_parameters,
        "BIC": table.criterion("bic"),
        "AIC": table.criterion("aic"),
        "Entropy": table.entropy,
        "Smallest class, %": 100 * table.smallest,
        "Starts at best": table.n_best,
    }
    notes = [
        f"If few of the {n_init} starts reached the best fit, a better one may exist: raise n_init."
    ]
    if not np.isnan(table.df).all():
        # With fewer cases than patterns of answers, G² is far from its chi-square distribution.
        is_sparse = table.df + table.n_parameters >= table.n_cases
        pvalue = chi_square_test(table.g_squared, np.where(is_sparse, 0, table.df)).pvalue
        columns |= {"G²": table.g_squared, "X²": table.chi_squared, "df": table.df, PVALUE: pvalue}
        notes.append("G² has a p-value only if there are more cases than possible patterns.")
    if table.is_degenerate.any():
        counts = ", ".join(map(str, table.counts[table.is_degenerate]))
        notes.append(f"With {counts} classes, one has too few rows for its own covariance.")
    if table.is_sampled:
        notes.append(f"The figures are those of a sample of {table.n_cases:,.0f} cases.")
    columns["Chosen"] = np.where(table.counts == chosen, "*", "")
    return Table("Model fit", columns, note=" ".join(notes))


def _classification_table(posteriors: Posteriors) -> Table:
    headers = _tables.segment_names(len(posteriors.assigned))
    means = divide(posteriors.assigned, posteriors.assigned.sum(axis=1, keepdims=True))
    return Table.of_matrix(
        "Mean probability of each class",
        "Assigned to",
        np.arange(len(headers)),
        headers,
        means[: len(headers), : len(headers)].round(6),
        f"The classification error is {posteriors.classification_error:.1%}: so many rows are "
        "expected to belong to another class than their most probable one.",
    )


def summarise(model: Any) -> Summary:
    """Return the whole report."""
    settings, table, count = model._settings, model._table_of_counts, model.n_clusters_
    unassigned = _tables.unassigned_weight(model._weights.total, model.cluster_sizes_)
    shares = np.append(100 * model.weights_, [np.nan] * (unassigned > 0))
    tables = {
        "fit": _fit_table(table, count, settings["n_init"]),
        "sizes": _tables.sizes_table(model.cluster_sizes_, unassigned, {"Model share, %": shares}),
    }
    names, classes = model._feature_names(), model._posteriors.classes
    centers, deviations, levels = _tables.profile_tables(classes, names, model._schema, ddof=0)
    profiles = {"means": centers, "deviations": deviations, "probabilities": levels}
    tables |= {name: profile for name, profile in profiles.items() if profile is not None}
    tables["classification"] = _classification_table(model._posteriors)
    notes = [
        _tables.headline(count, model._weights.n_rows, model._groups_apart),
        f"The log-likelihood is {number(model.log_likelihood_)}, with {model.n_parameters_} "
        "parameters. Profiles weigh every row by its probability of the class.",
        *_tables.redundancy_notes(model._rule.space, model._schema, names, model._groups.total()),
    ]
    if settings["n_clusters"] == "auto":
        name, values = settings["criterion"].upper(), table.criterion(settings["criterion"])
        if (lowest := table.counts[values.argmin()]) < settings["min_clusters"]:
            notes.append(f"{name} prefers {lowest} class(es), which min_clusters does not allow.")
        elif count == settings["max_clusters"]:
            notes.append(f"{name} is still falling at max_clusters={count}.")
    if unassigned > 0:
        notes.append("Rows with no cell present are unassigned (-1).")
    return Summary("Latent class analysis", tables, notes)
