"""Tables of different shapes to time on."""

import numpy as np
import pandas as pd


def blobs(n, p, k=8, spread=3.0, seed=0):
    """Return rows around k random centres, and each row's centre."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(k, size=n)
    return rng.normal(scale=spread, size=(k, p))[truth] + rng.normal(size=(n, p)), truth


def mixed(n, k=5, seed=0):
    """Return six numeric and four text columns that follow k segments, and the segments."""
    X, truth = blobs(n, 6, k, seed=seed)
    rng, levels = np.random.default_rng(seed + 1), np.array(list("abcde"), dtype=object)
    frame = pd.DataFrame(X).add_prefix("x")
    for j in range(4):
        loyal = rng.random(n) < 0.7
        frame[f"c{j}"] = levels[np.where(loyal, (truth + j) % 5, rng.integers(5, size=n))]
    return frame, truth


def coded(frame):
    """Return z-scores with gaps at the mean, and one-hot codes, for methods that need numbers."""
    numbers = frame.select_dtypes("number")
    scaled = ((numbers - numbers.mean()) / numbers.std().replace(0, 1)).fillna(0)
    others = frame.drop(columns=numbers.columns)
    return np.hstack([scaled, pd.get_dummies(others) if others.shape[1] else others]).astype(float)


def _chain(n, p, rng):
    return np.outer(np.arange(n, dtype=float) ** 2, rng.normal(size=p)) / n


SHAPES = {
    "blobs": lambda n, p, rng: blobs(n, p, seed=rng.integers(2**31))[0],
    "cloud": lambda n, p, rng: rng.normal(size=(n, p)),
    "survey": lambda n, p, rng: rng.integers(1, 6, (n, p)).astype(float),
    "duplicates": lambda n, p, rng: rng.normal(size=(200, p))[rng.zipf(1.3, n) % 200],
    "chain": _chain,
    "spend": lambda n, p, rng: rng.lognormal(rng.normal(size=(n, 1)), 1, (n, p)).round(2),
}
