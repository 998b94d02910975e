"""Discrimination, thresholds and the decision curve."""

from collections.abc import Sequence
from functools import partial

from ccreport.errors import listed
from ccreport.formatting import number
from ccreport.report.blocks import Figure, Paragraph, ReportTable, Section
from ccreport.report.cells import (
    ESTIMATE,
    computed,
    estimate,
    heading,
    on_topics,
    present,
    statistics_table,
    threshold_cell,
)
from ccreport.report.designs import others_of
from ccreport.report.plots import lines
from ccreport.report.sections.extras import extras
from ccreport.report.topics.discrimination import in_use, ranking
from ccreport.report.wording import sentences
from ccreport.result import Curve, Findings
from ccreport.stats.catalogue import about

THRESHOLDS_CAPTION = (
    "People are flagged at or above the threshold. Sensitivity is the share of cases caught; PPV and NPV are "
    "the positive and negative predictive values, and LR the likelihood ratios. Brackets hold 95% intervals."
)


def discrimination(findings: Findings, roc_is_shown: bool) -> Section:
    areas = on_topics(findings, "discrimination")
    needs_table = any(row.note or row.statistic != "auc" for row in areas)
    blocks = [
        statistics_table("score", "What the score says of the outcome", on_topics(findings, "score")).only(
            "Measure", ESTIMATE, "p-value"
        ),
        statistics_table("discrimination", "Discrimination", areas) if needs_table else None,
        None if roc_is_shown else roc_figure(findings),
        _decision_figure(findings.curves.decision, _thresholds(findings)),
        thresholds_table(findings),
        *extras(findings, "discrimination"),
    ]
    has_decisions = findings.curves.decision or on_topics(findings, "thresholds")
    title = "Discrimination and decisions" if has_decisions else "Discrimination"
    # With nothing else, the sentence would only repeat page 1.
    return Section.of(
        "discrimination",
        title,
        [Paragraph(sentences(ranking(findings), in_use(findings))), *blocks] if any(blocks) else [],
    )


def roc_figure(findings: Findings, model_alone: bool = False) -> Figure | None:
    if not (curves := findings.curves.roc[:1] if model_alone else findings.curves.roc):
        return None
    auc = computed(findings, "auc")
    area = f" The model's AUC is {number(auc.estimate, 'index')}." if auc else ""
    is_partial = len(curves) < len(findings.curves.roc)
    return Figure(
        "roc_of_model" if is_partial else "roc",
        "ROC curve of the model alone" if is_partial else "ROC curve",
        f"The share of cases caught, against that of {others_of(findings).many} who are flagged. "
        "The dashed diagonal is chance.",
        "ROC curve: sensitivity against one minus specificity." + area,
        partial(lines.roc, curves),
        height=2.4 + lines.legend_height(max(curves, findings.curves.decision, key=len)),
    )


def _thresholds(findings: Findings) -> list[float]:
    rows = present(findings, about("thresholds"))
    return sorted({row.threshold for row in rows if row.threshold is not None})


def _decision_figure(curves: Sequence[Curve], thresholds: Sequence[float]) -> Figure | None:
    if not curves:
        return None
    return Figure(
        "decision_curve",
        "Decision curve",
        "Net benefit is true positives per person, less false positives weighted by the threshold's odds. "
        "A model helps where it lies above both treating all and treating none (zero). The band is a "
        "pointwise 95% interval." + (" Dotted lines mark the chosen thresholds." if thresholds else ""),
        "Net benefit against the risk threshold, for "
        f"{listed(curve.label or 'the model' for curve in curves)}.",
        partial(lines.decision, curves, thresholds),
        height=2.4 + lines.legend_height(curves),
    )


def thresholds_table(findings: Findings) -> ReportTable:
    keys = about("thresholds")
    rows = [
        [
            threshold_cell(findings, risk),
            *(estimate(next(iter(findings.find(key, threshold=risk)), None)) for key in keys),
        ]
        for risk in _thresholds(findings)
    ]
    headers = ["Threshold", *map(heading, keys)]
    return ReportTable(
        "thresholds", "Performance at each threshold", headers, rows, THRESHOLDS_CAPTION
    ).without_blank_columns()
