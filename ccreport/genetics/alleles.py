"""Which allele a dosage counts, and whether two files count the same one."""

import re
from collections.abc import Iterable
from typing import NoReturn

import msgspec

from ccreport.errors import InputError, quoted

_COMPLEMENT = {"A": "T", "T": "A", "C": "G", "G": "C"}
_PLINK_NAME = re.compile(r"(.+)_([ACGT]+|[A-Z0-4*.-]|<[^<>]+>)(?:\(/([^()]+)\))?")
_VARIANT = re.compile(r"rs\d|snp|\w+:\d|chr\w+[_.]\d|(?:kgp|exm|affx?|ax|gsa)-?\w*\d", re.IGNORECASE)


class Alleles(msgspec.Struct, frozen=True):
    """The allele that a dosage counts, and the variant's other allele. None where it is not known."""

    counted: str | None = None
    other: str | None = None


def known_allele(text: str | None) -> str | None:
    """PLINK writes 0 or a full stop for an allele that it never saw."""
    return None if text in (None, "", "0", ".") else text


def split_plink_name(name: str) -> tuple[str, Alleles] | None:
    """The variant and alleles in a column name of PLINK's .raw format.

    >>> split_plink_name("rs12_A(/G)")
    ('rs12', Alleles(counted='A', other='G'))
    """
    match = _PLINK_NAME.fullmatch(name)
    return (match[1], Alleles(known_allele(match[2]), known_allele(match[3]))) if match else None


def alleles_in_name(name: str) -> Alleles | None:
    """The alleles in a name such as rs12_A, outside a PLINK file. A name such as vitamin_A has none."""
    parts = split_plink_name(name)
    if parts and _VARIANT.match(parts[0]) and re.fullmatch("[ACGT]+|[BDI]", parts[1].counted or ""):
        return parts[1]
    return None


def is_strand_ambiguous(alleles: Alleles) -> bool:
    """A/T and C/G variants read the same on both strands."""
    return alleles.other is not None and _COMPLEMENT.get(alleles.counted or "") == alleles.other


def is_flipped(variant: str, wanted: Alleles, found: Alleles) -> bool:
    """Whether the data count the model's other allele. Refuses unless the answer is certain."""
    both = {wanted.counted, wanted.other, found.counted, found.other} - {None}
    if len(both) > 2:
        opposite = {_COMPLEMENT.get(allele) for allele in (found.counted, found.other) if allele}
        own = {wanted.counted, wanted.other} - {None}
        one_holds_other = opposite <= own or own <= opposite
        strand = " They look like the opposite strand." if one_holds_other else ""
        raise InputError(
            f"Variant {variant!r} has alleles {_pair(wanted)} in the model but {_pair(found)} in the data."
            f"{strand} Align the data to the model's strand and alleles (plink --flip)."
        )
    if found == Alleles():
        raise InputError(
            f"The model counts allele {wanted.counted} of {variant!r}, but the data do not say which allele "
            f"they count. Name it in the column's heading, as in {f'{variant}_{wanted.counted}'!r}, or give "
            "allele pairs such as 'AG'."
        )
    if found.counted is None:
        return found.other == wanted.counted
    if found.counted == wanted.counted:
        return False
    if wanted.other == found.counted or found.other == wanted.counted:
        return True
    raise InputError(
        f"Variant {variant!r} has counted allele {wanted.counted} against {found.counted}: the model counts "
        f"{wanted.counted} and the data count {found.counted}. Neither names both alleles, so this may be "
        "the other allele, the other strand or another variant. Export the data with both alleles "
        "(plink --recode A include-alt) or with the model's allele (--recode-allele), or use the .bed file."
    )


def refuse_unknown_strand(variants: Iterable[str]) -> NoReturn:
    raise InputError(
        f"The data count another allele than the model at {quoted(variants)}. The alleles are A/T or C/G, so "
        "this may be the other allele or the other strand, and no other variant shows which. Check the "
        "strand, then export the data with the model's counted allele (plink --recode A --recode-allele)."
    )


def _pair(alleles: Alleles) -> str:
    return "/".join(filter(None, [alleles.counted, alleles.other]))
