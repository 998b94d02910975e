"""Predictors that are age under another name. The rates carry age, so its effect would count twice."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ccreport.arrays import Floats, Ints
from ccreport.data.rows import positions_among_values
from ccreport.errors import InputError

_SAME_AS_AGE, _MOSTLY_AGE = 0.02, 0.3
"""Shares of a predictor's variation that remain among people of one age."""
_FEWEST_UNUSUAL = 10
_FEWEST_SPARE_PEOPLE = 20
_NAMES_AGE = re.compile(r"(^|[^a-z])age", re.IGNORECASE)


def check_proxies(names: Sequence[str], age: str, samples: Sequence[pd.DataFrame]) -> list[str]:
    """Refuse a predictor that `age` determines in any of the samples, and note one that it nearly does."""
    notes, ages = [], [pd.to_numeric(each[age], errors="coerce").to_numpy(np.float64) for each in samples]
    advice = (
        f"The rates already carry age, so its effect would count twice. Write the term with {age!r} itself,"
        f" such as cut({age}, c(0, 50, 60, 120)) or I({age} - 50), and the years since an event as"
        f" I({age} - age_then)."
    )
    for name in names:
        found = (_unexplained(each[name], years) for each, years in zip(samples, ages, strict=True))
        share = min((each for each in found if each is not None), default=None)
        if share is None:
            if _NAMES_AGE.search(name):
                notes.append(f"If {name!r} is a form of present age, these risks are wrong. {advice}")
        elif share < _SAME_AS_AGE:
            raise InputError(
                f"The predictor {name!r} follows from {age!r}. {advice} If it is fixed for life, as a year of"
                f" birth is, and the study told it apart from age, leave {age!r} out of the reference"
                " population."
            )
        elif share < _MOSTLY_AGE:
            notes.append(
                f"The predictor {name!r} mostly follows from {age!r}, and is taken to be fixed for life. If"
                f" it changes with age, these risks are wrong. {advice}"
            )
    return notes


def _unexplained(column: "pd.Series[float]", ages: Floats) -> float | None:
    """Its variance within years of age, over its whole variance; None if these people cannot tell."""
    known = column.notna().to_numpy() & np.isfinite(ages)
    column, years = column[known], np.unique(np.floor(ages[known]), return_inverse=True)[1]
    codes, sizes = positions_among_values(column)[0], np.bincount(years)
    spare = len(years) - len(sizes)
    if spare < _FEWEST_SPARE_PEOPLE or len(sizes) < 2:
        return None
    if len(codes) - np.bincount(codes).max() < _FEWEST_UNUSUAL:
        return None

    def squares(groups: Ints) -> float:
        """Within groups: of a number, or of all the indicators of a category."""
        people = np.bincount(groups)
        if column.dtype.kind in "fiu":
            values = column.to_numpy(np.float64)
            return float(np.square(values - (np.bincount(groups, values) / people)[groups]).sum())
        cells, counts = np.unique(codes * len(people) + groups, return_counts=True)
        return float(len(codes) - (counts**2 / people[cells % len(people)]).sum())

    return squares(years) / spare / (squares(np.zeros_like(years)) / (len(years) - 1))
