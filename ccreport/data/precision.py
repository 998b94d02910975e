"""Numbers stored in single precision get the value that was written down."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccreport.arrays import Floats, row_blocks

_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # All exact in double precision.


def as_written(values: NDArray[Any]) -> Floats:
    """The double nearest to the shortest decimal that stands for each value, as a CSV would give it.

    A single-precision 0.35 is 0.3499999940..., which would fall on the wrong side of a cut-off of 0.35.

    >>> as_written(np.array([0.35, np.nan], dtype=np.float32)).tolist()
    [0.35, nan]
    """
    if values.dtype != np.float32:
        return _through_text(values)
    found = values.astype(np.float64)
    for rows in row_blocks(len(values), 1):
        _shorten(found[rows])
    return found


def was_single(values: Floats) -> bool:
    """Whether these doubles were widened from single precision, as R does with a Stata float.

    >>> was_single(np.array([np.float32(0.35), 0.5], dtype=float)), was_single(np.array([0.35, 0.5]))
    (True, False)
    """
    for part in (values[:100], values):  # The first few settle nearly every column.
        with np.errstate(over="ignore", invalid="ignore"):
            single = part.astype(np.float32)
        if not np.array_equal(single, part, equal_nan=True):
            return False
    # Halves and quarters are exact in any precision. A rounded decimal uses the last bits.
    fractions = single[np.trunc(np.abs(single)) < np.abs(single)]
    return bool((fractions.view(np.uint32) & 0xFF).any())


def _shorten(values: Floats) -> None:
    """Round each, in place, to the fewest digits that keep its single-precision value."""
    size = np.abs(values)
    # Whole numbers stay, since they may be counts or codes, and single precision has no fraction past 2^23.
    fractional = np.trunc(size) < size
    if (tiny := fractional & (size < 1e-13)).any():
        values[tiny] = _through_text(values[tiny].astype(np.float32))
    left = np.flatnonzero(fractional & ~tiny)
    exponents = np.floor(np.log10(size[left])).astype(np.intp)
    for digits in (6, 7, 8, 9):  # Six find any shorter decimal too, and nine always suffice.
        exact, scale = values[left], _POWERS_OF_TEN[np.maximum(digits - 1 - exponents, 0)]
        rounded = np.rint(exact * scale) / scale
        fits = rounded.astype(np.float32) == exact
        values[left] = np.where(fits, rounded, exact)
        unsettled = np.flatnonzero(~fits)
        left, exponents = left[unsettled], exponents[unsettled]


def _through_text(values: NDArray[Any]) -> Floats:
    distinct, positions = np.unique(values, return_inverse=True)
    return distinct.astype(str).astype(np.float64)[positions]
