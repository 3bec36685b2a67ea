"""The rule by which a mixture assigns rows: each joins its most probable segment."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from sklearn_segment._kernel.quadratic import first_highest
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._model.mixture import Mixture
from sklearn_segment._model.space import Space
from sklearn_segment._typing import Array

OUTLIER_TAIL = 1e-4  # the share of a normal segment that lies beyond the outlier cutoff


@dataclass(frozen=True)
class OneFactor:
    """Components whose numbers go together through a single factor.

    Under any richer covariance, a row with missing cells needs a matrix inverse of its own, which
    a database cannot compute. Under this one it needs three sums.

    Attributes
    ----------
    independent : Mixture
        With the variances that the factor leaves.
    loadings : ndarray of shape (n_components, n_numbers)
    """

    independent: Mixture
    loadings: Array

    def __getitem__(self, index: Array) -> "OneFactor":
        return OneFactor(self.independent[index], self.loadings[index])

    @property
    def variances(self) -> Array:
        """Each number's variance in each component."""
        return self.independent.variances + self.loadings**2

    @property
    def factor_weights(self) -> Array:
        """What each number's deviation from the mean says about the factor."""
        return self.loadings / self.independent.variances

    def scores(self, rows: Rows) -> Array:
        """Return the log joint densities of the cells present, shaped (n_components, n_rows)."""
        weights, present = self.factor_weights, ~np.isnan(rows.numbers.T)
        pull = (
            weights @ np.nan_to_num(rows.numbers.T) - (weights * self.independent.means) @ present
        )
        precision = 1 + (weights * self.loadings) @ present
        return self.independent.scores(rows) + (pull**2 / precision - np.log(precision)) / 2


@dataclass(frozen=True)
class MixtureRule:
    """A mixture in its space.

    Attributes
    ----------
    space : Space
    mixture : Mixture
    for_gaps : OneFactor or None
        If given, it scores the rows that lack a number.
    log_unit : ndarray of shape (n_numbers,)
        What each number that is present adds to a log density, to put it in other units.
    with_cutoff : bool
        Whether rows far from their segment are outliers.
    """

    space: Space
    mixture: Mixture
    for_gaps: OneFactor | None
    log_unit: Array
    with_cutoff: bool

    def __len__(self) -> int:
        return len(self.mixture)

    def __getitem__(self, index: Array) -> "MixtureRule":
        for_gaps = self.for_gaps and self.for_gaps[index]
        return replace(self, mixture=self.mixture[index], for_gaps=for_gaps)

    @property
    def variances(self) -> Array:
        """Each number's variance in each segment, by which outliers are judged."""
        return (self.for_gaps or self.mixture).variances

    def scaled(self, rows: Rows) -> Rows:
        """Return the rows as this rule sees them."""
        return self.space.apply(rows)

    def _scores(self, scaled: Rows) -> Array:
        if self.for_gaps is None or not np.isnan(scaled.numbers.sum()):
            return self.mixture.scores(scaled)
        incomplete = np.asarray(np.isnan(scaled.numbers).any(axis=1))
        scores = np.empty((len(self), len(scaled)))
        scores[:, ~incomplete] = self.mixture.scores(scaled[~incomplete])
        scores[:, incomplete] = self.for_gaps.scores(scaled[incomplete])
        return scores

    def distances(self, rows: Rows) -> Array:
        """Return minus the log density of one block of rows in each segment, with its share."""
        scaled = self.space.apply(rows)
        return -(self._scores(scaled) + ~np.isnan(scaled.numbers) @ self.log_unit).T

    def probabilities(self, rows: Rows) -> Array:
        """Return each segment's posterior for one block of rows."""
        return special.softmax(self._scores(self.space.apply(rows)), axis=0).T

    def labels(self, rows: Rows) -> Array:
        """Return the segment of each row of one block; -1 if it is empty or an outlier."""
        labels = first_highest(self._scores(self.space.apply(rows)))[0]
        if self.with_cutoff:
            Z = self.space.scaling.apply(rows, clip=False).numbers
            squares = (Z - self.mixture.means[labels]) ** 2 / self.variances[labels]
            cutoffs = outlier_cutoffs(Z.shape[1])[np.count_nonzero(~np.isnan(Z), axis=1)]
            labels[np.nansum(squares, axis=1) > cutoffs] = -1
        labels[~has_any_cell(rows)] = -1
        return labels


def outlier_cutoffs(n_numbers: int) -> Array:
    """Return the greatest sum of squared deviations for 0, 1, ... numbers that are present."""
    return np.append(np.inf, special.chdtri(np.arange(1, n_numbers + 1), OUTLIER_TAIL))


def has_any_cell(rows: Rows) -> Array:
    """Return a mask of the rows with any cell present."""
    if rows.numbers.shape[1] and not np.isnan(rows.numbers[:, 0].min(initial=0)):
        return np.ones(len(rows), bool)
    return np.asarray((rows.codes >= 0).any(axis=1) | ~np.isnan(rows.numbers).all(axis=1))
