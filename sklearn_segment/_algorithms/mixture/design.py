"""Rows as a design matrix, on which the E-step of many mixtures is two matrix products.

The log density of a component is linear in a row's *terms*: 1, an indicator for each level, the
numbers, and their squares or products. So a mixture is a coefficient for each term and component,
and all that EM needs of the rows is each component's sum of each term. Both are laid out alike,
with a flat row for each mixture.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from sklearn_segment._kernel.gaps import integrate_gaps
from sklearn_segment._kernel.rows import Rows, with_indicators
from sklearn_segment._model.mixture import Family
from sklearn_segment._typing import Array

_LEAST_LOG = -50.0  # smaller memberships would become denormal numbers, which are slow


class Terms(NamedTuple):
    """Views of the coefficients or sums of several mixtures, each (n_mixtures, n_components, ...).

    `present` counts the cells of each number, and is empty where `one` serves for all. `second`
    holds the squares or products, for one component only if the covariance is shared.
    """

    one: Array
    levels: Array
    first: Array
    present: Array
    second: Array


@dataclass(frozen=True)
class Layout:
    """The terms of mixtures of one family with at most `n_components`."""

    family: Family
    n_components: int
    n_numbers: int
    n_levels: tuple[int, ...]
    has_gaps: bool

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        """The two columns of each square or product."""
        each = np.arange(self.n_numbers)
        return (each, each) if self.family.is_diagonal else np.triu_indices(self.n_numbers)

    @cached_property
    def pair_of(self) -> Array:
        """The place among `pairs` of each cell of a full matrix."""
        places = np.empty((self.n_numbers, self.n_numbers), np.intp)
        places[self.pairs] = places[self.pairs[::-1]] = np.arange(len(self.pairs[0]))
        return places

    @cached_property
    def halves(self) -> Array:
        """What turns the cells of a precision matrix into the coefficients of `pairs`."""
        return np.where(np.equal(*self.pairs), -0.5, -1.0)

    @cached_property
    def _ends(self) -> list[int]:
        counted = self.n_numbers if self.has_gaps and self.family.is_diagonal else 0
        separate = 0 if self.family.shared else len(self.pairs[0])
        return np.cumsum([1, sum(self.n_levels), self.n_numbers, counted, separate]).tolist()

    @property
    def n_terms(self) -> int:
        """The terms that each component has of its own."""
        return self._ends[-1]

    @property
    def integrates_gaps(self) -> bool:
        """Whether missing cells must be inferred from the others, and cannot just be left out."""
        return self.has_gaps and not self.family.is_diagonal

    def zeros(self, n_mixtures: int) -> Array:
        """Return blank coefficients or sums."""
        common = len(self.pairs[0]) if self.family.shared else 0
        return np.zeros((n_mixtures, self.n_components * self.n_terms + common))

    def own(self, flat: Array) -> Array:
        """Return a view of the terms that each component has of its own."""
        shape = len(flat), self.n_components, self.n_terms
        return flat[:, : shape[1] * shape[2]].reshape(shape)

    def terms(self, flat: Array) -> Terms:
        """Return views of each kind of term."""
        own, (a, b, c, d, e) = self.own(flat), self._ends
        second = flat[:, None, self.n_components * e :] if self.family.shared else own[..., d:]
        return Terms(own[..., :a], own[..., a:b], own[..., b:c], own[..., c:d], second)


class Design:
    """The terms of one block of scaled rows, whose weights count cases."""

    def __init__(self, rows: Rows, layout: Layout) -> None:
        self.rows, self.layout, self.weight = rows, layout, rows.weights
        Z = np.ascontiguousarray(rows.numbers.T)
        Z = np.nan_to_num(Z) if layout.has_gaps else Z
        parts = [np.ones((1, len(rows))), with_indicators(rows.categories()).T, Z]
        if layout.has_gaps and layout.family.is_diagonal:
            parts.append(~np.isnan(rows.numbers.T))
        if not layout.family.shared:
            parts.append(Z[layout.pairs[0]] * Z[layout.pairs[1]])
            self.common = np.empty(0)
        elif layout.family.is_diagonal:
            self.common = np.square(Z) @ self.weight
        else:
            self.common = ((Z * self.weight) @ Z.T)[layout.pairs]
        self.matrix = np.ascontiguousarray(np.concatenate(parts))

    @cached_property
    def _single(self) -> Array:
        return self.matrix.astype(np.float32)

    def sums(self, member: Array, counts: Array) -> Array:
        """Return the sums of mixtures with `counts` components, given weighted memberships."""
        sums = self.layout.zeros(len(counts))
        matrix = self._single if member.dtype == np.float32 else self.matrix
        self.layout.own(sums)[self._in_use(counts)] = member.dot(matrix.T)
        sums[:, sums.shape[1] - len(self.common) :] = self.common
        return sums

    def _in_use(self, counts: Array) -> Array:
        return np.arange(self.layout.n_components) < counts[:, None]

    def expect(self, coefficients: Array, counts: Array, rough: bool) -> tuple[Array, Array]:
        """Return the sums and the log-likelihood of each mixture; in float32, if `rough`."""
        if self.layout.integrates_gaps:
            parts = map(self._expect_with_gaps, coefficients[:, None], counts[:, None])
            sums, log_likelihood = map(np.concatenate, zip(*parts, strict=True))
            return sums, log_likelihood
        member = self._scores(coefficients, counts, self._single if rough else self.matrix)
        log_likelihood = self._normalise(member, coefficients, counts)
        return self.sums(member, counts), log_likelihood

    def _scores(self, coefficients: Array, counts: Array, matrix: Array) -> Array:
        """Return each component's log density, less the terms that all of a mixture's share."""
        return self.layout.own(coefficients)[self._in_use(counts)].astype(matrix.dtype).dot(matrix)

    def _normalise(self, scores: Array, coefficients: Array, counts: Array) -> Array:
        """Turn scores into weighted memberships, in place, and return the log-likelihoods."""
        top, total = np.empty((2, len(counts), scores.shape[1]), scores.dtype)
        runs, mixture, component = [], 0, 0
        for count, alike in groupby(counts.tolist()):
            n = len(list(alike))
            stack = scores[component : component + n * count].reshape(n, count, -1)
            runs.append((stack, slice(mixture, mixture + n)))
            mixture, component = mixture + n, component + n * count
        for stack, run in runs:
            stack -= stack.max(axis=1, out=top[run])[:, None]
        np.exp(scores.clip(_LEAST_LOG, 0, out=scores), out=scores)
        weight = self.weight.astype(scores.dtype)
        for stack, run in runs:
            stack *= (weight / stack.sum(axis=1, out=total[run]))[:, None]
        top += np.log(total, out=total)
        shared = coefficients[:, coefficients.shape[1] - len(self.common) :] @ self.common
        return top @ self.weight + shared

    def _expect_with_gaps(self, coefficients: Array, counts: Array) -> tuple[Array, Array]:
        """The E-step of one mixture, in which missing cells take their expected values."""
        layout, k, Z = self.layout, counts[0], self.rows.numbers
        given = layout.terms(coefficients)
        precision = (given.second[0, :k] / layout.halves)[:, layout.pair_of]
        all_gaps = list(integrate_gaps(Z, given.first[0, :k], precision))
        member = self._scores(coefficients, counts, self.matrix)
        for gaps in all_gaps:
            member[:, gaps.rows] += gaps.log_integral
        log_likelihood = self._normalise(member, coefficients, counts)
        sums, p = self.sums(member, counts), layout.n_numbers
        found, products = layout.terms(sums), np.zeros((k, p, p))
        for gaps in all_gaps:
            weight = member[:, gaps.rows, None]
            filling = np.zeros((k, len(gaps.rows), p))
            np.put_along_axis(filling, gaps.columns[None], gaps.mean, axis=2)
            weighted = weight * filling
            found.first[0, :k] += weighted.sum(axis=1)
            half = weighted.mT @ (np.nan_to_num(Z[gaps.rows]) + filling / 2)
            products += half + half.mT
            if layout.family.shared:
                weight = weight.sum(axis=0, keepdims=True)
            cells = (p * gaps.columns[:, :, None] + gaps.columns[:, None]).ravel()
            for total, doubt in zip(products, weight[..., None] * gaps.covariance, strict=False):
                total += np.bincount(cells, doubt.ravel(), p * p).reshape(p, p)
        products = products.sum(axis=0, keepdims=True) if layout.family.shared else products
        found.second[0, :k] += products[:, *layout.pairs]
        return sums, log_likelihood
