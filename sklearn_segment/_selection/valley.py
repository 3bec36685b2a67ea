"""The valley test: whether a real gap parts two segments.

Any division of any data yields segments whose means differ, so a pair must show more. Seen along
the line that discriminates it best, it needs all of these:

- a *valley*: fewer rows somewhere between the two centres than on either side. This rejects
  slices of one cloud, whatever its skew or tails, but needs many rows;
- a *distance* between the centres greater than that of slices of a normal cloud. In many columns,
  a border that was fitted to the rows runs through a valley that chance has left;
- more than a *step* or two of the columns' resolution. The empty stretch between neighbouring
  ratings, beside a heap of zeros, or between the levels of one category is no valley.
"""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
from scipy.sparse import csgraph

from sklearn_segment._kernel.moments import group_sums
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._model.segmentation import Segmentation
from sklearn_segment._selection.evidence import in_cases
from sklearn_segment._selection.resolution import steps
from sklearn_segment._tables.words import gap_verdict
from sklearn_segment._typing import Array

# The deviations that part the two halves of a single normal cloud.
_HALVES = 2 / np.sqrt(np.pi / 2 - 1)
# Segments need that, and this many times sqrt(d / n_a + d / n_b), which is what noise in d columns
# puts between two means.
DISTANCE_PER_NOISE = 1.5
# The valley must lie this many standard errors of a count below the lower peak. It is below 1 so
# that a lone outlier counts as parted from the rest.
DOUBT = 0.8
# The upper and the lower half of one rating scale lie about two steps apart.
STEPS = 2.3
# Fewer do in two-valued columns: as many as two categories make if the segments share no level.
FLAG_STEPS = 2.0
# From this result on, segments are parted beyond doubt.
CLEARLY_PARTED = 1.2
# A segment with a smaller share of the rows is too small to act on.
SIZEABLE = 0.02

# Rows are counted in bins along a pair's line, from half its length behind one centre to half its
# length beyond the other, then smoothed with a Gaussian two bins wide and read off between the
# centres. The two end bins collect the rows further out and are ignored.
_BETWEEN = 12
_BINS = 2 * _BETWEEN + 1
_SMOOTHER = np.exp(
    -0.5 * ((np.arange(_BINS)[:, None] - _BETWEEN // 2 - np.arange(_BETWEEN + 1)) / 2) ** 2
)
_SMOOTHER[[0, -1]] = 0.0
_TILE = 32  # pairs are tested among this many segments at a time, which bounds the memory


class Valleys:
    """Rows, ready for testing any number of divisions of them.

    Parameters
    ----------
    Z : array of shape (n, d)
        Coordinates, with no missing cell.
    weight : array of shape (n,)
        Positive, in cases of evidence: for a sample they add up to its own size, because the
        noise in the counts is the sample's.
    """

    def __init__(self, Z: Array, weight: Array) -> None:
        ranges = np.ptp(Z, axis=0)
        columns, ranges = Z.T[ranges > 0].astype(np.float64, "C", copy=False), ranges[ranges > 0]
        unit = ranges.max(initial=0) or 1.0
        found = steps(columns.T, weight)
        found[found >= ranges * (1 - 1e-9)] *= FLAG_STEPS / STEPS
        columns -= (columns @ weight / weight.sum())[:, None]
        columns /= unit
        self.columns, self.weight, self.steps = columns, weight, found / unit

    def separations(self, labels: Array) -> Array:
        """Return each pair's worst showing, as a share of what is needed: 1 or more is parted.

        `labels` take every value from 0 on. The matrix is symmetric, with an infinite diagonal.
        """
        size = np.bincount(labels, self.weight)
        k, d, total = len(size), len(self.columns), size.sum()
        pairs = np.full((k, k), np.inf if d else 0.0)
        a, b = np.nonzero(np.arange(k)[:, None] < np.arange(k))
        if k < 2 or not d:
            return pairs
        centres = group_sums(Rows.of(self.columns.T, self.weight), labels, k, np.zeros(d))[:, :-1]
        centres /= size[:, None]
        residuals = centres.T.take(labels, axis=1)
        np.subtract(self.columns, residuals, out=residuals)
        rooted = residuals * np.sqrt(self.weight)
        spread = np.vdot(rooted, rooted)
        axes = self._discriminants(centres, rooted, spread)
        # The line from centre a to centre b is the difference of their axes, over its length.
        between = axes @ centres.T
        within = np.linalg.multi_dot([axes, rooted, rooted.T, axes.T])
        rounding = (axes * self.steps**2) @ axes.T
        length = np.maximum(_of_differences(between), 1e-300)
        in_steps = length / np.sqrt(_of_differences(rounding) + 1e-300)
        variance = _of_differences(within) / max(total - k, 1) + _of_differences(rounding) / 12
        count = np.maximum(size, 1.0)  # a sample gives far rows weights below one case
        # With more columns than rows, the fitted line also runs where the rows hardly vary.
        noise = np.sqrt((d / count + d / count[:, None]) * max(d / total, 1))
        needed = _HALVES + DISTANCE_PER_NOISE * noise
        distance = length / np.sqrt(variance + 1e-300) / needed
        weight = self.weight * (count / size)[labels]
        valley = _valleys(axes, residuals, length, labels, weight)[a, b]
        pairs[a, b] = np.minimum(np.minimum(distance, in_steps / STEPS)[a, b], valley)
        if spread <= 1e-24 * total:
            # The table holds just these k rows, so its steps are the gaps themselves.
            differ = np.abs(centres[a] - centres[b]) > 1e-12
            pairs[a, b] = np.where(differ.mean(axis=1) >= 0.5, valley, pairs[a, b])
        return np.minimum(pairs, pairs.T)

    def _discriminants(self, centres: Array, rooted: Array, spread: float) -> Array:
        """Return Fisher's direction for each centre, from the scatter pooled over all segments.

        `rooted` are the residuals times the roots of their weights. A pair's own scatter would
        overfit. The ridge is worth two rows of round noise for each column, so it matters only when
        rows are few.
        """
        total = self.weight.sum()
        ridge = spread * max(2 / total, 1e-12) + total * (self.steps**2 / 12 + 1e-24)
        if len(rooted) <= rooted.shape[1]:
            return np.linalg.solve(rooted @ rooted.T + np.diag(ridge), centres.T).T
        # With more columns than rows, Woodbury's identity gives the same from a smaller system.
        scaled = rooted / ridge[:, None]
        core = np.eye(rooted.shape[1]) + rooted.T @ scaled
        return centres / ridge - np.linalg.solve(core, (centres @ scaled).T).T @ scaled.T


def _of_differences(products: Array) -> Array:
    """Turn the inner products of vectors into those of their differences with themselves."""
    own = products.diagonal()
    return np.maximum(own + own[:, None] - products - products.T, 0)


def _valleys(axes: Array, residuals: Array, length: Array, labels: Array, weight: Array) -> Array:
    """Return the depth of each pair's valley above the diagonal, as a share of what is needed."""
    stretch = _BETWEEN / np.where(length > 1e-300, length, np.inf)
    own = np.einsum("ij,ji->i", axes.take(labels, axis=0), residuals)

    def histograms(ours: slice, theirs: slice) -> Array:
        """Count the rows of some segments along the lines from their centres to some others."""
        n_ours, n_theirs = len(axes[ours]), len(axes[theirs])
        is_all = n_ours == len(axes)
        rows = slice(None) if is_all else np.flatnonzero(labels // _TILE == ours.start // _TILE)
        position = axes[theirs] @ residuals[:, rows] - own[rows]
        position *= stretch[theirs].take(labels[rows], axis=1)
        # The nudge keeps lattice data off the edges of the bins, where rounding would decide.
        position += _BETWEEN // 2 + 0.500001
        bins = position.clip(0, _BINS - 1, out=position).astype(np.intp)
        bins += np.arange(n_theirs)[:, None] * _BINS
        bins += (labels[rows] - ours.start) * (n_theirs * _BINS)
        counts = np.bincount(
            bins.ravel(), np.tile(weight[rows], n_theirs), n_ours * n_theirs * _BINS
        )
        return counts.reshape(n_ours, n_theirs, _BINS)

    depths = np.empty_like(length)
    tiles = [slice(start, start + _TILE) for start in range(0, len(axes), _TILE)]
    for a, b in combinations_with_replacement(tiles, 2):
        forth = histograms(a, b)
        back = forth if a == b else histograms(b, a)
        both = forth + back.swapaxes(0, 1)[..., ::-1]
        depths[a, b] = _depths(both.reshape(-1, _BINS) @ _SMOOTHER).reshape(both.shape[:2])
    return depths


def _depths(density: Array) -> Array:
    """Return how far each line of densities dips below the lower of the peaks on either side."""
    peak = np.minimum(
        np.maximum.accumulate(density, axis=1),
        np.maximum.accumulate(density[:, ::-1], axis=1)[:, ::-1],
    )
    # The tenth of a row avoids 0 / 0 where a stretch of the line is empty.
    return ((peak + 0.1) / (density + 0.1 + DOUBT * np.sqrt(peak))).max(axis=1)


def with_valley_test(
    segmentation: Segmentation, distinct: Rows, labels: Array | None = None
) -> Segmentation:
    """Record whether gaps part the segments, from the distinct rows or a sample of them."""
    labels = segmentation.assign(distinct) if labels is None else labels
    cases = in_cases(distinct, segmentation.training.cases).weights
    points = segmentation.rule.points(distinct)[0]
    return replace(segmentation, groups_apart=groups_apart(points, labels, cases))


def groups_apart(Z: Array, labels: Array, cases: Array) -> int:
    """Count the groups of sizeable segments that no bridge of rows connects. -1 is no segment."""
    sizes = np.bincount(labels + 1, cases, 2)[1:]
    kept = np.append(is_sizeable(sizes), False)[labels] & (cases > 0)
    segments, codes = np.unique(labels[kept], return_inverse=True)
    if len(segments) < 2:
        return 1
    valleys = Valleys(Z[kept], cases[kept])
    pairs = between = valleys.separations(codes)
    group = np.arange(len(segments))
    # Two neighbouring slices of a cloud thin out where a third takes the rows between them. So
    # the groups are tested again as wholes, unless their closest segments are clearly parted.
    while np.any(between < 1):
        count, joined = csgraph.connected_components(between < 1, directed=False)
        group = joined[group]
        closest = np.full((count, count), np.inf)
        np.minimum.at(closest, (group[:, None], group), pairs)
        between = np.where(closest < CLEARLY_PARTED, valleys.separations(group[codes]), np.inf)
    return len(between)


def least_share(n_segments: int) -> float:
    """Return the least share of a sizeable segment; among very many, a third of an even share."""
    return min(SIZEABLE, 1 / (3 * n_segments)) * (1 - 1e-9)


def is_sizeable(sizes: Array) -> Array:
    """Return a mask of the segments that are large enough for the valley test."""
    return sizes >= least_share(len(sizes)) * sizes.sum()


def verdict_on(sizes: Array, groups_apart: int, is_repeatable: bool | None = None) -> str:
    """Return the test's result in words. Segments that are too small for it do not count."""
    n_tested = max(int(is_sizeable(sizes).sum()), min(len(sizes), 2))
    return gap_verdict(n_tested, groups_apart, is_repeatable)
