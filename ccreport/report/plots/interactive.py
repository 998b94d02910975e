"""A figure of the report, for the user to show, change or place among their own."""

from typing import Any, cast

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from ccreport.report.blocks import Figure
from ccreport.report.plots.svg import STYLE

_DOTS_AN_INCH = 150
_OWN_STYLE: dict[Any, Any] = {**STYLE, "font.family": STYLE["font.serif"][0]}
"""A generic family would be looked up only when the figure is shown, in the user's settings."""
_ON_ANY_AXES = {key: value for key, value in STYLE.items() if key.startswith(("legend.", "text.parse"))}


def new_figure(figure: Figure) -> Canvas:
    """In the report's style, and known to pyplot, so that `plt.show()` shows it."""
    from matplotlib import pyplot

    with matplotlib.rc_context(_OWN_STYLE):
        canvas = pyplot.figure(figsize=(figure.width, figure.height), dpi=_DOTS_AN_INCH, layout="none")
        figure.draw(canvas)
    return canvas


def on_axes(figure: Figure, axes: Axes) -> Canvas:
    """In the user's style. Several panels divide the axes' space, in the type that they were laid out for."""
    trial = Canvas(figsize=(figure.width, figure.height))
    figure.draw(trial)
    is_divided = len(trial.axes) > 1
    with matplotlib.rc_context(_OWN_STYLE if is_divided else _ON_ANY_AXES):
        figure.draw(cast(Canvas, _Within(axes, figure, is_divided)))
    return cast(Canvas, axes.get_figure(root=True))


class _Within:
    """As much of a canvas as the plots use."""

    def __init__(self, axes: Axes, figure: Figure, is_divided: bool) -> None:
        self._axes, self._figure, self._is_divided = axes, figure, is_divided

    def get_figwidth(self) -> float:
        return self._figure.width

    def get_figheight(self) -> float:
        return self._figure.height

    def get_size_inches(self) -> tuple[float, float]:
        return self._figure.width, self._figure.height

    def add_axes(self, bounds: tuple[float, float, float, float]) -> Any:
        if not self._is_divided:
            return self._axes
        self._axes.set_axis_off()
        return self._axes.inset_axes(bounds)
