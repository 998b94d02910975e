"""A column of the table becomes a value of the kind that the model was fitted with."""

from __future__ import annotations

from collections import Counter

import numpy as np
import pandas as pd

from ccreport.arrays import Floats, extent
from ccreport.data.columns import as_floats
from ccreport.errors import InputError, did_you_mean, quoted
from ccreport.formula.scope import Mode, Scope
from ccreport.formula.syntax import Name
from ccreport.formula.values import LOGICAL_LEVELS, Factor, Logical, Value, as_factor, level_text


def column(node: Name, scope: Scope) -> Value:
    name = node.name
    if name not in scope.columns:
        if name not in scope.frame.columns:
            advice = did_you_mean(name, map(str, scope.frame.columns)) or " Add it."
            raise InputError(f"The model needs the column {name!r}, which the table lacks.{advice}")
        value = _as_stored(name, scope.frame[name])
        if scope.mode is Mode.LEARN:
            scope.columns[name] = _learned(node, value, scope)
        elif name in scope.levels:
            scope.columns[name] = scope.with_known_levels(node, _as_category(value, scope.levels[name]))
        elif name in scope.logicals:
            scope.columns[name] = _as_logical(node, value, scope)
        else:
            scope.columns[name] = _as_numbers(node, value, scope)
    return scope.columns[name]


def _as_stored(name: str, series: pd.Series) -> Floats | Logical | Factor:
    if series.dtype.name == "category":
        codes = series.array.codes.astype(np.intp)
        return Factor(codes, tuple(map(str, series.cat.categories.tolist())))
    if series.dtype.kind not in "biuf" and len(series):
        raise InputError(f"Column {name!r} holds neither numbers nor categories. Convert it to one of them.")
    values = as_floats(series)
    return Logical(values) if series.dtype.kind == "b" else values


def _learned(node: Name, value: Floats | Logical | Factor, scope: Scope) -> Value:
    if isinstance(value, Factor):
        return scope.with_known_levels(node, value)
    if isinstance(value, Logical):
        scope.logicals.add(node.name)
        return _as_logical(node, value, scope)
    low, high = scope.ranges.get(node.name) or extent(value)
    if not (np.isfinite(low) and np.isfinite(high)):
        _require_finite(node, value, scope)
        low, high = np.fmin.reduce(value), np.fmax.reduce(value)
    if not np.isnan(low):
        scope.ranges[node.name] = (float(low), float(high))
    return value


def _require_finite(node: Name, values: Floats, scope: Scope) -> None:
    good = ~np.isinf(values) if node.name in scope.may_be_missing else np.isfinite(values)
    scope.require(node, good, "is not a finite number", "Correct or remove those rows.")


def _as_numbers(node: Name, value: Floats | Logical | Factor, scope: Scope) -> Floats:
    if isinstance(value, Factor):
        if (present := value.codes >= 0).any():
            used = value.used_levels()
            words = [level for level in used if _number_in(level) is None] or list(used)
            rows = scope.where(present & (value.recoded(words).codes >= 0))
            raise InputError(
                f"The model takes column {node.name!r} as numbers, but it holds the text {quoted(words)} "
                f"in {rows}. Give it as numbers."
            )
        value = np.full(len(value.codes), np.nan)
    elif isinstance(value, Logical):
        value = value.values
        if len(value) and not set(scope.ranges.get(node.name, ())) <= {0, 1}:
            raise InputError(
                f"The model takes column {node.name!r} as numbers, but it holds TRUE and FALSE. "
                "Give it as numbers."
            )
    if node.name not in scope.finite:
        _require_finite(node, value, scope)
    return value


def _as_logical(node: Name, value: Floats | Logical | Factor, scope: Scope) -> Logical:
    if isinstance(value, Factor):
        codes = value.recoded(LOGICAL_LEVELS, map(str.upper, value.levels)).codes
        values = codes.astype(np.float64)
    else:
        values = value.values if isinstance(value, Logical) else value
    scope.require(node, (values == 0) | (values == 1), "is neither TRUE nor FALSE", "Correct those rows.")
    return Logical(values)


def _as_category(value: Floats | Logical | Factor, levels: tuple[str, ...]) -> Factor:
    """Levels such as "01" or "true" lose their spelling when a file holds nothing else in the column."""
    if isinstance(value, Factor):
        return value
    spell = str.upper if isinstance(value, Logical) else _number_in
    counts = Counter(map(spell, levels))
    spelling = {spell(level): level for level in levels if counts[spell(level)] == 1}
    factor = as_factor(value)
    return Factor(factor.codes, tuple(spelling.get(level, level) for level in factor.levels))


def _number_in(text: str) -> str | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return level_text(number) if np.isfinite(number) else None
