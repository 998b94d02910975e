"""Observed against expected in any slices of the population."""

from dataclasses import dataclass, replace

from ccreport.arrays import Ints
from ccreport.estimate import Estimate, proportion
from ccreport.stats.sample import NEGLIGIBLE
from ccreport.stats.slices import CASE, Amount, Slices


@dataclass(frozen=True)
class Group:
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


def groups_between(slices: Slices, starts: Ints, stops: Ints) -> list[Group]:
    risk = slices.sample.risk
    inside = slices.between(starts, stops)
    people, cases, expected = Amount(inside), Amount(inside * CASE), Amount(per_risk=inside)
    shares = slices.total(people)
    means = slices.total(expected) / shares
    rates, rate_errors = slices.ratio(cases, people)
    _, ratio_errors = slices.ratio(cases, expected)
    rows = (inside * slices.rows).sum(axis=1)
    control_weight, case_weight = slices.typical_weights()
    groups = []
    for index, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        rate, mean, share = float(rates[index]), float(means[index]), float(shares[index])
        one_row = case_weight / share, control_weight / share
        ratio = (
            _over(proportion(rate, ratio_errors[index] * mean, one_row), mean)
            if mean * share > NEGLIGIBLE
            else None
        )
        groups.append(
            Group(
                above=float(risk[start]) if start else None,
                up_to=float(risk[stop - 1]) if stop < len(risk) else None,
                population_share=min(share, 1.0),
                people=int(stop - start),
                cases=int(rows[index, 1]),
                expected=mean,
                observed=proportion(rate, float(rate_errors[index]), one_row),
                ratio=ratio,
            )
        )
    return groups


def _over(rate: Estimate, expected: float) -> Estimate:
    """A rate's interval carried to its ratio, which therefore cannot exceed 1 / expected."""
    estimate, lower, upper, error = (
        None if value is None else float(value / expected)
        for value in (rate.estimate, rate.lower, rate.upper, rate.std_error)
    )
    return replace(rate, estimate=estimate or 0.0, lower=lower, upper=upper, std_error=error)
