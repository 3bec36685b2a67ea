"""A fitted segmentation as a value: what every estimator makes, and what all else reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sklearn_segment._input.columns import as_table, by_dense_blocks, plain_numbers
from sklearn_segment._input.header import Header
from sklearn_segment._input.models import steps_of
from sklearn_segment._input.names import place_of, renamed
from sklearn_segment._input.params import listing
from sklearn_segment._kernel.moments import Moments
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._model import expression as ex
from sklearn_segment._model import json_format
from sklearn_segment._model.choice import Choice
from sklearn_segment._model.discriminant import labels_at
from sklearn_segment._model.elimination import Room
from sklearn_segment._model.formulas import Formulas, within_range
from sklearn_segment._model.rule import Cells, Rule
from sklearn_segment._model.steps import Steps
from sklearn_segment._model.training import Training
from sklearn_segment._model.translate import translate
from sklearn_segment._records import FORMAT, check_format, from_plain, record, to_plain
from sklearn_segment._tables.words import titles
from sklearn_segment._typing import Array, Data
from sklearn_segment._version import __version__

_MANY_ROWS = 10_000


@record
class Accuracy:
    """How often a typing tool was right in cross-validation: overall, and in each segment."""

    overall: float
    recall: Array


@record
class Segmentation:
    """The segments of a fitted model and its rule for new rows, to keep, name and hand on.

    Get one from `from_estimator`, `from_json` or an estimator's `segmentation_`. It never changes:
    `with_names` and `merge` return a new one. It holds summaries of the segments, and no training
    row. Analyses, plots and exports take it in place of a model.

    Examples
    --------
    >>> from sklearn_segment import Segmentation, WardKMeansTwoStage
    >>> model = WardKMeansTwoStage(3).fit([[1], [2], [3], [10], [11], [20]])
    >>> segmentation = model.segmentation_.merge([1, 2]).with_names(["Light", "Heavy"])
    >>> Segmentation.from_json(segmentation.to_json()).predict_names([[2], [19]]).tolist()
    ['Light', 'Heavy']
    """

    __module__ = "sklearn_segment"

    training: Training
    rule: Rule
    segment_of: Array  # for each of the rule's own segments, its number here
    groups: Moments  # of each segment, in the columns that the rule reads
    groups_apart: int | None = None  # by the valley test, if the fit made one
    choice: Choice | None = None
    classes: Array | None = None  # a classifier's label for each of the rule's segments
    given_names: list[str] | None = None
    extremes: tuple[Array, Array] | None = None  # of the numeric columns of a mixed model
    steps: Steps | None = None  # from the user's columns to those of `training`
    accuracy: Accuracy | None = None  # of a typing tool

    @classmethod
    def from_estimator(cls, estimator: Any) -> "Segmentation":
        """Return the segmentation of a fitted model.

        Parameters
        ----------
        estimator : estimator, Pipeline, search or Segmentation
            Fitted, and ending in an estimator of this package. The :doc:`guide </segmentation>`
            lists the steps that may come before it; any other is refused.

        Returns
        -------
        segmentation : Segmentation
            It predicts as `estimator` does, from the same raw columns.
        """
        *earlier, final = steps_of(estimator)
        if (found := segmentation_of(final)) is None:
            check_is_fitted(final)
            raise TypeError(
                f"This takes the estimators of sklearn_segment; got {type(final).__name__}. Fit "
                "a FisherDiscriminant to its labels."
            )
        if not earlier:
            return found
        return replace(found, steps=translate(earlier, found.training))

    @classmethod
    def from_json(cls, text: str | bytes) -> "Segmentation":
        """Read a result of `to_json`. No code is loaded, and damaged text is refused.

        Parameters
        ----------
        text : str or bytes
            The JSON itself, not the name of a file.

        Returns
        -------
        segmentation : Segmentation
            It predicts as the one that was written.
        """
        segmentation, names = json_format.read(text, cls)
        return segmentation if names is None else segmentation.with_names(names)

    def to_json(self) -> str:
        """Return the segmentation as JSON, which this and every later release can read."""
        return json_format.write(replace(self, given_names=None), self.given_names)

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT, "saved_by": __version__, "fields": to_plain(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state["format"], state["saved_by"])
        vars(self).update(vars(from_plain(state["fields"])))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Segmentation) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.to_json())

    def __repr__(self) -> str:
        shares = zip(self.names, self.sizes / (self.sizes.sum() or 1), strict=True)
        listed = listing([f"{name} ({share:.0%})" for name, share in shares])
        return f"<Segmentation by {self.training.estimator}: {listed}>"

    @property
    def sizes(self) -> Array:
        """The total weight of each segment's training rows."""
        return self.groups.weight.copy()

    @cached_property
    def labels(self) -> Array:
        """What `predict` gives for each segment: its number, or a classifier's class."""
        numbers = np.arange(len(self.groups), dtype=np.int32)
        if self.classes is None:
            return numbers
        first = np.unique(self.segment_of, return_index=True)[1]
        are_numbers = self.classes.tolist() == list(range(len(self.classes))) and np.all(
            np.diff(first) > 0
        )
        return self.classes[numbers if are_numbers else first]

    @property
    def names(self) -> list[str]:
        """The name of each segment: as given, else a class of text, else "Segment 1" and so on.

        Names count from 1, as in the report, so "Segment 1" has the label 0 if there is one.
        """
        return list(self.given_names or default_names(self.labels.tolist()))

    def with_names(self, names: Sequence[str] | Mapping[Any, str]) -> "Segmentation":
        """Return the segmentation with names for its segments. Their labels stay.

        Parameters
        ----------
        names : sequence of str, or mapping
            A name for each segment, or new names for some by their labels or present names.

        Returns
        -------
        segmentation : Segmentation
            The named copy.
        """
        return replace(self, given_names=renamed(names, self.names, self.labels.tolist()))

    def merge(self, segments: Sequence[Any], *, name: str | None = None) -> "Segmentation":
        """Return the segmentation in which some segments are one.

        No other row changes its segment. The merged one takes the place of the first of them,
        and numbers from 0 on close up, so that they have no hole.

        Parameters
        ----------
        segments : sequence
            Two or more labels or names.
        name : str, default=None
            Its name. By default, names that were given are joined by "+".

        Returns
        -------
        segmentation : Segmentation
            The merged copy.
        """
        listed = [] if isinstance(segments, str) or not np.iterable(segments) else segments
        names, labels = self.names, self.labels.tolist()
        if len(places := sorted({place_of(segment, names, labels) for segment in listed})) < 2:
            raise ValueError(f"segments must list two or more different ones; got {segments!r}.")
        target = np.arange(len(self.groups))
        target[places] = places[0]
        kept, new = np.unique(target, return_inverse=True)
        merged = replace(
            self,
            segment_of=np.append(new, -1).astype(np.int32)[self.segment_of],
            groups=self.groups.regroup(new, len(kept)),
            groups_apart=None,
            accuracy=None,
            given_names=None,
        )
        if not (name is not None or any(isinstance(shown, str) for shown in self.captions)):
            return merged
        names[places[0]] = " + ".join(names[place] for place in places) if name is None else name
        changed = {new[i].item(): names[i] for i in kept if self.given_names or i == places[0]}
        return merged.with_names([changed.get(i, old) for i, old in enumerate(merged.names)])

    @by_dense_blocks
    def predict(self, X: Data) -> Array:
        """Return the segment of each row.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)
            In raw units. A frame's columns are found by name, and it may have others too.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Values of `labels`. An unassigned row has -1, or None if they are not numbers.
        """
        numbers = self.without_steps().assign_table(as_table(self.prepare(X)))
        return numbers if self.classes is None else labels_at(self.labels, numbers)

    @by_dense_blocks
    def predict_names(self, X: Data) -> Array:
        """Return the name of each row's segment, or None if it is unassigned.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)
            As in `predict`.
        """
        return np.array([*self.names, None], object)[self.assign(self.read(X))]

    @by_dense_blocks
    def predict_proba(self, X: Data) -> Array:
        """Return each segment's probability, if the model has any. Merged segments add up.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)
            As in `predict`.
        """
        membership = self.segment_of[:, None] == np.arange(len(self.groups))
        return self.rule.probabilities(self.read(X)) @ membership

    # The rest is for the package itself.

    @property
    def captions(self) -> list[Any]:
        """How tables and plots show each segment: by its given name, or else by its label."""
        return self.given_names or self.labels.tolist()

    @property
    def header(self) -> Header:
        """The columns that `predict` takes."""
        return (self.steps or self.training).header

    @cached_property
    def order(self) -> Array:
        """The rule's own segments, by their numbers here."""
        return np.argsort(self.segment_of, kind="stable")[np.count_nonzero(self.segment_of < 0) :]

    @property
    def is_merged(self) -> bool:
        """Whether some of the rule's segments are one."""
        return len(self.order) > len(self.groups)

    @cached_property
    def _keeps_numbers(self) -> bool:
        return np.array_equal(self.segment_of, np.arange(len(self.rule)))

    def without_steps(self) -> "Segmentation":
        """Return the segmentation that takes the results of `prepare`."""
        if self.steps is None:
            return self
        training = replace(self.training, schema=self.training.schema.of_codes())
        return replace(self, training=training, steps=None)

    def prepare(self, X: Data) -> Data:
        """Return the final estimator's columns, in their order. Steps leave codes for levels."""
        table = as_table(X)
        if self.steps is not None:
            return self.steps.apply(table)
        places = self.header.positions(table)
        if places == list(range(table.shape[1])):
            return X
        return table[:, places] if isinstance(table, np.ndarray) else table[:, places].to_native()

    def read(self, X: Data) -> Rows:
        """Return a user's table as checked rows for the rule."""
        return self.without_steps().read_in_order(as_table(self.prepare(X)))

    def read_in_order(self, table: Any, sample_weight: Data = None) -> Rows:
        """Like `read`, for a table that has just the columns of `training`."""
        rows = self.training.schema.read(table, sample_weight)
        self.rule.check(rows)
        return rows

    def assign(self, rows: Rows) -> Array:
        """Return the number of each row's segment."""
        return self._numbers(self.rule.labels(rows))

    def assign_table(self, table: Any) -> Array:
        """Read a table in order and assign its rows; many plain numbers, in a single pass."""
        schema, found = self.training.schema, None
        if len(table) >= _MANY_ROWS and not (schema.categories or schema.scaled):
            numbers = plain_numbers(table)
            found = None if numbers is None else self.rule.unchecked_labels(numbers)
        return self.assign(self.read_in_order(table)) if found is None else self._numbers(found)

    def _numbers(self, found: Array) -> Array:
        return found if self._keeps_numbers else np.append(self.segment_of, np.int32(-1))[found]

    def column_formulas(self) -> tuple[list[ex.Expression], dict[ex.Expression, str]]:
        """Return the columns that the rule reads as formulas of the user's, and what those need."""
        return (self.steps or translate([], self.training)).expressions()

    def formulas(self, room: Room) -> Formulas:
        """Return what the `predict` methods give for a row, as formulas that share their parts.

        They are missing for a row whose gaps there is no `room` for.
        """
        training, schema = self.training, self.training.schema
        outputs, needs = self.column_formulas()
        outputs = [within_range(output, needs) for output in outputs]
        columns = np.array(list(map(ex.named, training.header.names, outputs)))
        numbers, codes = (list(columns[schema.is_categorical == kind]) for kind in (False, True))
        expects_gaps = np.isin(np.argsort(schema.is_categorical, kind="stable"), schema.gaps)
        scoring = self.rule.expression(Cells(numbers, codes, schema.n_levels, expects_gaps, room))
        return Formulas.of(scoring, needs, self.segment_of, self.labels.tolist(), self.names)


@dataclass(frozen=True)
class Solution:
    """What an algorithm returns. There are labels if the rows were in memory."""

    segmentation: Segmentation
    labels: Array | None


def from_one(labels: list[Any]) -> list[Any]:
    """Return numbers as counted from 1, and other labels as text."""
    if all(type(label) in (int, float) for label in labels):
        first = int(0 in labels)
        return [int(label) + first for label in labels]
    return list(map(str, labels))


def default_names(labels: list[Any]) -> list[str]:
    """Return "Segment 1" and so on for numbers, and other labels as text."""
    return titles(from_one(labels))


def segmentation_of(model: Any) -> Segmentation | None:
    """Return a segmentation itself, or that of a fitted estimator of ours; otherwise None."""
    return model if isinstance(model, Segmentation) else getattr(model, "segmentation_", None)
