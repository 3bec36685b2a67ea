"""Treat any clusterer alike: ours or scikit-learn's, alone, ending a pipeline or in a search."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from sklearn_segment import _progress
from sklearn_segment._estimator.clusterer import Clusterer
from sklearn_segment._input.metric import METRICS, learn_metric
from sklearn_segment._input.numeric import read_numeric
from sklearn_segment._kernel.metric import Metric
from sklearn_segment._kernel.nearest import CenterSearch
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._selection.agreement import overlaps
from sklearn_segment._typing import Array, Data

_SPELLINGS = {"l1": "cityblock", "l2": "euclidean"}


def best_of(estimator: Any) -> Any:
    """Return the model that a fitted search chose, or else the estimator itself."""
    return getattr(estimator, "best_estimator_", estimator)


def steps_of(estimator: Any) -> list[Any]:
    """Return the estimators that rows pass through, in order."""
    estimator = best_of(estimator)
    if isinstance(estimator, FrozenEstimator):  # left frozen, it would agree with every refit
        return steps_of(estimator.estimator)
    if not isinstance(estimator, Pipeline):
        return [estimator]
    steps = [step for _, step in estimator.steps if step not in (None, "passthrough")]
    return [inner for step in steps for inner in steps_of(step)]


def last_step(estimator: Any, X: Data) -> tuple[Any, Data]:
    """Return the final estimator, and X as it sees it."""
    *earlier, final = steps_of(estimator)
    for step in earlier:
        X = step.transform(X)
    return final, X.toarray() if earlier and sparse.issparse(X) else X


def _weighting(final: Any, weight: Array | None) -> dict[str, Array]:
    """Return the weights as an argument of `fit`, if it takes them. A search passes them on."""
    takes = has_fit_parameter(getattr(final, "estimator", final), "sample_weight")
    return {"sample_weight": weight} if weight is not None and takes else {}


def fit_copy(
    final: Any, X: Data, weight: Array | None, n_clusters: int | None = None, seed: int = 0
) -> Any:
    """Fit a clone of a clusterer, perhaps at a set number of clusters; seeded, if it is not."""
    model = clone(final)
    _progress.silence(model)
    names = model.get_params(deep=False)
    if names.get("random_state", 0) is None:
        model.set_params(random_state=seed)
    if n_clusters is not None:
        if names.get("distance_threshold") is not None:
            model.set_params(distance_threshold=None)
        if "n_clusters" not in names and "n_components" not in names:
            raise ValueError(f"{type(model).__name__} has no parameter n_clusters to vary.")
        model.set_params(**{"n_clusters" if "n_clusters" in names else "n_components": n_clusters})
    return model.fit(X, **_weighting(model, weight))


def _fit(model: Any, X: Data, weight: Array | None) -> None:
    _progress.silence(model)
    if isinstance(model, Pipeline):
        *earlier, final = (step for _, step in model.steps if step not in (None, "passthrough"))
        for step in earlier:
            _progress.silence(step)
            X = step.fit_transform(X)
        _fit(final, X, weight)
    else:
        model.fit(X, **_weighting(model, weight))


def fitted(estimator: Any, X: Data, weight: Array | None = None) -> Any:
    """Return the estimator if it is fitted, else a clone fitted to X, its final step weighted."""
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        estimator = clone(estimator)
        _fit(estimator, X, weight)
    return best_of(estimator)


def chosen_count(estimator: Any) -> int | None:
    """Return the number of clusters that a fitted model chose itself, to hold it in refits."""
    final = steps_of(estimator)[-1]
    return final.n_clusters_ if getattr(final, "n_clusters", None) == "auto" else None


def is_precomputed(final: Any, parameter: str = "metric") -> bool:
    """Return whether a clusterer takes a matrix of pairs, by its parameter of this name."""
    return str(getattr(final, parameter, "")).startswith("precomputed")


def check_takes_rows(final: Any) -> None:
    """Refuse a clusterer that was given distances or similarities, which would pass for rows."""
    for name in ("metric", "affinity"):
        if is_precomputed(final, name):
            raise ValueError(f"This needs the rows themselves, not {name}='precomputed'.")


def coordinates(final: Any, X: Data) -> tuple[Array, Metric]:
    """Return X as coordinates, and the distance by which the fitted `final` compares them.

    That is Euclidean for a clusterer that names no metric, or one that we lack.
    """
    if isinstance(final, Clusterer):
        return final._space(X)
    check_takes_rows(final)
    numbers, name = read_numeric(X), str(getattr(final, "metric", ""))
    name = name if name in METRICS else _SPELLINGS.get(name, "euclidean")
    metric = learn_metric(name, Rows.of(numbers), p=getattr(final, "p", None) or 2.0)
    return metric.embed(numbers), metric.plain


def segments_of(final: Any, X: Data, weight: Array | None = None) -> Array:
    """Return the segment of each row of X.

    A tree's own labels hold for its training rows. A clusterer with no `predict` cannot tell
    those from others, so it is fitted anew, and its numbers stand if the segments are the same.
    """
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    same_length = len(getattr(final, "labels_", ())) == n_rows
    if not hasattr(final, "predict"):
        labels = np.asarray(fit_copy(final, X, weight).labels_)
        if same_length:
            shared = overlaps(labels, final.labels_) > 0
            if shared.sum(axis=0).max() == shared.sum(axis=1).max() == 1:
                return np.asarray(final.labels_)
        return labels
    if same_length and isinstance(final, Clusterer) and final._was_fitted_to(X):
        return final.labels_
    return np.asarray(final.predict(X))


def extend_segments(final: Any, training: Data, labels: Array | None, X: Data) -> Array:
    """Return the segments of X by a model of other rows.

    With no `predict`, a row gets the label of its nearest training row, which follows segments
    of any shape, and noise.
    """
    if hasattr(final, "predict"):
        return np.asarray(final.predict(X))
    known = read_numeric(training)
    Z, metric = coordinates(final, np.vstack([known, read_numeric(X)]))
    return np.asarray(labels)[CenterSearch(Z[: len(known)], metric).labels(Z[len(known) :])]
