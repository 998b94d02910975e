"""Stata, SPSS and SAS files, with their value labels and declared missing values."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from ccreport.data.formats import spss
from ccreport.data.limits import refuse_oversize
from ccreport.data.source import Source, Stored, reading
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
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self._path, self._encoding = path, encoding
        if self._is(".sav", ".zsav"):
            spss.refuse_fatal_header(path)
        _, self._about = self._read(metadataonly=True)
        # A transport file does not count its rows, but it is made of 80-byte records.
        if self._is(".xpt") and path.stat().st_size % 80:
            raise InputError(f"{path.name!r} is cut short. Copy it again, as a binary file.")
        super().__init__([name or "" for name in self._about.column_names], (path,))
        if self._is(".sav", ".zsav"):
            types = self._about.readstat_variable_types
            self.weight_column = spss.weight_column(path, [name for name in types if types[name] != "string"])

    def load(self, positions: Sequence[int]) -> list[Stored]:
        names = [self.names[position] for position in positions]
        refuse_oversize(8 * (self._about.number_rows or 0) * len(names), repr(self._path.name))
        frame, about = self._read(usecols=names)
        with reading(self._path, "a data file"):
            return [self._stored(name, frame[name], about) for name in names]

    def verbatim(self) -> pd.DataFrame:
        # SPSS's declared codes, such as 999 for a refusal, are part of the data.
        refuse_oversize(8 * (self._about.number_rows or 0) * len(self.names), repr(self._path.name))
        frame: pd.DataFrame = self._read(**({"user_missing": True} if self._is(".sav", ".zsav") else {}))[0]
        return frame

    def _stored(self, name: str, values: "pd.Series[Any]", about: Any) -> Stored:
        # Stata also labels its missing values .a to .z, under a letter.
        declared = about.variable_value_labels.get(name, {})
        labels = {code: str(label) for code, label in declared.items() if not isinstance(code, str)}
        sas_format = about.original_variable_types.get(name) or ""
        if (
            self._is(".sas7bdat", ".xpt")
            and pd.api.types.is_float_dtype(values.dtype)
            and not re.fullmatch(_SAS_NUMBER_FORMAT, sas_format, re.IGNORECASE)
        ):
            self.notes.append(
                f"Column {name!r} has the SAS format {sas_format!r}, whose labels are not in the file. "
                "It holds numbers: if they are codes, put it in factor()."
            )
        return Stored(values, labels)

    def _is(self, *suffixes: str) -> bool:
        return self._path.suffix.lower() in suffixes

    def _read(self, **options: object) -> Any:
        kind, read = _READERS[self._path.suffix.lower()]
        with reading(self._path, kind), warnings.catch_warnings(action="ignore"):
            return read(str(self._path), encoding=self._encoding, **options)
