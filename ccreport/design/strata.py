"""Sampling strata, from the columns that name them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ccreport.arrays import Floats, Ints
from ccreport.data.rows import levels_of, refuse_rows
from ccreport.errors import InputError, quoted

MOST_STRATA = 200
MATCHED_SETS = (
    "Individually matched sets have no single intercept, so a logistic fit to them gives neither population "
    "risks nor unbiased odds ratios. For conditional logistic regression, declare them: "
    "design=Matched('set'), or --matched-sets COL."
)


def strata_of(frame: pd.DataFrame, names: Sequence[str], outcome: Floats) -> tuple[Ints, list[str]]:
    """Each row's stratum, and the strata's labels. Rows with no outcome need none."""
    strata, labels = np.zeros(len(outcome), dtype=np.intp), [""]
    known = ~np.isnan(outcome)
    for name in names:
        codes, levels = levels_of(frame[name])
        advice = "Everyone sampled was sampled from some stratum: fill it in."
        refuse_rows(known & (codes < 0), np.full(len(codes), np.nan), name, "each person's stratum", advice)
        strata[known], used = pd.factorize((strata * len(levels) + codes)[known], sort=True)
        if len(used) > MOST_STRATA:
            raise InputError(
                f"{quoted(names)} gives {len(used):,} strata, and the limit is {MOST_STRATA}. {MATCHED_SETS}"
            )
        labels = [
            " / ".join(filter(None, [labels[code // len(levels)], levels[code % len(levels)]]))
            for code in used
        ]
    return strata, labels
