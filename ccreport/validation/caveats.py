"""What these data cannot show."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from ccreport.errors import listed, quoted
from ccreport.formatting import counted, looks_like, number, percent
from ccreport.logistic import expit, logit, two_sided_p
from ccreport.models.scoring import Scored, outside_fitted_range, outside_range_note
from ccreport.models.updating import LATER_STEPS
from ccreport.result import Row
from ccreport.stats.catalogue import CATALOGUE
from ccreport.validation.analysis import Analysis, is_within_cohorts
from ccreport.validation.measures import with_note

LEVEL = ("observed_expected", "calibration_in_the_large")
SPREAD = ("calibration_slope", "calibration_intercept")
ENOUGH_EVENTS = 100
NEARLY = 0.1
"""A level that should hold by construction, but is out by more than this share, is a finding."""
_NEAR_THE_SAMPLES = (
    "in the sample, which is near its share of cases. If they were never corrected for case-control sampling"
)


def as_by_construction(row: Row, because: str) -> Row:
    note = (
        f"Holds by construction: {because}."
        if _is_ideal(row)
        else f"Not an independent check: {because}, which draws this towards its ideal."
    )
    return with_note(replace(row, p_value=None, by_construction=True), note)


def _is_ideal(row: Row) -> bool:
    """A fit makes it so only for the people as sampled, and not once they are weighted to the population."""
    return looks_like(row.estimate, CATALOGUE[row.statistic].ideal or 0.0)


def mark_by_construction(analysis: Analysis, rows: Sequence[Row], among_its_own: bool = False) -> list[Row]:
    """Take the p-value from whatever the model could not have got wrong.

    `among_its_own` says that it was fitted to these people, and perhaps to more.
    """
    level, spread = _forced(analysis, rows, among_its_own)
    reasons = dict.fromkeys(LEVEL, level) | dict.fromkeys(SPREAD, spread)
    return [
        (
            as_by_construction(row, reason)
            if (reason := reasons.get(row.statistic)) and row.estimate is not None
            else row
        )
        for row in rows
    ]


def _forced(
    analysis: Analysis, rows: Sequence[Row], among_its_own: bool = False
) -> tuple[str | None, str | None]:
    """Why the level, and why the slope, could not have come out wrong; None for one that could."""
    stored, sample = analysis.stored, analysis.sample
    fitted, recalibrated = "the model was fitted to these data", "the model was recalibrated on these data"
    if analysis.is_as_fitted:
        return fitted, fitted
    if not analysis.apparent and not analysis.recalibrated_here and _are_fitted_values(rows):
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
    slope_is_as_fitted = stored.recalibration is None or stored.coefficients[-1] == 1
    if apparent and slope_is_as_fitted and not analysis.is_firth:
        spread = fitted
    # A later change of intercept, another design or another mix of people can still make the level wrong.
    rate, mean = float(sample.weights @ sample.outcome), float(sample.weights @ sample.risk)
    return level if abs(rate - mean) < NEARLY * rate else None, spread


def _are_fitted_values(rows: Sequence[Row]) -> bool:
    """An intercept and slope this close to 0 and 1 do not happen by chance."""
    ideals = {"calibration_intercept": 0.0, "calibration_slope": 1.0}
    line = [row for row in rows if row.statistic in ideals and row.estimate is not None and row.std_error]
    return any(row.statistic == "calibration_slope" for row in line) and all(
        abs((row.estimate or 0) - ideals[row.statistic]) < 2e-4 * (row.std_error or 0) for row in line
    )


def notes_on(analysis: Analysis, rows: Sequence[Row]) -> list[str]:
    """The weightiest first."""
    study, stored = analysis.study, analysis.stored
    inherited = (
        stored.notes
        if analysis.apparent or stored.development is None
        else [note if note.startswith(LATER_STEPS) else f"In fitting: {note}" for note in stored.notes]
    )
    stand_ins = None if analysis.apparent else analysis.scored.before_recalibration.stand_ins()
    notes = [
        *_scale_notes(analysis),
        *_evidence_notes(analysis, rows),
        *analysis.study.design.caveats(analysis.study.sampling),
        *(stand_ins.notes(analysis.scored.frame, study.outcome) if stand_ins else []),
        *study.notes,
        *analysis.scored.notes,
        *study.supplied.table.notes,
        *inherited,
    ]
    return list(dict.fromkeys(notes))


def scale_alerts(analysis: Analysis) -> list[str]:
    if not (analysis.sample.absolute and (mean := _uncorrected_mean(analysis.scored))):
        return []
    advice = (
        "say so (risk_scale='sample', --risk-scale sample)"
        if analysis.stored.equation.encoding is None
        else "give the model the design of its own sample"
    )
    return [
        "These risks are probably on the sample's scale, and not the population's, which would make them far"
        f" too high. They average {percent(mean)} {_NEAR_THE_SAMPLES}, {advice}."
    ]


def strata_alerts(analysis: Analysis, in_subgroups: Sequence[Row]) -> list[str]:
    """Strata that differ in risk, in a way that the model does not know of."""
    strata = analysis.study.design.matched_on
    if strata in (None, *analysis.stored.equation.variables):
        return []
    ratios = sorted(
        (row.estimate, row.std_error / row.estimate, row.group)
        for row in in_subgroups
        if row.statistic == "observed_expected" and row.group.startswith(f"{strata}=")
        if row.estimate and row.std_error
    )
    if len(ratios) < 2:
        return []
    (low, low_error, lowest), (high, high_error, highest) = ratios[0], ratios[-1]
    pairs = len(ratios) * (len(ratios) - 1) / 2
    if pairs * two_sided_p(np.log(high / low) / np.hypot(low_error, high_error)) > 0.05:
        return []
    return [
        f"The risks are wrong within the sampling strata: observed / expected is {number(low, 'number')} for"
        f" {lowest} and {number(high, 'number')} for {highest}. The model has no term for {strata!r}."
    ]


def _scale_notes(analysis: Analysis) -> list[str]:
    sample, notes = analysis.sample, []
    if is_within_cohorts(analysis.stored, analysis.study):
        notes.append(
            "Each cohort's intercept reflects its own share of cases, so there is no absolute risk. The AUC"
            " compares cases with the controls of their own cohort, and the tails are of the log-odds less"
            " those controls' mean."
        )
    elif not sample.absolute:
        notes.append(
            "The model gives no absolute risk, because nothing says how common the outcome is in its"
            " population. Its odds ratios, its AUC, its slope and the tests of shape still hold."
        )
    elif not sample.sampling.knows_population:
        notes.append(
            "Without this sample's fractions or prevalence, the data cannot show whether the risks are right"
            " on average. The AUC, the slope and the tests of shape still hold."
        )
    for other in analysis.comparators:
        if other.model.stored.absolute and (mean := _uncorrected_mean(other.scored)):
            notes.append(
                f"The risks of {other.name!r} average {percent(mean)} {_NEAR_THE_SAMPLES}, only their AUC can"
                " be compared."
            )
    return notes


def _uncorrected_mean(scored: Scored) -> float | None:
    """The risks' mean in the sample, if it is what risks on the sample's own scale would have."""
    study = scored.study
    if (ratio := float(np.mean(study.sampling.offset))) <= np.log(2) or not study.sampling.outcome_dependent:
        return None
    mean = float(expit(scored.log_odds).mean())
    return mean if abs(logit(mean) - logit(study.cases / len(study.outcome))) < ratio / 3 else None


def _evidence_notes(analysis: Analysis, rows: Sequence[Row]) -> list[str]:
    study, notes = analysis.study, []
    level, spread = (
        _forced(analysis, rows)
        if analysis.sample.absolute and study.sampling.knows_population
        else (None, None)
    )
    if analysis.apparent:
        untested = listed(name for name, reason in (("level", level), ("slope", spread)) if reason)
        holds = f", and draws the {untested} of calibration towards the ideal" if untested else ""
        notes.append(
            "This is apparent validation, on the data that the model was fitted to. It flatters the"
            f" model{holds}. Only new data can show how it will perform."
        )
        if not analysis.is_as_fitted and not analysis.is_firth:
            notes.append(
                "The fit tests examine the model's shape as it was fitted. Its level has changed since, or"
                " its design: read O/E for that."
            )
    elif analysis.resembles_own_data:
        notes.append(
            "These people are very like those that the model was fitted to, in number and in mean score. If"
            " most are the same people, the performance is apparent, and flatters the model."
        )
    elif analysis.recalibrated_here:
        notes.append("The model was recalibrated on these data, so they cannot test what was refitted.")
    elif _are_fitted_values(rows):
        notes.append(
            "The calibration slope is 1 to many digits, so these risks were evidently"
            " fitted to these data. Performance is then apparent, and the fit tests are conservative: give"
            " the formula."
        )
    elif level:
        notes.append(
            "One prevalence set both the model's intercept and this sample's weights, which draws O/E towards"
            " 1. These data cannot show whether that prevalence is right."
        )
    rarer = min(study.cases, study.controls)
    if rarer < ENOUGH_EVENTS:
        notes.append(
            f"The sample has only {counted(rarer, 'case' if rarer == study.cases else 'control')}, where"
            f" about {ENOUGH_EVENTS} is the usual least for a validation. Expected counts are small,"
            " intervals are wide and approximate, and a test that finds nothing shows little."
        )
    if not analysis.apparent and (outside := outside_fitted_range(analysis.stored, analysis.scored.frame)):
        notes.append(outside_range_note(outside))
    for other in analysis.comparators:
        if other.apparent or analysis.apparent:
            notes.append(
                f"The comparison with {other.name!r} favours whichever model was fitted to these data, the"
                " larger most, and its p-values do not hold for nested models fitted here."
            )
        theirs = other.model.stored.equation.encoding
        if theirs is not None and theirs.parsed.response not in ((), study.supplied.response.columns):
            notes.append(
                f"The comparator {other.name!r} was fitted to another outcome,"
                f" {quoted(theirs.parsed.response)}."
            )
        if (people := len(other.main.study.outcome)) < len(study.outcome):
            notes.append(
                f"The comparison with {other.name!r} is on the {people:,} people to whom both models give a"
                " risk."
            )
    return notes
