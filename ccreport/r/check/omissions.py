"""What the cross-check did not cover, in words."""

from collections.abc import Iterable, Sequence

from ccreport.r.check.inputs import Scope
from ccreport.result import EVERYONE, Findings, Row
from ccreport.stats import catalogue


def omissions(findings: Findings, scope: Scope, lacking: Sequence[tuple[Row, str]]) -> list[str]:
    """`lacking` has each row and part for which R gave no number."""
    whole = [row for row, part in lacking if part == "estimate"]
    unchecked = set(whole)
    partly = [(row, part) for row, part in lacking if row not in unchecked]
    p_values = [row for row, part in partly if part == "p_value" and row.statistic in catalogue.TESTS]
    overall = [row for row in p_values if row.group == EVERYONE]
    intervals = [row for row, part in partly if part in ("lower", "upper")]
    further = [each.title for each in findings.exhibits] + [each.title for each in findings.curves.charts]
    listed = [model] if (model := _the_model(findings, scope)) else []
    if whole:
        listed.append(f"These statistics: {_labels(whole)}")
    if intervals:
        listed.append(f"The intervals of: {_labels(intervals)}")
    if overall:
        listed.append(f"The resampled p-values of: {_labels(overall)}")
    if len(p_values) > len(overall):
        listed.append("The resampled p-values in subgroups")
    if any(row.p_adjusted is not None for row in findings.statistics):
        listed.append("Holm's adjustment of p-values")
    if any(row.p_slope_refitted is not None for row in findings.statistics):
        listed.append("The primary test with the slope refitted")
    if any(row.model is not None for row in findings.statistics):
        listed.append("The coefficients of the other models")
    if further:
        listed.append(f"These tables and figures: {'; '.join(further)}")
    return [
        *listed,
        "The description of the sample, the curves in figures, and the limits of risk groups and regions",
        "The reading of files, and the coding of the outcome and of genotypes: R is given their results",
    ]


def _the_model(findings: Findings, scope: Scope) -> str | None:
    if findings.model.source == "risk_column":
        return "The risks themselves, and any correction of their scale, which R takes as given"
    if scope.on_boundary:
        return "The fit, which lies on the boundary of the additive family: R takes its coefficients as given"
    if scope.development is None:
        return "The model's coefficients, which R takes as given: it lacks the data that they came from"
    if scope.intercept_is_given:
        return "The calibration to a reference population: R takes that intercept as given"
    return None


def _labels(rows: Iterable[Row]) -> str:
    return "; ".join(dict.fromkeys(catalogue.CATALOGUE[row.statistic].label for row in rows))
