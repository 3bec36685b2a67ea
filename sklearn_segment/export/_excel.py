"""Write a segmentation as a workbook that scores respondents."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from sklearn_segment._input import params
from sklearn_segment._model import expression as ex
from sklearn_segment._model.elimination import Room
from sklearn_segment._model.segmentation import Segmentation
from sklearn_segment._tables.workbook import open_workbook
from sklearn_segment.export._workbook.about import write_about
from sklearn_segment.export._workbook.forms import write_many, write_one
from sklearn_segment.export._workbook.printer import too_large
from sklearn_segment.export._workbook.questions import questions_of
from sklearn_segment.export._workbook.workings import Workings
from sklearn_segment.inspection._wording import VariableLabels

_MOST_QUESTIONS = 1000
_MOST_TERMS = 50_000  # columns times segments; it takes seconds just to find the formulas of more
_MOST_CHARACTERS = 150_000_000  # in all formulas, which makes a file of about 40 MB
_ROWS, _ROWS_IF_LARGE = 1000, 500  # by default
# Scoring a row with gaps by correlated columns takes many products, each of so many characters with
# its share of the other formulas. More of them than this could outgrow a sheet's columns.
_PER_PRODUCT, _MOST_PRODUCTS = 25, 30_000


def to_excel(
    estimator: Any,
    path: str | PathLike[str],
    *,
    variable_labels: VariableLabels = None,
    valid_answers: Mapping[Any, Iterable[float] | None] | None = None,
    n_rows: int | None = None,
) -> None:
    """Write a workbook whose formulas put respondents in segments, as `predict` does.

    It has a sheet for one respondent, a sheet to paste many, and one that describes the model. It
    asks only for the columns that the model uses, and has no macros. An invalid answer gets a
    message and no segment. The :doc:`guide </excel>` has more. It needs the ``excel`` extra.

    Parameters
    ----------
    estimator : estimator, Pipeline, search or Segmentation
        Fitted, such as a typing tool from `TypingCurve.classifier`. To name its segments, pass
        the result of `Segmentation.with_names`.
    path : str or path-like
        The file to write or replace, ending in ".xlsx".
    variable_labels : mapping or list of str, default=None
        The text of each question, as in `inspection.profile_segments`.
    valid_answers : dict, default=None
        The valid answers of numeric columns, by name, such as ``{"q1": range(1, 8)}``; None takes
        any number. By default, a column that held a few whole numbers in the fit takes just those.
    n_rows : int, default=None
        The respondents that can be pasted at a time. By default 1,000, or fewer for a large model.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn_segment import WardKMeansTwoStage
    >>> from sklearn_segment.export import to_excel
    >>> model = WardKMeansTwoStage(2).fit([[1], [2], [3], [10], [11]])
    >>> with TemporaryDirectory() as folder:
    ...     to_excel(model, Path(folder, "tool.xlsx"), variable_labels={"x0": "Visits a month"})
    """
    params.check_integer("n_rows", n_rows, also=[None])
    segmentation = Segmentation.from_estimator(estimator)
    n_terms, n_segments = len(segmentation.training.schema.sources), len(segmentation.rule)
    if n_terms * n_segments > _MOST_TERMS:
        raise too_large(
            f"it has {n_terms:,} numbers and levels for each of {n_segments:,} segments"
        )
    n_products = _MOST_CHARACTERS / (n_rows or _ROWS_IF_LARGE) / _PER_PRODUCT
    formulas = segmentation.formulas(Room(*[min(n_products, _MOST_PRODUCTS)] * 3))
    if not (asked := ex.columns_of(formulas.number)):
        raise ValueError("This model uses none of its columns, so there is nothing to ask.")
    if len(asked) > _MOST_QUESTIONS:
        raise too_large(f"it asks {len(asked):,} questions, and the limit is {_MOST_QUESTIONS:,}")
    questions = questions_of(segmentation, asked, variable_labels, valid_answers)
    workings = Workings(segmentation, formulas, questions)
    n_rows = _affordable_rows(n_rows, workings.n_characters)
    with open_workbook(path) as book:
        respondent = write_one(book, segmentation, workings)
        pasted, column_finders = write_many(book, segmentation, workings, n_rows)
        write_about(book, segmentation, questions)
        workings.write(book, respondent | pasted, column_finders)


def _affordable_rows(n_rows: int | None, n_characters: int) -> int:
    """Return the rows to prepare, given the length of the formulas in each."""
    most = _MOST_CHARACTERS // n_characters
    if n_rows is None:
        return _ROWS if most >= 2 * _ROWS else min(most, _ROWS_IF_LARGE)
    if n_rows > most:
        raise ValueError(
            f"With n_rows={n_rows}, this workbook would be too large to work in. Pass "
            f"n_rows={most} or fewer, or score in a database with to_sql_query."
        )
    return n_rows
