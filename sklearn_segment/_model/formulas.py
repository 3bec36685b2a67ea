"""All that a segmentation says of one row, as the expressions that exporters print."""

from typing import Any, NamedTuple

from sklearn_segment._input.numeric import LARGEST
from sklearn_segment._model import expression as ex
from sklearn_segment._model.expression import Expression
from sklearn_segment._model.rule import Scoring
from sklearn_segment._typing import Array

_LEAST_EXPONENT = -700.0  # a little lower, EXP underflows, which is an error in PostgreSQL


class Formulas(NamedTuple):
    """Formulas that share their parts. They hold for a row that meets the `requirements`.

    Attributes
    ----------
    number : Expression
        The segment's position from 0 on, or -1 for none. Missing if the rule cannot score the row.
    label, name : Expression
        What `predict` and `predict_names` give. They are missing if `number` is.
    probabilities : list of Expression
        For each segment, or empty if the model has none. They mean nothing if `number` is missing.
    probability : Expression or None
        That of the row's own segment, and missing if it has none.
    requirements : dict
        The conditions that a pipeline's steps put on a row, and what is wrong with the columns
        that one reads if it fails.
    lacks_skips : bool
        As in `Scoring`.
    """

    number: Expression
    label: Expression
    name: Expression
    probabilities: list[Expression]
    probability: Expression | None
    requirements: dict[Expression, str]
    lacks_skips: bool

    @classmethod
    def of(
        cls,
        scoring: Scoring,
        requirements: dict[Expression, str],
        segment_of: Array,
        labels: list[Any],
        names: list[str],
    ) -> "Formulas":
        """Turn a rule's `Scoring` into that of the segments which `segment_of` makes of its own."""
        numbers = dict(enumerate(segment_of.tolist())) | {-1: -1}
        scoring = _renumbered(scoring, numbers)
        number = ex.named("segment", ex.relabelled(scoring.segment, numbers))
        label = ex.relabelled(number, dict(enumerate(labels)) | _unassigned(labels))
        name = ex.relabelled(number, dict(enumerate(names)))
        if not scoring.scores:
            return cls(number, label, name, [], None, requirements, scoring.lacks_skips)
        top = ex.named("top_score", ex.greatest(list(scoring.scores.values())))
        odds = {
            i: ex.named(
                f"odds_{numbers[i]}", ex.call("exp", ex.greatest([score - top, _LEAST_EXPONENT]))
            )
            for i, score in scoring.scores.items()
        }
        whole = ex.named("all_odds", ex.total(odds.values()))
        probabilities = [
            ex.total(own for i, own in odds.items() if numbers[i] == segment) / whole
            for segment in range(len(labels))
        ]
        if len(numbers) - 1 == len(labels):  # none are merged, so the winner's odds are 1
            own = ex.case((number >= 0, 1.0 / ex.total(x.args[0] for x in odds.values())))
        else:
            own = ex.case(*((number.equals(i), p) for i, p in enumerate(probabilities)))
        return cls(number, label, name, probabilities, own, requirements, scoring.lacks_skips)


def _renumbered(scoring: Scoring, numbers: dict[int, int]) -> Scoring:
    """Name each score after the segment that users know, not after the rule's own."""
    stems = "score", "distance"
    names = {f"{stem}_{own}": f"{stem}_{new}" for own, new in numbers.items() for stem in stems}

    def rename(old: Expression, new: Expression) -> Expression:
        is_score = new.op == "named" and new.value in names
        return ex.named(names[new.value], *new.args) if is_score else new

    own = scoring.scores or {}
    segment, *scores = ex.rewritten([scoring.segment, *own.values()], rename)
    return scoring._replace(segment=segment, scores=dict(zip(own, scores, strict=True)))


def within_range(x: Expression, requirements: dict[Expression, str]) -> Expression:
    """Require that a step's result is not too large for an estimator, and keep it from the rule."""
    if not any(node.op in ("exp", "expm1", "power") for node in ex.in_order(x)):
        return x
    requirements[ex.call("not", abs(x) > LARGEST)] = "becomes too large in the pipeline."
    return ex.case((abs(x) <= LARGEST, x))


def _unassigned(labels: list[Any]) -> dict[int, int]:
    """Return the label of no segment. A column of text or booleans cannot hold -1."""
    return {-1: -1} if all(type(label) in (int, float) for label in labels) else {}
