"""Two files of the same people, side by side."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ccreport.arrays import Ints
from ccreport.data.source import Source, Stored
from ccreport.errors import InputError, quoted
from ccreport.formatting import counted


class Join(Source):
    """Everyone in either file, those of the first in its order. A person lacks the columns of a file that
    lacks them, so that an analysis counts them among those that it leaves out."""

    def __init__(self, first: Source, second: Source, on: Sequence[str]) -> None:
        self.sides, self.on = (first, second), list(on)
        labels = [
            repr(side.paths[0].name) if side.paths else label
            for side, label in zip(self.sides, ("the data", "the joined data"), strict=True)
        ]
        self.keys = [
            [_position(side, name, label) for name in on]
            for side, label in zip(self.sides, labels, strict=True)
        ]
        left, right = map(_identifiers, self.sides, self.keys, labels)
        partners = right.get_indexer(left)
        alone = np.setdiff1d(np.arange(len(right)), partners)
        if len(alone) == len(right):
            raise InputError(
                f"No {quoted(on)} is in both {labels[0]}, which starts with {left[0]!r}, and {labels[1]}, "
                f"which starts with {right[0]!r}. Identifiers are compared as text: write them alike."
            )
        self._rows = np.append(np.arange(len(left)), np.full(len(alone), -1)), np.append(partners, alone)
        self._identifiers = left.append(right[alone]).to_frame(index=False)
        # PLINK's files all begin with FID, so it is no clash.
        hidden = [*self.keys[1], *(second.positions.get("FID", []) if "FID" in first.positions else [])]
        self._homes = [(0, at) for at in range(len(first.names))]
        self._homes += [(1, at) for at in range(len(second.names)) if at not in hidden]
        super().__init__([self.sides[side].names[at] for side, at in self._homes], first.paths + second.paths)
        self.conventions = {**second.conventions, **first.conventions}
        self.decimal, self.separator, self.lines_above = first.decimal, first.separator, first.lines_above
        self.weight_column = first.weight_column or second.weight_column
        self.all_rows = first.all_rows and second.all_rows
        genotyped = int(not first.filesets and bool(second.filesets))
        self.filesets = self.sides[genotyped].filesets
        self.genotyped_rows = self._rows[genotyped] if self.filesets else None
        self.headings = first.headings.beside(second.headings, self.positions)
        self.notes = [*first.notes, *second.notes]
        if only := [
            f"{size:,} only in {label}"
            for size, label in zip((int((partners < 0).sum()), len(alone)), labels, strict=True)
            if size
        ]:
            self.notes.append(
                f"Joined by {quoted(on)}: {counted(len(right) - len(alone), 'person', 'people')} in both "
                f"files, {' and '.join(only)}. Those in one file have missing values in the other's columns."
            )

    def origin(self, name: str) -> Source:
        return self.sides[self._homes[self.positions[name][0]][0] if name in self.positions else 0]

    def hashes(self) -> dict[Path, str]:
        return self.sides[0].hashes() | self.sides[1].hashes()

    def load(self, positions: Sequence[int]) -> list[Stored]:
        found = {
            at: Stored(self._identifiers.iloc[:, self.keys[0].index(at)])
            for at in positions
            if at in self.keys[0]
        }
        for side, (source, rows) in enumerate(zip(self.sides, self._rows, strict=True)):
            own = [at for at in positions if at not in found and self._homes[at][0] == side]
            for at, column in zip(
                own, source.load([self._homes[at][1] for at in own]) if own else [], strict=True
            ):
                found[at] = replace(column, values=_taken(column.values, rows))
        return [found[at] for at in positions]

    def verbatim(self) -> pd.DataFrame:
        first, second = (
            side.verbatim().reset_index(drop=True).reindex(rows).reset_index(drop=True)
            for side, rows in zip(self.sides, self._rows, strict=True)
        )
        for key, at in enumerate(self.keys[0]):
            first.isetitem(at, self._identifiers.iloc[:, key].array)
        shown = [at for side, at in self._homes if side and at < second.shape[1]]
        return pd.concat([first, second.iloc[:, shown]], axis=1)


def _position(source: Source, name: str, label: str) -> int:
    """PLINK 2 puts # before the first column's name."""
    found = source.positions.get(name) or source.positions.get(f"#{name}") or []
    if len(found) != 1:
        raise InputError(
            f"To be joined, {label} needs one column {name!r}, and its columns are {quoted(source.names)}. "
            "Name the identifier with --on (on=)."
        )
    return found[0]


def _identifiers(source: Source, positions: list[int], label: str) -> "pd.Index[Any]":
    texts = source.texts(positions)
    if texts[0].empty:
        raise InputError(f"There are no rows in {label}. Check the file, or the filter that made it.")
    if (blank := np.any([text == "" for text in texts], axis=0)).any():
        raise InputError(
            f"Row {blank.argmax() + 1:,} of {label} has no identifier. Give it one, or remove it."
        )
    index = pd.MultiIndex.from_arrays(texts) if len(texts) > 1 else pd.Index(texts[0])
    if (repeated := index.duplicated()).any():
        raise InputError(
            f"Row {repeated.argmax() + 1:,} of {label} is a duplicate of the identifier "
            f"{index[int(repeated.argmax())]!r} ({counted(int(repeated.sum()), 'such row')}). Keep one "
            f"row for "
            "each person, or name all the columns that identify one, as in --on FID,IID (on=)."
        )
    return index


def _taken(values: "pd.Series[Any]", rows: Ints) -> "pd.Series[Any]":
    """Missing where the row is -1."""
    if values.dtype == bool and (rows < 0).any():
        values = values.astype("boolean")
    return values.reset_index(drop=True).reindex(rows).reset_index(drop=True)
