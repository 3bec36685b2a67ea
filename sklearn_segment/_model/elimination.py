"""Formulas that invert part of a matrix, where the row decides which part.

Correlated columns need this for a row with gaps. The matrix is factorised as L D L', with zero in
place of 1/D for each column that is left out, which takes that column out of every later step.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sklearn_segment._model import expression as ex
from sklearn_segment._model.expression import Expression
from sklearn_segment._typing import Array


class Room(NamedTuple):
    """How many products the formulas of one model may spend on rows with gaps.

    Attributes
    ----------
    for_any : float
        On an `Elimination` with which any cell may be missing. 2,000 are about 50 kB of SQL.
    for_expected : float
        Failing that, on one for the columns in which gaps are expected.
    for_lists : float
        Failing that, on a discriminant for each way to skip.
    """

    for_any: float = 0
    for_expected: float = 0
    for_lists: float = 0

    def places(self, is_expected: Array, n_matrices: int, n_vectors: int) -> list[int]:
        """Return the terms that may be missing: all, those that are expected to be, or none."""
        n_terms, expected = len(is_expected), np.flatnonzero(is_expected).tolist()
        for places, most in (range(n_terms), self.for_any), (expected, self.for_expected):
            n = len(places)
            if n_matrices * (n**3 / 6 + n * n_terms / 2) + n_vectors * n**2 / 2 <= most:
                return list(places)
        return []


class Elimination:
    """Gaussian elimination of a positive definite matrix, where the `cells` are missing.

    Each value is worked out only if its own column is, so a row with few gaps takes little time.
    """

    def __init__(self, matrix: Array, cells: Sequence[Expression]) -> None:
        self.is_kept = [ex.call("missing", cell) for cell in cells]
        self.weights: list[Expression] = []  # 1/D
        self.lower: list[list[Expression]] = []  # the rows of L D, up to the diagonal
        for j, is_kept in enumerate(self.is_kept):
            self.lower.append(row := self._reduced(list(map(ex.constant, matrix[j, :j]))))
            pivot = matrix[j, j] - self._product(row, row)
            self.weights.append(ex.named("w", ex.case((is_kept, 1.0 / pivot), otherwise=0.0)))

    def _product(self, a: Sequence[Expression], b: Sequence[Expression]) -> Expression:
        return ex.total(x * y * weight for x, y, weight in zip(a, b, self.weights, strict=False))

    def _reduced(self, vector: Sequence[Expression]) -> list[Expression]:
        found: list[Expression] = []
        for entry, row, is_kept in zip(vector, self.lower, self.is_kept, strict=False):
            if row:
                entry = ex.case((is_kept, entry - self._product(row, found)), otherwise=0.0)
            found.append(ex.named("u", entry))
        return found

    def squared_length(self, vector: Sequence[Expression]) -> Expression:
        """Return ``vector @ inverse @ vector``. No entry may be missing, kept or not."""
        reduced = self._reduced(vector)
        return self._product(reduced, reduced)

    def log_determinant(self) -> Expression:
        """Return the logarithm of the kept part's determinant."""
        logs = (ex.case((w > 0, ex.call("log", w)), otherwise=0.0) for w in self.weights)
        return -ex.total(logs)

    def solve(self, vector: Sequence[Expression]) -> list[Expression]:
        """Return ``inverse @ vector``, with 0 for the columns that are left out."""
        solved: dict[int, Expression] = {}
        for j, entry in reversed(list(enumerate(self._reduced(vector)))):
            later = ex.total(self.lower[i][j] * x for i, x in solved.items())
            solved[j] = ex.named("solved", (entry - later) * self.weights[j])
        return list(solved.values())[::-1]
