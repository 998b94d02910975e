"""What the value labels of a Stata, SPSS or R column make of its codes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ccreport.arrays import Floats, Ints
from ccreport.data.rows import level_counts, level_label
from ccreport.data.text import is_number


@dataclass(frozen=True)
class ValueLabels:
    """A column's codes in use, in order, each with its label or ""."""

    declared: Mapping[float, str]
    codes: list[float]
    labels: list[str]
    positions: Ints
    """Of each row among the codes, or -1."""

    @classmethod
    def of(cls, values: Floats, declared: Mapping[float, str]) -> "ValueLabels":
        positions, distinct = pd.factorize(values, sort=True)
        declared = {code: label.strip() for code, label in declared.items()}
        codes = distinct.tolist()
        return cls(declared, codes, [declared.get(code, "") for code in codes], positions)

    @property
    def counts(self) -> list[int]:
        return list(level_counts(self.positions, len(self.codes)).tolist())

    @property
    def make_category(self) -> bool:
        """Whether labels cover most of the codes. A measurement that labels a few stays a measurement."""
        labels = list(filter(None, self.labels))
        return (
            len(self.declared) > 1 and 2 * len(labels) > len(self.codes) and not all(map(is_number, labels))
        )

    @property
    def renumbered(self) -> dict[float, float]:
        """The codes whose label is another number, as when haven saves a factor of 0 and 1 as 1 and 2."""
        numbers = {code: float(label) for code, label in self.declared.items() if is_number(label)}
        return {code: number for code, number in numbers.items() if number != code and np.isfinite(number)}

    def numbers(self) -> Floats:
        renumbered = self.renumbered
        return np.array([*(renumbered.get(code, code) for code in self.codes), np.nan])[self.positions]

    @property
    def names(self) -> dict[float, str]:
        """Each label, with its code added where two codes would otherwise read alike."""
        # Counted over all declared labels, so that a level's name does not depend on the rows at hand.
        uses = Counter(label.casefold() for label in self.declared.values())
        uses.update(level_label(code) for code in self.codes if not self.declared.get(code))
        return {
            code: f"{label} ({level_label(code)})" if uses[label.casefold()] > 1 else label
            for code, label in self.declared.items()
            if label
        }

    def category(self) -> pd.Categorical:
        names = self.names
        levels = [names.get(code, level_label(code)) for code in self.codes]
        return pd.Categorical.from_codes(self.positions, pd.Index(levels, dtype="str"))
