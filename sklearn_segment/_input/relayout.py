"""Carry summaries over to a schema that a later batch has extended."""

from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_segment._input.distributions import fit_to_keep, merged
from sklearn_segment._input.levels import Levels, bounded_levels, merge_levels
from sklearn_segment._input.mixed import MixedTable, Schema, named_columns
from sklearn_segment._typing import Array


def extended(
    old: Schema,
    table: MixedTable,
    categorical_features: Any,
    weight: Array | None,
    had_values: Array,
) -> Schema:
    """Return the schema of the earlier batches and this one.

    `had_values` says which of the old numeric columns were not empty; the others may turn out to
    hold anything.
    """
    is_named = [
        seen is not None and (seen.is_named or table.columns[j].levels is None)
        for j, seen in enumerate(old.levels)
    ]
    named = is_named | named_columns(categorical_features, table.names)
    seen = table.levels(named, weight, most=int(bool(old.scaled)))
    earlier, numeric = [], iter(had_values.tolist())
    for j, levels in enumerate(old.levels):
        has_numbers = levels is None and next(numeric) and j not in old.scaled
        if has_numbers and not seen[j].is_numeric and seen[j].counts:
            raise ValueError(
                f"Column {table.names[j]!r} held numbers in earlier batches but is categorical in "
                "this one. Give it one type, or fit again."
            )
        plain = replace(Levels.many_numbers(j in old.gaps or not has_numbers), many=has_numbers)
        earlier.append(levels or old.scaled.get(j, plain))
    schema = Schema.of(table.names, bounded_levels(table.names, merge_levels(earlier, seen)))
    distributions = merged(old.distributions, table.distributions(weight))
    return replace(schema, distributions=fit_to_keep(distributions))


def same_kinds(old: Schema, new: Schema) -> Array:
    """Return a mask of the columns that have kept their kind. A second value ends ticks."""

    def kind(schema: Schema, j: int) -> Any:
        return schema.scaled[j].order or "ticks" if j in schema.scaled else bool(schema.levels[j])

    return np.array([kind(old, j) == kind(new, j) for j in range(len(old.levels))])


def relayout(old: Schema, new: Schema) -> tuple[Array, Array, tuple[int, ...]]:
    """Return each new number's place among the old, each old level's new place, and the levels.

    A place is -1 for a column that has changed its kind.
    """
    is_same = same_kinds(old, new)
    numbers = np.where(is_same, np.cumsum(~old.is_categorical) - 1, -1)[~new.is_categorical]
    starts, position = np.cumsum([0, *new.n_levels]), np.cumsum(new.is_categorical) - 1
    places: list[int] = []
    for j, levels in zip(np.flatnonzero(old.is_categorical), old.categories, strict=True):
        if is_same[j]:
            places.extend(starts[position[j]] + new.codes_of(position[j], levels))
        else:
            places.extend([-1] * len(levels))
    return numbers, np.array(places, np.intp), new.n_levels
