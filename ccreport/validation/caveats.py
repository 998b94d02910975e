"""What these data cannot show."""

from collections.abc import Sequence

from ccreport.errors import listed, quoted
from ccreport.formatting import counted, percent
from ccreport.models.baselines import BaselineSurvival
from ccreport.models.model_file import ModelFile
from ccreport.models.scoring import outside_fitted_range, outside_range_note
from ccreport.models.updating import notes_by_step
from ccreport.outcomes import FollowUp, Observed
from ccreport.outcomes.status import COMPETING
from ccreport.populations import WITHOUT_CONTROLS
from ccreport.result import Row
from ccreport.validation.alerts import NEAR_THE_SAMPLES, uncorrected_mean
from ccreport.validation.analysis import Analysis, is_within_cohorts
from ccreport.validation.by_construction import are_fitted_values, forced

ENOUGH_EVENTS = 100


def notes_on(analysis: Analysis, rows: Sequence[Row]) -> list[str]:
    """The weightiest first."""
    study, stored = analysis.study, analysis.stored
    inherited = stored.notes if analysis.apparent else notes_by_step(stored)
    stand_ins = None if analysis.apparent else analysis.scored.before_recalibration.stand_ins()
    notes = [
        *_scale_notes(analysis),
        *_horizon_notes(analysis),
        *_evidence_notes(analysis, rows),
        *analysis.study.design.caveats(analysis.study.sampling),
        *(stand_ins.notes(analysis.scored.frame, study.outcome) if stand_ins else []),
        *study.notes,
        *analysis.scored.notes,
        *study.supplied.table.notes,
        *inherited,
    ]
    return list(dict.fromkeys(notes))


def _scale_notes(analysis: Analysis) -> list[str]:
    sample, notes = analysis.sample, []
    if sample.is_score:
        notes.append(
            "A score only ranks people. Nothing here says what anyone's risk is, or that it is calibrated."
            " The results hold for new people only if the score was not made or chosen on these."
        )
    elif is_within_cohorts(analysis.stored, analysis.study):
        notes.append(
            "Each cohort's intercept reflects its own share of cases, so there is no absolute risk. The AUC"
            " compares cases with the controls of their own cohort, and the tails are of the log-odds less"
            " those controls' mean."
        )
    elif sample.sampling.sets is not None:
        notes.append(
            "Matched sets cannot show how common the outcome is, nor whether risks are right on average. They"
            " give odds ratios, the AUC within sets, the slope and tests of shape."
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
    models = [analysis.stored, *(other.model.stored for other in analysis.comparators)]
    if any(_is_cox_among_competing_events(model, analysis.study.observed) for model in models):
        notes.append(
            "These data have competing events, and the observed risk allows for them. A Cox model that took"
            " them as censoring gives the risk in a world without them, which is higher. That does not apply"
            " to a Fine-Gray model."
        )
    for other in analysis.comparators:
        if other.model.stored.baseline.gives_risk and (mean := uncorrected_mean(other.scored)):
            notes.append(
                f"The risks of {other.name!r} average {percent(mean)} {NEAR_THE_SAMPLES}, only their AUC can"
                " be compared."
            )
    return notes


def _horizon_notes(analysis: Analysis) -> list[str]:
    if analysis.study.horizon is not None:
        return []
    models = {"The model": analysis.model} | {repr(other.name): other.model for other in analysis.comparators}
    return [
        f"{name} gives the risk by time {model.horizon:g}, and the outcome has no times. It is taken to be"
        " the event within that time, known for everyone. If some were followed for less or for longer,"
        " declare Surv(time, status)."
        for name, model in models.items()
        if model.horizon is not None
    ]


def _is_cox_among_competing_events(model: ModelFile, observed: Observed) -> bool:
    baseline = model.baseline
    if not isinstance(baseline, BaselineSurvival) or baseline.line or not isinstance(observed, FollowUp):
        return False
    return bool((observed.status[~observed.followed] == COMPETING).any())


def _evidence_notes(analysis: Analysis, rows: Sequence[Row]) -> list[str]:
    study, notes = analysis.study, []
    level, spread = (
        forced(analysis, rows)
        if analysis.sample.absolute and study.sampling.knows_population
        else (None, None)
    )
    fitted = analysis.stored.development
    is_own = analysis.apparent or analysis.resembles_own_data
    if is_own and fitted is not None and fitted.conditional and study.sampling.sets is None:
        notes.append(
            "The model was fitted to these people as matched sets, and this design ignores the matching,"
            " which biases every measure. Declare the sets: Matched('set'), or --matched-sets COL."
        )
    if analysis.apparent:
        untested = listed(name for name, reason in (("level", level), ("slope", spread)) if reason)
        holds = f", and draws the {untested} of calibration towards the ideal" if untested else ""
        notes.append(
            "This is apparent validation, on the data that the model was fitted to. It flatters the"
            f" model{holds}. Only new data can show how it will perform."
        )
        if not analysis.fitted_here:
            notes.append(
                "A Cox model is not fitted again here. So nothing is corrected for optimism, and the fit"
                " tests take its risks as fixed, which on its own data makes them conservative."
            )
        elif not analysis.is_as_fitted and not analysis.is_firth:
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
    elif are_fitted_values(rows):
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
    rarer = min(study.cases, analysis.sample.controls)
    if rarer < ENOUGH_EVENTS:
        names: tuple[str, ...] = ("case",) if rarer == study.cases else ("control",)
        if rarer != study.cases and study.design.kind in WITHOUT_CONTROLS:
            names = "person without the event", "people without the event"
        notes.append(
            f"The sample has only {counted(rarer, *names)}, where"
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
