"""The most likely covariance matrices of each family, given those of a sample.

Functions take stacks of matrices, with any leading axes.
"""

from dataclasses import dataclass

import numpy as np

from sklearn_segment._typing import Array


def diagonal_of(matrices: Array) -> Array:
    """Return a writable view of the diagonals."""
    return np.einsum("...ii->...i", matrices)


def floored(sample: Array, floor: Array) -> Array:
    """Return the most likely covariances that exceed the diagonal `floor` in every direction."""
    above = sample.copy()
    diagonal_of(above)[...] -= floor
    try:
        np.linalg.cholesky(above)
    except np.linalg.LinAlgError:
        unit = np.sqrt(np.outer(floor, floor))
        variances, axes = np.linalg.eigh(sample / unit)
        return (axes * np.maximum(variances, 1)[..., None, :]) @ axes.mT * unit
    return sample


@dataclass(frozen=True)
class Factors:
    """Covariances of the form ``loadings @ loadings.T + diag(unique)``."""

    loadings: Array
    unique: Array

    @classmethod
    def principal(cls, sample: Array, floor: Array, n_factors: int) -> "Factors":
        """Return a first guess from the principal axes of the correlations."""
        variance, n_factors = np.maximum(diagonal_of(sample), floor), min(n_factors, len(floor) - 1)
        deviation = np.sqrt(variance)[..., None]
        roots, axes = np.linalg.eigh(sample / deviation / deviation.mT)
        rest = roots[..., :-n_factors].mean(axis=-1, keepdims=True)
        lengths = np.sqrt(np.maximum(roots[..., -n_factors:] - rest, 0))
        loadings = deviation * axes[..., -n_factors:] * lengths[..., None, :]
        return cls(loadings, np.maximum(variance - np.vecdot(loadings, loadings), floor))

    def __getitem__(self, index: Array) -> "Factors":
        return Factors(self.loadings[index], self.unique[index])

    def _core(self) -> tuple[Array, Array]:
        """Return the loadings over the unique variances, and the factors' posterior precision."""
        weighted = self.loadings / self.unique[..., None]
        core = self.loadings.mT @ weighted
        diagonal_of(core)[...] += 1
        return weighted, core

    def improved(self, sample: Array, floor: Array) -> "Factors":
        """Return factors under which `sample` is more likely.

        This is Rubin and Thayer's EM step, with the factors' own covariance set free and then
        folded into the loadings, which converges faster (Liu, Rubin and Wu, 1998).
        """
        weighted, core = self._core()
        doubt = np.linalg.inv(core)
        scoring = weighted @ doubt
        cross = sample @ scoring
        loadings = cross @ np.linalg.inv(np.linalg.cholesky(doubt + scoring.mT @ cross)).mT
        unique = diagonal_of(sample) - np.vecdot(loadings, loadings)
        return Factors(loadings, np.maximum(unique, floor))

    def inverse(self) -> tuple[Array, Array]:
        """Return the precision matrices, and the log-determinants of the covariances."""
        weighted, core = self._core()
        precision = -weighted @ np.linalg.inv(core) @ weighted.mT
        diagonal_of(precision)[...] += 1 / self.unique
        return precision, np.log(self.unique).sum(axis=-1) + np.linalg.slogdet(core)[1]
