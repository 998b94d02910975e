"""How many people give intervals of stated widths. The intervals are those that a validation would report."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from numbers import Real

import pandas as pd

from ccreport.errors import InputError, NotComputable, did_you_mean, quoted
from ccreport.inference.intervals import Estimate
from ccreport.simulation.planned import PlannedStudy
from ccreport.simulation.power import MOST_PEOPLE
from ccreport.stats.catalogue import AT_THRESHOLDS, CATALOGUE
from ccreport.stats.workings import Workings
from ccreport.validation.options import numbers_in

KEYS = ("observed_expected", "calibration_in_the_large", "calibration_slope", "auc", *AT_THRESHOLDS)
COLUMNS = ("statistic", "people", "cases", "threshold", "interval_width", "expected", "note")
FEWEST = 10
"""Cases, and others: with fewer, no interval is to be relied on."""
_FIRST_TRIAL = 200


def people_for_widths(
    study: PlannedStudy, widths: Mapping[str, float] | None, thresholds: float | Sequence[float] | None = None
) -> pd.DataFrame:
    at = numbers_in(thresholds, "thresholds", 1.0)
    rows = [
        _row(study, key, threshold, width)
        for key, width in _checked(widths, at).items()
        for threshold in (at if key in AT_THRESHOLDS else [None])
    ]
    types = {"people": "Int64", "cases": "Int64", "threshold": "float64", "expected": "float64"}
    frame = pd.DataFrame(rows, columns=COLUMNS).astype(types)
    frame.attrs["notes"] = [study.describe()]
    return frame


def _checked(widths: Mapping[str, float] | None, thresholds: Sequence[float]) -> Mapping[str, float]:
    if not isinstance(widths, Mapping) or not widths:
        raise InputError("Give the `widths` of the 95% intervals, as in {'auc': 0.1} (--width auc=0.1).")
    for key, width in widths.items():
        if key not in KEYS:
            advice = did_you_mean(str(key), KEYS) or f" Choose among {quoted(KEYS, len(KEYS))}."
            raise InputError(f"No width can be planned for {key!r}.{advice}")
        widest = 1 if CATALOGUE[key].unit != "number" else math.inf
        if isinstance(width, bool) or not isinstance(width, Real) or not 0 < width < widest:
            must = "between 0 and 1" if widest == 1 else "above 0"
            raise InputError(f"The width for {key!r} must be a number {must}, not {width!r}.")
    needing = [key for key in widths if key in AT_THRESHOLDS]
    if needing and not thresholds:
        raise InputError(
            f"For {quoted(needing)}, give the `thresholds` (--threshold) at which to flag people."
        )
    if thresholds and not needing:
        raise InputError("None of these statistics has a threshold. Leave the thresholds out.")
    return widths


def _row(study: PlannedStudy, key: str, threshold: float | None, width: float) -> dict[str, object]:
    @cache
    def typical(cases: int) -> Estimate | str:
        """The estimate with its interval, or why there is none."""
        on = Workings(study.typical_sample(cases), thresholds=[] if threshold is None else [threshold])
        try:
            found = CATALOGUE[key].measure(on, threshold)
        except NotComputable as reason:
            return str(reason)
        assert isinstance(found, Estimate)
        return found if found.lower is not None else found.note or "It has no interval."

    def width_at(cases: int) -> float:
        found = typical(cases)
        return math.inf if isinstance(found, str) else (found.upper or 0.0) - (found.lower or 0.0)

    share = study.case_share
    fewest, most = math.ceil(FEWEST * max(1, share / (1 - share))), math.floor(MOST_PEOPLE * share)
    if most < fewest:
        raise InputError(
            f"Even {MOST_PEOPLE:,} people would hold under {FEWEST} cases, or under {FEWEST} others."
        )
    cases = _fewest_cases(width_at, width, fewest, most)
    row: dict[str, object] = {"statistic": key, "threshold": threshold, "interval_width": float(width)}
    if isinstance(found := typical(cases or most), str):
        raise InputError(f"This study cannot give {key!r}. {found}")
    if cases is None:
        note = f"Even {MOST_PEOPLE:,} people give a width of {width_at(most):.3g}."
        if getattr(study.design, "prevalence_interval", None) is not None:
            note += " No number of people narrows the prevalence's own interval."
        return row | {"expected": found.estimate, "note": note}
    note = (
        f"Fewer might do, but an interval needs {FEWEST} cases and {FEWEST} others."
        if cases == fewest
        else ""
    )
    return row | {"people": study.people_for(cases), "cases": cases, "expected": found.estimate, "note": note}


def _fewest_cases(width_at: Callable[[int], float], target: float, fewest: int, most: int) -> int | None:
    """1 / width^2 is nearly proportional to the size, so few trials find where it crosses the target.

    >>> _fewest_cases(lambda cases: 2 / cases**0.5, 0.1001, 10, 10_000)
    400
    """
    from scipy.optimize import brentq

    def gain(cases: float) -> float:
        return (target / width_at(math.floor(cases))) ** 2

    if gain(fewest) >= 1:
        return fewest
    low, high = fewest, min(max(_FIRST_TRIAL, fewest), most)
    while gain(high) < 1:
        if high == most:
            return None
        low, high = high, min(math.ceil(1.2 * high / max(gain(high), 0.01)), most)
    cases = max(math.floor(brentq(lambda size: gain(size) - 1, low, high, xtol=0.5, rtol=1e-4)), fewest)
    return next(size for size in range(cases, high + 1) if gain(size) >= 1)
