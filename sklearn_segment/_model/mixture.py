"""A mixture of normal numbers and independent categories."""

import operator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from sklearn_segment._kernel.gaps import LOG_2PI, integrate_gaps
from sklearn_segment._kernel.quadratic import Quadratic, add_levels
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._model import expression as ex
from sklearn_segment._model.elimination import Elimination
from sklearn_segment._model.expression import Expression, brief
from sklearn_segment._records import record
from sklearn_segment._typing import Array


@dataclass(frozen=True)
class Family:
    """How the numbers may vary within a component.

    Attributes
    ----------
    kind : {"diagonal", "factor", "full"}
        Not together, together through `n_factors` common factors, or in any way.
    shared : bool
        Whether all components have the same covariance.
    n_factors : int
    """

    kind: str
    shared: bool
    n_factors: int = 0

    def __str__(self) -> str:
        kind = f"{self.n_factors}-factor" if self.kind == "factor" else self.kind
        return f"{'shared' if self.shared else 'separate'} {kind}"

    @property
    def is_diagonal(self) -> bool:
        """Whether the numbers are independent within a component."""
        return self.kind == "diagonal"

    def size(self, n_numbers: int) -> int:
        """Return the free parameters of one covariance matrix."""
        p, q = n_numbers, self.n_factors
        full = p * (p + 1) // 2
        if self.is_diagonal:
            return p
        return full if self.kind == "full" or q >= p else min(full, p + p * q - q * (q - 1) // 2)

    def n_parameters(self, n_components: int, n_numbers: int, n_free_levels: int) -> int:
        """Return the free parameters of a mixture: shares, means, levels and covariances."""
        n_matrices = 1 if self.shared else n_components
        return (
            n_components * (1 + n_numbers + n_free_levels) - 1 + n_matrices * self.size(n_numbers)
        )


SIMPLEST = Family("diagonal", shared=True)


@record
class Mixture:
    """Components on scaled rows.

    Attributes
    ----------
    log_share : ndarray of shape (n_components,)
    means : ndarray of shape (n_components, n_numbers)
    covariance : ndarray of shape (n_components or 1, n_numbers[, n_numbers])
        Variances or matrices, for each component or one for all.
    log_levels : ndarray of shape (n_components, total number of levels)
    """

    log_share: Array
    means: Array
    covariance: Array
    log_levels: Array

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, index: Array) -> "Mixture":
        covariance = self.covariance if len(self.covariance) == 1 else self.covariance[index]
        return Mixture(self.log_share[index], self.means[index], covariance, self.log_levels[index])

    def shifted(self, offsets: Array) -> "Mixture":
        """Return the mixture with something added to each log share. Their sum stays."""
        raised = self.log_share + offsets
        return replace(
            self, log_share=raised - special.logsumexp(raised) + special.logsumexp(self.log_share)
        )

    @property
    def variances(self) -> Array:
        """Each number's variance in each component."""
        own = self.covariance if self.covariance.ndim == 2 else self.covariance.diagonal(0, 1, 2)
        return np.broadcast_to(own, self.means.shape)

    @property
    def quadratic(self) -> Quadratic:
        """The scores, if the numbers are independent."""
        cell = 0.5 * (np.log(self.variances) + LOG_2PI)
        return Quadratic(self.log_share, self.means, 0.5 / self.variances, cell, self.log_levels)

    @cached_property
    def polynomial(self) -> tuple[Array, Array, Array]:
        """If they are not, the parts of ``constant + slopes @ z - z @ precision @ z / 2``."""
        precision = np.linalg.inv(self.covariance)
        slopes = (self.means[:, None] @ precision)[:, 0]
        volume = np.linalg.slogdet(self.covariance)[1] + self.means.shape[1] * LOG_2PI
        return self.log_share - 0.5 * (np.vecdot(slopes, self.means) + volume), slopes, precision

    def scores(self, rows: Rows) -> Array:
        """Return the log joint densities of the cells present, shaped (n_components, n_rows)."""
        if self.covariance.ndim == 2:
            return self.quadratic.scores(rows)
        (constant, slopes, precision), Z = self.polynomial, rows.numbers.T
        has_gaps = np.isnan(Z.sum())
        Z = np.nan_to_num(Z) if has_gaps else Z
        scores = slopes @ Z + constant[:, None]
        for own, matrix in zip(
            scores[:, None] if len(precision) > 1 else [scores], precision, strict=True
        ):
            own -= 0.5 * np.einsum("ji,ji->i", matrix @ Z, Z)
        for gaps in integrate_gaps(rows.numbers, slopes, precision) if has_gaps else ():
            scores[:, gaps.rows] += gaps.log_integral
        add_levels(scores, self.log_levels, rows)
        return scores

    def expressions(self, Z: list[Expression]) -> list[Expression]:
        """Write the numbers' part of `scores`, up to what all components share.

        If the numbers are correlated, it is missing where one of them is.
        """
        if self.covariance.ndim == 2:
            return self._independent_expressions(Z)
        constants, slopes, precisions = self.polynomial
        if len(precisions) == 1:  # all that counts is how each differs from the first
            constants, slopes = brief(constants - constants[0]), brief(slopes - slopes[0])
        scores = [
            ex.dot(slope, Z) + constant for slope, constant in zip(slopes, constants, strict=True)
        ]
        if len(precisions) == 1:
            return scores
        halves = np.tril(precisions) - np.eye(len(Z)) * precisions / 2
        squares = (
            ex.total(z * ex.dot(row, Z) for z, row in zip(Z, half, strict=True)) for half in halves
        )
        return [score - square for score, square in zip(scores, squares, strict=True)]

    def _independent_expressions(self, Z: list[Expression]) -> list[Expression]:
        rule, scores = self.quadratic, []
        if np.all(rule.curve == rule.curve[0]):  # the squares are the same in every component
            slopes, drops = 2 * rule.curve * rule.mean, rule.curve * rule.mean**2
            for constant, slope, drop in zip(
                brief(rule.constant),
                brief(slopes - slopes[0]),
                brief(drops - drops[0]),
                strict=True,
            ):
                terms = (ex.or_zero(a * z - b) for z, a, b in zip(Z, slope, drop, strict=True) if a)
                scores.append(ex.total([constant, *terms]))
            return scores
        # Every cell's constant is taken off at the start, and a missing cell gives its own back.
        roots, cells = np.sqrt(rule.curve), brief(rule.cell)
        starts = brief(rule.constant - cells.sum(axis=1))
        for start, *own in zip(starts, brief(roots), brief(roots * rule.mean), cells, strict=True):
            parts = zip(Z, *own, strict=True)
            squares = (ex.call("coalesce", (a * z - b) ** 2, -cell) for z, a, b, cell in parts)
            scores.append(start - ex.total(squares))
        return scores

    def expressions_with_gaps(self, Z: list[Expression], places: list[int]) -> list[Expression]:
        """Like `expressions`, for correlated numbers of which those at `places` may be missing.

        As in `integrate_gaps`, that is the score with zeros in the gaps, plus an integral.
        """
        known = [ex.named("known", ex.or_zero(z)) for z in Z]
        (constants, slopes, precisions), gaps = self.polynomial, [Z[j] for j in places]
        is_shared, scores = len(precisions) == 1, []
        for i, (constant, slope) in enumerate(zip(constants, slopes, strict=True)):
            if i < len(precisions):
                own = Elimination(precisions[i][np.ix_(places, places)], gaps)
                pulls = [ex.named("pull", ex.dot(row, known)) for row in precisions[i]]
            half = own.squared_length([slope[j] - pulls[j] for j in places])
            if not is_shared:
                half -= own.log_determinant() + ex.total(map(operator.mul, known, pulls))
            scores.append(ex.dot(slope, known) + constant + half / 2.0)
        if len(places) < len(Z):
            return scores
        is_empty = ex.call("all", *own.is_kept)  # rounding must not decide between equal shares
        pairs = zip(self.log_share, scores, strict=True)
        return [ex.case((is_empty, share), otherwise=score) for share, score in pairs]


@dataclass(frozen=True)
class Fit:
    """The mixture at which EM ended from one start."""

    mixture: Mixture
    family: Family
    log_likelihood: float
    n_parameters: int
    n_iter: int
    converged: bool

    def criterion(self, cost: float) -> float:
        """Return the BIC or AIC, given what it charges for a parameter."""
        return -2 * self.log_likelihood + cost * self.n_parameters
