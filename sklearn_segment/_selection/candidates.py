"""Mixtures as candidates for the segments: their labels, and the figures they are judged by."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from sklearn_segment._kernel.quadratic import first_highest
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._kernel.threads import map_threads
from sklearn_segment._model.mixture import Fit, Mixture
from sklearn_segment._model.space import coordinates
from sklearn_segment._selection.valley import Valleys, least_share
from sklearn_segment._typing import Array

# A segment that is not sizeable stays if it is this many times as well parted as is needed.
ISOLATED = 2.0

_MARGIN_BINS = 128


@dataclass(frozen=True)
class Candidate:
    """A fit, and the division of the rows that it gives.

    Attributes
    ----------
    fit : Fit
    mixture : Mixture
        The fit's, less the components that are too small to be segments.
    labels : ndarray of shape (n_samples,)
    criterion : float
        The fit's BIC or AIC; lower is better.
    growth : float
        The part of `criterion` that is charged for the components after the first.
    smallest : float
        The smallest segment's share of the rows.
    separation : float
        The valley test of the least parted pair of segments; 1 or more is parted.
    """

    fit: Fit
    mixture: Mixture
    labels: Array
    criterion: float
    growth: float
    smallest: float
    separation: float

    @property
    def count(self) -> int:
        """The number of segments."""
        return len(self.mixture)


class Judge:
    """Measures fits to some scaled rows, which have no missing number and weigh in cases.

    `cost` is what the criterion charges for a parameter, and `singles` are each family's fit of
    one component. A segment that is not sizeable may stay if it has more than the `least` share.
    """

    def __init__(self, rows: Rows, cost: float, singles: list[Fit], least: float) -> None:
        self.rows, self.cost, self.least = rows, cost, least
        self.singles = {fit.family: fit for fit in singles}
        self.one_population = min(singles, key=lambda fit: fit.criterion(cost))
        self.valleys = Valleys(coordinates(rows), rows.weights)
        self._known: dict[int, Candidate] = {}

    def _shares(self, labels: Array, count: int) -> Array:
        return np.bincount(labels, self.rows.weights, count) / self.rows.weights.sum()

    def candidates(self, fits: list[Fit]) -> list[Candidate]:
        """Return each fit with its sizeable or isolated segments, which take all other rows."""
        new = [fit for fit in fits if id(fit) not in self._known]
        self._known.update(zip(map(id, new), map_threads(self._measure, new), strict=True))
        return [self._known[id(fit)] for fit in fits]

    def _measure(self, fit: Fit) -> Candidate:
        scores = fit.mixture.scores(self.rows)
        labels = first_highest(scores)[0].astype(np.intp)
        shares = self._shares(labels, len(scores))
        kept = shares >= least_share(len(scores))
        if np.any(~kept & (shares > self.least)):
            filled, codes = np.unique(labels, return_inverse=True)
            isolated = self.valleys.separations(codes).min(axis=1) >= ISOLATED
            kept[filled[isolated & (shares[filled] > self.least)]] = True
        if not kept.all():
            labels = first_highest(scores[kept])[0].astype(np.intp)
        return Candidate(
            fit,
            fit.mixture[kept],
            labels,
            fit.criterion(self.cost),
            growth=self.cost * (fit.n_parameters - self.singles[fit.family].n_parameters),
            smallest=float(self._shares(labels, 0).min()),
            separation=float(self.valleys.separations(labels).min()) if kept.sum() > 1 else np.nan,
        )

    @cached_property
    def _histograms(self) -> tuple[Array, Array]:
        """The mean and the weight of each bin of each number."""
        Z, weight = self.rows.numbers, self.rows.weights
        place = (Z - Z.min(axis=0)) / (np.ptp(Z, axis=0) + 1e-12)
        bins = (place * (_MARGIN_BINS - 1) + 0.500001).astype(np.intp)
        cells = (bins + _MARGIN_BINS * np.arange(Z.shape[1])).ravel()
        size, summed = (
            np.bincount(cells, (weight[:, None] * x).ravel(), _MARGIN_BINS * Z.shape[1])
            for x in (np.ones_like(Z), Z)
        )
        return (summed / (size + 1e-300)).reshape(-1, _MARGIN_BINS), size.reshape(-1, _MARGIN_BINS)

    def _of_single_columns(self, mixture: Mixture) -> float:
        """Return the log-likelihood of the numbers taken one by one, less a constant."""
        (values, weight), variances = self._histograms, mixture.variances[..., None]
        terms = (values - mixture.means[..., None]) ** 2 / variances + np.log(variances)
        return float(np.sum(weight.T * special.logsumexp(mixture.log_share - terms.T / 2, axis=2)))

    def gains(self, fit: Fit) -> tuple[float, float]:
        """Return the log-likelihood that the components gain beyond chance, and in single columns.

        The second is what they gain just by following the shape of each number on its own.
        """
        single = self.singles[fit.family]
        chance = fit.n_parameters - single.n_parameters
        return (
            fit.log_likelihood - single.log_likelihood - chance,
            self._of_single_columns(fit.mixture) - self._of_single_columns(single.mixture),
        )
