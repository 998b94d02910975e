"""A test of fit over imputed copies of the data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from ccreport.errors import NotComputable
from ccreport.method_names import OVER_IMPUTATIONS
from ccreport.stats.fit.p_values import FitTest, _exceedance, _sizes


def pooled_test(key: str, tests: Sequence[FitTest], seed: int) -> tuple[FitTest, float]:
    """Rubin's rules on the vector of scores; and the mean share of their variance that imputation adds.

    Notes
    -----
    The null's draws are the first copy's, which keep the skewness of rare events, plus a normal term for the
    variance between copies. In each draw's standard error, that variance is a chi-square on m - 1.
    """
    bases = [test.basis for test in tests if test.basis]
    if len(bases) < len(tests):
        raise NotComputable("Under this design, the test cannot be pooled over imputations.")
    shared = reduce(np.intersect1d, [basis.scores.kept for basis in bases])
    if not len(shared):
        raise NotComputable("The imputations have no direction to test in common.")
    places = [np.searchsorted(basis.scores.kept, shared) for basis in bases]
    pairs, count = list(zip(bases, places, strict=True)), len(tests)
    totals = np.array([basis.scores.totals[at] for basis, at in pairs])
    within = np.mean([basis.scores.covariance[np.ix_(at, at)] for basis, at in pairs], axis=0)
    root = (totals - totals.mean(axis=0)) * np.sqrt((1 + 1 / count) / (count - 1))
    scores = replace(bases[0].scores, totals=totals.mean(axis=0), covariance=within + root.T @ root)
    size = float(_sizes(key, scores.z[None], scores)[0])

    own, added = bases[0].draw()[:, places[0]], np.square(root).sum(axis=0)
    generator, draws = np.random.default_rng([seed, 4]), len(own)
    drawn = own * np.sqrt(within.diagonal()) + generator.standard_normal((draws, count)) @ root
    drawn /= np.sqrt(within.diagonal() + added * generator.chisquare(count - 1, (draws, 1)) / (count - 1))
    regions = tests[0].regions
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
