"""Draws a result as text, tables, figures, HTML and PDF. It computes no statistics.

matplotlib, Jinja and WeasyPrint are imported only by the formats that need them.
"""

from collections.abc import Collection, Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ccreport.errors import InputError, did_you_mean, quoted
from ccreport.report import topics
from ccreport.report.blocks import Figure, ReportTable
from ccreport.report.outline import outline
from ccreport.report.sections.summary import title
from ccreport.report.terminal import coefficients_text, exhibit_text, summary_tables, summary_text
from ccreport.result import Findings

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

__all__ = [
    "coefficients_text",
    "exhibit_text",
    "figures",
    "load_libraries",
    "plot",
    "render",
    "summary_html",
    "summary_text",
    "tables",
]


def summary_html(findings: Findings) -> str:
    """The terminal's summary as a fragment of HTML, for notebooks."""
    from ccreport.report.pages import fragment

    said, shown = topics.answers(findings), summary_tables(findings)
    notes = topics.other_notes(findings)
    return fragment("notebook.html", title=title(findings), answers=said, tables=shown, notes=notes)


def tables(findings: Findings) -> "dict[str, pd.DataFrame]":
    """Each table of the report at full precision, by lower-case file stem. Shares are proportions."""
    from ccreport.report.frames import to_frame

    blocks = [block for section in outline(findings) for block in (*section.blocks, *section.filed)]
    return {block.key: to_frame(block) for block in blocks if isinstance(block, ReportTable)}


def figures(findings: Findings) -> dict[str, bytes]:
    """Each figure of the report as SVG, by lower-case file stem."""
    from ccreport.report.pages import drawings

    return {key: svg.encode() for key, svg in drawings(outline(findings)).items()}


def plot(findings: Findings, name: str | None = None, ax: "Axes | None" = None) -> "Canvas":
    """One of `figures`, by default the first, as a matplotlib figure or on the given axes."""
    from matplotlib.axes import Axes

    from ccreport.report.plots.interactive import new_figure, on_axes

    drawn = {b.key: b for section in outline(findings) for b in section.blocks if isinstance(b, Figure)}
    if not drawn:
        raise InputError("This result has no figure. Validate again without naming the statistics.")
    if name is not None and name not in drawn:
        raise InputError(
            f"This result has no figure {name!r}.{did_you_mean(str(name), drawn)} It has"
            f" {quoted(drawn, len(drawn))}."
        )
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"`ax` must be one matplotlib Axes, not {type(ax).__name__}.")
    figure = drawn[name or next(iter(drawn))]
    return new_figure(figure) if ax is None else on_axes(figure, ax)


def load_libraries(formats: Iterable[str]) -> None:
    """Import now what `render` will need, and so learn early if it is missing."""
    figures = ["pages", "plots.svg"]
    for kind in formats:
        for module in {"html": figures, "pdf": [*figures, "pdf"]}.get(kind, []):
            import_module(f"ccreport.report.{module}")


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
