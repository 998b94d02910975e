"""CSV, TSV and other delimited text, through Arrow's parallel reader."""

import csv
import hashlib
import io
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ccreport.arrays import Bools
from ccreport.data import text
from ccreport.data.formats import dialect
from ccreport.data.formats.frames import from_arrow
from ccreport.data.formats.header import find_header, skipped_note
from ccreport.data.source import Source, Stored, reading
from ccreport.errors import InputError

_KIND = "delimited text"


class Delimited(Source):
    typed = False

    def __init__(
        self,
        path: Path,
        encoding: str | None = None,
        decimal: str | None = None,
        separator: str | None = None,
        skip: int | None = None,
    ) -> None:
        self._label = repr(path.name)
        with reading(path, _KIND):
            piped = None if path.is_file() else path.read_bytes()
            content, is_mapped = dialect.utf8(path, piped, encoding)
            content = content[dialect.after_lines(content, skip or 0) :]
            lines = dialect.first_lines(content, self._label)
            self.separator = separator or dialect.find_separator(lines)
            if self.separator == " " and any(re.search(r"^ | [ \r\n]", line) for line in lines):
                content, is_mapped = pa.py_buffer(dialect.single_spaces(content.to_pybytes())), False
                lines = dialect.first_lines(content, self._label)
            rows, ends = dialect.split(lines, self.separator)
        header = find_header(rows, self._label, declared=skip is not None)
        self._sample = [row for row in rows[header + 1 :] if any(cell.strip() for cell in row)]
        super().__init__(self._fitted(rows[header]), (path,))
        self.lines_above = (skip or 0) + [0, *ends][header]
        self.notes += skipped_note(rows, header)
        if piped is not None:
            self.piped_hashes[path] = hashlib.sha256(piped).hexdigest()
        body = content[len("".join(lines[: ends[header]]).encode()) :]
        # A mapped file is locked on Windows, so it is mapped anew for each read.
        self._held, self._body_size = None if is_mapped else body, body.size
        self._has_quotes: bool | None = None
        self._block_size = max(2**19, 64 * max(map(len, lines)))
        self.decimal = decimal or self._decimal_mark()
        self._filled: Bools | None = None

    def load(self, positions: Sequence[int]) -> list[Stored]:
        for position in positions:
            self._refuse_ambiguous_point(position)
        table = self._read(positions, [at for at in positions if not self._looks_numeric(at)])
        return [Stored(from_arrow(table[str(position)])) for position in positions]

    def verbatim(self) -> pd.DataFrame:
        everything = range(len(self.names))
        frame: pd.DataFrame = self._read(everything, everything).to_pandas()
        return frame.set_axis(self.names, axis="columns")

    def texts(self, positions: Sequence[int]) -> list["pd.Series[str]"]:
        table = self._read(positions, positions)
        return [from_arrow(table[str(position)]).fillna("").str.strip() for position in positions]

    def _fitted(self, names: list[str]) -> list[str]:
        """The header, at the width of the rows where they differ for a known reason."""
        names = [re.sub('^"([^"]*)"$', r"\1", text.tidy(name)) for name in names]
        width = Counter(map(len, self._sample)).most_common(1)[0][0] if self._sample else len(names)
        if not any(names[width:]) and not any(
            cell.strip() for row in self._sample for cell in row[len(names) :]
        ):
            return (names + [""] * width)[:width]
        # R's write.table gives the row names no heading.
        numbered = all(row[0] == str(number) for number, row in enumerate(self._sample, 1))
        return ["", *names] if width == len(names) + 1 and numbered else names

    def _cells(self, position: int) -> list[str]:
        cells = (row[position].strip() for row in self._sample if position < len(row))
        return [cell for cell in cells if cell not in text.ALWAYS_MISSING]

    def _decimal_mark(self) -> str | None:
        """The mark that the first rows prove, where 1,234 proves nothing."""
        marked = (
            re.fullmatch(r"[+-]?\d*([.,])\d+", cell.strip()) for row in self._sample for cell in row[:500]
        )
        marks = {match[1] for match in marked if match and not re.fullmatch(text.MAYBE_THOUSANDS, match[0])}
        return marks.pop() if len(marks) == 1 and (marks == {"."} or self.separator != ",") else None

    def _refuse_ambiguous_point(self, position: int) -> None:
        """Where semicolons separate the cells, 1.234 is often a thousand and more."""
        if self.separator == ";" and self.decimal is None:
            pointed = [cell for cell in self._cells(position) if "." in cell]
            if pointed and all(re.fullmatch(text.MAYBE_THOUSANDS, cell) for cell in pointed):
                raise text.ambiguous_mark(self.names[position], pointed[0])

    def _looks_numeric(self, position: int) -> bool:
        return all(
            text.is_number(cell.replace(self.decimal or ".", ".")) for cell in self._cells(position)[:20]
        )

    def _evident_type(self, position: int) -> Any:
        """Of a column that looks numeric, if its later rows are like the first."""
        whole = all(re.fullmatch(r"[+-]?\d+", cell) for cell in self._cells(position))
        return pa.int64() if whole else pa.float64()

    def _read(self, positions: Sequence[int], as_text: Sequence[int]) -> Any:
        """These columns, without the rows that are empty in every column of the file."""
        if 0 not in positions and self._filled is None:  # It usually proves that no row is empty.
            positions, as_text = [*positions, 0], [*as_text, 0]
        table = self._parse(positions, as_text)
        if self._filled is None:
            self._filled = _filled_rows(table)
            if not self._filled.all() and len(as_text) < len(self.names):
                everything = range(len(self.names))
                self._filled = _filled_rows(self._parse(everything, everything))
        return table if self._filled.all() else table.filter(self._filled)

    def _parse(self, positions: Sequence[int], as_text: Sequence[int]) -> Any:
        texts = {str(position): pa.large_string() for position in as_text}
        convert = pyarrow.csv.ConvertOptions(
            include_columns=[str(position) for position in dict.fromkeys(positions)],
            # To infer a type, Arrow would hold the whole parsed file.
            column_types={str(at): self._evident_type(at) for at in positions if at not in as_text} | texts,
            null_values=text.ALWAYS_MISSING,
            true_values=[],
            false_values=[],
            decimal_point=self.decimal or ".",
            check_utf8=False,  # The whole text was checked on opening.
        )
        if not self._body_size:
            return pa.table({name: pa.array([], pa.string()) for name in convert.include_columns})
        with reading(self.paths[0], _KIND):
            body = self._body()
            if self._has_quotes is None:
                self._has_quotes = _count(body, '"') > 0
            try:
                table = self._arrow(body, convert, careful=False)
            except pa.ArrowInvalid:
                convert.column_types = texts
                table = self._arrow(body, convert, careful=True)
            if self._has_quotes and _count_lines(body) > table.num_rows:
                self._refuse_open_quote(body)
        return table

    def _body(self) -> Any:
        if self._held is not None:
            return self._held
        content = dialect.mapped(self.paths[0])
        return content[content.size - self._body_size :]

    def _refuse_open_quote(self, body: Any) -> None:
        """Arrow would take the rows after an unclosed quote for the rest of that cell."""
        lines = io.TextIOWrapper(pa.BufferReader(body), "utf-8", newline="")
        whole = 0
        try:
            for row in csv.reader(lines, delimiter=self.separator, strict=True):
                whole += bool(row)
        except csv.Error as error:
            raise InputError(
                f"Row {whole + 1:,} of {self._label} has a quotation mark that is not closed at the end of "
                "its cell. Close it or remove it."
            ) from error

    def _arrow(self, body: Any, convert: Any, *, careful: bool) -> Any:
        """Parse in parallel or, to skip lines of spaces and to name a ragged row, in one thread."""
        ragged = []

        def on_ragged(row: Any) -> str:
            if not row.text.strip(f' \t\x1a"{self.separator}'):
                return "skip"
            ragged.append(row)
            return "error"

        names = [str(position) for position in range(len(self.names))]
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(
                    use_threads=not careful, block_size=self._block_size, column_names=names
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=self._has_quotes,  # Slower, so only if needed.
                    invalid_row_handler=on_ragged if careful else None,
                ),
                convert,
            )
        except pa.ArrowInvalid as error:
            if not ragged:
                raise
            raise InputError(
                f"{self._label} has {len(names):,} column names, but row {ragged[0].number:,} has "
                f"{ragged[0].actual_columns:,} cells (it starts {ragged[0].text[:40]!r}). Remove notes below "
                f"the data, give every row all its cells, and put quotes round a value that holds "
                f"{self.separator!r}. If the separator or the row of names is wrong, give --separator "
                "(separator=) or --skip (skip=)."
            ) from error


def _count_lines(body: Any) -> int:
    breaks = _count(body, "\n")
    return breaks if body[-1] == ord("\n") else breaks + 1


def _count(content: Any, character: str) -> int:
    data, step = np.frombuffer(content, dtype=np.uint8), 2**17  # Steps that stay in the cache.
    return sum(
        int(np.count_nonzero(data[at : at + step] == ord(character))) for at in range(0, len(data), step)
    )


def _filled_rows(table: Any) -> Bools:
    filled = np.zeros(table.num_rows, dtype=bool)
    for column in table.columns:
        is_text = pa.types.is_large_string(column.type) or pa.types.is_string(column.type)
        has_value = pc.not_equal(pc.utf8_trim_whitespace(column), "") if is_text else column.is_valid()
        filled |= has_value.to_numpy()
        if filled.all():
            break
    return filled
