"""Array types, and how large arrays are worked through: in blocks that fit in cache, on one thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import ThreadpoolController

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

SAME_SCORE = 1e-10
"""Computed log-odds this close are tied: equal sums taken in a different order differ in the last digits."""
_BLOCK_VALUES = 100_000


def as_float(number: Any) -> float:
    """An integer too large for a float is infinite, as the same number in decimals would be.

    >>> as_float(-10**400)
    -inf
    """
    try:
        return float(number)
    except OverflowError:
        return np.inf if number > 0 else -np.inf


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    size = max(_BLOCK_VALUES // max(columns, 6), 4096)
    return (slice(first, min(first + size, rows)) for first in range(0, rows, size))


def elementwise(function: Callable[[Any], Floats]) -> Callable[[ArrayLike], Floats]:
    """Take a long vector through the function a block at a time, so that its steps need no fresh memory."""

    @wraps(function)
    def in_blocks(values: ArrayLike) -> Floats:
        if not isinstance(values, np.ndarray) or values.ndim != 1 or len(values) <= _BLOCK_VALUES:
            return function(values)
        found = np.empty(len(values))
        for rows in row_blocks(len(values), 1):
            found[rows] = function(values[rows])
        return found

    return in_blocks


def extent(values: NDArray[np.number]) -> tuple[float, float]:
    """The least and the greatest value, from one reading of memory. Both are NaN if any value is."""
    blocks = [values[first : first + _BLOCK_VALUES] for first in range(0, len(values), _BLOCK_VALUES)]
    lows, highs = np.array([(block.min(), block.max()) for block in blocks]).T
    return float(lows.min()), float(highs.max())


def snap_ties(rising: Floats) -> Floats:
    """Sorted log-odds, with each run that differs only by rounding set to its first value."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(rising)
    if not ((steps < SAME_SCORE) & (steps > 0)).any():
        return rising
    starts = np.append(True, ~(steps < SAME_SCORE))
    snapped: Floats = rising[starts][starts.cumsum() - 1]
    return snapped


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS to one thread.

    A block's products are too small to share, waiting threads spin for many times the work when the machine
    is busy, and a result's last digits must not depend on the number of cores.
    """
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def side_by_side(left: Floats, right: Floats) -> Floats:
    """The columns of both, stored by column. `np.hstack` can transpose them, at several times the cost."""
    both = np.empty((len(left), left.shape[1] + right.shape[1]), order="F")
    both[:, : left.shape[1]], both[:, left.shape[1] :] = left, right
    return both
