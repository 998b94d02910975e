"""The cohort design."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats
from ccreport.inference.sampling import Sampling
from ccreport.inference.variance import ByOutcome


@dataclass(frozen=True)
class Cohort:
    """People were sampled without regard to their outcome."""

    @property
    def kind(self) -> Literal["cohort"]:
        return "cohort"

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    def describe(self) -> str:
        return "a cohort"

    def resolve(self, frame: pd.DataFrame, outcome: Floats, keep: Bools) -> Sampling:
        return cohort_sampling(outcome if keep.all() else outcome[keep])


def cohort_sampling(outcome: Floats) -> Sampling:
    cells = outcome.astype(np.intp)
    cases = outcome.sum()
    sizes = np.array([len(outcome) - cases, cases])
    noise = np.diag(np.maximum(sizes, 1) ** -0.5)
    return Sampling(np.ones(len(outcome)), ByOutcome(cells, sizes, noise), outcome_dependent=False)
