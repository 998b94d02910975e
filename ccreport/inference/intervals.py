"""An estimate, and intervals that stay inside its range."""

import math
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from ccreport.logistic import SMALLEST_P, Z_95, expit, logit, two_sided_p

Degrees = TypeVar("Degrees", bound=float)
TOO_FEW_CLUSTERS = "these people lie in one cluster, or in one of each stratum"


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


def critical_value(df: float | None) -> float:
    """For a two-sided 95% interval: Student's t, or without degrees of freedom the normal's."""
    if df is None:
        return Z_95
    from scipy.special import stdtrit

    return float(stdtrit(df, 0.975))


def df_for_multiple(multiple: float) -> float | None:
    """The inverse of `critical_value`."""
    if multiple < Z_95 + 1e-6:
        return None
    from scipy.special import stdtridf

    return float(stdtridf(0.975, multiple))


def p_value_of(t: float, df: float | None) -> float:
    """Two-sided, and never 0."""
    if df is None:
        return two_sided_p(t)
    from scipy.special import stdtr

    return max(2 * float(stdtr(df, -abs(t))), SMALLEST_P)


def fewest(*dfs: Degrees | None) -> Degrees | None:
    """Degrees of freedom for a variance with several sources."""
    return min((df for df in dfs if df is not None), default=None)


def normal(
    value: float,
    std_error: float,
    *,
    ideal: float | None = None,
    limits: tuple[float, float] = (-math.inf, math.inf),
    method: str = "Wald",
    df: float | None = None,
) -> Estimate:
    """Wald's interval and test, on Student's t if the standard error has so many degrees of freedom.

    A design's are an `int`. Any others are an approximation of Satterthwaite's kind.
    """
    if df == 0:
        return Estimate(value, method=method, note=f"No interval: {TOO_FEW_CLUSTERS}.")
    if not std_error > 1e-14 * abs(value):
        return Estimate(value, method=method, note="No interval: these data show no variation in it.")
    multiple = critical_value(df)
    if df is not None:
        method += f", t on {df:,} df" if isinstance(df, int) else ", Satterthwaite's t"
    lower, upper = np.clip([value - multiple * std_error, value + multiple * std_error], *limits).tolist()
    p_value = None if ideal is None else p_value_of((value - ideal) / std_error, df)
    return Estimate(value, lower, upper, std_error, p_value, method)


@dataclass(frozen=True)
class Scale:
    """The scale on which an estimate is near normal: that of its Wald interval."""

    link: Literal["identity", "log", "logit"] = "identity"
    limits: tuple[float, float] = (-math.inf, math.inf)
    """The range of the estimate, at which an interval on the identity scale is cut."""
    method: str = "Wald"

    def has_link_at(self, value: float) -> bool:
        return self.link == "identity" or (value > 0 and (self.link == "log" or value < 1))

    def linked(self, value: float) -> float:
        if self.link == "identity":
            return value
        return math.log(value) if self.link == "log" else float(logit(value))

    def unlinked(self, value: float) -> float:
        if self.link == "identity":
            return value
        return float(np.exp(min(value, 700)) if self.link == "log" else expit(np.array([value]))[0])

    def slope(self, value: float) -> float:
        """The link's derivative."""
        if self.link == "identity":
            return 1.0
        return 1 / (value if self.link == "log" else value * (1 - value))

    def interval(
        self, value: float, std_error: float, ideal: float | None = None, df: float | None = None
    ) -> Estimate:
        """g^-1(g(value) +/- q SE g'(value)), for the link g: the delta method."""
        if self.link == "identity":
            return normal(value, std_error, ideal=ideal, limits=self.limits, method=self.method, df=df)
        if not (self.has_link_at(value) and (self.link == "log" or std_error > 1e-14)):
            return normal(value, 0.0, df=df)
        null, method = None if ideal is None else self.linked(ideal), f"{self.method}, {self.link} scale"
        linked = normal(self.linked(value), std_error * self.slope(value), ideal=null, method=method, df=df)
        if linked.lower is None or linked.upper is None:
            return normal(value, 0.0, df=df)
        lower, upper = self.unlinked(linked.lower), self.unlinked(linked.upper)
        return Estimate(value, lower, upper, std_error, linked.p_value, linked.method)


LOG, LOGIT = Scale("log", (0, math.inf)), Scale("logit", (0, 1))
