"""The refined method's segments: the best of the mixtures that start from the CF tree."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sklearn_segment._algorithms.floor import sized_mixture
from sklearn_segment._algorithms.kmeans.lloyd import chance_move, kmeans
from sklearn_segment._algorithms.kmeans.restarts import tidied
from sklearn_segment._algorithms.linkage.tree import cut_tree
from sklearn_segment._algorithms.linkage.ward import ward_tree
from sklearn_segment._algorithms.mixture.centres import around_centres
from sklearn_segment._algorithms.mixture.columns import learn_space
from sklearn_segment._algorithms.mixture.covariance import Factors
from sklearn_segment._algorithms.mixture.em import Start
from sklearn_segment._algorithms.mixture.maximise import LEAST_VARIANCE, Problem
from sklearn_segment._algorithms.twostep.search import MAX_ITER, Search, converge, families
from sklearn_segment._algorithms.twostep.splitting import NODES_PER_SEGMENT, SplitTree
from sklearn_segment._kernel.gaps import filled, has_gaps
from sklearn_segment._kernel.metric import EUCLIDEAN
from sklearn_segment._kernel.moments import group_moments
from sklearn_segment._kernel.rows import Rows, with_indicators
from sklearn_segment._kernel.sample import distinct_rows
from sklearn_segment._model.choice import Choice
from sklearn_segment._model.mixture import SIMPLEST, Family, Mixture
from sklearn_segment._model.mixture_rule import MixtureRule, OneFactor
from sklearn_segment._model.scaling import MISMATCH, Scaling
from sklearn_segment._model.space import Space, coordinates
from sklearn_segment._selection.candidates import Candidate, Judge
from sklearn_segment._selection.criteria import penalty
from sklearn_segment._selection.cuts import usefulness
from sklearn_segment._selection.mixtures import choose
from sklearn_segment._selection.resolution import STRAY_SHARE, steps
from sklearn_segment._typing import Array

# The least deviation, in steps of a column. At a half, neighbouring ratings show no valley.
FLOOR = 0.5
# See `Problem.prior_cases`. It keeps a small segment from living on a few coinciding answers.
PRIOR_CASES = 3.0
_KEPT = "Rows that keep their segment, %"


def _filled(scaled: Rows) -> Rows:
    """Return the rows with each missing number taken from the nearest row that has it."""
    if not has_gaps(scaled.numbers):
        return scaled
    points = with_indicators(scaled, np.sqrt(MISMATCH))
    numbers = filled(points, are_z_scores=True)[:, : scaled.numbers.shape[1]]
    return replace(scaled, numbers=np.ascontiguousarray(numbers))


def _k_means(scaled: Rows, labels: Array, *, is_refit: bool = False) -> tuple[Mixture, Array]:
    """Return k-means from some labels, as a mixture and as labels."""
    points = Rows.of(coordinates(scaled), scaled.sample_weight)
    start = labels if is_refit else tidied(points, [labels])[0]  # its steps are cheaper
    groups = group_moments(points, start, labels.max() + 1)
    tolerance = 0.0
    if is_refit:
        tolerance = chance_move(groups) * groups.squares.sum() / groups.present.sum()
    result = kmeans(points, groups.mean, EUCLIDEAN, max_iter=MAX_ITER, tolerance=tolerance or 1e-6)
    assert result.labels is not None
    filled, labels = np.unique(result.labels, return_inverse=True)
    centres = result.centers[filled]
    squares = np.square(points.numbers - centres[labels]).sum(axis=1)
    return around_centres(centres, np.average(squares, weights=points.weights), scaled), labels


def _ward_labels(scaled: Rows, count: int) -> Array:
    """Return Ward's `count` clusters, or as many as there are distinct points."""
    points, place = distinct_rows(Rows.of(coordinates(scaled), scaled.sample_weight))
    return cut_tree(ward_tree(points.numbers, points.weights), min(count, len(points)))[place]


def _one_factor(mixture: Mixture, floor: Array) -> OneFactor | None:
    """Return the closest mixture with one factor, if the numbers are correlated at all."""
    if mixture.covariance.ndim == 2:
        return None
    factors = Factors.principal(mixture.covariance, floor, 1)
    for _ in range(50):
        factors = factors.improved(mixture.covariance, floor)
    independent = Mixture(mixture.log_share, mixture.means, factors.unique, mixture.log_levels)
    loadings = np.broadcast_to(factors.loadings[..., 0], mixture.means.shape).copy()
    return OneFactor(independent, loadings)


@dataclass(frozen=True)
class Grown:
    """Distinct rows that weigh in cases, as they are and in their space, and their tree."""

    rows: Rows
    space: Space
    scaled: Rows
    filled: Rows
    tree: SplitTree

    @classmethod
    def of(cls, rows: Rows, most_segments: int, space: Space | None) -> "Grown":
        """Grow the tree, in the given space or in one that is learnt from the rows."""
        space = space or learn_space(rows, tame=True)
        scaled = space.apply(rows)
        complete = _filled(scaled)
        floor = np.maximum((FLOOR * steps(scaled.numbers, rows.weights)) ** 2, LEAST_VARIANCE)
        n_leaves = NODES_PER_SEGMENT[0] * (most_segments + 1)
        tree = SplitTree.grow(Rows.of(coordinates(complete), rows.sample_weight), floor, n_leaves)
        return cls(rows, space, scaled, complete, tree)

    @cached_property
    def _problem(self) -> Problem:
        """The rows with their gaps."""
        return Problem.of(self.scaled, self.tree.floor, PRIOR_CASES)

    def _converged(self, family: Family, start: Start) -> Mixture:
        """Return the fit to the rows with their gaps, from a start on the filled rows."""
        return converge(self._problem, family, self.filled, [start])[0].mixture

    def _share_kept(self, mixture: Mixture, labels: Array) -> float:
        is_kept = mixture.scores(self.scaled).argmax(axis=0) == labels
        return float(np.average(is_kept, weights=self.rows.weights))

    def _choose(self, low: int, high: int, criterion: str) -> tuple[Candidate | None, Choice]:
        """Return the best of the mixtures with `low` to `high` components, or one for each leaf."""
        n_leaves = len(self.tree.leaves)
        low, high = self.space.counts_between(low, high)
        counts = range(min(low, n_leaves), min(high, n_leaves) + 1)
        problem = Problem.of(self.filled, self.tree.floor, PRIOR_CASES)
        cost = penalty(criterion, max(problem.n_cases, 2))
        search = Search(problem, self.tree, cost)
        search.run(counts)
        judge = Judge(self.filled, cost, search.singles(), STRAY_SHARE if low < high else 0.0)
        winner, choice = choose(judge, search.mixtures(counts), counts, criterion)
        if winner is None or winner.count == 1:
            return winner, choice
        nearby = [k for k in counts if abs(k - winner.count) <= 1 and 1 < k < n_leaves]
        if not (nearby and search.try_again(winner.fit.family, nearby)):
            return winner, choice
        return choose(judge, search.mixtures(counts), counts, criterion)

    def _continued(self, start: Array) -> tuple[Mixture, Family]:
        """Fit k-means and every family from some labels, and return the fit that keeps most."""
        found = [(_k_means(self.filled, start, is_refit=True)[0], SIMPLEST)] + [
            (self._converged(family, start), family)
            for family in families(len(self.tree.floor), self._problem.n_cases)
        ]
        return max(found, key=lambda fit: self._share_kept(fit[0], start))

    def _most_useful_cut(self, counts: Array) -> Array:
        """Return the start for k-means on a cloud, chosen as the two-stage method would."""
        points = self.tree.points
        cuts = [start for count in counts for start in self.tree.starts(count, 1)]
        if len(cuts) == 1:
            return cuts[0]
        return cuts[usefulness(points.numbers, points.weights, tidied(points, cuts)).argmax()]

    def segments(
        self,
        low: int,
        high: int,
        *,
        criterion: str,
        euclidean: bool,
        with_cutoff: bool,
        least_share: float,
        start: Array | None,
    ) -> tuple[MixtureRule, Choice]:
        """Return the rule for `low` to `high` segments; fewer only if the rows are fewer.

        Given the labels of a `start`, it goes on from those.
        """

        def rule_of(space: Space, mixture: Mixture) -> MixtureRule:
            for_gaps = _one_factor(mixture, self.tree.floor)
            log_unit = np.zeros(mixture.means.shape[1])
            return MixtureRule(space, mixture, for_gaps, log_unit, with_cutoff)

        if start is not None:
            (mixture, family), labels, count = self._continued(start), start, low
            figures = {_KEPT: np.array([100 * self._share_kept(mixture, start)])}
            choice = Choice(np.array([low]), figures, _KEPT, low, "The segments are those of init.")
        else:
            winner, choice = self._choose(low, high, criterion)
            if winner:
                mixture, labels, family = winner.mixture, winner.labels, winner.fit.family
                count = max(winner.count, low)
                if self.filled is not self.scaled:
                    mixture = self._converged(family, mixture)
            else:  # one population is most usefully cut where that explains the most variance
                cut, family = self._most_useful_cut(choice.counts), SIMPLEST
                (mixture, labels), count = _k_means(self.filled, cut), max(cut.max() + 1, low)
        if least_share and len(mixture) == count:
            sized = sized_mixture(self._problem, family, mixture, least_share, low)
            if sized is not mixture:
                mixture, count, labels = sized, len(sized), sized.scores(self.scaled).argmax(axis=0)
        rule = rule_of(self.space, mixture)
        if euclidean or np.count_nonzero(np.unique(rule.labels(self.rows)) >= 0) < count:
            # Plain z-scores of all columns keep apart any rows that differ at all.
            plain = Space.of_scaling(Scaling.z_scores(group_moments(self.rows)), self.rows.n_levels)
            scaled = plain.apply(self.rows)
            labels = labels if len(mixture) == count else _ward_labels(scaled, count)
            rule = rule_of(plain, _k_means(scaled, labels)[0])
        return rule, choice
