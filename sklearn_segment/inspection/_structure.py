"""Whether segments are natural groups, or slices of one cloud."""

import warnings
from typing import Any

import numpy as np
from scipy import special

from sklearn_segment import _progress
from sklearn_segment._algorithms.discriminant.canonical import Pooled
from sklearn_segment._estimator import pipelines
from sklearn_segment._estimator.resampling import run_jobs
from sklearn_segment._input import params
from sklearn_segment._input.mixed import MixedTable, Schema
from sklearn_segment._input.weights import WeightTotals
from sklearn_segment._kernel.moments import divide_or_zero, group_moments, label_totals
from sklearn_segment._kernel.rows import Rows, with_indicators
from sklearn_segment._kernel.scatter import group_scatter
from sklearn_segment._selection.resolution import SCALE_POINTS
from sklearn_segment._tables import Summary, Table
from sklearn_segment._tables.cells import PVALUE
from sklearn_segment._tables.words import STABLE
from sklearn_segment._typing import Array, Data
from sklearn_segment.inspection._study import Study, check_has_weights, standard_scores
from sklearn_segment.inspection._verdict import MOST_REFITS, Verdict, sample_size, verdict_of

_RIDGE = 0.05  # keeps a split on one category, which is perfect, from outweighing all else


class Structure(Summary):
    """The result of `structure_test`, with the table "test".

    Attributes
    ----------
    verdict : {"natural", "reproducible", "arbitrary"}
        It follows from `n_groups` and `agreement`.
    n_groups : int
        How many groups of segments are parted by a valley of low density.
    agreement : float
        The segments' mean Jaccard overlap with refits to resamples, weighted by their sizes.
    statistic : float
        How far the segments stand apart: minus the logarithm of Wilks' lambda.
    null_statistics : ndarray of shape (n_resamples,)
        The same for tables with no clusters. A report draws none, and then `statistic` and
        `pvalue` are NaN.
    pvalue : float
        The share of those, and of the table itself, that reach `statistic`.
    """

    def __init__(
        self,
        verdict: Verdict,
        statistic: float = np.nan,
        null: Array | None = None,
        weights: str = "",
    ) -> None:
        self.verdict, self.n_groups, self.agreement = verdict.word, verdict.n_groups, verdict.match
        self.statistic, self.null_statistics, self.pvalue = statistic, np.empty(0), np.nan
        columns = {"Groups parted by a valley": self.n_groups, "Match with refits": self.agreement}
        note = (
            "Natural segments are parted by a valley. Others are reproducible if their match with "
            f"refits, here {len(verdict.rand)}, is {STABLE} or more."
        )
        if null is not None:
            self.null_statistics = null
            self.pvalue = float((1 + np.sum(null >= statistic)) / (1 + len(null)))
            columns |= {"Separation": statistic, "Without clusters": null.mean()}
            columns[PVALUE] = self.pvalue
            note += (
                f" Separation is minus log Wilks' lambda, against {len(null)} tables with the same "
                "covariance and no clusters. It has no part in the verdict: skew alone can raise "
                "it, and tables of yes-or-no answers divide sharply even without clusters."
            )
        row = {header: [value] for header, value in columns.items()}
        tables = {"test": Table("Test of structure", row, n_keys=0, note=note)}
        super().__init__("Structure of the segments", tables, [verdict.sentence], weights)


def _separation(Z: Array, labels: Array, weight: Array | None) -> float:
    """Return minus log Wilks' lambda of the assigned rows, with a ridge."""
    rows = Rows.of(Z, weight)[labels >= 0]
    segments, codes = np.unique(labels[labels >= 0], return_inverse=True)
    if len(segments) < 2:
        return 0.0
    groups = group_scatter(rows, codes, len(segments))
    gaps = Pooled.of(groups, None).gaps * np.sqrt(groups.weight)[:, None]
    within = groups.scatter.sum(axis=0)
    scale = divide_or_zero(1.0, np.sqrt(np.diag(within) + np.sum(gaps**2, axis=0)))
    ridge = max(_RIDGE, len(scale) / len(rows)) * np.eye(len(scale))
    gaps *= scale
    between = gaps @ np.linalg.solve(within * np.outer(scale, scale) + ridge, gaps.T)
    return float(np.linalg.slogdet(np.eye(len(gaps)) + between)[1])


def _cuts(sizes: Array) -> Array:
    """Return the points that cut a standard normal into parts of these relative sizes."""
    return special.ndtri(divide_or_zero(np.cumsum(sizes)[:-1], sizes.sum()).clip(1e-9, 1 - 1e-9))


def _correlation_kept(values: Array, sizes: Array) -> float:
    """Return the correlation of a normal with itself cut into these ascending values."""
    if np.count_nonzero(sizes) < 2:
        return 1.0
    variance = np.average((values - np.average(values, weights=sizes)) ** 2, weights=sizes)
    covariance = np.diff(values) @ np.exp(-0.5 * _cuts(sizes) ** 2) / np.sqrt(2 * np.pi)
    return float(covariance / np.sqrt(variance))


class _Cloud:
    """Draws tables like the given one, but from a single normal distribution.

    A categorical column is a normal one cut at its levels' shares, with the levels ordered along
    the table's main axis. So it keeps that much of its association with the rest. Flags and
    ratings are cut likewise, as their steps alone would make slices look like groups.
    """

    def __init__(self, study: Study) -> None:
        table = MixedTable.of(study.seen)
        declared = pipelines.categorical_columns(study.final, study.seen)
        schema = Schema.learn(table, declared, study.weight)
        rows = schema.encode(table, study.weight, fitting=True)
        total, weight = group_moments(rows), rows.weights / rows.weights.sum()
        self.mean, self.deviation = total.mean[0], total.deviation()[0]
        Z = standard_scores(rows.numbers, rows.sample_weight)
        self.scales, kept = {}, [1.0] * Z.shape[1]
        for j, column in enumerate(rows.numbers.T):
            present = ~np.isnan(column) & (weight > 0)
            values, places = np.unique(column[present], return_inverse=True)
            if 1 < len(values) <= SCALE_POINTS:
                sizes = np.bincount(places, weight[present])
                self.scales[j] = values, _cuts(sizes)
                kept[j] = _correlation_kept(values - values[0], sizes)
        self.cuts, columns = [], [Z]
        if rows.n_levels:
            coded = with_indicators(Rows(Z, rows.codes, rows.n_levels))
            coded -= weight @ coded
            main = coded @ np.linalg.eigh((coded.T * weight) @ coded)[1][:, -1]
            for codes, n_levels in zip(rows.codes.T, rows.n_levels, strict=True):
                sizes, sums = (label_totals(codes, w, n_levels) for w in (weight, weight * main))
                order = np.argsort(divide_or_zero(sums, sizes))
                shares = divide_or_zero(sizes[order], sizes.sum())
                self.cuts.append(_cuts(shares))
                scores = np.zeros(n_levels + 1)
                scores[order] = special.ndtri((np.cumsum(shares) - shares / 2).clip(1e-9, 1 - 1e-9))
                columns.append(scores[codes, None])
                kept.append(_correlation_kept(scores[order], shares))
        latent = standard_scores(np.hstack(columns), weight)
        _, roots, axes = np.linalg.svd(latent * np.sqrt(weight)[:, None], full_matrices=False)
        self.root, self.is_categorical = roots[:, None] * axes, schema.is_categorical
        if min(kept) < 1:
            # Cutting weakens correlations, so the normal needs stronger ones than the table has.
            correlation = (self.root.T @ self.root) / np.outer(kept, kept)
            np.fill_diagonal(correlation, 1)
            variances, axes = np.linalg.eigh(correlation)
            root = np.sqrt(variances.clip(0))[:, None] * axes.T
            self.root = root / np.linalg.norm(root, axis=0)

    def draw(self, n_rows: int, seed: int) -> Array:
        latent = np.random.default_rng(seed).normal(size=(n_rows, len(self.root))) @ self.root
        table, p = np.empty_like(latent), len(self.mean)
        numbers = self.mean + self.deviation * latent[:, :p]
        for j, (values, cuts) in self.scales.items():
            numbers[:, j] = values[np.searchsorted(cuts, latent[:, j])]
        table[:, ~self.is_categorical] = numbers
        for j, cuts, column in zip(
            np.flatnonzero(self.is_categorical).tolist(), self.cuts, latent.T[p:], strict=True
        ):
            table[:, j] = np.searchsorted(cuts, column)
        return table


def _against_clouds(study: Study, seeds: Array, n_jobs: int | None) -> tuple[float, Array]:
    """Return the segments' separation, and that in a table without clusters for each seed."""
    labels, weight = study.labels, study.weight
    if (count := int(np.count_nonzero(study.sizes))) < 2:
        return 0.0, np.zeros(len(seeds))
    cloud, template = _Cloud(study), pipelines.template_of(study.final)
    is_merged = study.segmentation and study.segmentation.is_merged
    fixed = count if is_merged else pipelines.chosen_count(study.final)

    def null_statistic(seed: int) -> float:
        table = cloud.draw(len(labels), seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            model = pipelines.fit_copy(template, table, weight, fixed, seed)
            found = model.labels_ if hasattr(model, "labels_") else model.predict(table)
            return _separation(pipelines.coordinates(model, table)[0], found, weight)

    null = np.array(run_jobs(null_statistic, seeds.tolist(), n_jobs))
    return _separation(study.space[0], labels, weight), null


def structure_test(
    estimator: Any,
    X: Data,
    *,
    n_resamples: int = 39,
    sample_weight: Data = None,
    max_samples: int | str | None = "auto",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Structure:
    """Say whether segments are natural, merely reproducible, or arbitrary.

    Any clusterer cuts a cloud into segments that pass an ANOVA. Natural segments also have a
    valley of low density between them, as the model's `is_natural_` says. Others are reproducible
    if refits to resamples bring them back. The refits go on, from 6 up to 150, while chance could
    still change that. `segmentation_report` gives the same verdict.

    As a further figure, the segments' separation is set against what the same clusterer reaches
    in tables with the covariance of X and no clusters.

    Parameters
    ----------
    estimator : clusterer, Pipeline or Segmentation
        If it is not fitted, a clone is. Its callbacks report the progress.
    X : array-like or frame of shape (n_samples, n_features)
        The rows, before any step of a pipeline.
    n_resamples : int, default=39
        The tables without clusters; at least 19, to reach p = 0.05.
    sample_weight : array-like of shape (n_samples,), default=None
        Case weights, which a model that was fitted with weights needs here too. A clusterer that
        takes none is fitted without them.
    max_samples : int, "auto" or None, default="auto"
        The most rows of a refit. With more, the verdict errs on the cautious side. "auto" is
        5,000, and for the verdict on 250,000 rows or more 25,000.
    n_jobs : int, default=None
        The refits to run at once, through joblib.
    random_state : int, RandomState instance or None, default=0
        Seeds the resamples and the tables.

    Returns
    -------
    structure : Structure
        The verdict, and the figures behind it.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_segment import WardKMeansTwoStage
    >>> from sklearn_segment.inspection import structure_test
    >>> X, _ = make_blobs(150, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> structure_test(WardKMeansTwoStage(), X).verdict
    'natural'
    """
    params.check_integer("n_resamples", n_resamples, 19)
    rng = params.generator_of(random_state)
    study = Study(estimator, X, sample_weight)
    check_has_weights(study.segmentation, study.weight)

    def test() -> Structure:
        verdict = verdict_of(study, None, max_samples, n_jobs, rng)
        part = study.sample(sample_size(max_samples), rng)
        seeds = rng.integers(2**31, size=n_resamples)
        weights = WeightTotals.of_weights(part.weight, part.n_rows).reading("survey")
        return Structure(verdict, *_against_clouds(part, seeds, n_jobs), weights)

    return _progress.reported(estimator, "structure_test", MOST_REFITS + n_resamples, test)
