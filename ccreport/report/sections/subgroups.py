"""The model within subgroups, and against other models."""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from ccreport.errors import listed
from ccreport.formatting import counted
from ccreport.report.blocks import BLANK, PAGE_WIDTH, Block, Cell, Figure, Paragraph, ReportTable, Section
from ccreport.report.cells import (
    ESTIMATE,
    estimate,
    group_name,
    heading,
    holds_exactly,
    is_no_evidence,
    label,
    note_of,
    optional,
    threshold_cell,
)
from ccreport.report.plots import subgroups as plots
from ccreport.report.sections.discrimination import THRESHOLDS_CAPTION
from ccreport.report.sections.model import compared_models
from ccreport.report.topics.subgroups import assumption
from ccreport.report.wording import sentences, shortened
from ccreport.result import EVERYONE, Findings, Heterogeneity, Row
from ccreport.stats.catalogue import AT_THRESHOLDS, CATALOGUE, DIFFERENCES, TESTS
from ccreport.subgroup_misses import SMALL_SUBGROUP, differences, looks, misses, small_subgroups

_MAIN = [key for key, each in CATALOGUE.items() if each.column and key not in AT_THRESHOLDS]
_PLOTTED = [key for key in _MAIN if CATALOGUE[key].unit != "count"]
_PLOTTED_AT_THRESHOLDS = ("sensitivity", "specificity", "positive_predictive_value", "net_benefit")
_COUNTS = ("n", "cases")
_LINES_A_FIGURE = 44
_MOST_FINDINGS = 10
_MOST_LISTED = 4

Index = dict[tuple[str, str, float | None], Row]


def _index(findings: Findings) -> Index:
    return {
        (row.group, row.statistic, row.threshold): row for row in findings.statistics if row.model is None
    }


def _groups(findings: Findings) -> list[str]:
    """Everyone and then each subgroup, if there are any."""
    groups = list(dict.fromkeys([EVERYONE, *(row.group for row in findings.statistics)]))
    return groups if len(groups) > 1 else []


def subgroups(findings: Findings) -> Section:
    groups, index = _groups(findings), _index(findings)
    tables = [
        subgroups_table(findings),
        further_subgroups_table(findings),
        _tests_table(findings),
        _at_thresholds(findings, groups, index),
    ]
    of_score = _score_table(findings, groups, index)
    found = misses(findings)
    figures = [*_forests(groups, index, found), *_threshold_forests(findings, groups, index)]
    if not figures:
        return Section.of("subgroups", "Subgroups", [*tables, _differences_table(findings)])
    opening = sentences(
        "Intervals are not adjusted for the number of subgroups, so about one in twenty will miss its true "
        "value by chance",
        assumption(findings),
        *_remarks(groups, index, small_subgroups(findings)),
        "Every value, with its interval and any remark, is in the result's JSON and CSV files",
    )
    blocks: list[Block] = [
        Paragraph(opening),
        _misses_table(found, len(looks(findings))),
        _differences_table(findings),
        *figures,
        of_score,
    ]
    return Section.of("subgroups", "Subgroups", blocks, tables)


def _remarks(groups: list[str], index: Index, small: Container[str]) -> list[str]:
    """Each remark once, with its subgroups, in place of a footnote on every line."""
    about: dict[str, dict[str, None]] = {}
    drawn = [row.statistic for row in _measured(index, _PLOTTED)]
    for group in groups[1:]:
        notes = [row.note for key in drawn if (row := index.get((group, key, None))) and row.note]
        if group in small:
            notes = [
                f"With under {SMALL_SUBGROUP} cases or others, nothing is tested and intervals are rough"
            ]
        for note in notes:
            about.setdefault(note, {})[shortened(group_name(group), 40)] = None
    commonest = sorted(about, key=lambda note: -len(about[note]))[:_MOST_LISTED]
    return [
        f"For {listed(list(about[note])[:_MOST_LISTED], len(about[note]))}: {note[0].lower()}{note[1:]}"
        for note in commonest
    ]


def _differences_table(findings: Findings) -> ReportTable:
    tests = {(each.column, each.statistic): each for each in findings.heterogeneity}
    tested = {each.statistic for each in findings.heterogeneity if each.p_value is not None}
    keys, found = [key for key in _PLOTTED if key in tested], differences(findings)

    def cell(test: Heterogeneity | None) -> Cell:
        if test is None:
            return BLANK
        return Cell(test.p_value, "p_value", note=test.note, tone="bad" if test in found else None)

    rows = [
        [Cell(column), *(cell(tests.get((column, key))) for key in keys)]
        for column in dict.fromkeys(column for column, _ in tests if keys)
    ]
    caption = sentences(
        f"Unadjusted p-values, among levels with {SMALL_SUBGROUP} cases and {SMALL_SUBGROUP} others or more",
        "Those in bold remain after Holm's adjustment" if found else None,
    )
    headers = ["Column", *map(heading, keys)]
    return ReportTable(
        "differences_between_levels", "Whether a column's levels differ", headers, rows, caption
    )


def _misses_table(found: Sequence[Row], tests: int) -> ReportTable:
    rows = [
        [
            Cell(group_name(row.group)),
            Cell(label(row)),
            BLANK if row.statistic in TESTS else replace(estimate(row), note=None),
            optional(row.p_value, "p_value", row.draws),
            optional(row.p_adjusted, "p_value"),
        ]
        for row in found[:_MOST_FINDINGS]
    ]
    caption = sentences(
        f"Those of the {tests:,} tests that remain after Holm's adjustment",
        f"The strongest {len(rows)} of {len(found)} are shown" if len(found) > len(rows) else None,
    )
    headers = ["Subgroup", "Measure", ESTIMATE, "p-value", "Holm p"]
    table = ReportTable("subgroup_findings", "Findings in subgroups", headers, rows, caption)
    return table.without_blank_columns()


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
        [Cell(group_name(group)), *(cell(index.get((group, c.statistic, c.threshold))) for c in columns)]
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


def _score_table(findings: Findings, groups: list[str], index: Index) -> ReportTable:
    """The figure has the odds ratio per SD, and the result's files have the inner bands."""
    keys = ("odds_ratio_percentile_95_99", "odds_ratio_percentile_99_100", "auc_gain", "liability_r2")
    caption = "Each subgroup has its own percentiles. Odds ratios are against its middle fifth."
    table = _by_subgroup(findings, keys, "subgroup_score", "The score in each subgroup", caption)
    if not table or not findings.find("added_value_test"):
        return table
    tests = (index.get((group, "added_value_test", None)) for group in groups)
    rows = [
        [*row, optional(test.p_value if test else None, "p_value")]
        for row, test in zip(table.rows, tests, strict=True)
    ]
    return replace(table, headers=[*table.headers, "Added value, p"], rows=rows)


def _tests_table(findings: Findings) -> ReportTable:
    def p_value(row: Row | None) -> Cell:
        return BLANK if row is None else Cell(row.p_value, "p_value", draws=row.draws, note=note_of(row))

    title, caption = "Tests of fit in each subgroup", "The p-values are unadjusted."
    return _by_subgroup(findings, TESTS, "subgroup_tests", title, caption, p_value)


def _plotted(row: Row | None, found: Sequence[Row]) -> Cell:
    """A value that could not have been otherwise must not look like a finding."""
    if row is not None and is_no_evidence(row):
        return Cell(None, shown="by construction" if holds_exactly(row) else "not independent")
    is_found = row and any((row.group, row.statistic) == (each.group, each.statistic) for each in found)
    return replace(estimate(row), tone="bad" if is_found else None)


def _pages(groups: list[str]) -> list[list[str]]:
    """The groups of each figure, with everyone first."""
    return [[EVERYONE, *groups[at : at + _LINES_A_FIGURE]] for at in range(1, len(groups), _LINES_A_FIGURE)]


def _line(group: str, index: Index | None = None) -> plots.Line:
    people, cases = (estimate((index or {}).get((group, key, None))) for key in _COUNTS)
    counts = f"{cases.text} / {people.text}" if cases.text and people.text else ""
    return plots.Line(group_name(group), group.partition("=")[0], counts)


def _forests(groups: list[str], index: Index, found: Sequence[Row]) -> list[Figure]:
    figures: list[Figure] = []
    for chosen in _pages(groups):
        panels = {key: [_plotted(index.get((g, key, None)), found) for g in chosen] for key in _PLOTTED}
        panels = {key: cells for key, cells in panels.items() if any(c.value is not None for c in cells[1:])}
        if not panels:
            continue
        lines = [_line(group, index) for group in chosen]
        caption = sentences(
            "With 95% intervals. A dashed line marks the ideal value, or everyone's AUC",
            "A diamond marks a finding, after adjustment for the number of tests"
            if any(cell.tone for cells in panels.values() for cell in cells)
            else None,
            "Any arrow marks a value off the scale",
        )
        figures.append(
            Figure(
                "subgroups",
                "Performance in each subgroup" + (", continued" if figures else ""),
                caption,
                f"Forest plot of {listed(CATALOGUE[key].label for key in panels)} in "
                f"{counted(len(chosen) - 1, 'subgroup')}.",
                partial(plots.performance, lines, panels),
                PAGE_WIDTH,
                plots.height(lines),
            )
        )
    return figures


def _threshold_forests(findings: Findings, groups: list[str], index: Index) -> list[Figure]:
    measured = _measured(index, _PLOTTED_AT_THRESHOLDS)
    keys = list(dict.fromkeys(row.statistic for row in measured))
    risks = sorted({row.threshold for row in measured if row.threshold is not None})
    figures = []
    for start, chosen in product(range(0, len(risks), 2), _pages(groups)):
        named = {threshold_cell(findings, risk).text: risk for risk in risks[start : start + 2]}
        panels = {
            key: {
                f"Threshold of {name}": [estimate(index.get((group, key, risk))) for group in chosen]
                for name, risk in named.items()
            }
            for key in keys
        }
        lines = [_line(group) for group in chosen]
        figures.append(
            Figure(
                "subgroup_thresholds",
                f"Each subgroup at {'thresholds' if len(named) > 1 else 'a threshold'} of {listed(named)}",
                "With 95% intervals. A dashed line marks everyone's value. These differ with a subgroup's "
                "risks even where the model is right.",
                f"Forest plot of {listed(map(heading, keys))} in {counted(len(chosen) - 1, 'subgroup')}.",
                partial(plots.at_thresholds, lines, panels),
                PAGE_WIDTH,
                plots.height(lines),
            )
        )
    return figures


def _at_thresholds(findings: Findings, groups: list[str], index: Index) -> ReportTable:
    risks = {risk for group, key, risk in index if group != EVERYONE and key in AT_THRESHOLDS}
    keys = list(dict.fromkeys(row.statistic for row in _measured(index, AT_THRESHOLDS)))
    rows = [
        [
            replace(at := threshold_cell(findings, risk), shown=f"At a threshold of {at.text}"),
            Cell(group_name(group)),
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
    return Section.of(
        "comparison",
        "Comparison of models",
        [Paragraph(text), table, *compared_models(findings)] if table else [],
    )


def comparison_table(findings: Findings) -> ReportTable:
    compared = [row for row in findings.statistics if row.model is not None and row.group == EVERYONE]
    models = list(dict.fromkeys(row.model for row in compared))
    compared.sort(key=lambda row: (models.index(row.model), row.statistic in DIFFERENCES))

    def measure(row: Row) -> str:
        is_at_risk = row.threshold is not None and row.statistic != "high_risk_share"
        return label(row) + (f" at {threshold_cell(findings, row.threshold or 0).text}" if is_at_risk else "")

    rows = [
        [Cell(row.model), Cell(measure(row)), estimate(row), optional(row.p_value, "p_value", row.draws)]
        for row in compared
    ]
    headers = ["Comparator", "Measure", ESTIMATE, "p-value"]
    caption = "Each comparator's own performance, then the model under validation minus the comparator."
    return ReportTable(
        "comparison", "Comparators", headers, rows, caption, grouped=True
    ).without_blank_columns()
