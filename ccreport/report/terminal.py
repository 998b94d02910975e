"""Results as plain text."""

import textwrap
from collections.abc import Sequence

from ccreport.catalogue import CURVE_ERRORS, OPTIMISM_CORRECTED, OVERALL, TAILS
from ccreport.formatting import printable
from ccreport.report import answers
from ccreport.report.blocks import Table
from ccreport.report.cells import ESTIMATE, coefficients_table, exhibit_table, present, statistics_table
from ccreport.report.layout import ShownCell, shown
from ccreport.report.sections.discrimination import thresholds_table
from ccreport.report.sections.subgroups import comparison_table, subgroups_table
from ccreport.report.sections.summary import KEY_FIGURES, criteria_table, title
from ccreport.report.sections.tails import tests_table
from ccreport.report.wording import sentence, width
from ccreport.result import Coefficient, Exhibit, Findings

_WIDTH = 100
_MOST_MEASURES = 12


def summary_text(findings: Findings) -> str:
    """The answers of page 1, the main numbers and the limits."""
    said = answers.answers(findings)
    indent = max(len(answer.lead) for answer in said) + 2
    parts = [
        printable(title(findings)),
        "\n".join(_wrapped(answer.text, answer.lead.ljust(indent)) for answer in said),
        *map(_table_text, summary_tables(findings)),
        "\n".join(["Limits", *(_wrapped(sentence(note), "- ") for note in findings.notes)])
        * bool(findings.notes),
    ]
    return "\n\n".join(filter(None, parts))


def summary_tables(findings: Findings) -> list[Table]:
    rows = present(findings, OVERALL | CURVE_ERRORS | TAILS | OPTIMISM_CORRECTED)
    if len(rows) > _MOST_MEASURES:
        main = {*KEY_FIGURES, *OPTIMISM_CORRECTED, "calibration_in_the_large"}
        rows = [row for row in rows if row.statistic in main]
    if findings.study.design == "case_control":
        rows = [row for row in rows if row.estimate is not None]
    tables = [
        statistics_table("key_figures", "Key figures", rows).only("Measure", ESTIMATE),
        tests_table(findings).only("Test", "Value", "df", "p-value", "Holm p"),
        thresholds_table(findings),
        subgroups_table(findings).only("Subgroup", "People", "Cases", "O/E", "Slope", "AUC"),
        comparison_table(findings),
        criteria_table(findings.criteria),
    ]
    return [table for table in tables if table]


def coefficients_text(coefficients: Sequence[Coefficient]) -> str:
    """A model's coefficients, with odds ratios where it has them."""
    return _table_text(coefficients_table(coefficients))


def exhibit_text(exhibit: Exhibit) -> str:
    """A further table, under its title and above its caption."""
    parts = _wrapped(exhibit.title), _table_text(exhibit_table(exhibit)), _wrapped(exhibit.caption)
    return "\n".join(filter(None, parts))


def _wrapped(text: str, lead: str = "") -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
    )


def _table_text(table: Table) -> str:
    if not table:
        return ""
    view = shown(table, page=_WIDTH, fixed_pitch=True)
    lines = []
    for panel in view.panels:
        rows = [panel.headers, *(row for _, group in panel.groups for row in group)]
        sizes = [
            max(max(width(c.text), len(c.interval)) for c in column) for column in zip(*rows, strict=True)
        ]
        marks = [max(len(_mark(cell)) for cell in column) for column in zip(*rows, strict=True)]
        lines += [""] * bool(lines) + _row_text(panel.headers, sizes, marks)
        for subheading, group in panel.groups:
            lines += [f"{subheading}:"] * bool(subheading)
            lines += [line for row in group for line in _row_text(row, sizes, marks)]
    return "\n".join([*lines, *(_wrapped(note, f"[{mark}] ") for mark, note in view.notes)])


def _mark(cell: ShownCell) -> str:
    return f" [{cell.mark}]" if cell.mark else ""


def _row_text(row: Sequence[ShownCell], sizes: Sequence[int], marks: Sequence[int]) -> list[str]:
    def line(parts: list[tuple[str, str]]) -> str:
        padded = []
        for (text, mark), cell, size, room in zip(parts, row, sizes, marks, strict=True):
            gap = " " * (size - width(text))
            padded.append(gap + text + mark.ljust(room) if cell.numeric else text + mark.ljust(room) + gap)
        return "  ".join(padded).rstrip()

    return list(
        filter(None, [line([(c.text, _mark(c)) for c in row]), line([(c.interval, "") for c in row])])
    )
