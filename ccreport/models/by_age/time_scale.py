"""Whether a cohort's follow-up is on the scale of rates by age."""

import numpy as np

from ccreport.arrays import Floats
from ccreport.errors import InputError
from ccreport.formatting import percent
from ccreport.models.by_age.rate_tables import OLDEST
from ccreport.outcomes import FollowUp, Observed

_MOST_SLIPS = 0.01
"""The share of impossible ages that is put down to single errors, and not to the units."""


def require_years_from_entry(ages: Floats, observed: Observed) -> None:
    """Refuse times that cannot be years, and `ages` that are those at exit."""
    if not isinstance(observed, FollowUp):
        return
    if observed.entry is not None:
        at_entry, at_exit = (
            float(np.mean(np.abs(ages - each) < 1)) for each in (observed.entry, observed.exit)
        )
        if at_exit > max(at_entry, 1 - _MOST_SLIPS):
            raise InputError(
                "The model's column of ages holds each person's age at exit, and a risk runs from the age at"
                " entry. Put that in the column."
            )
    if (impossible := float(np.mean(ages + observed.time > OLDEST))) > _MOST_SLIPS:
        raise InputError(
            f"By their age and their time of follow-up, {percent(impossible)} of people would have lived past"
            f" {OLDEST}. Rates by age need the times and the horizon in years, and the age at entry."
        )
