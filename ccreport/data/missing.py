"""Codes that stand for a missing value: those that the user declares, and those that are customary."""

import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real

import numpy as np
from msgspec import Struct

from ccreport.arrays import Floats
from ccreport.data.rows import level_label
from ccreport.data.text import ALWAYS_MISSING, is_number
from ccreport.errors import InputError, did_you_mean

Code = str | float
Missing = Code | Iterable[Code] | Mapping[str, Code | Iterable[Code]]

_HIGH = {9, *(10**digits - less for digits in range(2, 10) for less in (1, 2, 3))}
_HIGH |= {int(digit * length) for digit in "78" for length in range(2, 7)} | {99.9, 999.9, 99.99, 999.99}
_LIKELY_CODES = _HIGH | {-code for code in _HIGH} | {-1, -7, -8}


class Declared(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What the user said of a column's codes. A model file keeps it."""

    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.missing or self.not_missing)

    def over(self, other: "Declared") -> "Declared":
        """Both, with this one deciding wherever they speak of the same code."""
        decided = set(map(code_key, (*self.missing, *self.not_missing)))
        missing, not_missing = (
            tuple(code for code in codes if code_key(code) not in decided)
            for codes in (other.missing, other.not_missing)
        )
        return Declared((*self.missing, *missing), (*self.not_missing, *not_missing))


def code_key(code: Code) -> str:
    """The same for every spelling of one code."""
    text = level_label(code).strip()
    return level_label(float(text)) if is_number(text) else text.casefold()


def parse_declared(
    missing: Missing, not_missing: Missing, columns: Sequence[str], decimal: str | None = "."
) -> dict[str | None, Declared]:
    """By column, where None stands for every column.

    >>> parse_declared(["-9", "bmi=999"], "bmi=99", ["bmi"])["bmi"]
    Declared(missing=('999',), not_missing=('99',))
    """
    absent = _by_column(missing, "missing", columns, decimal)
    present = _by_column(not_missing, "not_missing", columns, decimal)
    for column, codes in present.items():
        for code in codes:
            if code_key(code) in map(code_key, absent.get(column, ())):
                raise InputError(f"The code {code!r} is declared both missing and not missing. Keep one.")
            if code in ALWAYS_MISSING:
                raise InputError(
                    f"--not-missing (not_missing=) cannot keep {code!r}, which is how files write an empty "
                    "cell. If it is a level, rename it."
                )
    return {name: Declared(absent.get(name, ()), present.get(name, ())) for name in absent | present}


def _by_column(
    given: Missing, option: str, columns: Sequence[str], decimal: str | None
) -> dict[str | None, tuple[str, ...]]:
    pairs: list[tuple[str | None, str]]
    if isinstance(given, Mapping):
        pairs = [(str(name), code) for name, codes in given.items() for code in _as_text(codes, option)]
    else:
        pairs = [_column_and_code(entry, columns) for entry in _as_text(given, option)]
    parsed: dict[str | None, tuple[str, ...]] = {}
    for column, code in pairs:
        if column is not None and column not in columns:
            raise InputError(
                f"--{option.replace('_', '-')} ({option}=) names the column {column!r}, which the data do "
                f"not have.{did_you_mean(column, columns)}"
            )
        parsed[column] = (*parsed.get(column, ()), code)
        # A model takes the code along to files that have decimal points.
        if decimal != "." and re.fullmatch(r"[+-]?[0-9]*,[0-9]+", code):
            parsed[column] += (code.replace(",", "."),)
    return parsed


def _column_and_code(entry: str, columns: Sequence[str]) -> tuple[str | None, str]:
    """Either side may hold an equals sign of its own, as in parity=>=4."""
    splits = [(entry[:at].strip(), entry[at + 1 :].strip()) for at, char in enumerate(entry) if char == "="]
    if known := [split for split in splits if split[0] in columns]:
        return known[-1]
    if splits and splits[0][0].strip("<>"):
        return splits[0]
    return None, entry


def _as_text(codes: object, option: str) -> list[str]:
    listed = list(codes) if isinstance(codes, Iterable) and not isinstance(codes, str) else [codes]
    if not all(isinstance(code, str | Real) for code in listed):
        raise InputError(f"{option}= takes codes such as 999 or 'bmi=999', or a mapping of column to codes.")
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
