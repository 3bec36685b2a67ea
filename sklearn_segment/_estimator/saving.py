"""The saved form of an estimator: a format number, flat arrays and plain containers.

Summaries are written as tagged dictionaries, so a file names none of our private classes and
its format number is read before anything else can go wrong. To change what is stored, raise
`FORMAT` and add a step to `migrations`.
"""

from dataclasses import fields
from typing import Any

from sklearn_segment._algorithms.choice import Choice
from sklearn_segment._algorithms.mixture.latent_classes import ClassTable, Posteriors
from sklearn_segment._algorithms.statistics import TestResult
from sklearn_segment._algorithms.stepwise import Step
from sklearn_segment._algorithms.twostep.cf_tree import CFTree
from sklearn_segment._algorithms.twostep.preclusters import PreClusters
from sklearn_segment._algorithms.twostep.spss import AutoTable, MergedClusters
from sklearn_segment._estimator.migrations import STEPS, TAG
from sklearn_segment._input.mixed import Levels, Schema
from sklearn_segment._input.weights import WeightTotals
from sklearn_segment._kernel.metric import Metric
from sklearn_segment._kernel.moments import Moments
from sklearn_segment._kernel.rows import Rows
from sklearn_segment._kernel.scatter import Scatter
from sklearn_segment._model.mixture import Mixture
from sklearn_segment._model.mixture_rule import MixtureRule, OneFactor
from sklearn_segment._model.scaling import Scaling
from sklearn_segment._model.space import Category, Flags, Space
from sklearn_segment._selection.mixtures import CountTable
from sklearn_segment._version import __version__

FORMAT = 2

_SUMMARIES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(Choice, Levels, Metric, Moments, Scatter, Schema, Step, TestResult, WeightTotals),
        *(AutoTable, CFTree, MergedClusters, Mixture, MixtureRule, PreClusters, Scaling),
        *(Category, ClassTable, CountTable, Flags, OneFactor, Posteriors, Rows, Space),
    )
}


def _flatten(value: Any) -> Any:
    if type(value) is list:
        return [_flatten(item) for item in value]
    if type(value) in _SUMMARIES.values():
        items = {field.name: _flatten(getattr(value, field.name)) for field in fields(value)}
        return {TAG: type(value).__name__, **items}
    return value


def _rebuild(value: Any) -> Any:
    if type(value) is list:
        return [_rebuild(item) for item in value]
    if type(value) is dict and TAG in value:
        items = {name: _rebuild(item) for name, item in value.items() if name != TAG}
        return _SUMMARIES[value[TAG]](**items)
    return value


def store(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return the state to pickle."""
    state = {name: _flatten(value) for name, value in attributes.items()}
    return {"_format": FORMAT, "_saved_by": __version__, **state}


def restore(state: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes held in a pickled state."""
    state = dict(state)
    number, version = state.pop("_format"), state.pop("_saved_by")
    if number > FORMAT:
        raise ValueError(
            f"This model was saved in format {number} by sklearn_segment {version}, but this "
            f"release ({__version__}) reads formats up to {FORMAT}. Upgrade sklearn_segment."
        )
    for earlier in range(number, FORMAT):
        state = STEPS[earlier](state)
    return {name: _rebuild(value) for name, value in state.items()}
