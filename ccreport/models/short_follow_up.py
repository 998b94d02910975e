"""Levels of a predictor whose follow-up is so short that the weights for censoring cannot make up for it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ccreport.arrays import Floats, Ints
from ccreport.data.rows import levels_of
from ccreport.errors import InputError
from ccreport.formatting import percent
from ccreport.models.equation import Equation
from ccreport.outcomes import FollowUp
from ccreport.study import Study

_LEAST_RESTORED = 0.9
_STANDARD_ERRORS = 3
_MOST_VALUES = 20
"""Of a column of numbers that is taken as levels."""


def check_levels(equation: Equation, study: Study, frame: pd.DataFrame, weights: Floats) -> list[str]:
    """Notes on the levels that the fit's `weights` do not restore to their size before censoring.

    The weight of their censored people has gone to other levels, which leaves their early events to stand for
    them. Such a level is refused if none of it was followed to the horizon.
    """
    observed, notes = study.observed, []
    if not isinstance(observed, FollowUp) or not observed.censored.any():
        return []
    before = study.sampling.weights
    change = weights * (before.sum() / weights.sum()) - before
    for name, codes, labels in _categories(equation, frame):
        size, gain, variance, followed = (
            np.bincount(codes + 1, each, len(labels) + 1)[1:]
            for each in (before, change, change**2, observed.followed)
        )
        for level in np.flatnonzero(size + gain < _LEAST_RESTORED * size):
            who = f"{name}={labels[level]}"
            if not followed[level]:
                raise InputError(
                    f"Nobody with {who} was followed to the horizon, so their risk is unknown. Merge that"
                    " level with another, or choose an earlier horizon."
                )
            if -gain[level] > _STANDARD_ERRORS * np.sqrt(variance[level]):
                notes.append(
                    f"Follow-up is shorter for people with {who}, and the weights for censoring restore only"
                    f" {percent(1 + gain[level] / size[level])} of them, so their risks are probably too"
                    f" high. Fit again with censoring_by={name!r} (--censoring-by)."
                )
    return notes


def _categories(equation: Equation, frame: pd.DataFrame) -> Iterator[tuple[str, Ints, list[str]]]:
    for name in equation.variables:
        if name in equation.genotypes:
            continue
        column = frame[name]
        # The first rows rule out most measurements, at little cost.
        if column.dtype.kind not in "fiu" or all(
            rows.nunique() <= _MOST_VALUES for rows in (column.head(1_000), column)
        ):
            yield name, *levels_of(column)
