"""A table whose columns are read and cleaned when they are asked for."""

from __future__ import annotations

import copy
import fnmatch
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ccreport.arrays import Floats
from ccreport.data.columns import Cleaned, clean, numbers
from ccreport.data.joining import Join
from ccreport.data.limits import MAX_COLUMNS
from ccreport.data.missing import Declared, Missing, parse_declared
from ccreport.data.source import Source, Stored
from ccreport.data.text import Rules, tidy
from ccreport.errors import InputError, did_you_mean, quoted
from ccreport.genetics.headings import Recode

_MOST_SEARCHED = 20_000


class Table:
    """Data from a file or a frame. Make one with `read`."""

    def __init__(self, source: Source, missing: Missing = (), not_missing: Missing = ()) -> None:
        if len(source.names) > MAX_COLUMNS:
            raise InputError(
                f"The data have {len(source.names):,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Save only those that you need (for genotypes, plink --extract)."
            )
        self.source = source
        self.paths: tuple[Path, ...] = source.paths
        self._positions = source.positions
        self.columns: list[str] = list(self._positions)
        self._declared = parse_declared(missing, not_missing, self.columns, source.decimal)
        self._as_codes: Collection[str] = ()
        self._cleaned: dict[tuple[str, Rules], Cleaned] = {}
        self._noted: dict[str, None] = {}
        self._expected: list[int] = []
        self._ahead: dict[int, Stored] = {}
        self._rows = 0
        self._derived_columns: dict[str, Cleaned] = {}
        self._shadowed: set[str] = set()
        self.computed: dict[object, Any] = {}
        """What was costly to work out from these data. Views share it."""

    def __repr__(self) -> str:
        return f"<Table of {len(self.columns):,} columns: {quoted(self.columns)}>"

    def with_missing(self, missing: Missing, not_missing: Missing = ()) -> Table:
        """The same data with more codes declared, or this very table if there are none."""
        table = Table(self.source, missing, not_missing)
        if not table._declared:
            return self
        for name, declared in self._declared.items():
            table._declared[name] = table._declared.get(name, Declared()).over(declared)
        return table

    def over(self, source: Source) -> Table:
        """Other rows of the same columns, with the codes that were declared here."""
        table = Table(source)
        table._declared = dict(self._declared)
        return table

    def joined(self, other: Table, on: Sequence[str]) -> Table:
        """Both tables side by side, each column with the codes that were declared for it."""
        table = Table(Join(self.source, other.source, on))
        for part in (other, self):
            table._declared |= {name: own for name in part.columns if (own := part.declared(name))}
        return table

    def for_model(self, remembered: Mapping[str, Declared], as_codes: Collection[str] = ()) -> Self:
        """A view that shares what has been read, and reads as one model does.

        What the model `remembered` of each column's codes holds unless these data declare otherwise. The
        columns in `as_codes` give the numbers behind their value labels.
        """
        merged = {name: self.declared(name).over(declared) for name, declared in remembered.items()}
        changed = {name: declared for name, declared in merged.items() if declared != self.declared(name)}
        if not changed and set(as_codes) == set(self._as_codes):
            return self
        view = copy.copy(self)
        view._declared, view._as_codes = self._declared | changed, frozenset(as_codes)
        return view

    def with_column(self, name: str, values: Floats, notes: Iterable[str]) -> Self:
        """A view with one more column, which hides any of that name."""
        self._shadowed.add(name)
        view = copy.copy(self)
        view._derived_columns = self._derived_columns | {
            name: Cleaned(pd.Series(values, copy=False), list(notes))
        }
        return view

    def declared(self, name: str) -> Declared:
        return self._declared.get(name, Declared()).over(self._declared.get(None, Declared()))

    @property
    def notes(self) -> list[str]:
        """Warnings about the file, and about the columns that this run has asked for."""
        return list(dict.fromkeys([*self.source.notes, *self._noted]))

    def for_run(self) -> Self:
        """A view that shares what has been read, but not the notes of earlier runs."""
        view = copy.copy(self)
        view._noted = {}
        return view

    def forget_notes(self, keeping: Container[str]) -> None:
        for note in [note for note in self._noted if note not in keeping]:
            del self._noted[note]  # In place, since a model's views share it.

    @property
    def extents(self) -> dict[str, tuple[float, float]]:
        """Of the columns read so far that are finite numbers throughout, and so need no second check."""
        unsure = {name for (name, _), column in self._cleaned.items() if not column.extent}
        unsure |= self._shadowed
        known = {name: column.extent for (name, _), column in self._cleaned.items() if column.extent}
        return {name: extent for name, extent in known.items() if name not in unsure}

    def select(self, names: Iterable[str], *, merge_case: bool = True) -> pd.DataFrame:
        """These columns, each as numbers, booleans or a category of text, in the order of the rows.

        With `merge_case=False`, levels that differ in letter case stay apart, as they must when new data
        are matched to a model's levels. With no names, the frame still has the table's rows.
        """
        wanted = list(dict.fromkeys([names] if isinstance(names, str) else names))
        if not wanted:
            return pd.DataFrame(index=pd.RangeIndex(self._rows or len(self._load([0])[0].values)))
        columns = self.cleaned(wanted, merge_case=merge_case)
        return pd.DataFrame({name: column.values for name, column in columns.items()}, copy=False)

    def cleaned(self, names: Iterable[str], *, merge_case: bool = True) -> dict[str, Cleaned]:
        """The columns that `select` gives, with what was found in reading them."""
        rules = {name: self.rules(name, merge_case) for name in names}
        if unread := [
            name
            for name in rules
            if name not in self._derived_columns and (name, rules[name]) not in self._cleaned
        ]:
            found = [self._resolve(name) for name in unread]
            loaded = self._load([position for position, _ in found])
            for name, (_, recode), stored in zip(unread, found, loaded, strict=True):
                column = clean(name, stored, rules[name])
                if recode:
                    column = Cleaned(*recode(numbers(pd.DataFrame({name: column.values}), name)))
                # Held as a Series, so that copy-on-write shields it from edits to a selection.
                column.values = pd.Series(column.values, copy=False)
                self._cleaned[name, rules[name]] = column
        columns = {
            name: self._derived_columns.get(name) or self._cleaned[name, rules[name]] for name in rules
        }
        self._noted |= {note: None for column in columns.values() for note in column.notes}
        return columns

    def expect(self, names: Iterable[str | None]) -> None:
        """Have the next read fetch these columns too, so that a text file is parsed once and not for each."""
        done = {name for name, _ in self._cleaned}
        found = (self._positions.get(name, []) for name in names if name is not None and name not in done)
        self._expected += [
            position for positions in found for position in positions if position not in self._ahead
        ]

    def verbatim(self) -> pd.DataFrame:
        """Every column uncleaned, with labels in place of codes, for copying to output."""
        self.source.refuse_if_changed()
        return self.source.verbatim()

    def refuse_merged_labels(self, name: str) -> None:
        """Read as numbers, the labels 1.1 and 1.10 are one, and so are two that differ in a 17th digit."""
        values = self.select([name])[name]
        if values.dtype.kind != "f" or not ((values % 1 > 0) | (values.abs() >= 2**53)).any():
            return
        written = self.source.texts([self._resolve(name)[0]])[0]
        spellings = pd.DataFrame({"number": values.to_numpy(), "text": written.to_numpy()})
        spellings = spellings.dropna().drop_duplicates()
        if len(merged := spellings[spellings.duplicated("number", keep=False)].sort_values("number")):
            raise InputError(
                f"In column {name!r}, the labels {quoted(merged['text'][:2])} are the same when read as"
                " numbers. If they are different groups, put a letter before every label. If not, write"
                " them alike."
            )

    def codes(self, name: str) -> Floats | None:
        """The numbers behind a column that became a category through its value labels."""
        return self.cleaned([name])[name].codes

    def locate(self, name: str) -> str | None:
        """The column of this name or, failing that, the one that answers to it."""
        return self.source.headings.locate(name)

    def _load(self, positions: list[int]) -> list[Stored]:
        self.source.refuse_if_changed()
        if unread := [position for position in positions if position not in self._ahead]:
            unread = list(dict.fromkeys([*unread, *self._expected]))
            loaded = self.source.load(unread) if self.source.names else []
            if not loaded or loaded[0].values.empty:
                raise InputError(
                    f"There are no rows in {self._label}. Check the file, or the filter that made it."
                )
            self._ahead |= dict(zip(unread, loaded, strict=True))
            self._expected.clear()
            self._rows = len(loaded[0].values)
        found = [self._ahead[position] for position in positions]
        for position in set(positions):  # In place, since views share it.
            del self._ahead[position]
        return found

    @property
    def _label(self) -> str:
        return repr(self.paths[0].name) if self.paths else "the data"

    def rules(self, name: str, merge_case: bool) -> Rules:
        if name in self._derived_columns:
            return Rules((), True, ".", merge_case, (), False)
        declared = self.declared(name)
        if name not in self._positions:
            declared = self.declared(self.source.names[self._resolve(name)[0]].strip()).over(declared)
        if convention := self.source.conventions.get(name):
            declared = declared.over(Declared(convention.missing))
        origin = self.source.origin(name)
        typed, decimal = origin.typed, origin.decimal
        # Only a typed format has value labels, and text is slow to read twice.
        as_codes = typed and name in self._as_codes
        return Rules(declared.missing, typed, decimal, merge_case, declared.not_missing, as_codes)

    def _resolve(self, name: str) -> tuple[int, Recode | None]:
        """The position of a column, and how to recode it if it is asked for under an alias."""
        positions = self._positions.get(name) or self._positions.get(tidy(name)) or []
        if len(positions) > 1:
            raise InputError(f"The data have {len(positions)} columns named {name!r}. Rename all but one.")
        if positions:
            return positions[0], None
        if (alias := self.source.headings.alias(name)) is None:
            raise InputError(f"There is no column {name!r} in {self._label}.{_nearest(name, self)}")
        column, recode = alias
        return self._resolve(column)[0], recode


def _nearest(name: str, table: Table) -> str:
    if column := table.locate(name):
        return f" Did you mean {column!r}?"
    return did_you_mean(name, table.columns[:_MOST_SEARCHED]) or f" The columns are {quoted(table.columns)}."


def match_columns(table: Table, patterns: Iterable[str]) -> list[str]:
    """The columns that names and patterns such as 'rs*' stand for. An exact name wins over a pattern."""
    known = set(table.columns)
    matched: list[str] = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if pattern in known:
            matched.append(pattern)
        elif found := [name for name in table.columns if fnmatch.fnmatchcase(name, pattern)]:
            matched += found
        else:
            raise InputError(f"No column matches {pattern!r}.{_nearest(pattern, table)}")
    return list(dict.fromkeys(matched))
