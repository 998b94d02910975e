"""A scoring file as a model, whose log-odds are the score."""

from pathlib import Path

from msgspec.structs import replace

from ccreport.data import Table
from ccreport.errors import InputError
from ccreport.formatting import INTERCEPT
from ccreport.genetics.pgs import read_scoring_file
from ccreport.genetics.polygenic import Polygenic
from ccreport.genetics.record import COLUMN
from ccreport.genetics.scores import require_share
from ccreport.models.model_file import ModelFile
from ccreport.models.published import of_coefficients


def of_scoring_file(path: Path) -> ModelFile:
    """A polygenic score has no intercept, so it gives absolute risks only once it is calibrated."""
    score = read_scoring_file(path)
    model = of_coefficients({INTERCEPT: 0.0, COLUMN: 1.0}, {}, None)
    return replace(_with(model, Polygenic.of(score)), absolute=False, notes=score.log_odds_notes())


def with_min_matched(model: ModelFile, min_matched: float) -> ModelFile:
    if model.equation.polygenic is None:
        raise InputError(
            "--min-matched (min_matched=) is for a model made from a scoring file. Leave it out."
        )
    return _with(model, replace(model.equation.polygenic, min_matched=require_share(min_matched)))


def with_means_of(model: ModelFile, table: Table) -> ModelFile:
    """For calibration: from then on, one person's risk does not depend on who else is in the file."""
    if (score := model.equation.polygenic) is None or (fixed := score.fixed_on(table)) is score:
        return model
    seen = table.computed.pop(score).record  # Nothing reads those scores again, and they are large.
    notes = [
        f"The calibrated score lacks {seen.variants - seen.used:,} of the {seen.variants:,} published "
        f"variants."
    ]
    return replace(_with(model, fixed), notes=[*model.notes, *(notes if seen.used < seen.variants else [])])


def _with(model: ModelFile, score: Polygenic) -> ModelFile:
    return replace(model, equation=replace(model.equation, polygenic=score))
