"""The rule of a discriminant model: a row joins the class that is most probable."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
from scipy import special

from sklearn_segment._kernel.gaps import has_gaps
from sklearn_segment._kernel.metric import EUCLIDEAN, Metric
from sklearn_segment._kernel.rows import Rows, as_numbers
from sklearn_segment._kernel.statistics import level_tables
from sklearn_segment._kernel.threads import map_threads
from sklearn_segment._model import expression as ex
from sklearn_segment._model.expression import Expression
from sklearn_segment._model.normals import Normals, WideNormals
from sklearn_segment._model.rule import Cells, Rule, Scoring, named_scores
from sklearn_segment._model.training import Training
from sklearn_segment._records import record
from sklearn_segment._typing import Array

# Where no gaps are expected, the ways to skip are listed only if all of them take so few products.
_SHORT_LIST = 400


def labels_at(labels: Array, positions: Array) -> Array:
    """Return the label at each position. For -1 that is -1 among numbers, and otherwise None."""
    if positions.min(initial=0) >= 0:
        return labels.take(positions)
    if labels.dtype.kind in "iuf":
        return np.append(labels, np.int8(-1)).take(positions)
    return np.append(labels.astype(object), [None]).take(positions)


def as_terms(rows: Rows, empty: tuple[int, ...]) -> Rows:
    """Return the rows with indicators for their levels, and with 0 in the `empty` numbers."""
    if empty:
        rows = replace(rows, numbers=np.array(rows.numbers, np.float64))
        rows.numbers[:, empty] = 0
    return as_numbers(rows)


class GapScores(NamedTuple):
    """Each class's score for a row with gaps, and the conditions on which they hold."""

    scores: list[Expression]
    conditions: list[Expression]
    has_all_expected: bool = True


@record
class Discriminant(Rule):
    """The arrays are those of `FisherDiscriminant`. Two classes have one score: the log odds.

    The `normals` score rows that lack a cell, and all rows if the covariances are separate. The
    numbers at the positions `empty` had no value in the fit, and are read as 0.
    """

    coef: Array
    intercept: Array
    priors: Array
    scalings: Array
    canonical_intercept: Array
    centroids: Array
    normals: Normals
    empty: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.priors)

    def term_names(self, training: Training) -> list[str]:
        """Return the name of each column of `coef`."""
        return training.schema.term_names(training.header.names)

    def terms(self, rows: Rows) -> Array:
        """Return the numbers, then an indicator for each level, which is NaN where the cell is."""
        return as_terms(rows, self.empty).numbers

    def is_unassigned(self, rows: Rows) -> Array:
        """Return a mask of the rows that get no class."""
        return np.zeros(len(rows), bool)

    def _by_blocks(self, rows: Rows, work: Callable[[Array], Array]) -> Array:
        def run(block: slice) -> Array:
            return work(np.asarray(self.terms(rows[block]), np.float64))

        width = self.coef.shape[1] if rows.n_levels or self.normals.are_separate else 0
        return np.concatenate(map_threads(run, rows.blocks(16 * (len(self.coef) + width))))

    def _normal_scores(self, terms: Array) -> Array:
        scores = self.normals.scores(terms)
        return scores[1:] - scores[:1] if len(self) == 2 else scores

    def _scores(self, terms: Array) -> Array:
        """Return a column of scores for each row."""
        if self.normals.are_separate:
            return self._normal_scores(terms)
        scores = self.coef @ terms.T
        if is_incomplete := has_gaps(scores[0]):
            scores = self.coef @ np.nan_to_num(terms).T
        scores += self.intercept[:, None]
        if is_incomplete and (lacking := np.isnan(terms[:, self.normals.columns]).any(1)).any():
            scores[:, lacking] = self._normal_scores(terms[lacking])
        return scores

    def scores(self, rows: Rows) -> Array:
        """Return the log posteriors, up to a constant for each row."""
        scores = self._by_blocks(rows, lambda terms: self._scores(terms).T)
        return scores[:, 0] if len(self) == 2 else scores

    def labels(self, rows: Rows) -> Array:
        def best(terms: Array) -> Array:
            scores = self._scores(terms)
            return (scores[0] > 0).astype(np.intp) if len(self) == 2 else scores.argmax(0)

        return self._by_blocks(rows, best)

    def probabilities(self, rows: Rows, log: bool = False) -> Array:
        def normalise(terms: Array) -> Array:
            scores = self._scores(terms)
            if len(self) == 2:
                return (special.log_expit if log else special.expit)(scores.T * [-1, 1])
            return (special.log_softmax if log else special.softmax)(scores, axis=0).T

        return self._by_blocks(rows, normalise)

    def points(self, rows: Rows, n_functions: int | None = None) -> tuple[Array, Metric]:
        coef, intercept = self.scalings[:, :n_functions].T, self.canonical_intercept[:n_functions]

        def project(terms: Array) -> Array:
            scores = coef @ terms.T
            if has_gaps(scores[:1]):
                lacking = np.isnan(scores[0])
                expected = self.normals.expected(terms[lacking])
                scores[:, lacking] = coef[:, self.normals.columns] @ expected.T
            scores += intercept[:, None]
            return scores.T

        return self._by_blocks(rows, project), EUCLIDEAN

    def _linear_expressions(self, cells: Cells, coefs: Array, constants: Array) -> list[Expression]:
        """Write each class's score. A cell whose coefficients are 0 is no part of it."""
        p, scores = len(cells.numbers), [ex.constant(0.0)] * (len(self) - len(coefs))
        for coef, constant in zip(coefs, constants, strict=True):
            tables = zip(cells.codes, level_tables(coef[p:], cells.n_levels), strict=True)
            levels = [ex.call("lookup", code, value=table) for code, table in tables if table.any()]
            scores.append(ex.total([ex.dot(coef[:p], cells.numbers), *levels]) + constant)
        return scores

    def _most_skipped(self, cells: Cells) -> int:
        """Return how many cells a row may lack, and still get a class."""
        return len(cells.expects_gaps)

    def _functions_of(self, has: Array) -> tuple[Array, Array]:
        """Return the coefficients and constants for rows with a mask of the normals' terms."""
        normals, coefs = self.normals, np.zeros((len(self), self.coef.shape[1]))
        constants, slopes, _ = normals.marginal(has).polynomial
        # Only differences between classes count, so the likeliest needs no coefficients.
        slopes, base = slopes / normals.deviation[has], self.priors.argmax()
        coefs[:, normals.columns[has]] = slopes = slopes - slopes[base]
        return coefs, constants - constants[base] - slopes @ normals.mean[has]

    def _listed(self, cells: Cells, behind: Array) -> GapScores | None:
        """Write a model for each way to skip, for as many skips as there is room for.

        `behind` gives the position of the cell behind each term of the `normals`.
        """
        every, used = cells.numbers + cells.codes, np.unique(behind)
        expected = used[cells.expects_gaps[used]].tolist()
        asked, room = expected or used.tolist(), cells.room.for_lists
        most, room = min(self._most_skipped(cells), len(asked)), room if expected else _SHORT_LIST
        ways, size = list[tuple[int, ...]](), 0.0
        for n in range(1, most + 1):
            size += comb(len(asked), n) * (len(self) - 1) * (1 + len(behind) * (1 - n / len(used)))
            if size > min(room, cells.room.for_lists):
                break
            ways = [*combinations(asked, n), *ways]  # so the first that fits a row has all its gaps
        if not ways or not ((has_all := len(ways[0]) == most) or expected):
            return None
        branches = []
        for skipped in ways:
            scores = self._linear_expressions(cells, *self._functions_of(~np.isin(behind, skipped)))
            when = ex.call("all", *(ex.call("missing", every[j]) for j in skipped))
            branches.append([(when, ex.named("score_with_gaps", score)) for score in scores])
        conditions = [ex.call("present", every[j]) for j in used if j not in asked]
        if not has_all:
            conditions.append(ex.n_present(every[j] for j in asked) >= len(asked) - len(ways[0]))
        return GapScores(
            [ex.case(*own) for own in zip(*branches, strict=True)], conditions, has_all
        )

    def _gap_scores(self, cells: Cells, Z: list[Expression], behind: Array) -> GapScores | None:
        """Write each class's score for a row with gaps, unless there is no room for that."""
        every, mixture = cells.numbers + cells.codes, self.normals.mixture
        if not self._most_skipped(cells) or isinstance(self.normals, WideNormals):
            return None
        if places := cells.room.places(
            cells.expects_gaps[behind], len(mixture.covariance), len(self)
        ):
            needed = [ex.call("present", every[j]) for j in np.setdiff1d(behind, behind[places])]
            return GapScores(mixture.expressions_with_gaps(Z, places), needed)
        return None if self.normals.are_separate else self._listed(cells, behind)

    def expression(self, cells: Cells) -> Scoring:
        every, widths = cells.numbers + cells.codes, [1] * len(cells.numbers) + [*cells.n_levels]
        behind = np.arange(len(every)).repeat(widths)[self.normals.columns]
        conditions = [ex.call("present", every[j]) for j in np.unique(behind)]
        Z = self.normals.standardized_expressions(cells.with_indicators)
        if self.normals.are_separate:
            scores = self.normals.mixture.expressions(Z)
        else:
            scores = self._linear_expressions(cells, self.coef, self.intercept)
        if gaps := self._gap_scores(cells, Z, behind):
            is_complete, conditions = ex.call("all", *conditions), gaps.conditions
            pairs = zip(scores, gaps.scores, strict=True)
            scores = [ex.case((is_complete, whole), otherwise=partial) for whole, partial in pairs]
        possible = {i: score for i, score in enumerate(named_scores(scores)) if self.priors[i] > 0}
        label = ex.best(list(possible.values()), list(possible))
        label = ex.case((ex.call("all", *conditions), label)) if conditions else label
        lacks_skips = cells.expects_gaps[behind].any() and not (gaps and gaps.has_all_expected)
        return Scoring(label, possible, bool(lacks_skips))
