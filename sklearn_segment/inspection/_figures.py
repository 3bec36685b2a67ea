"""The numbers of a profile, from the summaries that the passes over the rows leave."""

import re
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from sklearn_segment._input import text
from sklearn_segment._input.columns import display_names
from sklearn_segment._input.levels import Levels
from sklearn_segment._input.mixed import Schema
from sklearn_segment._kernel.moments import Moments, divide_or_zero
from sklearn_segment._kernel.quantiles import Distribution, rank_gaps
from sklearn_segment._kernel.statistics import (
    anova,
    divide_or_nan,
    independence,
    level_percentages,
    level_shares,
    level_tables,
)
from sklearn_segment._selection.resolution import SCALE_POINTS
from sklearn_segment._tables.cells import denoised, figure_texts, percent
from sklearn_segment._typing import Array
from sklearn_segment.inspection._differences import (
    adjusted_against_rest,
    cases_of_others,
    gap_pvalues,
    of_others,
    share_pvalues,
)
from sklearn_segment.inspection._profile_passes import Summaries, answered_weight, two_values
from sklearn_segment.inspection._scales import MOST_ANSWERS, Tally
from sklearn_segment.inspection._wording import Wording, numbered

QUARTILES = ("Lower quartile", "Median", "Upper quartile")
_SKEWED = 2  # beyond this skewness, a few rows set the standard deviation
_LONG_TAIL = 1  # the skewness from which many values, not all shares, are taken for amounts
ALPHA = 0.05  # the level at which a gap earns a colour or a trait


def _in_cases(groups: Moments, n_levels: tuple[int, ...], units: Array) -> Moments:
    """Scale each segment's weights in each column, the numeric ones first, by its `units`."""
    p = groups.present.shape[1]
    return replace(
        groups,
        present=groups.present * units[:, :p],
        squares=groups.squares * units[:, :p],
        counts=groups.counts * np.repeat(units[:, p:], np.array(n_levels, np.intp), axis=1),
    )


def _yes_level(seen: Levels, texts: dict[Any, str]) -> Any:
    """Return the level that means yes in a column of ticks, of 0 and 1, or of yes and no."""
    if seen.many:
        return None
    if (tick := seen.tick) is not None:
        return tick
    if len(seen.counts) > 8 or len(levels := seen.categories()) > 2:  # few values, few spellings
        return None
    words = [texts.get(level, level) for level in levels]
    meanings = [bool(word) if word in (0, 1) else text.as_answer(word) for word in words]
    answers = dict(zip(meanings, levels, strict=True))
    return answers[True] if set(answers) == {False, True} else None


class Figures:
    """The arrays of a `Profile`, which describes them."""

    _names: dict[Any, str] | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        # What a profile of an earlier format lacks is filled in as far as drawing needs it.
        none, variables = np.zeros(len(state["total"]), bool), state["line_variables"]
        defaults = {
            **dict.fromkeys(["is_skewed", "quotes_median", "is_yes"], none),
            **dict.fromkeys(["bases", "unweighted_bases", "effective_bases"]),
            **dict.fromkeys(["n_rows", "effective_sizes"]),
            "variable_labels": state["variables"],
            "row_name": "rows",
            "row_shares": 100 * state["sizes"] / state["sizes"].sum(),
            "is_weighted": False,
            "is_significant": (state["pvalue"][variables, None] < ALPHA) & (state["sizes"] > 0),
            "_number_from": 0,
            "_spread": np.full(len(none), np.inf),
        }
        vars(self).update(defaults | state)

    def __init__(self, found: Summaries, wording: Wording, weight_type: str) -> None:
        schema, groups = found.schema, found.groups
        self.segments, self.sizes = found.segments, groups.weight
        self.row_shares = 100 * self.sizes / self.sizes.sum()
        self.variables = np.array(display_names(found.names), object)
        self.variable_labels = np.array(wording.texts(found.names), object)
        self._names = wording.names_of(self.segments)
        self.row_name, self._number_from = wording.row_name, wording.number_from
        self.weight_note = found.weights.reading(weight_type)
        self.is_weighted = bool(self.weight_note)
        weights = np.vstack([groups.weight, answered_weight(groups, schema.n_levels).T])
        units = np.ones_like(weights)
        if found.weights.is_survey(weight_type):
            units = divide_or_zero(weights, found.squares)
        self.n_rows, self.effective_sizes = found.rows[0].astype(np.int64), self.sizes * units[0]
        columns = 1 + schema.places
        self.bases, self.unweighted_bases = weights[columns], found.rows[columns].astype(np.int64)
        self.effective_bases = self.bases * units[columns]
        self.value_labels = [wording.answers(name) for name in found.names]
        self._describe(schema, found.levels, groups)
        self._test(schema, groups, _in_cases(groups, schema.n_levels, units[1:].T))
        raw_gaps = self.standardized.copy()
        self._describe_distributions(found.distributions)
        self._tally(found)
        self._test_cells(raw_gaps)

    @property
    def captions(self) -> list[Any]:
        """How tables and plots show each segment: by its name, or else by its number."""
        labels = self.segments.tolist()
        if self._names:
            return [self._names[label] for label in labels]
        return numbered(labels, self._number_from)

    @property
    def numbering_note(self) -> str:
        """How the numbers that are shown relate to the labels; empty if they are the same."""
        shown, label = self.captions[0], self.segments.tolist()[0]
        if self._names or shown == label:
            return ""
        return f"Segment {shown} has the label {label:g} in labels_ and from predict, and so on."

    @cached_property
    def line_labels(self) -> Array:
        """The text of each line's variable."""
        return np.asarray(self.variable_labels[self.line_variables])

    @property
    def clear_gaps(self) -> Array:
        """`standardized`, with 0 for each gap that may be chance."""
        return np.where(self.is_significant, np.nan_to_num(self.standardized), 0.0)

    def check_has_bases(self) -> None:
        """Refuse a profile that was saved before bases were kept."""
        if self.bases is None:
            raise ValueError(
                "This profile was saved by an earlier version, which kept no bases for tests. Call "
                "profile_segments on the rows again."
            )

    def line_names(self) -> list[str]:
        """Return a name for each line: the variable, and its level if it has one."""
        pairs = zip(self.line_labels, self.line_levels, strict=True)
        return [str(name) if level is None else f"{name}: {level}" for name, level in pairs]

    def line_texts(self, line: int | np.integer, medians: bool | None = None) -> list[str]:
        """Return a line's figures as traits and plots show them: each segment's, then the total's.

        Parameters
        ----------
        line : int
            The position of the line.
        medians : bool, default=None
            Whether to give medians in place of means; by default, as `quotes_median` says.
        """
        if self.quotes_median[line] if medians is None else medians:
            return self.quartile_texts(line, 1)
        values = np.append(self.means[line], self.total[line])
        if self.line_levels[line] is not None:
            return [percent(value / 100) for value in values.tolist()]
        return figure_texts(values, self._spread[line])

    def quartile_texts(self, line: int | np.integer, which: int) -> list[str]:
        """Like `line_texts`, for the lower quartile (0), the median (1) or the upper one (2)."""
        each = (self.lower_quartiles, self.medians, self.upper_quartiles)[which][line]
        values = np.append(each, self.total_quartiles[line, which])
        pairs = zip(figure_texts(values, np.ptp(self.total_quartiles[line])), values, strict=True)
        # The median of a count is 2, and not 2.0.
        return [re.sub(r"\.0+$", "", own) if v.is_integer() else own for own, v in pairs]

    def _describe(self, schema: Schema, seen: list[Levels], groups: Moments) -> None:
        mask, n_levels, total = schema.is_categorical, schema.n_levels, groups.total()
        sources = schema.sources
        order = np.argsort(sources, kind="stable")
        levels = [None] * (~mask).sum() + [level for each in schema.categories for level in each]
        origin, unit = np.zeros(len(sources)), np.ones(len(sources))
        yes = list(map(_yes_level, seen, self.value_labels))
        for line, column in enumerate(np.flatnonzero(~mask)):
            if found := two_values(seen[column]):
                level, off, on = found
                if yes[column] not in (None, level):  # 1 is yes, and 2 is no
                    level, off, on = off, on, off
                levels[line], origin[line], unit[line] = level, off, (on - off) / 100
        pairs = list(zip(sources, levels, strict=True))
        self.is_yes = np.array([own is not None and own == yes[j] for j, own in pairs], bool)[order]
        texts = [self.value_labels[j].get(own, own) for j, own in pairs]
        self.line_variables, self.line_levels = sources[order], np.array(texts, object)[order]

        def values(of: Moments) -> Array:
            shares = level_percentages(of.counts, n_levels)
            return ((np.hstack([of.known_mean, *shares]) - origin) / unit).T[order]

        share = level_shares(total.counts, n_levels)[0]
        spread = np.append(total.deviation(), 100 * np.sqrt(share * (1 - share))) / abs(unit)
        spread = spread[order]
        self._spread, self.means = spread, denoised(values(groups), spread[:, None])
        self.total = denoised(values(total)[:, 0], spread)
        within = np.hstack([groups.deviation(), np.zeros_like(groups.counts)]).T[order]
        is_mean = np.equal(self.line_levels, np.array(None))[:, None] & ~np.isnan(self.means)
        self.deviations = np.where(is_mean, within, np.nan)
        gaps = self.means - self.total[:, None]
        self.standardized = denoised(divide_or_zero(gaps, spread[:, None]))
        # An index means nothing for a variable that is centred on 0.
        base = np.where(self.total > 1e-3 * spread, self.total, 0)
        self.index = 100 * divide_or_nan(self.means, base[:, None])

    def _describe_distributions(self, distributions: dict[int, list[Distribution]]) -> None:
        """Add quartiles and shares of sums, and judge skewed variables by their ranks."""
        n_lines, n_segments = self.means.shape
        quartiles = np.full((n_lines, n_segments + 1, 3), np.nan)
        self.sum_shares = np.full((n_lines, n_segments), np.nan)
        self.is_skewed, self._has_tail = np.zeros((2, n_lines), bool)
        for variable, (*each, total) in distributions.items():
            line = self.line_variables.searchsorted(variable)
            quartiles[line] = [own.quartiles for own in (*each, total)]
            if total.least >= 0:
                sums = self.bases[variable] * np.nan_to_num(self.means[line])
                self.sum_shares[line] = 100 * divide_or_nan(sums, sums.sum())
            is_varied = len(total.values) > SCALE_POINTS and total.values[-1] > 1
            self._has_tail[line] = total.skewness() > (_LONG_TAIL if is_varied else _SKEWED)
            if abs(total.skewness()) > _SKEWED:
                self.is_skewed[line], self.standardized[line] = True, denoised(rank_gaps(each))
        self.lower_quartiles, self.medians, self.upper_quartiles = np.moveaxis(
            quartiles[:, :-1], 2, 0
        )
        self.total_quartiles = quartiles[:, -1]
        # Where most rows have one value, such as 0, medians would not tell the segments apart.
        self.quotes_median = self.is_skewed & np.all(np.diff(self.total_quartiles) > 0, axis=1)

    def _tally(self, found: Summaries) -> None:
        """Keep the weight of each answer to the questions that may be ratings."""
        self.tallies: dict[int, Tally] = {}
        n_rows, schema = self.unweighted_bases.sum(axis=1), found.schema
        for j, (*each, total) in found.distributions.items():
            values = total.values
            if 2 < len(values) <= MOST_ANSWERS and np.all((values % 1 == 0) & (abs(values) < 1e9)):
                weights = [
                    np.bincount(values.searchsorted(own.values), own.weights, len(values))
                    for own in each
                ]
                answers = values.astype(np.int64).tolist()
                self.tallies[j] = Tally(answers, np.transpose(weights), n_rows[j], True)
        counts = level_tables(found.groups.counts, schema.n_levels)
        columns = np.flatnonzero(schema.is_categorical).tolist()
        for j, answers, table in zip(columns, schema.categories, counts, strict=True):
            if 0 < len(answers) <= MOST_ANSWERS:
                seen = found.levels[j]
                order = list(map(text.composed, seen.order or ())) if seen.is_ranked else None
                self.tallies[j] = Tally(answers, table.T, n_rows[j], False, order)

    def _test(self, schema: Schema, groups: Moments, cases: Moments) -> None:
        """Test by the `cases` of evidence; effect sizes describe the weighted `groups`."""
        test, mask = anova(cases).test, schema.is_categorical
        figures = np.full((5, len(mask)), np.nan)
        figures[:, ~mask] = test.statistic, *test.df, test.pvalue, anova(groups).eta_squared
        tables = (level_tables(each.counts, schema.n_levels) for each in (cases, groups))
        for column, counts, weights in zip(np.flatnonzero(mask), *tables, strict=True):
            test = independence(counts)
            side = min(int(np.count_nonzero(counts.sum(axis))) for axis in (0, 1)) - 1
            phi_squared = divide_or_nan(independence(weights).statistic, weights.sum() * side)
            statistic = test.statistic if test.df else np.nan
            figures[:, column] = statistic, test.df, np.nan, test.pvalue, np.sqrt(phi_squared)
        self.statistic, self.effect_size = denoised(figures[0]), denoised(figures[4])
        self._df, self.pvalue = figures[1:3], figures[3]
        self.association = np.nan_to_num(np.where(mask, self.effect_size, self.effect_size**0.5))

    def _test_cells(self, raw_gaps: Array) -> None:
        """Find the gaps that pass their variable's test, and their own against the rest."""
        weights, cases = (each[self.line_variables] for each in (self.bases, self.effective_bases))
        pvalues = gap_pvalues(self.standardized, weights, cases)
        shares = np.not_equal(self.line_levels, np.array(None))
        own, bases = self.means[shares] / 100, weights[shares]
        rest = divide_or_nan(of_others(np.nan_to_num(own) * bases), of_others(bases))
        pvalues[shares] = share_pvalues(
            own, cases[shares], rest, cases_of_others(bases, cases[shares])
        )
        differs = self.pvalue[self.line_variables, None] < ALPHA
        # F sees little of a skewed line, and ranks miss a segment of one or two huge values. So
        # either test may speak for it, at half the level.
        by_value = np.where(differs, gap_pvalues(raw_gaps, weights, cases), np.nan)
        by_value[raw_gaps * self.standardized <= 0] = np.nan
        skewed = self.is_skewed[:, None]
        pvalues = np.where(skewed, 2 * np.fmin(pvalues, by_value), pvalues)
        self.is_significant = (adjusted_against_rest(pvalues, "line") < ALPHA) & (differs | skewed)
