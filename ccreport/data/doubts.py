"""Values that look like codes for missing, and stop a model until the user says what they are."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from ccreport.arrays import Floats
from ccreport.data.rows import level_label
from ccreport.data.text import missing_option
from ccreport.errors import InputError


@dataclass(frozen=True)
class Doubt:
    """A customary code apart from a column's other values, or a word that means missing among numbers."""

    column: str
    value: float | str
    label: str = ""
    """The value label of a number, if that is such a word."""

    @property
    def is_customary_code(self) -> bool:
        return not (self.label or isinstance(self.value, str))

    def error(self, times: int) -> InputError:
        shown = level_label(self.value)
        entry = f"{self.column}={shown}"
        if isinstance(self.value, str):
            found = f"{shown!r} among numbers, which would turn them into a category"
            otherwise = "If it is a level, put the column in factor(), or say so"
        else:
            found = (
                f"{shown}, labelled {self.label!r}" if self.label else f"{shown} apart from its other values"
            )
            found += ", and that looks like a code for missing"
            otherwise = "If it is a real value, say so"
        return InputError(
            f"Column {self.column!r} holds {found} ({times:,} {'time' if times == 1 else 'times'}). If it "
            f"means missing, {missing_option(self.column, shown)}, or in R make it NA. {otherwise} with "
            f"--not-missing {entry!r} (not_missing={entry!r})."
        )


def refuse_doubts(doubts: Iterable[Doubt], rows: pd.DataFrame, people: Floats | int = 1) -> None:
    """One person's 99 may well be a measurement, and gets only a note. `people` counts those of each row."""
    for doubt in doubts:
        times = int(((rows[doubt.column] == doubt.value) * people).sum())
        if times > (1 if doubt.is_customary_code else 0):
            raise doubt.error(times)
