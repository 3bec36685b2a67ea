"""The one verdict on a segmentation, which `structure_test` and the report both give."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sklearn_segment._estimator.resampling import run_jobs
from sklearn_segment._input import params
from sklearn_segment._input.weights import WeightTotals
from sklearn_segment._kernel.moments import label_totals
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._selection.valley import groups_apart, verdict_on
from sklearn_segment._tables.words import STABLE
from sklearn_segment._typing import Array
from sklearn_segment.inspection._stability import refits_of
from sklearn_segment.inspection._study import FEWEST_SAMPLES, Study

MAX_SAMPLES = 5000
# Our clusterers search a sample of a large table, so refits to this many of its rows take no longer
# and are more like the fit. A single segment gets fewer of them, to keep a report within ten fits.
_LARGE_TABLE, _SAMPLES_IF_LARGE, _FOR_A_SEGMENT_IF_LARGE = 250_000, 25_000, 18
# Refits come in rounds, and go on only while chance could still turn a result over.
_ROUND = 6
_ERRORS = 3  # standard errors; not 2, because the question is asked after every round
# A refit tends either to match well or to find quite other segments, and the first few may all be
# lucky. So their spread is taken as if one more had missed by this much.
_MISS = 0.4
# The refits that are spent on a close call: for one segment, and for the verdict itself.
_FOR_A_SEGMENT, MOST_REFITS = 30, 150
# Each refit draws from this many times its own rows, so that no one sample's luck is in them all.
_POOL = 5
_FEWEST_DRAWN = 5  # a segment with fewer rows in a sample says more of the sample than of itself
_SAME_SHARES = 0.01  # a streamed fit knows its segments' sizes only roughly


@dataclass(frozen=True)
class Verdict:
    """Whether gaps part the segments, and whether refits bring them back.

    Attributes
    ----------
    sizes : ndarray of shape (n_segments,)
    n_groups : int
        How many groups of segments are parted by a valley.
    rand : ndarray of shape (n_refits,)
        Each refit's adjusted Rand index with the segments.
    jaccard : ndarray of shape (n_refits, n_segments)
        Each segment's best overlap with a segment of each refit; NaN if it is too rare to check.
    n_drawn : int
        The rows of each refit.
    """

    sizes: Array
    n_groups: int
    rand: Array
    jaccard: Array
    n_drawn: int

    @property
    def match(self) -> float:
        """The mean overlap, in which segments count by their sizes."""
        return float(_overall(self.jaccard, self.sizes).mean()) if len(self.jaccard) else 0.0

    @property
    def word(self) -> str:
        """The verdict as "natural", "reproducible" or "arbitrary"."""
        if self.n_groups > 1:
            return "natural"
        return "reproducible" if self.match >= STABLE else "arbitrary"

    @property
    def sentence(self) -> str:
        """The verdict in plain words."""
        sizes = self.sizes[self.sizes > 0] if self.sizes.any() else np.ones(1)
        return verdict_on(sizes, self.n_groups, self.match >= STABLE)


def _overall(jaccard: Array, sizes: Array) -> Array:
    is_checked = ~np.isnan(jaccard[0])
    return np.average(jaccard[:, is_checked], axis=1, weights=sizes[is_checked])


def _is_close(matches: Array) -> bool:
    """Return whether more refits might carry the mean of any column across `STABLE`."""
    squares = len(matches) * matches.var(axis=0) + _MISS**2
    margin = _ERRORS * np.sqrt(squares) / len(matches)
    return bool(np.any(np.abs(matches.mean(axis=0) - STABLE) < margin))


def needs_more(jaccard: Array, sizes: Array, for_a_segment: int, for_all: int) -> bool:
    """Return whether another round is worth its time, given the most refits for a close call."""
    if len(jaccard) < for_a_segment and _is_close(jaccard):
        return True
    return len(jaccard) < for_all and _is_close(_overall(jaccard, sizes))


def sample_size(max_samples: int | str | None, auto: int = MAX_SAMPLES) -> int | None:
    """Check the `max_samples` parameter, and return it as a number of rows."""
    params.check_integer("max_samples", max_samples, FEWEST_SAMPLES, also=["auto", None])
    return auto if isinstance(max_samples, str) else max_samples


def _groups_apart(study: Study, sizes: Array) -> int:
    """Return the fit's own result if these are its rows, or else test them the same way."""
    fit = study.segmentation
    if fit and fit.groups_apart is not None and fit.training.weights.n_rows == study.n_rows:
        shares = np.pad(sizes, (0, len(fit.sizes) - len(sizes))) / sizes.sum()
        if np.allclose(shares, fit.sizes / fit.sizes.sum(), rtol=0, atol=_SAME_SHARES):
            return fit.groups_apart
    # As in a fit, this is a fact about the rows, which the seed of the refits has no part in.
    part = study.sample(MAX_SAMPLES, np.random.default_rng(0))
    rows = Rows.of(part.space[0], part.weight)
    cases = rows.weights * WeightTotals.of(rows).cases_per_unit("survey")
    return groups_apart(part.space[0], part.labels, cases)


def verdict_of(
    study: Study,
    n_refits: int | None,
    max_samples: int | str | None,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> Verdict:
    """Judge the study's segments, by `n_refits` refits or else by as many as it takes."""
    is_large = study.n_rows >= _LARGE_TABLE
    max_samples = sample_size(max_samples, _SAMPLES_IF_LARGE if is_large else MAX_SAMPLES)
    pool = study.sample(max_samples and _POOL * max_samples, rng)
    refits, n_drawn = refits_of(pool), min(pool.n_rows, max_samples or pool.n_rows)
    sizes = study.sizes
    if np.count_nonzero(sizes) < 2:
        return Verdict(sizes, 1, np.empty(0), np.empty((0, len(sizes))), n_drawn)
    drawn = label_totals(pool.labels, None, len(sizes)) * n_drawn / pool.n_rows
    is_checked = drawn > 0 if n_drawn == pool.n_rows else drawn >= min(_FEWEST_DRAWN, drawn.max())
    seeds = rng.integers(2**31, size=n_refits or MOST_REFITS).tolist()
    n_groups, budgets = _groups_apart(study, sizes), (_FOR_A_SEGMENT, MOST_REFITS)
    if is_large:  # where gaps decide the verdict, refits could not change it
        budgets = _FOR_A_SEGMENT_IF_LARGE, MOST_REFITS * (n_groups < 2)
    rand: list[float] = []
    jaccard = np.empty((0, len(sizes)))
    while not rand or (n_refits is None and needs_more(jaccard, sizes, *budgets)):
        jobs = seeds[len(rand) :][: n_refits or _ROUND]
        for index, own in run_jobs(partial(refits.bootstrap, size=n_drawn), jobs, n_jobs):
            jaccard = np.vstack([jaccard, np.where(is_checked, own, np.nan)])
            rand.append(index)
    return Verdict(sizes, n_groups, np.array(rand), jaccard, n_drawn)
