"""The one way in: a path or a frame becomes a Table."""

import codecs
import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

import pandas as pd

from ccreport.data.formats import frames
from ccreport.data.missing import Missing
from ccreport.data.source import Source
from ccreport.data.table import Table
from ccreport.errors import InputError, did_you_mean
from ccreport.files import PathLike


@runtime_checkable
class PolarsLike(Protocol):
    """A polars DataFrame, named without importing polars."""

    def to_series(self, index: int = 0) -> Any: ...
    def to_arrow(self) -> Any: ...


Data: TypeAlias = PathLike | pd.DataFrame | PolarsLike | Mapping[str, Any] | Table


class _Format(NamedTuple):
    module: str
    source: str
    options: tuple[str, ...] = ()


_TEXT = _Format("delimited", "Delimited", ("encoding", "decimal"))
_FORMATS = {
    suffix: format_
    for suffixes, format_ in {
        ".xlsx .xlsm .xlsb .xls .ods": _Format("excel", "Workbook", ("sheet", "decimal")),
        ".parquet .pq": _Format("parquet", "Parquet"),
        ".dta .sav .zsav .sas7bdat .xpt": _Format("labelled", "Labelled", ("encoding",)),
        ".rds": _Format("r", "RFrame", ("encoding",)),
        ".rdata .rda": _Format("r", "RFrame", ("sheet", "encoding")),
        ".raw": _Format("plink", "Raw", ("encoding",)),
        ".bed": _Format("plink", "Bed"),
    }.items()
    for suffix in suffixes.split()
}


def read(
    data: Data,
    *,
    sheet: str | int | None = None,
    missing: Missing = (),
    encoding: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Open a data file or a frame. Columns are read only when they are needed.

    Parameters
    ----------
    data
        A pandas or polars frame, a mapping of name to array, or a path. Its suffix names the format: Excel,
        Parquet, Stata, SAS, SPSS, R, PLINK, or else delimited text.
    sheet
        The sheet of a workbook, by name or by number from 1, or the name of a frame in an RData file.
    missing
        More codes that mean missing: `999` for all columns, and `"bmi=999"` or `{"bmi": [999]}` for one.
    encoding
        The encoding of the text, where it is not UTF-8 and the file does not declare it.
    decimal
        The decimal mark, "." or ",", where the values leave it open.

    Examples
    --------
    >>> read({"bmi": [24.5, 999]}, missing="bmi=999").select(["bmi"])["bmi"].tolist()
    [24.5, nan]
    """
    given = {"sheet": sheet, "encoding": encoding, "decimal": decimal}
    options = {name: value for name, value in given.items() if value is not None}
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal (decimal=) must be '.' or ',', not {decimal!r}.")
    if encoding is not None:
        try:
            codecs.lookup(encoding)
        except LookupError:
            raise InputError(f"There is no encoding {encoding!r}. Try cp1252, latin-1 or utf-16.") from None
    if isinstance(data, str | os.PathLike):
        return Table(_open(Path(data).expanduser(), options), missing)
    _refuse_options(options, (), "data that are already in memory")
    if isinstance(data, Table):
        return data.with_missing(missing)
    if isinstance(data, pd.DataFrame):
        return Table(frames.PandasFrame(data), missing)
    if isinstance(data, PolarsLike):
        return Table(frames.PolarsFrame(data), missing)
    if isinstance(data, Mapping):
        return Table(frames.from_mapping(data), missing)
    raise InputError(
        f"The data must be a path, a pandas or polars DataFrame, or a mapping of name to array, not "
        f"{type(data).__name__}.{' Call .collect() on it first.' if hasattr(data, 'collect') else ''}"
    )


def _open(path: Path, options: Mapping[str, object]) -> Source:
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long.
        beside = [entry.name for entry in path.parent.glob("*")] if os.path.isdir(path.parent) else []  # noqa: PTH112
        raise InputError(f"There is no file {str(path)[:200]!r}.{did_you_mean(path.name, beside)}")
    if path.is_dir():
        raise InputError(f"{str(path)!r} is a folder. Name a data file.")
    suffix = path.suffix.lower()
    packed = suffix in (".gz", ".bz2", ".xz")
    format_ = _FORMATS.get(Path(path.stem).suffix.lower() if packed else suffix, _TEXT)
    if suffix == ".zip" or (packed and format_.source not in ("Delimited", "Raw")):
        raise InputError(f"{path.name!r} is compressed. Unpack it first: only text is read through gzip.")
    _refuse_options(options, format_.options, repr(path.name))
    source: Source = getattr(import_module(f"ccreport.data.formats.{format_.module}"), format_.source)(
        path, **options
    )
    return source


def _refuse_options(options: Mapping[str, object], allowed: tuple[str, ...], what: str) -> None:
    for name in options:
        if name not in allowed:
            raise InputError(f"--{name} ({name}=) does not apply to {what}. Leave it out.")
