"""Each person's polygenic score: the sum over variants of weight x dosage of the effect allele."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats, Ints, one_thread
from ccreport.errors import InputError
from ccreport.formatting import counted, percent
from ccreport.genetics.calls import Calls, Terms
from ccreport.genetics.matching import Matches, Status, build_advice, match, variant_names
from ccreport.genetics.pgs import ScoringFile
from ccreport.genetics.record import ScoreRecord

MIN_MATCHED = 0.75
"""The limit of the PGS Catalog's calculator."""
_WORDS = {
    Status.MATCHED: ("matched", ""),
    Status.FLIPPED: ("flipped", ""),
    Status.AMBIGUOUS: ("ambiguous", ""),
    Status.AMBIGUOUS_LEFT_OUT: ("ambiguous", "A/T or C/G, and other variants show the opposite strand"),
    Status.NOT_FOUND: ("absent", "not in the genotypes"),
    Status.OTHER_ALLELES: ("absent", "the genotypes' alleles differ, or too few are named"),
    Status.SEVERAL: ("absent", "several variants of the genotypes fit"),
    Status.NO_CALLS: ("absent", "nobody has a call"),
}
"""How each is counted, and why it was left out."""


@dataclass(frozen=True)
class Scores:
    values: Floats
    record: ScoreRecord
    variants: pd.DataFrame
    status: Ints
    means: Floats
    called: Ints
    """How many people have a call at each variant."""
    uncalled: Bools
    """Who has no call at any."""

    def listing(self) -> pd.DataFrame:
        """What became of each variant."""
        status, why = (
            pd.Categorical(words).take(self.status) for words in zip(*_WORDS.values(), strict=True)
        )
        columns = self.variants[["effect_allele", "other_allele", "weight"]]
        fates: dict[str, Any] = {"status": status, "used": self.status <= Status.AMBIGUOUS, "reason": why}
        return pd.concat([variant_names(self.variants).rename("variant"), columns], axis=1).assign(**fates)


def require_share(min_matched: object) -> float:
    if isinstance(min_matched, bool) or not isinstance(min_matched, Real) or not 0 <= float(min_matched) <= 1:
        raise InputError(f"--min-matched (min_matched=) is a share from 0 to 1, not {min_matched!r}.")
    return float(min_matched)


@one_thread()
def compute(score: ScoringFile, files: Sequence[Calls], min_matched: float) -> Scores:
    from tqdm import tqdm

    variants, matches = score.variants, match(score, files)
    status, found = matches.status, matches.found
    _require_enough(score, matches, min_matched)
    means = variants["mean"].to_numpy(copy=True) if "mean" in variants else np.full(len(variants), np.nan)
    values, uncalled = np.zeros(files[0].size), np.ones(files[0].size, dtype=bool)
    called = np.zeros(len(variants), dtype=np.intp)
    with tqdm(total=len(found), desc="Scoring", unit=" variants", disable=None, delay=1, leave=False) as bar:
        for _, part in found.groupby("file"):
            rows = part["variant"].to_numpy()
            terms = Terms(
                *(part[name].to_numpy() for name in ("record", "allele", "swapped")),
                *(variants[name].to_numpy()[rows] for name in ("weight", "dominant", "recessive")),
                means[rows],
            )  # type: ignore[call-arg]
            sums = files[part["file"].iloc[0]].sums(terms, bar.update)
            values += sums.scores
            uncalled &= sums.uncalled
            means[rows], called[rows] = sums.means, sums.called
    if "mean" in variants:
        values += (variants["weight"].to_numpy() * means)[status > Status.AMBIGUOUS].sum()
    status[(status <= Status.AMBIGUOUS) & (called == 0)] = Status.NO_CALLS
    _require_enough(score, matches, min_matched)
    counts = np.bincount(status, minlength=len(Status)).tolist()
    used = sum(counts[: Status.AMBIGUOUS + 1])
    record = ScoreRecord(
        name=score.name,
        trait=score.trait,
        build=matches.build or score.build or score.harmonised_build,
        matched=counts[Status.MATCHED],
        flipped=counts[Status.FLIPPED],
        ambiguous=counts[Status.AMBIGUOUS] + counts[Status.AMBIGUOUS_LEFT_OUT],
        absent=sum(counts[Status.NOT_FOUND :]),
        used=used,
        notes=_notes(score, matches, counts, 1 - called.sum() / (used * len(values)), int(uncalled.sum())),
    )
    return Scores(values, record, variants, status, means, called, uncalled)


def _left_out(counts: Sequence[int]) -> str:
    return "; ".join(f"{why}: {counts[kind]:,}" for kind, (_, why) in _WORDS.items() if why and counts[kind])


def _require_enough(score: ScoringFile, matches: Matches, min_matched: float) -> None:
    counts = np.bincount(matches.status, minlength=len(Status)).tolist()
    used, total = sum(counts[: Status.AMBIGUOUS + 1]), len(matches.status)
    if used and used / total >= min_matched:
        return
    if matches.is_other_build:
        advice = f"The genotypes are on another genome build. {build_advice(score)}"
    else:
        advice = "Check that every chromosome's file is given, and that both are on the same genome build."
        if used:
            advice += " To use so few all the same, lower --min-matched (min_matched=)."
    raise InputError(
        f"Only {used:,} of the {total:,} variants of {score.name!r} ({percent(used / total)}) can be scored, "
        f"and {f'{100 * min_matched:g}% are' if min_matched else 'one is'} needed ({_left_out(counts)}). "
        f"{advice}"
    )


def _notes(
    score: ScoringFile, matches: Matches, counts: list[int], missing: float, uncalled: int
) -> list[str]:
    is_calibrated = "mean" in score.variants
    mean = (
        f"mean dosage in {'the people that the model was calibrated on' if is_calibrated else 'these data'}"
    )
    fate = f"took their {mean}" if is_calibrated else "were left out"
    flipped = counts[Status.FLIPPED]
    remarks = {
        f"Some variants of {score.name} {fate} ({_left_out(counts)}).": _left_out(counts),
        f"Some variants of {score.name} ({flipped:,}) matched on the opposite strand.": flipped,
        f"The A/T and C/G variants of {score.name} ({counts[Status.AMBIGUOUS]:,}) read alike on both "
        f"strands, "
        "and were taken to be on the score's strand.": counts[Status.AMBIGUOUS],
        f"The genotypes are on another genome build than {score.name}, so only identifiers were "
        "matched.": matches.is_other_build,
        f"Missing calls ({percent(missing)}) took the variant's {mean}.": missing,
        f"{counted(uncalled, 'person', 'people')} had no call at any variant of {score.name}. A score says "
        "nothing of them.": uncalled,
    }
    return [*score.ratio_notes(), *(note for note, applies in remarks.items() if applies)]
