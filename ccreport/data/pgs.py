"""PGS Catalog scoring files."""

from dataclasses import dataclass
from pathlib import Path

from ccreport.data.alleles import Alleles
from ccreport.files import PathLike


@dataclass(frozen=True)
class Variant:
    """One variant of a score. `weight` is the log odds ratio for each copy of the effect allele."""

    name: str
    effect_allele: str
    other_allele: str | None
    weight: float

    @property
    def alleles(self) -> Alleles:
        return Alleles(self.effect_allele, self.other_allele)


@dataclass(frozen=True)
class ScoringFile:
    """A polygenic score. `name` is its identifier in the Catalog, or else the name of the file."""

    name: str
    variants: tuple[Variant, ...]
    notes: tuple[str, ...]


def is_pgs_scoring_file(path: PathLike) -> bool:
    return Path(path).name.startswith("PGS")


def read_pgs_scoring_file(path: PathLike) -> ScoringFile:
    raise NotImplementedError
