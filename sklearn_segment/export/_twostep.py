"""TwoStep's rules for assigning a row, in SQL."""

from typing import Any

import numpy as np

from sklearn_segment._algorithms.statistics import level_tables
from sklearn_segment._kernel.quadratic import TOLERANCE
from sklearn_segment._model.mixture import Mixture
from sklearn_segment._model.mixture_rule import MixtureRule, OneFactor, outlier_cutoffs
from sklearn_segment._model.scaling import Scaling
from sklearn_segment._model.space import Category, Space
from sklearn_segment._typing import Array
from sklearn_segment.export._syntax import Scope, case, level_code, real, switch, total, tournament


def _scaled(x: str, scaling: Scaling, j: int, clip: bool) -> str:
    """Return the `j`-th scaled column, which is NULL where the cell is."""
    anchor, bend = real(scaling.anchor[j]), real(scaling.bend[j])
    branches, value = [], x
    if clip and np.isfinite(scaling.low[j]):
        for side, limit in (("<", scaling.low[j]), (">", scaling.high[j])):
            u = (limit - scaling.anchor[j]) * scaling.bend[j]
            bent = np.sign(u) * np.log1p(abs(u)) if scaling.bend[j] else limit
            branches.append((f"{x} {side} {real(limit)}", real(bent)))
    if scaling.bend[j]:
        branches.append((f"{x} < {anchor}", f"-LN(1 + ABS({anchor} - {x}) * {bend})"))
        value = f"LN(1 + ABS({x} - {anchor}) * {bend})"
    return f"(({case(branches, value)} - {real(scaling.mean[j])}) / {real(scaling.deviation[j])})"


def _lookup(category: Category, sources: list[str], values: Array) -> str:
    """Return the value of a category's level, given the codes of all sources; NULL if missing."""
    pairs = zip(category.sources, category.lookups, strict=True)
    levels = [
        (new, sources[j], old) for j, lookup in pairs for old, new in enumerate(lookup) if new >= 0
    ]
    if len(category.sources) == 1:
        results = ((str(old), real(values[new])) for new, _, old in levels)
        return switch(sources[category.sources[0]], results)
    levels.sort(reverse=True)
    return case(((f"{code} = {old}", real(values[new])) for new, code, old in levels), "NULL")


def _n_present(cells: list[str]) -> str:
    return total(case([(f"{cell} IS NULL", "0")], "1") for cell in cells)


def _first_highest(scores: list[str], results: list[str]) -> str:
    return tournament(results, lambda i, j: f"{scores[i]} >= {scores[j]} - {real(TOLERANCE)}")


class TwoStepWriter:
    """Writes the rule of a fitted `TwoStepBIRCH`, given the SQL of its columns.

    It scales the numbers and codes the levels, scores each segment, and compares the scores.
    """

    def __init__(self, model: Any, columns: list[str], nested: bool) -> None:
        self.rule, self.schema, self.numbers = model._rule, model._schema, model._numbers
        mask = self.schema.is_categorical
        numeric = [columns[j] for j in np.flatnonzero(~mask)]
        codes = [
            level_code(columns[j], self.schema.levels[j], categories)
            for j, categories in zip(np.flatnonzero(mask), self.schema.categories, strict=True)
        ]
        self.scope = Scope(columns, nested)
        numeric, codes = self.scope.name(numeric, codes)
        is_mixture = isinstance(self.rule, MixtureRule)
        self.space = (
            self.rule.space
            if is_mixture
            else Space.of_scaling(self.rule.scaling, self.schema.n_levels)
        )
        scaling, flags = self.space.scaling, self.space.flags
        clipped, unclipped = (
            [_scaled(numeric[c], scaling, j, clip) for j, c in enumerate(scaling.columns)]
            for clip in (True, False)
        )
        sources = codes + [
            case(
                [(f"{numeric[c]} > {real(middle)}", "1"), (f"{numeric[c]} IS NOT NULL", "0")],
                "NULL",
            )
            for c, middle in zip(flags.columns, flags.middle, strict=True)
        ]
        self.Z, self.unclipped, self.codes, (self.n_cells,) = self.scope.name(
            clipped,
            unclipped if is_mixture and self.rule.with_cutoff else [],
            sources,
            [_n_present(numeric + codes)],
        )

    def write(self) -> str:
        """Return the whole rule."""
        rule = self._mixture() if isinstance(self.rule, MixtureRule) else self._merged()
        return self.scope.select(rule)

    def _lookups(self, values: Array) -> list[str]:
        """Return each categorical column's entry among `values`, one for each level."""
        tables = level_tables(values, self.space.n_levels)
        pairs = zip(self.space.categories, tables, strict=True)
        return [_lookup(category, self.codes, table) for category, table in pairs]

    def _independent(self, mixture: Mixture, i: int) -> str:
        """Return the score of the numbers that are present, in a component with no correlations."""
        rule = mixture.quadratic
        terms = [
            f"COALESCE({real(-curve)} * POWER({z} - {real(mean)}, 2) - {real(cell)}, 0)"
            for z, curve, mean, cell in zip(
                self.Z, rule.curve[i], rule.mean[i], rule.cell[i], strict=True
            )
        ]
        return total([real(rule.constant[i]), *terms])

    def _correlated(self, mixture: Mixture, i: int) -> str:
        """Return the numbers' score less what all components share; NULL if one is missing."""
        (constant, slopes, precision), Z = mixture.polynomial, self.Z
        terms = [f"{real(slope)} * {z}" for z, slope in zip(Z, slopes[i], strict=True)]
        if len(precision) > 1:
            for j, z in enumerate(Z):
                factors = np.append(precision[i, j, :j], precision[i, j, j] / 2)
                row = total(f"{real(-f)} * {other}" for f, other in zip(factors, Z, strict=False))
                terms.append(f"{z} * {row}")
        return total([real(constant[i]), *terms])

    def _one_factor(self, model: OneFactor, i: int) -> str:
        """Return the score of the numbers that are present."""
        parts = list(
            zip(
                self.Z,
                model.factor_weights[i],
                model.independent.means[i],
                model.loadings[i],
                strict=True,
            )
        )
        pull = total(f"COALESCE({real(w)} * ({z} - {real(m)}), 0)" for z, w, m, _ in parts if w)
        precision = total(
            ["1e0", *(f"COALESCE(0 * {z} + {real(w * a)}, 0)" for z, w, _, a in parts if w)]
        )
        factor = f"(POWER({pull}, 2) / {precision} - LN({precision})) / 2"
        return total([self._independent(model.independent, i), factor])

    def _mixture(self) -> str:
        mixture, for_gaps = self.rule.mixture, self.rule.for_gaps

        def score(i: int) -> str:
            if for_gaps is None:
                numbers = self._independent(mixture, i)
            else:
                numbers = (
                    f"COALESCE({self._correlated(mixture, i)}, {self._one_factor(for_gaps, i)})"
                )
            levels = (f"COALESCE({term}, 0)" for term in self._lookups(mixture.log_levels[i]))
            return total([numbers, *levels])

        segments = range(len(mixture))
        scores, results, (n_cells,) = self.scope.name(
            [score(i) for i in segments],
            [self._unless_outlier(i) for i in segments],
            [self.n_cells],
        )
        return case([(f"{n_cells} = 0", "-1")], _first_highest(scores, results))

    def _unless_outlier(self, i: int) -> str:
        mixture, Z, label = self.rule.mixture, self.unclipped, str(self.numbers[i])
        if not Z:
            return label
        squares = total(
            f"COALESCE(POWER({z} - {real(mean)}, 2) / {real(variance)}, 0)"
            for z, mean, variance in zip(Z, mixture.means[i], self.rule.variances[i], strict=True)
        )
        limits = enumerate(outlier_cutoffs(len(Z))[1:], start=1)
        cutoff = switch(_n_present(Z), ((str(n), real(limit)) for n, limit in limits))
        return case([(f"{squares} > {cutoff}", "-1")], label)

    def _merged(self) -> str:
        merged, Z = self.rule, self.Z
        rule = merged.quadratic(len(self.codes))

        def distance(i: int) -> str:
            gaps = [f"POWER({z} - {real(m)}, 2)" for z, m in zip(Z, rule.mean[i], strict=True)]
            if merged.euclidean:
                return f"SQRT({total(gaps)})"
            half = (merged.sums[i, 0] + 1) / 2
            terms = [
                f"{real(half)} * LN(1 + {real(curve / half)} * {gap})"
                for gap, curve in zip(gaps, rule.curve[i], strict=True)
            ]
            constant = real(rule.cell[i].sum() - rule.constant[i])
            return total([constant, *terms, *self._lookups(-rule.levels[i])])

        scores, (n_cells,) = self.scope.name(
            [f"-{distance(i)}" for i in range(len(merged))], [self.n_cells]
        )
        results = [str(number) for number in self.numbers[: len(merged)]]
        if merged.cutoff < np.inf:
            results = [
                case([(f"{score} <= {real(-merged.cutoff)}", "-1")], result)
                for score, result in zip(scores, results, strict=True)
            ]
        incomplete = f"{n_cells} < {len(self.schema.levels)}"
        return case([(incomplete, "-1")], _first_highest(scores, results))
