"""Observed against expected in slices of the population: its tenths, its tails, and cumulatively."""

import numpy as np

from ccreport.arrays import Floats
from ccreport.catalogue import TAIL_PERCENTS
from ccreport.logistic import Z_95
from ccreport.stats.group_rates import Group, groups_between
from ccreport.stats.sample import FEWEST_SHOWN, Sample
from ccreport.stats.slices import CASE, Amount, Slices

HISTOGRAM_BINS = 100


class RiskGroups:
    """The sample cut at the population's percentiles of risk. Tied people stay together."""

    def __init__(self, sample: Sample) -> None:
        sample.require_level()
        self._sample = sample
        self._percentiles = sample.lowest(np.arange(1, 101) / 100)
        self._top = sample.highest(np.array(TAIL_PERCENTS) / 100)
        self._slices = Slices(sample, self._percentiles, self._top)

    def tenths(self) -> list[Group]:
        """A tenth of too few people to show joins the next."""
        kept = [0]
        for stop in self._percentiles[9::10].tolist():
            if min(stop - kept[-1], len(self._sample) - stop) >= FEWEST_SHOWN:
                kept.append(stop)
        stops = np.array([*kept[1:], len(self._sample)])
        return groups_between(self._slices, np.append(0, stops[:-1]), stops)

    def tails(self) -> dict[tuple[str, int], Group]:
        """By side and percent, from the lowest tail to the highest."""
        percents = np.array(TAIL_PERCENTS)
        bottom = groups_between(self._slices, 0 * percents, self._percentiles[percents - 1])
        top = groups_between(self._slices, self._top, np.full(len(percents), len(self._sample)))
        return {("bottom", percent): group for percent, group in zip(TAIL_PERCENTS, bottom, strict=True)} | {
            ("top", percent): group for percent, group in zip(TAIL_PERCENTS[::-1], top[::-1], strict=True)
        }

    def cumulative(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The population's share x, observed minus expected events in its lowest x, and pointwise limits."""
        stops = np.unique(np.append(0, self._percentiles))
        inside = self._slices.between(0, stops)
        excess, error = self._slices.ratio(Amount(inside * CASE, -inside), Amount(1.0))
        return (
            self._sample.share_before[stops].clip(max=1),
            excess,
            excess - Z_95 * error,
            excess + Z_95 * error,
        )


def histogram(sample: Sample) -> tuple[Floats, Floats, Floats, Floats]:
    """Edges from 0 to a round risk above everyone's, and the shares of cases, controls and the population."""
    sample.require_absolute()
    sample.require_classes(1)
    tops = np.outer(10.0 ** np.arange(-6, 1), [1, 2, 2.5, 4, 5, 8]).ravel()
    edges = np.linspace(0, tops[np.searchsorted(tops, sample.risk[-1])], HISTOGRAM_BINS + 1)
    cuts = np.concatenate([[0], np.searchsorted(sample.risk, edges[1:-1]), [len(sample)]])
    everyone = np.diff(sample.share_before[cuts])
    cases = np.diff(np.append(0.0, np.cumsum(sample.weights * sample.outcome))[cuts])
    controls = (everyone - cases).clip(min=0)
    return edges, cases / cases.sum(), controls / controls.sum(), everyone
