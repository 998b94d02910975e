"""A value and its influence function, and the one step from those to an interval."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ccreport.arrays import Floats
from ccreport.inference.intervals import Estimate, Scale, fewest
from ccreport.stats.sample import Sample


class Summed(NamedTuple):
    """An influence whose standard error came from sums by cell. Its rows are made only if asked for."""

    std_error: float
    by_row: Callable[[], Floats]


@dataclass(frozen=True)
class Linearised:
    """A value whose error is, to first order, the sum of one influence per row, weight included."""

    value: float
    influence: Floats | Summed
    sample: Sample
    """The people whom the influence is of."""
    note: str | None = None
    heavy_tailed: bool = False
    """A few rows can make up most of the variance, so the interval is Student's."""
    unseen: Callable[[], float] | None = None
    """Gives a further standard error, which widens only the upper limit or, if negative, the lower."""
    has_interval: bool = True
    df: int | None = None
    """Its own degrees of freedom, where the design does not give them."""

    @property
    def by_row(self) -> Floats:
        return self.influence.by_row() if isinstance(self.influence, Summed) else self.influence

    @cached_property
    def std_error(self) -> float:
        if isinstance(self.influence, Summed):
            return self.influence.std_error
        return math.sqrt(self.sample.sampling.variance.of(self.influence))

    def estimate(self, scale: Scale, ideal: float | None = None) -> Estimate:
        """With its Wald interval on this scale, and the test of the ideal value."""
        df = fewest(
            self.sample.sampling.variance.df,
            self.df,
            satterthwaite_df(self.by_row) if self.heavy_tailed else None,
        )
        found = scale.interval(self.value, self.std_error if self.has_interval else 0.0, ideal, df)
        if self.unseen and found.lower is not None and (unseen := self.unseen()):
            wider = scale.interval(self.value, math.hypot(self.std_error, unseen), ideal, df)
            lower, upper = (found.lower, wider.upper) if unseen > 0 else (wider.lower, found.upper)
            found = replace(found, lower=lower, upper=upper)
        return replace(found, note=self.note or found.note)

    def __sub__(self, other: "Linearised") -> "Linearised":
        """The paired difference on the same people, whom the two samples may rank differently."""
        ours, theirs = self.by_row, np.empty(len(other.sample))
        theirs[other.sample.order] = other.by_row
        value, influence = self.value - other.value, ours - theirs[self.sample.order]
        # Equal sums taken in another order differ by rounding, which would pass for a precise difference.
        if abs(value) <= 1e-13 and np.abs(influence).max() <= 1e-13 * np.abs(ours).max():
            value, influence = 0.0, np.zeros_like(influence)
        return Linearised(value, influence, self.sample, df=self.df)


def population_mean(sample: Sample, values: Floats) -> Linearised:
    """m = sum(w x), for weights that sum to 1. The influence is w (x - m)."""
    mean = float(sample.weights @ values)
    influence = values - mean
    influence *= sample.weights
    return Linearised(mean, influence, sample)


def satterthwaite_df(influence: Floats) -> float:
    """Of a sandwich variance, sum(u^2): 2 E^2 / Var. It is small when a few rows make up most of it."""
    squares = np.square(influence / (np.abs(influence).max() or 1.0))
    total = float(squares.sum())
    return 2 * total**2 / max(float(squares @ squares) - total**2 / len(squares), 1e-9 * total**2, 1e-300)
