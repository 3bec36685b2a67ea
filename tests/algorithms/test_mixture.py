"""The mixture engine against plain EM, written row by row with SciPy's densities."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from sklearn.decomposition import FactorAnalysis

from sklearn_segment._algorithms.mixture.covariance import floored
from sklearn_segment._algorithms.mixture.em import fit_mixtures
from sklearn_segment._algorithms.mixture.maximise import Problem
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._model.mixture import Family, Mixture
from sklearn_segment._model.mixture_rule import OneFactor

LEVELS = (3, 2)
FAMILIES = [Family(kind, shared) for kind in ("diagonal", "full") for shared in (True, False)]
FACTORS = [Family("factor", shared, 1) for shared in (True, False)]


def table(seed, gaps, n=90, p=3):
    """Return weighted rows of two overlapping groups, and those groups."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    numbers = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) + 3 * np.outer(y, (-1) ** np.r_[:p])
    codes = np.column_stack([(y + rng.integers(2, size=n)), y == (rng.random(n) < 0.7)])
    numbers[rng.random(numbers.shape) < gaps] = np.nan
    codes[rng.random(codes.shape) < gaps] = -1
    return Rows(numbers, codes, LEVELS, rng.uniform(0.5, 2, n)), y


def matrices(mixture):
    found = mixture.covariance
    found = found if found.ndim == 3 else np.array([np.diag(row) for row in found])
    return np.broadcast_to(found, (len(mixture), *found.shape[1:]))


def plain_scores(mixture, rows):
    scores = np.tile(mixture.log_share[:, None], len(rows))
    for i, (x, codes) in enumerate(zip(rows.numbers, rows.codes, strict=True)):
        seen = ~np.isnan(x)
        for k, (mean, matrix) in enumerate(zip(mixture.means, matrices(mixture), strict=True)):
            if seen.any():
                scores[k, i] += stats.multivariate_normal.logpdf(
                    x[seen], mean[seen], matrix[np.ix_(seen, seen)]
                )
            for start, code in zip((0, LEVELS[0]), codes, strict=True):
                scores[k, i] += mixture.log_levels[k, start + code] if code >= 0 else 0
    return scores


def plain_step(mixture, rows, family):
    """One step of EM with missing cells, as in Little and Rubin's section 11.2."""
    member = special.softmax(plain_scores(mixture, rows), axis=0) * rows.weights
    means, scatters, levels = [], [], []
    for weight, mean, matrix in zip(member, mixture.means, matrices(mixture), strict=True):
        filled, doubt = rows.numbers.copy(), np.zeros(matrix.shape)
        for x, w in zip(filled, weight, strict=True):
            gone = np.isnan(x)
            slopes = matrix[np.ix_(gone, ~gone)] @ np.linalg.inv(matrix[np.ix_(~gone, ~gone)])
            x[gone] = mean[gone] + slopes @ (x - mean)[~gone]
            left = matrix[np.ix_(gone, gone)] - slopes @ matrix[np.ix_(~gone, gone)]
            doubt[np.ix_(gone, gone)] += w * left
        means.append(np.average(filled, axis=0, weights=weight))
        scatters.append(((filled - means[-1]).T * weight) @ (filled - means[-1]) + doubt)
        columns = zip(rows.codes.T, LEVELS, strict=True)
        counts = [np.bincount(codes + 1, weight, n + 1)[1:] for codes, n in columns]
        levels.append(np.concatenate([count / count.sum() for count in counts]))
    sizes = member.sum(axis=1)
    covariance = np.array(scatters) / sizes[:, None, None]
    if family.shared:
        covariance = np.average(covariance, axis=0, weights=sizes)[None]
    if family.is_diagonal:
        covariance = covariance.diagonal(0, 1, 2)
    return Mixture(
        np.log(sizes / sizes.sum()), np.array(means), covariance, np.log(np.add(levels, 1e-300))
    )


def fitted(rows, family, starts, floor=1e-9, prior=0.0, tol=1e-14, max_iter=5000):
    problem = Problem.of(rows, np.full(rows.numbers.shape[1], floor), prior)
    return fit_mixtures(problem, family, rows, starts, tol=tol, max_iter=max_iter)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_the_result_is_a_fixed_point_of_plain_em(family, gaps):
    rows, y = table(0, gaps)
    [fit] = fitted(rows, family, [y])
    again = plain_step(fit.mixture, rows, family)
    assert fit.converged
    assert_allclose(again.means, fit.mixture.means, atol=1e-5)
    assert_allclose(again.covariance, fit.mixture.covariance, atol=1e-5)
    assert_allclose(np.exp(again.log_levels), np.exp(fit.mixture.log_levels), atol=1e-5)
    assert_allclose(again.log_share, fit.mixture.log_share, atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES + FACTORS, ids=str)
@pytest.mark.parametrize("gaps", [0, 0.3])
def test_scores_and_likelihood_are_those_of_the_cells_present(family, gaps):
    rows, y = table(1, gaps, p=4)
    [fit] = fitted(rows, family, [y], tol=1e-8)
    expected = plain_scores(fit.mixture, rows)
    assert_allclose(fit.mixture.scores(rows), expected, atol=1e-9)
    assert fit.log_likelihood == pytest.approx(special.logsumexp(expected, axis=0) @ rows.weights)


@pytest.mark.parametrize("family", FAMILIES + FACTORS, ids=str)
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_starts_side_by_side_and_in_small_blocks_end_as_they_do_alone(family, gaps):
    rows, y = table(2, gaps, n=240, p=4)
    starts = [0 * y, y, 1 - y, np.where(np.nan_to_num(rows.numbers[:, 0]) > 3.5, 2, y)]
    options = {"prior": 3.0, "tol": 1e-10}
    alone = [fitted(rows, family, [start], **options)[0].log_likelihood for start in starts]
    with sklearn.config_context(working_memory=0.1):
        together = [fit.log_likelihood for fit in fitted(rows, family, starts, **options)]
    assert_allclose(together, alone, atol=1e-2)


@pytest.mark.parametrize("n_factors", [1, 2])
def test_one_component_with_factors_is_scikit_learns_factor_analysis(n_factors):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2)) @ [[1, 1, 1, 1, 1, 0, 0], [0, 0, 1, -1, 1, 1, 1]] + rng.normal(
        size=(500, 7)
    )
    [fit] = fitted(Rows.of(X), Family("factor", True, n_factors), [np.zeros(500, int)])
    peer = FactorAnalysis(n_factors, tol=1e-7, max_iter=10_000, svd_method="lapack").fit(X)
    assert_allclose(fit.mixture.covariance[0], peer.get_covariance(), atol=1e-3)
    assert fit.log_likelihood == pytest.approx(500 * peer.score(X))
    assert fit.n_parameters == 7 + 7 + 7 * n_factors - (n_factors - 1)


def test_groups_that_are_tight_beside_their_distance_keep_their_variance():
    rng, y = np.random.default_rng(0), np.arange(600) % 3
    X = (y - 1 + 1e-4 * rng.normal(size=600))[:, None]
    for family in FAMILIES[:2]:
        [fit] = fitted(Rows.of(X), family, [y], floor=1e-12, tol=1e-5)
        assert_allclose(fit.mixture.variances, 1e-8, rtol=0.25)


def test_a_floored_matrix_is_the_most_likely_one_above_the_floor():
    sample, floor = np.array([[1.0, 1.9], [1.9, 3.7]]), np.array([0.1, 0.3])

    def above(root):
        return np.diag(floor) + root.reshape(2, 2) @ root.reshape(2, 2).T

    def misfit(root):
        return np.linalg.slogdet(above(root))[1] + np.trace(np.linalg.solve(above(root), sample))

    best = optimize.minimize(misfit, np.eye(2).ravel(), tol=1e-12).x
    assert_allclose(floored(sample, floor), above(best), atol=1e-5)
    assert floored(sample + np.eye(2), floor).tolist() == (sample + np.eye(2)).tolist()


def test_one_factor_scores_are_those_of_its_covariance():
    rows, rng = table(3, 0.3)[0], np.random.default_rng(0)
    means, loadings, unique = rng.normal(size=(2, 3)), rng.normal(size=(2, 3)), rng.random((2, 3))
    parts = np.log([0.3, 0.7]), means, unique, np.log(rng.random((2, 5)))
    covariance = [np.diag(u) + np.outer(a, a) for u, a in zip(unique, loadings, strict=True)]
    whole = Mixture(parts[0], means, np.array(covariance), parts[3])
    assert_allclose(OneFactor(Mixture(*parts), loadings).scores(rows), plain_scores(whole, rows))


def test_running_out_of_steps_is_reported():
    rows, y = table(0, 0)
    [fit] = fitted(rows, FAMILIES[0], [np.roll(y, 1) * (np.arange(len(y)) > 9)], max_iter=2)
    assert (fit.n_iter, fit.converged) == (2, False)
