"""The reader's words for columns, segments and rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from sklearn_segment._input import params
from sklearn_segment._input.columns import display_names
from sklearn_segment._input.names import Names, renamed
from sklearn_segment._tables.words import titles
from sklearn_segment._typing import Array

VariableLabels: TypeAlias = Mapping[Any, str | None] | Sequence[str | None] | None
ValueLabels: TypeAlias = Mapping[Any, Mapping[Any, str] | None] | None


@dataclass(frozen=True)
class Wording:
    """The parameters of `profile_segments` that change only its words."""

    names: Names | None
    variable_labels: VariableLabels
    row_name: str = "rows"
    number_from: int = 0
    value_labels: ValueLabels = None

    def __post_init__(self) -> None:
        params.check_integer("number_from", self.number_from, 0)
        if not (isinstance(self.row_name, str) and self.row_name.strip()):
            raise ValueError(
                f"row_name must be a plural noun, such as 'respondents'; got {self.row_name!r}."
            )
        values = {} if self.value_labels is None else self.value_labels
        if not isinstance(values, Mapping) or not all(
            own is None or isinstance(own, Mapping) for own in values.values()
        ):
            raise ValueError(
                "value_labels must map each column name to a mapping from codes to texts, as "
                "pyreadstat's meta.variable_value_labels does: {'q1': {1: 'Disagree', 5: 'Agree'}}."
            )
        labels = self.variable_labels
        if labels is not None and (isinstance(labels, str) or not np.iterable(labels)):
            raise ValueError(
                "variable_labels must map column names to texts, as pyreadstat's "
                f"meta.column_names_to_labels does, or list a text for each column; got {labels!r}."
            )

    def answers(self, column: Any) -> dict[Any, str]:
        """Return the text of each code of a column that has one."""
        own = (self.value_labels or {}).get(column) or {}
        return {code: text for code, label in own.items() if (text := _one_line(column, label))}

    def names_of(self, segments: Array) -> dict[Any, str] | None:
        """Return the segments' names by their labels, if they have any."""
        if self.names is None:
            return None
        labels = segments.tolist()
        if not hasattr(self.names, "items") and np.ndim(self.names) == 1:
            labels = list(range(len(self.names)))  # some of them may have no row
            if not set(segments.tolist()) <= set(labels):
                raise ValueError(
                    f"names has {len(labels)} entries, but the labels are "
                    f"{params.listing(segments)}."
                )
        present = titles(numbered(labels, self.number_from))
        return dict(zip(labels, renamed(self.names, present, labels), strict=True))

    def labels(self, columns: list[Any]) -> list[str]:
        """Return each column's label, or else its name."""
        labels: Any = {} if self.variable_labels is None else self.variable_labels
        names = display_names(columns)
        if hasattr(labels, "get"):
            labels = [labels.get(c, labels.get(n)) for c, n in zip(columns, names, strict=True)]
        if len(labels := list(labels)) != len(names):
            raise ValueError(
                f"variable_labels lists {len(labels)} texts, but X has {len(names)} columns. Pass "
                "a mapping from column names, such as pyreadstat's meta.column_names_to_labels."
            )
        return [_one_line(name, label) or name for name, label in zip(names, labels, strict=True)]

    def texts(self, columns: list[Any]) -> list[str]:
        """Return the `labels`, of which a repeated one also gets its column's name."""
        uses = Counter(texts := self.labels(columns))
        pairs = zip(display_names(columns), texts, strict=True)
        return [
            f"{text} ({name})" if uses[text] > 1 and text != name else text for name, text in pairs
        ]


def numbered(labels: list[Any], number_from: int) -> list[Any]:
    """Return labels as they are shown without names: numbers from 0 start at `number_from`."""
    if number_from and type(labels[0]) in (int, float) and 0 in labels:
        return [int(label) + number_from for label in labels]
    return labels


def _one_line(name: str, label: object) -> str:
    if isinstance(label, str):
        return " ".join(label.split())
    if label is None or (isinstance(label, float) and np.isnan(label)):
        return ""
    raise ValueError(f"A label must be text or None; column {name!r} has {label!r}.")
