"""Notice a table that is not laid out as one header and one row for each case."""

import operator
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from sklearn_segment._input import text
from sklearn_segment._input.columns import is_frame
from sklearn_segment._input.params import listing
from sklearn_segment._kernel.threads import blocks, reduce_threads
from sklearn_segment._typing import Array

_STAND_IN = re.compile(r"Unnamed: \d+|_duplicated_\d+|__UNNAMED__\d+|")
_FEW_COMPARED = 64  # rows that a total must stand out from, before all are added up
_FEWEST_ROWS = 8  # in fewer, a row can be the sum of the others by chance


def check_header(table: Any) -> None:
    """Refuse a frame that was read from a file in which the header is not the first line."""
    if not is_frame(table) or len(table) < 2:
        return
    names, native = list(map(str, table.columns)), table.to_native()
    if names[0].lower().startswith("sep="):
        found = f"X has Excel's line {names[0]!r} as its header"
    elif (
        len(names) > 1
        and all(map(_STAND_IN.fullmatch, names[1:]))
        and not table.schema[table.columns[-1]].is_numeric()
    ):
        found = f"X has the title {names[0]!r} as its header, and its other columns have no name"
    elif _starts_with_names(table, getattr(native, "index", None)):
        found = f"The first row of X holds the columns' names, {listing(table.row(0), 3)}"
    else:
        return
    raise ValueError(
        f"{found}. The header row must come first: skip the lines above it when reading the file, "
        "with skiprows or skip_rows."
    )


def _starts_with_names(table: Any, index: Any) -> bool:
    """Return whether the first row is words, above numbers that it has turned into text."""
    if not isinstance(table.item(0, -1), str):
        return False
    head = table.head(20)
    columns = [column.to_list() for column in head.iter_columns()]
    is_unnamed = index is not None and index.name is None
    if is_unnamed and (index.nlevels > 1 or isinstance(index[0], str)):
        # Under a title of one cell, pandas takes all columns but the last for the index.
        columns += [index[:20].get_level_values(j).tolist() for j in range(index.nlevels)]
    are_words = all(
        isinstance(first, str) and not text.parses(first) and first not in rest
        for first, *rest in columns
    )
    has_numbers = any(all(map(text.parses, map(str, rest))) for _, *rest in columns)
    return are_words and has_numbers and len(columns) > 1


def check_no_total(numbers: Array) -> None:
    """Refuse a last row that is the sum of the others in at least half of its columns."""
    if len(numbers) < _FEWEST_ROWS or not numbers.size:
        return
    last = np.abs(numbers[-1], dtype=np.float64)
    some = numbers[-2 :: -1 - len(numbers) // _FEW_COMPARED]
    stands_out = last > 1.5 * np.fmax.reduce(np.abs(some, dtype=np.float64))
    if not stands_out.any() or 2 * np.count_nonzero(stands_out) < np.count_nonzero(last > 0):
        return

    def totals(block: slice) -> Array:
        part = np.nan_to_num(numbers[block][:, stands_out].astype(np.float64), copy=False)
        return np.array([part.sum(axis=0), np.count_nonzero(part, axis=0)])

    sums, n_filled = reduce_threads(totals, operator.add, blocks(len(numbers) - 1, 16 * len(last)))
    is_sum = np.isclose(numbers[-1, stands_out], sums, rtol=1e-3, atol=0)
    is_sum &= n_filled >= _FEWEST_ROWS // 2
    if 2 * np.count_nonzero(is_sum) >= np.count_nonzero(last > 0):
        raise ValueError(
            "The last row of X is the sum of the others: a total, and no case. Drop it."
        )


def check_not_distances(numbers: Array) -> None:
    """Refuse a square, symmetric table with a zero diagonal."""
    n = len(numbers)
    is_square = n > 3 and numbers.shape[1] == n and not np.diagonal(numbers).any()
    if is_square and numbers.min() >= 0 < numbers.max() and np.allclose(numbers, numbers.T):
        raise ValueError(
            "X is square and symmetric with a zero diagonal, as a matrix of distances is. Pass it "
            "to HierarchicalClustering with metric='precomputed'. If it does hold rows, add a "
            "column of zeros."
        )


@contextmanager
def listing_all_faults(table: Any, read_column: Callable[[Any, int], object]) -> Iterator[None]:
    """If reading fails, read each column on its own, and name all that fail in one error."""
    try:
        yield
    except (TypeError, ValueError):
        faults = []
        for j in range(table.shape[1] if is_frame(table) else 0):
            try:
                read_column(table[:, [j]], j)
            except (TypeError, ValueError) as fault:
                faults.append(str(fault))
        if len(set(faults)) < 2:
            raise
        listed = "".join(f"\n- {fault}" for fault in dict.fromkeys(faults))
        raise ValueError(f"{len(faults)} columns of X cannot be used.{listed}") from None
