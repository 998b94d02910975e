"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from ccreport.data.formats.header import SAMPLE_ROWS, find_header, skipped_note
from ccreport.data.formats.xlsx import markup_of
from ccreport.data.limits import refuse_oversize
from ccreport.data.source import Source, Stored, reading
from ccreport.data.text import ALWAYS_MISSING, tidy
from ccreport.errors import InputError, did_you_mean, quoted


class Workbook(Source):
    typed = False  # People type numbers into text cells, and the other way round.

    def __init__(
        self, path: Path, sheet: str | int | None = None, decimal: str | None = None, skip: int | None = None
    ) -> None:
        with reading(path, "a workbook"):
            _refuse_oversize(path)
            with CalamineWorkbook.from_path(path) as book:
                name = _choose_sheet(book, sheet, path)
                markup = markup_of(path, name)
                cells = book.get_sheet_by_name(name, load_merged_cells=False)
                rows: list[list[Any]] = cells.to_python(skip_empty_area=False, preserve_errors=True)
        first_row, first_column = cells.start or (0, 0)
        first_row = max(first_row, skip or 0)
        totals = [(row, columns) for row, columns in markup.totals if first_row <= row < len(rows)]
        for row, columns in totals:
            rows[row] = ["" if at in columns else cell for at, cell in enumerate(rows[row])]
        rows = [row[first_column:] for row in rows[first_row:]] if first_column else rows[first_row:]
        top = [[_text(cell) for cell in row] for row in rows[:SAMPLE_ROWS]]
        header = find_header(top, f"Sheet {name!r} of {path.name!r}", declared=skip is not None)
        super().__init__([tidy(cell) for cell in top[header]], (path,))
        self.notes += skipped_note(top, header)
        self.notes += [
            f"Row {row + 1:,} of the sheet is the totals row of its table, and was left out."
            for row, _ in totals
        ]
        self.decimal = decimal
        self._rows = [row for row in rows[header + 1 :] if any(str(cell).strip() for cell in row)]
        self._unsaved = {
            column - first_column: [row for row in unsaved if row > first_row + header]
            for column, unsaved in markup.unsaved.items()
        }

    def load(self, positions: Sequence[int]) -> list[Stored]:
        for position in positions:
            if rows := self._unsaved.get(position):
                raise InputError(
                    f"Column {self.names[position]!r} has formulas whose values were never saved: "
                    f"{len(rows):,}, the first in row {rows[0] + 1:,} of the sheet. Open "
                    f"{self.paths[0].name!r} in Excel and save it, or write values in place of formulas."
                )
        return [Stored(self._column([row[position] for row in self._rows])) for position in positions]

    def verbatim(self) -> pd.DataFrame:
        return pd.DataFrame([list(map(_text, row)) for row in self._rows], columns=self.names, dtype="str")

    def _column(self, cells: list[Any]) -> "pd.Series[Any]":
        cells = [cell.value if isinstance(cell, CellError) else cell for cell in cells]
        kinds = {type(cell) for cell in cells if cell not in ALWAYS_MISSING}
        if kinds <= {float, int}:
            return pd.Series([np.nan if isinstance(cell, str) else cell for cell in cells], dtype=np.float64)
        if not kinds & {str, bool, float, int}:
            return pd.Series([None if isinstance(cell, str) else cell for cell in cells], dtype=object)
        # Numbers take the decimal mark of the text around them, so that one rule reads both.
        typed_commas = any(
            isinstance(cell, str) and re.fullmatch(r"-?\d+,\d+", cell.strip()) for cell in cells
        )
        if (self.decimal or ("," if typed_commas else ".")) == ",":
            cells = [_text(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in cells]
        return pd.Series(list(map(_text, cells)), dtype="str")


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, bool):
        return str(cell).upper()
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _choose_sheet(book: CalamineWorkbook, sheet: str | int | None, path: Path) -> str:
    label = repr(path.name)
    sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    visible = [about.name for about in sheets if about.visible == SheetVisibleEnum.Visible]
    if sheet is None:
        if len(visible) == 1:
            return visible[0]
        used = [name for name in visible if _is_used(book, path, name)]
        if len(used) > 1:
            raise InputError(f"{label} has the sheets {quoted(used)}. Choose one with --sheet (sheet=).")
        return (used or book.sheet_names)[0]
    numbered = {str(number): name for number, name in enumerate(visible, 1)}
    named = {about.name.strip().casefold(): about.name for about in sheets}
    chosen = named.get(sheet.strip().casefold()) if isinstance(sheet, str) else None
    if chosen := chosen or numbered.get(str(sheet)):
        return chosen
    raise InputError(
        f"{label} has no sheet {sheet!r}. Its sheets, counted from 1, are {quoted(visible)}."
        f"{did_you_mean(str(sheet), visible)}"
    )


def _is_used(book: CalamineWorkbook, path: Path, sheet: str) -> bool:
    markup_of(path, sheet)  # It refuses a sheet that cannot be loaded.
    return book.get_sheet_by_name(sheet, load_merged_cells=False).height > 0


def _refuse_oversize(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            refuse_oversize(sum(member.file_size for member in archive.infolist()), repr(path.name))
