"""Acceptance criteria. Each passes, fails or cannot be assessed, and only a pass counts."""

import math
from collections.abc import Collection, Sequence
from functools import partial

from msgspec.structs import replace

from ccreport import formatting
from ccreport.errors import InputError, did_you_mean, quoted
from ccreport.formatting import Unit
from ccreport.package.plan import Criterion
from ccreport.report.cells import is_no_evidence
from ccreport.result import EVERYONE, SMALL_CENTRE, Findings, Row, Verdict
from ccreport.stats.catalogue import CATALOGUE, DIFFERENCES
from ccreport.subgroup_misses import SMALL_SUBGROUP
from ccreport.validation import Options

_BOUNDED = {
    "estimate": "estimate",
    "lower": "lower 95% limit",
    "upper": "upper 95% limit",
    "interval": "95% interval",
    "p_value": "p-value",
    "p_adjusted": "Holm-adjusted p-value",
}
_P_VALUES = ("p_value", "p_adjusted")


def checked(
    criterion: Criterion, options: Options, keys: Collection[str], comparators: Sequence[str]
) -> Criterion:
    """Refuse a criterion that no data could answer, and name the threshold and model if there is one each."""
    key = criterion.statistic
    if key not in CATALOGUE:
        advice = did_you_mean(key, CATALOGUE) or f" Choose among {quoted(CATALOGUE, len(CATALOGUE))}."
        raise InputError(f"There is no statistic {key!r}.{advice}")
    _check_bounds(criterion)
    if key.endswith("_new_centre") and criterion.of not in ("lower", "upper", "interval"):
        raise InputError(
            f"{key!r} is a range. Set 'of' to 'lower', 'upper' or 'interval', or judge the pooled value."
        )
    if key not in keys:
        raise InputError(f"{key!r} is not computed. It needs {_brought_by(key, options)}.")
    if criterion.group not in (None, EVERYONE) and column_of(criterion, options.by) is None:
        column = (criterion.group or "").partition("=")[0].strip()
        advice = did_you_mean(column, options.by)
        raise InputError(f"The group's column {column!r} is not in 'by' of [analysis].{advice}")
    is_overall_only = not CATALOGUE[key].is_of_one_sample
    if column_of(criterion, options.by) and (is_overall_only or criterion.model is not None):
        subject = repr(key) if is_overall_only else "A comparator"
        raise InputError(f"{subject} is measured on everyone, and not in subgroups. Leave 'group' out.")
    at = [value for value in options.thresholds_of(key) if value is not None]
    threshold = at[0] if criterion.threshold is None and len(at) == 1 else criterion.threshold
    if at and threshold not in at:
        raise InputError(f"'threshold' must be one of those in [analysis]: {at}.")
    if not at and threshold is not None:
        raise InputError(f"{key!r} has no threshold. Leave that out.")
    is_difference, model = key in DIFFERENCES, criterion.model
    if is_difference and model is None and len(comparators) == 1:
        model = comparators[0]
    if (is_difference or model is not None) and model not in comparators:
        raise InputError(f"'model' must name a [[compare]] table: {quoted(comparators) or 'there is none'}.")
    return replace(criterion, threshold=threshold, model=model)


def column_of(criterion: Criterion, by: Sequence[str]) -> str | None:
    """The subgroup's column. Names and levels may both hold an equals sign."""
    group = criterion.group or ""
    columns = [name for name in by if group == name or group.removeprefix(name).lstrip().startswith("=")]
    return max(columns, key=len, default=None)


def judge(criteria: Sequence[Criterion], findings: Findings, by: Sequence[str]) -> list[Verdict]:
    groups = list(dict.fromkeys(row.group for row in findings.statistics))
    verdicts = []
    for criterion in criteria:
        if (column := column_of(criterion, by)) is None:
            named = [EVERYONE]
        elif criterion.group == column:
            named = [group for group in groups if column_of(replace(criterion, group=group), by) == column]
        else:
            level = (criterion.group or "").removeprefix(column).lstrip()[1:].strip()
            named = [f"{column}={level}"]
        verdicts += [_verdict(criterion, group, findings, groups) for group in named]
    return verdicts


def _check_bounds(criterion: Criterion) -> None:
    bounds = list(criterion.given("at_least", "at_most").values())
    if not bounds or not all(map(math.isfinite, bounds)):
        raise InputError("Give 'at_least', 'at_most' or both, as finite numbers.")
    if bounds != sorted(bounds):
        raise InputError("'at_least' is above 'at_most', which nothing can meet. Swap them.")
    unit, (lowest, highest) = _unit(criterion), CATALOGUE[criterion.statistic].scale_at(None).limits
    is_share = unit in ("share", "p_value") or (unit == "index" and -1 <= lowest < highest <= 1)
    if is_share and max(bounds) > 1:
        raise InputError(f"This number is at most 1, but a bound is {max(bounds):g}. Write 80% as 0.8.")


def _brought_by(key: str, options: Options) -> str:
    if not (needs := CATALOGUE[key].needs):
        return "a place among the 'statistics' in [analysis]"
    options_needed = (need for need in needs if need != "own_data")
    needed = " and ".join(
        "a [[compare]] table" if need == "compare" else f"{need!r} in [analysis]" for need in options_needed
    )
    needed += ", on the model's own data" if "own_data" in needs else ""
    return needed if options.statistics is None else f"{needed}, and a place among its 'statistics'"


def _verdict(criterion: Criterion, group: str, findings: Findings, groups: Sequence[str]) -> Verdict:
    rows = findings.find(criterion.statistic, group, criterion.threshold, criterion.model)
    wording = _wording(criterion, group, "number" if findings.model.is_score else "share")
    if not rows:
        reason = (
            "It is not computed for a comparator."
            if group in groups
            else f"Nobody is in this subgroup.{did_you_mean(group, groups)}"
        )
        return Verdict(
            criterion=wording, observed=formatting.MISSING, outcome="not_assessable", reason=reason
        )
    row, unit = rows[0], _unit(criterion)
    values = [row.lower, row.upper] if criterion.of == "interval" else [getattr(row, criterion.of)]
    shown = row.estimate, row.lower, row.upper, unit, CATALOGUE[row.statistic].ideal
    observed = (
        formatting.p_value(values[0], row.draws if criterion.of == "p_value" else None)
        if criterion.of in _P_VALUES
        else formatting.interval(*shown)
    )
    low = -math.inf if criterion.at_least is None else criterion.at_least
    high = math.inf if criterion.at_most is None else criterion.at_most
    outside = [value for value in values if value is not None and not low <= value <= high]
    # A value that was drawn to its ideal can never pass, but it fails if it misses even so.
    if row.by_construction and (not outside or is_no_evidence(row)):
        obstacle: str | None = "It is drawn to its ideal by construction, so these data cannot test it."
    else:
        obstacle = _obstacle(criterion, row, values, findings)
    if obstacle:
        return Verdict(criterion=wording, observed=observed, outcome="not_assessable", reason=obstacle)
    if not outside:
        return Verdict(
            criterion=wording, observed=observed, outcome="pass", reason=_caution(criterion, findings)
        )
    rounded = partial(formatting.number, unit=unit, extra=formatting.extra_digits(*shown))
    hidden = rounded(outside[0]) in (rounded(low), rounded(high))
    digits = next(d for d in range(4, 18) if not low <= float(f"{outside[0]:.{d}g}") <= high)
    part = criterion.of
    if part == "interval":
        part = "lower" if outside[0] == row.lower else "upper"
    unrounded = f"The {_BOUNDED[part]} is {_in_full(outside[0], unit, digits)}." if hidden else None
    return Verdict(criterion=wording, observed=observed, outcome="fail", reason=unrounded)


def _obstacle(
    criterion: Criterion, row: Row, values: Sequence[float | None], findings: Findings
) -> str | None:
    """Why the row is no evidence, for or against."""
    if row.estimate is None:
        return row.note or "It could not be computed."
    if (row.statistic, row.group, findings.study.design) == ("event_rate", EVERYONE, "prevalence"):
        return "The plan itself declares this rate."
    if any(value is None or math.isnan(value) for value in values):
        lacking = _BOUNDED[criterion.of if criterion.of in _P_VALUES else "interval"]
        return f"It has no {lacking}. {row.note or ''}".strip()
    if CATALOGUE[row.statistic].topic == "centres" and findings.centres and findings.centres.are_mostly_small:
        return f"Most centres have fewer than {SMALL_CENTRE} cases or controls, so this is not reliable."
    if row.group != EVERYONE and criterion.of != "estimate":
        people, cases = (findings.find(key, row.group)[0].estimate or 0 for key in ("n", "cases"))
        if min(cases, people - cases) < SMALL_SUBGROUP:
            return f"With fewer than {SMALL_SUBGROUP} cases or controls, the interval is not reliable."
    return None


def _caution(criterion: Criterion, findings: Findings) -> str | None:
    """Why a pass may owe something to an interval that is too narrow."""
    key = criterion.statistic
    is_affected = key.endswith("_new_centre") or (
        key == "calibration_slope_pooled" and criterion.of != "estimate"
    )
    return findings.centres.caution if is_affected and findings.centres else None


def _unit(criterion: Criterion) -> Unit:
    return "p_value" if criterion.of in _P_VALUES else CATALOGUE[criterion.statistic].unit


def _wording(criterion: Criterion, group: str, threshold_unit: Unit = "share") -> str:
    """
    >>> _wording(Criterion(statistic="sensitivity", of="lower", at_least=0.8, threshold=0.05), "sex=F")
    'Sensitivity (cases caught) at 5%, sex=F: lower 95% limit at least 80%'
    """
    subject = CATALOGUE[criterion.statistic].label
    if criterion.statistic == "high_risk_share":
        subject = f"Share at {criterion.threshold:g} times the average risk"
    elif criterion.threshold is not None:
        subject += f" at {_in_full(criterion.threshold, threshold_unit)}"
    if criterion.model is not None:
        subject += f" {'from' if criterion.statistic in DIFFERENCES else 'of'} {criterion.model}"
    if group != EVERYONE:
        subject += f", {group}"
    given = criterion.given("at_least", "at_most")
    bounds = [_in_full(bound, _unit(criterion)) for bound in given.values()]
    relation = "within" if len(bounds) == 2 else next(iter(given)).replace("_", " ")
    return f"{subject}: {_BOUNDED[criterion.of]} {relation} {' to '.join(bounds)}"


def _in_full(value: float, unit: Unit, digits: int = 12) -> str:
    return f"{100 * value:.{digits}g}%" if unit == "share" else f"{value:.{digits}g}"
