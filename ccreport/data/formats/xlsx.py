"""What calamine does not tell of an .xlsx sheet: its reach, its totals rows and its unsaved formulas.

Rows and columns are counted from 0.
"""

import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from ccreport.data.limits import refuse_oversize
from ccreport.errors import InputError

_BYTES_PER_CELL = 32
_MOST_EMPTY_CELLS = 2_000_000
_LEAST_FILLED_SHARE = 0.02

_PREFIX = rb"(?:\w+:)?"
_CELL = rb"<%bc (?=[^>]*?\br=\"([A-Z]{1,3})(\d+)\")([^>]*)(?<!/)>\s*" % _PREFIX
_FILLED = re.compile(_CELL + rb"<(?!/)")
_FORMULA = re.compile(
    _CELL + rb"<%bf\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*(?:<%bv\b[^>]*>([^<]*))?" % (_PREFIX, _PREFIX)
)


@dataclass
class Markup:
    """`totals` has the columns of each totals row, and `unsaved` the rows of each column's empty formulas."""

    totals: list[tuple[int, range]] = field(default_factory=list)
    unsaved: dict[int, list[int]] = field(default_factory=dict)


def markup_of(path: Path, sheet: str) -> Markup:
    """Refuses a sheet that would not fit in memory. Other kinds of workbook give nothing."""
    if not zipfile.is_zipfile(path):
        return Markup()
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return Markup()
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        entry = next(entry for entry in book.iterfind("{*}sheets/{*}sheet") if entry.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        if (part := _linked(archive, "xl/workbook.xml", "worksheet").get(link)) is None:  # A chart.
            return Markup()
        content = archive.read(part)
        _refuse_far_cell(content, f"Sheet {sheet!r} of {path.name!r}")
        tables = [archive.read(table) for table in _linked(archive, part, "table").values()]
    stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    totals = [row for table in tables for row in _totals(table)]
    return Markup(totals, _unsaved(content, {row for row, _ in totals}, stale))


def _linked(archive: zipfile.ZipFile, part: str, kind: str) -> dict[str, str]:
    folder, name = posixpath.split(part)
    if (links := f"{folder}/_rels/{name}.rels") not in archive.namelist():
        return {}
    return {
        link.attrib["Id"]: posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
        for link in ElementTree.fromstring(archive.read(links))
        if link.attrib["Type"].endswith(f"/{kind}")
    }


def _totals(content: bytes) -> Iterator[tuple[int, range]]:
    table = ElementTree.fromstring(content)
    if count := int(table.get("totalsRowCount", 0)):
        (left, _), (right, bottom) = re.findall(rb"([A-Z]+)\$?(\d+)", table.attrib["ref"].encode())
        for row in range(int(bottom) - count, int(bottom)):
            yield row, range(_column(left), _column(right) + 1)


def _unsaved(content: bytes, totals_rows: set[int], stale: bool) -> dict[int, list[int]]:
    """Programs that cannot calculate save no value, or save 0 and ask Excel to calculate on opening."""
    if b"</f>" not in content and b":f>" not in content:
        return {}
    empty, zero, calculated = defaultdict(list), defaultdict(list), set()
    for cell in _FORMULA.finditer(content):
        letters, row, attributes, value = cell.groups()
        if int(row) - 1 in totals_rows:
            continue
        if not value and not (value is not None and b't="str"' in attributes):  # The result "" is a value.
            empty[letters].append(int(row) - 1)
        elif stale and value == b"0":
            zero[letters].append(int(row) - 1)
        else:
            calculated.add(letters)
    zeros = {letters: rows for letters, rows in zero.items() if letters not in calculated}
    return {_column(letters): rows for letters, rows in (zeros | empty).items()}


def _refuse_far_cell(content: bytes, label: str) -> None:
    """A sheet is held as a full rectangle, so one far-off cell can ask for more memory than there is."""
    if _is_compact(content):
        return
    filled, bottom, right = 0, (0, b""), (0, b"")
    for cell in _FILLED.finditer(content):
        name = cell[1] + cell[2]
        filled += 1
        bottom, right = max(bottom, (int(cell[2]), name)), max(right, (_column(cell[1]) + 1, name))
    area = bottom[0] * right[0]
    if area > _MOST_EMPTY_CELLS + filled / _LEAST_FILLED_SHARE:
        raise InputError(
            f"{label} has {filled:,} cells in use, but they reach as far as "
            f"{' and '.join(dict.fromkeys([bottom[1].decode(), right[1].decode()]))}. Delete what lies "
            "outside the data, even if it is only a space, or save the sheet as CSV."
        )
    refuse_oversize(area * _BYTES_PER_CELL, label)


def _is_compact(content: bytes) -> bool:
    """Whether the declared size spares a look at every cell. Some programs omit or misstate it."""
    declared = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d+)"', content[:4096])
    last = re.compile(rb'row r="(\d+)"').match(content, max(content.rfind(b'row r="'), 0))
    if not declared or not last or int(last[1]) > int(declared[2]):
        return False
    area = (_column(declared[1]) + 1) * int(declared[2])
    return area <= max(_MOST_EMPTY_CELLS, len(content) // _BYTES_PER_CELL)


def _column(letters: bytes) -> int:
    """
    >>> _column(b"A"), _column(b"BZ")
    (0, 77)
    """
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1])) - 1
