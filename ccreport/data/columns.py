"""A stored column becomes numbers, booleans or a category."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ccreport.arrays import Floats, extent
from ccreport.data import text
from ccreport.data.limits import MAX_LEVELS
from ccreport.data.missing import likely_codes
from ccreport.data.precision import as_written
from ccreport.data.rows import level_counts, level_label
from ccreport.data.source import Stored
from ccreport.errors import InputError
from ccreport.formatting import counted


@dataclass
class Column:
    """A cleaned column."""

    values: Any
    notes: list[str] = field(default_factory=list)
    codes: Floats | None = None
    """The numbers behind a category made from value labels."""
    extent: tuple[float, float] | None = None
    """The least and greatest value of numbers that have no gap."""


def clean(name: str, stored: Stored, rules: text.Rules) -> Column:
    """The column in one of the three forms that models take."""
    series = stored.values
    if types.is_object_dtype(series.dtype):
        series = _from_objects(series)
    notes: list[str] = []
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
    return Column(values, notes)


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


def _number_column(name: str, values: Any, stored: Stored, rules: text.Rules, notes: list[str]) -> Column:
    if codes := rules.missing_numbers():
        # A code such as 99.9 has another binary value in a single-precision column.
        codes += [float(np.float32(code)) for code in codes if abs(code) < 1e38]
        if (coded := np.isin(values, codes)).any():
            values = np.where(coded, np.nan, values)
    if not len(values):
        return Column(values, notes)
    low, high = extent(values)
    has_gaps = np.isnan(low)
    if has_gaps:
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if np.isinf([low, high]).any():
        rows = np.flatnonzero(np.isinf(values))
        raise InputError(
            f"Column {name!r} is infinite in {len(rows):,} of {len(values):,} rows (first: row "
            f"{rows[0] + 1:,}). Correct them, or {text.missing_option(name, values[rows[0]])}."
        )
    if stored.labels and (labelled := _from_labels(name, values, stored, rules, notes)):
        return labelled
    for code, count in likely_codes(values, low, high).items():
        shown = level_label(code)
        notes.append(
            f"Column {name!r} holds {shown} in {counted(count, 'row')}, apart from its other values, and it "
            f"was used as a number. If it means missing, {text.missing_option(name, shown)}."
        )
    return Column(values, notes, extent=None if has_gaps else (low, high))


def _from_labels(
    name: str, values: Any, stored: Stored, rules: text.Rules, notes: list[str]
) -> Column | None:
    """A category if labels cover most of the column. A measurement that labels a few codes stays as it is."""
    codes = values.astype(np.float64)
    if coded := [code for code, label in stored.labels.items() if rules.is_missing_code(label)]:
        codes[np.isin(codes, coded)] = np.nan
    positions, distinct = pd.factorize(codes, sort=True)
    counts = level_counts(positions, len(distinct))
    labels = [stored.labels.get(code, "").strip() for code in distinct.tolist()]
    has_label = np.array([bool(label) for label in labels], dtype=bool)
    only_numbers = all(text.is_number(label) for label in labels if label)
    if len(stored.labels) < 2 or has_label.sum() * 2 <= len(labels) or only_numbers:
        for at in np.flatnonzero(has_label)[:5]:
            shown = level_label(distinct[at])
            notes.append(
                f"Column {name!r} was used as numbers, with {shown} (labelled {labels[at]!r}) in "
                f"{counted(counts[at], 'row')}. If that means missing, {text.missing_option(name, shown)}."
            )
        return Column(codes, notes) if coded or has_label.any() else None
    # Counted over all declared labels, so that a level's name does not depend on the rows at hand.
    uses = Counter(label.strip().casefold() for label in stored.labels.values())
    uses.update(level_label(code) for code in distinct[~has_label])
    levels = [
        f"{label} ({shown})" if label and uses[label.casefold()] > 1 else label or shown
        for label, shown in zip(labels, map(level_label, distinct), strict=True)
    ]
    return Column(pd.Categorical.from_codes(positions, pd.Index(levels, dtype="str")), notes, codes)
