"""The cohort design."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats
from ccreport.design.base import BaseDesign, Kind
from ccreport.design.clusters import cluster_caveats, clustered, require_cluster_name
from ccreport.inference.sampling import Sampling
from ccreport.inference.variance import ByOutcome


@dataclass(frozen=True)
class Cohort(BaseDesign):
    """People were sampled without regard to their outcome.

    Parameters
    ----------
    clusters
        The column whose rows belong together, such as the patient who was measured several times. It
        changes standard errors, intervals and tests, and no estimate.
    """

    name = "cohort"

    _: KW_ONLY
    clusters: str | None = None

    def __post_init__(self) -> None:
        require_cluster_name(self.clusters)

    @property
    def cluster_column(self) -> str | None:
        return self.clusters

    samples_on_outcome = False

    @property
    def kind(self) -> Kind:
        return "cohort"

    def describe(self) -> str:
        return f"a cohort, clustered by {self.clusters}" if self.clusters else "a cohort"

    def resolve(self, frame: pd.DataFrame, outcome: Floats, keep: Bools) -> Sampling:
        if self.clusters is None:
            return cohort_sampling(outcome if keep.all() else outcome[keep])
        variance = clustered(frame, self.clusters, (), outcome, keep)
        return Sampling(np.ones(len(variance.clusters)), variance, outcome_dependent=False)

    def caveats(self, sampling: Sampling) -> list[str]:
        return cluster_caveats(sampling)

    def dropped_rows_note(self, by_outcome: bool) -> str:
        warning = (
            " If having the outcome itself made values go missing, their risks are not the cohort's: declare"
            " a case-control design with both fractions 1, which corrects for that."
        )
        return "The results describe those who remain." + (
            warning if by_outcome and not self.clusters else ""
        )


def cohort_sampling(outcome: Floats) -> Sampling:
    cells = outcome.astype(np.intp)
    cases = outcome.sum()
    sizes = np.array([len(outcome) - cases, cases])
    noise = np.diag(np.maximum(sizes, 1) ** -0.5)
    return Sampling(np.ones(len(outcome)), ByOutcome(cells, sizes, noise), outcome_dependent=False)
