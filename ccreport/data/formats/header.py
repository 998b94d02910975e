"""Finding the header below a title, in text files and spreadsheets."""

from collections.abc import Sequence

from ccreport.data.text import is_number
from ccreport.errors import InputError

SAMPLE_ROWS = 200


def find_header(rows: Sequence[Sequence[str]], label: str, *, declared: bool = False) -> int:
    """The position of the row that names the columns: if `declared`, the first that is not empty.

    >>> find_header([["Study 12", ""], [], ["case", "age"], ["1", "50"]], "'a.csv'")
    2
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        where = " below the lines that --skip (skip=) leaves out" if declared else ""
        raise InputError(
            f"{label} is empty{where}. It needs a row of column names, and one row for each person."
        )
    if declared:
        return next(at for at, count in enumerate(filled) if count)
    widest = max(filled)
    has_numbers = [any(map(_is_numeric, row)) for row in rows]
    for at, row in enumerate(rows):
        if not filled[at] or (row[0].startswith("#") and not _is_commented_header(rows, filled, at)):
            continue
        # pandas and R leave the column of row names without a name.
        complete = filled[at] + (not row[0].strip()) >= widest
        # The first row that has a number is data, so a fuller row of text above it is the header.
        data = next((below for below in range(at + 1, len(rows)) if has_numbers[below]), at)
        fuller = max(filled[at + 1 : data], default=0) > filled[at]
        if complete or not (filled[at] == 1 or fuller or (has_numbers[at] and filled[at] * 2 <= widest + 1)):
            if all(_is_numeric(cell) for cell in row if cell.strip()):
                break
            return at
    raise InputError(
        f"{label} has no row of column names. Add one above the data or, if it has one, give the number of "
        "lines above it with --skip (skip=)."
    )


def skipped_note(rows: Sequence[Sequence[str]], header: int) -> list[str]:
    count = sum(any(cell.strip() for cell in row) for row in rows[:header])
    lines = (
        "1 line above the column names was" if count == 1 else f"{count} lines above the column names were"
    )
    return [f"{lines} taken for a title and skipped."] if count else []


def _is_numeric(cell: str) -> bool:
    return is_number(cell.strip().replace(",", ".")) and not cell.strip().isalpha()


def _is_commented_header(rows: Sequence[Sequence[str]], filled: list[int], at: int) -> bool:
    """PLINK 2 starts its header with #FID, and some sheets name their first column #."""
    if at + 1 == len(rows) or len(rows[at]) != len(rows[at + 1]):
        return False
    return filled[at] >= filled[at + 1] and (
        not rows[at][0].startswith("# ") or any(map(_is_numeric, rows[at + 1]))
    )
