"""Which variant of the genotypes each variant of a score is: by identifier or position, and by alleles."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ccreport.arrays import Bools, Ints
from ccreport.errors import InputError, quoted
from ccreport.genetics.alleles import refuse_unknown_strand
from ccreport.genetics.calls import Calls
from ccreport.genetics.pgs import ScoringFile

_BASES = ["A", "C", "G", "T"]
"""Their codes are 0 to 3, so that a base and its complement add up to 3."""
_UNKNOWN, _FOREIGN = -1, -2
_CHROMOSOMES = {str(number): number for number in range(1, 100)}
_CHROMOSOMES |= {"X": 23, "Y": 24, "25": 23, "XY": 23, "PAR1": 23, "PAR2": 23, "M": 26, "MT": 26}
_IDS = ("id", "hm_id")
_PLACES = {"position": "chromosome", "hm_position": "hm_chromosome"}
_BY_CHANCE = 0.1
"""Even dense genotypes have a variant at under this share of the positions of another build."""


class Status(IntEnum):
    MATCHED = 0
    FLIPPED = 1
    AMBIGUOUS = 2
    AMBIGUOUS_LEFT_OUT = 3
    NOT_FOUND = 4
    OTHER_ALLELES = 5
    SEVERAL = 6
    NO_CALLS = 7


@dataclass(frozen=True)
class Matches:
    status: Ints
    """Of each variant of the score."""
    found: pd.DataFrame
    """Those that can be scored, in the files' order: variant, file, record, allele and swapped."""
    build: str | None
    """That of the score's positions which the genotypes share."""
    is_other_build: bool
    """The identifiers that match lie at other positions."""


def variant_names(variants: pd.DataFrame) -> "pd.Series[str]":
    names = variants["id"].mask(variants["id"] == "", variants["hm_id"])
    for position, chromosome in _PLACES.items():
        unnamed = variants[(names == "") & (variants[position] > 0)]
        if len(unnamed):
            names[unnamed.index] = unnamed[chromosome] + ":" + unnamed[position].astype("str")
    return names


def match(score: ScoringFile, files: Sequence[Calls]) -> Matches:
    variants = score.variants
    alleles = pd.Series([*_BASES, *variants["effect_allele"].unique(), *variants["other_allele"].unique()])
    effect, other = (_allele_codes(variants[name], alleles) for name in ("effect_allele", "other_allele"))
    places = {name: _places(variants[chromosome], variants[name]) for name, chromosome in _PLACES.items()}
    _refuse_repeats(score, places["position"], effect, other)
    pairs, chromosomes, listed = _candidates(variants, places, alleles, files)

    variant, by_id = pairs["variant"].to_numpy(), pairs["by_id"].to_numpy()
    at_place = {
        name: (own[variant] == pairs["place"].to_numpy()) & (own[variant] > 0) for name, own in places.items()
    }
    shared = max(reversed(places), key=lambda name: at_place[name].sum())
    comparable = by_id & (pairs["place"].to_numpy() > 0) & (sum(places.values())[variant] > 0)  # type: ignore[index]
    is_other_build = bool(2 * at_place[shared][comparable].sum() < comparable.sum())
    by_place = at_place[shared] & (not is_other_build)
    possible = min(max(int(np.isin(own >> 32, chromosomes).sum()) for own in places.values()), listed)
    if not by_id.any() and len(np.unique(variant[by_place])) < _BY_CHANCE * possible:
        raise InputError(
            f"The genotypes have almost none of the positions of {score.name!r}, and none of its "
            f"identifiers. "
            f"They seem to be on another genome build. {build_advice(score)}"
        )
    status, found = _best(pairs[by_id | by_place], effect, other)
    if status.min() == Status.AMBIGUOUS and found["swapped"].any():
        refuse_unknown_strand(variant_names(variants.take(found["variant"][found["swapped"]].to_numpy())))
    if (status == Status.FLIPPED).any():
        status[status == Status.AMBIGUOUS] = Status.AMBIGUOUS_LEFT_OUT
    found = found[status[found["variant"]] <= Status.AMBIGUOUS]
    build = score.harmonised_build if shared == "hm_position" else score.build
    order = np.lexsort((found["record"], found["file"]))
    return Matches(status, found.take(order), build if by_place.any() else None, is_other_build)


def build_advice(score: ScoringFile) -> str:
    builds = " and ".join(dict.fromkeys(filter(None, [score.build, score.harmonised_build])))
    return (
        f"The score's positions are on {builds or 'a build that it does not name'}: use the PGS Catalog's "
        "file that is harmonised to the genotypes' build."
    )


def _positions_in(texts: "pd.Series[str]", among: "pd.Series[str]") -> Ints:
    """Where each text first occurs among the others, or -1."""
    found = pc.index_in(pa.array(texts, pa.large_string()), pa.array(among, pa.large_string()))
    return np.array(found.fill_null(-1), dtype=np.int32)


def _allele_codes(alleles: "pd.Series[str]", known: "pd.Series[str]") -> Ints:
    codes = _positions_in(alleles, known)
    return np.where(alleles == "", _UNKNOWN, np.where(codes < 0, _FOREIGN, codes))


def _places(chromosomes: "pd.Series[str]", positions: "pd.Series[int]") -> Ints:
    """Chromosome and position as one number, or 0."""
    codes, names = pd.factorize(chromosomes)
    numbers = [
        _CHROMOSOMES.get(name.upper().removeprefix("CHR").removesuffix(".0").lstrip("0"), 0) for name in names
    ]
    chromosome, position = np.array(numbers, dtype=np.int64)[codes], positions.to_numpy()
    return np.where((chromosome > 0) & (position > 0), chromosome << 32 | position, 0)


def _refuse_repeats(score: ScoringFile, places: Ints, effect: Ints, other: Ints) -> None:
    variants = score.variants
    names, ids = pd.factorize(variants["id"])
    keys = pd.DataFrame(
        {"name": np.where((ids == "")[names], -places - 1, names), "effect": effect, "other": other}
    )
    keys = keys[(keys["name"] != -1) & keys["name"].duplicated(keep=False)]
    repeated = keys.join(variants[["dominant", "recessive"]]).duplicated()
    if repeated.any():
        raise InputError(
            f"{score.name!r} lists {quoted(variant_names(variants.loc[keys.index[repeated]]))} more than "
            "once. Keep one row for each variant."
        )


def _candidates(
    variants: pd.DataFrame, places: dict[str, Ints], alleles: "pd.Series[str]", files: Sequence[Calls]
) -> tuple[pd.DataFrame, list[int], int]:
    """Each pair that shares an identifier or a place; and the genotypes' chromosomes and length."""
    ids = pd.concat([variants[name] for name in _IDS], ignore_index=True)
    named = np.flatnonzero(ids != "")
    codes, known_ids = pd.factorize(ids.take(named))
    by_id = _Lookup(codes, named % len(variants), len(known_ids))
    placed = np.flatnonzero(both := np.concatenate(list(places.values())))
    codes, known_places = pd.factorize(pd.Index(both[placed]))
    by_place = _Lookup(codes, placed % len(variants), len(known_places))
    del ids, named, codes, both, placed
    found, chromosomes, listed = [], set(), 0
    for number, file in enumerate(files):
        for batch in file.variants():
            place = _places(batch["chromosome"], batch["position"])
            chromosomes |= set(pd.unique(place >> 32).tolist())
            listed += len(batch)
            own = {
                "record": batch["record"].to_numpy(np.int32),
                "allele": batch["allele"].to_numpy(np.uint8),
                "place": place,
                "counted": _allele_codes(batch["counted"], alleles),
                "other": _allele_codes(batch["other"], alleles),
            }
            rows, variant = by_id.pairs(_positions_in(batch["id"], pd.Series(known_ids)))
            more_rows, more = by_place.pairs(known_places.get_indexer(pd.Index(place)))
            # A pair that is found in several ways counts once, and as found by its identifier.
            keys = np.append(rows, more_rows) << 32 | np.append(variant, more)
            keys, first = np.unique(keys, return_index=True)
            pairs = {"variant": keys.astype(np.int32), "file": np.int32(number), "by_id": first < len(rows)}
            found.append(pd.DataFrame(pairs | {name: values[keys >> 32] for name, values in own.items()}))
    return pd.concat(found, ignore_index=True), sorted(chromosomes - {0}), listed


class _Lookup:
    """The variants that have each key, for keys numbered from 0."""

    def __init__(self, keys: Ints, variants: Ints, size: int) -> None:
        self._variants = variants[np.argsort(keys, kind="stable")].astype(np.int32)
        self._starts = np.append(0, np.cumsum(np.bincount(keys, minlength=size))).astype(np.int32)

    def pairs(self, keys: Ints) -> tuple[Ints, Ints]:
        """Each row with each variant that has its key. A key of -1 has none."""
        rows = np.flatnonzero(keys >= 0)
        starts = self._starts[keys[rows]]
        counts = self._starts[keys[rows] + 1] - starts
        shifts = np.repeat(starts - (np.cumsum(counts) - counts), counts)
        return np.repeat(rows, counts), self._variants[np.arange(len(shifts)) + shifts]


def _best(pairs: pd.DataFrame, effects: Ints, others: Ints) -> tuple[Ints, pd.DataFrame]:
    """Each variant's status, and the one pair whose alleles fit it best."""
    variant = pairs["variant"].to_numpy()
    effect, other = effects[variant], others[variant]
    counted, second = pairs["counted"].to_numpy(), pairs["other"].to_numpy()
    is_snp = (effect < 4) & (other >= 0) & (other < 4) & (np.minimum(counted, second) >= 0)
    ways = [
        _fits(effect, other, counted, second),
        _fits(effect, other, second, counted),
        is_snp & (3 - effect == counted) & (3 - other == second),
        is_snp & (3 - effect == second) & (3 - other == counted),
    ]
    way = np.select(ways, np.arange(4, dtype=np.int8), np.int8(4))
    # The same strand first, then the identifier, then the order of the alleles.
    rank = (way // 2 * 4 + ~pairs["by_id"].to_numpy() * 2 + way % 2).astype(np.int8)
    best = np.full(len(effects), 7, dtype=np.int8)
    np.minimum.at(best, variant, rank)
    chosen = np.flatnonzero(rank == best[variant])

    status = np.full(len(effects), Status.NOT_FOUND, dtype=np.intp)
    status[variant] = Status.OTHER_ALLELES
    ambiguous = _are_complements(effect, other) | _are_complements(counted, second)
    status[variant[chosen]] = np.where(ambiguous, Status.AMBIGUOUS, way // 2)[chosen]
    found = pairs[["variant", "file", "record", "allele"]].assign(swapped=way % 2 == 1).take(chosen)
    tied = found[np.bincount(variant[chosen], minlength=len(effects))[variant[chosen]] > 1]
    copies = tied.duplicated()  # REF, beside each of a record's several ALT alleles.
    status[tied["variant"][~copies & tied["variant"].duplicated()]] = Status.SEVERAL
    return status, found.drop(tied.index[copies])


def _fits(effect: Ints, other: Ints, first: Ints, second: Ints) -> Bools:
    """One allele is the same on both sides, and the second is too unless one side does not know it."""
    same_other = (other == second) & (other != _UNKNOWN)
    either_unknown = (other == _UNKNOWN) | (second == _UNKNOWN)
    fits: Bools = ((effect == first) & (same_other | either_unknown)) | (same_other & (first == _UNKNOWN))
    return fits


def _are_complements(first: Ints, second: Ints) -> Bools:
    complements: Bools = (first + second == 3) & (first >= 0) & (second >= 0)
    return complements
