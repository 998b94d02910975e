"""A table as it is shown: its text, its footnotes, and its columns cut to the width of the page."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from string import ascii_lowercase

from ccreport.formatting import printable
from ccreport.report.blocks import Cell, Table, Tone
from ccreport.report.wording import width

_PAGE_COLUMNS = 112
"""Digits of the tables' type that fit across the page."""
_GAP = 2
_WRAPPED_TEXT = 24
"""Text wider than this wraps, inside a word if need be."""
_BRIEF_TEXT = 18
_ROWS_KEPT_TOGETHER = 16


@dataclass(frozen=True)
class ShownCell:
    text: str
    interval: str
    """The bracketed part, when it goes on a line of its own."""
    mark: str
    tone: Tone | None
    numeric: bool

    @property
    def style(self) -> str:
        """The cell's classes in the style sheet."""
        is_long = any(width(word) > _WRAPPED_TEXT for word in self.text.split())
        wrapping = "long" if is_long else "brief" if width(self.text) <= _BRIEF_TEXT else None
        return " ".join(filter(None, ["n" if self.numeric and not is_long else wrapping, self.tone]))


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


def shown(
    table: Table, typeset: Callable[[str], str] = str, page: int = _PAGE_COLUMNS, fixed_pitch: bool = False
) -> ShownTable:
    skip = int(table.grouped)
    headers, rows = table.headers[skip:], [row[skip:] for row in table.rows]
    notes = dict.fromkeys(cell.note for row in rows for cell in row if cell.note)
    marks = {note: ascii_lowercase[i % 26] * (1 + i // 26) for i, note in enumerate(notes)}
    columns = list(zip(*rows, strict=True))
    numeric = [any(cell.unit != "text" for cell in column) for column in columns]

    def widths(stacked: bool) -> list[int]:
        return [
            _least_width(header, column, stacked, fixed_pitch)
            for header, column in zip(headers, columns, strict=True)
        ]

    stacked = sum(widths(stacked=False)) > page

    def show(cell: Cell, column: int) -> ShownCell:
        text = cell.text if isinstance(cell.value, str) else typeset(cell.text)
        text, interval = text.split(" ", 1) if stacked and cell.has_interval else (text, "")
        return ShownCell(text, interval, marks.get(cell.note or "", ""), cell.tone, numeric[column])

    subheadings = [row[0].text if table.grouped else "" for row in table.rows]
    panels = [
        Panel(
            [ShownCell(printable(headers[i]), "", "", None, numeric[i]) for i in chosen],
            [
                (subheading, [[show(row[i], i) for i in chosen] for _, row in members])
                for subheading, members in groupby(zip(subheadings, rows, strict=True), lambda pair: pair[0])
            ],
        )
        for chosen in _panel_columns(widths(stacked), page)
    ]
    is_short = len(rows) * len(panels) <= _ROWS_KEPT_TOGETHER
    return ShownTable(panels, [(mark, printable(note)) for note, mark in marks.items()], is_short)


def _least_width(header: str, column: tuple[Cell, ...], stacked: bool, fixed_pitch: bool) -> int:
    def least(cell: Cell) -> int:
        if isinstance(cell.value, str):
            return min(width(cell.text), _WRAPPED_TEXT)
        text = cell.text.split(" ", 1)[1] if stacked and cell.has_interval else cell.text
        if fixed_pitch:
            return len(text)
        # Points, spaces and brackets are about half as wide as digits.
        return len(text) - sum(map(text.count, ". ()")) // 2 + text.count("%")

    words = [min(width(word), _WRAPPED_TEXT) for word in ([header] if fixed_pitch else header.split())]
    return _GAP + max([*words, *map(least, column)])


def _panel_columns(widths: list[int], page: int) -> list[list[int]]:
    panels = [[0]]
    for column in range(1, len(widths)):
        if len(panels[-1]) > 1 and sum(widths[i] for i in [*panels[-1], column]) > page:
            panels.append([0])
        panels[-1].append(column)
    return panels
