"""Observed against predicted risk, and how predicted risk is spread."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any

from ccreport.report.plots import style
from ccreport.report.plots.style import values
from ccreport.result import Curve, Curves, Histogram

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_MOST_BINS = 30


def calibration(curves: Curves, canvas: "Canvas") -> None:
    plot = _observed_against_predicted(curves, canvas)
    smooth, groups = curves.calibration or Curve(x=[], y=[]), curves.groups
    points = [rate for group in groups for rate in (group.expected, group.observed)]
    reach = max(style.largest(smooth.x, points), 1e-9)
    # One wide interval must not squeeze everything else into a corner.
    highest = min(
        style.largest(smooth.y, smooth.upper, [group.observed_upper for group in groups]), 1.3 * reach
    )
    plot.set(xlim=(0, min(1, 1.04 * reach)), ylim=(0, min(1, 1.04 * max(reach, highest))))
    plot.locator_params(nbins=7, steps=[1, 2, 5, 10])
    style.as_percent(plot.xaxis, plot.yaxis)


def log_calibration(curves: Curves, canvas: "Canvas") -> None:
    plot = _observed_against_predicted(curves, canvas, " (log scale)")
    groups = curves.groups
    rates = [rate for group in groups for rate in (group.expected, group.observed) if rate > 0]
    predicted = [risk for risk in curves.calibration.x if risk > 0] if curves.calibration else []
    low = min(rates or predicted or [0.01]) / 2
    high = min(1, 1.3 * max(style.largest(rates, predicted), low))
    plot.set(xlim=(low, high), ylim=(low, high))
    plot.set(xscale="log", yscale="log")
    for scale in (plot.xaxis, plot.yaxis):
        style.log_ticks(scale, low, high)
    style.as_percent(plot.xaxis, plot.yaxis)
    # A group without cases has no place on a logarithmic axis, so it is marked on the edge.
    empty = [group.expected for group in groups if group.observed == 0 and group.expected > 0]
    if empty:
        plot.plot(empty, [low] * len(empty), "v", color=style.INK, markersize=4, clip_on=False)


def _observed_against_predicted(curves: Curves, canvas: "Canvas", scale: str = "") -> "Axes":
    plot = style.axes(canvas, left=0.66 if scale else 0.6, top=0.1 + style.LEGEND_ROW)
    handles: dict[str, Any] = {}
    if curves.calibration:
        (handles["Smooth"],) = style.lines(plot, [curves.calibration])
    if groups := curves.groups:
        expected = [group.expected for group in groups]
        lower, upper = values(g.observed_lower for g in groups), values(g.observed_upper for g in groups)
        plot.vlines(expected, lower, upper, color=style.INK, linewidth=0.6)
        (handles["Groups"],) = plot.plot(
            expected, [g.observed for g in groups], clip_on=bool(scale), **_POINTS
        )
    (handles["Ideal"],) = plot.plot([1e-12, 1], [1e-12, 1], **style.REFERENCE)
    style.legend_above(plot, list(handles.values()), list(handles), columns=3)
    plot.set(xlabel="Predicted risk" + scale, ylabel="Observed event rate" + scale)
    return plot


_POINTS: dict[str, Any] = {
    "marker": "o",
    "linestyle": "",
    "markersize": 3.6,
    "markerfacecolor": "white",
    "markeredgecolor": style.INK,
    "markeredgewidth": 0.9,
}


def distribution(histogram: Histogram, others: str, canvas: "Canvas") -> None:
    plot = style.axes(canvas, top=0.1 + style.LEGEND_ROW)
    edges, (population, cases, controls) = _densities(histogram)
    handles = [
        plot.stairs(population, edges, fill=True, color=style.BAND, linewidth=0),
        plot.stairs(cases, edges, color=style.ORANGE, linewidth=1.4),
        plot.stairs(controls, edges, color=style.BLUE, linewidth=0.9, linestyle=(0, (2, 1))),
    ]
    style.legend_above(plot, handles, ["Everyone", "Cases", others], columns=3)
    plot.set(xlabel="Predicted risk", ylabel="Density in each group")
    plot.margins(x=0)
    plot.locator_params(nbins=7, steps=[1, 2, 5, 10])
    style.as_percent(plot.xaxis)


def _densities(histogram: Histogram) -> tuple[list[float], list[list[float]]]:
    """Narrow bins joined, since a hundred are mostly noise, and without the empty ones at the top."""
    series, edges = (histogram.population, histogram.cases, histogram.controls), histogram.edges
    used = 1 + max((i for i, shares in enumerate(zip(*series, strict=True)) if any(shares)), default=0)
    narrowest, kept = (edges[used] - edges[0]) / _MOST_BINS, [0]
    for index in range(1, used):
        if min(edges[index] - edges[kept[-1]], edges[used] - edges[index]) >= narrowest:
            kept.append(index)
    kept.append(used)
    return [edges[index] for index in kept], [
        [sum(shares[start:stop]) / (edges[stop] - edges[start]) for start, stop in pairwise(kept)]
        for shares in series
    ]


def cumulative(curve: Curve, canvas: "Canvas") -> None:
    plot = style.axes(canvas)
    style.lines(plot, [curve])
    plot.axhline(0, **style.REFERENCE)
    plot.set(xlim=(0, 1), xlabel="Share of the population, lowest risks first")
    plot.set_ylabel("Excess events per 1,000")
    plot.locator_params(nbins=5)
    style.as_percent(plot.xaxis)
    plot.yaxis.set_major_formatter(lambda excess, _: style.tick_label(1000 * excess))
