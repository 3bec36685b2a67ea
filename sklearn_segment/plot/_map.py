"""A map of the segments in two dimensions."""

from typing import Any, Self

import numpy as np

from sklearn_segment._algorithms.discriminant import canonical
from sklearn_segment._estimator.pipelines import check_takes_rows
from sklearn_segment._input import params
from sklearn_segment._kernel.moments import divide_or_zero, group_moments
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._kernel.scatter import group_scatter
from sklearn_segment._typing import Array, Data
from sklearn_segment.inspection._study import Study
from sklearn_segment.plot._base import Display, some_rows
from sklearn_segment.plot._scatter import draw_groups, draw_hulls

RANDOM_AXIS = "Random spread (the rows lie on a line)"
_RIDGE = 0.05  # keeps a column on which a segment is constant from taking an axis for itself


def _canonical_axes(rows: Rows, labels: Array) -> Array:
    """Return up to two axes that best part the segments."""
    segments, codes = np.unique(labels[labels >= 0], return_inverse=True)
    if len(segments) < 2:
        return np.empty((rows.numbers.shape[1], 0))
    groups = group_scatter(rows[labels >= 0], codes, len(segments))
    groups = groups.scaled(1e6 / groups.weight.sum())
    spread = groups.moments().total().squares[0]
    groups.scatter[0] += _RIDGE * np.diag(spread + spread.mean())
    pooled = canonical.Pooled.of(groups, None)
    return canonical.canonical_functions(pooled, pooled.whitening(pooled.deviation > 0))[1][:, :2]


class SegmentMapDisplay(Display):
    """The rows in a plane, with each segment's centroid and the hull of its inner nine tenths.

    Far rows that would squash the map are left outside the frame, and counted above it.

    Parameters
    ----------
    points : ndarray of shape (n_points, 2)
        The rows that are drawn.
    labels : ndarray of shape (n_points,)
        Their segments.
    centers : ndarray of shape (n_segments, 2)
        The centroids.
    axis_names : pair of str
        The names of the axes.
    names : sequence of str, default=None
        The names of the segments 0, 1, ...

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
    scatters_, hulls_ : list of matplotlib artists

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn_segment import TwoStepBIRCH, datasets, plot
    >>> X, _ = datasets.make_customers(300, random_state=0, backend="numpy")
    >>> display = plot.SegmentMapDisplay.from_estimator(TwoStepBIRCH(), X, axes="canonical")
    >>> display.centers.shape
    (4, 2)
    >>> plt.close(display.figure_)
    """

    figure_size = (7.5, 5.2)
    names: Any = None

    def __init__(
        self, points: Array, labels: Array, centers: Array, *, axis_names: Any, names: Any = None
    ) -> None:
        self.points, self.labels = points, labels
        self.centers, self.axis_names, self.names = centers, axis_names, names

    @classmethod
    def of_rows(cls, rows: Rows, labels: Array, axes: str, segment_names: Any) -> Self:
        """Return the display of some rows in coordinates, not yet drawn."""
        Z = rows.numbers - np.average(rows.numbers, 0, rows.sample_weight)
        points, names = np.empty((len(Z), 0)), []
        if axes == "canonical":
            points = Z @ _canonical_axes(rows, labels)
            names = [f"Canonical axis {j + 1}" for j in range(points.shape[1])]
        # Principal axes of what is left fill the plane.
        rest = Z - points @ np.linalg.lstsq(points, Z)[0] if names else Z
        _, roots, directions = np.linalg.svd(rest * np.sqrt(rows.weights)[:, None], False)
        shares = divide_or_zero(np.append(roots, 0) ** 2, rows.weights @ np.vecdot(Z, Z))
        more = np.pad(rest @ directions[:2].T, [(0, 0), (0, 1)])
        kind = "Principal axis" if not names else "Remaining axis"
        names += [f"{kind} {j + 1} ({shares[j]:.0%} of variance)" for j in range(2 - len(names))]
        points = np.hstack([points, more])[:, :2]
        if np.linalg.matrix_rank(Z, rtol=1e-10) < 2:  # a second axis would show rounding errors
            points[:, 1] = np.random.default_rng(0).uniform(-1, 1, len(points))
            names[1] = RANDOM_AXIS
        drawn = Rows.of(points, rows.sample_weight)
        centers = group_moments(drawn, labels, max(labels.max() + 1, 1)).mean
        return cls(points, labels, centers, axis_names=names, names=segment_names)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Data,
        *,
        axes: str = "principal",
        sample_weight: Data = None,
        ax: Any = None,
    ) -> Self:
        """Plot about 4,000 rows of X, as the clusterer sees them.

        Parameters
        ----------
        estimator : clusterer, Pipeline or Segmentation
            If it is not fitted, a clone is.
        X : array-like or frame of shape (n_samples, n_features)
            The rows, before any step of a pipeline.
        axes : {"principal", "canonical"}, default="principal"
            The axes of most variance, or those that best part the segments.
        sample_weight : array-like of shape (n_samples,), default=None
            Case weights.
        ax : matplotlib Axes, default=None
            None makes a new figure.

        Returns
        -------
        display : SegmentMapDisplay
            The plot, and the numbers behind it.
        """
        params.check_choice("axes", axes, ["canonical", "principal"])
        study = Study(estimator, X, sample_weight)
        check_takes_rows(study.final)
        part = study.part(some_rows(study.labels))
        rows = Rows.of(part.space[0], part.weight)
        return cls.of_rows(rows, part.labels, axes, study.names).plot(ax)

    def _draw(self, ax: Any) -> None:
        names = list(map(str, range(len(self.centers)) if self.names is None else self.names))
        self.scatters_ = draw_groups(ax, self.points, self.labels, self.centers, names, "Segment")
        self.hulls_ = draw_hulls(ax, self.points, self.labels)
        ax.set(xlabel=self.axis_names[0], ylabel=self.axis_names[1])
