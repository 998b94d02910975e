"""A long file of imputations, as one table for each copy of the data."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Ints
from ccreport.data.rows import refuse_rows
from ccreport.data.source import Source, Stored
from ccreport.data.table import Table
from ccreport.errors import InputError, did_you_mean, require_name

MOST_IMPUTATIONS = 1000
# mice, and Stata's mi and ice. R puts an X before a leading underscore.
_IDENTIFIERS = (".id", "_mi_id", "X_mi_id", "_mi", "X_mi")
_INCOMPLETE = ("_mi_miss", "X_mi_miss")


@dataclass(frozen=True)
class Copies:
    column: str
    tables: dict[int, Table]
    """By the imputation's number. Each has its people in the same order."""
    original: Table | None
    """Imputation 0: the data with their gaps."""


class _Rows(Source):
    """Some rows of another source, without the columns that keep its copies in order."""

    def __init__(self, whole: Source, rows: Ints, hidden: Sequence[str], loaded: dict[int, Stored]) -> None:
        super().__init__(["" if name.strip() in hidden else name for name in whole.names], whole.paths)
        self._whole, self._rows, self._loaded = whole, rows, loaded
        self.notes, self.conventions, self.all_rows = whole.notes, whole.conventions, whole.all_rows
        self.weight_column, self.attributes = whole.weight_column, whole.attributes

    def load(self, positions: Sequence[int]) -> list[Stored]:
        if unread := [position for position in positions if position not in self._loaded]:
            self._loaded |= dict(zip(unread, self._whole.load(unread), strict=True))
        columns = (self._loaded[position] for position in positions)
        return [replace(each, values=each.values.take(self._rows).reset_index(drop=True)) for each in columns]

    def origin(self, name: str) -> Source:
        return self._whole.origin(name)

    def hashes(self) -> dict[Path, str]:
        return self._whole.hashes()


def copies_of(table: Table, column: str) -> Copies:
    """People are matched by the file's own identifier or, without one, by their order."""
    require_name(column, "imputations")
    source = table.source
    if column not in source.positions:
        raise InputError(
            f"There is no column {column!r} to number the imputations.{did_you_mean(column, table.columns)}"
            " The copies must lie one below another: in Stata, 'mi convert flong'."
        )
    numbers = _whole_numbers(source, column)
    order = np.argsort(numbers, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
    rows: dict[int, Ints] = {int(numbers[part[0]]): part for part in parts if len(part)}
    if not 2 <= (count := len(rows.keys() - {0})) <= MOST_IMPUTATIONS:
        raise InputError(
            f"Pooling takes 2 to {MOST_IMPUTATIONS:,} imputations besides the original data (number 0), and"
            f" column {column!r} has {count:,}. Check that it is the one that numbers them."
        )
    identifier, incomplete = (
        next((name for name in names if name in source.positions), None)
        for names in (_IDENTIFIERS, _INCOMPLETE)
    )
    if incomplete and identifier and 0 in rows:
        rows = _with_complete_people(rows, _text(source, incomplete).to_numpy()[rows[0]] == "0")
    rows = _aligned(rows, source, identifier)
    hidden = [name for name in (column, identifier, incomplete) if name]
    loaded: dict[int, Stored] = {}
    tables = {number: table.over(_Rows(source, each, hidden, loaded)) for number, each in rows.items()}
    original = tables.pop(0, None)
    return Copies(column, tables, original)


@contextmanager
def in_imputation(number: int) -> Iterator[None]:
    """An error's rows are counted within the copy, so it must say which."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In imputation {number}: {error}") from None


def _stored(source: Source, column: str) -> "pd.Series[float]":
    """Without value labels, such as SPSS's "Original data" for 0."""
    return source.load(source.positions[column][:1])[0].values


def _text(source: Source, column: str) -> "pd.Series[str]":
    return source.texts(source.positions[column][:1])[0]


def _whole_numbers(source: Source, column: str) -> Ints:
    codes, values = pd.factorize(_stored(source, column))
    known = pd.to_numeric(pd.Series(np.asarray(values, dtype=object)), errors="coerce")
    numbers = np.append(known.to_numpy(np.float64, na_value=np.nan), np.nan)
    is_whole = (numbers >= 0) & (numbers < 2**31) & (numbers == np.floor(numbers))
    if not is_whole[codes].all():
        must = "each imputation's number, or 0 for the original data"
        refuse_rows(~is_whole[codes], numbers[codes], column, must)
    found: Ints = numbers[:-1].astype(np.intp)[codes]
    return found


def _with_complete_people(rows: dict[int, Ints], is_complete: Bools) -> dict[int, Ints]:
    """Stata's style mlong repeats only the people who lack something."""
    complete = rows[0][is_complete]
    return {
        number: np.concatenate([complete, own]) if len(own) + len(complete) == len(rows[0]) else own
        for number, own in rows.items()
    }


def _aligned(rows: dict[int, Ints], source: Source, identifier: str | None) -> dict[int, Ints]:
    (first, reference), *others = rows.items()
    advice = "Every copy must hold the same people: select them before imputing, or by what was not imputed."
    for number, own in others:
        if len(own) != len(reference):
            raise InputError(
                f"Imputation {first} has {len(reference):,} rows, and imputation {number} has {len(own):,}."
                f" {advice}"
            )
    if identifier is None:
        return rows
    people = pd.factorize(_stored(source, identifier), use_na_sentinel=False)[0]
    order = pd.Index(people[reference])
    for number, own in rows.items():
        if not order.is_unique or not np.array_equal(np.sort(people[own]), np.sort(order)):
            raise InputError(
                f"By column {identifier!r}, imputation {number} does not hold each person of imputation"
                f" {first} once. {advice}"
            )
    return {number: own[np.argsort(order.get_indexer(pd.Index(people[own])))] for number, own in rows.items()}
