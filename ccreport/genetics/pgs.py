"""PGS Catalog scoring files, in format 1 or 2, harmonised or not."""

import csv
import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from ccreport.data.formats.packed import open_packed, unpack
from ccreport.data.source import reading
from ccreport.data.text import is_number
from ccreport.errors import InputError, quoted
from ccreport.files import PathLike
from ccreport.formula import quote
from ccreport.formula.layout import INTERCEPT
from ccreport.genetics.alleles import Alleles
from ccreport.genetics.terms import Genotype
from ccreport.models.model_file import ModelFile
from ccreport.models.published import of_coefficients

_KIND = "a PGS Catalog scoring file"
_FLAGS = {
    "is_haplotype": "a haplotype",
    "is_diplotype": "a diplotype",
    "is_interaction": "an interaction",
    "is_dominant": "a dominant effect",
    "is_recessive": "a recessive effect",
}
_FIELDS = {f"dosage_{copies}_weight": "a weight for each genotype" for copies in range(3)} | {
    "inclusion_criteria": "a condition on whom it applies to"
}
_LOG_ODDS = r"(log|ln)_?(or|oddsratio|odds)"
_UNCONFIRMED = r"|nr|beta|(log|ln)_?(hr|hazardratio|rr|relativerisk)"


@dataclass(frozen=True)
class Variant:
    """One variant of a score. `weight` is the log odds ratio for each copy of the effect allele."""

    name: str
    alleles: Alleles
    weight: float


@dataclass(frozen=True)
class ScoringFile:
    """A polygenic score. `name` is its identifier in the Catalog, or else the name of the file."""

    name: str
    variants: tuple[Variant, ...]
    notes: tuple[str, ...]


def is_pgs_scoring_file(path: PathLike) -> bool:
    """Whether the file starts like a scoring file. One that cannot be read does not."""
    file = Path(path)
    try:
        with reading(file, _KIND):
            if not file.is_file():
                return False
            with file.open("rb") as raw, open_packed(raw) or raw as stream:
                lines = stream.read(2**16).decode("utf-8-sig", "replace").splitlines()
    except InputError:
        return False
    header = next((line for line in lines if line.strip() and not line.startswith("#")), "")
    return "effect_allele" in header.split("\t") or "".join(lines[:1]).startswith("###PGS CATALOG")


def read_pgs_scoring_file(path: PathLike) -> ScoringFile:
    """Read a score that adds up log odds ratios for each allele. Any other kind is refused by name."""
    file = Path(path)
    label = repr(file.name)
    with reading(file, _KIND):
        lines = (unpack(file) or file.read_bytes()).decode("utf-8-sig").splitlines()
        comments = (line.lstrip("#").partition("=") for line in lines if line.startswith("#"))
        about = {key.strip().lower(): value.strip() for key, _, value in comments}
        body = (line for line in lines if line.strip() and not line.startswith("#"))
        table = [[cell.strip() for cell in row] for row in csv.reader(body, delimiter="\t")]
    if len(table) < 2:
        raise InputError(f"{label} lists no variants. Download the scoring file again.")
    header, *rows = table
    if "effect_allele" not in header:
        raise InputError(
            f"{label} needs column names such as effect_allele, with tabs between them, on its first line "
            f"without a #. That line starts {header[0][:40]!r}. Use the file as the PGS Catalog gives it."
        )
    variants = []
    kinds = {about.get("weight_type", "")}
    for number, row in enumerate(rows, 1):
        cells = {key: cell for key, cell in zip(header, row, strict=False) if cell not in ("", "NA", ".")}
        variants.append(_variant(cells, f"Row {number:,} of {label}"))
        kinds.add(cells.get("weight_type", ""))
    if repeated := [name for name, count in Counter(v.name for v in variants).items() if count > 1]:
        raise InputError(f"{label} lists {quoted(repeated)} more than once. Keep one row for each variant.")
    if (declared := about.get("variants_number", str(len(variants)))) != str(len(variants)):
        raise InputError(
            f"{label} declares {declared[:20]!r} variants but lists {len(variants):,}. Download it again or, "
            "if you removed some on purpose, correct its #variants_number line."
        )
    notes = [note for kind in sorted(kinds - {""} or {""}) for note in _weight_notes(kind, label)]
    return ScoringFile(about.get("pgs_id") or file.name, tuple(variants), tuple(notes))


def of_scoring_file(path: Path) -> ModelFile:
    """A polygenic score has no intercept, so it gives absolute risks only once it is calibrated."""
    score = read_pgs_scoring_file(path)
    model = of_coefficients({INTERCEPT: 0.0} | {quote(v.name): v.weight for v in score.variants}, {}, None)
    equation = replace(model.equation, genotypes={v.name: Genotype(v.alleles) for v in score.variants})
    return replace(model, equation=equation, absolute=False, notes=list(score.notes))


def _variant(cells: dict[str, str], where: str) -> Variant:
    unsupported = [
        (key, what) for key, what in _FLAGS.items() if cells.get(key, "0").lower() not in ("false", "0")
    ]
    unsupported += [(key, what) for key, what in _FIELDS.items() if key in cells]
    if unsupported:
        key, what = unsupported[0]
        raise InputError(
            f"{where} has {what} ({key}), but only a sum of weights for each allele can be honoured. "
            "Compute this score elsewhere, and give it as a column."
        )
    place = [cells.get(key) for key in ("chr_name", "chr_position")]
    name = cells.get("rsID") or cells.get("hm_rsID") or (":".join(map(str, place)) if all(place) else None)
    if name is None:
        raise InputError(f"{where} names no variant. It needs rsID, or chr_name and chr_position.")
    effect = cells.get("effect_allele", "").upper()
    other = (cells.get("other_allele") or cells.get("reference_allele") or "").upper()
    if not re.fullmatch(r"[ACGT]+|[DI-]", effect) or effect == other:
        raise InputError(f"{where} has the effect_allele {effect[:20]!r}. It must be one of two alleles.")
    weight = cells.get("effect_weight", "")
    if not is_number(weight) or not math.isfinite(float(weight)):
        raise InputError(f"{where} has the effect_weight {weight[:20]!r}. It must be a number.")
    return Variant(name, Alleles(effect, other if other and "/" not in other else None), float(weight))


def _weight_notes(kind: str, label: str) -> list[str]:
    key = re.sub(r"[\s()]", "", kind.lower())
    if re.fullmatch(_LOG_ODDS, key):
        return []
    if re.fullmatch(_UNCONFIRMED, key):
        return [
            f"The scoring file gives its weight_type as {kind or 'NR'!r}. "
            "The weights were taken to be log odds ratios: check this against the score's publication."
        ]
    raise InputError(
        f"{label} has the weight_type {kind[:40]!r}, but risks need natural logarithms of odds ratios. "
        "Convert effect_weight to those, and set weight_type to log(OR)."
    )
