"""A quicker way through a large, regular text file when most of its columns are wanted."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ccreport.data.text import ALWAYS_MISSING

SMALLEST_BYTES = 2**24


def count_byte(content: Any, character: str) -> int:
    data, step = np.frombuffer(content, dtype=np.uint8), 2**17  # Steps that stay in the cache.
    return sum(
        int(np.count_nonzero(data[at : at + step] == ord(character))) for at in range(0, len(data), step)
    )


def read_regular(path: Path, body: Any, width: int, separator: str, decimal: str) -> pd.DataFrame | None:
    """Every column below a header on line 1, or None unless the strict reader would give the same.

    pandas converts numbers faster than Arrow, but it pads short rows and keeps empty ones.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            frame = pd.read_csv(
                path.resolve(),
                sep=separator,
                decimal=decimal,
                keep_default_na=False,
                na_values=list(ALWAYS_MISSING),
            )
    except ValueError:
        return None
    plain = all(str(dtype) in ("int64", "float64", "str", "bool") for dtype in frame.dtypes)
    if not plain or frame.shape[1] != width or not isinstance(frame.index, pd.RangeIndex):
        return None
    if count_byte(body, separator) != len(frame) * (width - 1):
        return None
    filled = np.zeros(len(frame), dtype=bool)
    for _, column in frame.items():
        if column.dtype != "str":
            filled |= column.notna().to_numpy()
            if filled.all():
                return frame
    return None
