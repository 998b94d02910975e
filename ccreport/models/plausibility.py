"""Published numbers that are not what a model needs: odds ratios, and a table's summary rows."""

import math
import re
from collections.abc import Mapping

import numpy as np

from ccreport.arrays import Floats
from ccreport.data.repeats import is_total_label
from ccreport.errors import InputError, quoted, require_flags
from ccreport.formatting import INTERCEPT
from ccreport.models.families import Family

_SUMMARY = re.compile(
    r"((grand|sub)[ -]?)?totals?:?|sum|observations|nobs|num\.? ?obs\.?|aic|bic|log[ -]?lik(elihood)?",
    re.IGNORECASE,
)
_NEAR_ONE = (0.9, 1.3)
"""Where the odds ratios of a year, a unit or an allele lie, and few log odds ratios do."""
_CERTAIN = 1 - 1e-9
DECLARE_SCALE = (
    "Say --exponentiated (exponentiated=True) to have their logarithms taken, or --not-exponentiated"
    " (exponentiated=False) if they are log odds ratios."
)


def refuse_summary_rows(coefficients: Mapping[str, float]) -> None:
    """A likely variable, such as `total` or `Total dose`, is suspect only if it is the others' sum."""
    for name, value in coefficients.items():
        is_summary = _SUMMARY.fullmatch(name.strip())
        if name.startswith("`") or not (is_summary or is_total_label(name)):
            continue
        others = sum(coefficients.values()) - value
        adds_up = np.isclose(value, [others, others - coefficients[INTERCEPT]], rtol=0.005, atol=0).any()
        if (adds_up and value) or (is_summary and not (name.islower() and name.isidentifier())):
            raise InputError(
                f"{name!r} looks like a summary row of the table, and not a term. Remove it or, if it is a"
                f" variable, write it in backticks: `{name}`."
            )


def on_log_scale(
    coefficients: Mapping[str, float], family: Family, exponentiated: bool | None
) -> Mapping[str, float]:
    if exponentiated is None:
        if family == "multiplicative" and (sign := _sign_of_odds_ratios(coefficients)):
            raise InputError(f"The coefficients look exponentiated, as odds ratios: {sign}. {DECLARE_SCALE}")
        return coefficients
    require_flags(exponentiated=exponentiated)
    if not exponentiated:
        return coefficients
    if family != "multiplicative":
        raise InputError(f"The {family} family has no odds ratios. Give its coefficients as they are.")
    if bad := [name for name, value in coefficients.items() if value <= 0]:
        raise InputError(
            f"Exponentiated coefficients are above 0, unlike {quoted(bad)}. Give every one so: the intercept"
            " as the baseline odds, or as 1 if it was not published."
        )
    return {name: math.log(value) for name, value in coefficients.items()}


def _sign_of_odds_ratios(coefficients: Mapping[str, float]) -> str | None:
    effects = np.array([value for name, value in coefficients.items() if name != INTERCEPT])
    if not len(effects) or effects.min() <= 0:
        return None
    if coefficients[INTERCEPT] > 0:
        return "all are above 0, even the intercept"
    if len(effects) >= 3 and np.mean((effects >= _NEAR_ONE[0]) & (effects <= _NEAR_ONE[1])) > 0.5:
        return "every effect is above 0, and most are near 1"
    return None


@np.errstate(all="ignore")
def shown_exponentiated(estimates: Floats, std_errors: Floats, statistics: Floats) -> bool | None:
    """What a table's Wald statistics prove, if anything. Exponentiating leaves them and the errors alone."""
    known = np.isfinite(statistics / std_errors)
    as_given, as_logs = (
        np.allclose((values / std_errors)[known], statistics[known], rtol=0.05, atol=0.05)
        for values in (estimates, np.log(estimates))
    )
    return None if as_given == as_logs else as_logs


def refuse_certain_risks(risks: Floats) -> None:
    """Odds ratios beside an intercept on the log scale show themselves only on data."""
    if 2 * np.count_nonzero(risks > _CERTAIN) > len(risks):
        raise InputError(
            "The model gives most of these people a risk of 1. Check that its coefficients are log odds"
            " ratios and not exponentiated, and that the data are in its units. If both hold, say"
            " --extrapolate (extrapolate=True)."
        )
