"""What a model asks of a respondent, and which answers it takes."""

import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from sklearn_segment._input import text
from sklearn_segment._input.columns import Column
from sklearn_segment._input.params import listing
from sklearn_segment._model import expression as ex
from sklearn_segment._model.expression import Expression
from sklearn_segment._model.segmentation import Segmentation
from sklearn_segment._model.steps import evaluate
from sklearn_segment._tables.cells import number
from sklearn_segment._typing import Array
from sklearn_segment.inspection._wording import VariableLabels, Wording

_SCALE_POINTS = np.arange(-10.0, 11.0)  # the whole numbers that a rating may take
_SIZES = [float(f"{digits}e{power}") for power in range(-4, 14) for digits in range(10, 100)]
_ROUND_NUMBERS = np.array([*(-size for size in reversed(_SIZES)), 0.0, *_SIZES])
_MOST_SPELLED_OUT = 60  # characters of answers that a hint lists


@dataclass(frozen=True)
class Question:
    """One of the user's columns.

    Attributes
    ----------
    position : int
    name, wording : str
        The column's name, and how the question is shown.
    is_number : bool
        Whether the model computes with the answer, as opposed to looking it up.
    choices : list
        What a drop-down offers.
    is_closed : bool
        Whether any answer but those is invalid.
    usual : (float, float) or None
        The range of the training data, beyond which a number is scored, with a caution.
    spellings : dict
        Of a category, the level that each accepted entry stands for. Of those that differ in case
        or spaces alone, the last counts.
    is_tick : bool
        Whether a blank means no, and is not a skipped answer.
    """

    position: int
    name: str
    wording: str
    is_number: bool
    choices: list[Any] = field(default_factory=list)
    is_closed: bool = False
    usual: tuple[float, float] | None = None
    spellings: dict[Any, Any] = field(default_factory=dict)
    is_tick: bool = False

    @property
    def hint(self) -> str:
        """The valid answers, in a few words."""
        if not self.is_closed:
            span = " to ".join(map(number, self.usual or ()))
            return f"A number, usually {span}" if span else "A number"
        first, n = self.choices[0], len(self.choices)
        if n > 2 and not isinstance(first, str) and self.choices == list(first + np.arange(n)):
            return f"{first:g} to {self.choices[-1]:g}"
        listed = " / ".join(map(str, self.choices))
        listed = listed if len(listed) <= _MOST_SPELLED_OUT else f"One of the {n} in the list"
        return f"{listed} (blank is no)" if self.is_tick else listed


def questions_of(
    segmentation: Segmentation,
    asked: list[int],
    variable_labels: VariableLabels,
    valid_answers: Mapping[Any, Iterable[float] | None] | None,
) -> list[Question]:
    """Describe the columns at the positions `asked`."""
    names, outputs = segmentation.header.names, segmentation.column_formulas()[0]
    columns: list[Any] = segmentation.header.given or list(range(len(names)))
    labels = Wording(names=None, variable_labels=variable_labels).labels(columns)
    if not isinstance(valid_answers, Mapping | None):
        raise TypeError(f"valid_answers must be a dict by column name; got {valid_answers!r}.")
    stated = {str(name): answers for name, answers in (valid_answers or {}).items()}
    readers = defaultdict(list)
    for node in ex.in_order(*outputs):
        if node.op in ex.READERS:
            readers[node.value[0]].append(node)
    seen = _quantiles(segmentation, outputs)

    questions = []
    for j in asked:
        ops, label = {node.op for node in readers[j]}, labels[j]
        is_number = "number" in ops or ops == {"blank"}
        wording = label if label == names[j] else f"{names[j]}: {label}"
        question = Question(j, names[j], wording, is_number)
        if not is_number:
            question = _as_category(question, readers[j])
        elif names[j] in stated:
            question = _as_stated(question, stated.pop(names[j]))
        else:
            guesses = (_as_seen(question, *pair) for pair in seen[j])
            question = next(filter(None, guesses), question)
        questions.append(question)
    if wrong := stated.keys() - {name for j, name in enumerate(names) if j not in asked}:
        numeric = [question.name for question in questions if question.is_number]
        raise ValueError(
            f"valid_answers takes the columns that hold numbers, {listing(numeric) or 'of none'}; "
            f"got {listing(sorted(wrong))}. The answers to a category are those of the fit."
        )
    return questions


def value_at(formula: Expression, position: int, answers: Array | list[Any]) -> Array:
    """Return a formula of one column for an array of numbers, or a list of levels and None."""
    if isinstance(answers, list):
        levels = [answer for answer in answers if answer is not None]
        is_given = np.array([answer is not None for answer in answers])
        column = Column(position, np.where(is_given, is_given.cumsum() - 1, -1), levels, True)
    else:
        column = Column(position, answers)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Levels not seen")  # another step may know them
        return evaluate([formula], {position: column}, len(answers))[:, 0]


def _entry(level: Any) -> Any:
    """Return a level as a cell holds it: a number, or else text."""
    if isinstance(level, bool | np.bool_):
        return str(level).upper()
    return level if isinstance(level, Real) else str(level)


def _other_spellings(level: Any) -> list[Any]:
    """Return what a level may become on its way through a keyboard or a CSV file."""
    key = text.fold(level)
    found: list[Any] = [key, str(level).upper(), unicodedata.normalize("NFD", str(level))]
    if key in ("false", "true"):
        found.append(int(key == "true"))
    elif text.parses(key) and np.isfinite(value := float(key)):
        found += [value, str(value), *{0.0: ["false"], 1.0: ["true"]}.get(value, [])]
    return found


def _as_category(question: Question, readers: list[Expression]) -> Question:
    found = (level for node in readers if node.op != "blank" for level in ex.levels_of(node))
    levels = {_entry(level): level for level in found}
    # OneHotEncoder may have taken empty text for a level.
    blank = next((level for level in levels.values() if not text.fold(level)), None)
    levels = {entry: level for entry, level in levels.items() if text.fold(level)}
    taken, meanings = {text.fold(entry) for entry in levels}, defaultdict(list)
    for level in levels.values():
        for other in dict.fromkeys(_other_spellings(level)):
            meanings[other].append(level)
    others = {
        other: own[0]
        for other, own in meanings.items()
        if len(own) == 1
        and (text.fold(other) not in taken or text.fold(other) == text.fold(own[0]))
    }
    others = {other: level for other, level in others.items() if other not in levels}
    # Ticks and yes/no answers may also be given as digits or booleans, which a list need not show.
    synonyms = {"0", "false"} if {"no", "0", "false"} <= taken else set()
    synonyms |= {"1", "true"} if synonyms and "yes" in taken else set()
    return replace(
        question,
        choices=[entry for entry in levels if entry not in synonyms] or [""],
        is_closed=True,
        spellings={"": blank} | others | dict(reversed(levels.items())),
        is_tick=any(node.op == "blank" and node.value[1] for node in readers),
    )


def _as_stated(question: Question, answers: Any) -> Question:
    if answers is None:
        return question
    choices = list(answers) if np.iterable(answers) else []
    if not choices or not all(isinstance(x, Real) and np.isfinite(float(x)) for x in choices):
        raise ValueError(
            f"valid_answers[{question.name!r}] must be a list of numbers, such as range(1, 8), or "
            f"None for any number; got {answers!r}."
        )
    choices = [int(x) if x == int(x) else float(x) for x in sorted({*choices})]
    return replace(question, choices=choices, is_closed=True)


def _quantiles(
    segmentation: Segmentation, outputs: list[Expression]
) -> dict[int, list[tuple[Expression, Array]]]:
    """Return, by column, the numbers that are made of it alone, with their training quantiles."""
    schema, found = segmentation.training.schema, defaultdict(list)
    if schema.distributions is not None:
        for output, values, levels in zip(
            outputs, schema.distributions.values, schema.levels, strict=True
        ):
            sources = ex.columns_of(output)
            if len(sources) == 1 and levels is None and values[0] < values[-1]:
                found[sources[0]].append((output, values))
    return found


def _as_seen(question: Question, output: Expression, quantiles: Array) -> Question | None:
    """Return the question with the answers that a pipeline's steps turn into `quantiles`.

    A few whole numbers are a rating, unless they thin out at the top, as counts do.
    """
    if (points := _scale_points(question, output, quantiles)) is None:
        usual = _range(question, output, quantiles)
        return usual and replace(question, usual=usual)
    low, high = min(points[0], 1), points[-1]
    choices = list(range(low, high + 1))
    if points[-2] < high - 1:
        return replace(question, choices=choices, usual=(low, high))
    return replace(question, choices=choices, is_closed=True)


def _scale_points(question: Question, output: Expression, quantiles: Array) -> list[int] | None:
    """Return the sorted answers behind the quantiles, if each is one of the `_SCALE_POINTS`."""
    images = value_at(output, question.position, np.append(_SCALE_POINTS, np.nan))
    rounding = 1e-5 * np.ptp(quantiles)  # the steps may have worked in float32
    is_image = np.abs(quantiles[:, None] - images) <= rounding
    hits, is_imputed = is_image[:, :-1], is_image[:, -1]
    is_clear = hits.sum(axis=1) == 1
    if not (is_clear[0] and is_clear[-1] and np.all(is_clear | is_imputed)):
        return None
    return sorted(map(int, _SCALE_POINTS[hits[is_clear].argmax(axis=1)]))


def _range(question: Question, output: Expression, quantiles: Array) -> tuple[float, float] | None:
    """Return round numbers that enclose the answers behind the quantiles, if the steps tell.

    They do if they keep the answers in order, or in reverse order, and do not clip them.
    """
    *every, imputed = value_at(output, question.position, np.append(_ROUND_NUMBERS, np.nan))
    is_kept = np.isfinite(every)
    if np.count_nonzero(is_imputed := np.equal(every, imputed)) > 1:  # as after a logarithm
        is_kept &= ~is_imputed
    answers, images = _ROUND_NUMBERS[is_kept], np.array(every)[is_kept]
    if len(images) and images[0] > images[-1]:
        images, quantiles = -images, -quantiles[::-1]
    rounding = 1e-12 * np.abs(quantiles).max()
    least, most = quantiles[0], quantiles[-1]
    below, above = answers[images <= least + rounding], answers[images >= most - rounding]
    is_clipped = np.isclose(images, [[least], [most]], 0, rounding).sum(axis=1).max() > 1
    if is_clipped or not (len(below) and len(above)) or np.any(np.diff(images) < -rounding):
        return None
    low, high = float(below[-1]), float(above[0])
    return (0.0 if 0 < low < high / 20 else low), high  # an amount that starts near 0 may be 0
