"""A test of fit over imputed copies of the data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.errors import NotComputable
from ccreport.method_names import OVER_IMPUTATIONS
from ccreport.stats.fit.p_values import FitTest, _exceedance, _sizes


class Moments(NamedTuple):
    """All that pooling needs of a later copy's test, which can then let go of its people."""

    kept: Ints
    totals: Floats
    covariance: Floats

    @classmethod
    def of(cls, test: FitTest) -> "Moments":
        assert test.basis is not None
        return cls(test.basis.scores.kept, test.basis.scores.totals, test.basis.scores.covariance)


def pooled_test(key: str, first: FitTest, later: Sequence[Moments], seed: int) -> tuple[FitTest, float]:
    """Rubin's rules on the vector of scores; and the mean share of their variance that imputation adds.

    Notes
    -----
    The null's draws are the first copy's, which keep the skewness of rare events, plus a normal term for the
    variance between copies. In each draw's standard error, that variance is a chi-square on m - 1.
    """
    assert first.basis is not None
    copies = [Moments.of(first), *later]
    shared = reduce(np.intersect1d, [each.kept for each in copies])
    if not len(shared):
        raise NotComputable("The imputations have no direction to test in common.")
    places = [np.searchsorted(each.kept, shared) for each in copies]
    pairs, count = list(zip(copies, places, strict=True)), len(copies)
    totals = np.array([each.totals[at] for each, at in pairs])
    within = np.mean([each.covariance[np.ix_(at, at)] for each, at in pairs], axis=0)
    root = (totals - totals.mean(axis=0)) * np.sqrt((1 + 1 / count) / (count - 1))
    scores = replace(first.basis.scores, totals=totals.mean(axis=0), covariance=within + root.T @ root)
    size = float(_sizes(key, scores.z[None], scores)[0])

    own, added = first.basis.draw()[:, places[0]], np.square(root).sum(axis=0)
    generator, draws = np.random.default_rng([seed, 4]), len(own)
    drawn = own * np.sqrt(within.diagonal()) + generator.standard_normal((draws, count)) @ root
    drawn /= np.sqrt(within.diagonal() + added * generator.chisquare(count - 1, (draws, 1)) / (count - 1))
    regions = first.regions
    pooled = FitTest(
        float(scores.z[0]) if key in ("windmeijer", "spiegelhalter") else size,
        _exceedance(_sizes(key, drawn, scores), size),
        OVER_IMPUTATIONS,
        draws=draws,
        regions=[
            replace(regions[at], z=float(z)) for at, z in zip(places[0], scores.z, strict=True) if regions
        ],
    )
    return pooled, float(np.mean(added / scores.covariance.diagonal()))
