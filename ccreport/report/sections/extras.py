"""The further charts and tables that a result carries for a section."""

from functools import partial

from ccreport.report.blocks import HALF_WIDTH, Block, Figure
from ccreport.report.cells import exhibit_table
from ccreport.report.plots import lines
from ccreport.report.wording import listed
from ccreport.result import Chart, Findings


def extras(findings: Findings, section: str) -> list[Block]:
    return [
        *(_figure(chart) for chart in findings.curves.charts if chart.section == section and chart.curves),
        *(exhibit_table(exhibit) for exhibit in findings.exhibits if exhibit.section == section),
    ]


def _figure(chart: Chart) -> Figure:
    labels = [curve.label for curve in chart.curves if curve.label]
    alt = f"Line chart of {chart.y_label} against {chart.x_label}" + (
        f": {listed(labels)}." if labels else "."
    )
    height = 2.6 + lines.legend_height(chart.curves) + (0.5 if chart.distribution else 0)
    width = 4.4 if chart.distribution else HALF_WIDTH
    return Figure(chart.key, chart.title, chart.caption, alt, partial(lines.chart, chart), width, height)
