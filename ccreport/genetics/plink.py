"""PLINK's .raw text, and its .bed and .pgen files, as tables."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ccreport.data.formats.delimited import Delimited
from ccreport.data.limits import MAX_COLUMNS, refuse_oversize
from ccreport.data.source import Convention, Source, Stored, reading
from ccreport.errors import InputError
from ccreport.genetics.alleles import Alleles, split_plink_name
from ccreport.genetics.filesets import BedFileset, Fileset, files_named, open_filesets
from ccreport.genetics.headings import Headings

_KIND = "a PLINK 1 binary file"
_CONVENTIONS = {
    "SEX": Convention(missing=("0",)),
    "PHENOTYPE": Convention(
        missing=("0", "-9"),
        case_and_control=("2", "1"),
        if_no_cases="PHENOTYPE holds no 2. In a PLINK file 2 is a case, 1 is a control, and 0 and -9 are "
        "missing. If it is coded 0 and 1, export it again with plink --1.",
    ),
}


class Raw(Delimited):
    conventions = _CONVENTIONS

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        super().__init__(path, encoding, ".")
        if not {"IID", "#IID"} & set(self.names):
            raise InputError(
                f"{path.name!r} has no IID column, so it is not from plink --recode A. "
                "If it is other delimited text, rename it to end in .txt."
            )
        self.headings = Headings(self.positions, self._alleles_at)

    def _alleles_at(self, position: int) -> Alleles | None:
        parts = split_plink_name(self.names[position])
        return parts[1] if parts else None


def binary_source(path: Path) -> Source:
    """`path` may be a pattern. The variants of one .bed file are columns, unless they are too many."""
    filesets = open_filesets(files_named([path]))
    first = filesets[0]
    if (
        len(filesets) > 1
        or not isinstance(first, BedFileset)
        or first.length + first.people.shape[1] > MAX_COLUMNS
    ):
        return People(filesets)
    return Bed(first)


class People(Source):
    """The people of PLINK filesets, whose genotypes only a score reads."""

    typed = False
    conventions = _CONVENTIONS

    def __init__(self, filesets: Sequence[Fileset], variants: Sequence[str] = ()) -> None:
        self.filesets, self._people = filesets, filesets[0].people
        paths = tuple(path for fileset in filesets for path in fileset.paths)
        super().__init__([*self._people.columns, *variants], paths)

    def load(self, positions: Sequence[int]) -> list[Stored]:
        return [Stored(self._people.iloc[:, position]) for position in positions]

    def verbatim(self) -> pd.DataFrame:
        """The people alone: a genome is no part of a table of risks."""
        return self._people.copy(deep=False)


class Bed(People):
    """Each variant is a column under its own name, and counts the first allele of the .bim."""

    def __init__(self, fileset: BedFileset) -> None:
        variants = pd.concat(fileset.variants(), ignore_index=True)
        places = variants["chromosome"] + ":" + variants["position"].astype("str")
        super().__init__([fileset], variants["id"].mask(variants["id"] == "", places).tolist())
        self._first, self._alleles = (
            self._people.shape[1],
            (variants["counted"].array, variants["other"].array),
        )
        # A .bim names the variant alone, even if the name ends in an allele, as chr1_400_G_T does.
        self.headings = Headings(self.positions, self._alleles_at, bare=True)

    def load(self, positions: Sequence[int]) -> list[Stored]:
        from bed_reader import open_bed

        path, people = self.paths[0], len(self._people)
        variants = [position - self._first for position in positions if position >= self._first]
        refuse_oversize(8 * people * len(variants), repr(path.name))
        with (
            reading(path, _KIND),
            open_bed(path, people, len(self.names) - self._first, count_A1=True) as bed,
        ):
            counts = iter(bed.read((slice(None), variants), dtype="float64", order="F").T)
        return [
            Stored(self._people.iloc[:, at] if at < self._first else pd.Series(next(counts), copy=False))
            for at in positions
        ]

    def _alleles_at(self, position: int) -> Alleles | None:
        if position < self._first:
            return None
        return Alleles(*(alleles[position - self._first] or None for alleles in self._alleles))
