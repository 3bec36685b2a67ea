"""Reduce rows to a bounded, weighted set that does not depend on their order.

Whole-number weights give the same set as repeated rows, and so does any partitioning.
"""

import math
import operator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sklearn_segment._kernel.gaps import filled, has_gaps
from sklearn_segment._kernel.metric import Metric, tie_rounded
from sklearn_segment._kernel.moments import Moments, divide_or_zero
from sklearn_segment._kernel.nearest import CenterSearch
from sklearn_segment._kernel.rows import Rows, Source
from sklearn_segment._kernel.threads import blocks, map_threads, reduce_threads
from sklearn_segment._typing import Array

_GATHERED_PER_STEP = 64  # bounds the rows that are fetched from a source not in memory
_FINEST_BITS = 30
_FEW_PICKED = 2000  # more rows of one block are likely to be repeats, and are merged at once


def _comparable(rows: Rows) -> Array:
    """Return the rows as one float table in which equal cells, missing ones too, compare equal."""
    table = np.asarray(rows.numbers, dtype=np.float64)
    if rows.codes.size:
        table = np.hstack([table, rows.codes])
    return np.fmin(table, np.inf) + 0.0


def _as_strings(table: Array) -> Array:
    """Return a string for each row that sorts as it does: big-endian bytes with the sign undone."""
    bits = np.ascontiguousarray(table).view(np.int64)
    words = (bits ^ (bits >> 63 | np.int64(-(2**63)))).astype(">i8")
    return words.view(f"S{8 * table.shape[1]}").ravel()


def _lexicographic_order(table: Array) -> Array:
    order = np.argsort(table[:, 0])
    first = table[order, 0]
    if table.shape[1] == 1 or np.all(first[1:] != first[:-1]):
        return order
    return np.argsort(_as_strings(table), kind="stable")


def _merge_runs(rows: Rows, table: Array, order: Array) -> tuple[Rows, Array]:
    """Merge equal rows that `order` puts side by side; also say where each row went."""
    ordered = table.take(order, axis=0)
    is_new = np.ones(len(rows), bool)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    inverse = np.empty(len(rows), np.intp)
    inverse[order] = np.cumsum(is_new) - 1
    weight = np.bincount(inverse, rows.sample_weight).astype(np.float64)
    merged = rows[order[is_new]]
    return Rows(np.asarray(merged.numbers, float), merged.codes, rows.n_levels, weight), inverse


def distinct_rows(rows: Rows) -> tuple[Rows, Array]:
    """Return the distinct rows of positive weight, sorted, and the place of each given row.

    Their weights are summed. A row that has no weight and no twin that has gets the place -1.
    """
    table = _comparable(rows)
    distinct, inverse = _merge_runs(rows, table, _lexicographic_order(table))
    kept = distinct.weights > 0
    if kept.all():
        return distinct, inverse
    return distinct[kept], np.where(kept, np.cumsum(kept) - 1, -1)[inverse]


def merge_distinct(first: Rows, second: Rows) -> Rows:
    """Merge two results of `distinct_rows`."""
    return distinct_rows(Rows.concatenate([first, second]))[0]


def _thinned(rows: Rows, count: int) -> Rows:
    """Keep at most `count` distinct rows, chosen by a hash so that all parts choose alike."""
    if len(rows) <= count:
        return rows
    hashes = np.zeros(len(rows), np.uint64)
    for column in np.ascontiguousarray(_comparable(rows).T).view(np.uint64):
        hashes = (hashes ^ column) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    return rows[np.sort(np.argpartition(hashes, count)[:count])]


@dataclass(frozen=True)
class _Ruler:
    """Lines rows up along a fixed random direction in z-scores, and cuts the line into bins."""

    origin: Array
    direction: Array
    level_values: list[Array]
    n_bins: int

    @classmethod
    def of(cls, total: Moments, n_levels: tuple[int, ...], seed: int, n_bins: int) -> "_Ruler":
        rng = np.random.default_rng(seed)
        deviation = total.deviation()[0]
        # A constant column draws nothing, so that adding one changes no other column's share.
        direction = np.zeros(len(deviation))
        direction[deviation > 0] = rng.normal(size=np.count_nonzero(deviation))
        values = [rng.normal(size=n + 1) if n > 1 else np.zeros(n + 1) for n in n_levels]
        length = np.sqrt(direction @ direction + sum(n > 1 for n in n_levels)) or 1.0
        direction = divide_or_zero(direction, deviation) / length
        return cls(total.mean[0], direction, [value / length for value in values], n_bins)

    def positions(self, rows: Rows) -> Array:
        X = np.asarray(rows.numbers, dtype=np.float64)
        if np.abs(self.origin) @ np.abs(self.direction) < 100:  # few digits cancel
            position = X @ self.direction - self.origin @ self.direction
        else:
            position = (X - self.origin) @ self.direction
        if np.isnan(position.sum()):
            position = np.nan_to_num(X - self.origin, copy=False) @ self.direction
        for codes, values in zip(rows.codes.T, self.level_values, strict=True):
            position += values[codes]
        return position

    def bins(self, rows: Rows) -> Array:
        """Return the bin of each row."""
        found, half = np.empty(len(rows), np.int32), self.n_bins // 2 - 1

        def fill(block: slice) -> None:
            position = self.positions(rows[block])
            found[block] = position / (1 + np.abs(position)) * half + half

        map_threads(fill, rows.blocks())
        return found

    def histogram(self, rows: Rows, bins: Array | None = None) -> Array:
        """Return the weight in each bin."""
        bins = self.bins(rows) if bins is None else bins

        def count(part: slice) -> Array:
            return np.bincount(bins[part], rows[part].sample_weight, self.n_bins)

        parts = blocks(len(rows), 8, 16 * self.n_bins) or [slice(0, 0)]
        return reduce_threads(count, operator.add, parts)

    def gather(self, rows: Rows, wanted: Array, bins: Array | None = None) -> Rows:
        """Return the distinct rows in the bins that are `wanted`."""
        bins = self.bins(rows) if bins is None else bins

        def pick(block: slice) -> Rows:
            part = rows[block][np.flatnonzero(wanted.take(bins[block]))]
            if len(part) < _FEW_PICKED:
                return part
            return _merge_runs(part, _comparable(part), np.argsort(self.positions(part)))[0]

        return distinct_rows(Rows.concatenate(map_threads(pick, rows.blocks())))[0]

    def within(self, wanted: Array, rows: Rows) -> Rows:
        """Return the rows in the bins that are `wanted`."""
        return rows[np.flatnonzero(wanted[self.bins(rows)])]

    def keys(self, rows: Rows) -> Array:
        """Return strings that sort the rows along the line, and tied ones by their cells."""
        position = tie_rounded(self.positions(rows)) + 0.0
        return _as_strings(np.column_stack([position, _comparable(rows)]))


def _holding(histogram: Array, marks: Array) -> tuple[Array, Array]:
    """Return a mask of the bins that marks of cumulative weight fall in, and the marks in those."""
    reached = np.cumsum(histogram)
    own, place = np.unique(reached.searchsorted(marks.clip(max=reached[-1])), return_inverse=True)
    wanted = np.zeros(len(histogram), bool)
    wanted[own] = True
    return wanted, marks - (reached[own] - np.cumsum(histogram[own]))[place]


def _pick(rows: Rows, fine: Array, index: Array, marks: Array) -> tuple[Rows, Array]:
    """Return the distinct rows at `index` whose `fine` bins hold the marks, and the marks."""
    place = np.unique(fine[index], return_inverse=True)[1]
    weight = None if rows.sample_weight is None else rows.sample_weight[index]
    wanted, marks = _holding(np.bincount(place, weight), marks)
    return distinct_rows(rows[index[wanted[place]]])[0], marks


def _narrowed(source: Source, ruler: _Ruler, some: Rows, marks: Array) -> tuple[Source, Array]:
    """Cut the line at `some` rows, and return the stretches that hold a mark, and the marks."""
    edges = np.sort(ruler.keys(some))

    def stretches(rows: Rows) -> Array:
        return np.searchsorted(edges, ruler.keys(rows))

    histogram = source.reduce(
        lambda rows: np.bincount(stretches(rows), rows.weights, len(edges) + 1), operator.add
    )
    wanted, marks = _holding(histogram, marks)
    return source.map(lambda rows: rows[np.flatnonzero(wanted[stretches(rows)])]), marks


def _fetch(
    source: Source, ruler: _Ruler, wanted: Array, marks: Array, most: int
) -> tuple[Rows, Array, bool]:
    """Return at most `most` distinct rows that hold the marks, and the marks among them.

    The last result says whether they are all the rows of the `wanted` bins.
    """

    def gather(source: Source) -> Rows:
        return source.reduce(
            lambda rows: _thinned(ruler.gather(rows, wanted), most + 1),
            lambda first, second: _thinned(merge_distinct(first, second), most + 1),
        )

    rows = gather(source)
    are_all = len(rows) <= most
    source = source.map(partial(ruler.within, wanted))
    while len(rows) > most:
        source, marks = _narrowed(source, ruler, _thinned(rows, 12 * len(marks)), marks)
        rows = gather(source)
    return rows, marks, are_all


def sample_rows(
    source: Source,
    total: Moments,
    n_levels: tuple[int, ...],
    *,
    size: int,
    limit: int = 0,
    seed: int = 0,
) -> tuple[Rows, bool]:
    """Return all distinct rows if there are at most `limit`, else a sample of at most `size`.

    The sample is systematic: rows are lined up along a random direction, and one is taken at
    every equal step of cumulative weight. It takes two passes, one for a histogram of the line
    and one for the rows in the bins that a step falls in. If those are too many to fetch, each
    two more passes narrow them down. The second result says whether the rows are complete.
    `total` summarises the source as one group. The `limit` is `size` unless it is given.
    """
    limit = limit or size
    if isinstance(source, Rows) and len(source) <= limit:
        return distinct_rows(source)[0], True
    # The bins have no effect on the result. These many cost about as much as the rows in them.
    n_bins = math.isqrt(len(source) * size) if isinstance(source, Rows) else 2**20
    n_bits = min(max(n_bins, 4 * limit).bit_length(), _FINEST_BITS)
    ruler, bins = _Ruler.of(total, n_levels, seed, 2**n_bits), None
    if isinstance(source, Rows):
        fine = replace(ruler, n_bins=2**_FINEST_BITS).bins(source)
        bins = fine >> _FINEST_BITS - n_bits
    histogram = source.reduce(partial(ruler.histogram, bins=bins), operator.add)
    step = histogram.sum() / size
    marks, wanted = (np.arange(size) + (np.sqrt(5) - 1) / 2) * step, histogram > 0
    if not (may_be_few := np.count_nonzero(wanted) <= limit):
        wanted, marks = _holding(histogram, marks)
    most, are_all = max(limit, _GATHERED_PER_STEP * min(size, limit)), True
    if not isinstance(source, Rows) or bins is None:
        rows, marks, are_all = _fetch(source, ruler, wanted, marks, most)
    elif may_be_few or len(index := np.flatnonzero(wanted.take(bins))) > 2 * most:
        rows = ruler.gather(source, wanted, bins)
    else:
        rows, marks = _pick(source, fine, index, marks)
    if may_be_few and are_all and len(rows) <= limit:
        return rows, True

    order = np.argsort(tie_rounded(ruler.positions(rows)), kind="stable")
    hit = np.searchsorted(np.cumsum(rows.weights[order]), marks)
    index, n_hits = np.unique(order[np.minimum(hit, len(rows) - 1)], return_counts=True)
    return rows[index].reweighted(n_hits * step), False


def farthest_rows(source: Source, search: CenterSearch, count: int) -> Rows:
    """Return the `count` distinct rows that are farthest from the centres of `search`."""
    farthest = partial(_farthest, search, count)
    return source.reduce(farthest, lambda first, second: farthest(merge_distinct(first, second)))


def _farthest(search: CenterSearch, count: int, rows: Rows) -> Rows:
    distance = tie_rounded(search.distances(rows.numbers, search.labels(rows.numbers)))
    distance[np.isnan(distance) | (rows.weights == 0)] = -1
    levels = np.unique(distance)
    index = np.flatnonzero(distance >= levels[-count:][:1]) if len(rows) else slice(None)
    distinct, inverse = distinct_rows(rows[index])
    far = np.empty(len(distinct) + 1)
    far[inverse] = distance[index]
    return distinct[np.sort(np.argsort(-far[:-1], kind="stable")[:count])]


def without_gaps(rows: Rows, metric: Metric) -> Rows:
    """Return rows of numbers, with each missing cell from the nearest row on the metric's scale."""
    if not has_gaps(rows.numbers):
        return rows
    scale = np.ones(1) if metric.scale is None else metric.scale
    return replace(rows, numbers=filled(rows.numbers, scale=scale))
