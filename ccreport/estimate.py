"""An estimate, and intervals that stay inside its range."""

import math
from dataclasses import dataclass

import numpy as np

from ccreport.arrays import Floats
from ccreport.logistic import Z_95, expit, logit, two_sided_p
from ccreport.sampling import Sampling

NO_EVENTS_LIMIT = -math.log(0.025)
"""The upper 95% limit of a Poisson mean when no event is seen."""


@dataclass(frozen=True)
class Estimate:
    """A value with its two-sided 95% interval and, where there is an ideal value, the test of that."""

    estimate: float
    lower: float | None = None
    upper: float | None = None
    std_error: float | None = None
    p_value: float | None = None
    method: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class Linearised:
    """A value, and each row's share of its error."""

    value: float
    influence: Floats

    def __sub__(self, other: "Linearised") -> "Linearised":
        return Linearised(self.value - other.value, self.influence - other.influence)

    def std_error(self, sampling: Sampling) -> float:
        return math.sqrt(sampling.variance(self.influence))


def weighted_mean(values: Floats, weights: Floats) -> Linearised:
    """The mean under weights that sum to 1."""
    mean = float(weights @ values)
    influence = values - mean
    influence *= weights
    return Linearised(mean, influence)


def normal(
    value: float,
    std_error: float,
    *,
    ideal: float | None = None,
    limits: tuple[float, float] = (-math.inf, math.inf),
    method: str = "Wald",
) -> Estimate:
    if not std_error > 1e-14 * abs(value):
        return Estimate(value, method=method, note="No interval: these data show no variation in it.")
    lower, upper = np.clip([value - Z_95 * std_error, value + Z_95 * std_error], *limits).tolist()
    p_value = None if ideal is None else two_sided_p((value - ideal) / std_error)
    return Estimate(value, lower, upper, std_error, p_value, method)


def positive(value: float, std_error: float, *, ideal: float | None = None) -> Estimate:
    """The interval and the test on the log scale."""
    if value <= 0:
        return normal(value, 0.0)
    logged = normal(math.log(value), std_error / value, ideal=None if ideal is None else math.log(ideal))
    if logged.lower is None or logged.upper is None:
        return normal(value, 0.0)
    lower, upper = np.exp(np.minimum([logged.lower, logged.upper], 700)).tolist()
    return Estimate(value, lower, upper, std_error, logged.p_value, "Wald, log scale")


def proportion(value: float, std_error: float, one_row: tuple[float, float] | None = None) -> Estimate:
    """The interval on the logit scale.

    At 0 and 1 there is no such interval. `one_row` is then how far one more row would move the value up
    from 0, and down from 1, and gives the limit that is Clopper and Pearson's under equal weights.
    """
    if one_row is not None and not 1e-12 < value < 1 - 1e-12:
        up, down = (-math.expm1(-NO_EVENTS_LIMIT * step) for step in one_row)
        lower, upper = (0.0, up) if value < 0.5 else (1 - down, 1.0)
        return Estimate(float(round(value)), lower, upper, method="exact limit")
    if not (0 < value < 1 and std_error > 1e-14):
        return normal(value, 0.0)
    half_width = Z_95 * std_error / (value * (1 - value))
    lower, upper = expit(logit(value) + np.array([-half_width, half_width])).tolist()
    return Estimate(value, lower, upper, std_error, method="Wald, logit scale")
