"""What every way of assigning rows to segments has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import wraps
from typing import NamedTuple, Self, TypeVar

import numpy as np

from sklearn_segment._kernel.metric import Metric
from sklearn_segment._kernel.quadratic import TOLERANCE
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._kernel.statistics import level_tables
from sklearn_segment._kernel.threads import map_threads
from sklearn_segment._model import expression as ex
from sklearn_segment._model.elimination import Room
from sklearn_segment._model.expression import Expression, Operand, brief
from sklearn_segment._typing import Array

R = TypeVar("R", bound="Rule")


class Cells(NamedTuple):
    """One row as expressions, laid out as `Rows` are.

    `expects_gaps` marks those of the numbers, and then of the codes, that the training rows lacked.
    """

    numbers: list[Expression]
    codes: list[Expression]
    n_levels: tuple[int, ...]
    expects_gaps: Array = np.empty(0, bool)
    room: Room = Room()

    @property
    def is_empty(self) -> Expression:
        """The condition that every cell is missing."""
        return ex.call("all", *(ex.call("missing", x) for x in self.numbers + self.codes))

    @property
    def with_indicators(self) -> list[Expression]:
        """The numbers, then 0 or 1 for each level, which is missing where the cell is."""
        pairs = zip(self.codes, self.n_levels, strict=True)
        return self.numbers + [
            ex.call("lookup", c, value=row) for c, n in pairs for row in np.eye(n)
        ]

    def level_terms(self, values: Array) -> list[Expression]:
        """Return each category's entry among `values`, which has one for each level; 0 if none."""
        pairs = zip(self.codes, level_tables(brief(values), self.n_levels), strict=True)
        return [
            ex.or_zero(ex.call("lookup", code, value=table)) for code, table in pairs if table.any()
        ]


class Scoring(NamedTuple):
    """What a rule makes of one row, as expressions.

    `segment` is the rule's own number, or -1. It is missing for a row that `check` refuses, or
    whose gaps call for too large an `Elimination`. If the rule has probabilities, `scores` holds
    their logarithms, up to what all share, for each segment that is possible. With
    `lacks_skips`, there was no room even for the gaps that are expected.
    """

    segment: Expression
    scores: dict[int, Expression] | None = None
    lacks_skips: bool = False


class Rule(ABC):
    """From checked rows to labels. A rule counts its segments from 0 on, and -1 is none."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def labels(self, rows: Rows) -> Array:
        """Return the segment of each row."""

    @abstractmethod
    def points(self, rows: Rows) -> tuple[Array, Metric]:
        """Return the rows as coordinates, and the distance by which the rule compares them."""

    @abstractmethod
    def expression(self, cells: Cells) -> Scoring:
        """Write `labels` and `probabilities` as formulas."""

    def unchecked_labels(self, numbers: Array) -> Array | None:
        """Return `labels`, if finding them also shows that a check would pass every cell."""
        return None

    def check(self, rows: Rows) -> None:  # noqa: B027
        """Refuse the rows that this rule cannot measure."""

    def probabilities(self, rows: Rows) -> Array:
        """Return the probability of each segment."""
        raise ValueError(
            "This model has no probabilities. LatentClassAnalysis, FisherDiscriminant and "
            "TwoStepBIRCH's refined method have them."
        )


class ClusterRule(Rule):
    """The rule of a clusterer, which also says how far each segment is."""

    @abstractmethod
    def __getitem__(self, index: Array) -> Self:
        """Return the rule of some segments, in the given order."""

    @abstractmethod
    def distances(self, rows: Rows) -> Array:
        """Return the distance from each row to each segment."""


def blockwise(method: Callable[[R, Rows], Array]) -> Callable[[R, Rows], Array]:
    """Let a rule's method that is written for one block of rows take any number."""

    @wraps(method)
    def by_blocks(rule: R, rows: Rows) -> Array:
        parts = rows.blocks(16 * (rows.numbers.shape[1] + len(rule)))
        return np.concatenate(map_threads(lambda block: method(rule, rows[block]), parts))

    return by_blocks


def named_scores(scores: Sequence[Expression]) -> list[Expression]:
    """Mark each segment's score as a value to compute once."""
    return [ex.named(f"score_{i}", score) for i, score in enumerate(scores)]


def highest(scores: Sequence[Expression], results: Sequence[Operand]) -> Expression:
    """Return the result of the highest score. As in `first_highest`, near ties go to the first."""
    return ex.best(
        [s - brief(np.array(i * TOLERANCE)).item() if i else s for i, s in enumerate(scores)],
        results,
    )
