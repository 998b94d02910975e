"""Intervals for proportions that hold when events are few, where Wald's do not.

Each is Clopper and Pearson's, on whichever counts the design makes binomial.
"""

import math
from dataclasses import dataclass

import numpy as np

from ccreport.arrays import Floats
from ccreport.inference.intervals import Estimate, critical_value, normal
from ccreport.inference.sampling import Sampling
from ccreport.logistic import Z_95, expit, logit
from ccreport.method_names import CLOPPER_PEARSON, KORN_GRAUBARD, MOVER, REWEIGHTED


@dataclass(frozen=True)
class Proportion:
    """A weighted proportion, and the rows behind it. Each pair is for the controls and the cases."""

    value: float
    std_error: float
    counted: Floats
    """Rows in the numerator."""
    others: Floats
    """The denominator's other rows."""
    steps: tuple[float, float]
    """How far one more row would move it up from 0, and down from 1."""


def clopper_pearson(count: float, size: float) -> tuple[float, float]:
    """The exact 95% limits. Neither argument need be whole.

    >>> round(clopper_pearson(108, 109)[0], 3)
    0.95
    """
    from scipy.special import betaincinv

    lower = float(betaincinv(count, size - count + 1, 0.025)) if count > 0 else 0.0
    upper = float(betaincinv(count + 1, size - count, 0.975)) if count < size else 1.0
    return lower, upper


def korn_graubard(
    value: float, std_error: float, steps: tuple[float, float], df: int | None = None, rows: int = 0
) -> Estimate:
    """Clopper-Pearson at the effective size r (1 - r) / SE^2, for any design.

    At 0 and 1 there is no SE, and the size is the total weight over that of the row that was not seen.
    With clusters it shrinks by the square of t on the `rows` less 1 over t on the design's `df`.
    """
    if df == 0:
        return normal(value, 0.0, df=df)
    shrink = 1.0 if df is None else (critical_value(rows - 1) / critical_value(df)) ** 2
    if not 1e-12 < value < 1 - 1e-12:
        value = float(round(value))
        size = shrink / steps[int(value)]
        return Estimate(value, *clopper_pearson(value * size, size), method=KORN_GRAUBARD)
    if not std_error > 1e-14:
        return normal(value, 0.0)
    size = shrink * value * (1 - value) / std_error**2
    return Estimate(value, *clopper_pearson(value * size, size), std_error, method=KORN_GRAUBARD)


def share_interval(found: Proportion, sampling: Sampling) -> Estimate:
    """For a share of people, such as those flagged among the cases or among everyone."""
    rows = found.counted + found.others
    if sampling.is_whole_cohort or (sampling.two_samples and not rows.all()):
        return _with_limits(found, clopper_pearson(found.counted.sum(), rows.sum()), CLOPPER_PEARSON)
    return korn_graubard(
        found.value, found.std_error, found.steps, sampling.variance.df, len(sampling.weights)
    )


def rate_interval(found: Proportion, sampling: Sampling, *, cut_at_quantile: bool = False) -> Estimate:
    """For the share of a group that has one outcome: an event rate or a predictive value.

    Notes
    -----
    In a case-control sample the group's odds are k1 w1 / (k0 w0), for k rows of weight w. A tail or tenth
    takes Clopper-Pearson limits for k1 / (k1 + k0). Any other group takes those of k1 / n1 and k0 / n0, its
    shares of all cases and all controls, and joins them on the log scale by the method of variance
    estimates recovery (MOVER; Zou and Donner 2008). The uncertainty of w1 / w0 is joined in the same way.
    """
    if sampling.is_whole_cohort or (samples := sampling.two_samples) is None:
        return share_interval(found, sampling)
    counted, others = float(found.counted.sum()), float(found.others.sum())
    own = int(found.counted[1] > 0 or found.others[0] > 0)
    log_ratio = float(sampling.offset) * (-1 if own else 1)
    variance = float(np.square(samples.odds_noise).sum())
    if counted and others and not cut_at_quantile:
        (counted_down, counted_up), (others_down, others_up) = (
            _log_distances(count, float(samples.counts[0, outcome]))
            for count, outcome in ((counted, own), (others, 1 - own))
        )
        down, up = math.hypot(counted_down, others_up), math.hypot(counted_up, others_down)
        centre, method = math.log(counted / others), MOVER
    else:
        lower, upper = logit(np.array(clopper_pearson(counted, counted + others)))
        if not (counted and others):
            return _with_limits(found, expit(np.array([lower, upper]) + log_ratio).tolist(), REWEIGHTED)
        centre, method = math.log(counted / others), REWEIGHTED
        down, up = centre - lower, upper - centre
        # These limits take n1 and n0 as random, which covers a source cohort's uncertainty but no other.
        variance *= sampling.prevalence is not None
    distances = np.hypot([down, up], Z_95 * math.sqrt(variance))
    return _with_limits(found, expit(centre + log_ratio + distances * [-1, 1]).tolist(), method)


def _log_distances(count: float, size: float) -> tuple[float, float]:
    lower, upper = clopper_pearson(count, size)
    return math.log(count / size / lower), math.log(upper * size / count)


def _with_limits(found: Proportion, limits: tuple[float, float] | list[float], method: str) -> Estimate:
    if not (found.counted.any() and found.others.any()):
        return Estimate(float(found.counted.any()), limits[0], limits[1], method=method)
    return Estimate(found.value, limits[0], limits[1], found.std_error, method=method)


def over_expected(rate: Estimate, expected: float, std_error: float | None) -> Estimate:
    """An event rate's interval carried to O/E, whose own standard error is given."""
    lower, upper = (None if limit is None else limit / expected for limit in (rate.lower, rate.upper))
    error = None if rate.std_error is None else std_error
    return Estimate(rate.estimate / expected, lower, upper, error, method=rate.method, note=rate.note)
