"""CSV output in which text stays text."""

from __future__ import annotations

from typing import Any

import pandas as pd
from pandas.api import types

# A spreadsheet runs a cell that starts with one of these, unless the cell is a plain number.
_FORMULA = r"\s*[=+\-@\t\r]"
_SIGNED_NUMBER = r" *[+-](?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)? *"


def csv_bytes(frame: pd.DataFrame, separator: str = ",") -> bytes:
    """A frame as UTF-8 CSV at full precision, without its index. A missing value is an empty cell.

    >>> csv_bytes(pd.DataFrame({"id": ["007", "=1+1"], "x": [-0.1, None]}))
    b"id,x\\n007,-0.1\\n'=1+1,\\n"
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    def literal(text: str) -> Any:
        return pa.scalar(text, pa.large_string())

    def cells(series: pd.Series[Any]) -> Any:
        if types.is_numeric_dtype(series.dtype) and not types.is_complex_dtype(series.dtype):
            column = pa.array(series, from_pandas=True)
            if pa.types.is_float64(column.type):
                column = _whole_numbers_in_full(column)
            column = column.cast(pa.large_string())
            return (pc.ascii_upper(column) if types.is_bool_dtype(series.dtype) else column).fill_null("")
        column = pa.array(series.astype("str"), pa.large_string(), from_pandas=True).fill_null("")
        if not pc.any(pc.match_substring_regex(column, f'^{_FORMULA}|["\r\n,;\t{separator}]')).as_py():
            return column
        live = pc.and_not(
            pc.match_substring_regex(column, f"^{_FORMULA}"),
            pc.match_substring_regex(column, f"^{_SIGNED_NUMBER}$"),
        )
        column = pc.if_else(live, pc.binary_join_element_wise(literal("'"), column, literal("")), column)
        escaped = pc.replace_substring(column, '"', '""')
        enclosed = pc.binary_join_element_wise(literal('"'), escaped, literal('"'), literal(""))
        return pc.if_else(pc.match_substring_regex(column, f'["\r\n,;\t{separator}]'), enclosed, column)

    header = separator.join(cells(pd.Series([str(name) for name in frame.columns], dtype="str")).to_pylist())
    pieces = [header.encode(), b"\n"]
    if not frame.empty:
        lines = pc.binary_join_element_wise(
            *(cells(column) for _, column in frame.items()), literal(separator)
        )
        if frame.shape[1] == 1:  # An empty line would be skipped on reading.
            lines = pc.if_else(pc.equal(lines, ""), literal("NA"), lines)
        lines = pc.binary_join_element_wise(lines, literal(""), literal("\n"))
        for chunk in getattr(lines, "chunks", [lines]):
            pieces.append(chunk.buffers()[2][: pc.sum(pc.binary_length(chunk)).as_py()])
    return b"".join(pieces)


def _whole_numbers_in_full(column: Any) -> Any:
    """Stata, SAS and Excel keep identifiers as doubles, which must not come out as 1.2345678901e+10."""
    import pyarrow as pa

    try:
        return column.cast(pa.int64())
    except pa.ArrowInvalid:
        return column
