"""What a format hands to a Table."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ccreport.data.labels import ValueLabels
from ccreport.errors import InputError
from ccreport.files import sha256
from ccreport.genetics.headings import Headings

if TYPE_CHECKING:
    from ccreport.arrays import Ints
    from ccreport.genetics.calls import Calls


@dataclass(frozen=True)
class Stored:
    """One column as its file holds it, with what the file declares about it."""

    values: pd.Series[Any]
    labels: Mapping[Any, str] = field(default_factory=dict)
    packed_text: bool = False  # Plain text, held as a category only because that is quicker.
    notes: Sequence[str] = ()

    @property
    def shown(self) -> pd.Series[Any]:
        """For output that has no place for value labels: what the codes mean."""
        if self.packed_text:
            return self.values.astype("str")
        if not self.labels or self.values.dtype.kind not in "fi":
            return self.values
        labels = ValueLabels.of(self.values.to_numpy(dtype=float, na_value=float("nan")), self.labels)
        if labels.make_category:
            return pd.Series(labels.category())
        return pd.Series(labels.numbers()) if labels.renumbered else self.values


@dataclass(frozen=True)
class Convention:
    """What a format itself says of the codes in a column."""

    missing: tuple[str, ...]
    case_and_control: tuple[str, str] | None = None
    if_no_cases: str = ""
    """The refusal where there are controls and gaps alone, as when a file breaks the convention."""


class Source(ABC):
    """A file or frame whose header is known, and whose columns are loaded on demand."""

    typed = True  # False where the format cannot tell the text "1" from the number 1.
    decimal: str | None = "."  # None where only the values can tell.
    conventions: Mapping[str, Convention] = {}  # By column.
    separator, lines_above = ",", 0  # Of text, and of a CSV copy of any other format.
    all_rows = False  # The user declares that no row is a total or a copy of others.
    weight_column: str | None = None  # The column that the file itself declares as its frequency weight.
    attributes: Mapping[Any, object] = {}  # A frame's attrs.
    filesets: Sequence[Calls] = ()  # Genotypes that a score can stream.
    genotyped_rows: Ints | None = None  # Each row's place in those, or -1, where the rows are not theirs.

    def __init__(self, names: Sequence[str], paths: tuple[Path, ...] = ()) -> None:
        self.names = list(names)
        self.paths = paths
        self.notes: list[str] = []
        self.piped_hashes: dict[Path, str] = {}  # A pipe cannot be read again for its SHA-256.
        self._opened = self._stamps()

    def refuse_if_changed(self) -> None:
        """Columns read at different times must come from the same rows."""
        if self._stamps() != self._opened:
            raise InputError(f"{self.paths[0].name!r} has changed since it was opened. Read it again.")

    def hashes(self) -> dict[Path, str]:
        """The SHA-256 of each file, as it was read."""
        self.refuse_if_changed()
        return {path: self.piped_hashes.get(path) or sha256(path) for path in self.paths}

    def _stamps(self) -> list[tuple[int, int]]:
        return [(path.stat().st_size, path.stat().st_mtime_ns) for path in self.paths if path.is_file()]

    @abstractmethod
    def load(self, positions: Sequence[int]) -> list[Stored]:
        """The columns at these positions, each with every row."""

    def verbatim(self) -> pd.DataFrame:
        """Every column, as the file's own program shows it."""
        return shown_frame(self.names, self.load(range(len(self.names))))

    def texts(self, positions: Sequence[int]) -> list[pd.Series[str]]:
        """These columns as they are written, so that 007 is not 7. A missing value is empty."""
        return [_as_text(column.shown) for column in self.load(positions)]

    def origin(self, name: str) -> Source:
        """The file or frame that a column is in, where there are several."""
        return self

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            if name.strip():
                positions.setdefault(name.strip(), []).append(position)
        return positions

    @cached_property
    def headings(self) -> Headings:
        """The other names that columns answer to."""
        return Headings(self.positions)


def _as_text(values: pd.Series[Any]) -> pd.Series[str]:
    text = values.astype("str").fillna("").str.strip().reset_index(drop=True)
    return text.str.removesuffix(".0") if values.dtype.kind == "f" else text


def shown_frame(names: Sequence[str], columns: Sequence[Stored]) -> pd.DataFrame:
    frame = pd.DataFrame({at: column.shown for at, column in enumerate(columns)}, copy=False)
    return frame.set_axis(list(names), axis="columns")


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn a library's failure on a damaged file into an InputError."""
    try:
        yield
    except (InputError, GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except UnicodeError as error:
        raise InputError(
            f"The text in {path.name!r} is not in the expected encoding ({error}). Name its encoding, such "
            "as --encoding cp1252 (encoding='cp1252') for Western European Windows or utf-16 for Excel's "
            "Unicode Text, or save it as UTF-8."
        ) from error
    except MemoryError as error:
        raise InputError(
            f"There is not enough memory to read {path.name!r}. Save only the columns that you need."
        ) from error
    except BaseException as error:  # Parsers raise every kind, and a Rust panic is no Exception.
        reason = str(getattr(error, "strerror", None) or error).replace(str(path), path.name)
        raise InputError(
            f"Cannot read {path.name!r} as {kind}: {reason[:200]!r}. "
            "Check that the file is whole, and that its suffix names its format."
        ) from error
