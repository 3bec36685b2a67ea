"""The header and the schema of a typing tool, which asks a few of a table's columns."""

from collections.abc import Collection, Sequence
from itertools import starmap
from typing import Any

import numpy as np

from sklearn_segment._input import text
from sklearn_segment._input.columns import Column, column_names, is_frame
from sklearn_segment._input.header import Header
from sklearn_segment._input.mixed import MixedTable, Schema
from sklearn_segment._input.params import listing
from sklearn_segment._input.weights import read_weights
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._records import record
from sklearn_segment._typing import Array, Data

# One or two respondents may honestly give a new answer. More, with no known one, are miscoded.
_FEWEST_UNKNOWN = 3


@record
class Questions(Header):
    """The columns at `places` in a `whole` table. They are found on their own, or within that."""

    whole: Header = Header(0)
    places: tuple[int, ...] = ()

    @classmethod
    def among(cls, whole: Header, places: Sequence[int]) -> "Questions":
        """Return the header of some columns."""
        names = whole.names
        return cls(len(places), [names[j] for j in places], whole, tuple(places))

    def positions(self, table: Any, wanted: Collection[int] | None = None) -> list[int]:
        wanted = range(self.n_columns) if wanted is None else wanted
        found = Header.of(table).given or []
        labels = self.whole.given or self.whole.names
        for names in (self.names, [labels[j] for j in self.places]):
            if {*names} <= {*found}:
                return [found.index(names[j]) for j in wanted]
        if self.whole.given == self.whole.names and Header.of(table).names == found:
            return super().positions(table, wanted)  # both have names, so it says which are absent
        if table.shape[1] == self.whole.n_columns:
            return [self.places[j] for j in wanted]
        if table.shape[1] == self.n_columns:
            return list(wanted)
        raise ValueError(
            f"X has {table.shape[1]} features, but TypingTool is expecting {self.n_columns} "
            f"features as input: the questions in the order {listing(self.names, 20)}, or else all "
            f"{self.whole.n_columns} columns of the fit."
        )


@record
class Answers(Schema):
    """A schema that refuses a column in which it knows no value, such as codes for labels."""

    names: tuple[str, ...] = ()  # for that message, since an array has none

    @classmethod
    def like(cls, schema: Schema, columns: Sequence[int], names: Sequence[str] = ()) -> "Answers":
        """Return the schema of some of the columns of another."""
        categorical, index = np.flatnonzero(schema.is_categorical), list(columns)
        categories = dict(zip(categorical, schema.categories, strict=True))
        return cls(
            [schema.levels[j] for j in columns],
            [categories[j] for j in columns if j in categories],
            {i: schema.scaled[j] for i, j in enumerate(columns) if j in schema.scaled},
            tuple(i for i, j in enumerate(columns) if j in schema.gaps),
            schema.distributions and schema.distributions.narrowed(index),
            tuple(names),
        )

    @property
    def ticks(self) -> tuple[int, ...]:
        """The positions of the tick boxes among the numbers."""
        numbers = enumerate(np.flatnonzero(~self.is_categorical).tolist())
        return tuple(i for i, j in numbers if j in self.scaled and self.scaled[j].tick is not None)

    def _fault(self, j: int, column: Column) -> str | None:
        """Say what a column holds, and what it should, if no answer in it is known."""
        if not (self.levels[j] or j in self.scaled):
            words = [] if column.is_boolean else list(filter(text.fold, column.levels or ()))
            is_text = words and all(isinstance(word, str) for word in words)
            if not is_text or text.misread_reason(words):
                return None  # these are numbers, or `encode` has a better message
            return f"column {self.names[j]!r} holds {listing(words, 4)}, not numbers"
        if j in self.scaled:
            single, numbers, _ = self.scale_of(j)
            # A tick box that is fed 0 and 1 would know the 0.
            expected = np.flatnonzero(numbers).tolist()
        else:
            single = Answers.like(self, [j])
            expected = list(range(single.n_levels[0]))
        column = column.as_levels()
        assert column.levels is not None
        codes = np.array(single.codes_of(0, column.levels), np.intp)
        counts = np.bincount(column.values + 1, minlength=len(codes) + 1)[1:]
        is_unknown = (codes == -2) & (counts > 0)
        if counts[np.isin(codes, expected)].any() or counts[is_unknown].sum() < _FEWEST_UNKNOWN:
            return None
        found = [column.levels[i] for i in np.flatnonzero(is_unknown)]
        known = [single.categories[0][code] for code in expected]
        return f"column {self.names[j]!r} holds {listing(found, 4)}, not {listing(known, 4)}"

    def read(self, table: Any, sample_weight: Data = None) -> Rows:
        return self.encode(MixedTable.of(table), read_weights(sample_weight, len(table)))

    def encode(
        self, table: MixedTable, weight: Array | None = None, *, fitting: bool = False
    ) -> Rows:
        found = () if fitting else starmap(self._fault, enumerate(table.columns))
        if faults := list(filter(None, found)):
            raise ValueError(
                f"No answer is one that the typing tool knows: {'; '.join(faults)}. Recode the "
                "answers as they were in the fit, labels for labels and codes for codes."
            )
        return super().encode(table, weight, fitting=fitting)


def column_keys(table: Any) -> list[Any]:
    """Return how parameters name each column: by its name if that is text, else by position."""
    names = column_names(table)
    is_named = is_frame(table) and all(isinstance(name, str) for name in names)
    return names if is_named else list(range(len(names)))
