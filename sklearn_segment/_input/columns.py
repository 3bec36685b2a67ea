"""Split any table into columns of numbers and columns of levels."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import wraps
from numbers import Integral, Real
from typing import Any, TypeVar

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies
from scipy import sparse

from sklearn_segment._input.params import listing
from sklearn_segment._kernel.memory import allocate
from sklearn_segment._kernel.threads import blocks, map_columns, working_bytes
from sklearn_segment._typing import Array, Data

T = TypeVar("T")


@dataclass(frozen=True)
class Column:
    """One column: numbers with NaN for missing, or codes into `levels` with -1 for missing.

    `name` is the frame's column name, or the position in an array. `declared` marks a
    categorical type, whose levels are taken exactly as they are. `order` lists all that it
    declares, if it has an order of its own, and `is_ranked` says that they go from low to high.
    """

    name: Any
    values: Array
    levels: list[Any] | None = None
    declared: bool = False
    order: list[Any] | None = None
    is_ranked: bool = False

    @property
    def is_boolean(self) -> bool:
        """Whether the column holds True and False, and is of no categorical type."""
        if self.levels is None:
            return bool(self.values.dtype == bool)
        return not self.declared and all(
            isinstance(level, bool | np.bool_) for level in self.levels
        )

    def as_levels(self) -> "Column":
        """Return the column with each distinct number as a level."""
        if self.levels is not None:
            return self
        levels = np.unique_values(self.values[self.values == self.values])
        levels.sort()
        codes = np.where(self.values == self.values, np.searchsorted(levels, self.values), -1)
        names = levels.tolist()
        if levels.dtype.kind == "f" and all(name.is_integer() for name in names):
            names = list(map(int, names))
        return Column(self.name, codes, names, declared=True)


def is_frame(X: Data) -> bool:
    """Return whether X is a pandas, polars or Arrow table."""
    if isinstance(X, np.ndarray | nw.DataFrame):
        return isinstance(X, nw.DataFrame)
    return dependencies.is_pandas_dataframe(X) or dependencies.is_into_dataframe(X)


def is_dask(X: Data) -> bool:
    """Return whether X is a Dask collection."""
    return hasattr(type(X), "__dask_graph__")  # pandas would search its columns for that name


def as_table(X: Data, *, allow_empty: bool = False) -> Any:
    """Return X as a narwhals frame or a two-dimensional array, without copying either."""
    table = X if isinstance(X, np.ndarray | nw.DataFrame) else _unwrap(X)
    if isinstance(table, np.ma.MaskedArray):
        table = np.ma.filled(table.astype(float if table.dtype.kind in "biuf" else object), np.nan)
    if isinstance(table, np.ndarray):
        table = np.asarray(table)
        if table.dtype.kind == "c":
            raise ValueError("Complex data not supported; pass the real and imaginary parts.")
    if len(table.shape) != 2:
        raise ValueError(
            f"Expected a 2D table of rows and columns, got shape {table.shape}. Reshape your data "
            "with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    for size, unit in zip(table.shape, ("sample", "feature"), strict=True):
        if size == 0 and not (allow_empty and unit == "sample"):
            raise ValueError(
                f"Found 0 {unit}(s) (shape={table.shape}) while a minimum of 1 is required."
            )
    return table


def _unwrap(X: Data) -> Any:
    if is_dask(X):
        raise ValueError(
            "X is a Dask collection, which would have to be pulled into memory. Use "
            "sklearn_segment.distributed.fit and distributed.predict, or call X.compute()."
        )
    if sparse.issparse(X):
        allocate(X.shape, "Making the sparse X dense", "Use fewer rows or columns.")
        return X.toarray()
    if dependencies.is_polars_lazyframe(X):
        raise ValueError("X is a lazy frame; pass X.collect().")
    if is_frame(X):
        try:
            return nw.from_native(X, eager_only=True)
        except nw.exceptions.DuplicateError as error:
            raise ValueError(f"X repeats a column name; rename or drop one. {error}") from None
    array = np.asarray(X)
    # numpy would turn the numbers of a mixed list into text.
    return np.asarray(X, dtype=object) if array.dtype.kind in "US" else array


def sparse_blocks(X: Data) -> list[slice]:
    """Return the rows to make dense at a time; none unless X is sparse and large."""
    if not (sparse.issparse(X) and X.ndim == 2):
        return []
    most, row_bytes = working_bytes() // 8, 8 * X.shape[1]
    return blocks(X.shape[0], row_bytes, most // 4) if X.shape[0] * row_bytes > most else []


def by_dense_blocks(method: Callable[[T, Data], Array]) -> Callable[[T, Data], Array]:
    """Let a method that gives a value for each row take a large sparse X block by block."""

    @wraps(method)
    def blockwise(self: T, X: Data) -> Array:
        if not (parts := sparse_blocks(X)):
            return method(self, X)
        X = X.tocsr()
        return np.concatenate([method(self, X[part]) for part in parts])

    return blockwise


def select_rows(X: Data, index: Array) -> Data:
    """Return the rows at some positions, in the kind of table that X is."""
    if dependencies.is_pandas_dataframe(X):
        return X.take(index)
    if is_frame(X):
        return nw.from_native(X, eager_only=True)[index].to_native()
    X = X.tocsr() if sparse.issparse(X) else X
    return X[index] if hasattr(X, "shape") else [X[row] for row in index.tolist()]


def column_names(table: Any) -> list[Any]:
    """Return the names of a frame's columns, or the positions of an array's."""
    return list(range(table.shape[1]) if isinstance(table, np.ndarray) else table.columns)


def display_names(names: list[Any]) -> list[str]:
    """Return the names of columns as text, and x0, x1, ... for mere positions."""
    text = [str(name) for name in names]
    return [f"x{name}" for name in text] if text == [*map(str, range(len(text)))] else text


def plain_numbers(table: Any) -> Array | None:
    """Return the table as one array if all its columns are plain numbers, without a copy if able.

    Booleans do not count: whether they are numbers is the caller's choice.
    """
    if isinstance(table, np.ndarray):
        return table if table.dtype.kind in "iuf" else None
    native = table.to_native()
    if dependencies.is_pandas_dataframe(native):
        plain = all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in native.dtypes)
        return native.to_numpy() if plain else None
    if dependencies.is_polars_dataframe(native):
        plain = all(map(_fits_numpy, table.schema.values()))
        return native.to_numpy() if plain else None
    return None


def _fits_numpy(dtype: Any) -> bool:
    return dtype.is_float() or (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128))


def split_columns(table: Any) -> list[Column]:
    """Return the columns of a result of `as_table`."""
    if isinstance(table, np.ndarray):
        return [array_column(position, values) for position, values in enumerate(table.T)]
    return map_columns(series_column, list(table.iter_columns()), len(table))


def array_column(name: Any, values: Array) -> Column:
    """Read a one-dimensional array."""
    if values.dtype.kind in "biuf":
        return Column(name, values)
    if values.dtype.kind in "mM":
        raise _dates(name)
    seen: dict[Any, int] = {}
    try:
        codes = [seen.setdefault(value, len(seen)) for value in values.tolist()]
    except TypeError:
        raise _foreign_cell(name, "a container") from None
    return _from_objects(name, np.array(codes, np.int32), list(seen))


def series_column(series: Any, name: Any = None) -> Column:
    """Read a narwhals series."""
    name, dtype, native = series.name if name is None else name, series.dtype, series.to_native()
    is_pandas = dependencies.is_pandas_series(native)
    if is_pandas and hasattr(getattr(native.dtype, "pyarrow_dtype", None), "index_type"):
        # pandas does little with a column of Arrow's dictionary type, so Arrow reads it.
        return series_column(nw.from_arrow(native.to_frame("x"), backend="pyarrow")["x"], name)
    declared = dtype in (nw.Categorical, nw.Enum)
    if dtype.is_temporal():
        raise _dates(name)
    if dtype.is_nested():
        raise _foreign_cell(name, "a container")
    if dtype.is_numeric():
        values = series.to_numpy() if _fits_numpy(dtype) else _as_floats(series)
        return Column(name, values if values.dtype.kind in "iuf" else _as_floats(series))
    if is_pandas:
        try:
            codes, levels = native.factorize()
        except TypeError:
            raise _foreign_cell(name, "a container") from None
        levels = levels.tolist()
    elif dtype == nw.String or declared:
        codes, levels = _factorize(series)
    elif dtype == nw.Boolean:
        codes, levels = series.cast(nw.Int8).fill_null(-1).to_numpy(), [False, True]
    else:
        return array_column(name, np.array(series.to_list(), dtype=object))
    if declared:
        return Column(name, *_without_missing(codes, levels), True, *_declared_order(series))
    return _from_objects(name, codes, levels)


def _declared_order(series: Any) -> tuple[list[Any] | None, bool]:
    """Return the levels of a categorical type in its order, and whether they are ranked."""
    native = series.to_native()
    if dependencies.is_pandas_series(native):
        return native.cat.categories.tolist(), bool(native.cat.ordered)
    if dependencies.is_pyarrow_chunked_array(native) and native.type.ordered:
        return native.combine_chunks().dictionary.to_pylist(), True
    # The other types list their levels as they happened to come.
    return (list(series.dtype.categories), True) if series.dtype == nw.Enum else (None, False)


def _factorize(series: Any) -> tuple[Array, list[Any]]:
    """Return the codes and levels of text or categories in polars or Arrow."""
    native = series.to_native()
    if dependencies.is_pyarrow_chunked_array(native):
        # Chunks have dictionaries of their own, whose values need not be text.
        plain = native.cast(getattr(native.type, "value_type", native.type))
        encoded = plain.dictionary_encode().combine_chunks()
        return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()
    levels = series.unique().drop_nulls().to_list()
    if not levels:
        return np.full(len(series), -1), levels
    text = series.cast(nw.String)
    numbered = text.replace_strict(levels, range(len(levels)), return_dtype=nw.Int32)
    return numbered.fill_null(-1).to_numpy(), levels


def _as_floats(series: Any) -> Array:
    return np.asarray(series.cast(nw.Float64).to_numpy(), dtype=np.float64)


def is_missing_value(value: Any) -> bool:
    """Return whether a cell is None, NaN, or one of pandas' missing values."""
    pandas = dependencies.get_pandas()
    if value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT)):
        return True
    return isinstance(value, float | np.floating | Decimal) and value != value


def _without_missing(codes: Array, levels: list[Any]) -> tuple[Array, list[Any]]:
    """Give the code -1 to levels such as None and NaN."""
    kept = np.array([not is_missing_value(level) for level in levels] + [False])
    if not kept[:-1].all():
        codes = np.where(kept, np.cumsum(kept) - 1, -1)[codes]
    return codes, [level for level, keep in zip(levels, kept, strict=False) if keep]


def _from_objects(name: Any, codes: Array, levels: list[Any]) -> Column:
    """Classify a column by the Python objects that it holds."""
    if all(type(level) is str for level in levels) and levels:
        return Column(name, codes, levels)
    codes, levels = _without_missing(codes, levels)
    for level in levels:
        if any(hasattr(level, method) for method in ("strftime", "total_seconds")):
            raise _dates(name)
        if not isinstance(level, str | Real | Decimal | np.bool_):
            raise _foreign_cell(name, listing([level]))
    flags = [isinstance(level, bool | np.bool_) for level in levels]
    if any(isinstance(level, str) for level in levels) or (flags and all(flags)):
        return Column(name, codes, levels)
    whole = all(isinstance(level, Integral) and abs(int(level)) < 2**63 for level in levels)
    if whole and np.all(codes >= 0):
        return Column(name, np.array(levels, dtype=np.int64)[codes])
    return Column(name, np.array([*levels, np.nan], dtype=np.float64)[codes])


def _foreign_cell(name: Any, found: str) -> TypeError:
    return TypeError(
        f"Column {name!r} holds {found}, but each argument must be a string or a real number."
    )


def _dates(name: Any) -> ValueError:
    return ValueError(
        f"Column {name!r} holds dates or times. Turn them into a number, such as days since a "
        "fixed date, or drop the column."
    )
