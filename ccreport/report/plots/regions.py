"""The map of z over the regions that the tail max-test searched."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ccreport.report.blocks import HALF_WIDTH, PAGE_WIDTH
from ccreport.report.plots import style
from ccreport.report.wording import typeset
from ccreport.result import Region

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_MOST_SHARES = 14
_DARKEST_Z = 4.0


def _shares(regions: Sequence[Region]) -> tuple[list[float], list[float]]:
    return sorted({r.lower_share for r in regions}), sorted({r.upper_share for r in regions})


def is_mappable(regions: Sequence[Region]) -> bool:
    """Whether each region has a cell of its own, with room for its number."""
    cells = {(region.lower_share, region.upper_share) for region in regions}
    return len(cells) == len(regions) and max(map(len, _shares(regions))) <= _MOST_SHARES


def map_size(regions: Sequence[Region]) -> tuple[float, float]:
    lower, upper = _shares(regions)
    width = HALF_WIDTH if len(upper) <= 6 else min(PAGE_WIDTH, 0.9 + 0.46 * len(upper))
    return width, max(2.3, 0.55 + 0.24 * len(lower))


def z_map(regions: Sequence[Region], canvas: "Canvas") -> None:
    lower, upper = _shares(regions)
    plot = style.axes(canvas, left=0.62, right=0.05)
    shade = np.full((len(lower), len(upper)), np.nan)
    for region in regions:
        x, y = upper.index(region.upper_share), lower.index(region.lower_share)
        # Shade is the size of z and the number carries its sign, so that greyscale loses nothing.
        shade[y, x] = abs(region.z)
        colour = "white" if abs(region.z) > 0.66 * _DARKEST_Z else style.INK
        weight = "bold" if region.largest else "normal"
        plot.text(x, y, typeset(f"{region.z:z.1f}"), ha="center", va="center", color=colour, weight=weight)
        if region.largest:
            corners = x + 0.47 * np.array([-1, 1, 1, -1]), y + 0.46 * np.array([-1, -1, 1, 1])
            plot.fill(*corners, fill=False, edgecolor=style.INK, linewidth=1.5, zorder=3, clip_on=False)
    edges = np.arange(len(upper) + 1) - 0.5, np.arange(len(lower) + 1) - 0.5
    plot.pcolor(*edges, shade, cmap="Blues", vmin=0, vmax=_DARKEST_Z, edgecolors="white", linewidth=1)
    for scale, shares in ((plot.xaxis, upper), (plot.yaxis, lower)):
        scale.set_ticks(range(len(shares)), [f"{100 * share:.3g}%" if share else "none" for share in shares])
    plot.set(xlim=edges[0][[0, -1]], ylim=edges[1][[0, -1]])
    plot.set(xlabel="Upper tail (share of sample)", ylabel="Lower tail (share of sample)")
    plot.tick_params(length=0)
    plot.spines[:].set_visible(False)


def z_by_size(regions: Sequence[Region], canvas: "Canvas") -> None:
    """For regions that form no grid."""
    plot = style.axes(canvas, top=0.1 + style.LEGEND_ROW)
    handles = {}
    for name, tails, marker, colour in (
        ("Lower tail", (True, False), "v", style.BLUE),
        ("Upper tail", (False, True), "^", style.ORANGE),
        ("Both", (True, True), ".", style.GREY),
    ):
        if chosen := [r for r in regions if (r.lower_share > 0, r.upper_share > 0) == tails]:
            sizes = [region.lower_share + region.upper_share for region in chosen]
            (handles[name],) = plot.plot(sizes, [r.z for r in chosen], marker, color=colour, markersize=3.5)
    for region in regions:
        if region.largest:
            size = region.lower_share + region.upper_share
            plot.plot(size, region.z, "o", markersize=9, fillstyle="none", color=style.INK)
    plot.axhline(0, **style.REFERENCE)
    style.legend_above(plot, list(handles.values()), list(handles), columns=3)
    plot.set(xlabel="Share of the sample in the region", ylabel="z")
    style.as_percent(plot.xaxis)
