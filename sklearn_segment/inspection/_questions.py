"""The few questions that best tell the segments apart."""

from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.pipeline import make_pipeline

from sklearn_segment._algorithms.discriminant.analysis import Classes
from sklearn_segment._estimator.resampling import run_jobs
from sklearn_segment._input import params
from sklearn_segment._kernel.statistics import divide_or_nan
from sklearn_segment._model.segmentation import Accuracy
from sklearn_segment._tables import Summary, Table
from sklearn_segment._typing import Array, Data
from sklearn_segment.discriminant import FisherDiscriminant, TypingTool
from sklearn_segment.discriminant._fisher import Summarised
from sklearn_segment.discriminant._typing_tool import HALF, least_answers
from sklearn_segment.inspection._study import folds_of
from sklearn_segment.inspection._survey import Ranking, Survey


class _Questions:
    """What a curve that was saved in format 1 holds. Its classifiers take all columns."""

    template: Any
    seen: tuple[Any, ...]
    sources: Array
    order: list[int]

    def classifier(self, n_questions: int, encoder: Any) -> Any:
        """Return the classifier as it was then."""
        old, names = self.template, getattr(self.template, "feature_names_in_", None)
        columns = np.flatnonzero(np.isin(self.sources, self.order[:n_questions])).tolist()
        # Nothing else may enter, be it a perfect separator, or where a redundant level leaves room.
        model = FisherDiscriminant(
            priors=old.priors,
            selection="stepwise",
            forced_features=columns,
            f_to_enter=1e300,
            f_to_remove=0,
            max_features=len(columns),
        ).fit(Summarised(old.header_, names, Classes(*self.seen), old.schema_), None)
        return model if encoder is None else make_pipeline(copy(encoder), model)


class TypingCurve(Summary):
    """The result of `typing_curve`, with the table "curve".

    Attributes
    ----------
    questions : list of str
        The columns, best first, as chosen on all rows.
    logged : list of str
        The questions that the classifiers take logarithms of.
    segments : ndarray of shape (n_segments,)
    accuracy : ndarray of shape (n_questions,)
        The cross-validated hit ratio with the best 1, 2, ... questions.
    recall : ndarray of shape (n_questions, n_segments)
        The share of each segment that they find.
    chance : float
        The hit ratio of always guessing the largest segment.
    """

    def __init__(
        self, longest: TypingTool, order: list[Any], n_forced: int, hits: Array, sizes: Array
    ) -> None:
        # `hits` goes by the questions asked, the usable answers that a row had, and the segment.
        shown = longest.segmentation_.order
        hits, sizes = hits[:, :, shown], sizes[shown]
        self._longest, self._order, self._n_forced = longest, order, n_forced
        self._hits, self._sizes = hits, sizes
        names = dict(zip(longest.questions or (), longest.segmentation_.header.names, strict=True))
        self.questions = [names[key] for key in order]
        self.logged = [names[key] for key in order if key in (longest.log_units or ())]
        self.segments, self.chance = longest.classes_[shown], float(sizes.max() / sizes.sum())
        found = [self._accuracy(n, HALF) for n in range(1, len(order) + 1)]
        self.accuracy = np.array([each.overall for each in found])
        self.recall = np.array([each.recall for each in found])
        columns = [
            ("Questions", np.arange(1, len(hits) + 1)),
            ("Adds", self.questions),
            ("Accuracy, %", 100 * self.accuracy),
            *zip((f"Recall {name}, %" for name in self.segments), 100 * self.recall.T, strict=True),
        ]
        note = (
            "Cross-validated, with the questions chosen inside each fold. Always guessing the "
            f"largest segment scores {self.chance:.1%}."
        )
        if longest.segmentation_.training.schema.gaps:
            note += " A row that answers fewer than half of the questions counts as a miss."
        if self.logged:
            note += f" The classifiers take logarithms of {', '.join(self.logged)} by themselves."
        super().__init__("Typing curve", {"curve": Table("Best questions", columns, note=note)})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"logged": [], "_n_forced": 0} | state)

    def _accuracy(self, n_questions: int, min_answers: float) -> Accuracy:
        hits = self._hits[n_questions - 1, least_answers(min_answers, n_questions) :].sum(axis=0)
        return Accuracy(float(hits.sum() / self._sizes.sum()), divide_or_nan(hits, self._sizes))

    def classifier(self, n_questions: int, *, min_answers: float = HALF) -> TypingTool:
        """Return the typing tool on the best `n_questions`, fitted to all rows.

        Parameters
        ----------
        n_questions : int
            Up to the length of the curve, and no fewer than the `forced_features`.
        min_answers : int or float, default=0.5
            The usable answers without which a row gets no segment: a count, or as a float a share
            of the questions. 1.0 demands all, and 0 types even a blank row.

        Returns
        -------
        classifier : TypingTool
            A `FisherDiscriminant` that needs only its questions. Its ``segmentation_.accuracy``
            holds the cross-validated accuracy and recall at this `min_answers`.
        """
        fewest = max(self._n_forced, 1)
        params.check_real("n_questions", n_questions, fewest, len(self.questions), ends="[]")
        params.check_integer("n_questions", n_questions)
        if old := vars(self).get("_whole"):
            if min_answers != HALF:
                raise ValueError("An earlier release saved this curve; run typing_curve again.")
            return old.classifier(n_questions, vars(self)["_encoder"])
        accuracy = self._accuracy(n_questions, min_answers)
        # An array of all columns is read in the order of X, so a tool that asks them all keeps it.
        is_longest = n_questions == len(self._order)
        asked = list(self._longest.questions or ()) if is_longest else self._order[:n_questions]
        tool = self._longest.shortened(asked, min_answers=min_answers)
        tool.segmentation_ = replace(tool.segmentation_, accuracy=accuracy)
        return tool


def typing_curve(
    X: Data,
    labels: Data,
    *,
    max_features: int = 15,
    forced_features: Any = None,
    excluded_features: Any = None,
    cv: Any = 5,
    priors: Any = None,
    log_skewed: bool = True,
    sample_weight: Data = None,
    categorical_features: Any = "from_dtype",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> TypingCurve:
    """Find the best 1, 2, ... questions for assigning new customers to the segments.

    Each step adds the question that lowers Wilks' lambda most, after a charge for each of its
    levels. The ranking is made anew inside each fold, so the accuracy is not flattered by the
    choice. So is it decided which skewed columns, such as spend, are better taken as logarithms.

    Parameters
    ----------
    X : array-like or frame of shape (n_samples, n_features)
        Candidate questions: numbers and categories. Cells may be missing. The categories may
        have 3,000 levels in all.
    labels : array-like of shape (n_samples,)
        The segments; rows with -1 are left out.
    max_features : int, default=15
        The most questions.
    forced_features : list of str or int, or boolean mask, default=None
        Questions that every tool must ask. They come first.
    excluded_features : list of str or int, or boolean mask, default=None
        Columns that no tool may ask. They are not read, so they may be identifiers or dates.
    cv : int or cross-validation splitter, default=5
        A number means shuffled, stratified folds.
    priors : None, "equal" or array-like, default=None
        As in `FisherDiscriminant`.
    log_skewed : bool, default=True
        Whether to take logarithms of columns with a long upper tail, where that clearly raises the
        hit ratio on up to 5,000 training rows. Zeros and negative values are allowed.
    sample_weight : array-like of shape (n_samples,), default=None
        Case weights, for fitting and for scoring.
    categorical_features : "from_dtype", list of str or int, or boolean mask, default="from_dtype"
        Numeric columns to treat as categories, as text and booleans always are.
    n_jobs : int, default=None
        The folds to run at once, through joblib.
    random_state : int, RandomState instance or None, default=0
        Seeds the folds, and the rows on which logarithms are tried.

    Returns
    -------
    curve : TypingCurve
        Accuracy and recall for each number of questions, and the fitted classifiers.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_segment.inspection import typing_curve
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> curve = typing_curve(X, y)
    >>> curve.questions[:2]
    ['petal length (cm)', 'sepal width (cm)']
    >>> curve.classifier(2).predict(X[curve.questions[:2]][:1]).tolist()
    [0]
    """
    params.check_integer("max_features", max_features)
    params.check_flag("log_skewed", log_skewed)
    params.check_seed(random_state)
    seed = params.seed_of(random_state)
    survey = Survey.read(X, labels, sample_weight, categorical_features, excluded_features)
    forced, codes = survey.demanded(forced_features, max_features), survey.codes
    if isinstance(cv, Integral):
        params.check_integer("cv", cv, 2)
        cv = folds_of(codes, int(cv), seed)

    def rank(part: Survey, most: int) -> Ranking:
        return part.ranked(forced, most, seed if log_skewed else None)

    whole = rank(survey, max_features)
    if not (length := len(whole.order)):
        raise ValueError("No column of X varies, so there is no question to ask.")
    longest = whole.tool(priors)

    def score(fold: tuple[Array, Array]) -> tuple[Array, Array]:
        train, test = (survey[index[codes[index] >= 0]] for index in fold)
        return rank(train, length).hits(test, length, priors), test.sizes

    hits, sizes = zip(
        *run_jobs(score, check_cv(cv).split(survey.rows.numbers, codes), n_jobs), strict=True
    )
    order = [survey.keys[j] for j in whole.order]
    return TypingCurve(
        longest, order, int(forced.sum()), np.sum(hits, axis=0), np.sum(sizes, axis=0)
    )
