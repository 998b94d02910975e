"""A design resolved for the rows of one sample: all that a statistic or a model may know of it."""

from dataclasses import dataclass, replace

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.inference.matched_sets import OverSets
from ccreport.inference.variance import ByOutcome, Variance


@dataclass(frozen=True)
class Sampling:
    """How each row of a sample stands for the population."""

    weights: Floats
    """People in the population per row, up to a constant."""
    variance: Variance
    offset: Floats | float = 0.0
    """Log-odds in the sample minus log-odds in the population: one number, unless it differs by row."""
    outcome_dependent: bool = True
    """The share of cases in the sample says nothing about the population's."""
    knows_population: bool = True
    """The weights give the population's event rate. If not, they hold only within cases or controls."""
    prevalence: float | None = None
    """The declared prevalence, where one set the weights."""
    leftover_weights: Floats | None = None
    """What `offset` leaves of the weights; None if selection depends on the outcome and stratum alone."""
    notes: tuple[str, ...] = ()
    """What the design found in working out the weights."""

    def take(self, rows: Ints | slice) -> "Sampling":
        """These rows, in this order, with the weights that they have in the whole sample."""
        offset, leftover = self.offset, self.leftover_weights
        return replace(
            self,
            weights=self.weights[rows],
            variance=self.variance.take(rows),
            offset=offset[rows] if isinstance(offset, np.ndarray) else offset,
            leftover_weights=None if leftover is None else leftover[rows],
        )

    @property
    def common_offset(self) -> float | None:
        """The offset, if it is the same for everyone."""
        return None if isinstance(self.offset, np.ndarray) else self.offset

    @property
    def by_outcome(self) -> ByOutcome | None:
        """The cases and controls of each stratum, if selection depends on nothing else."""
        return self.variance if isinstance(self.variance, ByOutcome) else None

    @property
    def sets(self) -> Ints | None:
        """Each row's matched set, where people may be compared only within those."""
        return self.variance.clusters if isinstance(self.variance, OverSets) else None

    @property
    def general_weights(self) -> bool:
        """Selection may depend on anything, so a model is fitted with the weights, and not the offset."""
        return self.by_outcome is None and self.sets is None

    @property
    def fit_weights(self) -> Floats | None:
        return self.weights if self.general_weights else None

    @property
    def fit_offset(self) -> Floats | float:
        return 0.0 if self.general_weights else self.offset

    @property
    def matching_strata(self) -> Ints | None:
        """Each row's stratum, where the design fixed the share of cases in several."""
        cells = self.by_outcome
        return cells.strata if cells and len(cells.counts) > 1 else None

    @property
    def two_samples(self) -> ByOutcome | None:
        """The cases and the controls, if each is one simple random sample with one weight."""
        cells = self.by_outcome
        return cells if cells and len(cells.counts) == 1 else None

    @property
    def is_whole_cohort(self) -> bool:
        """The cells' sizes are as random as a cohort's: it is one, or was sampled with fractions of 1."""
        noise = np.square(self.variance.size_noise).sum(axis=1)
        return self.by_outcome is not None and bool(np.allclose(noise * self.variance.sizes, 1, rtol=1e-12))

    @property
    def has_everyone(self) -> bool:
        """Everyone who was sampled has a row here, as is not so in a subgroup."""
        return bool(len(self.weights) == self.variance.sizes.sum())
