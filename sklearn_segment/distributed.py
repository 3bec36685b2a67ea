"""Fit and score on Dask frames and arrays, where the data lives.

Workers summarise partitions, and the summaries merge in a tree. The algorithms are those of an
ordinary `fit`, so the result is too. The active Dask client, or else the default scheduler, does
the work.
"""

from copy import deepcopy
from functools import partial
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from sklearn_segment import _progress
from sklearn_segment._estimator.base import fitting
from sklearn_segment._input.columns import as_table, column_names, is_dask
from sklearn_segment._input.mixed import MixedTable, Schema, bounded_levels, merge_levels
from sklearn_segment._input.numeric import read_numeric
from sklearn_segment._input.partitions import empty_like, in_parts, whole_rows
from sklearn_segment._input.weights import read_weights
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._typing import Array, Data
from sklearn_segment.cluster import LatentClassAnalysis, TwoStepBIRCH, WardKMeansTwoStage
from sklearn_segment.discriminant import FisherDiscriminant
from sklearn_segment.discriminant._fisher import merge_classes, summarise_classes

__all__ = ["fit", "predict"]

E = TypeVar("E")
_Fittable = TwoStepBIRCH | LatentClassAnalysis | WardKMeansTwoStage | FisherDiscriminant


def _weights(part: tuple[Any, ...]) -> Array | None:
    return read_weights(part[1], len(part[0]), allow_zero=True)


def _numeric_rows(part: tuple[Any, ...]) -> Rows:
    return Rows.of(read_numeric(part[0], fitting=True), _weights(part))


def _levels(categorical_features: Any, part: tuple[Any, ...]) -> Any:
    return MixedTable(part[0]).levels(categorical_features, _weights(part))


def _mixed_rows(schema: Schema, part: tuple[Any, ...]) -> Rows:
    return schema.encode(MixedTable(part[0]), _weights(part), fitting=True)


def _classes(part: tuple[Any, ...]) -> Any:
    return summarise_classes(_numeric_rows(part), part[2])


def _require_dask(X: Data, instead: str) -> None:
    if not is_dask(X):
        raise TypeError(
            f"X must be a Dask frame or array; got {type(X).__name__}. For a table in memory, "
            f"call the estimator's own {instead}."
        )
    if X.ndim != 2:
        raise ValueError(f"Expected a 2D table of rows and columns; X has {X.ndim} dimension(s).")


@fitting(n_stages=5)
def _fit(estimator: Any, X: Data, y: Data, sample_weight: Data) -> Any:
    estimator._check_parameters()
    header = as_table(empty_like(X), allow_empty=True)
    validate_data(estimator, header, skip_check_array=True, y=0)
    if isinstance(estimator, FisherDiscriminant):
        parts = in_parts(X, sample_weight=sample_weight, y=y)
        return estimator._fit_whole(parts.reduce(_classes, merge_classes))
    parts = in_parts(X, sample_weight=sample_weight)
    if isinstance(estimator, WardKMeansTwoStage):
        if estimator.max_samples is None:
            raise ValueError(
                "max_samples=None would pull every row into memory; give a number or 'auto'."
            )
        return estimator._fit_source(parts.map(_numeric_rows))
    names = column_names(header)
    with _progress.stage("read levels"):
        levels = parts.reduce(
            partial(_levels, estimator.categorical_features),
            lambda a, b: bounded_levels(names, merge_levels(a, b)),
        )
        schema = Schema.of(names, levels)
    estimator._adopt(schema)
    return estimator._fit_source(parts.map(partial(_mixed_rows, schema)))


def fit(estimator: E, X: Data, y: Data = None, sample_weight: Data = None) -> E:
    """Fit an estimator to a Dask collection.

    Only summaries and a bounded sample reach the client, so a clusterer gets no `labels_`; use
    `predict`. `FisherDiscriminant` makes one pass over the data and `TwoStepBIRCH` six.
    `WardKMeansTwoStage` makes four if the distinct rows are within `max_samples`, and otherwise
    six or seven and one for each k-means iteration. `LatentClassAnalysis` makes six, and above
    `max_samples` three more and one for each step of its final run. Drawing the sample takes
    further pairs of passes if there are many millions of rows, or if a few are extreme in value or
    weight.

    ``method="spss"`` does not see the rows in their order here, so it may differ from `fit`.

    Parameters
    ----------
    estimator : TwoStepBIRCH, LatentClassAnalysis, WardKMeansTwoStage or FisherDiscriminant
        It is fitted in place.
    X : Dask frame or array of shape (n_samples, n_features)
        Partitions may be empty, sorted, or lack some classes or levels.
    y : Dask series or array of shape (n_samples,), default=None
        The classes for `FisherDiscriminant`, partitioned as X is.
    sample_weight : Dask series or array of shape (n_samples,), default=None
        Case weights, partitioned as X is. With y or weights, the frame that they come from is
        computed with all its columns, so tell `read_parquet` which ones to read.

    Returns
    -------
    estimator : estimator
        The ordinary fitted estimator.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> from sklearn_segment import TwoStepBIRCH, distributed
    >>> from sklearn_segment.datasets import make_customers
    >>> X = dd.from_pandas(make_customers(2000, random_state=0)[0], npartitions=4)
    >>> model = distributed.fit(TwoStepBIRCH(), X)
    >>> int(distributed.predict(model, X).nunique().compute())
    4
    """
    if not isinstance(estimator, _Fittable):
        raise TypeError(
            "distributed.fit takes TwoStepBIRCH, LatentClassAnalysis, WardKMeansTwoStage or "
            f"FisherDiscriminant; got {type(estimator).__name__}. Fit it to a sample in memory, "
            "and score all rows with distributed.predict."
        )
    _require_dask(X, "fit")
    return _fit(estimator, X, y, sample_weight)


def _predict_part(estimator: Any, dtype: Any, part: Data) -> Data:
    labels = np.asarray(estimator.predict(part) if len(part) else [], dtype)
    if isinstance(part, np.ndarray):
        return labels
    import pandas as pd

    return pd.Series(labels, part.index, dtype, "prediction")


def predict(estimator: Any, X: Data) -> Data:
    """Return the labels of a Dask collection, lazily.

    Parameters
    ----------
    estimator : estimator or Pipeline
        Fitted, in memory or by `fit`.
    X : Dask frame or array of shape (n_samples, n_features)
        With the columns that were fitted.

    Returns
    -------
    labels : Dask series or array of shape (n_samples,)
        A series keeps the index of X.
    """
    _require_dask(X, "predict")
    check_is_fitted(estimator)
    estimator = deepcopy(estimator)  # it may be refitted before the labels are computed
    dtype = getattr(estimator, "classes_", np.empty(0, np.int32)).dtype
    if hasattr(X, "chunks"):
        work = partial(_predict_part, estimator, dtype)
        return whole_rows(X).map_blocks(work, drop_axis=1, meta=np.empty(0, dtype))
    work = partial(_predict_part, estimator, object if dtype.kind == "U" else dtype)
    return X.map_partitions(work, meta=work(empty_like(X)))
