"""What the model says under other conditions: other profiles, and other prevalences."""

import numpy as np

from ccreport.data.rows import level_label
from ccreport.design import CaseControl
from ccreport.disclosure import rounded
from ccreport.errors import InputError
from ccreport.inference.intervals import Estimate
from ccreport.models.contrasts import Profile, Standardiser
from ccreport.models.intercept import Population, calibrated
from ccreport.models.population import People
from ccreport.models.uncertainty import UncertainCoefficients
from ccreport.result import Cell, Chart, Column, Exhibit, Row
from ccreport.stats.catalogue import CATALOGUE
from ccreport.stats.sample import Sample
from ccreport.validation.analysis import Analysis
from ccreport.validation.curves import curve
from ccreport.validation.measures import Measures
from ccreport.validation.withholding import has_few_of_a_class, without_sums

_ACROSS_PREVALENCES = (
    "mean_risk",
    "observed_expected",
    "calibration_slope",
    "brier",
    "observed_expected_top_5",
)
_AT_THRESHOLDS = ("share_flagged", "sensitivity", "positive_predictive_value", "net_benefit")


def cell(found: Estimate | Row) -> Cell:
    return found.estimate if found.lower is None else (found.estimate, found.lower, found.upper)


def contrast_exhibits(analysis: Analysis) -> list[Exhibit]:
    if not analysis.options.contrasts:
        return []
    standardiser = _standardiser(analysis)
    rows: list[list[Cell]] = []
    for first, second in analysis.options.contrasts:
        label = f"{_words(first)} against {_words(second)}"
        if standardiser.extrapolates(first) or standardiser.extrapolates(second):
            label += " (beyond the fitted range)"
        rows.append([label, *map(cell, standardiser.contrast(first, second).values())])
    columns = [
        Column("Profiles", "text"),
        Column("First risk", "share"),
        Column("Second risk", "share"),
        Column("Risk ratio", "number"),
        Column("Risk difference", "share"),
    ]
    caption = (
        "The model's risk for each profile, with 95% intervals. Variables that a profile does not set are"
        " averaged over the population. These are associations under the model, not necessarily effects."
    )
    return [
        Exhibit(
            key="contrasts",
            section="model",
            title="Risk ratios and differences",
            caption=caption,
            columns=columns,
            rows=rows,
        )
    ]


def risk_charts(analysis: Analysis) -> list[Chart]:
    charts = []
    for number, variable in enumerate(analysis.options.risk_curves, start=1):
        points = _standardiser(analysis).curve(variable, None, {})
        series = np.array(
            [[x, found.estimate, found.lower, found.upper] for x, found in points.items()], dtype=np.float64
        )
        charts.append(
            Chart(
                key=f"risk_curve_{number}",
                section="model",
                title=f"Risk against {variable}",
                caption=(
                    "The model's mean risk if everyone had this value and kept their others, with a pointwise"
                    " 95% band."
                ),
                x_label=variable,
                y_label="Population risk",
                y_unit="share",
                curves=[curve(series[:, 0], series[:, 1], series[:, 2], series[:, 3], label="Model")],
            )
        )
    return charts


def prevalence_exhibits(analysis: Analysis) -> list[Exhibit]:
    """The conclusions at other prevalences. Where a prevalence set the model's intercept, that moves too."""
    options, study, stored = analysis.options, analysis.study, analysis.stored
    if not options.prevalences:
        return []
    cohorts = stored.equation.cohorts
    if analysis.whole.by_age is not None:
        raise InputError("A model with rates by age takes its level from them. Leave `prevalences` out.")
    if study.horizon is not None:
        raise InputError("A range of prevalences is for outcomes without follow-up. Leave it out.")
    if (
        not study.design.shifts_intercept
        or study.design.strata_columns
        or (cohorts and analysis.scored.frame[cohorts.column].nunique() > 1)
    ):
        raise InputError(
            "A range of prevalences is for case-control samples without strata or cohorts. Leave it out."
        )
    moves = analysis.is_as_fitted or analysis.level_was_declared or not stored.baseline.gives_risk
    keys = [key for key in _ACROSS_PREVALENCES if not (moves and key in ("mean_risk", "observed_expected"))]
    overall: list[list[Cell]] = []
    at_thresholds: list[list[Cell]] = []
    for prevalence in options.prevalences:
        everyone = np.ones(len(study.outcome), dtype=bool)
        sampling = CaseControl(prevalence=prevalence).resolve(analysis.scored.frame, study.outcome, everyone)
        coefficients, predictor = analysis.model.estimated.coefficients, analysis.scored.predictor
        if moves:
            population = Population(sampling.weights)
            coefficients = calibrated(
                UncertainCoefficients(coefficients), predictor, population, prevalence
            ).coefficients
        sample = Sample.of_log_odds(study.observed, predictor.log_odds(coefficients), sampling)
        rows = Measures(sample, analysis.hypothesis, options, [*keys, *_AT_THRESHOLDS]).rows()
        if has_few_of_a_class(sample):
            rows = list(map(without_sums, rows))
        top = rounded(sample.risk[sample.highest(np.array([0.05]))[0]])
        overall.append(
            [prevalence, *([top] if moves else []), *(cell(row) for row in rows if row.threshold is None)]
        )
        for threshold in options.thresholds:
            at_thresholds.append(
                [threshold, prevalence, *(cell(row) for row in rows if row.threshold == threshold)]
            )
    how = "The model's intercept is calibrated to each in turn." if moves else "The model stays as it is."
    caption = (
        f"The sample is reweighted to each prevalence. {how} The AUC and the tests of shape do not depend"
        " on it."
    )
    first = [Column("Prevalence", "share"), *([Column("Risk of the top 5%, from", "share")] if moves else [])]
    exhibit = Exhibit(
        key="prevalences",
        section="calibration",
        title="How the conclusions move with the prevalence",
        caption=caption,
        columns=[*first, *(Column(CATALOGUE[key].label, CATALOGUE[key].unit) for key in keys)],
        rows=overall,
    )
    if not at_thresholds:
        return [exhibit]
    columns = [
        Column("Threshold", "share"),
        first[0],
        *(Column(CATALOGUE[key].label, CATALOGUE[key].unit) for key in _AT_THRESHOLDS),
    ]
    at_thresholds.sort(key=lambda row: options.thresholds.index(row[0]))
    title = "How the thresholds perform at other prevalences"
    return [
        exhibit,
        Exhibit(
            key="prevalences_at_thresholds",
            section="discrimination",
            title=title,
            caption=caption,
            columns=columns,
            rows=at_thresholds,
        ),
    ]


def _standardiser(analysis: Analysis) -> Standardiser:
    if analysis.with_rates is not None:
        raise InputError(
            "These data cannot standardise risks by age. Leave `contrasts` and `risk_curves` out, and use"
            " model.contrast (ccreport contrast) with a population."
        )
    sampling, people = analysis.study.sampling, None
    origin = analysis.model.origin
    if sampling.knows_population:
        own = origin is not None and origin.model_fit.study is analysis.study
        sampling = analysis.model_fit.sampling if own else sampling
        people = People(analysis.scored.frame, Population(sampling.weights, sampling, fitted_here=own))
    return Standardiser(analysis.stored, analysis.model.estimated, people)


def _words(profile: Profile) -> str:
    return ", ".join(f"{name} = {level_label(value)}" for name, value in profile.items())
