"""Figures of lines: the ROC curve, the decision curve and further charts."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from ccreport.report.blocks import HALF_WIDTH
from ccreport.report.plots import style
from ccreport.report.wording import shortened, typeset, width
from ccreport.result import DECISION_REACH, Chart, Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas


def legend_height(curves: Sequence[Curve], inches: float = HALF_WIDTH) -> float:
    return (
        style.LEGEND_ROW * math.ceil(len(curves) / _legend_columns(curves, inches)) if len(curves) > 1 else 0
    )


def _legend_columns(curves: Sequence[Curve], inches: float) -> int:
    entry = 0.4 + 0.056 * max(width(_name(curve)) for curve in curves)
    return max(1, int((inches - 0.45) / entry))


def _name(curve: Curve) -> str:
    return shortened(curve.label or "Model", 34)


def _labelled_lines(
    curves: Sequence[Curve], canvas: "Canvas", bottom: float = 0.42, baseline: bool = False
) -> "Axes":
    """With `baseline`, the last curve is a plain one that the others are judged against."""
    inches = canvas.get_figwidth()
    plot = style.axes(canvas, left=0.62, bottom=bottom, top=0.1 + legend_height(curves, inches))
    drawn = style.lines(plot, curves[:-1] if baseline else curves)
    if baseline:
        drawn += plot.plot(curves[-1].x, style.values(curves[-1].y), color=style.GREY, linewidth=0.7)
    if len(curves) > 1:
        style.legend_above(plot, drawn, list(map(_name, curves)), _legend_columns(curves, inches))
    plot.locator_params(nbins=6, steps=[1, 2, 5, 10])
    return plot


def roc(curves: Sequence[Curve], canvas: "Canvas") -> None:
    plot = _labelled_lines(curves, canvas)
    plot.plot([0, 1], [0, 1], **style.REFERENCE)
    plot.set(xlim=(-0.005, 1), ylim=(0, 1.005), xlabel=typeset("1 - specificity"), ylabel="Sensitivity")
    style.as_percent(plot.xaxis, plot.yaxis)


def _up_to(curve: Curve, end: float) -> Curve:
    kept = bisect_right(curve.x, end)
    return replace(curve, **{name: getattr(curve, name)[:kept] for name in ("x", "y", "lower", "upper")})


def decision(curves: Sequence[Curve], thresholds: Sequence[float], canvas: "Canvas") -> None:
    if thresholds:
        curves = [_up_to(curve, DECISION_REACH * max(thresholds)) for curve in curves]
    comparators = [replace(curve, lower=[], upper=[]) for curve in curves[1:]]
    plot = _labelled_lines([curves[0], *comparators], canvas, baseline=True)
    plot.axhline(0, **style.REFERENCE)
    for threshold in thresholds:
        plot.axvline(threshold, color=style.GREY, linewidth=0.6, linestyle=":")
    # Treating everyone falls without limit, and only the part near zero matters.
    top = style.largest(*(curve.y for curve in curves), curves[0].upper)
    top = 1.05 * top if top > 0 else 0.01
    plot.set(ylim=(-0.2 * top, top), xlabel="Risk threshold", ylabel="Net benefit")
    plot.margins(x=0)
    style.as_percent(plot.xaxis)


def chart(chart: Chart, canvas: "Canvas") -> None:
    strip = 0.5 if chart.distribution else 0
    plot = lowest = _labelled_lines(chart.curves, canvas, bottom=0.42 + strip)
    plot.set_ylabel(shortened(chart.y_label, 40))
    if chart.y_unit == "share":
        style.as_percent(plot.yaxis)
    if people := chart.distribution:
        lowest = style.axes(canvas, left=0.62, top=canvas.get_figheight() - 0.34 - strip)
        lowest.sharex(plot)
        gap = np.diff(np.unique(people.x)).min() if len(set(people.x)) > 1 else 1
        lowest.bar(people.x, style.values(people.y), width=0.85 * gap, color=style.GREY, linewidth=0)
        lowest.set(yticks=[], ylabel="People")
        plot.tick_params(labelbottom=False)
    lowest.set_xlabel(shortened(chart.x_label, 60))
