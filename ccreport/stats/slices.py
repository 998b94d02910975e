"""Ratios of population totals over slices of the risk distribution, with their variances.

The sample is read once, into sums by slice and outcome. Any number of ratios then cost nothing more.
`Variance.binned` is that shortcut: it is given every row, so a variance that needs whole influences has them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ccreport.arrays import Floats, Ints
from ccreport.inference.proportions import Proportion
from ccreport.stats.linearised import Linearised, Summed
from ccreport.stats.sample import NEGLIGIBLE, Sample

CASE = np.array([0.0, 1.0])
CONTROL = 1 - CASE


@dataclass(frozen=True)
class Amount:
    """What each person adds to a total: per_person + per_risk x risk. Both are ratios x slices x outcome."""

    per_person: Floats | float = 0.0
    per_risk: Floats | float = 0.0


class Slices:
    def __init__(self, sample: Sample, *cuts: Ints) -> None:
        self.sample = sample
        self.edges: Ints = np.unique(np.concatenate([[0, len(sample)], *cuts]).astype(np.intp))
        count = len(self.edges) - 1
        self._bins = (2 * np.arange(count)).repeat(np.diff(self.edges))
        self._bins += sample.outcome.astype(np.intp)
        self._sums = sample.sampling.variance.binned(
            self._bins, (count, 2), sample.weights, sample.weights * sample.risk
        )
        self.rows = self._sums.rows

    def between(self, starts: ArrayLike, stops: ArrayLike) -> Floats:
        """Ranges x slices x 1: whether each slice lies in each range of positions, whose ends were cuts."""
        first = self.edges[:-1]
        inside = (first >= np.reshape(starts, (-1, 1))) & (first < np.reshape(stops, (-1, 1)))
        return inside[:, :, None].astype(np.float64)

    def total(self, amount: Amount) -> Floats:
        weight, expected = self._sums.x, self._sums.y
        totals: Floats = np.sum(amount.per_person * weight + amount.per_risk * expected, axis=(-2, -1))
        return np.atleast_1d(totals)

    def ratio(self, numerator: Amount, denominator: Amount) -> tuple[Floats, Floats]:
        """Each ratio and its standard error; NaN where the denominator is 0."""
        value, constant, slope = self._linearise(numerator, denominator)
        return value, np.sqrt(self._sums.variance(constant, slope))

    def linearised(self, numerator: Amount, denominator: Amount) -> Linearised:
        """A single ratio."""
        (value,), constant, slope = self._linearise(numerator, denominator)
        (error,) = np.sqrt(self._sums.variance(constant, slope)).tolist()
        influence = Summed(error, lambda: self._by_row(constant[0], slope[0]))
        return Linearised(float(value), influence, self.sample)

    def _linearise(self, numerator: Amount, denominator: Amount) -> tuple[Floats, Floats, Floats]:
        """Each ratio, and its influence w (constant + slope x risk), as ratios x slices x outcome."""
        below = self.total(denominator)
        below = np.where(below > NEGLIGIBLE, below, np.nan)
        value = self.total(numerator) / below
        spread = value[:, None, None] + np.zeros(self.rows.shape)
        constant = (numerator.per_person - spread * denominator.per_person) / below[:, None, None]
        slope = (numerator.per_risk - spread * denominator.per_risk) / below[:, None, None]
        return value, constant, slope

    def _by_row(self, constant: Floats, slope: Floats) -> Floats:
        """One ratio's whole influence."""
        influence: Floats = slope.take(self._bins) * self.sample.risk
        influence += constant.take(self._bins)
        influence *= self.sample.weights
        return influence

    def proportions(self, counted: Floats, among: Floats) -> list[Proportion | None]:
        """For each ratio, the weighted share of `among` that is `counted`; None if nobody is among them."""
        values, errors = self.ratio(Amount(counted * among), Amount(among))
        inside, outside = (
            (part * among * self.rows).sum(axis=1) for part in np.broadcast_arrays(counted, 1 - counted)
        )
        # Whoever could move a share off 0, or off 1, has the heavier weight of the classes that might.
        total, weights = self.total(Amount(among)), self._size_biased_weights()
        up, down = ((part * among * weights).max(axis=(1, 2)) for part in (counted, 1 - counted))
        anyone = (among * weights).max(axis=(1, 2))
        steps = np.column_stack([np.where(step > 0, step, anyone) for step in (up, down)])
        return [
            None
            if np.isnan(value)
            else Proportion(float(value), float(error), ins, outs, tuple(step / whole))
            for value, error, step, whole, ins, outs in zip(
                values, errors, steps, total, inside, outside, strict=True
            )
        ]

    def _size_biased_weights(self) -> Floats:
        """sum(w^2) / sum(w), of the controls and of the cases; of anyone, if there is none."""
        squares, weight = self._sums.x_squared.sum(axis=0), self._sums.x.sum(axis=0)
        anyone = float(squares.sum() / weight.sum())
        return np.asarray(np.where(weight > 0, squares / np.maximum(weight, NEGLIGIBLE), anyone))
