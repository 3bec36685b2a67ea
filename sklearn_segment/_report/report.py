"""One page that tells a client what the segments are and how far to trust them."""

from collections.abc import Collection, Mapping
from html import escape
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sklearn_segment import _progress
from sklearn_segment._estimator.resampling import random_rows
from sklearn_segment._input import params
from sklearn_segment._input.columns import as_table
from sklearn_segment._input.header import Header
from sklearn_segment._input.names import Names
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._model.choice import Choice
from sklearn_segment._report import describe, extras, profiles, trust
from sklearn_segment._report.contents import Contents
from sklearn_segment._report.findings import findings_of, method_of
from sklearn_segment._report.page import page, tag
from sklearn_segment._report.subject import Naming, Subject
from sklearn_segment._typing import Data
from sklearn_segment.inspection._answer_checks import AnswerChecks
from sklearn_segment.inspection._compare import Comparison
from sklearn_segment.inspection._profile import Profile, as_columns, profile_segments
from sklearn_segment.inspection._questions import TypingCurve
from sklearn_segment.inspection._rules import SegmentRules
from sklearn_segment.inspection._stability import Stability
from sklearn_segment.inspection._structure import Structure
from sklearn_segment.inspection._verdict import MOST_REFITS, Verdict, sample_size, verdict_of
from sklearn_segment.inspection._wording import ValueLabels
from sklearn_segment.plot._base import some_rows
from sklearn_segment.plot._map import RANDOM_AXIS, SegmentMapDisplay


class SegmentationReport(Contents):
    """The result of `segmentation_report`. It keeps summaries and a sample of points, not X.

    Attributes
    ----------
    title : str
    findings : list of str
        The result in plain words; printing the report shows them.
    checks : list of str
        Cautions about the answers, if there are any. These three may be edited before `to_html`.
    profile, descriptors : Profile
        The segments by the columns of X, and by the outside descriptors or None. Their `segments`
        are positions from 0 on, as a clusterer's labels are.
    stability : Stability or None
    structure : Structure or None
        None if there is a single segment, or no clusterer to fit again.
    comparison : Comparison or None
    rules : SegmentRules or None
    typing : TypingCurve or None
    """

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state if "naming" in state else _of_first_format(state))

    def _sections(self) -> list[str]:
        body: list[str] = [tag("div", *(tag("p", line) for line in self.findings), kind="finding")]
        if self.checks:
            cautions = (tag("p", line) for line in self.checks)
            body.append(tag("div", tag("h3", "Bear in mind"), *cautions, kind="caution"))
        if len(self.shown) == 1:
            body.append(describe.segment_map(self))
        else:
            body += [*describe.cards(self), *profiles.differences(self)]
            body += [tag("h3", "A map of the segments"), describe.segment_map(self)]
            body += [*describe.factors(self), *describe.recognition(self), *trust.repeats(self)]
        body += trust.counts(self)
        if self.method:
            body += [tag("h2", "About this analysis"), tag("p", " ".join(self.method))]
        return [*body, *profiles.appendix(self)]

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """Return the report as one page that needs no other file. A browser prints it to PDF.

        Parameters
        ----------
        path : str or path-like, default=None
            A file to write the page to as well.

        Returns
        -------
        html : str
            The page. Its plots need matplotlib.
        """
        html = page(self.title, self._sections())
        if path is not None:
            Path(path).write_text(html, encoding="utf-8")
        return html

    def __repr__(self) -> str:
        return "\n".join([*self.findings, *self.checks])

    def _repr_html_(self) -> str:
        return (
            f'<iframe srcdoc="{escape(self.to_html())}" style="width:100%;height:48rem"></iframe>'
        )


def _of_first_format(state: dict[str, Any]) -> dict[str, Any]:
    """Return what a report of format 1 holds. Its findings count the segments from 0."""
    labels = list(range(int(state["profile"].segments.max()) + 1))
    choice = None
    if plot := state.get("_criterion"):
        figures, is_loss = {plot.name: plot.values}, plot.name in ("BIC", "AIC")
        choice = Choice(
            plot.candidates, figures, plot.name, plot.chosen, "", 1, is_loss, plot.level
        )
    kept = {name: value for name, value in state.items() if not name.startswith("_")}
    return vars(
        Contents(
            **kept,
            naming=Naming(labels, [f"Segment {n}" for n in labels], list(map(str, labels))),
            matches=state["_overlaps"],
            map=state["_map"],
            n_rows=state["_n_rows"],
            n_drawn=state["_n_checked"],
            is_weighted=state["_weighted"],
            choice=choice,
        )
    )


def _columns(table: Data) -> list[str]:
    return [] if table is None else Header.of(as_table(as_columns(table))).names


def _amounts_in(tables: list[Data], amounts: Any) -> list[Any]:
    """Return the `amounts` of each table, out of those that are named for both."""
    if isinstance(amounts, str) and amounts == "auto":
        return [amounts] * len(tables)
    columns = [_columns(table) for table in tables]
    every = [name for own in columns for name in own]
    named = set(compress(every, params.column_mask("amounts", amounts, every)))
    return [[name for name in own if name in named] for own in columns]


def _map_of(subject: Subject) -> SegmentMapDisplay:
    part = subject.part(some_rows(subject.codes))
    rows = Rows.of(part.points(), part.weight)
    display = SegmentMapDisplay.of_rows(rows, part.codes, "canonical", subject.naming.tags)
    display.axis_names = [
        name if name == RANDOM_AXIS else f"Blend {j + 1} of the variables"
        for j, name in enumerate(display.axis_names)
    ]
    return display


def _evidence(verdict: Verdict | None, titles: list[str]) -> dict[str, Any]:
    """Return the part of a report's contents that its verdict makes."""
    if verdict is None:
        return {"stability": None, "structure": None, "matches": {}, "n_drawn": 0}
    matches = verdict.jaccard.mean(axis=0).tolist()
    return {
        "stability": Stability(verdict.rand[None], np.empty((1, 0)), [verdict.jaccard], titles),
        "structure": Structure(verdict),
        "matches": {segment: match for segment, match in enumerate(matches) if match == match},
        "match": verdict.match,
        "n_drawn": verdict.n_drawn,
    }


def segmentation_report(
    estimator: Any,
    X: Data,
    *,
    descriptors: Data = None,
    sample_weight: Data = None,
    names: Names | None = None,
    variable_labels: Mapping[Any, str | None] | None = None,
    value_labels: ValueLabels = None,
    row_name: str = "rows",
    amounts: Collection[str] | str = "auto",
    title: str = "Segmentation report",
    comparison: Comparison | bool | str = "auto",
    rules: SegmentRules | bool | str = "auto",
    typing: TypingCurve | bool | str = "auto",
    n_resamples: int | str = "auto",
    max_samples: int | str | None = "auto",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> SegmentationReport:
    """Profile and validate a segmentation, for a page that can go to a client.

    Parameters
    ----------
    estimator : clusterer, Pipeline, search, Segmentation, or array-like of shape (n_samples,)
        A clusterer that is not fitted is cloned and fitted, and its callbacks report the progress.
        Any other fitted model with `predict`, or a label for each row (-1 is none), gives a report
        without a verdict, as there is no analysis to repeat.
    X : array-like or frame of shape (n_samples, n_features)
        The rows, before any step of a pipeline. All of them are profiled.
    descriptors : array-like or frame of shape (n_samples, n_descriptors), default=None
        Further columns about the same rows, to profile the segments by.
    sample_weight : array-like of shape (n_samples,), default=None
        Case weights. A model of this package that was fitted with weights needs them here too, or
        1 for an unweighted report.
    names : sequence of str, or mapping, default=None
        A name for each segment, or names for some by their labels. By default they are a
        `Segmentation`'s names, or labels of text, or else numbers that count from 1.
    variable_labels : mapping, default=None
        The question text of columns of X and `descriptors`, such as pyreadstat's
        ``meta.column_names_to_labels``.
    value_labels : mapping, default=None
        The texts of columns' codes, such as pyreadstat's ``meta.variable_value_labels``.
    row_name : str, default="rows"
        What the rows are, in the plural: "respondents", "customers".
    amounts : "auto" or list of str, default="auto"
        The columns of X and `descriptors`, such as spend, whose totals are shared out among the
        segments. "auto" takes those that are never negative and have a long upper tail.
    title : str, default="Segmentation report"
        The page's heading.
    comparison : "auto", bool or Comparison, default="auto"
        Whether to compare the solutions with up to two segments more or fewer, or a result of
        `compare_solutions` to show. "auto" does so up to `max_samples` rows.
    rules : "auto", bool or SegmentRules, default="auto"
        Whether to give a rule for each segment, or a result of `segment_rules` to show.
    typing : "auto", bool or TypingCurve, default="auto"
        Whether to find the best ten questions, or a result of `typing_curve` to show. "auto" does
        so from six columns on. For all three, it needs 100 rows and at most 20 segments.
    n_resamples : "auto" or int, default="auto"
        The refits to resamples. "auto" goes on, from 6 up to 150, while chance could still change
        the verdict, which is then that of `structure_test`.
    max_samples : int, "auto" or None, default="auto"
        The most rows of a refit, and for rules, typing and factor scores. "auto" is 5,000, and for
        the refits to a table of 250,000 rows or more 25,000.
    n_jobs : int, default=None
        The refits to run at once, through joblib.
    random_state : int, RandomState instance or None, default=0
        Seeds the resampling.

    Returns
    -------
    report : SegmentationReport
        Its `to_html` gives the page.

    Examples
    --------
    >>> from sklearn_segment import TwoStepBIRCH
    >>> from sklearn_segment.datasets import make_customers
    >>> from sklearn_segment.inspection import segmentation_report
    >>> X, _ = make_customers(500, random_state=0)
    >>> report = segmentation_report(TwoStepBIRCH(), X, row_name="customers", comparison=False)
    >>> report.structure.verdict
    'natural'
    """
    params.check_integer("n_resamples", n_resamples, also=["auto"])
    most_rows = sample_size(max_samples)
    extras.check_extra("comparison", comparison, Comparison)
    extras.check_extra("rules", rules, SegmentRules)
    extras.check_extra("typing", typing, TypingCurve)
    rng = params.generator_of(random_state)
    if not isinstance(title, str):
        raise ValueError(f"title must be text; got {title!r}.")
    if not (descriptors is None or variable_labels is None or hasattr(variable_labels, "items")):
        raise ValueError("With descriptors, variable_labels must map column names to their texts.")
    amounts_of_X, outside_amounts = _amounts_in([X, descriptors], amounts)
    subject = Subject.of(estimator, X, sample_weight, names)
    study, naming, n_rows = subject.study, subject.naming, len(subject.codes)

    def profile_of(table: Data, categorical_features: Any, amounts: Any) -> Profile:
        return profile_segments(
            table,
            subject.codes,
            sample_weight=subject.weight,
            weight_type=subject.weight_type,
            categorical_features=categorical_features,
            names=naming.titles,
            variable_labels=variable_labels,
            value_labels=value_labels,
            row_name=row_name,
            amounts=amounts,
        )

    profile = profile_of(X, subject.categorical_features, amounts_of_X)
    described = verdict = None
    if descriptors is not None:
        described = profile_of(descriptors, "from_dtype", outside_amounts)
    if study and len(profile.segments) > 1:
        refits = None if isinstance(n_resamples, str) else n_resamples
        verdict = _progress.reported(
            estimator,
            "segmentation_report",
            refits or MOST_REFITS,
            lambda: verdict_of(study, refits, max_samples, n_jobs, rng),
        )
    sample = subject.part(random_rows(subject.weight, n_rows, most_rows, rng))
    seed = int(rng.integers(2**31))
    report = SegmentationReport(
        title=title,
        findings=[],
        naming=naming,
        profile=profile,
        descriptors=described,
        **_evidence(verdict, naming.titles),
        map=_map_of(subject),
        n_rows=n_rows if subject.weight is None else int(np.count_nonzero(subject.weight)),
        is_weighted=subject.weight is not None,
        n_learned=len(sample.codes),
        row_name=row_name,
        checks=AnswerChecks(profile, X, subject.weight).findings,
        choice=subject.choice,
        comparison=extras.comparison_of(comparison, subject, most_rows, n_jobs, seed),
        rules=extras.rules_of(rules, sample, profile.variable_labels.tolist(), seed),
        typing=extras.typing_of(typing, sample, int(np.count_nonzero(profile.association)), seed),
        loadings=extras.loadings_of(sample),
    )
    report.findings, report.method = findings_of(report, subject), method_of(report, subject)
    return report
