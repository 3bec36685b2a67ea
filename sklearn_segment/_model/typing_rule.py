"""The rule of a typing tool: a discriminant that needs enough answers, and may take logarithms."""

from dataclasses import field, replace

import numpy as np

from sklearn_segment._kernel.rows import Rows, is_complete
from sklearn_segment._model import expression as ex
from sklearn_segment._model.discriminant import Discriminant
from sklearn_segment._model.rule import Cells, Scoring
from sklearn_segment._model.scaling import bent_log
from sklearn_segment._model.training import Training
from sklearn_segment._records import record
from sklearn_segment._typing import Array


def with_logs(rows: Rows, units: dict[int, float]) -> Rows:
    """Return the rows with ``sign(x) ln(1 + |x| / unit)`` in the numbers that have `units`."""
    if not units:
        return rows
    numbers, columns = rows.numbers.astype(np.float64), list(units)
    numbers[:, columns] = bent_log(numbers[:, columns] / list(units.values()))
    return replace(rows, numbers=numbers)


def count_answers(rows: Rows, ticks: tuple[int, ...]) -> Array:
    """Return each row's usable answers.

    An empty tick box is the answer "no", unless there are other questions and all is empty.
    """
    present = ~np.isnan(rows.numbers)
    counts = present.sum(axis=1) + (rows.codes >= 0).sum(axis=1)
    if 0 < len(ticks) < rows.numbers.shape[1] + rows.codes.shape[1]:
        counts *= counts > (rows.numbers[:, ticks] == 0).sum(axis=1)
    return np.asarray(counts)


@record
class TypingRule(Discriminant):
    """A row with fewer than `min_answers` has no segment, and its scores are NaN.

    `log_units` and `ticks` go by position among the numbers.
    """

    min_answers: int = 0
    log_units: dict[int, float] = field(default_factory=dict)
    ticks: tuple[int, ...] = ()

    def term_names(self, training: Training) -> list[str]:
        names = enumerate(super().term_names(training))
        return [f"{name} (log)" if j in self.log_units else name for j, name in names]

    def terms(self, rows: Rows) -> Array:
        return super().terms(with_logs(rows, self.log_units))

    def is_unassigned(self, rows: Rows) -> Array:
        if not self.ticks and is_complete(rows).all():
            return super().is_unassigned(rows)
        return count_answers(rows, self.ticks) < self.min_answers

    def _blanked(self, rows: Rows, values: Array, blank: float) -> Array:
        values[self.is_unassigned(rows)] = blank
        return values

    def scores(self, rows: Rows) -> Array:
        return self._blanked(rows, super().scores(rows), np.nan)

    def labels(self, rows: Rows) -> Array:
        return self._blanked(rows, super().labels(rows), -1)

    def probabilities(self, rows: Rows, log: bool = False) -> Array:
        return self._blanked(rows, super().probabilities(rows, log), np.nan)

    def _most_skipped(self, cells: Cells) -> int:
        return len(cells.expects_gaps) - self.min_answers

    def expression(self, cells: Cells) -> Scoring:
        numbers, every = list(cells.numbers), cells.numbers + cells.codes
        for j, unit in self.log_units.items():
            size = ex.call("log1p", abs(numbers[j]) / unit)
            numbers[j] = ex.named("log", ex.case((numbers[j] < 0, -size), otherwise=size))
        may_skip = np.full(len(every), self.min_answers < len(every))  # whatever the fit has seen
        scoring = super().expression(cells._replace(numbers=numbers, expects_gaps=may_skip))
        count = ex.named("answers", ex.n_present(every))
        too_few = [count < self.min_answers]
        if self.min_answers and 0 < len(self.ticks) < len(every):
            unticked = (ex.case((every[j].equals(0.0), 1), otherwise=0) for j in self.ticks)
            too_few.append(count <= ex.total(unticked))
        segment = ex.case((ex.call("any", *too_few), -1), otherwise=scoring.segment)
        return scoring._replace(segment=segment)
