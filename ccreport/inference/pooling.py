"""Several estimates of one quantity become one, on the scale where each is near normal."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ccreport.arrays import Floats
from ccreport.errors import NotComputable
from ccreport.inference.intervals import Estimate, Scale


@dataclass(frozen=True, kw_only=True)
class Pooled:
    """On the scale of the link."""

    value: float
    std_error: float
    df: float | None
    """None stands for infinitely many."""
    within: float
    """The typical variance of one estimate."""
    between: float
    """The variance between them."""

    def estimate(self, scale: Scale, ideal: float | None = None, method: str | None = None) -> Estimate:
        """Back on the statistic's own scale, with its interval and the test of the ideal value."""
        value = scale.unlinked(self.value)
        found = scale.interval(value, self.std_error / scale.slope(value), ideal, self.df)
        return replace(found, method=method or found.method)


Rule = Callable[[Floats, Floats], Pooled]
"""From the estimates and their variances, both on the scale of the link."""


def pool(values: Sequence[float], std_errors: Sequence[float], scale: Scale, rule: Rule) -> Pooled:
    """The values and standard errors are on the statistic's own scale, as a result has them."""
    if not all(map(scale.has_link_at, values)):
        raise NotComputable("An estimate lies at the end of its range, so they cannot be pooled.")
    errors = np.array([error * scale.slope(value) for value, error in zip(values, std_errors, strict=True)])
    return rule(np.array([scale.linked(value) for value in values]), np.square(errors))


def rubin(values: Floats, variances: Floats, complete_df: float | None = None) -> Pooled:
    """Rubin's rules, with Barnard and Rubin's (1999) degrees of freedom.

    `complete_df` are those that complete data would have, if they are finite.

    >>> pooled = rubin(np.array([1.0, 2.0, 3.0]), np.full(3, 4 / 3))
    >>> pooled.value, round(pooled.std_error**2, 4), pooled.df
    (2.0, 2.6667, 8.0)
    """
    count, within = len(values), float(variances.mean())
    between = float(np.var(values - values[0], ddof=1))
    added = (1 + 1 / count) * between
    share = added / (within + added) if added else 0.0
    inverse = share**2 / (count - 1)
    if complete_df is not None:
        observed = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - share)
        inverse += 1 / observed if observed else math.inf
    return Pooled(
        value=float(values[0] + np.mean(values - values[0])),
        std_error=math.sqrt(within + added),
        df=1 / inverse if inverse > 1e-12 else None,
        within=within,
        between=between,
    )


def missing_information(pooled: Pooled) -> float:
    """After Rubin's rules: the share of the information that is missing, which is mice's `fmi`."""
    if pooled.between <= 1e-12 * pooled.within:
        return 0.0
    known = pooled.within / pooled.std_error**2
    return 1 - known * (1 if pooled.df is None else (pooled.df + 1) / (pooled.df + 3))
