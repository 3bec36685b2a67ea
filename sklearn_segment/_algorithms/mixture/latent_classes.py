"""Latent classes by plain maximum likelihood, from many random starts."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from sklearn_segment import _progress
from sklearn_segment._algorithms.mixture.centres import around_centres
from sklearn_segment._algorithms.mixture.columns import learn_space
from sklearn_segment._algorithms.mixture.em import fit_mixtures
from sklearn_segment._algorithms.mixture.maximise import LEAST_VARIANCE, Problem
from sklearn_segment._algorithms.restarts import Restarts
from sklearn_segment._algorithms.sample import distinct_rows, sample_rows
from sklearn_segment._kernel.moments import Moments, group_moments
from sklearn_segment._kernel.rows import Rows, Source
from sklearn_segment._kernel.threads import map_threads, reduce_threads, threads_for
from sklearn_segment._model.mixture import Family, Fit
from sklearn_segment._model.mixture_rule import MixtureRule, has_any_cell
from sklearn_segment._model.space import Space, coordinates
from sklearn_segment._selection.criteria import penalty
from sklearn_segment._selection.resolution import steps
from sklearn_segment._typing import Array

# Every start is run to the first tolerance, the best of each count to the second, and the chosen
# one to the given `tol`.
_SCREENING_TOL, _COMPARING_TOL = 1e-7, 1e-10
_BLUR = 0.25  # what a blurred start keeps of its centres' distances from the mean
_SAME_FIT = 0.1  # starts whose log-likelihoods differ by less have found the same solution


@dataclass(frozen=True)
class ClassTable:
    """The best fit of each count. G² and X² are NaN unless all cells are categories and present.

    `n_cases` is the number of cases behind it, and `is_sampled` whether they are a sample.
    """

    counts: Array
    log_likelihood: Array
    n_parameters: Array
    entropy: Array
    smallest: Array
    n_best: Array
    is_degenerate: Array
    g_squared: Array
    chi_squared: Array
    df: Array
    n_cases: float
    is_sampled: bool

    def criterion(self, name: str) -> Array:
        """Return the BIC or AIC of each count."""
        return -2 * self.log_likelihood + penalty(name, self.n_cases) * self.n_parameters


@dataclass(frozen=True)
class Posteriors:
    """Sums over rows of their class probabilities: a summary that merges.

    Attributes
    ----------
    classes : Moments
        Of all rows in each class, each weighted by its probability.
    assigned : ndarray of shape (n_classes, n_classes)
        The probabilities of the rows that are assigned to each class, added up.
    entropy : float
    """

    classes: Moments
    assigned: Array
    entropy: float

    @classmethod
    def of(cls, rule: MixtureRule, rows: Rows) -> "Posteriors":
        """Summarise some rows under a rule."""

        def of_block(block: slice) -> "Posteriors":
            part = rows[block]
            member = rule.probabilities(part).T
            weighted = member * part.weights
            each = [vars(group_moments(part.weighted(weight))).values() for weight in weighted]
            modal = member.argmax(axis=0) == np.arange(len(rule))[:, None]
            classes = Moments(*map(np.concatenate, zip(*each, strict=True)))
            return cls(
                classes, modal @ weighted.T, float(special.entr(member).sum(0) @ part.weights)
            )

        return reduce_threads(of_block, cls.merge, rows.blocks(32 * len(rule)))

    def merge(self, other: "Posteriors") -> "Posteriors":
        """Return the summary of both sets of rows."""
        classes = self.classes.merge(other.classes)
        return Posteriors(classes, self.assigned + other.assigned, self.entropy + other.entropy)

    def __getitem__(self, order: Array) -> "Posteriors":
        return Posteriors(self.classes[order], self.assigned[order][:, order], self.entropy)

    @property
    def classification_error(self) -> float:
        """The share of rows that are expected to belong to another class than their likeliest."""
        return float(max(1 - self.assigned.trace() / self.assigned.sum(), 0.0))


def relative_entropy(entropy: float, total: float, count: int) -> float:
    """Return 1 less the mean entropy of the rows' probabilities over its greatest value."""
    return float(1 - entropy / (total * np.log(count))) if count > 1 else np.nan


@dataclass(frozen=True)
class LatentClasses:
    """The chosen model, with its log-likelihood in input units, and what it was chosen from."""

    rule: MixtureRule
    fit: Fit
    posteriors: Posteriors
    table: ClassTable
    sample: Rows


def _weighed(cases: float, rows: Rows) -> Rows:
    """Return the rows with weights in cases, and none on those that are empty."""
    return rows.weighted(rows.weights * has_any_cell(rows) * cases)


@dataclass(frozen=True)
class MaximumLikelihood:
    """The settings of a run. `counts` are those to choose from, and `compared` those to fit."""

    family: Family
    criterion: str
    counts: range
    compared: range
    n_init: int
    max_iter: int
    tol: float
    max_samples: int
    seed: int

    def solve(self, source: Source, n_levels: tuple[int, ...], cases: float) -> LatentClasses:
        """Choose the count on the distinct rows or a sample, and fit it to all rows."""
        with _progress.stage("reduce rows"):
            source = source.map(partial(_weighed, cases))
            total, most = source.reduce(group_moments, Moments.merge), self.max_samples
            if not total.weight[0] > 0:
                raise ValueError("Every cell of X is missing.")
            sample, is_whole = sample_rows(
                source, total, n_levels, size=most, limit=most, seed=self.seed
            )
            share = 1.0 if is_whole else min(1.0, most / total.weight[0])
            searched = sample.weighted(sample.weights * share)
            space = learn_space(searched, tame=False)
            problem = _problem(space.apply(searched))
        family = self.family if len(problem.floor) > 1 else replace(self.family, kind="diagonal")
        log_unit = -np.log(space.scaling.deviation)
        with _progress.stage("fit classes"), threads_for(len(sample)):
            fits, n_best = self._best_fits(problem, family)
            table = _table(problem, fits, n_best, log_unit, not is_whole)
            fit = fits[self._choose(table, space)]
        with _progress.stage("fit all rows"):
            rows = problem.source
            assert isinstance(rows, Rows)
            if not is_whole:
                scaled = source.map(space.apply)
                total = scaled.reduce(group_moments, Moments.merge)
                problem = replace(problem, source=scaled, total=total)
            [fit] = self._continued(problem, rows, [fit], self.tol)
            rule = MixtureRule(space, fit.mixture, None, log_unit, False)
            rows_seen = sample if is_whole else source
            posteriors = rows_seen.reduce(partial(Posteriors.of, rule), Posteriors.merge)
        in_input_units = fit.log_likelihood + float(problem.total.present[0] @ log_unit)
        fit = fit._replace(log_likelihood=in_input_units)
        return LatentClasses(rule, fit, posteriors, table, sample.weighted(sample.weights / cases))

    def _best_fits(self, problem: Problem, family: Family) -> tuple[list[Fit], list[int]]:
        """Return the best fit of each count that the rows can fill, and the starts at it."""
        rows = problem.source
        assert isinstance(rows, Rows)
        restarts = Restarts(coordinates(rows), rows.weights)
        counts = sorted({min(count, len(rows)) for count in self.compared})

        def screen(count: int) -> list[Fit]:
            rng = np.random.default_rng([self.seed, count])
            seeds = restarts.spread_seeds(self.n_init if count > 1 else 1, count, rng)
            centres, squares = restarts.run(seeds, max_iter=1, tol=0.0)
            # Every other start is blurred towards the mean, to reach optima that k-means does not.
            centres[1::2] = restarts.origin + _BLUR * (centres[1::2] - restarts.origin)
            squares[1::2] = restarts.unit**2
            starts = [around_centres(*start, rows) for start in zip(centres, squares, strict=True)]
            tol = max(self.tol, _SCREENING_TOL)
            return fit_mixtures(problem, family, rows, starts, tol=tol, max_iter=self.max_iter)

        screened, n_best = [], []
        for fits in map_threads(screen, counts[::-1])[::-1]:
            best = max(fits, key=lambda f: (not _is_degenerate(f, problem), f.log_likelihood))
            screened.append(best)
            same = sum(abs(fit.log_likelihood - best.log_likelihood) < _SAME_FIT for fit in fits)
            n_best.append(same if len(fits) > 1 else self.n_init)
        return self._continued(problem, rows, screened, max(self.tol, _COMPARING_TOL)), n_best

    def _continued(self, problem: Problem, rows: Rows, fits: list[Fit], tol: float) -> list[Fit]:
        """Return fits to the `problem` that go on from some fits to `rows`."""
        starts, family = [fit.mixture for fit in fits], fits[0].family
        found = fit_mixtures(problem, family, rows, starts, tol=tol, max_iter=self.max_iter)
        pairs = zip(fits, found, strict=True)
        return [fit._replace(n_iter=first.n_iter + fit.n_iter) for first, fit in pairs]

    def _choose(self, table: ClassTable, space: Space) -> int:
        """Return the row of the table with the lowest criterion; a degenerate one if it must."""
        low, high = space.counts_between(self.counts.start, self.counts.stop - 1)
        allowed = (table.counts >= min(low, table.counts[-1])) & (table.counts <= high)
        return int(np.lexsort([table.criterion(self.criterion), table.is_degenerate, ~allowed])[0])


def _problem(scaled: Rows) -> Problem:
    """Return the problem in which no rounded value can be more than certain."""
    floor = steps(scaled.numbers, scaled.weights, heaps=False) ** 2 / (2 * np.pi)
    return Problem.of(scaled, np.maximum(floor, LEAST_VARIANCE))


def _is_degenerate(fit: Fit, problem: Problem) -> bool:
    """Return whether a class has too few cases for a covariance of its own.

    Such a class can shrink onto a few rows, for a high likelihood that means nothing.
    """
    n_numbers = len(problem.floor)
    if fit.family.shared or not n_numbers or len(fit.mixture) == 1:
        return False
    needed = 2 * (2 if fit.family.is_diagonal else n_numbers + 1)
    return bool(np.exp(fit.mixture.log_share.min()) * problem.n_cases < needed)


def _table(
    problem: Problem, fits: list[Fit], n_best: list[int], log_unit: Array, is_sampled: bool
) -> ClassTable:
    rows, n = problem.source, problem.n_cases
    assert isinstance(rows, Rows)
    log_likelihood = np.array([fit.log_likelihood for fit in fits])
    n_parameters = np.array([fit.n_parameters for fit in fits])
    entropy, g_squared, chi_squared, df = np.full((4, len(fits)), np.nan)
    is_table = not (is_sampled or len(log_unit) or np.any(rows.codes < 0)) and bool(rows.n_levels)
    patterns = distinct_rows(rows)[0] if is_table else rows
    for i, fit in enumerate(fits):
        scores = fit.mixture.scores(patterns)
        doubt = special.entr(special.softmax(scores, axis=0)).sum(axis=0) @ patterns.weights
        entropy[i] = relative_entropy(doubt, n, len(fit.mixture))
        if is_table:
            seen = patterns.weights
            log_ratio = np.log(seen / n) - special.logsumexp(scores, axis=0)
            g_squared[i] = 2 * seen @ log_ratio
            chi_squared[i] = seen @ np.exp(np.minimum(log_ratio, 600)) - n
            df[i] = np.prod(rows.n_levels, dtype=float) - 1 - fit.n_parameters
    return ClassTable(
        counts=np.array([len(fit.mixture) for fit in fits]),
        log_likelihood=log_likelihood + problem.total.present[0] @ log_unit,
        n_parameters=n_parameters,
        entropy=entropy,
        smallest=np.exp([fit.mixture.log_share.min() for fit in fits]),
        n_best=np.array(n_best),
        is_degenerate=np.array([_is_degenerate(fit, problem) for fit in fits]),
        g_squared=g_squared,
        chi_squared=chi_squared,
        df=df,
        n_cases=n,
        is_sampled=is_sampled,
    )
