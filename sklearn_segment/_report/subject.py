"""What a report is about: rows and their segments, from a model or from a column of labels."""

from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Any

import numpy as np

from sklearn_segment._estimator import pipelines
from sklearn_segment._estimator.encoder import IndicatorEncoder
from sklearn_segment._estimator.resampling import take
from sklearn_segment._input.columns import as_table
from sklearn_segment._input.labels import declared_order, read_segments, shown_order
from sklearn_segment._input.models import steps_of
from sklearn_segment._input.names import Names, place_of, renamed
from sklearn_segment._input.weights import read_weights
from sklearn_segment._model.choice import Choice
from sklearn_segment._model.segmentation import (
    Segmentation,
    default_names,
    from_one,
    segmentation_of,
)
from sklearn_segment._typing import Array, Data
from sklearn_segment.inspection._study import Study, check_has_weights, standard_scores


@dataclass(frozen=True)
class Naming:
    """How the page shows each segment.

    Attributes
    ----------
    labels : list
        What stands for it in the data.
    titles : list of str
        Its name, or else "Segment 1" and so on.
    tags : list of str
        Its number, or a letter if it has a name, for where a title has no room.
    """

    labels: list[Any]
    titles: list[str]
    tags: list[str]

    @classmethod
    def of(cls, labels: list[Any], own_names: list[str] | None, names: Names | None) -> "Naming":
        """Number the segments from 1, unless their labels are text or they have names."""
        titles = own_names or default_names(labels)
        if names is not None:
            titles = renamed(names, titles, labels)
        tags = list(map(str, from_one(labels)))
        if titles != [f"Segment {tag}" for tag in tags]:
            tags = [ascii_uppercase[j % 26] * (1 + j // 26) for j in range(len(labels))]
        return cls(labels, titles, tags)

    @property
    def is_numbered(self) -> bool:
        """Whether the segments have mere numbers."""
        return self.titles == [f"Segment {tag}" for tag in self.tags]

    def place(self, segment: Any) -> int:
        """Return the position of a segment that is given by its title or label."""
        return place_of(segment, self.titles, self.labels)


@dataclass(frozen=True)
class Subject:
    """Rows, and the place of each one's segment in `naming`; -1 is none.

    There is a `study` if the segments come from a clusterer, which can be fitted again. `source`
    is the name of the model's class, or None for a column of labels.
    """

    X: Data
    weight: Array | None
    codes: Array
    naming: Naming
    study: Study | None
    source: str | None
    categorical_features: Any
    weight_type: str

    @classmethod
    def of(cls, given: Any, X: Data, sample_weight: Data, names: Names | None) -> "Subject":
        """Read a clusterer, any other model with `predict`, or a label for each row."""
        n_rows, final = len(as_table(X)), steps_of(given)[-1]
        weight, fit = read_weights(sample_weight, n_rows), segmentation_of(final)
        check_has_weights(fit, weight)
        if weight is not None and np.all(weight == 1):
            weight = None
        study, source, categorical = None, None, "from_dtype"
        if pipelines.is_clusterer(final):
            study = Study(given, X, weight)
            pipelines.check_takes_rows(study.final)
            final, fit, codes = study.final, study.segmentation, study.labels
            labels, own_names = list(range(study.n_segments)), study.names
            categorical = study.categorical_features
        else:
            codes, labels = _read_labels(_labels_of(given, X), n_rows)
            own_names = None
            if fit and fit.given_names:
                own_names = [fit.names[fit.labels.tolist().index(label)] for label in labels]
        if hasattr(final, "fit") or hasattr(final, "predict"):
            source = fit.training.estimator if fit else type(final).__name__
        weight_type = fit.training.settings.get("weight_type", "auto") if fit else "auto"
        naming = Naming.of(labels, own_names, names)
        return cls(X, weight, codes, naming, study, source, categorical, weight_type)

    @property
    def fit(self) -> Segmentation | None:
        """The record of the fit, if the clusterer is one of ours."""
        return self.study.segmentation if self.study else None

    @property
    def choice(self) -> Choice | None:
        """How a clusterer of ours chose the number of segments, if that was left to it."""
        return self.fit.choice if self.fit and pipelines.chosen_count(self.fit) else None

    def part(self, index: Array) -> "Subject":
        """Return the subject of some rows."""
        if len(index) == len(self.codes):
            return self
        X, weight = take(self.X, self.weight, index)
        study = self.study and self.study.part(index)
        return replace(self, X=X, weight=weight, codes=self.codes[index], study=study)

    def points(self) -> Array:
        """Return the rows as the clusterer sees them, or else in standard scores."""
        if self.study:
            return self.study.space[0]
        numbers = IndicatorEncoder(self.categorical_features).fit(self.X).transform(self.X)
        return standard_scores(np.asarray(numbers), self.weight)


def _labels_of(given: Any, X: Data) -> Data:
    if hasattr(given, "predict"):
        labels = np.array(given.predict(X))
        if labels.dtype == object:  # a typing tool gives None for too few answers
            labels[np.equal(labels, np.array(None))] = -1
        return labels
    if isinstance(given, str) or not hasattr(given, "__len__") or hasattr(given, "fit"):
        raise TypeError(
            "estimator must be a clusterer, a fitted model with predict, or a label for each row; "
            f"got {type(given).__name__}."
        )
    return given


def _read_labels(labels: Data, n_rows: int) -> tuple[Array, list[Any]]:
    """Return each row's position among the labels, and those in the order that tables use."""
    segments, codes = read_segments(labels, n_rows)
    order = shown_order(segments, declared_order(labels))
    return np.append(np.argsort(order), -1)[codes], segments[order].tolist()
