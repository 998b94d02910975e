"""The weights of a polygenic score: a PGS Catalog file, in format 1 or 2, or a plain table."""

import io
import os
import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from ccreport.arrays import Bools
from ccreport.data import Data, read
from ccreport.data.formats.packed import open_packed
from ccreport.data.source import reading
from ccreport.errors import InputError, quoted
from ccreport.files import PathLike

_KIND = "a scoring file"
_HEADINGS = {
    "id": "rsid id snp variant variant_id",
    "chromosome": "chr_name chr chrom chromosome",
    "position": "chr_position pos bp position",
    "effect_allele": "effect_allele a1 ea",
    "other_allele": "other_allele reference_allele a2 oa",
    "effect_weight": "effect_weight weight beta",
}
"""Each column's names, of which the first that a table has is used."""
_UNSUPPORTED = {
    "is_haplotype": "a haplotype",
    "is_diplotype": "a diplotype",
    "is_interaction": "an interaction",
    "inclusion_criteria": "a condition on whom it applies to",
} | {f"dosage_{copies}_weight": "a weight for each genotype" for copies in range(3)}
_OTHERS = "hm_rsid hm_chr hm_pos hm_inferotherallele is_dominant is_recessive weight_type"
_EMPTY, _FALSE, _TRUE = ["", "NA", "."], ["", "FALSE", "0"], ["TRUE", "1"]
_LOG_ODDS = r"(log|ln)_?(or|oddsratio|odds)"
_UNCONFIRMED = r"|nr|beta|(log|ln)_?(hr|hazardratio|rr|relativerisk)"
_RATIOS = r"or|hr|rr|oddsratio|hazardratio|relativerisk"

VARIANT_COLUMNS = {
    **dict.fromkeys(["id", "hm_id", "chromosome", "hm_chromosome", "effect_allele", "other_allele"], "str"),
    **{"position": "int64", "hm_position": "int64", "weight": "float64"},
    **{"dominant": "bool", "recessive": "bool"},
}
"""Text that is not known is empty, and such a position is 0. `hm_` marks what the Catalog harmonised."""


@dataclass(frozen=True)
class ScoringFile:
    name: str
    """Its identifier in the Catalog, or else the name of the file."""
    variants: pd.DataFrame
    """`VARIANT_COLUMNS` and, once calibrated, `mean`: the dosage that stands in for a missing call."""
    trait: str | None = None
    build: str | None = None
    harmonised_build: str | None = None
    weight_types: tuple[str, ...] = ()

    def log_odds_notes(self) -> list[str]:
        """Refuses weights that are known not to be log odds ratios."""
        notes = []
        for kind in self.weight_types or [""]:
            if re.fullmatch(_UNCONFIRMED, _key(kind)):
                notes.append(
                    f"The scoring file gives its weight_type as {kind or 'NR'!r}. The weights were taken to "
                    "be log odds ratios: check this against the score's publication."
                )
            elif not re.fullmatch(_LOG_ODDS, _key(kind)):
                raise InputError(
                    f"{self.name!r} has the weight_type {kind[:40]!r}, but risks need natural logarithms of "
                    "odds ratios. Convert effect_weight to those, and set weight_type to log(OR)."
                )
        return notes

    def ratio_notes(self) -> list[str]:
        return [
            f"The scoring file gives its weight_type as {kind!r}. The weights were summed as they stand, "
            "though it is the logarithms of ratios that add: check this against the score's publication."
            for kind in self.weight_types
            if re.fullmatch(_RATIOS, _key(kind))
        ]


def _key(weight_type: str) -> str:
    return re.sub(r"[\s()]", "", weight_type.lower())


def is_pgs_scoring_file(path: PathLike) -> bool:
    """Whether the file starts like a scoring file. One that cannot be read does not."""
    try:
        lines = _first_lines(Path(path))
    except InputError:
        return False
    header = next((line for line in lines if line.strip() and not line.startswith("#")), "")
    names = set(re.split(r'[\s,;"]+', header.lower()))
    has_allele = "{" not in header and not names.isdisjoint(_HEADINGS["effect_allele"].split())
    return has_allele or "".join(lines[:1]).startswith("###PGS CATALOG")


def _first_lines(file: Path) -> list[str]:
    with reading(file, _KIND):
        if not file.is_file():
            return []
        with file.open("rb") as raw, open_packed(raw) or raw as stream:
            return list(io.StringIO(stream.read(2**16).decode("utf-8-sig", "replace"), newline=None))


def read_scoring_file(weights: Data) -> ScoringFile:
    """Read a score that adds up a weight for each allele. Any other kind is refused by name."""
    name, comments = "weights", []
    if isinstance(weights, str | os.PathLike):
        name, lines = Path(weights).name, _first_lines(Path(weights).expanduser())
        # A line that starts with # and has no = may be the column names, as PLINK 2 writes them.
        comments = list(takewhile(lambda line: re.match(r'"?(##|#.*=)|\s*$', line), lines))
    pairs = (line.lstrip('"#').partition("=") for line in comments)
    about = {key.strip().lower(): value.strip(' \t\n",;') for key, _, value in pairs}
    about = {key: value for key, value in about.items() if value not in ("", "NR")}
    cells = _Cells(weights, len(comments) or None, repr(name))
    variants = _variants(cells)
    if (declared := about.get("variants_number", str(len(variants)))) != str(len(variants)):
        raise InputError(
            f"{name!r} declares {declared[:20]!r} variants but lists {len(variants):,}. Download it again "
            "or, if you removed some on purpose, correct its #variants_number line."
        )
    return ScoringFile(
        about.get("pgs_id") or about.get("omicspred_id") or name,
        variants,
        about.get("trait_reported") or about.get("trait_mapped"),
        about.get("genome_build"),
        about.get("hmpos_build"),
        tuple(sorted({about.get("weight_type", ""), *cells["weight_type"].unique()} - {""})),
    )


class _Cells:
    """A table's columns as text, under the Catalog's names. One that it lacks is empty."""

    def __init__(self, weights: Data, skip: int | None, label: str) -> None:
        source = read(weights, skip=skip).source
        self.label, self._decimal = label, source.decimal or "."
        names = [name.strip().lstrip("#").lower() for name in source.names]
        wanted = _HEADINGS | {name: name for name in [*_OTHERS.split(), *_UNSUPPORTED]}
        found = {
            key: known[0]
            for key, spellings in wanted.items()
            if (known := [name for name in spellings.split() if name in names])
        }
        if not {"effect_allele", "effect_weight"} <= found.keys() and "dosage_0_weight" not in found:
            raise InputError(
                f"{label} needs the columns effect_allele and effect_weight, with rsID or with chr_name and "
                f"chr_position. Its columns are {quoted(source.names)}."
            )
        if repeated := [name for name in found.values() if names.count(name) > 1]:
            raise InputError(f"{label} has several columns named {repeated[0]!r}. Rename all but one.")
        texts = source.texts([names.index(name) for name in found.values()])
        self._columns = {
            key: text.mask(text.isin(_EMPTY), "") for key, text in zip(found, texts, strict=True)
        }
        if not len(texts[0]):
            raise InputError(f"{label} lists no variants. Download the scoring file again.")
        self._blank = texts[0].str.slice(0, 0)

    def __getitem__(self, key: str) -> "pd.Series[str]":
        return self._columns.get(key, self._blank)

    def refuse(self, rows: "Bools | pd.Series[bool]", key: str, advice: str) -> None:
        if rows.any():
            row = int(np.argmax(rows))
            raise InputError(
                f"Row {row + 1:,} of {self.label} has the {key} {self[key].iloc[row][:20]!r}. {advice}"
            )

    def numbers(self, key: str) -> "pd.Series[float]":
        """NaN where a cell is no number."""
        if key not in self._columns:
            return pd.Series(np.nan, self._blank.index)
        text = self[key].str.replace(self._decimal, ".")
        text = text.where(text.str.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"))
        return text.astype("float64[pyarrow]").astype("float64")

    def positions(self, key: str) -> "pd.Series[int]":
        numbers = self.numbers(key)
        whole = (numbers >= 0) & (numbers < 2**32) & (numbers == numbers.round())
        self.refuse(~whole & (self[key] != ""), key, "It must be a whole number.")
        return numbers.fillna(0).astype("int64")

    def flags(self, key: str) -> "pd.Series[bool]":
        if key not in self._columns:
            return pd.Series(False, self._blank.index)
        text = self[key].str.upper()
        self.refuse(~text.isin(_FALSE + _TRUE), key, "It must be True or False.")
        return text.isin(_TRUE)


def _variants(cells: _Cells) -> pd.DataFrame:
    for key, what in _UNSUPPORTED.items():
        cells.refuse(
            cells.flags(key) if key.startswith("is_") else cells[key] != "",
            key,
            f"That is {what}, and only a sum of weights for each allele can be honoured. Compute this score "
            "elsewhere, and give it as a column.",
        )
    effect = cells["effect_allele"].str.upper()
    other = cells["other_allele"].mask(cells["other_allele"] == "", cells["hm_inferotherallele"]).str.upper()
    variants = pd.DataFrame(
        {
            "id": cells["id"],
            "hm_id": cells["hm_rsid"],
            "chromosome": cells["chromosome"],
            "position": cells.positions("position"),
            "hm_chromosome": cells["hm_chr"],
            "hm_position": cells.positions("hm_pos"),
            "effect_allele": effect,
            "other_allele": other.mask(other.str.contains("/", regex=False), ""),  # One of several.
            "weight": cells.numbers("effect_weight"),
            "dominant": cells.flags("is_dominant"),
            "recessive": cells.flags("is_recessive"),
        },
        copy=False,
    )
    unusable = ~effect.str.fullmatch(r"[ACGT]+|[DI-]") | (effect == other)
    cells.refuse(unusable, "effect_allele", "It must be one of two alleles.")
    cells.refuse(~np.isfinite(variants["weight"]), "effect_weight", "It must be a number.")
    cells.refuse(variants["dominant"] & variants["recessive"], "is_dominant", "It cannot be recessive too.")
    unnamed = (variants["id"] == "") & (variants["hm_id"] == "")
    unplaced = (variants["position"] == 0) | (variants["chromosome"] == "")
    cells.refuse(
        unnamed & unplaced & (variants["hm_position"] == 0),
        "id",
        "It names no variant: it needs rsID, or chr_name and chr_position.",
    )
    return variants
