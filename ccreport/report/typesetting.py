"""A table as it is shown: its text, its footnotes, and its columns cut to the width of the page."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from string import ascii_lowercase

from ccreport.formatting import printable
from ccreport.report.blocks import Cell, ReportTable, Tone
from ccreport.report.wording import typeset, width

PAGE_COLUMNS = 104
"""Digits of the tables' type that fit across the page."""
_GAP = 2
_WRAPPED_TEXT = 22
"""Text wider than this wraps, inside a word if need be."""
_BRIEF_TEXT = 18
_ROWS_KEPT_TOGETHER = 17
_ROWS_WITHOUT_STRIPES = 20


@dataclass(frozen=True)
class ShownCell:
    text: str
    numeric: bool
    paired: bool
    """The column's intervals stand beside the estimates, in a column of their own, so that both line up."""
    interval: str = ""
    mark: str = ""
    tone: Tone | None = None

    @property
    def style(self) -> str:
        """The cell's classes in the style sheet."""
        is_long = any(width(word) > _WRAPPED_TEXT for word in self.text.split())
        wrapping = "long" if is_long else "brief" if width(self.text) <= _BRIEF_TEXT else None
        return " ".join(filter(None, ["n" if self.numeric else None, wrapping, self.tone]))


@dataclass(frozen=True)
class Panel:
    headers: list[ShownCell]
    groups: list[tuple[str, list[list[ShownCell]]]]
    """Rows under their subheading, which is empty in a plain table."""


@dataclass(frozen=True)
class ShownTable:
    panels: list[Panel]
    """One, unless the table is too wide: then each repeats the first column."""
    notes: list[tuple[str, str]]
    is_short: bool
    is_striped: bool


def shown(table: ReportTable, terminal_width: int | None = None) -> ShownTable:
    """A table for the page, or for a terminal of this width."""
    skip = int(table.grouped)
    headers, rows = table.headers[skip:], [row[skip:] for row in table.rows]
    notes = dict.fromkeys(cell.note for row in rows for cell in row if cell.note)
    marks = {note: ascii_lowercase[i % 26] * (1 + i // 26) for i, note in enumerate(notes)}
    columns = list(zip(headers, zip(*rows, strict=True), strict=True))
    least_width = _width_in_terminal if terminal_width else _width_on_page
    page = terminal_width or PAGE_COLUMNS
    # Intervals go under their estimates where that saves cutting the table.
    beside, under = (
        _panel_columns([least_width(*c, stack) for c in columns], page) for stack in (False, True)
    )
    stacked = len(under) < len(beside)
    numeric = [i > 0 and any(cell.unit != "text" for cell in cells) for i, (_, cells) in enumerate(columns)]
    paired = [not stacked and any(_parts(cell)[1] for cell in cells) for _, cells in columns]

    def show(cell: Cell, i: int) -> ShownCell:
        text, interval = _parts(cell)
        if not (terminal_width or isinstance(cell.value, str)):
            text, interval = typeset(text), typeset(interval)
        return ShownCell(text, numeric[i], paired[i], interval, marks.get(cell.note or "", ""), cell.tone)

    subheadings = [row[0].text if table.grouped else "" for row in table.rows]
    panels = [
        Panel(
            [ShownCell(printable(headers[i]), numeric[i], paired[i]) for i in chosen],
            [
                (subheading, [[show(row[i], i) for i in chosen] for _, row in members])
                for subheading, members in groupby(zip(subheadings, rows, strict=True), lambda pair: pair[0])
            ],
        )
        for chosen in (under if stacked else beside)
    ]
    is_short = len(rows) * len(panels) <= _ROWS_KEPT_TOGETHER
    return ShownTable(
        panels,
        [(mark, printable(note)) for note, mark in marks.items()],
        is_short,
        len(rows) > _ROWS_WITHOUT_STRIPES,
    )


def _parts(cell: Cell) -> tuple[str, str]:
    if cell.detail:
        return cell.text, f"({cell.detail.text})"
    estimate, _, interval = cell.text.partition(" ") if cell.has_interval else (cell.text, "", "")
    return estimate, interval


def header_lines(header: str) -> list[str]:
    """A heading for the terminal, where a long one is broken after its commas."""
    return re.split(r"(?<=,) ", header) if width(header) > _WRAPPED_TEXT else [header]


def _width_in_terminal(header: str, cells: Sequence[Cell], stacked: bool) -> int:
    mark = len(" [a]") if any(cell.note for cell in cells) else 0
    texts = (min(width(cell.text), 2 * _WRAPPED_TEXT) + mark for cell in cells)
    return _GAP + max(*map(width, header_lines(header)), *texts)


def _width_on_page(header: str, cells: Sequence[Cell], stacked: bool) -> int:
    def digits(number: str) -> int:
        # Points, spaces and brackets are about half as wide as digits, and a per cent sign is wider.
        return len(number) - (sum(map(number.count, ". ()t")) - number.count("%")) // 2

    texts = [*header.split(), *(cell.text for cell in cells if isinstance(cell.value, str))]
    parts = [_parts(cell) for cell in cells if not isinstance(cell.value, str)]
    sizes = [max(map(digits, part)) for part in zip(*parts, strict=True)] or [0]
    numbers = max(sizes) if stacked else sum(sizes) + 1
    return _GAP + max([numbers, *(min(width(text), _WRAPPED_TEXT) for text in texts)])


def _panel_columns(widths: list[int], page: int) -> list[list[int]]:
    """The fewest panels of about as many columns each that fit."""
    others = range(1, len(widths))
    for count in others:
        size = math.ceil(len(others) / count)
        panels = [[0, *others[start : start + size]] for start in range(0, len(others), size)]
        if size > 1 and all(sum(widths[i] for i in panel) <= page for panel in panels):
            return panels
    # One wide column must not put each of the others in a panel of its own.
    panels = [[0]]
    for column in others:
        if len(panels[-1]) > 1 and sum(widths[i] for i in [*panels[-1], column]) > page:
            panels.append([0])
        panels[-1].append(column)
    return panels
