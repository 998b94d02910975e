"""Levels of a predictor whose follow-up is so short that the weights for censoring cannot make up for it."""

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
    for name in equation.variables:
        if name in equation.genotypes:
            continue
        has_levels = _has_levels(equation, name, frame[name])
        codes, labels = levels_of(frame[name]) if has_levels else _outer_fifths(frame[name])
        size, gain, variance, followed = (
            np.bincount(codes + 1, each, len(labels) + 1)[1:]
            for each in (before, change, change**2, observed.followed)
        )
        for level in np.flatnonzero(size + gain < _LEAST_RESTORED * size):
            who = (
                f"with {name}={labels[level]}" if has_levels else f"in the {labels[level]} fifth of {name!r}"
            )
            if has_levels and not followed[level]:
                raise InputError(
                    f"Nobody {who} was followed to the horizon, so their risk is unknown. Merge that level"
                    " with another, or choose an earlier horizon."
                )
            if -gain[level] > _STANDARD_ERRORS * np.sqrt(variance[level]):
                notes.append(
                    f"Follow-up is shorter for people {who}, and the weights for censoring restore only"
                    f" {percent(1 + gain[level] / size[level])} of them, so their risks are probably too"
                    " high. Choose an earlier horizon"
                    + (f", or fit with censoring_by={name!r} (--censoring-by)." if has_levels else ".")
                )
    return notes


def _has_levels(equation: Equation, name: str, column: "pd.Series[float]") -> bool:
    """Whether each of its values has a coefficient of its own."""
    if column.dtype.kind not in "fiu" or (equation.cohorts is not None and name == equation.cohorts.column):
        return True
    if equation.encoding is not None and name in equation.encoding.parsed.only_as_levels:
        return True
    return bool(((column == column.min()) | (column == column.max())).all())


def _outer_fifths(column: "pd.Series[float]") -> tuple[Ints, list[str]]:
    values = column.to_numpy(np.float64)
    low, high = np.quantile(values, [0.2, 0.8])
    return np.where(values < low, 0, np.where(values > high, 1, -1)), ["lowest", "highest"]
