"""Observed against expected in any slices of the population."""

import math
from dataclasses import dataclass

from ccreport.arrays import Ints
from ccreport.disclosure import FEWEST_SHOWN
from ccreport.inference.intervals import Estimate
from ccreport.inference.proportions import over_expected, rate_interval
from ccreport.stats.sample import NEGLIGIBLE, Sample
from ccreport.stats.slices import CASE, Amount, Slices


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


def groups_between(slices: Slices, starts: Ints, stops: Ints) -> list[GroupRate]:
    """O/E takes the interval of the event rate: within a narrow slice, the mean risk hardly varies."""
    risk = slices.sample.risk
    inside = slices.between(starts, stops)
    expected = Amount(per_risk=inside)
    shares = slices.total(Amount(inside))
    means = slices.total(expected) / shares
    _, ratio_errors = slices.ratio(Amount(inside * CASE), expected)
    groups = []
    for index, rate in enumerate(slices.proportions(CASE, inside)):
        assert rate is not None, "Every group has someone."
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


def is_shown(tail: GroupRate, sample: Sample) -> bool:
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
