"""pandas and polars frames, and mappings of name to array."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ccreport.data.source import Source, Stored
from ccreport.errors import InputError


class PandasFrame(Source):
    def __init__(self, frame: pd.DataFrame) -> None:
        if frame.columns.nlevels > 1:
            raise InputError("The frame has several levels of column names. Give each column one name.")
        super().__init__([str(name) for name in frame.columns])
        # Under copy-on-write this costs nothing, and later edits to the user's frame do not reach it.
        self._frame = frame.copy(deep=False)
        self.attributes = self._frame.attrs

    def load(self, positions: Sequence[int]) -> list[Stored]:
        return [Stored(self._frame.iloc[:, position]) for position in positions]

    def verbatim(self) -> pd.DataFrame:
        return self._frame.copy(deep=False)


class PolarsFrame(Source):
    def __init__(self, frame: Any) -> None:
        super().__init__(frame.columns)
        self._frame = frame

    def load(self, positions: Sequence[int]) -> list[Stored]:
        columns = [self._frame.to_series(position) for position in positions]
        # Only an Enum declares an order. A Categorical's is that of first appearance.
        columns = [column.cast(str) if str(column.dtype).startswith("Cat") else column for column in columns]
        return [Stored(from_arrow(column.to_arrow())) for column in columns]


def from_mapping(columns: Mapping[str, Any]) -> PandasFrame:
    try:
        return PandasFrame(pd.DataFrame(dict(columns), copy=True))
    except (ValueError, TypeError) as error:
        raise InputError(f"Each column must be an array of the same length ({error}).") from error


def from_arrow(column: Any) -> "pd.Series[Any]":
    """An Arrow column in pandas, with gaps that do not turn long integers into floats."""
    import pyarrow as pa

    if pa.types.is_integer(column.type) and column.null_count:
        return pd.Series(pd.arrays.ArrowExtensionArray(column), copy=False)
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return pd.Series(column.to_numpy(zero_copy_only=False), copy=False)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return pd.Series(pd.array(column.cast(pa.large_string()), dtype="str"), copy=False)
    series: pd.Series[Any] = column.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
    return series
