"""R data frames in rds and RData files. The file is parsed as data: R never runs."""

import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rdata.parser import DEFAULT_ALTREP_MAP, CharFlags, RData, RObject, RObjectType, parse_data

from ccreport.data.formats.packed import unpack
from ccreport.data.limits import refuse_oversize
from ccreport.data.source import Source, Stored, reading, shown_frame
from ccreport.errors import InputError, did_you_mean, quoted

_KIND = "an R data file"
_NO_INTEGER64 = np.iinfo(np.int64).min
# R marks namespaces, packages and byte code with the types from 238 up.
_BEYOND_DATA = re.compile(r"2(3[89]|4\d|5[0-5]) is not a valid RObjectType|Type .* not implemented")


class RFrame(Source):
    def __init__(self, path: Path, sheet: str | int | None = None, encoding: str | None = None) -> None:
        label = repr(path.name)
        with reading(path, _KIND), warnings.catch_warnings(action="ignore"):
            parsed = _parse(bytes(unpack(path) or path.read_bytes()), label)
            self._encoding = encoding or parsed.extra.encoding or "utf-8"
            frame = self._choose(parsed.object, sheet, label)
            attributes = self._attributes(frame)
            names = [name or "" for name in self._values(attributes["names"])]
            self._columns: list[RObject] = list(frame.value)
            # Automatic row names are stored as NA and the count.
            row_names = self._values(attributes["row.names"])
            automatic = np.ma.is_masked(row_names)
            self._rows = abs(int(row_names[1])) if automatic else len(row_names)
            self._row_names = row_names if isinstance(row_names, list) else None
        super().__init__(names, (path,))

    def load(self, positions: Sequence[int]) -> list[Stored]:
        with reading(self.paths[0], _KIND):
            return [self._stored(self.names[at], self._columns[at]) for at in positions]

    def verbatim(self) -> pd.DataFrame:
        with reading(self.paths[0], _KIND):
            plain = [at for at, column in enumerate(self._columns) if self._is_plain(column)]
        self.notes += [
            f"Column {self.names[at]!r} is a list or a matrix, and is not copied."
            for at in sorted(set(range(len(self.names))) - set(plain))
        ]
        frame = shown_frame([self.names[at] for at in plain], self.load(plain))
        if self._row_names:  # They are often the only identifier.
            frame.insert(0, "row.names", self._row_names, allow_duplicates=True)
        return frame

    def _choose(self, top: RObject, sheet: str | int | None, label: str) -> RObject:
        objects = dict(self._pairs(top)) if top.info.type is RObjectType.LIST else {"": top}
        frames = {name: found for name, found in objects.items() if "data.frame" in self._classes(found)}
        if not frames:
            raise InputError(
                f"{label} holds no data frame. In R, save one with saveRDS(as.data.frame(x), file)."
            )
        if sheet is None and len(frames) == 1:
            return next(iter(frames.values()))
        if isinstance(sheet, str) and sheet in frames:
            return frames[sheet]
        raise InputError(
            f"{label} holds the data frames {quoted(frames)}. Name one with --sheet (sheet=)."
            f"{did_you_mean(str(sheet or ''), frames)}"
        )

    def _is_plain(self, column: RObject) -> bool:
        atomic = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.STR)
        return column.info.type in atomic and len(column.value) == self._rows

    def _stored(self, name: str, column: RObject) -> Stored:
        attributes, classes = self._attributes(column), self._classes(column)
        if not self._is_plain(column):
            raise InputError(f"Column {name!r} is a list or a matrix. In R, turn it into plain columns.")
        values = self._values(column)
        series: pd.Series[Any]
        if isinstance(values, list):
            series = pd.Series(values, dtype="str")
        elif "factor" in classes:
            # addNA() makes NA a level of its own, which a model keeps.
            levels = ["NA" if level is None else level for level in self._values(attributes["levels"])]
            series = pd.Series(pd.Categorical.from_codes(np.ma.filled(values, 0) - 1, pd.Index(levels)))
        elif "integer64" in classes:
            whole = np.ma.getdata(values).view(np.int64)
            series = pd.Series(pd.arrays.IntegerArray(whole, whole == _NO_INTEGER64))
        elif column.info.type is RObjectType.LGL:
            series = pd.Series(pd.arrays.BooleanArray(np.ma.getdata(values), np.ma.getmaskarray(values)))
        else:
            with np.errstate(invalid="ignore"):  # R's NA is a signalling NaN.
                series = pd.Series(np.ma.filled(values.astype(np.float64), np.nan) * 1.0)
            if {"Date", "POSIXct"} & set(classes):
                # min() of no dates is Inf, which R prints as NA.
                series = pd.to_datetime(series, unit="D" if "Date" in classes else "s", errors="coerce")
        # The remaining attributes are haven's, from a Stata, SPSS or SAS original.
        if "na_values" in attributes:
            series = series.mask(series.isin(list(self._values(attributes["na_values"]))))
        if "na_range" in attributes:
            series = series.mask(series.between(*self._values(attributes["na_range"])))
        labels = {}
        if "haven_labelled" in classes and "labels" in attributes and not isinstance(values, list):
            names = self._values(self._attributes(attributes["labels"])["names"])
            codes = self._values(attributes["labels"]).tolist()
            labels = {code: label or "" for code, label in zip(codes, names, strict=True) if pd.notna(code)}
        return Stored(series, labels)

    def _values(self, vector: RObject) -> Any:
        return list(map(self._text, vector.value)) if vector.info.type is RObjectType.STR else vector.value

    def _text(self, string: RObject) -> str | None:
        if string.value is None:
            return None
        marks = {CharFlags.UTF8: "utf-8", CharFlags.LATIN1: "latin-1", CharFlags.ASCII: "ascii"}
        encoding = next((name for mark, name in marks.items() if string.info.gp & mark), self._encoding)
        return str(string.value, encoding)

    def _pairs(self, node: RObject | None) -> Iterator[tuple[str, RObject]]:
        while node is not None and node.info.type is RObjectType.LIST:
            if node.tag is not None:
                symbol = node.tag.referenced_object or node.tag
                yield self._text(symbol.value) or "", node.value[0]
            node = node.value[1]

    def _attributes(self, found: RObject) -> dict[str, RObject]:
        return dict(self._pairs(found.attributes))

    def _classes(self, found: RObject) -> list[str]:
        classes = self._attributes(found).get("class")
        return list(self._values(classes)) if classes else []


def _parse(content: bytes, label: str) -> RData:
    def sequence_within_limit(kind: bytes) -> Any:
        def expand(state: RObject) -> Any:  # R stores 1:n in a few bytes, whatever n is.
            refuse_oversize(8 * int(state.value[0]), label)
            return DEFAULT_ALTREP_MAP[kind](state)

        return expand

    sequences = {kind: sequence_within_limit(kind) for kind in (b"compact_intseq", b"compact_realseq")}
    try:
        return parse_data(content, altrep_constructor_dict={**DEFAULT_ALTREP_MAP, **sequences})
    except KeyError as error:
        if not isinstance(kind := error.args[0], bytes):
            raise
        raise InputError(
            f"{label} has columns in a package's own form ({kind.decode('latin-1')[:60]!r}), which only R "
            "with that package can read. There, save the frame as plain columns with "
            'saveRDS(frame, "data.rds", version = 2).'
        ) from error
    except (ValueError, NotImplementedError) as error:
        if not _BEYOND_DATA.fullmatch(str(error)):
            raise
        raise InputError(
            f"{label} holds more than data, such as a fitted model or a function, which only R can read. "
            'In R, save the data frame alone with saveRDS(frame, "data.rds").'
        ) from error
