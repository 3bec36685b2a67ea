"""Whether other samples of the same customers would give the same segments."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sklearn_segment import _progress
from sklearn_segment._estimator import pipelines
from sklearn_segment._estimator.resampling import Refits, run_jobs
from sklearn_segment._input import params
from sklearn_segment._tables import Summary, Table
from sklearn_segment._tables.words import stability_verdicts
from sklearn_segment._typing import Array, Data
from sklearn_segment.inspection._study import Study


class Stability(Summary):
    """The result of `segment_stability`, with the tables "overall" and "segments".

    Attributes
    ----------
    n_clusters : ndarray of shape (n_solutions,)
        The number of segments of each solution.
    bootstrap, split_half : ndarray of shape (n_solutions, n_resamples)
        Adjusted Rand indices: of a refit to a resample with the solution, and between the refits
        to two halves. A report splits nothing, so its `split_half` has no columns.
    jaccard : list of ndarray of shape (n_resamples, n_segments)
        For each solution, each segment's best overlap with a segment of each refit.
    names : list of str or None
        Those of a single solution's segments, if it has any.
    """

    names: list[str] | None = None

    def __init__(
        self, bootstrap: Array, split_half: Array, jaccard: list[Array], names: list[str] | None
    ) -> None:
        self.names = names
        self.bootstrap, self.split_half, self.jaccard = bootstrap, split_half, jaccard
        self.n_clusters = np.array([values.shape[1] for values in jaccard])
        means = [values.mean(axis=0) for values in jaccard]
        overall = {
            "Clusters": self.n_clusters,
            "Bootstrap": bootstrap.mean(axis=1),
            "Worst bootstrap": bootstrap.min(axis=1),
            **({"Split-half": split_half.mean(axis=1)} if split_half.size else {}),
            "Least stable segment": [np.nanmin(mean, initial=1.0) for mean in means],
        }
        every = np.concatenate(means)
        segments = {
            "Clusters": np.repeat(self.n_clusters, self.n_clusters),
            "Segment": names or np.concatenate([np.arange(count) for count in self.n_clusters]),
            "Jaccard": every,
            "Verdict": stability_verdicts(every),
        }
        note = (
            "Bootstrap and split-half are adjusted Rand indices: 1 is the same segments, and 0 is "
            "chance or a single segment."
        )
        tables = {
            "overall": Table("Agreement between refits", overall, note=note),
            "segments": Table("Stability of each segment", segments, n_keys=2),
        }
        super().__init__("Segment stability", tables)


def refits_of(study: Study) -> Refits:
    """Return refits of the study's model, which keep its number of clusters."""
    return Refits(study.final, study.seen, study.weight, study.labels, study.n_segments)


def read_counts(n_clusters: int | Iterable[int]) -> list[int]:
    """Return the numbers of segments that a parameter asks for."""
    counts = list(n_clusters) if isinstance(n_clusters, Iterable) else [n_clusters]
    if not counts:
        raise ValueError("n_clusters must hold at least one number of segments.")
    for count in counts:
        params.check_integer("n_clusters", count)
    return list(map(int, counts))


def stability_of(
    studies: list[Study], seeds: Array, n_jobs: int | None, *, halves: bool = True
) -> Stability:
    """Resample each solution once for each seed, and perhaps split it into halves too."""

    def resample(job: tuple[Refits, int]) -> tuple[float, Array, list[float]]:
        refits, seed = job
        return *refits.bootstrap(seed), [refits.split_half(seed)] if halves else []

    jobs = [(refits, seed) for refits in map(refits_of, studies) for seed in seeds.tolist()]
    bootstrap, jaccard, split_half = zip(*run_jobs(resample, jobs, n_jobs), strict=True)
    by_study = [np.array(jaccard[i : i + len(seeds)]) for i in range(0, len(jobs), len(seeds))]
    return Stability(
        np.reshape(bootstrap, (len(studies), -1)),
        np.reshape(split_half, (len(studies), len(seeds) * halves)),
        by_study,
        studies[0].names if len(studies) == 1 else None,
    )


def segment_stability(
    estimator: Any,
    X: Data,
    *,
    n_clusters: int | Iterable[int] | None = None,
    n_resamples: int = 20,
    sample_weight: Data = None,
    max_samples: int | None = 10_000,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Stability:
    """Refit a clusterer to bootstrap samples and to halves, and measure the agreement.

    Parameters
    ----------
    estimator : clusterer, Pipeline or Segmentation
        If it is not fitted, a clone is. The refits are of the final step alone, and keep a count
        that it chose itself. Its callbacks report the progress. If it has no `predict`, rows
        that a refit has not seen get the label of the nearest one that it has.
    X : array-like or frame of shape (n_samples, n_features)
        The rows, before any step of a pipeline.
    n_clusters : int or iterable of int, default=None
        Numbers of segments to compare, in place of the estimator's own.
    n_resamples : int, default=20
        The bootstrap samples, and the splits into halves, for each solution.
    sample_weight : array-like of shape (n_samples,), default=None
        Case weights. Whole rows are resampled, each with its weight. A clusterer that takes no
        weights is fitted without them.
    max_samples : int or None, default=10_000
        Use a random sample of this many rows if there are more, which errs on the cautious side.
    n_jobs : int, default=None
        The refits to run at once, through joblib.
    random_state : int, RandomState instance or None, default=0
        Seeds the resampling.

    Returns
    -------
    stability : Stability
        Overall agreement, and a Jaccard overlap for each segment.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_segment import WardKMeansTwoStage
    >>> from sklearn_segment.inspection import segment_stability
    >>> X, _ = make_blobs(150, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> float(segment_stability(WardKMeansTwoStage(), X, n_resamples=5).bootstrap.mean())
    1.0
    """
    params.check_integer("n_resamples", n_resamples)
    rng = params.generator_of(random_state)
    study = Study(estimator, X, sample_weight).sample(max_samples, rng)
    studies = [study]
    if n_clusters is not None:
        counts = read_counts(n_clusters)
        models = [pipelines.fit_copy(study.final, study.seen, study.weight, k) for k in counts]
        studies = [Study(model, study.seen, study.weight) for model in models]
    seeds = rng.integers(2**31, size=n_resamples)
    return _progress.reported(
        estimator,
        "segment_stability",
        len(studies) * n_resamples,
        lambda: stability_of(studies, seeds, n_jobs),
    )
