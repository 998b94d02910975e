"""Codes that stand for a missing value."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real

import numpy as np

from ccreport.arrays import Floats
from ccreport.errors import InputError, did_you_mean

Code = str | float
Missing = Code | Iterable[Code] | Mapping[str, Code | Iterable[Code]]
MissingCodes = Mapping[str | None, tuple[str, ...]]  # The key None stands for every column.

_HIGH = {9, *(10**digits - less for digits in range(2, 10) for less in (1, 2, 3))}
_HIGH |= {int(digit * length) for digit in "78" for length in range(2, 7)} | {99.9, 999.9, 99.99, 999.99}
_LIKELY_CODES = _HIGH | {-code for code in _HIGH} | {-1, -7, -8}


def parse_missing(missing: Missing, columns: Sequence[str]) -> MissingCodes:
    """The codes for each column.

    >>> parse_missing(["-9", "bmi=999"], ["bmi"])
    {None: ('-9',), 'bmi': ('999',)}
    """
    pairs: list[tuple[str | None, str]]
    if isinstance(missing, Mapping):
        pairs = [(str(name), code) for name, codes in missing.items() for code in _as_text(codes)]
    else:
        pairs = [_column_and_code(entry, columns) for entry in _as_text(missing)]
    parsed: dict[str | None, tuple[str, ...]] = {}
    for column, code in pairs:
        if column is not None and column not in columns:
            raise InputError(
                f"--missing (missing=) names the column {column!r}, which the data do not have."
                f"{did_you_mean(column, columns)}"
            )
        parsed[column] = (*parsed.get(column, ()), code)
    return parsed


def _column_and_code(entry: str, columns: Sequence[str]) -> tuple[str | None, str]:
    """Either side may hold an equals sign of its own, as in parity=>=4."""
    splits = [(entry[:at].strip(), entry[at + 1 :].strip()) for at, char in enumerate(entry) if char == "="]
    if known := [split for split in splits if split[0] in columns]:
        return known[-1]
    if splits and splits[0][0].strip("<>"):
        return splits[0]
    return None, entry


def _as_text(codes: object) -> list[str]:
    listed = list(codes) if isinstance(codes, Iterable) and not isinstance(codes, str) else [codes]
    if not all(isinstance(code, str | Real) for code in listed):
        raise InputError("missing= takes codes such as 999 or 'bmi=999', or a mapping of column to codes.")
    return [str(code).strip() for code in listed]


def likely_codes(values: Floats, low: float, high: float) -> dict[float, int]:
    """Customary codes, such as 999 and -9, that lie apart from all other values, with their counts."""
    found: dict[float, int] = {}
    for sign, extreme in ((1, high), (-1, low)):
        if extreme not in _LIKELY_CODES or sign * extreme < 0:
            continue
        distinct, counts = np.unique(sign * values[~np.isnan(values)], return_counts=True)
        first = len(distinct)
        while first > 1 and sign * distinct[first - 1] in _LIKELY_CODES and distinct[first - 1] > 0:
            first -= 1
            edge, spread = distinct[first - 1], distinct[first - 1] - distinct[0]
            far = distinct[first] - edge > max(spread / 2, 2)
            only_negative = sign < 0 and edge <= 0 and first > 2
            if far or only_negative:
                found |= dict(zip((sign * distinct[first:]).tolist(), counts[first:].tolist(), strict=True))
    return found
