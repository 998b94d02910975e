"""What the cross-check did not cover, in words."""

from collections.abc import Iterable, Sequence
from itertools import product

from ccreport.r.check.comparing import PARTS
from ccreport.r.check.inputs import Scope, refitted_here
from ccreport.r.objects.matrix import r_encoding
from ccreport.result import EVERYONE, Findings, Row
from ccreport.stats import catalogue
from ccreport.validation import Analysis

_COMPARED_OR_NOT_ESTIMATED = {*PARTS, "p_asymptotic", "threshold"}
_OTHER_PARTS = {
    "p_adjusted": "Holm's adjustment of p-values",
    "p_slope_refitted": "The primary test with the slope refitted",
}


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
    if findings.model.by_age is not None:
        listed.append(
            "The baseline hazard by age, which R takes as given, and the intervals of people's risks"
        )
    if whole:
        listed.append(f"These statistics: {_labels(whole)}")
    if intervals:
        listed.append(f"The intervals of: {_labels(intervals)}")
    if overall:
        listed.append(f"The resampled p-values of: {_labels(overall)}")
    if len(p_values) > len(overall):
        listed.append("The resampled p-values in subgroups")
    # Whatever else R lacks, and any number that a row may come to hold, is listed without being named here.
    named = {*((row, "p_value") for row in p_values), *product(intervals, ("lower", "upper"))}
    for part, name in PARTS.items():
        if rows := [row for row, lacked in partly if lacked == part and (row, part) not in named]:
            listed.append(f"The {name.lstrip(', ')} of: {_labels(rows)}")
    for part in Row.__struct_fields__:
        rows = [row for row in findings.statistics if isinstance(getattr(row, part), float)]
        if rows and part not in _COMPARED_OR_NOT_ESTIMATED:
            listed.append(_OTHER_PARTS.get(part) or f"The {part} of: {_labels(rows)}")
    if any(row.model is not None for row in findings.statistics):
        listed.append("The coefficients of the other models")
    if (follow_up := findings.study.follow_up) and follow_up.alternative:
        listed.append("The figures under the other estimate of censoring, and cumulative incidence over time")
    if findings.heterogeneity:
        also = ", and tau and I-squared between centres" if findings.centres else ""
        listed.append(f"The tests of whether subgroups differ{also}")
    if further:
        listed.append(f"These tables and figures: {'; '.join(further)}")
    return [
        *listed,
        "The description of the sample, the curves in figures, and the limits of risk groups and regions",
        "The reading of files, and the coding of the outcome and of genotypes: R is given their results",
    ]


def decisions(analysis: Analysis, scope: Scope) -> str:
    """Every judgement in `inputs.arguments_for`. R would repeat a wrong one, and agree."""
    stored, refitted = analysis.stored, refitted_here(analysis)
    equation, own = stored.equation, "are" if analysis.apparent else "are not"
    taken = {
        f"that these {own} the data that the model was fitted to": stored.own_signature,
        "that it was fitted under this design": analysis.model.origin is None and scope.development,
        f"that a recalibration fitted its {refitted} to these data": refitted != "nothing",
        "that it was not recalibrated on these data": stored.recalibration and refitted == "nothing",
        "that its intercept was later calibrated on its own sample": scope.later_prevalence,
        f"that it gives {'absolute' if stored.baseline.gives_risk else 'only relative'} risks": True,
        "whether people are ranked within their cohorts": equation.cohorts,
        "which cohorts it leaves out": equation.cohorts and scope.development is None,
        "which variants match the score, and their sum for each person": equation.polygenic,
        "which genotypes may be missing": equation.genotypes,
        "the columns of the model matrix, which the user's own R built": r_encoding(stored),
        "which columns are numbers or categories, and the order of their levels": equation.encoding,
        "who is in each subgroup": analysis.options.groupings,
        "which statistics the data can support": True,
    }
    return "These decisions, which R takes from Python: " + "; ".join(text for text in taken if taken[text])


def _the_model(findings: Findings, scope: Scope) -> str | None:
    if findings.model.source == "risk_column":
        return "The risks themselves, and any correction of their scale, which R takes as given"
    if findings.model.is_score:
        return "The score itself, which R takes as given"
    if scope.on_boundary:
        return "The fit, which lies on the boundary of the additive family: R takes its coefficients as given"
    if findings.model.cox is not None:
        return "The Cox model's coefficients and baseline survival, which R takes as given"
    if scope.development is None:
        return "The model's coefficients, which R takes as given: it lacks the data that they came from"
    if scope.intercept_is_given:
        return "The calibration to a reference population: R takes that intercept as given"
    return None


def _labels(rows: Iterable[Row]) -> str:
    return "; ".join(dict.fromkeys(catalogue.CATALOGUE[row.statistic].label for row in rows))
