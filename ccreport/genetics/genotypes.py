"""Genotypes become counts of one allele."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ccreport.arrays import Floats, Ints
from ccreport.data.columns import numbers
from ccreport.data.rows import level_counts, level_label
from ccreport.data.table import Table
from ccreport.data.text import is_number, missing_option
from ccreport.errors import InputError, quoted
from ccreport.genetics.alleles import (
    Alleles,
    alleles_in_name,
    is_flipped,
    is_strand_ambiguous,
    refuse_unknown_strand,
    split_plink_name,
)

_NO_CALL = re.compile(r"[0N.?-](?:[ /|:_]?[0N.?-])?|---|N/A|NC|NO ?CALL|UNDETERMINED", re.IGNORECASE)
_PAIR = re.compile(r"([A-Z])([A-Z])|([A-Z]+|[0-9-]) ?[ /|:_] ?([A-Z]+|[0-9-])", re.IGNORECASE)


@dataclass(frozen=True)
class Genotypes:
    """Copies of the counted allele, from 0 to 2, with NaN for a missing call."""

    dosages: dict[str, Floats]
    alleles: dict[str, Alleles]
    notes: list[str]

    def beside(self, frame: pd.DataFrame) -> pd.DataFrame:
        return pd.concat([frame, pd.DataFrame(self.dosages, copy=False)], axis=1) if self.dosages else frame


def code_genotypes(
    table: Table, names: Iterable[str], counted: Mapping[str, Alleles] | None = None
) -> Genotypes:
    """Count one allele at each variant.

    Numbers are taken as they are, and allele pairs count the minor allele (on a tie, the first in the
    alphabet). Where `counted` gives a model's alleles, the data are recoded to count the same, or refused.
    """
    columns = {name: table.locate(name) or name for name in names}
    if not columns:
        return Genotypes({}, {}, [])
    frame = table.select(columns.values())
    dosages, alleles = {}, {}
    recoded, ambiguous, undecided = [], [], []
    strand_confirmed = False
    for name, column in columns.items():
        dosage, found, from_pairs = _dosage(table, frame, column)
        variant, wanted = _wanted(table, name, (counted or {}).get(name))
        if wanted.counted is None:
            if counted and name in counted and found not in (Alleles(), _named(name)):
                raise InputError(
                    f"The model does not say which allele of {name!r} it counts, so column {column!r} "
                    "cannot be matched to it. Give the counts 0, 1 and 2, coded as they were for the model."
                )
        elif not np.isnan(dosage).all():
            if found.counted is None and wanted.other is None and found.other != wanted.counted:
                is_flipped(variant, wanted, Alleles(found.other))  # One allele on each side settles nothing.
            flipped = is_flipped(variant, wanted, found)
            dosage = 2 - dosage if flipped else dosage
            # Allele pairs count no allele of their own, so nothing in them is the other way round.
            counts_other = flipped and not from_pairs
            if counts_other:
                recoded.append(name)
            if is_strand_ambiguous(wanted) or is_strand_ambiguous(found):
                ambiguous.append(name)
                if counts_other:
                    undecided.append(variant)
            elif wanted.other or found.other:
                strand_confirmed = True
        dosages[name], alleles[name] = dosage, _both(wanted, found)
    if undecided and not strand_confirmed:
        refuse_unknown_strand(undecided)
    remarks = {
        "The data count the other allele of {}, and were recoded to count the model's.": recoded,
        "The alleles of {} are A/T or C/G, which read alike on both strands. "
        "The data were taken to be on the model's strand.": ambiguous,
    }
    return Genotypes(
        dosages, alleles, [text.format(quoted(which)) for text, which in remarks.items() if which]
    )


def _wanted(table: Table, name: str, saved: Alleles | None) -> tuple[str, Alleles]:
    """The variant, and the allele to count: the model's, or else the one in a name that no column has."""
    variant, named = split_plink_name(name) or (name, Alleles())
    if saved and saved.counted:
        return variant if named.counted == saved.counted else name, saved
    return table.source.headings.asked(name) or (name, Alleles())


def _named(name: str) -> Alleles:
    return alleles_in_name(name) or Alleles()


def _both(wanted: Alleles, found: Alleles) -> Alleles:
    if wanted.counted is None:
        return found
    others = [allele for allele in (wanted.other, found.other, found.counted) if allele != wanted.counted]
    return Alleles(wanted.counted, next(filter(None, others), None))


def _dosage(table: Table, frame: pd.DataFrame, name: str) -> tuple[Floats, Alleles, bool]:
    series = frame[name]
    values = table.codes(name)
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = list(series.cat.categories)
        pairs = all(_PAIR.fullmatch(level) or _NO_CALL.fullmatch(level) for level in levels)
        if pairs or (values is None and not any(is_number(level) and level != "00" for level in levels)):
            return *_from_pairs(name, levels, np.asarray(series.cat.codes, dtype=np.intp)), True
    if values is None:
        values = numbers(frame, name)
    if (outside := np.flatnonzero((values < 0) | (values > 2))).size:
        shown = level_label(values[outside[0]])
        raise InputError(
            f"Column {name!r} must hold allele counts from 0 to 2, but {outside.size:,} of {values.size:,} "
            f"rows do not (first: row {outside[0] + 1:,}, value {shown}). Correct it or, if it means "
            f"missing, {missing_option(name, shown)}."
        )
    return values, table.source.headings.alleles(name) or _named(name), False


def _from_pairs(name: str, levels: list[str], positions: Ints) -> tuple[Floats, Alleles]:
    mendelian = len({level.casefold() for level in levels}) < len(levels)
    people = level_counts(positions, len(levels)).tolist()
    calls: list[list[str]] = []
    copies: Counter[str] = Counter()
    for at, level in enumerate(levels):
        match = None if _NO_CALL.fullmatch(level) else _PAIR.fullmatch(level if mendelian else level.upper())
        calls.append([allele for allele in match.groups() if allele] if match else [])
        if not match and not _NO_CALL.fullmatch(level):
            raise InputError(
                f"Column {name!r} must hold genotypes such as 0, 1, 2 or 'AG', but row "
                f"{np.argmax(positions == at) + 1:,} holds {level!r}. Correct it or, if it means missing, "
                f"{missing_option(name, level)}."
            )
        for allele in calls[-1]:
            copies[allele] += people[at]
    if len(copies) > 2:
        raise InputError(
            f"Column {name!r} has the alleles {quoted(sorted(copies))}, but a variant must have two. "
            "Split it into one column of counts for each allele, or name odd calls in --missing (missing=)."
        )
    # Where everyone has the same allele, the minor allele is the one that nobody has.
    minor, major = [None, None, *sorted(copies, key=lambda allele: (copies[allele], allele))][-2:]
    counts = [sum(allele == minor for allele in call) if call else np.nan for call in calls]
    return np.array([*counts, np.nan])[positions], Alleles(minor, major)
