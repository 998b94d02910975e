"""Polygenic scores from genotypes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ccreport.data import Data
from ccreport.errors import InputError
from ccreport.files import PathLike
from ccreport.genetics.filesets import files_named, open_filesets
from ccreport.genetics.pgs import read_scoring_file
from ccreport.genetics.record import COLUMN
from ccreport.genetics.scores import MIN_MATCHED, Scores, compute, require_share


def score(
    genotypes: PathLike | Sequence[PathLike], weights: Data, *, min_matched: float = MIN_MATCHED
) -> pd.DataFrame:
    """Each person's polygenic score, as a frame of `IID` and `score`, with `FID` too if an IID repeats.

    `attrs["score"]` names the score and counts its variants, `attrs["notes"]` holds any warnings, and
    `attrs["variants"]()` lists what became of each variant.

    Parameters
    ----------
    genotypes
        A PLINK .bed or .pgen file, several, or a pattern such as "chr*.pgen".
    weights
        A PGS Catalog scoring file, a table with such columns, or a model that was calibrated from one.
    min_matched
        The least share of the score's variants that the genotypes must have.
    """
    scored = score_files(genotypes, weights, min_matched)
    frame, scores = scored.frame, scored.scores
    # pandas copies attrs deeply at every step, which would be slow for a table but leaves a function alone.
    frame.attrs = {COLUMN: scores.record, "notes": scores.record.notes, "variants": lambda: scores.listing()}
    return frame


@dataclass(frozen=True)
class ScoredFiles:
    frame: pd.DataFrame
    scores: Scores


def score_files(genotypes: PathLike | Sequence[PathLike], weights: Data, min_matched: float) -> ScoredFiles:
    patterns = [genotypes] if isinstance(genotypes, str | os.PathLike) else genotypes
    if (
        not isinstance(patterns, Sequence)
        or not patterns
        or not all(isinstance(each, str | os.PathLike) for each in patterns)
    ):
        raise InputError("Give the genotypes as the path of a .bed or .pgen file, or a list of such paths.")
    share, filesets = require_share(min_matched), open_filesets(files_named(patterns))
    if isinstance(weights, str | os.PathLike) and Path(weights).suffix.lower() == ".json":
        from ccreport.risk_model import load_model

        if (kept := load_model(weights).stored.equation.polygenic) is None:
            raise InputError(f"The model {Path(weights).name!r} was not made from a scoring file. Give one.")
        scoring_file = kept.scoring_file()
    else:
        scoring_file = read_scoring_file(weights)
    scores, people = compute(scoring_file, filesets, share), filesets[0].people
    names = people.filter(["IID"] if people["IID"].is_unique else ["FID", "IID"])
    return ScoredFiles(names.assign(**{COLUMN: scores.values}), scores)
