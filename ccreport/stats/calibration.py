"""Whether risks are right on average, and spread as widely as they should be."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ccreport.arrays import Floats, Ints, side_by_side
from ccreport.errors import NotComputable
from ccreport.inference.censoring import Censored
from ccreport.inference.intervals import LOGIT, Estimate
from ccreport.inference.proportions import over_expected, rate_interval, share_interval
from ccreport.logistic import expit
from ccreport.models.families import Predictor
from ccreport.models.mean_risk import intercept_for
from ccreport.models.solver import NoSolution, Solution, solve
from ccreport.stats.linearised import Linearised, population_mean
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
        estimate = LOGIT.interval(rate.value, rate.std_error)
    fixed = "Fixed by the weights and strata." if sampling.general_weights else "As declared."
    return replace(estimate, note=fixed) if estimate.lower is None else estimate


def mean_risk(sample: Sample) -> Linearised:
    sample.require_level()
    return population_mean(sample.for_expected, sample.risk)


def observed_expected(sample: Sample) -> Linearised | Estimate:
    """Ratio of the population's event rate to its mean predicted risk.

    Above 1, the model predicts too few events.

    Notes
    -----
    O/E = sum(w y) / sum(w p), where w is the inverse of the sampling fraction.
    It is 1 by construction when the intercept was calibrated on this sample.
    """
    sample.require_level()
    everyone = sample.for_expected
    expected = float(everyone.weights @ sample.risk)
    if expected < NEGLIGIBLE:
        raise NotComputable("Every risk is 0, so no event is expected.")
    ratio = float(sample.weights @ sample.outcome) / expected
    if everyone is sample:
        influence = sample.weights * (sample.outcome - ratio * sample.risk) / expected
    else:
        censored = sample.sampling.variance
        assert isinstance(censored, Censored)
        observed = censored.with_term(population_mean(sample, sample.outcome).by_row)
        influence = (observed - ratio * population_mean(everyone, sample.risk).by_row) / expected
    found = Linearised(ratio, influence, everyone)
    if rate := _rate_of_few_events(sample, found.std_error / ratio if ratio else 0.0):
        return replace(over_expected(rate, expected, found.std_error), note=_FEW)
    return found


def calibration_in_the_large(sample: Sample) -> Linearised | Estimate:
    """What must be added to every log-odds to make the mean risk right. The slope is held at 1."""
    sample.require_level()
    interior, note = sample.interior()
    (shift,) = _coefficients(interior, np.ones((len(interior), 1)), interior.log_odds, note)
    if (rate := _rate_of_few_events(interior, shift.std_error)) is None:
        return shift
    lower, upper = (
        intercept_for(limit, interior.log_odds, interior.weights)
        for limit in (rate.lower or 0.0, rate.upper or 1.0)
    )
    note = f"{_FEW} {note or ''}".strip()
    return Estimate(shift.value, lower, upper, shift.std_error, method=rate.method, note=note)


def _rate_of_few_events(sample: Sample, relative_error: float) -> Estimate | None:
    """The event rate, if events are few and their count, not the mean risk, is most of a measure's error."""
    if sample.cases >= FEW_EVENTS:
        return None
    rate = event_rate(sample)
    is_main_error = not sample.cases or 2 * ((rate.std_error or 0) / rate.estimate) ** 2 > relative_error**2
    return rate if rate.lower is not None and is_main_error else None


def calibration_line(sample: Sample) -> list[Linearised]:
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
        slope = calibration_line(rest)[1].value
        raise NotComputable(
            f"{reason} On the {len(rest):,} interior rows alone, the slope is {slope:.4f}."
        ) from None
    if interior.log_odds[0] == interior.log_odds[-1]:
        raise NotComputable("Everyone has the same risk, so there is no slope.")
    columns = np.ones((len(interior), 2), order="F")
    columns[:, 1] = interior.log_odds
    if interior.cohorts is not None:
        interior, columns = _with_cohort_terms(interior, columns)
    return _coefficients(interior, columns, 0.0, note, heavy_tailed=True)


def reweighted_slope(outcome: Floats, log_odds: Floats, _: Ints | None) -> Callable[[Floats], float]:
    line = Predictor(np.vstack([np.ones(len(log_odds)), log_odds]).T)

    def slope(weights: Floats) -> float:
        try:
            # The last step squares the error, so this stops within about 0.0001 of the slope.
            fit = solve(line, outcome, weights, start=np.array([0.0, 1.0]), tolerance=0.03)
        except NoSolution:
            return math.nan
        return float(fit.coefficients[1])

    return slope


def _with_cohort_terms(sample: Sample, columns: Floats) -> tuple[Sample, Floats]:
    """The people of cohorts that have both cases and controls, each cohort with its own intercept."""
    assert sample.cohorts is not None
    cases, people = np.bincount(sample.cohorts, sample.outcome), np.bincount(sample.cohorts)
    mixed = np.flatnonzero((cases > 0) & (cases < people))
    rows = np.flatnonzero(np.isin(sample.cohorts, mixed))
    return sample.take(rows), side_by_side(columns[rows], 1.0 * (sample.cohorts[rows, None] == mixed[1:]))


def _coefficients(
    sample: Sample, columns: Floats, offset: Floats | float, note: str | None, heavy_tailed: bool = False
) -> list[Linearised]:
    """Those of the first two columns. The influence is I^-1 x w (y - p), for the information I."""
    fit = regress(sample, columns, offset)
    residuals = sample.weights * (sample.outcome - expit(fit.log_odds))
    with np.errstate(all="ignore"):
        found = [
            Linearised(value, columns @ inverse * residuals, sample, note, heavy_tailed)
            for value, inverse in zip(fit.coefficients[:2].tolist(), fit.covariance[:2], strict=True)
        ]
        if not all(math.isfinite(coefficient.std_error) for coefficient in found):
            raise NotComputable("The risks are so near 0 or 1 that this regression says nothing.")
    return found


def regress(sample: Sample, columns: Floats, offset: Floats | float = 0.0) -> Solution:
    """The population's logistic regression on these columns."""
    sample.require_classes()
    try:
        return solve(Predictor(columns, offset), sample.outcome, sample.weights, most_iterations=60)
    except NoSolution:
        raise NotComputable(
            "The risks separate cases from controls, so this regression has no finite fit."
        ) from None
