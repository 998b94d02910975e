"""Observed against expected in slices of the population: its tenths, its tails, and cumulatively."""

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.disclosure import all_rounded
from ccreport.logistic import Z_95
from ccreport.stats.cuts import Cuts
from ccreport.stats.group_rates import GroupRate, groups_between
from ccreport.stats.sample import Sample
from ccreport.stats.slices import CASE, Amount, Slices

TAIL_PERCENTS = (1, 5, 10)
HISTOGRAM_BINS = 100


class RiskGroups:
    """The sample cut at the population's percentiles of risk. Tied people stay together.

    The tails choose their cuts first, the widest first, and then the tenths.
    """

    def __init__(self, sample: Sample) -> None:
        sample.require_level()
        self._sample = sample
        self.percentiles = sample.lowest(np.arange(1, 101) / 100)
        top = sample.highest(np.array(TAIL_PERCENTS) / 100)
        self._slices = Slices(sample, self.percentiles, top)
        size, cuts = len(sample), Cuts(len(sample))
        self._tails: dict[tuple[str, int], tuple[int, int]] = {}
        for percent, start in zip(TAIL_PERCENTS[::-1], top[::-1].tolist(), strict=True):
            if cuts.add(start):
                self._tails["top", percent] = start, size
            if cuts.add(stop := int(self.percentiles[percent - 1])):
                self._tails = {("bottom", percent): (0, stop), **self._tails}
        stops = [cuts.at_or_near(stop) for stop in self.percentiles[9::10].tolist()]
        self._tenths = np.unique([0, *stops])
        self.cuts = cuts.positions.tolist()

    def tenths(self) -> list[GroupRate]:
        """A tenth that would end within a few people of an earlier cut ends there instead."""
        return groups_between(self._slices, self._tenths[:-1], self._tenths[1:])

    def tails(self) -> dict[tuple[str, int], GroupRate]:
        """Those that can be shown, by side and percent, from the lowest to the highest."""
        if not self._tails:
            return {}
        starts, stops = np.array(list(self._tails.values())).T
        return dict(zip(self._tails, groups_between(self._slices, starts, stops), strict=True))

    def cumulative(self, cuts: Ints) -> tuple[Floats, Floats, Floats, Floats]:
        """The population's share x, observed minus expected events in its lowest x, and pointwise limits."""
        stops = np.intersect1d(cuts, self._slices.edges)
        inside = self._slices.between(0, stops)
        excess, error = self._slices.ratio(Amount(inside * CASE, -inside), Amount(1.0))
        series = np.array([excess, excess - Z_95 * error, excess + Z_95 * error])
        # Only one set of people fits a step's sum of risks in full. The last point is everyone's.
        for values in series:
            values[:-1] = all_rounded(values[:-1])
        return self._sample.share_before[stops].clip(max=1), series[0], series[1], series[2]


def even_edges(sample: Sample) -> Floats:
    """From 0 to a round risk above everyone's."""
    tops = np.outer(10.0 ** np.arange(-6, 1), [1, 2, 2.5, 4, 5, 8]).ravel()
    return all_rounded(np.linspace(0, tops[np.searchsorted(tops, sample.risk[-1])], HISTOGRAM_BINS + 1))


def histogram(sample: Sample, cuts: Ints) -> tuple[Floats, Floats, Floats]:
    """The shares of cases, of controls and of the population between these positions."""
    everyone = np.diff(sample.share_before[cuts])
    cases = np.diff(np.append(0.0, np.cumsum(sample.weights * sample.outcome))[cuts])
    controls = (everyone - cases).clip(min=0)
    return cases / cases.sum(), controls / controls.sum(), everyone
