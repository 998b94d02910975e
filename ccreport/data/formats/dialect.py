"""The bytes, first lines and separator of a text file."""

import codecs
import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from ccreport.data.formats.header import SAMPLE_ROWS
from ccreport.data.formats.packed import unpack
from ccreport.errors import InputError

_SEPARATORS = "\t;,| "
_SAMPLE_BYTES = 2**16


def utf8(path: Path, piped: bytes | None, encoding: str | None) -> tuple[Any, bool]:
    """The text as UTF-8, and whether it is the file's own bytes, mapped."""
    unpacked = unpack(path, piped)
    held = piped if unpacked is None else unpacked
    content = mapped(path) if held is None else pa.py_buffer(held)
    text = str(content, encoding or "utf-8")  # The one place where text in another encoding is refused.
    content = pa.py_buffer(text.encode()) if encoding else content
    start = 3 if content[:3].to_pybytes() == codecs.BOM_UTF8 else 0
    return content[start:], held is None and not encoding


def mapped(path: Path) -> Any:
    with pa.memory_map(str(path)) as file:
        return file.read_buffer()


def after_lines(content: Any, count: int) -> int:
    """The position of the first byte below this many lines."""
    ends = re.finditer(rb"\r\n?|\n|\Z", memoryview(content))
    return max((end.end() for end in islice(ends, min(count, content.size))), default=0)


def first_lines(content: Any, label: str) -> list[str]:
    size = _SAMPLE_BYTES
    while True:
        whole = size >= content.size
        start = str(content[:size], "utf-8", "ignore")  # The cut may fall within a character.
        if "\0" in start:
            raise InputError(
                f"{label} is not plain text. Give it the suffix of its format or, if it is UTF-16 text, "
                "read it with --encoding utf-16-le (encoding=)."
            )
        lines = io.StringIO(start, newline="").readlines()
        if whole or len(lines) > SAMPLE_ROWS or (len(lines) > 5 and size > 2**20):
            return lines if whole else lines[:-1]
        size *= 4


def split(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(lines, delimiter=separator)
    rows, ends = [], []
    for row in islice(reader, SAMPLE_ROWS):
        rows.append(row)
        ends.append(reader.line_num)
    return rows, ends


def find_separator(lines: list[str]) -> str:
    """The separator that gives most rows the same number of cells."""
    if lines and (declared := re.fullmatch(r'"?sep=([\t;,|])"?\s*', lines[0])):
        return declared[1]
    agreement: dict[str, int] = {}
    for separator in _SEPARATORS:
        if separator == " " and agreement:
            break
        tidied = [" ".join(line.split()) for line in lines] if separator == " " else lines
        try:
            widths = [len(row) for row in split(tidied, separator)[0] if any(row)]
        except csv.Error:
            continue
        for width, count in Counter(widths).most_common(1):
            if width > 1 and (separator != " " or count > 1):
                agreement[separator] = count
    return max(agreement, key=agreement.__getitem__, default=",")


def single_spaces(content: bytes) -> bytes:
    """Columns aligned with spaces, as PLINK writes them."""
    return b"\n".join(b" ".join(line.split()) for line in content.splitlines())
