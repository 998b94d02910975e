"""Cumulative incidence in groups of predicted risk, above their numbers at risk."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ccreport.formatting import percent
from ccreport.report.plots import style
from ccreport.report.wording import shortened
from ccreport.result import Incidence

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_PLOT, _LEFT, _UNDER_AXIS = 2.5, 1.9, 0.5
"""Inches."""


def height(groups: Sequence[Incidence]) -> float:
    return _PLOT + style.LEGEND_ROW * (len(groups) + 1)


def name(group: Incidence) -> str:
    low, high = group.lowest_risk, group.highest_risk
    if low is None:
        return "Everyone" if high is None else f"Up to {percent(high)}"
    if high is None:
        return f"{percent(low)} or more"
    return percent(low) if low == high else f"{percent(low)} to {percent(high)}"


def incidence(groups: Sequence[Incidence], columns: Sequence[str], canvas: "Canvas") -> None:
    falling, times = groups[::-1], groups[0].at_risk_times
    rows = style.LEGEND_ROW * (len(groups) + 1)
    plot = style.axes(canvas, left=_LEFT, bottom=_UNDER_AXIS + rows, right=0.35)
    drawn = style.lines(plot, [group.observed for group in falling])
    for line, group in zip(drawn, falling, strict=True):
        plot.plot(times[-1], group.expected, "D", color=line.get_color(), fillstyle="none", clip_on=False)
    top = style.largest(*([group.expected, *group.observed.y] for group in groups))
    time = f"Time since {shortened(columns[0], 30)}" if len(columns) == 3 else shortened(columns[0], 40)
    plot.set(xlim=(0, times[-1]), ylim=(0, 1.05 * top or 1), xlabel=time, ylabel="Cumulative incidence")
    plot.set_xticks(times, [style.tick_label(each) for each in times])
    style.as_percent(plot.yaxis)

    table = style.axes(canvas, left=_LEFT, bottom=0.02, right=0.35, top=canvas.get_figheight() - 0.02 - rows)
    table.set(xlim=(0, 1), ylim=(len(groups) + 0.5, -0.5))
    table.set_axis_off()
    inch = 1 / (canvas.get_figwidth() - _LEFT - 0.35)
    table.text(-1.85 * inch, 0, "At risk, by predicted risk", va="center", style="italic")
    for row, (line, group) in enumerate(zip(drawn, falling, strict=True), start=1):
        (key,) = table.plot([-1.85 * inch, -1.55 * inch], [row, row], clip_on=False)
        key.set(color=line.get_color(), linewidth=line.get_linewidth(), linestyle=style.dash(row - 1))
        table.text(-1.48 * inch, row, name(group), va="center")
        for at, count in zip(times, group.at_risk, strict=True):
            table.text(at / times[-1], row, "" if count is None else f"{count:,}", ha="center", va="center")
