"""A model's variables from a table, with codes, labels and spellings meaning what they did in the fit."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ccreport.data import Table
from ccreport.data.columns import Cleaned
from ccreport.data.doubts import Doubt
from ccreport.data.labels import ValueLabels
from ccreport.data.missing import Declared
from ccreport.data.rows import level_label
from ccreport.data.text import is_mendelian
from ccreport.errors import InputError, listed
from ccreport.formula import Encoding

Range = tuple[float, float]


def declarations(table: Table, names: Iterable[str]) -> dict[str, Declared]:
    """What a model is to remember of these columns' codes."""
    return {name: declared for name in names if (declared := table.declared(name))}


def doubts_in(
    columns: Mapping[str, Cleaned], as_levels: Container[object], ranges: Mapping[str, Range]
) -> list[Doubt]:
    """But for columns whose every value is a level of its own, and codes amid a model's fitted `ranges`."""
    return [
        doubt
        for name, column in columns.items()
        for doubt in column.doubts
        if name not in as_levels and not (name in ranges and _is_amid(doubt, *ranges[name]))
    ]


def _is_amid(doubt: Doubt, low: float, high: float) -> bool:
    """A few new people's ages of 77 can lie apart by chance. An end of the range may itself be a code."""
    margin = (high - low) / 5
    return doubt.is_customary_code and low + margin <= float(doubt.value) <= high - margin


def refuse_other_coding(columns: Mapping[str, Cleaned], encoding: Encoding) -> None:
    """A labelled column has two faces, and the fitted range tells if the model was given the other."""
    for name, column in columns.items():
        labels = column.labels
        if labels is None or name not in encoding.ranges or column.values.dtype.kind != "f":
            continue
        low, high = encoding.ranges[name]
        asked = name in encoding.parsed.as_numbers
        if (labels.renumbered or not asked) and _is_other_coding(labels, low, high):
            pairs = [f"{level_label(code)} = {label!r}" for code, label in labels.declared.items()]
            raise InputError(
                f"The model takes column {name!r} as numbers from {low:g} to {high:g}, but here it is coded "
                f"{listed(pairs[:5], len(pairs))}. Give it without labels, as the numbers that the model "
                "was fitted to."
            )


def _is_other_coding(labels: ValueLabels, low: float, high: float) -> bool:
    def within(numbers: Iterable[float]) -> bool:
        return all(low <= number <= high for number in numbers)

    if renumbered := labels.renumbered:
        return within(renumbered) and not within(renumbered.values())
    counts_from_one = (low, high) == (0, 1) and 0 not in labels.declared
    return labels.make_category and (counts_from_one or not within(labels.codes))


def respelled(column: "pd.Series[Any]", levels: Sequence[str]) -> tuple["pd.Series[Any]", list[str]]:
    """A category in the letter case of a model's levels, and the levels that it spelled otherwise."""
    found = list(column.cat.categories)
    folded = [level.casefold() for level in levels]
    known = dict(zip(folded, levels, strict=True))
    changes = {
        level: known[level.casefold()]
        for level in set(found) - set(levels)
        if folded.count(level.casefold()) == 1
    }
    if not changes or is_mendelian([*found, *levels]):
        return column, []
    merged = column.map(lambda level: changes.get(level, level), na_action="ignore").astype("category")
    return merged, sorted(set(changes.values()))
