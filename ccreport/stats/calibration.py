"""Whether risks are right on average, and spread as widely as they should be."""

import math
from dataclasses import replace

import numpy as np

from ccreport.arrays import Floats, side_by_side
from ccreport.errors import NotComputable
from ccreport.inference.intervals import (
    Estimate,
    Linearised,
    normal,
    positive,
    proportion,
    satterthwaite_df,
    weighted_mean,
)
from ccreport.inference.proportions import over_expected, rate_interval, share_interval
from ccreport.logistic import expit
from ccreport.models.families import Predictor
from ccreport.models.intercept import calibrate_intercept
from ccreport.models.solver import NoSolution, Solution, solve
from ccreport.models.uncertainty import EstimatingEquations
from ccreport.stats.sample import NEGLIGIBLE, Sample
from ccreport.stats.slices import CASE, Slices

FEW_EVENTS = 10
"""With fewer, Wald's intervals for the level of risk give way to those of the event rate."""


_FEW = f"With fewer than {FEW_EVENTS} events, the interval is carried over from the event rate's."


def event_rate(sample: Sample) -> Estimate:
    sample.require_population()
    sampling, slices = sample.sampling, Slices(sample)
    (rate,) = slices.proportions(CASE, np.ones((1, 1, 1)))
    assert rate is not None
    if not sampling.outcome_dependent or not sampling.has_everyone:
        estimate = rate_interval(rate, sampling)
    elif sampling.prevalence is None:
        estimate = share_interval(rate, sampling)
    else:
        estimate = proportion(rate.value, rate.std_error)
    fixed = "Fixed by the weights and strata." if sampling.general_weights else "As declared."
    return replace(estimate, note=fixed) if estimate.lower is None else estimate


def mean_risk(sample: Sample) -> Estimate:
    sample.require_level()
    mean = weighted_mean(sample.risk, sample.weights)
    return proportion(mean.value, mean.std_error(sample.sampling))


def observed_expected(sample: Sample) -> Estimate:
    """Ratio of the population's event rate to its mean predicted risk.

    Above 1, the model predicts too few events.

    Notes
    -----
    O/E = sum(w y) / sum(w p), where w is the inverse of the sampling fraction.
    It is 1 by construction when the intercept was calibrated on this sample.
    """
    sample.require_level()
    expected = float(sample.weights @ sample.risk)
    if expected < NEGLIGIBLE:
        raise NotComputable("Every risk is 0, so no event is expected.")
    ratio = float(sample.weights @ sample.outcome) / expected
    influence = sample.weights * (sample.outcome - ratio * sample.risk) / expected
    error = Linearised(ratio, influence).std_error(sample.sampling)
    if rate := _rate_of_few_events(sample, error / ratio if ratio else 0.0):
        return replace(over_expected(rate, expected, error), note=_FEW)
    return positive(ratio, error, ideal=1.0)


def calibration_in_the_large(sample: Sample) -> Estimate:
    """What must be added to every log-odds to make the mean risk right. The slope is held at 1."""
    sample.require_level()
    interior, note = sample.interior()
    fit, covariance = regress(interior, np.ones((len(interior), 1)), interior.log_odds)
    shift, error = float(fit.coefficients[0]), math.sqrt(covariance[0, 0])
    if (rate := _rate_of_few_events(interior, error)) is None:
        return replace(normal(shift, error, ideal=0.0), note=note)
    lower, upper = (
        calibrate_intercept(interior.log_odds, prevalence=limit, weights=interior.weights)
        for limit in (rate.lower or 0.0, rate.upper or 1.0)
    )
    return Estimate(shift, lower, upper, error, method=rate.method, note=f"{_FEW} {note or ''}".strip())


def _rate_of_few_events(sample: Sample, relative_error: float) -> Estimate | None:
    """The event rate, if events are few and their count, not the mean risk, is most of a measure's error."""
    if sample.cases >= FEW_EVENTS:
        return None
    rate = event_rate(sample)
    is_main_error = not sample.cases or 2 * ((rate.std_error or 0) / rate.estimate) ** 2 > relative_error**2
    return rate if rate.lower is not None and is_main_error else None


def calibration_line(sample: Sample) -> tuple[Estimate, Estimate]:
    """Intercept and slope of the population's logistic regression of the outcome on the log-odds.

    A slope below 1 means that the risks are too extreme. The intercept is not calibration-in-the-large.
    Sampling on the outcome moves the intercept alone, so the slope needs no prevalence. A few heavily
    weighted people can make up most of its sandwich variance, and so its interval is Student's.
    """
    try:
        interior, note = sample.interior()
    except NotComputable as reason:
        rest = sample.take(sample.uncertain)
        if not 1 < rest.cases < len(rest) - 1:
            raise
        slope = calibration_line(rest)[1].estimate
        raise NotComputable(
            f"{reason} On the {len(rest):,} interior rows alone, the slope is {slope:.4f}."
        ) from None
    if interior.log_odds[0] == interior.log_odds[-1]:
        raise NotComputable("Everyone has the same risk, so there is no slope.")
    columns = np.ones((len(interior), 2), order="F")
    columns[:, 1] = interior.log_odds
    if interior.cohorts is not None:
        interior, columns = _with_cohort_terms(interior, columns)
    fit, covariance = regress(interior, columns)
    residuals = interior.weights * (interior.outcome - expit(fit.log_odds))

    def coefficient(index: int, ideal: float | None) -> Estimate:
        df = satterthwaite_df(columns @ fit.covariance[index] * residuals)
        error = math.sqrt(covariance[index, index])
        return replace(normal(float(fit.coefficients[index]), error, ideal=ideal, df=df), note=note)

    return coefficient(0, None), coefficient(1, 1.0)


def _with_cohort_terms(sample: Sample, columns: Floats) -> tuple[Sample, Floats]:
    """The people of cohorts that have both cases and controls, each cohort with its own intercept."""
    assert sample.cohorts is not None
    cases, people = np.bincount(sample.cohorts, sample.outcome), np.bincount(sample.cohorts)
    mixed = np.flatnonzero((cases > 0) & (cases < people))
    rows = np.flatnonzero(np.isin(sample.cohorts, mixed))
    return sample.take(rows), side_by_side(columns[rows], 1.0 * (sample.cohorts[rows, None] == mixed[1:]))


def regress(sample: Sample, columns: Floats, offset: Floats | float = 0.0) -> tuple[Solution, Floats]:
    """The population's logistic regression on these columns, and the covariance that the design gives it."""
    sample.require_classes()
    try:
        fit = solve(Predictor(columns, offset), sample.outcome, sample.weights, most_iterations=60)
    except NoSolution:
        raise NotComputable(
            "The risks separate cases from controls, so this regression has no finite fit."
        ) from None
    equations = EstimatingEquations.on_columns(columns, sample.outcome, fit.log_odds, sample.weights)
    with np.errstate(all="ignore"):
        covariance = equations.covariance(sample.sampling, fit.covariance)
    if not np.isfinite(covariance).all():
        raise NotComputable("The risks are so near 0 or 1 that this regression says nothing.")
    np.fill_diagonal(covariance, covariance.diagonal().clip(min=0))
    return fit, covariance
