"""Estimates with their intervals, one a line."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ccreport.report.blocks import Cell
from ccreport.report.plots import style
from ccreport.report.wording import shortened, width
from ccreport.stats.catalogue import CATALOGUE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

ROW = 0.19
MARGINS = 0.55
_LONGEST_LABEL = 34
_LONGEST_TERM = 18
_INCHES_A_LETTER = 0.066
_WIDEST_RATIO = 20
_REMARK: dict[str, Any] = {"va": "center", "color": style.GREY, "bbox": {"color": "white", "pad": 0.5}}


def forest(labels: Sequence[str], panels: Mapping[str, Sequence[Cell]], canvas: "Canvas") -> None:
    """A panel a statistic. An AUC is set against the first line's, the others against their ideal."""
    names = [shortened(label, _LONGEST_LABEL) for label in labels]
    left = 0.15 + _INCHES_A_LETTER * max(map(width, names))
    total = canvas.get_figwidth()
    step = (total - left) / len(panels)
    for index, (statistic, cells) in enumerate(panels.items()):
        plot = style.axes(canvas, left=left + index * step, right=total - left - (index + 1) * step + 0.25)
        is_ratio = statistic == "observed_expected"
        ideal = CATALOGUE[statistic].ideal
        intervals(plot, cells, cells[0].value if ideal is None else ideal, is_ratio, 4 if step < 2 else 6)
        plot.set(ylim=(len(names) - 0.4, -0.6), yticks=[])
        plot.set_xlabel("O/E (log scale)" if is_ratio else CATALOGUE[statistic].label)
        plot.spines["left"].set_visible(False)
        if index == 0:
            for line, name in enumerate(names):
                plot.text(
                    -0.08 / step, line, name, transform=plot.get_yaxis_transform(), ha="right", va="center"
                )


def odds_ratios(labels: Sequence[str], cells: Sequence[Cell], canvas: "Canvas") -> None:
    names = [shortened(label, _LONGEST_TERM) for label in labels]
    plot = style.axes(canvas, left=0.2 + _INCHES_A_LETTER * max(map(width, names)), right=0.15)
    intervals(plot, cells, 1.0, True, 4)
    plot.set(ylim=(len(names) - 0.4, -0.6), xlabel="Odds ratio (log scale)")
    plot.set_yticks(range(len(names)), names)
    plot.tick_params(axis="y", length=0)
    plot.spines["left"].set_visible(False)


def intervals(
    plot: "Axes", cells: Sequence[Cell], reference: str | float | None, is_ratio: bool, ticks: int
) -> None:
    estimate, lower, upper = np.array([(c.value, c.lower, c.upper) for c in cells], dtype=float).T
    lines = np.arange(len(cells))
    centre = float("nan" if reference is None else reference)
    everything = np.concatenate([estimate, lower, upper, [centre]])
    everything = everything[np.isfinite(everything)]
    if is_ratio:
        least, most = everything[everything > 0].min(), everything.max()
        stretch = np.clip((most / least) ** 0.1, 1.002, 1.15)
        low = max(least / stretch, 1 / _WIDEST_RATIO)
        low = min(low, 0.25) if (estimate == 0).any() else low
        high = min(most * stretch, _WIDEST_RATIO)
        plot.set_xlim(low, high)
        plot.set_xscale("log")
        style.log_ticks(plot.xaxis, low, high, ticks)
    else:
        low, high = np.clip([everything.min(), everything.max()], -2, 4)
        margin = 0.06 * (high - low) or 0.05
        low, high = low - margin, high + margin
        plot.set_xlim(low, high)
        plot.locator_params(axis="x", nbins=ticks, steps=[1, 2, 5, 10])
    plot.hlines(lines, low, high, color=style.PALE, linewidth=0.4, zorder=0)
    plot.axvline(centre, **style.REFERENCE)
    plot.hlines(lines, np.clip(lower, low, high), np.clip(upper, low, high), color=style.BLUE, linewidth=1.1)
    inside = (low <= estimate) & (estimate <= high)
    plot.plot(estimate[inside], lines[inside], "s", color=style.BLUE, markersize=3.6)
    for edge, beyond, arrow in (
        (low, np.fmin(lower, estimate) < low, "<"),
        (high, np.fmax(upper, estimate) > high, ">"),
    ):
        if beyond.any():
            plot.plot(
                [edge] * beyond.sum(), lines[beyond], arrow, color=style.BLUE, markersize=3.6, clip_on=False
            )
    for line in lines[np.isnan(estimate)]:
        plot.text(0.02, line, cells[line].text, transform=plot.get_yaxis_transform(), **_REMARK)
