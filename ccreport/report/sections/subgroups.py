"""The model within subgroups, and against other models."""

from collections.abc import Callable, Container
from functools import partial

from ccreport.errors import listed
from ccreport.formatting import counted
from ccreport.report.blocks import BLANK, PAGE_WIDTH, Block, Cell, Figure, Paragraph, ReportTable, Section
from ccreport.report.cells import (
    ESTIMATE,
    as_given,
    estimate,
    heading,
    holds_exactly,
    is_no_evidence,
    label,
    note_of,
    optional,
)
from ccreport.report.designs import design_of
from ccreport.report.plots import forest
from ccreport.report.sections.discrimination import THRESHOLDS_CAPTION
from ccreport.report.wording import sentences
from ccreport.result import EVERYONE, Findings, Row
from ccreport.stats.catalogue import AT_THRESHOLDS, CATALOGUE, DIFFERENCES, TESTS

_MAIN = [key for key, each in CATALOGUE.items() if each.column and key not in AT_THRESHOLDS]
_PLOTTED = [key for key in _MAIN if CATALOGUE[key].unit != "count"]
_LINES_A_FIGURE = 36

Index = dict[tuple[str, str, float | None], Row]


def _index(findings: Findings) -> Index:
    return {
        (row.group, row.statistic, row.threshold): row for row in findings.statistics if row.model is None
    }


def _groups(findings: Findings) -> list[str]:
    """Everyone and then each subgroup, if there are any."""
    groups = list(dict.fromkeys([EVERYONE, *(row.group for row in findings.statistics)]))
    return groups if len(groups) > 1 else []


def _name(group: str) -> str:
    return "Everyone" if group == EVERYONE else group.replace("=", " = ", 1)


def subgroups(findings: Findings) -> Section:
    groups, index = _groups(findings), _index(findings)
    is_weighted = design_of(findings).is_weighted
    caution = sentences(
        "Each subgroup keeps the weights of the whole sample" if is_weighted else None,
        "Intervals are not adjusted for the number of subgroups, so about one in twenty will miss its true "
        "value by chance",
    )
    blocks: list[Block] = [
        Paragraph(caution),
        *_forests(groups, index),
        subgroups_table(findings),
        further_subgroups_table(findings),
        _tests_table(findings),
        _at_thresholds(groups, index),
    ]
    return Section.of("subgroups", "Subgroups", blocks if groups else [])


def _measured(index: Index, statistics: Container[str]) -> list[Row]:
    """One row for each of these statistics, at each threshold, that some group has a value for."""
    wanted = {(key, at) for group, key, at in index if group != EVERYONE and key in statistics}
    found = {(key, at): row for (_, key, at), row in index.items() if row.estimate is not None}
    return [row for place, row in found.items() if place in wanted]


def _by_subgroup(
    findings: Findings,
    statistics: Container[str],
    key: str,
    title: str,
    caption: str,
    cell: Callable[[Row | None], Cell] = estimate,
) -> ReportTable:
    """A line a group, and a column a statistic."""
    index = _index(findings)
    columns = _measured(index, statistics)
    rows = [
        [Cell(_name(group)), *(cell(index.get((group, c.statistic, c.threshold))) for c in columns)]
        for group in (_groups(findings) if columns else [])
    ]
    headers = [CATALOGUE[column.statistic].column or label(column) for column in columns]
    return ReportTable(key, title, ["Subgroup", *headers], rows, caption)


def subgroups_table(findings: Findings) -> ReportTable:
    caption = "People and cases are counted in the sample. Brackets hold 95% intervals."
    return _by_subgroup(findings, _MAIN, "subgroups", "Performance in each subgroup", caption)


def further_subgroups_table(findings: Findings) -> ReportTable:
    further = CATALOGUE.keys() - {*_MAIN, *TESTS, *AT_THRESHOLDS}
    title, caption = "Further measures in each subgroup", "Brackets hold 95% intervals."
    return _by_subgroup(findings, further, "subgroup_measures", title, caption)


def _tests_table(findings: Findings) -> ReportTable:
    def p_value(row: Row | None) -> Cell:
        return BLANK if row is None else Cell(row.p_value, "p_value", draws=row.draws, note=note_of(row))

    title, caption = "Tests of fit in each subgroup", "The p-values are unadjusted."
    return _by_subgroup(findings, TESTS, "subgroup_tests", title, caption, p_value)


def _plotted(row: Row | None) -> Cell:
    """A value that could not have been otherwise must not look like a finding."""
    if row is None or not is_no_evidence(row):
        return estimate(row)
    return Cell(None, shown="by construction" if holds_exactly(row) else "not independent")


def _forests(groups: list[str], index: Index) -> list[Figure]:
    figures: list[Figure] = []
    for start in range(1, len(groups), _LINES_A_FIGURE):
        chosen = [EVERYONE, *groups[start : start + _LINES_A_FIGURE]]
        panels = {key: [_plotted(index.get((group, key, None))) for group in chosen] for key in _PLOTTED}
        panels = {key: cells for key, cells in panels.items() if any(c.value is not None for c in cells[1:])}
        if not panels:
            continue
        figures.append(
            Figure(
                "subgroups",
                "Performance in each subgroup" + (", continued" if figures else ""),
                "With 95% intervals. A dashed line marks the ideal value, or everyone's AUC. Any arrow "
                "marks a value off the scale.",
                f"Forest plot of {listed(CATALOGUE[key].label for key in panels)} in "
                f"{counted(len(chosen) - 1, 'subgroup')}. The table of subgroups gives the values.",
                partial(forest.forest, [_name(group) for group in chosen], panels),
                PAGE_WIDTH,
                forest.MARGINS + forest.ROW * len(chosen),
            )
        )
    return figures


def _at_thresholds(groups: list[str], index: Index) -> ReportTable:
    risks = {risk for group, key, risk in index if group != EVERYONE and key in AT_THRESHOLDS}
    keys = list(dict.fromkeys(row.statistic for row in _measured(index, AT_THRESHOLDS)))
    rows = [
        [
            Cell(risk, "share", shown=f"At a threshold of {as_given(risk).text}"),
            Cell(_name(group)),
            *(estimate(index.get((group, key, risk))) for key in keys),
        ]
        for risk in sorted(risk for risk in risks if risk is not None)
        for group in (groups[1:] if keys else [])
    ]
    headers = ["Threshold", "Subgroup", *map(heading, keys)]
    table = ReportTable(
        "subgroup_thresholds", "Thresholds in each subgroup", headers, rows, THRESHOLDS_CAPTION, grouped=True
    )
    return table.without_blank_columns()


def comparison(findings: Findings) -> Section:
    text = (
        "The models are compared on the same people. A difference is the model under validation minus the "
        "comparator, so it favours the former when positive for the AUC or net benefit, and when negative "
        "for the Brier score."
    )
    table = comparison_table(findings)
    return Section.of("comparison", "Comparison of models", [Paragraph(text), table] if table else [])


def comparison_table(findings: Findings) -> ReportTable:
    compared = [row for row in findings.statistics if row.model is not None and row.group == EVERYONE]
    models = list(dict.fromkeys(row.model for row in compared))
    compared.sort(key=lambda row: (models.index(row.model), row.statistic in DIFFERENCES))

    def measure(row: Row) -> str:
        is_at_risk = row.threshold is not None and row.statistic != "high_risk_share"
        return label(row) + (f" at {as_given(row.threshold or 0).text}" if is_at_risk else "")

    rows = [
        [Cell(row.model), Cell(measure(row)), estimate(row), optional(row.p_value, "p_value", row.draws)]
        for row in compared
    ]
    headers = ["Comparator", "Measure", ESTIMATE, "p-value"]
    caption = "Each comparator's own performance, then the model under validation minus the comparator."
    return ReportTable(
        "comparison", "Comparators", headers, rows, caption, grouped=True
    ).without_blank_columns()
