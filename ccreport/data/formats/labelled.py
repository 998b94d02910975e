"""Stata, SPSS and SAS files, with their value labels and declared missing values."""

import io
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from ccreport.data.formats import spss, xport
from ccreport.data.limits import refuse_oversize
from ccreport.data.source import Source, Stored, reading, shown_frame
from ccreport.errors import InputError

_READERS: dict[str, tuple[str, Any]] = {
    ".dta": ("a Stata file", pyreadstat.read_dta),
    ".sav": ("an SPSS file", pyreadstat.read_sav),
    ".zsav": ("an SPSS file", pyreadstat.read_sav),
    ".sas7bdat": ("a SAS data set", pyreadstat.read_sas7bdat),
    ".xpt": ("a SAS transport file", pyreadstat.read_xport),
}
_SAS_NUMBER_FORMAT = r"(|BESTD?|F|Z|D|E|COMMAX?|DOLLARX?|EUROX?|NUMX|PERCENTN?|NLNUM|PVALUE|NULL)[\d.]*"


class Labelled(Source):
    def __init__(self, path: Path, encoding: str | None = None, sheet: str | int | None = None) -> None:
        self._path, self._encoding = path, encoding
        if self._is(".sav", ".zsav"):
            spss.refuse_fatal_header(path)
        self._member = xport.chosen_member(path, sheet) if self._is(".xpt") else None
        _, self._about = self._read(metadataonly=True)
        super().__init__([name or "" for name in self._about.column_names], (path,))
        if self._is(".sav", ".zsav"):
            types = self._about.readstat_variable_types
            self.weight_column = spss.weight_column(path, [name for name in types if types[name] != "string"])

    def load(self, positions: Sequence[int]) -> list[Stored]:
        return self._columns([self.names[position] for position in positions], to_copy=False)

    def verbatim(self) -> pd.DataFrame:
        return shown_frame(self.names, self._columns(self.names, to_copy=True))

    def _columns(self, names: list[str], *, to_copy: bool) -> list[Stored]:
        refuse_oversize(8 * (self._about.number_rows or 0) * len(names), repr(self._path.name))
        try:
            frame, about = self._read(usecols=names)
        except InputError as error:
            if not isinstance(error.__cause__, OverflowError):
                raise
            # pyreadstat does not say which column has a date that Python cannot hold.
            if half := len(names) // 2:
                halves = names[:half], names[half:]
                return [column for part in halves for column in self._columns(part, to_copy=to_copy)]
            cause = f"Column {names[0]!r} has a date outside the years 1 to 9999."
            if not to_copy:
                raise InputError(f"{cause} Correct it, and turn the dates into numbers or text.") from error
            self.notes.append(f"{cause} It is copied as the numbers that the file stores.")
            frame, about = self._read(usecols=names, disable_datetime_conversion=True)
        with reading(self._path, "a data file"):
            return [self._stored(name, frame[name], about, to_copy=to_copy) for name in names]

    def _stored(self, name: str, values: "pd.Series[Any]", about: Any, *, to_copy: bool) -> Stored:
        # Stata also labels its missing values .a to .z, under a letter.
        declared = about.variable_value_labels.get(name, {})
        labels = {code: str(label) for code, label in declared.items() if not isinstance(code, str)}
        sas_format = about.original_variable_types.get(name) or ""
        notes = []
        if (
            self._is(".sas7bdat", ".xpt")
            and not to_copy
            and pd.api.types.is_float_dtype(values.dtype)
            and not re.fullmatch(_SAS_NUMBER_FORMAT, sas_format, re.IGNORECASE)
        ):
            notes.append(
                f"Column {name!r} has the SAS format {sas_format!r}, whose labels are not in the file. "
                "It holds numbers: if they are codes, put it in factor()."
            )
        if about.readstat_variable_types.get(name) == "float" and values.dtype.kind == "f":
            # As it is stored, so that its 0.35 can be told from 0.34999999.
            values = values.astype("float32")
        return Stored(values, labels, notes=notes)

    def _is(self, *suffixes: str) -> bool:
        return self._path.suffix.lower() in suffixes

    def _read(self, **options: object) -> Any:
        kind, read = _READERS[self._path.suffix.lower()]
        with reading(self._path, kind), warnings.catch_warnings(action="ignore"):
            file = str(self._path) if self._member is None else io.BytesIO(self._member)
            return read(file, encoding=self._encoding, **options)
