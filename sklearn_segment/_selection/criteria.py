"""Information criteria."""

import numpy as np

INFORMATION_CRITERIA = ("bic", "aic")


def penalty(criterion: str, n_cases: float) -> float:
    """Return what a parameter adds to minus twice the log-likelihood."""
    return float(np.log(n_cases)) if criterion == "bic" else 2.0
