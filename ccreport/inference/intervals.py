"""An estimate, and intervals that stay inside its range."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ccreport.arrays import Floats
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


def positive(
    value: float, std_error: float, *, ideal: float | None = None, df: float | None = None
) -> Estimate:
    """Wald's interval and test on the log scale."""
    if value <= 0:
        return normal(value, 0.0)
    null = None if ideal is None else math.log(ideal)
    logged = normal(math.log(value), std_error / value, ideal=null, method="Wald, log scale", df=df)
    return _transformed_back(logged, lambda limits: np.exp(limits.clip(max=700)), value, std_error)


def proportion(
    value: float, std_error: float, *, ideal: float | None = None, df: float | None = None
) -> Estimate:
    """The same on the logit scale, for a mean risk or score. Counted shares have exact intervals."""
    if not (0 < value < 1 and std_error > 1e-14):
        return normal(value, 0.0)
    null, error = None if ideal is None else float(logit(ideal)), std_error / (value * (1 - value))
    logged = normal(float(logit(value)), error, ideal=null, method="Wald, logit scale", df=df)
    return _transformed_back(logged, expit, value, std_error)


def _transformed_back(
    linked: Estimate, inverse: Callable[[Floats], Floats], value: float, std_error: float
) -> Estimate:
    if linked.lower is None:
        return normal(value, 0.0)
    lower, upper = inverse(np.array([linked.lower, linked.upper])).tolist()
    return Estimate(value, lower, upper, std_error, linked.p_value, linked.method)


@dataclass(frozen=True)
class Scale:
    """The scale on which an estimate is near normal: that of its Wald interval."""

    link: Literal["identity", "log", "logit"] = "identity"
    limits: tuple[float, float] = (-math.inf, math.inf)
    """The range of the estimate, at which an interval on the identity scale is cut."""
    method: str = "Wald"

    def interval(self, value: float, std_error: float, ideal: float | None, df: float | None) -> Estimate:
        if self.link == "identity":
            return normal(value, std_error, ideal=ideal, limits=self.limits, method=self.method, df=df)
        return {"log": positive, "logit": proportion}[self.link](value, std_error, ideal=ideal, df=df)


LOG, LOGIT = Scale("log", (0, math.inf)), Scale("logit", (0, 1))
