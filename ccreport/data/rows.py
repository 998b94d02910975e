"""Which rows are used, and why the others are left out."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ccreport.arrays import Bools, Floats, Ints
from ccreport.errors import InputError
from ccreport.notes import Code, Note


@dataclass(frozen=True)
class Dropped:
    reason: Note
    rows: int
    cases: int
    controls: int


def refuse_rows(bad: Bools, values: Floats, name: str, must: str, advice: str = "") -> None:
    """Refuse a column in which any row is `bad`, naming the first."""
    if bad.any():
        first = int(bad.argmax())
        value = "empty" if np.isnan(values[first]) else f"value {values[first]:g}"
        raise InputError(
            f"Column {name!r} must hold {must}, but {bad.sum():,} of {len(bad):,} rows do not "
            f"(first: row {first + 1}, {value}). {advice}".rstrip()
        )


def gaps(
    frame: pd.DataFrame,
    names: Iterable[str],
    complete: Container[str] = (),
    term_of: Callable[[str], str] = str,
) -> dict[Note, Bools]:
    """The rows with no value, by reason, for each term whose columns have any."""
    found: dict[Note, Bools] = {}
    for name in dict.fromkeys(names):
        if name not in complete and (missing := frame[name].isna().to_numpy()).any():
            reason = Code.MISSING.of(term_of(name))
            found[reason] = missing | found.get(reason, False)
    return found


def account(outcome: Floats, reasons: dict[Note, Bools]) -> tuple[Bools, list[Dropped]]:
    """The rows to keep, and the others counted under the first reason that applies."""
    keep = np.ones(len(outcome), dtype=bool)
    dropped = []
    for reason, applies in reasons.items():
        lost = outcome[applies & keep]
        if len(lost):
            dropped.append(Dropped(reason, len(lost), int((lost == 1).sum()), int((lost == 0).sum())))
            keep &= ~applies
    return keep, dropped


def level_label(value: object) -> str:
    """A value as the name of a level, the way R writes it.

    >>> [level_label(value) for value in (2.0, 0.25, -0.0, True, "north")]
    ['2', '0.25', '0', 'TRUE', 'north']
    """
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    return f"{value:z.15g}" if isinstance(value, float | np.floating) else str(value)


def level_counts(positions: NDArray[np.integer], levels: int) -> Ints:
    """The rows at each level. A position of -1 is missing, and is not counted."""
    if levels > 12:  # For fewer, a pass over the rows for each is quicker.
        return np.bincount(positions.astype(np.intp) + 1, minlength=levels + 1)[1:]
    return np.array([np.count_nonzero(positions == level) for level in range(levels)], dtype=np.intp)


def levels_of(column: "pd.Series[float]") -> tuple[Ints, list[str]]:
    """Each row's level (-1 where missing), and the labels of the levels in use, in order."""
    codes, values = positions_among_values(column)
    return codes, [level_label(value) for value in values]


def cross_table(levels: Sequence[Ints], counts: Sequence[int]) -> tuple[Ints, list[Ints]]:
    """Each row's cell, and for each column the level of each cell. A column has `counts` levels."""
    cell, columns = levels[0], [np.arange(counts[0])]
    for codes, count in zip(levels[1:], counts[1:], strict=True):
        cell, pairs = pd.factorize(cell * count + codes)
        columns = [*(column[pairs // count] for column in columns), pairs % count]
    return cell, columns


def positions_among_values(column: "pd.Series[Any]") -> tuple[Ints, "pd.Index[Any]"]:
    """Each row's position (-1 where missing) among the column's distinct values, and those in order."""
    if column.dtype == np.int64 and len(column):
        values = column.to_numpy()
        low, high = int(values.min()), int(values.max())
        if high - low == 1:  # As most outcomes are, which then need no hashing.
            return values - low, pd.Index([low, high])
    codes, distinct = pd.factorize(column, sort=True)
    return codes.astype(np.intp, copy=False), pd.Index(distinct)
