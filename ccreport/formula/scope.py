"""The rows that a formula is evaluated on, and what it remembers from the rows it was fitted to."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats, Ints
from ccreport.errors import InputError, did_you_mean, listed, quoted
from ccreport.formula import size
from ccreport.formula.encoding import damaged
from ccreport.formula.functions import columns_of, described
from ccreport.formula.syntax import Node, label, shown
from ccreport.formula.values import Factor, Value, level_text


class Mode(Enum):
    LEARN = auto()  # from the rows that a model is fitted to
    APPLY = auto()  # what was learned, to any rows
    DECLARE = auto()  # a published model, which comes with no rows


@dataclass
class Scope:
    frame: pd.DataFrame
    mode: Mode
    rows: Sequence[int] | Ints | None = None
    extrapolate: bool = False
    may_be_missing: frozenset[str] = frozenset()
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    logicals: set[str] = field(default_factory=set)
    parameters: dict[str, dict[str, tuple[float, ...]]] = field(default_factory=dict)
    columns: dict[str, Value] = field(default_factory=dict)
    finite: Container[str] = ()
    """Columns already known to hold finite numbers."""

    def parameter(
        self, node: Node, name: str, size: int, learn: Callable[[], Floats | Sequence[float]]
    ) -> Floats:
        """Numbers that depend on the data: learned once, and looked up ever after."""
        if self.mode is Mode.DECLARE:
            raise InputError(
                f"{shown(node)} depends on the data that the model was fitted to, which its coefficients do "
                "not record. Give the numbers in the term: knots and Boundary.knots, breaks, center and "
                "scale, or raw = TRUE."
            )
        if self.mode is Mode.LEARN:
            learned = np.asarray(learn(), dtype=np.float64)
            if not np.isfinite(learned).all():
                raise InputError(f"The values in {shown(node)} are too large to work with. Rescale them.")
            self.parameters.setdefault(label(node), {})[name] = tuple(learned.tolist())
        values = self.parameters.get(label(node), {}).get(name, ())
        if len(values) != size or not all(map(math.isfinite, values)):
            raise damaged(f"{shown(node)} lacks its {name}")
        return np.array(values, dtype=np.float64)

    def with_known_levels(self, node: Node, factor: Factor) -> Factor:
        """The factor under the levels that occurred in fitting. Any other level is refused."""
        self.require(node, factor.codes >= 0, "has no value")
        key = label(node)
        if self.mode is not Mode.APPLY and key not in self.levels:
            self.levels[key] = factor.used_levels() if self.mode is Mode.LEARN else factor.levels
        levels = self.levels.get(key, ())
        size.LEVELS.check(len(levels), described(node))
        if not levels or len(set(levels)) < len(levels):
            if self.mode is Mode.APPLY:
                raise damaged(f"the levels of {shown(node)} are missing or repeated")
            raise InputError(f"Give the levels of {shown(node)}, each once and the reference first.")
        if factor.levels == levels:
            return factor
        known = factor.recoded(levels)
        if (unseen := known.codes < 0).any():
            values = Factor(factor.codes[unseen], factor.levels).used_levels()
            hint = next(filter(None, (did_you_mean(value, levels) for value in values[:8])), "")
            raise InputError(
                f"{described(node)} holds {quoted(values)} in {self.where(unseen)}, but the model knows "
                f"only {quoted(levels)}. Correct or remove those rows.{hint}"
            )
        return known

    def require(self, node: Node, good: Bools, fault: str, advice: str = "") -> None:
        """Refuse the rows that are not good, showing what the first of them holds."""
        if good.all():
            return
        first = int(np.argmin(good))
        cells = ((name, self.frame[name].iloc[first]) for name in columns_of(node)[:4])
        held = ", ".join(f"{name!r} is {_cell_text(cell)}" for name, cell in cells)
        raise InputError(
            f"{described(node)} {fault} in {self.where(~good)}"
            + (f" (first: {held}). " if held else ". ")
            + (advice or "Correct or remove those rows, or change the term.")
        )

    def where(self, bad: Bools) -> str:
        positions = np.flatnonzero(bad)
        original = positions[:5] if self.rows is None else np.asarray(self.rows)[positions[:5]]
        return listed((f"row {row + 1}" for row in original.tolist()), len(positions))


def _cell_text(cell: object) -> str:
    if isinstance(cell, float | np.number):
        return "missing" if np.isnan(cell) else level_text(float(cell))
    return repr(cell) if isinstance(cell, str) else str(cell)
