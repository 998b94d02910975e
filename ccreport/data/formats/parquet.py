"""Parquet files."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet

from ccreport.data.formats.frames import from_arrow
from ccreport.data.limits import refuse_oversize
from ccreport.data.source import Source, Stored, reading


class Parquet(Source):
    def __init__(self, path: Path) -> None:
        with reading(path, "Parquet"), pyarrow.parquet.ParquetFile(path) as file:
            # pandas stores a nameless index under a made-up name.
            names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            self._text = {
                field.name for field in file.schema_arrow if field.type in ("string", "large_string")
            }
            self._rows = file.metadata.num_rows
        super().__init__(names, (path,))

    def load(self, positions: Sequence[int]) -> list[Stored]:
        (path,) = self.paths
        refuse_oversize(8 * self._rows * len(positions), repr(path.name))
        names = [self.names[position] for position in positions]
        text = [name for name in names if name in self._text]
        with (
            reading(path, "Parquet"),
            pyarrow.parquet.ParquetFile(path, memory_map=True, read_dictionary=text) as file,
        ):
            table = file.read(names)
            table.validate(full=True)
            return [Stored(from_arrow(table[name]), packed_text=name in text) for name in names]
