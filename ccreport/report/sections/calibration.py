"""Calibration: are the risks right on average, and across their range?"""

from functools import partial

from ccreport.formatting import percent
from ccreport.report import topics
from ccreport.report.blocks import Figure, Section
from ccreport.report.cells import on_topics, risk_groups_table, statistics_table
from ccreport.report.designs import Others, others_of
from ccreport.report.plots import calibration as plots
from ccreport.report.sections.extras import extras
from ccreport.report.wording import sentences
from ccreport.result import Curves, Findings
from ccreport.stats.catalogue import CURVE_ERRORS

RISK_GROUPS_CAPTION = (
    "People and cases are counted in the sample. Expected is the mean predicted risk, observed is the event "
    "rate, and O/E is their ratio, all for the population."
)


def calibration(findings: Findings) -> Section:
    curves, rows = findings.curves, on_topics(findings, "calibration", "curve", "accuracy")
    if not findings.study.knows_population:
        # One sentence says why the others are missing.
        rows = [row for row in rows if row.estimate is not None]
    has_errors = any(row.statistic in CURVE_ERRORS for row in rows)
    caption = sentences(
        "Each p-value tests the ideal value" if any(row.p_value is not None for row in rows) else None,
        "Calibration errors are distances from the smooth curve, as proportions" if has_errors else None,
    )
    blocks = [
        statistics_table("calibration", "Calibration and overall accuracy", rows, caption),
        _log_figure(curves),
        _distribution_figure(curves, others_of(findings)),
        risk_groups_table(
            "risk_groups", "Observed and expected, by predicted risk", curves.groups, RISK_GROUPS_CAPTION
        ),
        _cumulative_figure(curves),
        *extras(findings, "calibration"),
    ]
    opening = topics.calibration.answers(findings)
    return Section.of("calibration", "Calibration", [*opening, *blocks] if any(blocks) else [])


def _alt(curves: Curves) -> str:
    ends = [
        f"In the {name} group, {percent(group.expected)} is predicted and {percent(group.observed)} observed"
        for name, group in zip(("lowest", "highest"), curves.groups[:1] + curves.groups[-1:], strict=False)
    ]
    return sentences("Observed event rate against predicted risk, beside the line of equality", *ends)


def calibration_figure(findings: Findings) -> Figure | None:
    curves = findings.curves
    if not (curves.calibration or curves.groups):
        return None
    title = "Apparent calibration" if findings.model.apparent else "Calibration"
    caption = "Above the dashed line, risks are too low. Band and bars are 95% intervals."
    return Figure(
        "calibration", title, caption, _alt(curves), partial(plots.calibration, curves), height=2.25
    )


def _log_figure(curves: Curves) -> Figure | None:
    if not (curves.calibration or curves.groups):
        return None
    caption = sentences(
        "Low risks are spread out, and equal distances from the dashed line are equal ratios",
        "Band and bars are pointwise 95% intervals",
        "A triangle marks a group with no cases" if any(g.observed == 0 for g in curves.groups) else None,
    )
    title, alt = "Calibration on logarithmic axes", "On logarithmic axes. " + _alt(curves)
    return Figure("calibration_log", title, caption, alt, partial(plots.log_calibration, curves))


def _distribution_figure(curves: Curves, others: Others) -> Figure | None:
    if (histogram := curves.histogram) is None:
        return None
    return Figure(
        "risk_distribution",
        "Distribution of predicted risk",
        f"In the population: everyone, cases and {others.many}. Each has an area of 1. A bar is "
        "wider where people are few.",
        f"Histograms of predicted risk, from {percent(histogram.edges[0])} to "
        f"{percent(histogram.edges[-1])}, for everyone, for cases and for {others.many}.",
        partial(plots.distribution, histogram, others.heading),
    )


def _cumulative_figure(curves: Curves) -> Figure | None:
    if curves.cumulative is None:
        return None
    return Figure(
        "cumulative_calibration",
        "Cumulative calibration",
        "Observed minus expected events per 1,000 of the population, summed from the lowest risk upwards, "
        "with no smoothing. The line climbs where risks are too low, and falls where they are too high. "
        "The band is a pointwise 95% interval.",
        "Running sum of observed minus expected events against the share of the population.",
        partial(plots.cumulative, curves.cumulative),
        height=2.1,
    )
