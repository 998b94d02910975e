"""Sampling strata, from the columns that name them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ccreport.arrays import Floats, Ints
from ccreport.data.rows import level_label, levels_of, refuse_rows
from ccreport.errors import InputError, did_you_mean, quoted

MOST_STRATA = 200
MATCHED_SETS = (
    "Individually matched sets have no single intercept, so a logistic fit to them gives neither population "
    "risks nor unbiased odds ratios. For conditional logistic regression, declare them: "
    "design=Matched('set'), or --matched-sets COL."
)


def strata_of(
    frame: pd.DataFrame, names: Sequence[str], outcome: Floats, most: int = MOST_STRATA
) -> tuple[Ints, list[str]]:
    """Each row's stratum, and the strata's labels. Rows with no outcome need none."""
    strata, labels = np.zeros(len(outcome), dtype=np.intp), [""]
    known = ~np.isnan(outcome)
    for name in names:
        codes, levels = levels_of(frame[name])
        advice = "Everyone sampled was sampled from some stratum: fill it in."
        refuse_rows(known & (codes < 0), np.full(len(codes), np.nan), name, "each person's stratum", advice)
        strata[known], used = pd.factorize((strata * len(levels) + codes)[known], sort=True)
        if len(used) > most:
            raise InputError(
                f"{quoted(names)} gives {len(used):,} strata, and the limit is {most}. {MATCHED_SETS}"
            )
        labels = [
            " / ".join(filter(None, [labels[code // len(levels)], levels[code % len(levels)]]))
            for code in used
        ]
    return strata, labels


def in_use(strata: Ints, count: int) -> tuple[Ints, Ints]:
    """The strata that have rows, and each row's position among them."""
    has_rows = np.bincount(strata, minlength=count) > 0
    return np.flatnonzero(has_rows), (has_rows.cumsum() - 1)[strata]


def values_by_stratum(given: object, name: str, labels: list[str], column: str | None) -> Floats:
    """One value for all strata, or a mapping from each to its own."""
    if not isinstance(given, Mapping):
        return np.array([given] * len(labels), dtype=np.float64)
    values = {level_label(stratum): value for stratum, value in given.items()}
    if unknown := [stratum for stratum in values if stratum not in labels]:
        raise InputError(
            f"A {name} is given for {quoted(unknown)}, but the strata of {column!r} in the data are "
            f"{quoted(labels)}.{did_you_mean(unknown[0], labels)}"
        )
    if absent := [stratum for stratum in labels if stratum not in values]:
        raise InputError(f"No {name} is given for {quoted(absent)} of {column!r}. Give one for each.")
    return np.array([values[stratum] for stratum in labels], dtype=np.float64)
