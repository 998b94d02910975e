"""Cells of text become numbers, booleans or levels, and a stray word is named."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.compute import match_substring_regex

from ccreport.arrays import Bools, Floats, Ints
from ccreport.data.precision import as_written
from ccreport.data.rows import level_counts, level_label
from ccreport.errors import InputError, quoted

ALWAYS_MISSING = ("", "NA", "NaN", "nan", "#N/A", "<NA>", ".")
_MISSING_AMONG_NUMBERS = r"|na|nan|#?n/a|<na>|null|#null!|\\n|\.[a-z_]?"
_NUMBER = r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)"
_DECORATED_NUMBER = r"[<>=~$€£'(+-]{0,2} ?[0-9][0-9.,' ]*(?:e[+-]?[0-9]+)? ?[%$€£)*-]?"
_NUMBER_WITH_UNIT = r"^[+-]?[0-9][0-9.,]* ?([a-zµ/]+[23²]?)$"
_DATE = r"[0-9]{1,4}[-/. ]?(?:[-/.][0-9]{1,2}[-/.]|[a-z]{3}[-/. ]?)[0-9]{1,4}(?:[ t][0-9:.z+-]+)?"
_MEANS_MISSING = (
    r"unk(?:n|nown)?|miss(?:ing)?|refus(?:ed|al)|declined|dk|n/?[adkr]|n\.[ad]\.?|null|nan"
    r"|(?:do ?n[o'’]?t|does ?n[o'’]?t) know|prefer not to (?:say|answer)|no (?:answer|data|response)"  # noqa: RUF001
    r"|not (?:known|available|applicable|recorded|reported|stated|done|measured|answered|asked|ascertained)"
    r"|un(?:available|recorded|specified|sure)"
)
_NO_LEVEL = r"[?*_–—-]+|#[a-z/0]+[!?]"  # noqa: RUF001
MAYBE_THOUSANDS = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_MOST_CODES = 10  # More different numbers than this make a measurement, not a set of codes.
_MARK_ADVICE = (
    "Save numbers without thousands separators, and with one decimal mark. "
    "To name the mark, use --decimal ',' or --decimal '.' (decimal=)."
)
_INVISIBLE = "[\u200b\ufeff]"
_SPACES = "[\\s\u00a0\u2009\u202f\u3000]+"


@dataclass(frozen=True)
class Rules:
    """How to read one column."""

    missing: tuple[str, ...] = ()
    typed: bool = True
    decimal: str | None = "."
    merge_case: bool = True
    not_missing: tuple[str, ...] = ()
    as_codes: bool = False
    """Give the numbers behind value labels, and not a category."""

    def missing_numbers(self) -> list[float]:
        return [float(code) for code in self.missing if is_number(code)]

    def is_missing_code(self, level: str) -> bool:
        if level.strip().casefold() in {code.casefold() for code in self.missing}:
            return True
        return bool(self.missing) and is_number(level) and float(level) in self.missing_numbers()


def is_number(cell: str) -> bool:
    return re.fullmatch(_NUMBER, cell, re.IGNORECASE | re.ASCII) is not None


def means_missing(word: str) -> bool:
    return re.fullmatch(_MEANS_MISSING, tidy(word.replace("_", " ")), re.IGNORECASE) is not None


def missing_option(name: str, code: object) -> str:
    entry = f"{name}={code}"
    return f"declare it with --missing {entry!r} (missing={entry!r})"


def tidy(cell: str) -> str:
    """Text without the differences that nobody can see."""
    return " ".join(unicodedata.normalize("NFC", re.sub(_INVISIBLE, "", cell)).split())


def is_mendelian(levels: Iterable[str]) -> bool:
    """In AA, Aa and aa, letter case is the whole meaning."""
    return all(re.fullmatch(r"(?:([a-z])/?\1)*", level, re.IGNORECASE) for level in levels)


def level_order(level: str) -> tuple[object, ...]:
    """R's order in an English locale: signs, digits, letters; then accents; then lower case first.

    >>> sorted(["Never", "ex", "current", "état", "10", ">5"], key=level_order)
    ['>5', '10', 'current', 'état', 'ex', 'Never']
    """
    signs = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
    accented = unicodedata.normalize("NFD", level.casefold())
    base = [
        (char.isalnum(), signs.index(char) if char in signs else len(signs), char)
        for char in accented
        if not unicodedata.combining(char)
    ]
    return base, accented, level.swapcase()


def interpret(name: str, series: pd.Series[Any], rules: Rules, notes: list[str]) -> Any:
    """Numbers if every cell is one, booleans for true and false, and otherwise a category."""
    positions, distinct = _distinct(series)
    cells = pd.Series(distinct, dtype="str").str.replace(_INVISIBLE, "", regex=True)
    cells = cells.str.replace(_SPACES, " ", regex=True).str.strip()
    if not rules.typed:  # A parser leaves the quotes on a cell that has a space before them.
        cells = cells.str.replace('^"([^"]*)"$', r"\1", regex=True)
    lower = cells.str.lower().str.replace("\u2212", "-")
    coded = lower.isin([code.lower() for code in rules.missing]).to_numpy()
    absent = coded | _matches(lower, _MISSING_AMONG_NUMBERS)
    parsed = _parse(name, lower.where(~absent, ""), rules.decimal)
    numeric = ~np.isnan(parsed)
    words = ~numeric & ~absent
    if not words.any():
        codes = 0 < numeric.sum() <= _MOST_CODES and (parsed[numeric] == np.round(parsed[numeric])).all()
        if not (rules.typed and codes):
            if rules.typed and numeric.any():
                notes.append(
                    f"Column {name!r} is stored as text but holds only numbers, and was used as numbers. "
                    "If they are codes, put it in factor()."
                )
            return np.append(parsed, np.nan)[positions]
        coded = absent
    elif lower[~absent].isin(["true", "false"]).all():
        gaps = np.append(absent, True)[positions]
        truth = np.append((lower == "true").to_numpy(), False)[positions]
        return pd.arrays.BooleanArray(truth, gaps) if gaps.any() else truth
    else:
        _refuse_strays(name, cells, positions, numeric, words)
        kept = lower.isin([code.lower() for code in rules.not_missing]).to_numpy()
        strays = cells[words & ~kept]
        if numeric.sum() > words.sum() and not _matches(strays, r".*[0-9].*").all():
            notes.append(
                f"Column {name!r} holds text ({quoted(strays, 3)}) among numbers, and was used as a "
                f"category. If the text means missing, {missing_option(name, strays.iloc[0])}."
            )
    blank = cells.isin([""] if rules.typed else ALWAYS_MISSING).to_numpy()
    return _category(name, cells.where(~(blank | coded), "").tolist(), positions, rules, notes)


def declared_category(name: str, stored: Any, rules: Rules, notes: list[str]) -> pd.Categorical:
    """A frame's or a file's own category, with text for levels, in its own order."""
    values = stored.categories
    if values.dtype == np.float32:
        values = as_written(values.to_numpy())
    levels = [level_label(level) for level in values]
    return _category(name, levels, stored.codes, rules, notes, keep_order=True)


def category_as_numbers(name: str, category: pd.Categorical) -> Floats:
    cells = pd.Series(category.categories, dtype="str")
    parsed = _parse(name, cells.str.lower(), ".")
    positions = category.codes.astype(np.intp)
    if np.append(~np.isfinite(parsed), False)[positions].any():
        raise _not_numbers(name, cells, positions, ~np.isfinite(parsed))
    return np.append(parsed, np.nan)[positions]


def _distinct(series: pd.Series[Any]) -> tuple[Any, Any]:
    if not isinstance(series.dtype, pd.CategoricalDtype):
        return pd.factorize(series)
    if not level_counts(series.cat.codes.to_numpy(), len(series.cat.categories)).all():
        series = series.cat.remove_unused_categories()
    return series.cat.codes.to_numpy(), series.cat.categories


def _matches(cells: pd.Series[str], pattern: str) -> Bools:
    # Straight to Arrow: pandas parses the pattern again at every call, which costs more than a short column.
    found = match_substring_regex(pa.array(cells, pa.large_string()), f"^(?:{pattern})$")
    return np.array(found.fill_null(False), dtype=bool)


def _parse(name: str, cells: pd.Series[str], decimal: str | None) -> Floats:
    """The number in each cell, or NaN."""
    if decimal is None:
        decimal = _decimal_mark(name, cells)
    if decimal == ",":
        cells = cells.where(~cells.str.contains(".", regex=False), "").str.replace(",", ".")
    valid = _matches(cells, _NUMBER)
    parsed = np.full(len(cells), np.nan)
    parsed[valid] = cells[valid].astype("float64[pyarrow]").to_numpy(dtype=np.float64)
    return parsed


def _decimal_mark(name: str, cells: pd.Series[str]) -> str:
    with_comma = cells[cells.str.contains(",", regex=False)]
    with_comma = with_comma[_matches(with_comma.str.replace(",", "."), _NUMBER)]
    if with_comma.empty:
        return "."
    if _matches(with_comma, MAYBE_THOUSANDS).all():
        raise ambiguous_mark(name, with_comma.iloc[0])
    return ","


def unusable(name: str, what: str) -> InputError:
    return InputError(
        f"Column {name!r} holds {what}, which a model cannot use. Turn them into numbers, such as years."
    )


def ambiguous_mark(name: str, cell: str) -> InputError:
    return InputError(
        f"Column {name!r} holds {cell!r}, whose mark may set off decimals or thousands. {_MARK_ADVICE}"
    )


def _refuse_strays(name: str, cells: pd.Series[str], positions: Ints, numeric: Bools, words: Bools) -> None:
    """Refuse a column of numbers with some text in it. A few codes and words, as in 0, 1, 2+, are levels."""
    lower = cells.str.lower()
    decorated = words & _matches(lower, _DECORATED_NUMBER)
    number_like = numeric | decorated
    if (with_unit := words & _matches(lower, _NUMBER_WITH_UNIT)).any():
        units = lower[with_unit].str.extract(_NUMBER_WITH_UNIT)[0]
        number_like[units.index[units == units.mode()[0]]] = True
    if _matches(lower, _DATE).sum() > max(_MOST_CODES, len(cells) / 2):
        raise unusable(name, "dates")
    measured = number_like.sum() > max(_MOST_CODES, (words & ~number_like).sum())
    fractions = (numeric & _matches(lower, r".*[.,][0-9]*[1-9].*")).sum() > words.sum()
    only_marks = numeric.any() and _matches(lower[words], _NO_LEVEL).all()
    other_mark = _matches(lower[words], rf"[+-]?[0-9.]*,[0-9.,]+|{_NUMBER}").all()
    if measured or fractions or only_marks or other_mark:
        raise _not_numbers(name, cells, positions, words)


def _not_numbers(name: str, cells: pd.Series[str], positions: Ints, bad: Bools) -> InputError:
    offending = np.flatnonzero(np.append(bad, False)[positions])
    cell = cells.iloc[positions[offending[0]]][:60]
    if cell.endswith("%"):
        advice = "Write percentages as proportions, without the sign: 0.125 for 12.5%."
    elif cell.startswith(("<", ">")):
        advice = "Replace a limit of detection by the number that the analysis should use."
    elif re.fullmatch(r"\([0-9.,]+\)|[0-9.,]+-", cell):
        advice = "Write a negative number with a minus sign in front."
    elif re.fullmatch(r"[+-]?[0-9][0-9.,' ]*", cell):
        advice = _MARK_ADVICE
    else:
        advice = f"Correct it or, if it means missing, {missing_option(name, cell)}."
    return InputError(
        f"Column {name!r} must hold numbers, but has text in {len(offending):,} of {len(positions):,} rows "
        f"(first: row {offending[0] + 1:,}, value {cell!r}). {advice}"
    )


def _category(
    name: str, cells: list[str], positions: Ints, rules: Rules, notes: list[str], *, keep_order: bool = False
) -> pd.Categorical:
    """Levels in use. Spellings that differ only in letter case take the commonest one."""
    counts = level_counts(positions, len(cells)).tolist()
    spellings = [tidy(cell) for cell in cells]
    merge = rules.merge_case and not is_mendelian(spellings)
    groups: dict[str, dict[str, int]] = {}
    for spelling, count in zip(spellings, counts, strict=True):
        if spelling and count and not rules.is_missing_code(spelling):
            key = spelling.casefold() if merge else spelling
            group = groups.setdefault(key, {})
            group[spelling] = group.get(spelling, 0) + count
    levels = {max(sorted(group, reverse=True), key=group.__getitem__): group for group in groups.values()}
    order = list(levels) if keep_order else sorted(levels, key=level_order)
    if merged := [level for level in order if len(levels[level]) > 1]:
        notes.append(
            f"Column {name!r} spells {quoted(merged)} with different capitals. Each was used as one level."
        )
    code_of = {spelling: code for code, level in enumerate(order) for spelling in levels[level]}
    codes = np.array(
        [*(code_of.get(spelling, -1) for spelling in spellings), -1], np.min_scalar_type(-len(order) - 2)
    )
    return pd.Categorical.from_codes(codes.take(positions), pd.Index(order, dtype="str"), validate=False)
