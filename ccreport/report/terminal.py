"""Results as plain text."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace

from ccreport.formatting import printable
from ccreport.report import topics
from ccreport.report.blocks import Cell, ReportTable
from ccreport.report.cells import ESTIMATE, coefficients_table, exhibit_table, present, statistics_table
from ccreport.report.sections.centres import pooled_table
from ccreport.report.sections.discrimination import thresholds_table
from ccreport.report.sections.subgroups import comparison_table, further_subgroups_table, subgroups_table
from ccreport.report.sections.summary import criteria_table, title
from ccreport.report.sections.tails import tests_table
from ccreport.report.typesetting import Panel, ShownCell, header_lines, shown
from ccreport.report.wording import sentence, width
from ccreport.result import Exhibit, Findings
from ccreport.stats.catalogue import about

_WIDTH = 100
_MOST_MEASURES = 12
_LONGEST_REMARK = 44
_COUNT_COLUMNS = {"Subgroup", "People", "Cases"}


def summary_text(findings: Findings) -> str:
    """The answers of page 1, the main numbers and the limits."""
    said = topics.answers(findings)
    indent = max(len(answer.lead) for answer in said) + 2
    parts = [
        _wrapped(title(findings)),
        "\n".join(_wrapped(answer.text, answer.lead.ljust(indent)) for answer in said),
        *map(_table_text, summary_tables(findings)),
    ]
    if notes := topics.other_notes(findings):
        parts.append("\n".join(["Limits", *(_wrapped(sentence(note), "- ") for note in notes)]))
    return "\n\n".join(filter(None, parts))


def summary_tables(findings: Findings) -> list[ReportTable]:
    measures = about("calibration", "curve", "accuracy", "discrimination", "score", "tails")
    rows = present(findings, measures)
    if len(rows) > _MOST_MEASURES:
        main = [key for key, each in measures.items() if each.key_figure or each.in_subgroups or each.needs]
        rows = present(findings, main)
    if not findings.study.knows_population:
        rows = [row for row in rows if row.estimate is not None]
    by_subgroup = subgroups_table(findings)
    tables = [
        statistics_table("key_figures", "Key figures", rows).only("Measure", ESTIMATE),
        tests_table(findings).only("Test", "Value", "df", "p-value", "Holm p"),
        thresholds_table(findings),
        pooled_table(findings),
        by_subgroup,
        *([further_subgroups_table(findings)] if set(by_subgroup.headers) <= _COUNT_COLUMNS else []),
        comparison_table(findings),
        criteria_table(findings.criteria),
    ]
    return [table for table in tables if table]


def coefficients_text(findings: Findings) -> str:
    """A model's coefficients, with odds or hazard ratios where it has them."""
    return _table_text(coefficients_table(findings.coefficients, of_hazards=findings.model.cox is not None))


def exhibit_text(exhibit: Exhibit) -> str:
    """A further table, under its title and above its caption."""
    table = exhibit_table(exhibit)
    table = replace(table, rows=[[row[0], *map(_footnoted, row[1:])] for row in table.rows])
    return "\n".join(filter(None, [_wrapped(exhibit.title), _table_text(table), _wrapped(exhibit.caption)]))


def _footnoted(cell: Cell) -> Cell:
    """A terminal cannot wrap a cell, so a long remark goes under the table."""
    is_long = isinstance(cell.value, str) and width(cell.value) > _LONGEST_REMARK
    return Cell("See", note=cell.text) if is_long else cell


def _wrapped(text: str, lead: str = "") -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
    )


def _table_text(table: ReportTable) -> str:
    if not table:
        return ""
    view = shown(table, _WIDTH)
    notes = [_wrapped(note, f"[{mark}] ") for mark, note in view.notes]
    return "\n".join(["\n\n".join(map(_panel_text, view.panels)), *notes])


def _panel_text(panel: Panel) -> str:
    rows = [row for _, group in panel.groups for row in group]
    depth = max(len(header_lines(header.text)) for header in panel.headers)
    columns = [_column_text(head, cells, depth) for head, *cells in zip(panel.headers, *rows, strict=True)]
    aligned = iter(["  ".join(parts).rstrip() for parts in zip(*columns, strict=True)])
    lines = [next(aligned) for _ in range(depth)]
    for subheading, group in panel.groups:
        if subheading:
            lines.append(f"{subheading}:")
        lines += [next(aligned) for _ in group]
    return "\n".join(lines)


def _column_text(header: ShownCell, cells: Sequence[ShownCell], depth: int) -> list[str]:
    """The header, on `depth` lines, and the cells, all of one width."""
    tails = [(f" {c.interval}" if c.interval else "") + (f" [{c.mark}]" if c.mark else "") for c in cells]
    if header.numeric:
        room = max(map(len, tails))
        tails = [tail.ljust(room) for tail in tails]
    padding = "" if header.paired or not header.numeric else " " * len(tails[0])
    heading = [line + padding for line in header_lines(header.text)]
    texts = [
        *[""] * (depth - len(heading)),
        *heading,
        *(cell.text + tail for cell, tail in zip(cells, tails, strict=True)),
    ]
    size = max(map(width, texts))
    gaps = [" " * (size - width(text)) for text in texts]
    return [gap + text if header.numeric else text + gap for gap, text in zip(gaps, texts, strict=True)]
