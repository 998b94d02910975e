"""Draws a result as text, tables, figures, HTML and PDF. It computes no statistics.

matplotlib, Jinja and WeasyPrint are imported only by the formats that need them.
"""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ccreport.report import topics
from ccreport.report.blocks import ReportTable
from ccreport.report.outline import outline
from ccreport.report.sections.summary import title
from ccreport.report.terminal import coefficients_text, exhibit_text, summary_tables, summary_text
from ccreport.result import Findings

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["coefficients_text", "exhibit_text", "figures", "render", "summary_html", "summary_text", "tables"]


def summary_html(findings: Findings) -> str:
    """The terminal's summary as a fragment of HTML, for notebooks."""
    from ccreport.report.pages import fragment

    said, shown = topics.answers(findings), summary_tables(findings)
    notes = topics.other_notes(findings)
    return fragment("notebook.html", title=title(findings), answers=said, tables=shown, notes=notes)


def tables(findings: Findings) -> "dict[str, pd.DataFrame]":
    """Each table of the report at full precision, by lower-case file stem. Shares are proportions."""
    from ccreport.report.frames import to_frame

    blocks = [block for section in outline(findings) for block in section.blocks]
    return {block.key: to_frame(block) for block in blocks if isinstance(block, ReportTable)}


def figures(findings: Findings) -> dict[str, bytes]:
    """Each figure of the report as SVG, by lower-case file stem."""
    from ccreport.report.pages import drawings

    return {key: svg.encode() for key, svg in drawings(outline(findings)).items()}


def render(
    findings: Findings, formats: Collection[Literal["html", "pdf"]], *, templates: Path | None = None
) -> dict[str, bytes]:
    """The report in each format. A file in `templates` replaces the built-in template of the same name."""
    from ccreport.report.pages import render_document

    return render_document(
        outline(findings),
        formats,
        title=title(findings),
        kind="Model validation report",
        created=findings.provenance.created,
        document=findings.document,
        templates=templates,
        template="report.html",
        context={"findings": findings},
    )
