"""Which score a column holds, and how its variants matched. It travels with the column, to the report."""

import re
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ccreport.data.source import Source
from ccreport.errors import InputError
from ccreport.files import check_writable, read_stored

COLUMN = "score"
RECORD_FORMAT = 1


class ScoreRecord(Struct, frozen=True, kw_only=True):
    format: int = RECORD_FORMAT
    kind: Literal["ccreport score"] = "ccreport score"
    name: str
    trait: str | None
    build: str | None
    matched: int
    flipped: int
    """Matched on the opposite strand."""
    ambiguous: int
    """A/T or C/G."""
    absent: int
    used: int
    notes: list[str]
    sha256: str | None = None
    """Of the file of scores that this describes."""

    @property
    def variants(self) -> int:
        return self.matched + self.flipped + self.ambiguous + self.absent

    def __str__(self) -> str:
        return (
            f"Polygenic score {self.name}, {f'for {self.trait}' if self.trait else 'trait not stated'}, "
            f"{f'on build {self.build}' if self.build else 'build not stated'}, from {self.used:,} of its "
            f"{self.variants:,} variants"
        )


def companions(scores: Path) -> tuple[Path, Path]:
    """The files of the record and of the variants, beside a file of scores."""
    return scores.with_suffix(".score.json"), scores.with_suffix(".variants.csv")


def record_file(source: Source) -> Path | None:
    """The file that describes the column `score`, if one lies beside that column's."""
    paths = source.origin(COLUMN).paths if COLUMN in source.positions else ()
    return file if paths and (file := companions(paths[0])[0]).is_file() else None


def record_of(source: Source) -> ScoreRecord | None:
    """That of the column `score`, if ccreport computed it."""
    if COLUMN not in source.positions:
        return None
    origin = source.origin(COLUMN)
    if isinstance(held := origin.attributes.get(COLUMN), ScoreRecord):
        return held
    if (file := record_file(source)) is None:
        return None
    record = read_stored(file, ScoreRecord, "record of a score", RECORD_FORMAT)
    if record.sha256 != origin.hashes()[origin.paths[0]]:
        raise InputError(
            f"{origin.paths[0].name!r} has changed since {file.name!r} was written, which names its score. "
            f"Compute the scores again, or delete {file.name!r} to go on without that name."
        )
    return record


def refuse_other_scores(path: Path) -> None:
    """Let scores replace only scores. A study's own file may well have a column of that name."""
    if check_writable(path):
        with path.open("rb") as file:
            header = file.readline(100).strip()
        if header and not re.fullmatch(rb"(FID[,\t])?IID[,\t]score", header):
            raise InputError(
                f"{str(path)!r} exists, and is not a file of scores that ccreport wrote. Choose another "
                f"name, "
                "or delete that file first if you no longer need it."
            )
