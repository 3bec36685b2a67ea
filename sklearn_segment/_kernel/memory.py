"""Refuse an array that cannot fit, before any work is spent on it."""

import math
import os
from contextlib import suppress

import numpy as np

from sklearn_segment._typing import Array


class TooLargeError(MemoryError, ValueError):
    """The input needs more memory than this process can have."""


def _physical_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def allocate(shape: tuple[int, ...], purpose: str, alternative: str) -> Array:
    """Return an empty float64 array, or raise an error with its size and the `alternative`."""
    n_bytes = 8 * math.prod(shape)
    # POSIX systems grant more than they have and end the process later.
    if os.name != "posix" or n_bytes <= 0.8 * _physical_bytes():
        with suppress(MemoryError):
            return np.empty(shape)
    raise TooLargeError(
        f"{purpose} needs a {' x '.join(f'{n:,}' for n in shape)} matrix of "
        f"{n_bytes / 2**30:,.1f} GiB, which does not fit in memory. {alternative}"
    )
