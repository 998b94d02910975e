"""The shift in everyone's log-odds that gives a mean risk."""

import math
from collections.abc import Callable

import numpy as np

from ccreport.arrays import Floats, row_blocks
from ccreport.errors import InputError
from ccreport.logistic import expit, logit


def intercept_for(prevalence: float, scores: Floats, weights: Floats) -> float:
    return shift_to(prevalence, weights / weights.sum(), lambda shift: (scores + shift, 1.0))


def shift_to(
    prevalence: float, shares: Floats, log_odds_at: Callable[[float], tuple[Floats, Floats | float]]
) -> float:
    """Newton's method on the logit of the mean risk, kept inside the bracket found so far."""
    target, shift, low, high = float(logit(prevalence)), 0.0, -math.inf, math.inf
    for _ in range(200):
        log_odds, rate = log_odds_at(shift)
        mean, slope = 0.0, 0.0
        for rows in row_blocks(len(shares), 1):
            risk = expit(log_odds[rows])
            mean += float(shares[rows] @ risk)
            slope += float(shares[rows] @ (risk * (1 - risk) * np.broadcast_to(rate, log_odds.shape)[rows]))
        mean = min(mean, 1.0)
        gap = target - float(logit(mean))
        step = (
            gap * mean * (1 - mean) / slope
            if slope > 0 and math.isfinite(gap)
            else math.copysign(math.inf, gap)
        )
        if abs(step) < 1e-8:
            return shift + step
        low, high = (shift, high) if gap > 0 else (low, shift)
        reach = max(abs(shift), 10.0)
        shift += max(-reach, min(step, reach))
        if not low < shift < high:
            shift = (low + high) / 2
    raise InputError(f"No intercept gives a mean risk of {prevalence:g}: too many risks are exactly 0 or 1.")
