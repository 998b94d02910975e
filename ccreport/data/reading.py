"""The one way in: a path or a frame becomes a Table."""

import codecs
import copy
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd

from ccreport.data.formats import frames
from ccreport.data.formats.opening import open_file, options_of, refuse_options, separator_character
from ccreport.data.missing import Missing
from ccreport.data.table import Table
from ccreport.errors import InputError, require_flags
from ccreport.files import PathLike


@runtime_checkable
class PolarsLike(Protocol):
    """A polars DataFrame, named without importing polars."""

    def to_series(self, index: int = 0) -> Any: ...
    def to_arrow(self) -> Any: ...


Data: TypeAlias = PathLike | pd.DataFrame | PolarsLike | Mapping[str, Any] | Table


def read(
    data: Data,
    *,
    sheet: str | int | None = None,
    missing: Missing = (),
    not_missing: Missing = (),
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    skip: int | None = None,
    all_rows: bool = False,
    join: "Data | None" = None,
    on: str | Sequence[str] | None = None,
) -> Table:
    """Open a data file or a frame. Columns are read only when they are needed.

    Parameters
    ----------
    data
        A pandas or polars frame, a mapping of name to array, or a path. Its suffix names the format: Excel,
        Parquet, Stata, SAS, SPSS, R, PLINK, or else delimited text.
    sheet
        The sheet of a workbook, by name or by number from 1, or a data set in an RData or SAS transport file.
    missing
        More codes that mean missing: `999` for all columns, and `"bmi=999"` or `{"bmi": [999]}` for one.
    not_missing
        Values that look like such codes and are real, given in the same way: `"skin=99"`.
    encoding
        The encoding of the text, where it is not UTF-8 and the file does not declare it.
    decimal
        The decimal mark, "." or ",", where the values leave it open.
    separator
        The character between the cells of a text file, or "tab" or "space". By default it is worked out.
    skip
        How many lines of text, or rows of a sheet, lie above the column names. By default it is worked out.
    all_rows
        Declares that no row is a total or an imputed copy of others, where some look like that.
    join
        More columns for the same people, such as phenotypes. Everyone in either is kept. An option above
        that the format of `data` lacks is for this file. To give it others, pass it through `read` first.
    on
        The column, or columns, that identify a person in both: "IID" by default.

    Examples
    --------
    >>> read({"bmi": [24.5, 999]}, missing="bmi=999").select(["bmi"])["bmi"].tolist()
    [24.5, nan]
    """
    given = {"sheet": sheet, "encoding": encoding, "decimal": decimal, "separator": separator, "skip": skip}
    options = {name: value for name, value in given.items() if value is not None}
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal (decimal=) must be '.' or ',', not {decimal!r}.")
    if separator is not None:
        options["separator"] = separator_character(separator)
    if skip is not None and (isinstance(skip, bool) or not isinstance(skip, int | np.integer) or skip < 0):
        raise InputError(f"--skip (skip=) must be a whole number of lines, 0 or more, not {skip!r}.")
    if encoding is not None:
        try:
            codecs.lookup(encoding)
        except LookupError:
            raise InputError(f"There is no encoding {encoding!r}. Try cp1252, latin-1 or utf-16.") from None
    require_flags(all_rows=all_rows)
    if join is not None:
        table = _joined(data, join, on, options).with_missing(missing, not_missing)
    elif on is not None:
        raise InputError(
            "--on (on=) names the identifier for --join (join=). Give that too, or leave it out."
        )
    else:
        table = _opened(data, options, missing, not_missing)
    if all_rows:  # On a copy, so that a table that was passed in stays as it was.
        table.source = copy.copy(table.source)
        table.source.all_rows = True
    return table


def _joined(data: Data, join: Data, on: str | Sequence[str] | None, options: dict[str, Any]) -> Table:
    names = ["IID"] if on is None else list(on) if isinstance(on, list | tuple) else [on]
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"--on (on=) names one column or several, not {on!r}.")
    own = options_of(Path(data)) if isinstance(data, str | os.PathLike) else ()
    first = _opened(data, {name: value for name, value in options.items() if name in own}, (), ())
    second = _opened(join, {name: value for name, value in options.items() if name not in own}, (), ())
    return first.joined(second, [str(name) for name in names])


def _opened(data: Data, options: dict[str, Any], missing: Missing, not_missing: Missing) -> Table:
    if isinstance(data, str | os.PathLike):
        return Table(open_file(Path(data).expanduser(), options), missing, not_missing)
    refuse_options(options, (), "data that are already in memory")
    if isinstance(data, Table):
        return data.with_missing(missing, not_missing).for_run()
    if isinstance(data, pd.DataFrame):
        return Table(frames.PandasFrame(data), missing, not_missing)
    if isinstance(data, PolarsLike):
        return Table(frames.PolarsFrame(data), missing, not_missing)
    if isinstance(data, Mapping):
        return Table(frames.from_mapping(data), missing, not_missing)
    raise InputError(
        f"The data must be a path, a pandas or polars DataFrame, or a mapping of name to array, not "
        f"{type(data).__name__}.{' Call .collect() on it first.' if hasattr(data, 'collect') else ''}"
    )
