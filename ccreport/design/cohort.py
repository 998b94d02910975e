"""The cohort design."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats
from ccreport.design.base import BaseDesign, Kind
from ccreport.inference.sampling import Sampling
from ccreport.inference.variance import ByOutcome


@dataclass(frozen=True)
class Cohort(BaseDesign):
    """People were sampled without regard to their outcome."""

    name = "cohort"
    samples_on_outcome = False

    @property
    def kind(self) -> Kind:
        return "cohort"

    def describe(self) -> str:
        return "a cohort"

    def resolve(self, frame: pd.DataFrame, outcome: Floats, keep: Bools) -> Sampling:
        return cohort_sampling(outcome if keep.all() else outcome[keep])

    def dropped_rows_note(self, by_outcome: bool) -> str:
        warning = (
            " If having the outcome itself made values go missing, their risks are not the cohort's: declare"
            " a case-control design with both fractions 1, which corrects for that."
        )
        return "The results describe those who remain." + (warning if by_outcome else "")


def cohort_sampling(outcome: Floats) -> Sampling:
    cells = outcome.astype(np.intp)
    cases = outcome.sum()
    sizes = np.array([len(outcome) - cases, cases])
    noise = np.diag(np.maximum(sizes, 1) ** -0.5)
    return Sampling(np.ones(len(outcome)), ByOutcome(cells, sizes, noise), outcome_dependent=False)
