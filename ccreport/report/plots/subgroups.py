"""A line for each subgroup: its counts, and a panel for each statistic."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ccreport.formatting import number
from ccreport.report.blocks import Cell
from ccreport.report.plots import forest, style
from ccreport.report.wording import shortened, typeset, width
from ccreport.stats.catalogue import CATALOGUE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_ROW, _TOP, _BOTTOM, _VALUE, _LETTER = 0.165, 0.24, 0.42, 0.46, 0.064
"""Inches."""
_LONGEST_LABEL = 28
_SERIES = ((style.BLUE, "s"), (style.ORANGE, "o"))


class Line(NamedTuple):
    name: str
    column: str
    """A rule parts the lines of one column from those of the next."""
    counts: str = ""


def height(lines: Sequence[Line]) -> float:
    return _TOP + _BOTTOM + _ROW * len(lines)


def performance(lines: Sequence[Line], panels: Mapping[str, Sequence[Cell]], canvas: "Canvas") -> None:
    """Each estimate is printed beside its interval, in bold and with a diamond if it has a tone."""
    for (key, cells), plot in zip(panels.items(), _panels(lines, len(panels), _VALUE, canvas), strict=True):
        entry, is_ratio = CATALOGUE[key], key == "observed_expected"
        forest.intervals(plot, cells, cells[0].value if entry.ideal is None else entry.ideal, is_ratio, 4)
        plot.set_xlabel("O/E (log scale)" if is_ratio else entry.label)
        for at, cell in enumerate(cells):
            if not isinstance(cell.value, float | int):
                continue
            marked: dict[str, Any] = {"color": style.ORANGE, "weight": "bold"} if cell.tone else {}
            _write(plot, 1, 4, at, typeset(number(cell.value, cell.unit)), **marked)
            if cell.tone:
                plot.plot(cell.value, at, "D", color=style.ORANGE, markersize=4.6)


def at_thresholds(
    lines: Sequence[Line], panels: Mapping[str, Mapping[str, Sequence[Cell]]], canvas: "Canvas"
) -> None:
    """`panels` holds, for each statistic, the cells of one or two thresholds by their names."""
    plots = _panels(lines, len(panels), 0.2, canvas)
    for (key, series), plot in zip(panels.items(), plots, strict=True):
        handles = []
        for index, (cells, (colour, marker)) in enumerate(zip(series.values(), _SERIES, strict=False)):
            value, lower, upper = np.array([(c.value, c.lower, c.upper) for c in cells], dtype=float).T
            at = np.arange(len(cells)) + 0.36 * (index - (len(series) - 1) / 2)
            plot.hlines(at, lower, upper, color=colour, linewidth=0.8)
            handles += plot.plot(value, at, marker, color=colour, markersize=2.8)
            plot.axvline(value[0], **{**style.REFERENCE, "color": colour, "linewidth": 0.5})
        plot.set_xlabel(CATALOGUE[key].column or key)
        plot.locator_params(axis="x", nbins=3, steps=[1, 2, 5, 10])
        if CATALOGUE[key].unit == "share":
            plot.set_xlim(np.clip(plot.get_xlim(), -0.02, 1.02).tolist())
            style.as_percent(plot.xaxis)
        if plot is plots[0]:
            plot.legend(handles, list(series), loc="lower left", bbox_to_anchor=(0, 1), ncols=2)


def _write(plot: "Axes", edge: int, points: float, line: float, text: str, **font: Any) -> None:
    """Beside the left (0) or right (1) edge."""
    from matplotlib.transforms import offset_copy

    place = offset_copy(plot.get_yaxis_transform(), plot.get_figure(root=True), points, units="points")
    plot.text(edge, line, text, transform=place, va="center", ha="left" if edge else "right", **font)


def _panels(lines: Sequence[Line], count: int, gap: float, canvas: "Canvas") -> list["Axes"]:
    names = [shortened(line.name, _LONGEST_LABEL) for line in lines]
    heading = "Cases / people" if any(line.counts for line in lines) else ""
    counts = 0.1 + 0.056 * max(len(heading), *(len(line.counts) for line in lines)) if heading else 0
    left, total = 0.15 + counts + _LETTER * max(map(width, names)), canvas.get_figwidth()
    step = (total - left) / count
    plots = [
        style.axes(canvas, left + index * step, _BOTTOM, total - left - (index + 1) * step + gap, _TOP)
        for index in range(count)
    ]
    for plot in plots:
        plot.set(ylim=(len(lines) - 0.4, -0.6), yticks=[])
        plot.spines["left"].set_visible(False)
        for at in range(1, len(lines)):
            if lines[at].column != lines[at - 1].column:
                plot.axhline(at - 0.5, color=style.GREY, linewidth=0.3)
    for at, (name, line) in enumerate(zip(names, lines, strict=True)):
        _write(plots[0], 0, -6 - 72 * counts, at, name)
        _write(plots[0], 0, -6, at, line.counts)
    _write(plots[0], 0, -6, -1.2, heading, style="italic")
    return plots
