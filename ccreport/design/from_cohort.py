"""What the designs share that draw cases and some others from a cohort, and work out their own weights."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats
from ccreport.data.rows import levels_of
from ccreport.design.base import LIKE_THOSE_LEFT_OUT, BaseDesign
from ccreport.errors import InputError, quoted

YES, NO = ("1", "true", "t", "yes", "y"), ("0", "false", "f", "no", "n")
IMPLAUSIBLE = 5.0
"""Standard deviations from what the design would have drawn, beyond which a sample is refused."""


class FromCohort(BaseDesign):
    strata: str | Sequence[str]

    def __post_init__(self) -> None:
        if not isinstance(self.strata, Sequence) or not all(isinstance(name, str) for name in self.strata):
            raise InputError("`strata` takes the name of a column, or a list of names.")
        if not isinstance(self.selection_column, str) or not self.selection_column:
            raise InputError(
                f"{type(self).__name__} takes the name of the column that says who was drawn, not"
                f" {self.selection_column!r}."
            )

    @property
    def strata_columns(self) -> tuple[str, ...]:
        return (self.strata,) if isinstance(self.strata, str) else tuple(self.strata)

    def dropped_rows_note(self, by_outcome: bool) -> str:
        return f"{LIKE_THOSE_LEFT_OUT}, and the weights were adjusted for them."

    def _drawn(self, frame: pd.DataFrame) -> Floats:
        """The column that says who was drawn, as 1, 0 and NaN."""
        codes, labels = levels_of(frame[str(self.selection_column)])
        words = [label.strip().casefold() for label in labels]
        if others := [label for label, word in zip(labels, words, strict=True) if word not in YES + NO]:
            raise InputError(
                f"Column {self.selection_column!r} must say who was drawn, as 1 and 0, true and false, or yes"
                f" and no, but holds {quoted(others[:5])}. Recode it."
            )
        return np.array([*(word in YES for word in words), np.nan], dtype=np.float64)[codes]

    def _require_stated(self, unstated: Bools) -> None:
        if unstated.any():
            raise InputError(
                f"Column {self.selection_column!r} is empty in {unstated.sum():,} rows (first: row"
                f" {unstated.argmax() + 1:,}). Give 0 to those who were not drawn."
            )
