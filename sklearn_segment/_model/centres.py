"""The rules by which a row joins the nearest segment."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from sklearn_segment._input.metric import check_rows, learn_metric, read_feature_weights
from sklearn_segment._input.precomputed import check_distances
from sklearn_segment._kernel.metric import TIE, Metric, precision_of
from sklearn_segment._kernel.moments import group_moments
from sklearn_segment._kernel.nearest import CenterSearch
from sklearn_segment._kernel.numbering import renumber
from sklearn_segment._kernel.pairwise import distance_matrix
from sklearn_segment._kernel.rows import Rows, Source, as_numbers
from sklearn_segment._kernel.sample import without_gaps
from sklearn_segment._kernel.statistics import level_tables
from sklearn_segment._kernel.within import assign_within
from sklearn_segment._model import expression as ex
from sklearn_segment._model.elimination import Elimination
from sklearn_segment._model.expression import Expression
from sklearn_segment._model.rule import Cells, ClusterRule, Scoring, blockwise
from sklearn_segment._model.training import Training
from sklearn_segment._records import record
from sklearn_segment._typing import Array


@record
class NearestCentre(ClusterRule):
    """A row joins the nearest centre within `threshold`, or with `first` the first such one.

    The centres are in input units, with a column for each level after the numbers. `offsets`
    are taken off the squared Euclidean distances, so that small segments reach further.
    """

    centers: Array
    metric: Metric
    threshold: float = np.inf
    first: bool = False
    offsets: Array | None = None

    def __len__(self) -> int:
        return len(self.centers)

    def __getitem__(self, index: Array) -> Self:
        offsets = None if self.offsets is None else self.offsets[index]
        return replace(self, centers=self.centers[index], offsets=offsets)

    def shifted(self, offsets: Array) -> "NearestCentre":
        """Return the rule with something added to each segment's score."""
        return replace(self, offsets=offsets)

    def scores(self, rows: Rows) -> Array:
        """Return minus the squared distances, plus any offsets, shaped (n_segments, n_rows)."""
        return ((0 if self.offsets is None else self.offsets) - self.distances(rows) ** 2).T

    @blockwise
    def _highest(self, rows: Rows) -> Array:
        scores = self.scores(rows)
        return np.where(np.isnan(scores[0]), -1, scores.argmax(axis=0)).astype(np.int32)

    def check(self, rows: Rows) -> None:
        check_rows(rows.numbers, self.metric)

    def labels(self, rows: Rows) -> Array:
        if self.offsets is not None:
            return self._highest(rows)
        X = as_numbers(rows).numbers
        return assign_within(X, self.centers, self.metric, self.threshold, first=self.first)

    def unchecked_labels(self, numbers: Array) -> Array | None:
        if self.offsets is not None or self.first:
            return None
        return CenterSearch(self.centers, self.metric, self.threshold).labels_if_finite(numbers)

    def distances(self, rows: Rows) -> Array:
        return distance_matrix(as_numbers(rows).numbers, self.centers, self.metric, "transform")

    def points(self, rows: Rows) -> tuple[Array, Metric]:
        return self.metric.embed(
            without_gaps(as_numbers(rows), self.metric).numbers
        ), self.metric.plain

    def _may_lack(self, cells: Cells) -> list[int]:
        """Return the numbers that formulas fill in before they whiten a row."""
        return cells.room.places(cells.expects_gaps, n_matrices=1, n_vectors=2)

    def _distance_expressions(self, cells: Cells) -> tuple[list[Expression], Expression]:
        """Write the distances to the power of p by the cells present, and their share of a row."""
        metric, p = self.metric, len(cells.numbers)
        point = _embedded(cells.with_indicators, metric, self._may_lack(cells))
        centers = metric.embed(self.centers)
        shares = np.ones(len(point)) if metric.shares is None else metric.shares
        # Under most metrics, what a category adds depends on its level alone, and is looked up.
        adds_up = metric.is_diagonal and metric.p < np.inf and not metric.is_relative
        n = p if adds_up else len(point)
        terms = [[_reach(point[:n], center[:n], metric)] for center in centers]
        parts = list(zip(point[:n], shares[:n], strict=True))
        if n < len(point):
            indicators = metric.embed(np.eye(len(point)))
            places = level_tables(np.arange(p, len(point)), cells.n_levels)
            for code, own in zip(cells.codes, places, strict=True):
                gaps = abs(indicators[np.ix_(own, own)] - centers[:, None, own])
                for total, table in zip(terms, (gaps**metric.p).sum(axis=2), strict=True):
                    total.append(ex.or_zero(ex.call("lookup", code, value=table)))
                parts.append((code, shares[own].sum()))
        found = (ex.case((ex.call("present", x), share), otherwise=0.0) for x, share in parts)
        return list(map(ex.total, terms)), ex.named("shared", ex.total(found) / shares.sum())

    def expression(self, cells: Cells) -> Scoring:
        metric, (far, shared) = self.metric, self._distance_expressions(cells)
        # Scaling up to a whole row changes no order of distances, only what is within reach.
        is_bounded = self.threshold < np.inf or self.offsets is not None
        if is_bounded and metric.p < np.inf and not metric.is_relative:
            far = [ex.case((shared > 0, total / shared)) for total in far]
        far = [ex.named(f"distance_{i}", distance) for i, distance in enumerate(far)]
        if self.offsets is not None:
            far = [
                d + extra for d, extra in zip(far, self.offsets.max() - self.offsets, strict=True)
            ]
        power = metric.p if metric.p < np.inf else 1.0
        limit, tie = metric.radius(self.threshold) ** power, (1 + TIE) ** power
        if self.first:
            within = [distance <= min(limit, np.finfo(float).max) for distance in far]
            label = ex.case(*zip(within, range(len(self)), strict=True), otherwise=-1)
        else:
            found = list(map(ex.constant, range(len(self))))
            if limit < np.inf:
                found = [ex.case((d <= limit, i), otherwise=-1) for i, d in enumerate(far)]
            # Each centre is a little further than the one before, so near ties go to the first.
            label = ex.best([d * -(tie**i) for i, d in enumerate(far)], found)
        if metric.overlap:
            others = (
                ex.call("any", x < 0, x > 1, ex.call("all", x > 0, x < 1))
                for x in cells.with_indicators
            )
            label = ex.case((ex.call("not", ex.call("any", *others)), label))
        if metric.is_diagonal and metric.shares is None:
            return Scoring(ex.case((cells.is_empty, -1), otherwise=label))
        if metric.angle is None and metric.whitening is None:
            return Scoring(ex.case((shared > 0, label), otherwise=-1))
        needs_room = metric.whitening is not None and cells.expects_gaps.any()
        label = ex.case((cells.is_empty, -1), (shared > 0, label))
        return Scoring(label, lacks_skips=bool(needs_room and not self._may_lack(cells)))


def _as_expected(Z: list[Expression], precision: Array, places: list[int]) -> list[Expression]:
    """Return the cells, with those missing at `places` at their regression on the others."""
    known = [ex.named("known", ex.or_zero(z)) for z in Z]
    elimination = Elimination(precision[np.ix_(places, places)], [Z[j] for j in places])
    expected = elimination.solve([ex.dot(-row, known) for row in precision[places]])
    fills = dict(zip(places, expected, strict=True))
    return [ex.named("filled", known[j] + fills[j]) if j in fills else z for j, z in enumerate(Z)]


def _embedded(x: list[Expression], metric: Metric, may_lack: list[int]) -> list[Expression]:
    """Write `Metric.embed`."""
    if metric.centred:
        x = _less_their_mean(x)
    if metric.origin is not None and metric.scale is not None:
        parts = zip(x, metric.origin, metric.scale, strict=True)
        x = [ex.named("z", (cell - origin) * scale) for cell, origin, scale in parts]
    if metric.whitening is not None:
        x = _as_expected(x, precision_of(metric.whitening), may_lack)
        x = [ex.named("whitened", ex.dot(axis, x)) for axis in metric.whitening.T]
    if metric.angle == "correlation":
        x = _less_their_mean(x)
    if metric.angle is not None:
        length = ex.named("length", ex.call("sqrt", 2.0 * len(x) * _mean([cell**2 for cell in x])))
        x = [ex.named("direction", ex.case((length > 0, cell / length))) for cell in x]
    return x


def _mean(x: list[Expression]) -> Expression:
    count = ex.named("answers", ex.n_present(x))
    return ex.case((count > 0, ex.total(map(ex.or_zero, x)) / count))


def _less_their_mean(x: list[Expression]) -> list[Expression]:
    level = ex.named("level", _mean(x))
    return [ex.named("relative", cell - level) for cell in x]


def _reach(point: list[Expression], center: Array, metric: Metric) -> Expression:
    """Write a distance by the cells present, to the power of p if that is finite."""
    gaps, p = [z - c for z, c in zip(point, center, strict=True)], metric.p
    if p == np.inf:
        return ex.greatest([ex.named("gap", ex.or_zero(abs(gap))) for gap in gaps])
    total = ex.total(
        ex.or_zero(gap**2 if p == 2 else abs(gap) if p == 1 else abs(gap) ** p) for gap in gaps
    )
    if not metric.is_relative:
        return total
    sizes = ex.total(ex.or_zero(z + c) for z, c in zip(point, center, strict=True))
    sizes = ex.named("sizes", sizes if metric.overlap == "dice" else (sizes + total) / 2.0)
    return ex.case((sizes > 0, total / sizes), otherwise=0.0)


@record
class NearestMembers(ClusterRule):
    """A row of distances to the training rows joins the segment that is nearest on average.

    `members` holds the segment of each training row.
    """

    members: Array
    sample_weight: Array | None

    def __len__(self) -> int:
        return int(self.members.max()) + 1

    def __getitem__(self, index: Array) -> Self:
        return replace(self, members=renumber(self.members, index))

    def check(self, rows: Rows) -> None:
        check_distances(rows.numbers)

    def labels(self, rows: Rows) -> Array:
        return self.distances(rows).argmin(axis=1).astype(np.int32)

    def distances(self, rows: Rows) -> Array:
        training = Rows.of(rows.numbers.T, self.sample_weight)
        return group_moments(training, self.members, len(self)).mean.T

    def points(self, rows: Rows) -> tuple[Array, Metric]:
        raise ValueError("This needs the rows themselves, not metric='precomputed'.")

    def expression(self, cells: Cells) -> Scoring:
        raise ValueError("An export needs a model of the columns, not metric='precomputed'.")


def metric_of(training: Training, source: Source) -> Metric:
    """Return the metric that the settings name, learnt from the training rows."""
    settings: dict[str, Any] = {"metric": "euclidean", "p": 2.0} | training.settings
    options: dict[str, Any] = {key: settings[key] for key in ("p", "standardize")}
    weights = read_feature_weights(
        settings["feature_weights"], training.header.names, training.schema
    )
    metric = learn_metric(
        settings["metric"],
        source,
        feature_weights=weights,
        cases_per_unit=training.cases,
        **options,
    )
    if isinstance(source, Rows):
        check_rows(source.numbers, metric, names=training.header.names)
    return metric
