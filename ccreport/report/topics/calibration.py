"""Whether the risks are right on average, and across their range."""

from ccreport.formatting import percent
from ccreport.report.blocks import Paragraph
from ccreport.report.cells import computed, excludes, first, holds_exactly, is_no_evidence
from ccreport.report.designs import design_of
from ccreport.report.topics.phrases import definitions, estimated, in_words, less_optimism, not_assessed
from ccreport.report.wording import sentences
from ccreport.result import Findings, Row
from ccreport.stats.catalogue import CURVE_ERRORS, ideal_of

_NO_ABSOLUTE_RISK = (
    "Not assessed: without sampling fractions or a prevalence, these data give no absolute risk."
)


def answers(findings: Findings) -> list[Paragraph]:
    return [
        Paragraph(_on_average(findings), "On average"),
        Paragraph(_across_the_range(findings), "Across the range"),
    ]


def methods(findings: Findings) -> list[Paragraph]:
    return [Paragraph(_calibration(findings), "Calibration")]


def _on_average(findings: Findings) -> str:
    ratio = first(findings, "observed_expected")
    level = ratio or first(findings, "calibration_in_the_large")
    if level is None:
        return ""
    if level.estimate is None:
        has_reason = findings.study.knows_population or findings.study.is_matched
        return not_assessed(level) if has_reason else _NO_ABSOLUTE_RISK
    predicted, observed = computed(findings, "mean_risk"), computed(findings, "event_rate")
    design, rates = design_of(findings), None
    if predicted and observed:
        rates = (
            f"The mean predicted risk is {percent(predicted.estimate)}, against {design.event_rate}"
            f" of {percent(observed.estimate)}"
        )
    name = "observed / expected" if ratio else "calibration-in-the-large"
    if is_no_evidence(level):
        return sentences(f"These data cannot test the level of risk: {_why_untested(level, name)}", rates)
    verdict = {
        1: "Risks are too low",
        -1: "Risks are too high",
        0: "No evidence that risks are too high or too low",
    }[excludes(level, ideal_of(level.statistic))]
    return sentences(_judged(verdict, name, level, design.proviso), rates)


def _across_the_range(findings: Findings) -> str:
    slope = first(findings, "calibration_slope")
    if slope is None:
        return ""
    if slope.estimate is None:
        return not_assessed(slope)
    corrected = less_optimism(computed(findings, "calibration_slope_corrected"))
    if is_no_evidence(slope):
        reason = _why_untested(slope, "the slope")
        return sentences(f"These data cannot test the calibration slope: {reason}", corrected)
    verdict = {
        1: "Risks are too moderate: true risks spread more widely",
        -1: "Risks are too extreme: true risks spread less widely",
        0: "No evidence that risks are too extreme or too moderate",
    }[excludes(slope, 1)]
    if excludes(slope, 0) < 0:
        verdict = "Risks run the wrong way: higher predictions go with fewer events"
    return sentences(_judged(verdict, "calibration slope", slope), corrected)


def _judged(verdict: str, name: str, row: Row, proviso: str = "") -> str:
    value, limits = in_words(row)
    verdict += proviso or (", even on data that favour the model" if row.by_construction else "")
    return (
        f"{verdict} ({name} {value}, {limits})" if limits else f"Not judged: {name} {value} has no interval"
    )


def _why_untested(row: Row, name: str) -> str:
    if holds_exactly(row):
        return "it holds by construction"
    value, _ = in_words(row)
    return (
        f"{name} is {value}, but the way that the model was made draws it towards {ideal_of(row.statistic):g}"
    )


def _calibration(findings: Findings) -> str:
    if findings.study.is_matched:
        return ""
    used = estimated(findings)
    curves = findings.curves
    errors = used.keys() & CURVE_ERRORS
    return sentences(
        *definitions(used, "calibration", "curve", "accuracy", "tails"),
        (
            "The smooth curve is a logistic regression of the outcome on a restricted cubic spline of the "
            "predicted log-odds, drawn over the middle 99% of the sample"
            if curves.calibration or errors
            else None
        ),
        (
            "Calibration errors are its distances from the predicted risks, after Austin and Steyerberg 2019."
            " Their intervals span the curve's confidence region, and so are conservative. That of the"
            " largest is wide, because the curve is poorly known at the most extreme person"
            if errors
            else None
        ),
        (
            "Groups and tails are cut at the population's percentiles of risk, and tied risks stay together."
            " A tail includes those at its cut, so the top 10% can hold more people than the highest tenth."
            " In each, the interval of O/E is that of the event rate, over the mean risk"
            if curves.groups or curves.tails
            else None
        ),
    )
