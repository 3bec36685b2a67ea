"""Bring the saved state of an estimator from one format to the next.

States are as `saving` writes them: summaries are dictionaries with their kind under `TAG`.
"""

from typing import Any

import numpy as np

TAG = "__summary__"

State = dict[str, Any]

_FORMAT_1_UNIT_VARIANCE = 0.01  # its log densities were measured against a normal this narrow


def _mixture_rule(old: State, n_levels: tuple[int, ...]) -> State:
    """Return a rule with the same scores.

    Format 1 had variances for each segment, and perhaps one precision matrix for complete rows,
    whose scores left out the normal's constant.
    """
    mixture, p = old["mixture"], len(old["scaling"]["columns"])
    log_unit = 0.5 * np.log(2 * np.pi * _FORMAT_1_UNIT_VARIANCE)
    complete = independent = {
        TAG: "Mixture",
        **{name: mixture[name] for name in ("log_share", "means", "log_levels")},
        "covariance": mixture["variances"],
    }
    for_gaps = None
    if (precision := mixture["precision"]) is not None:
        constant = 0.5 * (p * np.log(2 * np.pi) - np.linalg.slogdet(precision)[1]) - p * log_unit
        complete = independent | {
            "log_share": mixture["log_share"] + constant,
            "covariance": np.linalg.inv(precision)[None],
        }
        for_gaps = {TAG: "OneFactor", "independent": independent, "loadings": 0 * mixture["means"]}
    space = {
        TAG: "Space",
        "scaling": old["scaling"],
        "flags": {TAG: "Flags", "columns": np.empty(0, np.intp), "middle": np.empty(0)},
        "categories": [
            {TAG: "Category", "sources": [j], "lookups": [np.arange(count)]}
            for j, count in enumerate(n_levels)
        ],
    }
    return {
        TAG: "MixtureRule",
        "space": space,
        "mixture": complete,
        "for_gaps": for_gaps,
        "log_unit": np.full(p, log_unit),
        "with_cutoff": old["with_cutoff"],
    }


def _count_table(criterion: Any) -> State:
    """Return a table of counts that holds the criterion alone."""
    blank = np.full(len(criterion), np.nan)
    return {
        TAG: "CountTable",
        "counts": np.arange(1, len(criterion) + 1),
        "families": [""] * len(criterion),
        "criterion": criterion,
        **dict.fromkeys(("smallest", "separation", "fit", "agreement", "clarity"), blank),
        "reason": "",
    }


def _from_1(state: State) -> State:
    state = dict(state)
    if "_pre" in state:
        pre = state["_pre"]
        state["_pre"] = pre | {"scales": [np.empty(0)] * len(pre["low"])}
        if state["_rule"][TAG] == "MixtureRule":
            state["_rule"] = _mixture_rule(state["_rule"], pre["n_levels"])
            state["_auto_table"] = _count_table(state["_auto_table"]["criterion"])
    if "tol" in state and "linkage" in state:  # the two-stage method, which had a single start
        state |= {"n_init": 1, "_restarted": False}
    if (choice := state.get("_choice")) and choice["criterion"] == "separation":
        is_natural = bool(np.any(choice["values"] >= 1))
        state |= {
            "is_natural_": is_natural,
            "_groups_apart": choice["n_clusters"] if is_natural else 1,
        }
    return state


STEPS = {1: _from_1}
"""For each earlier format, what turns its states into those of the next."""
