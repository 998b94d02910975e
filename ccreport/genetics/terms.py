"""The variants among a model's terms, as its file keeps them."""

from collections.abc import Mapping
from numbers import Real

from msgspec import Struct

from ccreport.errors import InputError, quoted
from ccreport.genetics.alleles import Alleles


class Genotype(Struct, frozen=True, forbid_unknown_fields=True):
    alleles: Alleles
    frequency: float | None = None
    """Of the counted allele among controls. Without it, a missing call means no risk."""


def counted_alleles(genotypes: Mapping[str, Genotype]) -> list[str]:
    alleles = [f"{name} {each.alleles.counted}" for name, each in genotypes.items() if each.alleles.counted]
    return [f"Counted alleles: {', '.join(alleles)}."] if alleles else []


def given_copies(genotypes: Mapping[str, Genotype], profile: Mapping[str, object]) -> dict[str, float]:
    """In a profile, a number for a genotype is copies of the allele that the model counts."""
    copies = {
        name: float(value) for name, value in profile.items() if name in genotypes and isinstance(value, Real)
    }
    if bad := [name for name, value in copies.items() if not 0 <= value <= 2]:
        raise InputError(f"A genotype has from 0 to 2 copies of its allele, which {quoted(bad)} does not.")
    return copies
