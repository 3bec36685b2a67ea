"""Choose among mixtures of several families and counts.

Real data is no normal mixture, so a criterion such as BIC keeps asking for components that only
follow skew and heaps. A candidate's score therefore adds three things:

- *fit*: its gain in the criterion over one population, as a share of the best gain;
- *agreement*: its mean adjusted Rand index with the candidates. Segments that models of other
  kinds and sizes find too are in the data, and not in the model;
- *clarity*: a reward for each further segment if valleys part them all, and otherwise a charge
  for a small one.
"""

from dataclasses import dataclass

import numpy as np

from sklearn_segment._model.mixture import Fit
from sklearn_segment._selection.agreement import agreements
from sklearn_segment._selection.candidates import Candidate, Judge
from sklearn_segment._selection.valley import CLEARLY_PARTED
from sklearn_segment._typing import Array

# The share of the criterion's charge for further components that is waived. It bills every column
# for each, though most columns tell most segments apart very little.
WAIVED = 1 / 3
# What full agreement is worth, where the best fit is worth 1.
AGREEMENT = 4.0
# What the logarithm of the smallest share is worth where segments are not parted. Where they
# clearly are, the logarithm of their number is worth 1, and in between it is a blend.
SMALLEST = 0.2
# A barely parted count must fit this much better than a smaller parted one, and a clearly parted
# count just better. Chance leaves shallow valleys in segments that are flat on top.
FINER = 0.1
# Overlapping components are segments only if at most this share of what they gain comes from the
# shape of single columns. Otherwise each is just "low on one question".
SINGLE_COLUMNS = 0.4


@dataclass(frozen=True)
class CountTable:
    """The best candidate of each count: its family, figures and score. NaN is not judged.

    `reason` is "parted" if valleys part all of the winner's segments, "overlapping" if they do
    not but the mixture holds, and "cloud" if the rows are one population.
    """

    counts: Array
    families: list[str]
    criterion: Array
    smallest: Array
    separation: Array
    fit: Array
    agreement: Array
    clarity: Array
    reason: str


def _parted(candidate: Candidate) -> float:
    """Return how clearly valleys part all of the candidate's segments, from 0 to 1."""
    return float(np.clip((candidate.separation - 1) / (CLEARLY_PARTED - 1), 0, 1))


def _clarity(candidate: Candidate) -> float:
    parted = _parted(candidate)
    return parted * np.log(candidate.count) + (1 - parted) * SMALLEST * np.log(candidate.smallest)


def score_parts(candidates: list[Candidate], agreement: Array, one_population: float) -> Array:
    """Return the fit, agreement and clarity of the candidates, as three rows that add up."""
    gain = np.array([one_population - c.criterion + WAIVED * c.growth for c in candidates])
    clarity = [_clarity(candidate) for candidate in candidates]
    # Where even the best gain is lost in rounding, all fit alike.
    return np.array([gain / max(abs(gain.max()), 1.0), AGREEMENT * agreement, clarity])


def _winner(candidates: list[Candidate], parts: Array) -> Candidate:
    """Return the highest scorer. Of the parted counts, only the largest that pays can win."""
    scores = parts.sum(axis=0).round(6)
    parted = sorted(
        (i for i, candidate in enumerate(candidates) if candidate.separation >= 1),
        key=lambda i: (candidates[i].count, -scores[i]),
    )
    finest = parted[:1]
    for i in parted:
        is_finer = candidates[i].count > candidates[finest[0]].count
        if is_finer and parts[0, i] - parts[0, finest[0]] > FINER * (1 - _parted(candidates[i])):
            finest = [i]
    scores[[i for i in parted if i not in finest]] = -np.inf
    return candidates[scores.argmax()]


def _best_among(rivals: list[Candidate], one_population: float, weight: Array) -> Candidate:
    labels = [rival.labels for rival in rivals]
    return _winner(rivals, score_parts(rivals, agreements(labels, labels, weight), one_population))


def _reason(winner: Candidate, judge: Judge) -> str:
    if winner.separation >= 1:
        return "parted"
    gain, in_single_columns = judge.gains(winner.fit)
    return "overlapping" if max(in_single_columns, 0) < SINGLE_COLUMNS * gain else "cloud"


def choose(judge: Judge, fits: list[Fit], counts: range) -> tuple[Candidate | None, CountTable]:
    """Return the winner among the `counts`, or None if no fit fills any of them.

    The best of each count is found among that count alone, as if it had been asked for. Rows
    that some count clearly parts are no cloud. One population wins if it may, and the best division
    is no better.
    """
    weight, (single, *every) = judge.rows.weights, judge.candidates([judge.one_population, *fits])
    voters = [c for c in every if c.count in counts and c.count > 1]
    best = {
        count: _best_among([c for c in voters if c.count == count], single.criterion, weight)
        for count in sorted({voter.count for voter in voters})
    }
    winner, reason, parts = None, "cloud", np.full((3, len(counts)), np.nan)
    if finalists := list(best.values()):
        agreement = agreements([c.labels for c in finalists], [c.labels for c in voters], weight)
        found = score_parts(finalists, agreement, single.criterion)
        parts[:, np.subtract(list(best), counts.start)] = found
        winner = _winner(finalists, found)
        reason = _reason(winner, judge)
        clear = np.flatnonzero([c.separation >= CLEARLY_PARTED for c in finalists])
        if reason == "cloud" and len(clear):
            winner, reason = _winner([finalists[i] for i in clear], found[:, clear]), "parted"
    if 1 in counts and (not winner or reason == "cloud" or winner.criterion >= single.criterion):
        winner, reason = single, "cloud"
    return winner, _table(counts, best | {1: single}, every, parts, reason)


def _table(
    counts: range, best: dict[int, Candidate], every: list[Candidate], parts: Array, reason: str
) -> CountTable:
    """Return the table. A count that no candidate fills shows the criterion of its best fit."""
    families, figures = [], np.full((3, len(counts)), np.nan)
    for i, count in enumerate(counts):
        fitted = (c for c in every if len(c.fit.mixture) == count)
        shown = best.get(count) or min(fitted, key=lambda c: c.criterion)
        families.append(str(shown.fit.family))
        figures[0, i] = shown.criterion
        if count in best:
            figures[1:, i] = shown.smallest, shown.separation
    criterion, smallest, separation = figures
    fit, agreement, clarity = parts
    return CountTable(
        np.array(counts), families, criterion, smallest, separation, fit, agreement, clarity, reason
    )
