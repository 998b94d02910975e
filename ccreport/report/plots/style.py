"""What all figures share. Lines differ in dash as well as colour, so that they read in greyscale."""

import math
from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ccreport.report.wording import typeset
from ccreport.result import Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure as Canvas

INK = "#1b1f24"
BLUE = "#17497a"
ORANGE = "#c2570c"
GREY = "#6b727a"
BAND = "#d3e1ef"
PALE = "#e4e6e9"
REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "linestyle": (0, (4, 3)), "zorder": 1.5}
_COLOURS = (BLUE, ORANGE, "#00795c", "#9c4f86", INK)
_DASHES = ("-", (0, (5, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (2.5, 2.5)), (0, (5, 1, 1, 1, 1, 1)))
LEGEND_ROW = 0.17
"""Inches."""


def axes(
    canvas: "Canvas", left: float = 0.56, bottom: float = 0.42, right: float = 0.17, top: float = 0.08
) -> "Axes":
    """Axes with margins in inches. Fixed margins save matplotlib a second pass over every label."""
    width, height = canvas.get_size_inches()
    return canvas.add_axes(
        (left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height)
    )


def values(series: Iterable[float | None]) -> NDArray[np.float64]:
    return np.array(list(series), dtype=float)


def largest(*series: Iterable[float | None]) -> float:
    return float(max((v for one in series for v in one if v is not None and np.isfinite(v)), default=0.0))


def tick_label(value: float) -> str:
    return typeset(f"{round(value, 12):z.6g}")


def as_percent(*scales: "Axis") -> None:
    for scale in scales:
        scale.set_major_formatter(lambda share, _: tick_label(100 * share) + "%")


def log_ticks(scale: "Axis", low: float, high: float, most: int = 6) -> None:
    """Round ticks on a logarithmic axis, as many as fit."""
    if high < 1.5 * low:
        from matplotlib.ticker import MaxNLocator

        # So short an axis is nearly linear.
        scale.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
    else:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        for steps in ((1, 1.2, 1.5, 2, 3, 4, 5, 6, 7, 8, 9), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
            ticks = [
                tick for power in powers for step in steps if low <= (tick := step * 10.0**power) <= high
            ]
            if len(ticks) <= most:
                break
        scale.set_ticks(ticks[:: math.ceil(len(ticks) / most) or 1])
    scale.set_ticks([], minor=True)
    scale.set_major_formatter(lambda value, _: tick_label(value))


def band(plot: "Axes", curve: Curve, colour: str = BAND, opacity: float = 1) -> None:
    if curve.lower and curve.upper:
        plot.fill_between(
            curve.x, values(curve.lower), values(curve.upper), color=colour, alpha=opacity, linewidth=0
        )


def dash(index: int) -> Any:
    """That of the curve at this index in `lines`."""
    return _DASHES[index % len(_DASHES)]


def lines(plot: "Axes", curves: Sequence[Curve]) -> list[Any]:
    """Draw curves, the first the most prominent, and return their lines."""
    drawn = []
    for index, (curve, colour) in enumerate(zip(curves, cycle(_COLOURS))):
        band(plot, curve, *((BAND, 1) if index == 0 else (colour, 0.12)))
        drawn += plot.plot(
            curve.x, values(curve.y), color=colour, linestyle=dash(index), linewidth=1.1 if index else 1.4
        )
    return drawn


def legend_above(plot: "Axes", handles: Sequence[Any], labels: Sequence[str], columns: int = 1) -> None:
    """A legend outside the axes, where no data can lie under it."""
    plot.legend(handles, labels, loc="lower left", bbox_to_anchor=(0, 1.02), ncols=columns)
