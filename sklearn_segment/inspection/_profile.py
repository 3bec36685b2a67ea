"""Describe segments by any variables, and test the differences."""

from os import PathLike
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies

from sklearn_segment._input.columns import is_dask
from sklearn_segment._input.names import Names
from sklearn_segment._input.params import column_mask
from sklearn_segment._input.partitions import taken_apart
from sklearn_segment._input.weights import check_weight_type
from sklearn_segment._tables import Summary, Table
from sklearn_segment._tables.cells import PVALUE, percent
from sklearn_segment._tables.words import titles
from sklearn_segment._tables.workbook import open_workbook
from sklearn_segment._typing import Array, Data
from sklearn_segment.inspection._banner import Banner
from sklearn_segment.inspection._banner_output import write_banner
from sklearn_segment.inspection._figures import QUARTILES, Figures
from sklearn_segment.inspection._profile_passes import Summaries
from sklearn_segment.inspection._traits import traits_of
from sklearn_segment.inspection._wording import ValueLabels, VariableLabels, Wording


class Profile(Figures, Summary):
    """The result of `profile_segments`: a `Summary` that also holds its numbers as arrays.

    Its tables are "sizes", "traits", "profile", "index" and "tests". A *line* is a numeric
    variable, one level of a categorical one, or the upper value of a two-valued one. Numeric
    variables add the table "quartiles", and amounts such as spend add "shares".

    Attributes
    ----------
    segments, sizes : ndarray of shape (n_segments,)
        The labels, and the total weight of each.
    n_rows, effective_sizes : ndarray of shape (n_segments,)
        Each segment's rows of positive weight, and what they are worth to a test: Kish's effective
        size under survey weights, and otherwise the size.
    variables, variable_labels : ndarray of shape (n_variables,)
        The names of the columns, and the texts that are shown for them.
    value_labels : list of dict
        The texts of each column's codes.
    bases, unweighted_bases, effective_bases : ndarray of shape (n_variables, n_segments)
        As `sizes`, `n_rows` and `effective_sizes`, of the rows that have a value.
    statistic, pvalue, effect_size : ndarray of shape (n_variables,)
        F and eta squared for a numeric variable; chi-square and Cramér's V for a categorical one.
    association : ndarray of shape (n_variables,)
        Eta or V, which share a scale from 0 to 1.
    line_variables, line_levels : ndarray of shape (n_lines,)
        The position of each line's variable, and its level or None.
    means, index, standardized : ndarray of shape (n_lines, n_segments)
        Means, or shares in percent; those as a percentage of the total's; and their gaps from
        the total in its standard deviations. For a skewed line, the gap is that of the ranks.
    deviations : ndarray of shape (n_lines, n_segments)
        The standard deviations within segments, with no correction for bias. NaN for a level.
    is_significant : ndarray of shape (n_lines, n_segments)
        Whether a gap is more than chance, and so may have a colour or be a trait.
    is_yes : ndarray of shape (n_lines,)
        Whether the line is the "yes" of a column of ticks, of 0 and 1, or of yes and no.
    total : ndarray of shape (n_lines,)
        The means and shares of all assigned rows.
    lower_quartiles, medians, upper_quartiles : ndarray of shape (n_lines, n_segments)
        Weighted, as numpy's "averaged_inverted_cdf" of repeated rows. NaN for a level.
    total_quartiles : ndarray of shape (n_lines, 3)
        The lower quartile, median and upper quartile of all assigned rows.
    row_shares : ndarray of shape (n_segments,)
        Each segment's percentage of the assigned rows, by weight.
    sum_shares : ndarray of shape (n_lines, n_segments)
        Each segment's percentage of a variable's weighted sum. NaN but for the `amounts`.
    is_skewed : ndarray of shape (n_lines,)
        Whether the line is a numeric variable with a skewness above 2 or below -2.
    quotes_median : ndarray of shape (n_lines,)
        Whether traits and the heat map give the line's median: it is skewed, and its overall
        median equals neither quartile.
    traits : list of list of str
        What most sets each segment apart, in words.
    """

    def __init__(self, found: Summaries, wording: Wording, weight_type: str, amounts: Any) -> None:
        Figures.__init__(self, found, wording, weight_type)
        self.sum_shares[~self._are_amounts(amounts, found.names)] = np.nan
        self.traits = traits_of(self)
        traits = {"Segment": self.captions, "Traits": ["; ".join(t) or "none" for t in self.traits]}
        tables = {
            "sizes": self._sizes_table(found.weights.is_survey(weight_type)),
            "traits": Table("Most distinctive traits", traits),
            "profile": self._table("Means, and shares in %", self.means, [("Total", self.total)]),
            "index": self._table("Index (total = 100)", self.index, []),
            "tests": self._tests_table(found.schema.is_categorical),
            **self._amount_tables(),
        }
        notes = [self.numbering_note] if self.numbering_note else []
        if (left_out := 1 - self.sizes.sum() / found.weights.total) > 1e-9:
            notes.append(
                f"{percent(left_out)} of the {self.row_name} are unassigned (-1) and left out."
            )
        Summary.__init__(self, "Segment profile", tables, notes, self.weight_note)

    def banner(
        self,
        *,
        alpha: float = 0.05,
        correction: str | None = "line",
        ratings: Any = "auto",
        low_base: int = 100,
        min_base: int = 30,
    ) -> Banner:
        """Return the banner table: segments across, answers down, and their differences marked.

        Parameters
        ----------
        alpha : float, default=0.05
            The level of the two-sided tests.
        correction : {"line", "table"} or None, default="line"
            The family of Holm's correction: the comparisons in one line, or those in the whole
            table. Letters and tests against the rest are always separate families.
        ratings : "auto", list, mapping or None, default="auto"
            The columns that get a line for each answer, and the top and bottom two. A mapping gives
            each one's points from bottom to top, such as ``{"q1": range(1, 6)}``. "auto" takes
            ordered categories, and whole numbers on a usual scale or on one that columns share.
        low_base : int, default=100
            A smaller effective base is flagged with ``*``.
        min_base : int, default=30
            A smaller effective base is flagged with ``**``, and not tested.

        Returns
        -------
        banner : Banner
            It prints as text or HTML, and converts to frames.

        Notes
        -----
        Shares are compared by the pooled z-test, or by an exact binomial test where fewer than 5
        answers are expected; means by Welch's t-test, and for a skewed column by Student's too,
        with the larger p-value. For the columns that the segments were made from, the tests only
        describe. The rows are not read again.

        Examples
        --------
        >>> import pandas as pd
        >>> from sklearn_segment.inspection import profile_segments
        >>> X = pd.DataFrame({"member": [True] * 70 + [False] * 90 + [True] * 40})
        >>> banner = profile_segments(X, [0] * 100 + [1] * 100).banner()
        >>> banner.to_frame("banner").loc["member", "Yes"].tolist()
        ['55%', '70% ▲ B', '40% ▼']
        """
        return Banner(self, alpha, correction, ratings, low_base, min_base)

    def to_excel(self, path: str | PathLike[str], **options: Any) -> None:
        """Write a formatted workbook: the banner table, and a sheet for each further table.

        Parameters
        ----------
        path : str or path-like
            A file that ends in ".xlsx". Writing it needs XlsxWriter.
        **options
            As in `banner`.
        """
        banner, pairs = self.banner(**options), zip(self.captions, self.traits, strict=True)
        traits = [(name, trait.words, trait.figures) for name, own in pairs for trait in own]
        columns = zip(("Segment", "Trait", "Figures"), zip(*traits, strict=True), strict=True)
        sheets = {
            "Segments": self["sizes"],
            "Traits": Table(self["traits"].title, columns) if traits else None,
            "Index": self._table(self["index"].title, np.rint(self.index), []),
            "Quartiles": self.get("quartiles"),
            "Shares of totals": self.get("shares"),
            "Tests": self["tests"],
        }
        with open_workbook(path) as book:
            notes = dict.fromkeys([*banner.notes, *self.notes])
            write_banner(book, banner.headers, banner.letters, banner.lines, notes)
            for title, table in sheets.items():
                if table is not None:
                    book.write_tables(book.sheet(title), [table])

    def _are_amounts(self, amounts: Any, columns: list[Any]) -> Array:
        """Return a mask of the lines whose sums mean something."""
        can_sum = ~np.isnan(self.sum_shares[:, 0])
        if isinstance(amounts, str) and amounts == "auto":
            return np.asarray(can_sum & self._has_tail)
        is_named = column_mask("amounts", amounts, columns)[self.line_variables]
        if len(wrong := self.line_variables[is_named & ~can_sum]):
            raise ValueError(
                f"amounts names column {self.variables[wrong[0]]!r}, whose total cannot be shared "
                "out: it must hold more than two different numbers, and none that is negative."
            )
        return np.asarray(is_named)

    def _sizes_table(self, is_survey: bool) -> Table:
        columns: list[tuple[str, Any]] = [("Segment", self.captions)]
        if self.captions != self.segments.tolist():
            columns.append(("Label", self.segments))
        rows = self.row_name[0].upper() + self.row_name[1:]
        columns += [("Size", self.sizes), ("Share, %", self.row_shares), (rows, self.n_rows)]
        if is_survey:
            columns.append(("Effective size", self.effective_sizes))
        note = f"Sizes and shares are weighted, and the count of {self.row_name} is not."
        return Table("Segment sizes", columns, labels=["Label"], note=note * self.is_weighted)

    def _amount_tables(self) -> dict[str, Table]:
        names, headers = self.line_labels, titles(self.captions)
        tables = {}
        if (kept := ~np.isnan(self.total_quartiles[:, 1])).any():
            cells = np.stack([self.lower_quartiles, self.medians, self.upper_quartiles], axis=1)
            columns = [
                ("Variable", names[kept].repeat(3)),
                ("Statistic", np.tile(QUARTILES, kept.sum())),
                *zip(headers, cells[kept].reshape(-1, len(headers)).T, strict=True),
                ("Total", self.total_quartiles[kept].ravel()),
            ]
            tables["quartiles"] = Table("Medians and quartiles", columns, n_keys=2)
        if (kept := ~np.isnan(self.sum_shares[:, 0])).any():
            tables["shares"] = Table.of_matrix(
                "Share of each variable's total, %",
                "Variable",
                [f"({self.row_name})", *names[kept]],
                headers,
                np.vstack([self.row_shares, self.sum_shares[kept]]),
            )
        return tables

    def _tests_table(self, is_categorical: Array) -> Table:
        columns = {
            "Variable": self.variable_labels,
            "Test": np.where(is_categorical, "chi-square", "F"),
            "Statistic": self.statistic,
            "df1": self._df[0],
            "df2": self._df[1],
            PVALUE: self.pvalue,
            "Effect size": self.effect_size,
            "Base": self.effective_bases.sum(axis=1),
        }
        note = (
            "The effect size is eta squared for F and Cramér's V for chi-square. For variables "
            "that the segments were built on, the p-values only describe: clustered noise passes."
        )
        return Table("Differences between segments", columns, note=note)

    def _table(self, title: str, values: Array, more: list[tuple[str, Array]]) -> Table:
        headers = titles(self.captions)
        levels = np.array(["" if level is None else level for level in self.line_levels], object)
        keys = [("Variable", self.line_labels), ("Level", levels)]
        return Table(title, [*keys, *zip(headers, values.T, strict=True), *more], n_keys=2)


def as_columns(X: Data) -> Data:
    """Return a single series as a frame, and any table as it is."""
    if is_dask(X):
        return X.to_frame() if hasattr(X, "to_frame") else X
    if isinstance(X, np.ndarray) or not dependencies.is_into_series(X):
        return X
    series = nw.from_native(X, series_only=True)
    return series.alias(series.name or "x0").to_frame()


def profile_segments(
    X: Data,
    labels: Data,
    *,
    sample_weight: Data = None,
    weight_type: str = "auto",
    categorical_features: Any = "from_dtype",
    names: Names | None = None,
    variable_labels: VariableLabels = None,
    value_labels: ValueLabels = None,
    row_name: str = "rows",
    number_from: int = 0,
    amounts: Any = "auto",
) -> Profile:
    """Describe each segment against the total, by clustering variables or outside descriptors.

    Parameters
    ----------
    X : array-like, frame or Dask frame of shape (n_samples, n_features)
        Numbers and categories, or one series. A missing cell is left out of its own column, and
        an ordered categorical keeps its order.
    labels : array-like of shape (n_samples,), or column name
        Segment numbers or names; -1 is left out. A column that is named here is not profiled. For
        a Dask frame, which is read twice, a name is the safe way; see :doc:`/large_data`.
    sample_weight : array-like of shape (n_samples,), or column name, default=None
        Case weights.
    weight_type : {"auto", "frequency", "survey"}, default="auto"
        Under survey weights, tests use each segment's effective sample size. "auto" takes whole
        numbers as repeats, unless they look like population counts.
    categorical_features : "from_dtype", list of str or int, or boolean mask, default="from_dtype"
        Numeric columns to treat as categories, as text and booleans always are.
    names : sequence of str, or mapping, default=None
        The names of the segments 0, 1, ..., such as a `Segmentation`'s, or names for some by their
        labels.
    variable_labels : mapping or list of str, default=None
        The texts to show for the columns, such as pyreadstat's ``meta.column_names_to_labels``. A
        column whose text is None or absent keeps its name, and further keys are ignored.
    value_labels : mapping, default=None
        By column, the texts to show for its codes, such as ``meta.variable_value_labels``. They
        do not make a numeric column categorical: `categorical_features` does.
    row_name : str, default="rows"
        The reader's word for the rows, in the plural: "respondents" or "customers".
    number_from : int, default=0
        The number that is shown for the label 0, where segments have no names. With 1, "Segment 1"
        has the label 0, as in the report and the exports, and a note says so.
    amounts : "auto", list of str or int, boolean mask or None, default="auto"
        The columns whose total means something, such as spend, for the table "shares". "auto"
        takes those that are never negative and have a long upper tail.

    Returns
    -------
    profile : Profile
        Sizes, means and shares, quartiles, shares of totals, indices, tests, effect sizes and
        distinctive traits. Its `banner` and `to_excel` give banner tables.

    Notes
    -----
    Quartiles cost a sort of each numeric column, and are exact for a table in memory. Dask
    partitions, and the blocks of a large sparse matrix, are merged from summaries of up to 1,000
    values for each segment and column. Skewness and ranks are always taken from such summaries.

    Examples
    --------
    >>> from sklearn_segment.datasets import make_customers
    >>> from sklearn_segment.inspection import profile_segments
    >>> X, segments = make_customers(1000, random_state=0)
    >>> profile_segments(X[["age", "region"]], segments).traits[0]
    ['lower age (29 against 43)']
    """
    check_weight_type(weight_type)
    X, labels, sample_weight = taken_apart(X, labels=labels, sample_weight=sample_weight)
    wording = Wording(names, variable_labels, row_name, number_from, value_labels)
    found = Summaries.of(as_columns(X), labels, sample_weight, categorical_features)
    return Profile(found, wording, weight_type, amounts)
