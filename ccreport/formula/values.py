"""What an expression can evaluate to. Plain numbers are a float array, and fixed text is a str."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.data.rows import level_counts
from ccreport.formula.syntax import number_text


class Logical(NamedTuple):
    """1 for TRUE, 0 for FALSE and NaN for R's NA, which ifelse() or '&' may yet discard."""

    values: Floats


class Factor(NamedTuple):
    """Each row's position among the levels, or -1 for R's NA."""

    codes: Ints
    levels: tuple[str, ...]

    def recoded(self, levels: Iterable[str], old_names: Iterable[str] | None = None) -> "Factor":
        """The same rows under other levels. `old_names` first renames the present ones."""
        position = {level: index for index, level in enumerate(levels)}
        names = self.levels if old_names is None else old_names
        lookup = np.array([*(position.get(name, -1) for name in names), -1], dtype=np.intp)
        return Factor(lookup[self.codes], tuple(position))

    def used_levels(self) -> tuple[str, ...]:
        counts = level_counts(self.codes, len(self.levels))
        return tuple(self.levels[index] for index in np.flatnonzero(counts))


class Basis(NamedTuple):
    """Several numeric columns, each computed only when it is asked for."""

    width: int
    column: Callable[[int], Floats]


Value = Floats | Logical | Factor | Basis | str

LOGICAL_LEVELS = ("FALSE", "TRUE")


def level_text(value: bool | float | str) -> str:
    """A value as the name of a level, to R's 15 digits.

    >>> [level_text(x) for x in (2.0, 0.1 + 0.2, True, "a")]
    ['2', '0.3', 'TRUE', 'a']
    """
    if isinstance(value, bool):
        return LOGICAL_LEVELS[value]
    if isinstance(value, str):
        return value
    rounded = float(f"{value + 0.0:.15g}")
    # R reads a column of whole numbers as integers, which it never prints as 1e+05.
    return f"{rounded:.0f}" if rounded.is_integer() and abs(rounded) < 2**31 else number_text(rounded)


def as_factor(value: Floats | Logical | Factor) -> Factor:
    if isinstance(value, Factor):
        return value
    if isinstance(value, Logical):
        return Factor(np.nan_to_num(value.values, nan=-1).astype(np.intp), LOGICAL_LEVELS)
    distinct = np.unique(value[np.isfinite(value)])
    names = tuple(map(level_text, distinct.tolist()))
    codes = np.where(np.isfinite(value), np.searchsorted(distinct, value), -1)
    return Factor(codes, names).recoded(dict.fromkeys(names))
