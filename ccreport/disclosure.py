"""Disclosure control: how few people a shared number may describe, and how values are rounded for it."""

import sys
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from ccreport.arrays import Bools, Floats, Ints

FEWEST_SHOWN = 5
"""A result describes no group of fewer people, which would be their own data."""


def is_few(people: float) -> bool:
    return 0 < people < FEWEST_SHOWN


def rounded(value: float) -> float:
    """To three significant digits. In full, one person's risk would give their predictors."""
    return float(f"{value:.3g}")


def all_rounded(values: Floats) -> Floats:
    return np.array([rounded(value) for value in values.tolist()])


def rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """A range widened to round limits, each by under a tenth of its width. Neither moves to or past 0.

    >>> rounded_outwards(17.1, 37.2), rounded_outwards(0.13, 412.0), rounded_outwards(0.0, 1.0)
    ((16.0, 38.0), (0.1, 420.0), (0.0, 1.0))
    """
    if low == high:
        return low, high
    ends = Decimal(str(low)), Decimal(str(high))
    tenth = (ends[1] - ends[0]) / 10
    step = max(step for digit in (1, 2, 5) if (step := Decimal(digit).scaleb(tenth.adjusted())) <= tenth)

    def moved(end: Decimal, direction: str) -> float:
        unit = min(step, Decimal(1).scaleb(end.adjusted())) if abs(end) < step else step
        limit = float((end / unit).to_integral_value(direction) * unit)
        return min(max(limit, -sys.float_info.max), sys.float_info.max)

    return moved(ends[0], ROUND_FLOOR), moved(ends[1], ROUND_CEILING)


def showable(people: Floats | Ints, wanted: Bools | None = None) -> Bools:
    """Which levels of one column may be shown beside their total, by complementary suppression.

    >>> showable(np.array([40, 1, 30])).tolist(), showable(np.array([40, 3, 4])).tolist()
    ([True, False, False], [True, False, False])
    """
    shown: Bools = (people >= FEWEST_SHOWN) | (people == 0)
    if wanted is not None:
        shown &= wanted
    if is_few(people[~shown].sum()):
        others = np.flatnonzero(shown & (people > 0))
        shown[others[np.argsort(people[others], kind="stable")[:1]]] = False
    return shown


def showable_together(columns: Sequence[Ints], people: Floats | Ints, wanted: Sequence[Bools]) -> list[Bools]:
    """As `showable`, for several columns. These give the levels of each cell of their cross-table.

    Notes
    -----
    If sums and differences of the levels shown isolate m people, one of them has a leverage of at least
    1 / m on the levels' indicators. So levels are admitted, the largest first, while none is that high.
    """
    sizes = [np.bincount(codes, people, len(each)) for codes, each in zip(columns, wanted, strict=True)]
    shown = [showable(size, each) for size, each in zip(sizes, wanted, strict=True)]
    if len(columns) == 1 or not (people[people > 0] < FEWEST_SHOWN).any():
        return shown
    starts = np.cumsum([0, *map(len, sizes)])
    levels = (np.array(columns) + starts[:-1, None])[:, people > 0]
    people, size, admitted = people[people > 0], np.concatenate(sizes), np.concatenate(shown)
    # Gram-Schmidt, with each orthonormal direction kept as its loadings on the levels.
    basis = [(np.arange(len(size)) < starts[1]) / np.sqrt(people.sum())]
    leverage = np.full(len(people), 1 / people.sum())
    for level in np.argsort(-size, kind="stable"):
        if not admitted[level]:
            continue
        inside = (levels == level).any(axis=0)
        overlaps = np.bincount(levels[:, inside].ravel(), np.tile(people[inside], len(levels)), len(size))
        known = np.array(basis)
        loadings = (np.arange(len(size)) == level) - (known @ overlaps) @ known
        squares = np.square(loadings[levels].sum(axis=0))
        if (length := squares @ people) < 1e-6:
            continue
        admitted[level] = (leverage + squares / length).max() < 1 / (FEWEST_SHOWN - 1) - 1e-9
        if admitted[level]:
            leverage += squares / length
            basis.append(loadings / np.sqrt(length))
    return np.split(admitted, starts[1:-1])
