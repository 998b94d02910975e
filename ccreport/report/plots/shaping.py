"""Labels that WeasyPrint cannot set inside a figure.

It draws SVG text letter by letter, which reverses Hebrew and breaks up Arabic and Indic scripts. In a PDF
such labels are lifted out of the figure, and laid over it as ordinary text.
"""

import html
import re
import unicodedata
from dataclasses import dataclass

_TEXT = re.compile(
    r'<text style="[^"]*text-anchor: (?P<anchor>start|middle|end)[^"]*" x="(?P<x>[^"]*)" y="(?P<y>[^"]*)" '
    r'transform="rotate\((?P<angle>\S+) [^"]*">(?P<text>[^<]*)</text>'
)


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float
    """Points from the figure's top left corner to the anchor, on the baseline."""
    angle: float
    anchor: str


def lift_labels(svg: str) -> tuple[str, list[Label]]:
    """The figure without the labels that need shaping, and those labels."""
    labels = []

    def lift(found: re.Match[str]) -> str:
        text = html.unescape(found["text"])
        if not any(map(_needs_shaping, text)):
            return found[0]
        labels.append(
            Label(text, float(found["x"]), float(found["y"]), float(found["angle"]), found["anchor"])
        )
        return ""

    return _TEXT.sub(lift, svg), labels


def _needs_shaping(character: str) -> bool:
    return unicodedata.bidirectional(character) in ("R", "AL") or unicodedata.category(character)[0] == "M"
