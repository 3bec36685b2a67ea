"""The rule by which a mixture assigns rows: each joins its most probable segment."""

from dataclasses import replace

import numpy as np
from scipy import special

from sklearn_segment._kernel.metric import EUCLIDEAN, Metric
from sklearn_segment._kernel.quadratic import first_highest
from sklearn_segment._kernel.rows import Rows, has_any_cell
from sklearn_segment._model import expression as ex
from sklearn_segment._model.expression import Expression, brief
from sklearn_segment._model.mixture import Mixture
from sklearn_segment._model.rule import (
    Cells,
    ClusterRule,
    Scoring,
    blockwise,
    highest,
    named_scores,
)
from sklearn_segment._model.space import Space, coordinates
from sklearn_segment._records import record
from sklearn_segment._typing import Array

OUTLIER_TAIL = 1e-4  # the share of a normal segment that lies beyond the outlier cutoff


@record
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

    def expressions(self, Z: list[Expression]) -> list[Expression]:
        """Write the numbers' part of `scores`."""
        scores = self.independent.expressions(Z)
        known = [ex.named("known", ex.or_zero(z)) for z in Z]
        has = [ex.named("has", ex.case((ex.call("present", z), 1.0), otherwise=0.0)) for z in Z]
        for i, (weights, means, loadings) in enumerate(
            zip(self.factor_weights, self.independent.means, self.loadings, strict=True)
        ):
            pull = ex.named("pull", ex.dot(brief(weights), known))
            pull -= ex.dot(brief(weights * means), has)
            precision = ex.named("precision", 1 + ex.dot(brief(weights * loadings), has))
            scores[i] += (pull**2 / precision - ex.call("log", precision)) / 2
        return scores


@record
class MixtureRule(ClusterRule):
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

    def shifted(self, offsets: Array) -> "MixtureRule":
        """Return the rule with something added to each segment's score."""
        gaps = self.for_gaps and replace(
            self.for_gaps, independent=self.for_gaps.independent.shifted(offsets)
        )
        return replace(self, mixture=self.mixture.shifted(offsets), for_gaps=gaps)

    def scores(self, rows: Rows) -> Array:
        """Return the scores, of which the highest wins, shaped (n_segments, n_rows)."""
        return self._scores(self.space.apply(rows))

    def points(self, rows: Rows) -> tuple[Array, Metric]:
        return coordinates(self.space.apply(rows)), EUCLIDEAN

    def _scores(self, scaled: Rows) -> Array:
        if self.for_gaps is None or not np.isnan(scaled.numbers.sum()):
            return self.mixture.scores(scaled)
        incomplete = np.asarray(np.isnan(scaled.numbers).any(axis=1))
        scores = np.empty((len(self), len(scaled)))
        scores[:, ~incomplete] = self.mixture.scores(scaled[~incomplete])
        scores[:, incomplete] = self.for_gaps.scores(scaled[incomplete])
        return scores

    @blockwise
    def distances(self, rows: Rows) -> Array:
        """Return minus the log density of each row in each segment, with its share."""
        scaled = self.space.apply(rows)
        return -(self._scores(scaled) + ~np.isnan(scaled.numbers) @ self.log_unit).T

    @blockwise
    def probabilities(self, rows: Rows) -> Array:
        return special.softmax(self._scores(self.space.apply(rows)), axis=0).T

    @blockwise
    def labels(self, rows: Rows) -> Array:
        """Return the segment of each row; -1 if it is empty or an outlier."""
        labels = first_highest(self._scores(self.space.apply(rows)))[0]
        if self.with_cutoff:
            Z = self.space.scaling.apply(rows, clip=False).numbers
            squares = (Z - self.mixture.means[labels]) ** 2 / self.variances[labels]
            cutoffs = outlier_cutoffs(Z.shape[1])[np.count_nonzero(~np.isnan(Z), axis=1)]
            labels[np.nansum(squares, axis=1) > cutoffs] = -1
        labels[~has_any_cell(rows)] = -1
        return labels

    def expression(self, cells: Cells) -> Scoring:
        scaled = self.space.expressions(cells)
        Z, scores = scaled.numbers, self.mixture.expressions(scaled.numbers)
        columns, covariance = self.space.scaling.columns, self.mixture.covariance
        present = [ex.call("present", cells.numbers[j]) for j in columns]
        needed, lacks_skips = [], False
        if self.for_gaps:
            pairs = zip(scores, self.for_gaps.expressions(Z), strict=True)
            is_complete = ex.call("all", *present)
            scores = [ex.case((is_complete, whole), otherwise=partial) for whole, partial in pairs]
        elif covariance.ndim == 3:
            places = cells.room.places(cells.expects_gaps[columns], len(covariance), len(self))
            scores = self.mixture.expressions_with_gaps(Z, places) if places else scores
            needed = [condition for j, condition in enumerate(present) if j not in places]
            lacks_skips = bool(cells.expects_gaps[columns].any() and not places)
        levels = map(scaled.level_terms, self.mixture.log_levels - self.mixture.log_levels[0])
        scores = named_scores(
            [ex.total([s, *terms]) for s, terms in zip(scores, levels, strict=True)]
        )
        found = list(map(ex.constant, range(len(self))))
        if self.with_cutoff:
            Z = self.space.scaling.expressions(cells.numbers, clip=False)
            cutoffs = np.append(0, outlier_cutoffs(len(Z))[1:])
            cutoff = ex.named("cutoff", ex.call("lookup", ex.n_present(Z), value=cutoffs))
            for i, own in enumerate(zip(self.mixture.means, self.variances, strict=True)):
                squares = (ex.or_zero((z - m) ** 2 / v) for z, m, v in zip(Z, *own, strict=True))
                found[i] = ex.case((ex.total(squares) > cutoff, -1), otherwise=i)
        label = highest(scores, found)
        label = ex.case((ex.call("all", *needed), label)) if needed else label
        label = ex.case((cells.is_empty, -1), otherwise=label)
        return Scoring(label, dict(enumerate(scores)), lacks_skips)


def outlier_cutoffs(n_numbers: int) -> Array:
    """Return the greatest sum of squared deviations for 0, 1, ... numbers that are present."""
    return np.append(np.inf, special.chdtri(np.arange(1, n_numbers + 1), OUTLIER_TAIL))
