"""The statistics as plain functions of arrays."""

import numpy as np
from numpy.typing import ArrayLike

from ccreport.arrays import Floats
from ccreport.data.rows import refuse_rows
from ccreport.design import cohort_sampling, weighted_sampling
from ccreport.errors import InputError
from ccreport.inference.intervals import Estimate
from ccreport.models.families import Predictor
from ccreport.models.solver import NoSolution, solve
from ccreport.outcomes import Observed
from ccreport.stats.catalogue import CATALOGUE
from ccreport.stats.fit.directions import Grid
from ccreport.stats.fit.null import Hypothesis, fitted_here, fixed_risks
from ccreport.stats.fit.p_values import FitTest, FitTests, PValues, Settings, require_whole
from ccreport.stats.sample import Sample
from ccreport.stats.workings import Workings


def auc(outcome: ArrayLike, score: ArrayLike, weights: ArrayLike | None = None) -> Estimate:
    """The AUC of any score, with DeLong's interval.

    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8]).estimate
    0.875
    """
    return CATALOGUE["auc"].estimate(Workings(_sample(outcome, score, weights, is_risk=False)))


def brier(outcome: ArrayLike, risk: ArrayLike, weights: ArrayLike | None = None) -> Estimate:
    """The Brier score. Here and elsewhere, `weights` are those of `Weighted` without strata."""
    return CATALOGUE["brier"].estimate(Workings(_sample(outcome, risk, weights)))


def observed_expected(outcome: ArrayLike, risk: ArrayLike, weights: ArrayLike | None = None) -> Estimate:
    """The event rate over the mean risk."""
    return CATALOGUE["observed_expected"].estimate(Workings(_sample(outcome, risk, weights)))


def calibration_in_the_large(
    outcome: ArrayLike, risk: ArrayLike, weights: ArrayLike | None = None
) -> Estimate:
    """The calibration intercept with the slope held at 1."""
    return CATALOGUE["calibration_in_the_large"].estimate(Workings(_sample(outcome, risk, weights)))


def calibration_slope(outcome: ArrayLike, risk: ArrayLike, weights: ArrayLike | None = None) -> Estimate:
    """The slope of the outcome's logistic regression on the log-odds."""
    return CATALOGUE["calibration_slope"].estimate(Workings(_sample(outcome, risk, weights)))


def hosmer_lemeshow(
    outcome: ArrayLike,
    risk: ArrayLike,
    *,
    groups: int = 10,
    case_control: bool = False,
    matrix: ArrayLike | None = None,
) -> FitTest:
    """Hosmer and Lemeshow's test, in groups between quantiles of risk. The arguments are `tail_max`'s."""
    require_whole("The number of groups", groups, 2, 1000)
    return FitTests(_hypothesis(outcome, risk, case_control, matrix), Settings(), []).hosmer_lemeshow(groups)


def tail_max(
    outcome: ArrayLike,
    risk: ArrayLike,
    *,
    case_control: bool = False,
    matrix: ArrayLike | None = None,
    grid: int | Grid = 5,
    p_values: PValues = "simulated",
    draws: int | None = None,
    seed: int = 0,
) -> FitTest:
    """The largest |z| of the squared residuals over the tails of a grid. `.region` is where it lies.

    Parameters
    ----------
    outcome, risk
        0 or 1, and the predicted risk. By default the risks are fixed, and the people a cohort.
    case_control
        The design set the share of cases. The intercept is refitted, so that only the shape is tested.
    matrix
        The model matrix, with its intercept, if a logistic regression on these very people gave the risks.
    grid, p_values, draws, seed
        As in `ccreport.validate`.
    """
    settings = Settings(Grid.of(grid), p_values, draws, seed)
    return FitTests(_hypothesis(outcome, risk, case_control, matrix), settings, ["tail_max"]).run("tail_max")


class _ScoreTest:
    """A test that takes `tail_max`'s arguments, but for the grid."""

    def __init__(self, key: str, description: str) -> None:
        self.__name__, self.__doc__ = key, f"{description} The arguments are `tail_max`'s, without the grid."

    def __call__(
        self,
        outcome: ArrayLike,
        risk: ArrayLike,
        *,
        case_control: bool = False,
        matrix: ArrayLike | None = None,
        p_values: PValues = "simulated",
        draws: int | None = None,
        seed: int = 0,
    ) -> FitTest:
        hypothesis = _hypothesis(outcome, risk, case_control, matrix)
        return FitTests(hypothesis, Settings(p_values=p_values, draws=draws, seed=seed), [self.__name__]).run(
            self.__name__
        )


tail_hinge = _ScoreTest("tail_hinge", "The largest |z| for a bend in the log-odds at either end.")
windmeijer = _ScoreTest("windmeijer", "The signed z of the sum of squared Pearson residuals.")
stukel = _ScoreTest("stukel", "The score test of the squared log-odds on either side of 0.")
spiegelhalter = _ScoreTest("spiegelhalter", "The signed z of the Brier score.")


def _column(values: ArrayLike, name: str, size: int | None = None) -> Floats:
    try:
        column = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"`{name}` must hold numbers. For labelled outcomes, use ccreport.validate."
        ) from None
    if column.ndim != 1 or size not in (None, len(column)):
        raise InputError(f"`{name}` must have one value for each person, but its shape is {column.shape}.")
    return column


def _sample(outcome: ArrayLike, risk: ArrayLike, weights: ArrayLike | None, is_risk: bool = True) -> Sample:
    outcomes = _column(outcome, "outcome")
    risks = _column(risk, "risk", len(outcomes))
    refuse_rows((outcomes != 0) & (outcomes != 1), outcomes, "outcome", "0 or 1")
    if is_risk:
        refuse_rows(~((risks >= 0) & (risks <= 1)), risks, "risk", "risks between 0 and 1")
    else:
        refuse_rows(np.isnan(risks), risks, "score", "numbers")
    if not 0 < outcomes.sum() < len(outcomes):
        raise InputError("`outcome` must hold both cases (1) and controls (0).")
    if weights is None:
        return Sample.of_risks(Observed(outcomes), risks, cohort_sampling(outcomes))
    shares = _column(weights, "weights", len(outcomes))
    refuse_rows(~((shares > 0) & (shares < np.inf)), shares, "weights", "sampling weights above 0")
    return Sample.of_risks(
        Observed(outcomes), risks, weighted_sampling(outcomes, shares, np.zeros(len(shares), np.intp))
    )


def _hypothesis(
    outcome: ArrayLike, risk: ArrayLike, case_control: bool, matrix: ArrayLike | None
) -> Hypothesis:
    sample = _sample(outcome, risk, None)
    if matrix is None:
        return fixed_risks(sample, np.zeros((len(sample), 0)) if case_control else None)
    columns, outcomes = np.asarray(matrix, dtype=np.float64), _column(outcome, "outcome")
    if columns.ndim != 2 or len(columns) != len(sample) or not np.isfinite(columns).all():
        raise InputError("`matrix` must have one row of finite numbers for each person.")
    predictor, sampling = Predictor(columns), cohort_sampling(outcomes)
    try:
        fit = solve(predictor, outcomes)
    except NoSolution:
        raise InputError(
            "`matrix` is collinear, or separates cases from controls. ccreport.fit names the columns."
        ) from None
    gap = fit.log_odds[sample.order] - sample.log_odds
    if not np.abs(gap - (gap.mean() if case_control else 0)).max() < 1e-3:
        raise InputError(
            "These risks are not the logistic fit of `outcome` to `matrix`. If their intercept was corrected,"
            " give case_control=True; if they were fitted to other people, leave the matrix out."
        )
    fitted = Sample.of_log_odds(Observed(outcomes), fit.log_odds + np.mean(-gap), sampling)
    return fitted_here(fitted, predictor, fit)
