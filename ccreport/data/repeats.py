"""Rows that repeat the people of other rows: totals, and stacked imputations."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ccreport.arrays import Floats
from ccreport.data.rows import level_label
from ccreport.data.table import Table
from ccreport.errors import InputError, quoted
from ccreport.formatting import counted

HOW_TO_DECLARE = "declare that with --all-rows, read(..., all_rows=True), or all_rows in a plan or in R."
_TOTAL = re.compile(
    r"\b(sub-?)?(total\w{0,2}|totaal|totaux)\b|^(all|both)\b|^(sum|overall|combined|gesamt|insgesamt|summe"
    r"|ensemble|suma|razem|итого|всего|合计|总计|合計|総計)\W*$",
    re.IGNORECASE,
)
# mice, Stata's mi and ice, SAS, SPSS and SUDAAN. R puts an X before a leading underscore.
_MARKER = re.compile(r"x?(\.imp|_imp|_mi_m|_mj|_imputation_|_mult_)|imputation_", re.IGNORECASE)
# These could as well name a flag or a treatment.
_MAYBE_MARKER = re.compile(
    r"[._]?(mi_m|implicate|imp(ute|utation)?[._ ]?(n|no|nr|num|number|id|index)?)", re.IGNORECASE
)
_LABELLED_COLUMNS, _LABELLED_ROWS = 20, 100_000


def is_total_label(text: str) -> bool:
    """Whether a cell reads like the heading of a total. A level, such as a total gastrectomy, can too.

    >>> [is_total_label(text) for text in ("Grand Total", "North subtotal", "All ages", "Allergy")]
    [True, True, True, False]
    """
    return _TOTAL.search(text.strip()) is not None


def refuse_stacked_copies(table: Table, known: str | None = None) -> None:
    """Only a column with a marker's name is read, or one that is `known` to have numbered copies before."""
    if table.source.all_rows:
        return
    for position, spelled in enumerate(table.source.names):
        name = spelled.strip()
        if not (name == known or _MARKER.fullmatch(name) or _MAYBE_MARKER.fullmatch(name)):
            continue
        for _, values in _as_stored(table, [position]):
            sizes = values.value_counts().loc[lambda rows: rows > 0]
            if len(sizes) > 1 and (_MARKER.fullmatch(name) or _numbers_equal_blocks(sizes)):
                raise InputError(
                    f"Column {name!r} marks {len(sizes):,} stacked copies of the data, as multiple "
                    "imputation writes them, so each person would count several times. To pool the copies "
                    f"in fit or validate, give imputations={name!r} (--imputations). Anything else takes one "
                    f"copy, such as the rows where {name!r} is 1. If no row repeats a person,"
                    f" {HOW_TO_DECLARE}"
                )


def _numbers_equal_blocks(sizes: "pd.Series[int]") -> bool:
    """The values are 1 to m, perhaps with 0 for the original, and each has about as many rows."""
    copies = sizes.set_axis(pd.to_numeric(sizes.index.to_numpy(object), errors="coerce"))
    copies = copies[copies.index != 0]
    numbered = len(copies) > 1 and set(copies.index) == set(range(1, len(copies) + 1))
    return numbered and bool(copies.min() >= max(0.9 * copies.max(), 2))


def refuse_totals(table: Table, counts: Mapping[str, Floats]) -> None:
    """Refuse rows whose numbers of people, given by column, are those of other rows added up."""
    if table.source.all_rows:
        return
    amounts = np.column_stack(list(counts.values()))
    # Counts by the million are not a summary table, and are not worth a second reading.
    width = min(len(table.source.names), _LABELLED_COLUMNS) if len(amounts) <= _LABELLED_ROWS else 0
    for name, values in _as_stored(table, range(width)):
        labels = [value for value in values.unique() if isinstance(value, str) and is_total_label(value)]
        headed = values.isin(labels).to_numpy()
        if labels and _adds_up(amounts[headed], amounts[~headed]):
            raise InputError(
                f"Column {name!r} has {quoted(labels, 3)} in {counted(int(headed.sum()), 'row')} (first: row "
                f"{headed.argmax() + 1:,}), with a total of the other rows' {quoted(counts)}, so people "
                f"would count more than once. Remove the totals. If these are other people, {HOW_TO_DECLARE}"
            )
    refuse_sum_row(table, counts)


def _adds_up(totals: Floats, parts: Floats) -> bool:
    """Each layer of subtotals holds everyone once. A lone total may also hold suppressed rows."""
    whole, everyone = totals.sum(axis=0), parts.sum(axis=0)
    if len(parts) < 2 or not everyone.any():
        return False
    layers = round(whole.sum() / everyone.sum())
    is_lone_total = len(totals) == 1 and len(parts) > 2 and bool((whole >= everyone).all())
    return is_lone_total or (layers > 0 and np.allclose(whole, layers * everyone, rtol=1e-6, atol=0))


def refuse_sum_row(table: Table, columns: Mapping[str, Floats]) -> None:
    """Refuse a row that, whatever its heading, is the sum of all the others in each of these columns."""
    first, *others = columns.values()
    # One column can add up by chance, so it needs more rows, and the total in a total's place.
    row = int(sum(others, first).argmax()) if others else 0 if first[0] > first[-1] else len(first) - 1
    if (
        not table.source.all_rows
        and all(
            np.isclose(2 * each[row], each.sum(), rtol=1e-9, atol=0) and each[row] > 0 and each.min() >= 0
            for each in columns.values()
        )
        and np.count_nonzero(sum(others, first)) > (3 if others else 5)
    ):
        raise InputError(
            f"Row {row + 1:,} is the total of the other rows in {quoted(columns)} "
            f"({', '.join(level_label(each[row]) for each in columns.values())}). Remove it. If that is "
            f"chance, {HOW_TO_DECLARE}"
        )


def _as_stored(table: Table, positions: Sequence[int]) -> Iterator[tuple[str, "pd.Series[Any]"]]:
    """Columns that the analysis may not use, which must then not stop it."""
    source = table.source
    for position in positions:
        loaded = []
        with suppress(InputError):
            loaded = source.load([position])
        for stored in loaded:
            values = stored.values.replace(dict(stored.labels)) if stored.labels else stored.values
            # Cells may be lists, which cannot be hashed.
            yield source.names[position], values.map(str) if values.dtype == object else values
