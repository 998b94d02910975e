"""How risk is spread over the population at each age, in a form that holds nobody's own."""

import numpy as np

from ccreport.arrays import Floats
from ccreport.disclosure import FEWEST_SHOWN, all_rounded
from ccreport.models.by_age.hazards import HazardEquations
from ccreport.models.by_age.record import Schedule, Spread
from ccreport.models.by_age.risks import BLOCK_ROWS, cumulative_incidence, years_lived

MOST_GROUPS = 200
AGE_STEP = 5


def spreads_of(equations: HazardEquations, schedule: Schedule, years: float) -> list[Spread]:
    """At every fifth birthday from which the tables cover so many years."""
    baseline, shares = equations.solution
    low, high = schedule.ages
    # In an open band the risks go on, but few people do.
    last = min(high - years, max(schedule.incidence[-1].start, low))
    ages = [age for age in range(low, int(last) + 1) if age % AGE_STEP == 0] or [low]
    mortality, relative, found = schedule.yearly(schedule.mortality), equations.relative, []
    for age in ages:
        start = age - schedule.first_age
        span = slice(start, int(np.ceil(start + years)))
        lived = years_lived(range(span.start, span.stop), np.array([start]), np.array([start + years]))
        risks, free = np.empty((2, len(shares)))
        for rows in (slice(first, first + BLOCK_ROWS) for first in range(0, len(shares), BLOCK_ROWS)):
            hazards = lived * baseline[span, None] * relative[span, rows]
            risks[rows] = cumulative_incidence(hazards, lived * mortality[span, None])[0]
            free[rows] = shares[rows] * np.exp(
                -np.einsum("a,ai->i", baseline[:start], relative[:start, rows])
            )
        if risks.any():
            found.append(_grouped(age, risks, free / free.sum(), equations.counts))
    return found


def _grouped(age: int, risks: Floats, shares: Floats, counts: Floats) -> Spread:
    order = np.argsort(risks, kind="stable")
    people = np.append(0, np.cumsum(counts[order]))
    size, starts = max(people[-1] / MOST_GROUPS, FEWEST_SHOWN), [0]
    while (start := int(np.searchsorted(people, people[starts[-1]] + size))) < len(order):
        if people[-1] - people[start] < FEWEST_SHOWN:
            break
        starts.append(start)
    totals, cases = (np.add.reduceat(values[order], starts) for values in (shares, shares * risks))
    means = cases[totals > 0] / totals[totals > 0]
    return Spread(age, all_rounded(totals[totals > 0]).tolist(), all_rounded(means).tolist())


def percentile(spread: Spread, share: float) -> float:
    """The mean risk of the group in which this share of the population is reached."""
    reached = np.cumsum(spread.shares) / sum(spread.shares)
    return spread.risks[int(np.searchsorted(reached, share))]


def mean_risk(spread: Spread) -> float:
    return float(np.average(spread.risks, weights=spread.shares))


def shares_above(spread: Spread, threshold: float) -> tuple[float, float]:
    """Of people, and of future cases: those in the groups whose mean risk is at or above the threshold."""
    shares, risks = np.array(spread.shares), np.array(spread.risks)
    above = risks >= threshold
    return float(shares[above].sum() / shares.sum()), float(shares[above] @ risks[above] / (shares @ risks))
