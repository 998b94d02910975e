"""A figure as SVG whose text stays text, and whose bytes depend on nothing but the figure."""

import io
import re
import warnings
from html import escape
from typing import Any

import matplotlib
from matplotlib.figure import Figure as Canvas

from ccreport.formatting import printable
from ccreport.report.blocks import Figure
from ccreport.report.plots.style import INK

STYLE: dict[Any, Any] = {
    "font.family": "serif",
    "font.serif": ["STIXGeneral", "Times New Roman", "Liberation Serif"],
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "axes.edgecolor": INK,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.labelspacing": 0.25,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 1.7,
    "legend.handletextpad": 0.5,
    **{f"{axis}tick.color": INK for axis in "xy"},
    **{
        f"{axis}tick.major.{name}": v
        for axis in "xy"
        for name, v in {"width": 0.6, "size": 2.5, "pad": 2}.items()
    },
}


def to_svg(figure: Figure) -> str:
    drawn = io.StringIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        # The user's own matplotlibrc must not change a report.
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({**STYLE, "svg.hashsalt": figure.key})
        # The viewer draws the text, with fonts that matplotlib need not have.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        canvas = Canvas(figsize=(figure.width, figure.height))
        figure.draw(canvas)
        canvas.savefig(drawn, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = drawn.getvalue()
    # Every figure numbers its groups from 1, and identifiers must be unique in a page.
    attributes, _, content = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]).partition(">")
    return f'{attributes} role="img"><title>{escape(printable(figure.alt))}</title>{content}'
