"""Estimates of values that differ: their mean, their spread, and where the next will lie."""

import math
from dataclasses import replace

import numpy as np

from ccreport.arrays import Floats
from ccreport.errors import NotComputable
from ccreport.inference.pooling import Pooled
from ccreport.logistic import SMALLEST_P


def random_effects(values: Floats, variances: Floats) -> Pooled:
    """A rule of pooling for independent estimates: REML, with Hartung and Knapp's standard error."""
    between, df = _between_variance(values, variances), len(values) - 1
    weights, precisions = 1 / (variances + between), 1 / variances
    mean = float(np.average(values, weights=weights))
    return Pooled(
        value=mean,
        std_error=math.sqrt(np.average(np.square(values - mean), weights=weights) / df),
        df=df,
        within=float(df * precisions.sum() / (precisions.sum() ** 2 - precisions @ precisions)),
        between=between,
    )


def predicted(pooled: Pooled) -> Pooled:
    """A further true value, whose interval is the prediction interval."""
    assert pooled.df is not None
    return replace(pooled, std_error=math.sqrt(pooled.std_error**2 + pooled.between), df=pooled.df - 1)


def _between_variance(values: Floats, variances: Floats) -> float:
    """The restricted likelihood can have several maxima, so each is found from a grid."""
    from scipy.optimize import brentq

    def weighed(between: float) -> tuple[Floats, Floats]:
        weights = 1 / (variances + between)
        return weights, weights * np.square(values - weights @ values / weights.sum())

    def score(between: float) -> float:
        weights, squares = weighed(between)
        return float(weights @ squares - weights.sum() + weights @ weights / weights.sum())

    def likelihood(between: float) -> float:
        weights, squares = weighed(between)
        return float(np.log(weights).sum() - np.log(weights.sum()) - squares.sum())

    highest = 10 * float(np.ptp(values) ** 2 + variances.max())
    grid = np.append(0.0, np.geomspace(1e-4 * variances.min(), highest, 60))
    rises = np.array([score(each) > 0 for each in grid])
    turns = np.flatnonzero(rises[:-1] & ~rises[1:]).tolist()
    peaks = [brentq(score, float(grid[at]), float(grid[at + 1]), xtol=1e-16) for at in turns]
    return float(max([0.0, *peaks], key=likelihood))


def equality_test(values: Floats, covariance: Floats, design_df: int | None = None) -> tuple[float, float]:
    """Wald's statistic that all values are equal, and its p-value. For independent ones it is Cochran's Q.

    A covariance with few degrees of freedom refers it to F, as Hotelling's T-squared is.
    """
    from scipy.special import chdtrc, fdtrc

    df = len(values) - 1
    contrasts = np.column_stack([-np.ones(df), np.eye(df)])
    differences, spread = contrasts @ values, contrasts @ covariance @ contrasts.T
    if (design_df is not None and design_df < df) or np.linalg.matrix_rank(spread, hermitian=True) < df:
        raise NotComputable("The design has too few independent units to compare so many levels.")
    statistic = float(differences @ np.linalg.solve(spread, differences))
    if design_df is None:
        return statistic, max(float(chdtrc(df, statistic)), SMALLEST_P)
    left = design_df - df + 1
    return statistic, max(float(fdtrc(df, left, statistic * left / (design_df * df))), SMALLEST_P)
