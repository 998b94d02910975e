"""The design of individually matched sets."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats, Ints
from ccreport.data.rows import positions_among_values
from ccreport.design.base import BaseDesign, Kind
from ccreport.errors import InputError
from ccreport.inference.matched_sets import OverSets
from ccreport.inference.sampling import Sampling
from ccreport.notes import Code, Note


@dataclass(frozen=True)
class Matched(BaseDesign):
    """Controls were individually matched to cases. A set may have any size, and any number of cases.

    People are compared only within their own set. That gives odds ratios, the AUC within sets, the slope
    and tests of shape. For absolute risks, calibrate the model on a reference population.

    Parameters
    ----------
    matched_sets
        The column that names each person's set.
    """

    name = "matched"
    conditions_on_sets = True

    matched_sets: str

    def __post_init__(self) -> None:
        if not isinstance(self.matched_sets, str) or not self.matched_sets:
            raise InputError(
                f"Matched takes the sets' column, as in Matched('set'), not {self.matched_sets!r}."
            )

    @property
    def kind(self) -> Kind:
        return "matched"

    @property
    def strata_columns(self) -> tuple[str, ...]:
        return (self.matched_sets,)

    @property
    def knows_population(self) -> bool:
        return False

    def describe(self) -> str:
        return f"a case-control sample individually matched in sets (column {self.matched_sets!r})"

    def without_comparison(self, frame: pd.DataFrame, outcome: Floats, keep: Bools) -> dict[Note, Bools]:
        sets = self._sets(frame) + 1
        cases, controls = (np.bincount(sets, keep & (outcome == each)) for each in (1, 0))
        if not (cases * controls)[1:].any() and cases.any() and controls.any():
            raise InputError(
                f"No set of {self.matched_sets!r} has both a usable case and a usable control. Name the"
                " column whose value a case shares with its own controls."
            )
        return {
            Code.MISSING.of(self.matched_sets): sets == 0,
            Code.SET_WITHOUT.of("case"): (cases == 0)[sets],
            Code.SET_WITHOUT.of("control"): (controls == 0)[sets],
        }

    def resolve(self, frame: pd.DataFrame, outcome: Floats, keep: Bools) -> Sampling:
        sets = self._sets(frame)[keep]
        return Sampling(np.ones(len(sets)), OverSets.of_sets(sets), knows_population=False)

    def dropped_rows_note(self, by_outcome: bool) -> str:
        return "The sets that remain are taken to be like the rest."

    def caveats(self, sampling: Sampling) -> list[str]:
        return [
            "Cases are compared only with the controls of their own set. The data say nothing of the effects"
            " of what was matched on, and the AUC within sets leaves out whatever those add in a population."
        ]

    def _sets(self, frame: pd.DataFrame) -> Ints:
        return positions_among_values(frame[self.matched_sets])[0]
