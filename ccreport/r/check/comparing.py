"""R's answers set beside the findings."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ccreport.method_names import BOOTSTRAP, WITHOUT_REFITS
from ccreport.r.check.agreement import RELATIVE, ROUNDING, Ledger, simulation_tolerance, tolerance
from ccreport.result import EVERYONE, Coefficient, Region, RiskGroup, Row
from ccreport.stats import catalogue

Answer = Mapping[str, Any]
BASE_R = "R"
MOST_LISTED_COEFFICIENTS = 8
PARTS = {
    "estimate": "",
    "std_error": ", standard error",
    "lower": ", lower limit",
    "upper": ", upper limit",
    "p_value": ", p-value",
    "df": ", degrees of freedom",
}
_KINDS = {
    "std_error": "Other standard errors",
    "lower": "Interval limits",
    "upper": "Interval limits",
    "p_value": "Computed p-values",
    "df": "Degrees of freedom",
}
_OF_COEFFICIENTS = "Odds ratios, and limits and p-values of coefficients"
_LARGEST_EXPONENT = 709.0
_HEADLINE = (
    *("population_intercept", "auc", "brier", "observed_expected"),
    *("calibration_in_the_large", "calibration_slope"),
)


def numbers_in(answer: Answer) -> dict[str, float]:
    """R has no scalars: its single numbers come as vectors of one."""
    return {
        name: value[0]
        for name, value in answer.items()
        if isinstance(value, list) and len(value) == 1 and isinstance(value[0], float)
    }


def label_of(row: Row) -> str:
    label = catalogue.CATALOGUE[row.statistic].label
    at = "" if row.threshold is None else f" at {row.threshold:g}"
    among = "" if row.group == EVERYONE else f" ({row.group})"
    return f"{label}{at}{among}{'' if row.model is None else f' ({row.model})'}"


def compare_coefficients(
    ledger: Ledger,
    coefficients: Sequence[Coefficient],
    answers: Sequence[Mapping[str, float]],
    authority: str,
) -> None:
    """Terms are matched by position, so names that collide cannot be confused."""
    if len(answers) != len(coefficients):
        ledger.add("Number of coefficients", authority, len(coefficients), len(answers), 0.0)
        return
    listed = 0 if authority == "survey" else MOST_LISTED_COEFFICIENTS
    for position, (row, other) in enumerate(zip(coefficients, answers, strict=True)):
        kinds = {"std_error": "Standard errors of coefficients", "estimate": None}
        if position >= listed:
            kinds["estimate"] = "Other coefficients" if listed else "Coefficients"
        for part, suffix in PARTS.items():
            if part in other and (python := getattr(row, part)) is not None:
                quantity, kind = f"Coefficient of {row.term}{suffix}", kinds.get(part, _OF_COEFFICIENTS)
                ledger.add(quantity, authority, python, other[part], tolerance(part, other), kind)
        ratios = {"estimate": row.odds_ratio, "lower": row.odds_ratio_lower, "upper": row.odds_ratio_upper}
        for part, ratio in ratios.items():
            if ratio is not None and part in other:
                expected = math.exp(min(other[part], _LARGEST_EXPONENT))
                quantity, allowed = f"Odds ratio of {row.term}{PARTS[part]}", tolerance(part, other)
                ledger.add(quantity, authority, ratio, expected, expected * allowed, _OF_COEFFICIENTS)


def compare_statistic(ledger: Ledger, row: Row, answer: Answer) -> list[str]:
    """Enter each number of the row that R has too. Returns the parts that R lacks."""
    other = numbers_in(answer)
    lacking = []
    for part, suffix in PARTS.items():
        if (python := getattr(row, part)) is None:
            continue
        if part == "p_value" and "p_asymptotic" in other:
            lacking += _compare_p_values(ledger, row, other)
        elif part not in other:
            lacking.append(part)
        else:
            allowed = 0.0 if row.statistic in ("n", "cases") else tolerance(part, other)
            ledger.add(label_of(row) + suffix, BASE_R, python, other[part], allowed, _kind(row, part))
    for authority, opinion in answer.get("outside", {}).items():
        theirs = numbers_in(opinion)
        # Their standard error sets the scale for a value near 0, and ours stands in where they give none.
        scaled = {"std_error": other.get("std_error", 0.0)} | theirs
        for part in theirs:
            if (python := getattr(row, part)) is not None:
                kind = "Standard errors" if part == "std_error" else None
                ledger.add(
                    label_of(row) + PARTS[part],
                    authority,
                    python,
                    theirs[part],
                    tolerance(part, scaled),
                    kind,
                )
    return lacking


def _kind(row: Row, part: str) -> str | None:
    """The line of the table that the comparison shares with others; None for a line of its own."""
    if row.model is not None:
        return "Comparisons with other models"
    if row.group != EVERYONE:
        return "Subgroups"
    if part != "estimate":
        return None if part == "std_error" and row.statistic in _HEADLINE else _KINDS[part]
    if row.threshold is not None:
        return "Measures at thresholds"
    if row.statistic in catalogue.TAILS:
        return "Observed / expected in the tails"
    return "Calibration errors of the smooth curve" if row.statistic in catalogue.CURVE_ERRORS else None


def _compare_p_values(ledger: Ledger, row: Row, other: Mapping[str, float]) -> list[str]:
    """Where either side simulates, the tolerance is the simulations' error."""
    simulated = row.method in (*WITHOUT_REFITS, BOOTSTRAP)
    asymptotic = [
        ("large-sample p-value", row.p_asymptotic),
        *([] if simulated else [("p-value", row.p_value)]),
    ]
    for name, python in asymptotic:
        if python is None:
            continue
        value, kind = other["p_asymptotic"], _kind(row, "p_value")
        allowed = tolerance("p_asymptotic", other)
        if "asymptotic_draws" in other:
            draws = row.draws if row.method != BOOTSTRAP else None
            allowed = simulation_tolerance(python, draws or 9_999, value, other["asymptotic_draws"])
            kind = "Large-sample p-values of max-tests"
        ledger.add(f"{label_of(row)}, {name}", BASE_R, python, value, allowed, kind)
    if not simulated:
        return []
    if "p_simulated" not in other or row.p_value is None or row.draws is None:
        return ["p_value"]
    allowed = simulation_tolerance(row.p_value, row.draws, other["p_simulated"], other["simulated_draws"])
    kind = None if row.statistic == "tail_max" else "Other simulated p-values"
    ledger.add(
        f"{label_of(row)}, simulated p-value", BASE_R, row.p_value, other["p_simulated"], allowed, kind
    )
    return []


def compare_regions(ledger: Ledger, regions: Sequence[Region], answer: Answer) -> None:
    by_shares = {
        (round(lower, 9), round(upper, 9)): z
        for lower, upper, z in zip(answer["lower_share"], answer["upper_share"], answer["z"], strict=True)
    }
    for region in regions:
        z = by_shares.get((round(region.lower_share, 9), round(region.upper_share, 9)), math.nan)
        quantity = f"Tail region {region.lower_share:g} and {region.upper_share:g}, z"
        ledger.add(
            quantity, BASE_R, region.z, z, RELATIVE * max(abs(z), *answer["unit"]), "z in the tail regions"
        )


def compare_groups(ledger: Ledger, groups: Sequence[RiskGroup], answers: Sequence[Answer]) -> None:
    if len(answers) != len(groups):
        ledger.add("Number of risk groups", BASE_R, len(groups), len(answers), 0.0)
        return
    for group, answer in zip(groups, answers, strict=True):
        for part, other in numbers_in(answer).items():
            quantity = f"Risk group {group.label}, {part.replace('_', ' ')}"
            allowed = RELATIVE * other + ROUNDING
            ledger.add(quantity, BASE_R, getattr(group, part), other, allowed, "Tenths of risk")
