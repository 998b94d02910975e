"""A registry's table of rates, in single years or bands, as a rate for each year of age."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from msgspec import Struct

from ccreport.arrays import Floats
from ccreport.data import Table, numbers
from ccreport.data.rows import level_label, levels_of, refuse_rows
from ccreport.errors import InputError, quoted

OLDEST = 120
"""An open last band holds until this age."""
EVERYONE = ""
"""The one level of rates that differ by nothing but age."""

_UNIT = re.compile(r"\b(aged?|ages|years?( old)?|yrs?)\b\.?|\s")
_BAND = re.compile(
    r"(?P<first>\d+)(\.0+)?((-|to)(?P<last>\d+)|(?P<open>\+|plus|(and|or|&)(over|older|above|more)))?"
    r"|>=(?P<from>\d+)|(<|under)(?P<below>\d+)"
)
_TYPOGRAPHY = str.maketrans({"\u2013": "-", "\u2014": "-", "\u2212": "-", "\u2011": "-", "\u2265": ">="})


class Band(Struct, frozen=True, forbid_unknown_fields=True, array_like=True):
    """From the birthday `start` until the birthday `end`, events per person-year."""

    start: int
    end: int
    rate: float


def by_year(bands: list[Band], start: int, end: int) -> Floats:
    """A band's rate holds for each of its years. It is 0 where there is no band."""
    rates = np.zeros(OLDEST)
    for band in bands:
        rates[band.start : band.end] = band.rate
    return rates[start:end]


def ages_label(start: int, end: int) -> str:
    """
    >>> ages_label(50, 55), ages_label(50, 51), ages_label(85, OLDEST)
    ('50-54', '50', '85+')
    """
    return f"{start}+" if end == OLDEST else f"{start}" if end == start + 1 else f"{start}-{end - 1}"


@dataclass(frozen=True)
class RateTable:
    name: str
    """'incidence' or 'mortality'."""
    levels: dict[str, list[Band]]
    notes: list[str]

    def of(self, level: str) -> list[Band]:
        if (bands := self.levels.get(level, self.levels.get(EVERYONE))) is None:
            raise InputError(
                f"The {self.name} table has no rates for {level!r}: it has {quoted(self.levels)}. Add them,"
                " or spell the levels as the people's data do."
            )
        return bands


def read_rates(table: Table, name: str, per: float, rates_by: str | None) -> RateTable:
    """A table that lacks the column `rates_by` holds for every level of it."""
    try:
        return RateTable(name, _levels(table, name, per, rates_by), table.notes)
    except InputError as error:
        raise InputError(f"In the {name} table: {error}") from None


def _levels(table: Table, name: str, per: float, rates_by: str | None) -> dict[str, list[Band]]:
    age, rate = _column(table, "age"), _column(table, "rate")
    # Ages are read as they stand: among them, 99 is no code for missing.
    labels = table.verbatim().rename(columns=lambda heading: str(heading).strip())[age]
    spans = [_span(level_label(label), row) for row, label in enumerate(labels, start=1)]
    rates = numbers(table.select([rate]), rate)
    refuse_rows(~(rates >= 0), rates, rate, "rates of 0 or more", "Fill in any that the registry withheld.")
    codes, levels = np.zeros(len(rates), dtype=np.intp), [EVERYONE]
    if rates_by is not None and (named := _named(table, rates_by)):
        rates_by = rates_by if rates_by in named else named[0]
        codes, levels = levels_of(table.select([rates_by])[rates_by])
        if (codes < 0).any():
            raise InputError(f"Row {codes.argmin() + 1} has no {rates_by!r}. Fill it in on every row.")
    found = {}
    for code, level in enumerate(levels):
        rows = sorted(np.flatnonzero(codes == code).tolist(), key=spans.__getitem__)
        found[level] = [Band(*spans[row], float(rates[row] / per)) for row in rows]
        others = [column for column in table.columns if column not in (age, rate, rates_by)]
        _refuse_gaps_and_overlaps(found[level], f" for {level!r}" if level else "", others)
    _refuse_implausible([band for bands in found.values() for band in bands], name, per)
    return found


def _named(table: Table, name: str) -> list[str]:
    return [column for column in table.columns if column.casefold() == name.casefold()]


def _column(table: Table, name: str) -> str:
    found = _named(table, name)
    if len(found) != 1:
        raise InputError(
            f"It needs one column 'age' and one column 'rate', and has {quoted(table.columns)}. Rename them."
        )
    return found[0]


def _span(label: str, row: int) -> tuple[int, int]:
    """
    >>> [_span(label, 1) for label in ("7", "50 to 54", "05-09 years", "<1", "85 and over")]
    [(7, 8), (50, 55), (5, 10), (0, 1), (85, 120)]
    """
    if found := _BAND.fullmatch(_UNIT.sub("", label.casefold().translate(_TYPOGRAPHY))):
        start = int(found["first"] or found["from"] or 0)
        end = (
            OLDEST
            if found["open"] or found["from"]
            else int(found["below"] or int(found["last"] or start) + 1)
        )
        if start < end <= OLDEST:
            return start, end
    raise InputError(
        f"Row {row} has the age {label!r}. Give a whole year under {OLDEST} such as 50, a band such as 50-54,"
        " or an open last band such as 85+. Remove any row for all ages, and restore any band that a"
        " spreadsheet turned into a date."
    )


def _refuse_gaps_and_overlaps(bands: list[Band], where: str, other_columns: list[str]) -> None:
    for before, after in pairwise(bands):
        both = f"{ages_label(before.start, before.end)} and {ages_label(after.start, after.end)}{where}"
        if after.start > before.end:
            raise InputError(
                f"There is a gap between the ages {both}: {ages_label(before.end, after.start)} has no rate."
                " Add it or, if a row stands for several years, write its band out, as in 50-54."
            )
        if after.start < before.end:
            advice = "A band includes its last year, so 50-54 is followed by 55-59."
            if before.start == after.start and other_columns:
                advice = f"If they differ by {quoted(other_columns)}, name that as rates_by (--rates-by)."
            raise InputError(f"The ages {both} overlap. Give each age one rate. {advice}")


def _refuse_implausible(bands: list[Band], name: str, per: float) -> None:
    advice = f"Check `per` (--per), the person-years that each rate is for. It is {per:,g}."
    # Life tables do pass 1 among centenarians.
    if high := [band for band in bands if band.rate > (1 if band.start < 100 else 10)]:
        raise InputError(
            f"The rate at age {ages_label(high[0].start, high[0].end)} is implausible: {high[0].rate:,.4g}"
            f" events for each person in a year. {advice}"
        )
    highest = max((band.rate for band in bands), default=0.0)
    if not highest and (name == "incidence" or not bands):
        raise InputError("It has no rate above 0. Check the column 'rate'.")
    if per > 1 and 0 < highest < (1e-7 if name == "incidence" else 1e-5):
        raise InputError(
            f"The rates are implausible: the highest is {highest:.2g} for each person in a year. {advice} If"
            " they are truly so low, give them per 1."
        )
