"""A stored column becomes numbers, booleans or a category."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ccreport.arrays import Floats, extent
from ccreport.data import text
from ccreport.data.doubts import Doubt
from ccreport.data.labels import ValueLabels
from ccreport.data.limits import MAX_LEVELS
from ccreport.data.missing import code_key, likely_codes
from ccreport.data.precision import as_written
from ccreport.data.rows import level_label
from ccreport.data.source import Stored
from ccreport.errors import InputError, listed
from ccreport.formatting import counted


@dataclass
class Cleaned:
    """A cleaned column."""

    values: Any
    notes: list[str] = field(default_factory=list)
    extent: tuple[float, float] | None = None
    """The least and greatest value of numbers that have no gap."""
    doubts: list[Doubt] = field(default_factory=list)
    labels: ValueLabels | None = None

    @property
    def codes(self) -> Floats | None:
        """The numbers behind a category made from value labels, unless a label could be taken for one."""
        labels = self.labels
        return labels.numbers() if labels and labels.make_category and not labels.renumbered else None


def clean(name: str, stored: Stored, rules: text.Rules) -> Cleaned:
    """The column in one of the three forms that models take."""
    series = stored.values
    if types.is_object_dtype(series.dtype):
        series = _from_objects(series)
    notes = list(stored.notes)
    values: Any
    if stored.packed_text:
        values = text.interpret(name, series, rules, notes)
    elif isinstance(series.dtype, pd.CategoricalDtype):
        values = text.declared_category(name, series.array, rules, notes)
    elif types.is_bool_dtype(series.dtype):
        values = series.array.astype("boolean") if series.hasnans else series.to_numpy(dtype=bool)
    elif types.is_numeric_dtype(series.dtype) and not types.is_complex_dtype(series.dtype):
        values = _as_numpy(series)
    elif types.is_string_dtype(series.dtype):
        values = text.interpret(name, series, rules, notes)
    else:
        raise text.unusable(name, "complex numbers" if series.dtype.kind == "c" else "dates or times")
    if isinstance(values, np.ndarray) and values.dtype.kind in "fi":
        return _number_column(name, values, stored, rules, notes)
    if isinstance(values, pd.Categorical) and len(values.categories) > MAX_LEVELS:
        raise InputError(
            f"Column {name!r} has {len(values.categories):,} different values of text, and the limit for a "
            f"category is {MAX_LEVELS:,}. If it is an identifier, leave it out of the model."
        )
    declared = isinstance(series.dtype, pd.CategoricalDtype) and not stored.packed_text
    if isinstance(values, pd.Categorical) and not declared:
        return Cleaned(values, notes, doubts=words_among_numbers(name, values, rules))
    return Cleaned(values, notes)


def numbers(frame: pd.DataFrame, name: str) -> Floats:
    """A selected column as float64, with NaN where it is missing."""
    series = frame[name]
    if isinstance(series.dtype, pd.CategoricalDtype):
        return text.category_as_numbers(name, pd.Categorical(series))
    return as_floats(series)


def as_floats(series: pd.Series[Any]) -> Floats:
    if isinstance(series.dtype, np.dtype):  # Its gaps are NaN already, and need no search.
        return series.to_numpy(dtype=np.float64)
    return series.to_numpy(dtype=np.float64, na_value=np.nan)


def _from_objects(series: pd.Series[Any]) -> pd.Series[Any]:
    kind = types.infer_dtype(series, skipna=True)
    if kind == "boolean":
        return series.astype("boolean")
    if kind in ("integer", "floating", "mixed-integer-float", "decimal", "empty"):
        return series.where(series.notna(), np.nan).astype(np.float64)
    if kind in ("date", "datetime", "datetime64", "time", "timedelta", "period"):
        return pd.Series([], dtype="datetime64[s]")
    return series.astype("str")


def _as_numpy(series: pd.Series[Any]) -> Any:
    if types.is_integer_dtype(series.dtype) and series.dtype != np.uint64 and not series.hasnans:
        return np.ascontiguousarray(series.to_numpy(dtype=np.int64))
    stored = getattr(series.dtype, "numpy_dtype", series.dtype)
    if stored in (np.float16, np.float32):
        return as_written(series.to_numpy(dtype=stored, na_value=np.nan))
    return np.ascontiguousarray(as_floats(series))


def _number_column(name: str, values: Any, stored: Stored, rules: text.Rules, notes: list[str]) -> Cleaned:
    if codes := missing_codes(stored.labels, rules):
        # A code such as 99.9 has another binary value once it has been through single precision.
        codes += [float(np.float32(code)) for code in codes if abs(code) < 1e38]
        if (coded := np.isin(values, codes)).any():
            values = np.where(coded, np.nan, values)
    if not len(values):
        return Cleaned(values, notes)
    low, high, has_gaps = _limits(values)
    if np.isinf([low, high]).any():
        rows = np.flatnonzero(np.isinf(values))
        raise InputError(
            f"Column {name!r} is infinite in {len(rows):,} of {len(values):,} rows (first: row "
            f"{rows[0] + 1:,}). Correct them, or {text.missing_option(name, values[rows[0]])}."
        )
    if stored.labels:
        return _labelled_column(name, ValueLabels.of(values.astype(np.float64), stored.labels), rules, notes)
    doubts = _customary_codes(name, values, (low, high), rules, notes)
    return Cleaned(values, notes, extent=None if has_gaps else (low, high), doubts=doubts)


def missing_codes(labels: Mapping[float, str], rules: text.Rules) -> list[float]:
    """Where 1 is both a code and the label of another, it means the label, which is what the user sees."""
    seen = set(map(code_key, labels.values()))
    by_label = [code for code, label in labels.items() if rules.is_missing_code(label.strip())]
    return [*by_label, *(code for code in rules.missing_numbers() if code_key(code) not in seen)]


def _limits(values: Any) -> tuple[float, float, bool]:
    """The least and the greatest value, and whether any is missing."""
    low, high = extent(values)
    if np.isnan(low):
        return float(np.fmin.reduce(values)), float(np.fmax.reduce(values)), True
    return low, high, False


def _is_kept(rules: text.Rules, *spellings: float | str) -> bool:
    return not set(map(code_key, rules.not_missing)).isdisjoint(map(code_key, spellings))


def _customary_codes(
    name: str, values: Any, limits: tuple[float, float], rules: text.Rules, notes: list[str]
) -> list[Doubt]:
    found = {code: n for code, n in likely_codes(values, *limits).items() if not _is_kept(rules, code)}
    for code, count in found.items():
        shown = level_label(code)
        notes.append(
            f"Column {name!r} holds {shown} in {counted(count, 'row')}, apart from its other values, and it "
            f"was used as a number. If it means missing, {text.missing_option(name, shown)}."
        )
    return [Doubt(name, code) for code in found]


def words_among_numbers(name: str, category: pd.Categorical, rules: text.Rules) -> list[Doubt]:
    """Words that mean missing, where they alone keep a column from being numbers."""
    words = [level for level in category.categories if not text.is_number(level.replace(",", "."))]
    if len(words) == len(category.categories) or not all(map(text.means_missing, words)):
        return []
    return [] if any(_is_kept(rules, word) for word in words) else [Doubt(name, word) for word in words]


def _labelled_column(name: str, labels: ValueLabels, rules: text.Rules, notes: list[str]) -> Cleaned:
    # Beside labels that are other numbers, the code of "2+" is on no scale with them.
    if labels.make_category and (labels.renumbered or not rules.as_codes):
        category = labels.category()
        return Cleaned(category, notes, doubts=words_among_numbers(name, category, rules), labels=labels)
    values, renumbered = labels.numbers(), labels.renumbered
    in_use = [each for each in zip(labels.codes, labels.labels, labels.counts, strict=True) if each[1]]
    words = [each for each in in_use if not text.is_number(each[1]) and not _is_kept(rules, *each[:2])]
    if pairs := [f"{label} for {level_label(code)}" for code, label, _ in in_use if code in renumbered]:
        notes.append(
            f"Column {name!r} has numbers for labels, and they were used: {listed(pairs, len(pairs))}."
        )
    if labels.make_category:
        pairs = [f"{level_label(code)} for {label!r}" for code, label, _ in in_use]
        notes.append(f"Column {name!r} was used as its codes: {listed(pairs, len(pairs))}.")
    else:
        for code, label, count in words[:5]:
            shown = level_label(code)
            notes.append(
                f"Column {name!r} was used as numbers, with {shown} (labelled {label!r}) in "
                f"{counted(count, 'row')}. If that means missing, {text.missing_option(name, shown)}."
            )
    doubts = [Doubt(name, code, label) for code, label, _ in words if text.means_missing(label)]
    kept = [code for code, label, _ in in_use if _is_kept(rules, label)]
    customary = _customary_codes(name, values, _limits(values)[:2], rules, [] if words or kept else notes)
    doubts += [doubt for doubt in customary if doubt.value not in kept]
    return Cleaned(values, notes, doubts=doubts, labels=labels)
