"""R's columns as a table."""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import msgspec
import numpy as np
import pandas as pd

from ccreport.data import Table
from ccreport.data.columns import Cleaned
from ccreport.data.missing import Declared
from ccreport.data.precision import was_single
from ccreport.data.rows import levels_of
from ccreport.data.source import Source, Stored
from ccreport.errors import InputError
from ccreport.genetics.record import ScoreRecord
from ccreport.models.variables import declarations


class RColumn(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One of R's vectors. Its values are doubles, NaN where missing; a level is its position, from 1."""

    name: str
    kind: Literal["number", "logical", "factor", "text", "unusable"]
    values: Any = None
    levels: list[str] = []
    """For numbers, the labels of `codes`. For an unusable column, its class."""
    codes: list[float] = []
    record: str | None = None
    """Of a polygenic score, as JSON."""

    def stored(self) -> Stored:
        if self.kind == "unusable":
            raise InputError(
                f"Column {self.name!r} is of class {self.levels[0]!r}, which cannot be used. Turn it into "
                "numbers or a factor."
            )
        if self.kind == "number":
            values = self.values.astype(np.float32) if was_single(self.values) else self.values
            return Stored(pd.Series(values, copy=False), dict(zip(self.codes, self.levels, strict=True)))
        if self.kind == "logical":
            return Stored(pd.Series(pd.arrays.BooleanArray(self.values == 1, np.isnan(self.values))))
        positions = np.nan_to_num(self.values).astype(np.intp) - 1
        category = pd.Categorical.from_codes(positions, pd.Index(self.levels, dtype="str"))
        return Stored(pd.Series(category), packed_text=self.kind == "text")


def column_for_r(name: str, values: "pd.Series[Any]") -> dict[str, object]:
    """A selected column, laid out as R sends its own."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        positions, levels = levels_of(values)
        return {"name": name, "kind": "factor", "values": (positions + 1.0).data, "levels": levels}
    kind = "logical" if pd.api.types.is_bool_dtype(values.dtype) else "number"
    doubles = np.ascontiguousarray(values.to_numpy(dtype=np.float64, na_value=np.nan))
    return {"name": name, "kind": kind, "values": doubles.data}


class _Columns(Source):
    def __init__(self, columns: Sequence[RColumn]) -> None:
        super().__init__([column.name for column in columns])
        self._columns = columns
        self.attributes = {
            each.name: msgspec.json.decode(each.record, type=ScoreRecord) for each in columns if each.record
        }

    def load(self, positions: Sequence[int]) -> list[Stored]:
        return [self._columns[position].stored() for position in positions]


def table_of(columns: Sequence[RColumn]) -> Table:
    return Table(_Columns(columns))


class Joined(Table):
    """A table with further columns for the same rows, which hide any of its own of the same name."""

    def __init__(self, base: Table, columns: Sequence[RColumn], *, derived: bool = False) -> None:
        """Warnings about `derived` columns are not passed on: the user never saw their values."""
        super().__init__(base.source)
        self._base, self._added, self._derived = base, table_of(columns), derived
        if not derived:
            self._added = self._added.for_model(declarations(base, self._added.columns))
        self.columns = list(dict.fromkeys([*base.columns, *self._added.columns]))

    @property
    def notes(self) -> list[str]:
        return self._base.notes + ([] if self._derived else self._added.notes)

    def select(self, names: Iterable[str], *, merge_case: bool = True) -> pd.DataFrame:
        if wanted := list(names):
            return super().select(wanted, merge_case=merge_case)
        return (self._added if self._added.columns else self._base).select([])

    def cleaned(self, names: Iterable[str], *, merge_case: bool = True) -> dict[str, Cleaned]:
        found = {name: self._home(name).cleaned([name], merge_case=merge_case)[name] for name in names}
        for name in found.keys() & (self._added.columns if self._derived else ()):
            found[name] = replace(found[name], doubts=[])
        return found

    def for_model(self, remembered: Mapping[str, Declared], as_codes: Collection[str] = ()) -> Self:
        base, added = (part.for_model(remembered, as_codes) for part in (self._base, self._added))
        if base is self._base and added is self._added:
            return self
        view = copy.copy(self)
        view._base, view._added = base, added
        return view

    def declared(self, name: str) -> Declared:
        return self._home(name).declared(name)

    def locate(self, name: str) -> str | None:
        return self._home(name).locate(name)

    def _home(self, name: str) -> Table:
        return self._added if name in self._added.columns else self._base
