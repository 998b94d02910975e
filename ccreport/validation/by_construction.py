"""Statistics that the way a model was made fixes, and which are therefore no evidence."""

from collections.abc import Sequence

from msgspec.structs import replace

from ccreport.formatting import looks_like
from ccreport.result import Row
from ccreport.stats.catalogue import CATALOGUE, ideal_of
from ccreport.validation.analysis import Analysis
from ccreport.validation.measures import with_note

NEARLY = 0.1
"""A level that should hold by construction, but is out by more than this share, is a finding."""


def as_by_construction(row: Row, because: str) -> Row:
    # A fit makes it ideal only for the people as sampled, and not once they are weighted to the population.
    if looks_like(row.estimate, ideal_of(row.statistic)):
        note = f"Holds by construction: {because}."
    else:
        note = f"Not an independent check: {because}, which draws this towards its ideal."
    return with_note(replace(row, p_value=None, by_construction=True), note)


def mark_by_construction(analysis: Analysis, rows: Sequence[Row], among_its_own: bool = False) -> list[Row]:
    """Take the p-value from whatever the model could not have got wrong.

    `among_its_own` says that it was fitted to these people, and perhaps to more.
    """
    level, spread = forced(analysis, rows, among_its_own)
    reasons = {"level": level, "spread": spread, None: None}
    return [
        (
            as_by_construction(row, reason)
            if (reason := reasons[CATALOGUE[row.statistic].fixed_by]) and row.estimate is not None
            else row
        )
        for row in rows
    ]


def forced(
    analysis: Analysis, rows: Sequence[Row], among_its_own: bool = False
) -> tuple[str | None, str | None]:
    """Why the level, and why the slope, could not have come out wrong; None for one that could."""
    stored, sample = analysis.stored, analysis.sample
    fitted, recalibrated = "the model was fitted to these data", "the model was recalibrated on these data"
    if analysis.is_as_fitted:
        return fitted, fitted
    if not analysis.apparent and not analysis.recalibrated_here and are_fitted_values(rows):
        evident = "these risks were evidently fitted to these data"
        return evident, evident
    level, spread, apparent = None, None, analysis.apparent or among_its_own
    if analysis.recalibrated_here and stored.recalibration is not None:
        level = recalibrated
        if stored.recalibration.slope_refitted:
            spread = recalibrated
    elif analysis.level_was_declared:
        level = "one prevalence set both the model's intercept and the sample's event rate"
    elif apparent:
        level = fitted
    slope_is_as_fitted = stored.baseline.line is None or stored.baseline.line[1] == 1
    if apparent and slope_is_as_fitted and not analysis.is_firth:
        spread = fitted
    # A later change of intercept, another design or another mix of people can still make the level wrong.
    rate, mean = float(sample.weights @ sample.outcome), float(sample.weights @ sample.risk)
    return level if abs(rate - mean) < NEARLY * rate else None, spread


def are_fitted_values(rows: Sequence[Row]) -> bool:
    """An intercept and slope this close to 0 and 1 do not happen by chance."""
    ideals = {"calibration_intercept": 0.0, "calibration_slope": 1.0}
    line = [row for row in rows if row.statistic in ideals and row.estimate is not None and row.std_error]
    return any(row.statistic == "calibration_slope" for row in line) and all(
        abs((row.estimate or 0) - ideals[row.statistic]) < 2e-4 * (row.std_error or 0) for row in line
    )
