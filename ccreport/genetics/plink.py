"""PLINK's .raw text, and its .bed with the .bim and .fam beside it."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ccreport.data.formats.delimited import Delimited
from ccreport.data.limits import refuse_oversize
from ccreport.data.source import Convention, Source, Stored, reading
from ccreport.errors import InputError
from ccreport.genetics.alleles import Alleles, known_allele, split_plink_name
from ccreport.genetics.headings import Headings

_PERSON = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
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


class Bed(Source):
    """Each variant is a column under its own name, and counts the first allele of the .bim."""

    typed = False
    conventions = _CONVENTIONS

    def __init__(self, path: Path) -> None:
        bim, fam = path.with_suffix(".bim"), path.with_suffix(".fam")
        self._people, variants = _six_columns(fam), _six_columns(bim)
        if path.stat().st_size != 3 + len(variants) * ((len(self._people) + 3) // 4):
            raise InputError(
                f"The size of {path.name!r} does not fit the {len(self._people):,} people in {fam.name!r} "
                f"and the {len(variants):,} variants in {bim.name!r}. Use files that were written together."
            )
        names = variants[1].where(variants[1] != ".", variants[0] + ":" + variants[3])
        self._alleles = list(zip(variants[4].tolist(), variants[5].tolist(), strict=True))
        super().__init__([*_PERSON, *names.tolist()], (path, bim, fam))
        # A .bim names the variant alone, even if the name ends in an allele, as chr1_400_G_T does.
        self.headings = Headings(self.positions, self._alleles_at, bare=True)

    def load(self, positions: Sequence[int]) -> list[Stored]:
        from bed_reader import open_bed

        path, people = self.paths[0], len(self._people)
        variants = [position - len(_PERSON) for position in positions if position >= len(_PERSON)]
        refuse_oversize(8 * people * len(variants), repr(path.name))
        with reading(path, _KIND), open_bed(path, people, len(self._alleles), count_A1=True) as bed:
            counts = iter(bed.read((slice(None), variants), dtype="float64", order="F").T)
        return [
            Stored(self._people[position] if position < len(_PERSON) else pd.Series(next(counts), copy=False))
            for position in positions
        ]

    def verbatim(self) -> pd.DataFrame:
        """The people alone: a genome is no part of a table of risks."""
        return self._people.set_axis(_PERSON, axis="columns")

    def _alleles_at(self, position: int) -> Alleles | None:
        if position < len(_PERSON):
            return None
        return Alleles(*(known_allele(allele.upper()) for allele in self._alleles[position - len(_PERSON)]))


def _six_columns(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise InputError(
            f"There is no {path.name!r} beside the .bed file. PLINK data need .bed, .bim and .fam."
        )
    with reading(path, _KIND):
        frame = pd.read_csv(path, sep=r"\s+", header=None, dtype="str", na_filter=False, encoding="utf-8-sig")
    if frame.shape[1] != 6 or (frame[5] == "").any():
        raise InputError(
            f"Each line of {path.name!r} must have six fields. Write it again with plink --make-bed."
        )
    return frame
