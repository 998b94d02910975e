"""Observed against expected in slices of the population: its tenths, its tails, and cumulatively."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.disclosure import FEWEST_SHOWN, all_rounded
from ccreport.errors import NotComputable
from ccreport.inference.intervals import Estimate
from ccreport.inference.proportions import over_expected, rate_interval
from ccreport.stats.cuts import Cuts
from ccreport.stats.sample import NEGLIGIBLE, Sample
from ccreport.stats.slices import CASE, Amount, Slices

TAIL_PERCENTS = (1, 5, 10)
HISTOGRAM_BINS = 100


@dataclass(frozen=True)
class GroupRate:
    above: float | None
    """The risk at which the group starts; None if nobody is below it."""
    up_to: float | None
    population_share: float
    people: int
    cases: int
    expected: float
    observed: Estimate
    ratio: Estimate | None
    """Observed / expected; None if no event is expected."""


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
        self.edges_of_tenths = np.unique([0, *stops])
        self.cuts = cuts.positions.tolist()

    def tenths(self) -> list[GroupRate]:
        """A tenth that would end within a few people of an earlier cut ends there instead."""
        return list(filter(None, _rates(self._slices, self.edges_of_tenths[:-1], self.edges_of_tenths[1:])))

    @cached_property
    def tails(self) -> dict[tuple[str, int], GroupRate]:
        """Those that can be shown, by side and percent, from the lowest to the highest."""
        if not self._tails:
            return {}
        starts, stops = np.array(list(self._tails.values())).T
        rates = zip(self._tails, _rates(self._slices, starts, stops), strict=True)
        return {tail: rate for tail, rate in rates if rate and _is_shown(rate, self._sample)}

    def tail_ratio(self, side: str, percent: int) -> Estimate:
        if (side, percent) not in self.tails:
            raise NotComputable(
                f"This tail holds, or should hold, fewer than {FEWEST_SHOWN} people, or differs from"
                " another by so few."
            )
        if (ratio := self.tails[side, percent].ratio) is None:
            raise NotComputable("Every risk in this tail is 0.")
        note = self._sample.observed.take(self._sample.order[slice(*self._tails[side, percent])]).caveat()
        return replace(ratio, note=ratio.note or note)

    def cumulative(self, cuts: Ints) -> tuple[Floats, Floats, Floats, Floats]:
        """The population's share x, observed minus expected events in its lowest x, and pointwise limits."""
        stops = np.intersect1d(cuts, self._slices.edges)
        inside = self._slices.between(0, stops)
        excess, error = self._slices.ratio(Amount(inside * CASE, -inside), Amount(1.0))
        margin = self._sample.band_multiple * error
        series = np.array([excess, excess - margin, excess + margin])
        # Only one set of people fits a step's sum of risks in full. The last point is everyone's.
        for values in series:
            values[:-1] = all_rounded(values[:-1])
        return self._sample.share_before[stops].clip(max=1), series[0], series[1], series[2]


def _rates(slices: Slices, starts: Ints, stops: Ints) -> list[GroupRate | None]:
    """O/E takes the interval of the event rate: within a narrow slice, the mean risk hardly varies."""
    risk = slices.sample.risk
    inside = slices.between(starts, stops)
    expected = Amount(per_risk=inside)
    shares = slices.total(Amount(inside))
    means = slices.total(expected) / np.where(shares > 0, shares, np.nan)
    _, ratio_errors = slices.ratio(Amount(inside * CASE), expected)
    groups: list[GroupRate | None] = []
    for index, rate in enumerate(slices.proportions(CASE, inside)):
        if rate is None:  # Everyone in it was censored.
            groups.append(None)
            continue
        start, stop, mean, share = starts[index], stops[index], float(means[index]), float(shares[index])
        observed = rate_interval(rate, slices.sample.sampling, cut_at_quantile=True)
        is_expected = mean * share > NEGLIGIBLE
        groups.append(
            GroupRate(
                above=float(risk[start]) if start else None,
                up_to=float(risk[stop - 1]) if stop < len(risk) else None,
                population_share=min(share, 1.0),
                people=int(stop - start),
                cases=int(rate.counted.sum()),
                expected=mean,
                observed=observed,
                ratio=over_expected(observed, mean, float(ratio_errors[index])) if is_expected else None,
            )
        )
    return groups


def _is_shown(tail: GroupRate, sample: Sample) -> bool:
    """It has enough people, and would have them under the model too.

    A tail of a case-control sample that is large enough only by an excess of cases would be shown just when
    it misleads.
    """
    sampling = sample.sampling
    if sampling.leftover_weights is not None or not sampling.common_offset or not tail.cases < tail.people:
        return tail.people >= FEWEST_SHOWN
    controls = (tail.people - tail.cases) / (1 - tail.observed.estimate)
    expected = controls * (1 - tail.expected + tail.expected * math.exp(sampling.common_offset))
    return min(tail.people, expected) >= FEWEST_SHOWN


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
