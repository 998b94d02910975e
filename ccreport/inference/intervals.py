"""An estimate, and intervals that stay inside its range."""

import math
from dataclasses import dataclass

import numpy as np

from ccreport.arrays import Floats
from ccreport.inference.sampling import Sampling
from ccreport.logistic import SMALLEST_P, Z_95, expit, logit, two_sided_p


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
        value, influence = self.value - other.value, self.influence - other.influence
        # Equal sums taken in another order differ by rounding, which would pass for a precise difference.
        if abs(value) <= 1e-13 and np.abs(influence).max() <= 1e-13 * np.abs(self.influence).max():
            return Linearised(0.0, np.zeros_like(influence))
        return Linearised(value, influence)

    def std_error(self, sampling: Sampling) -> float:
        return math.sqrt(sampling.variance.of(self.influence))


def satterthwaite_df(influence: Floats) -> float:
    """Of a sandwich variance, sum(u^2): 2 E^2 / Var. It is small when a few rows make up most of it."""
    squares = np.square(influence / (np.abs(influence).max() or 1.0))
    total = float(squares.sum())
    return 2 * total**2 / max(float(squares @ squares) - total**2 / len(squares), 1e-9 * total**2, 1e-300)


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
    df: float | None = None,
) -> Estimate:
    """Wald's interval and test, on Student's t if the standard error has so many degrees of freedom."""
    if not std_error > 1e-14 * abs(value):
        return Estimate(value, method=method, note="No interval: these data show no variation in it.")
    multiple, two_sided = Z_95, two_sided_p
    if df is not None:
        from scipy.special import stdtr, stdtrit

        multiple, method = float(stdtrit(df, 0.975)), f"{method}, Satterthwaite's t"

        def two_sided(z: float) -> float:
            return max(2 * float(stdtr(df, -abs(z))), SMALLEST_P)

    lower, upper = np.clip([value - multiple * std_error, value + multiple * std_error], *limits).tolist()
    p_value = None if ideal is None else two_sided((value - ideal) / std_error)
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


def proportion(value: float, std_error: float) -> Estimate:
    """The interval on the logit scale, for a mean risk or score. Counted shares have exact ones."""
    if not (0 < value < 1 and std_error > 1e-14):
        return normal(value, 0.0)
    half_width = Z_95 * std_error / (value * (1 - value))
    lower, upper = expit(logit(value) + np.array([-half_width, half_width])).tolist()
    return Estimate(value, lower, upper, std_error, method="Wald, logit scale")
