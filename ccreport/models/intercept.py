"""From the sample's intercept to the population's."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ccreport.arrays import Floats
from ccreport.design import CaseControl
from ccreport.errors import InputError
from ccreport.inference.sampling import Sampling
from ccreport.logistic import expit
from ccreport.models.cox import ProportionalHazards
from ccreport.models.families import Predictor, Probit, Recalibrated
from ccreport.models.mean_risk import intercept_for, shift_to
from ccreport.models.uncertainty import EstimatingEquations, UncertainCoefficients


def correct_intercept(log_odds: ArrayLike, *, case_fraction: float, control_fraction: float) -> Floats:
    """An intercept, or any log-odds, moved from the sample to the population: minus log(s1 / s0).

    Cases sampled at four times the rate of controls turn sampled odds of 4 into a risk of a half:

    >>> float(expit(correct_intercept(math.log(4), case_fraction=0.8, control_fraction=0.2)))
    0.5
    """
    if not CaseControl(case_fraction=case_fraction, control_fraction=control_fraction).knows_population:
        raise InputError("Give both sampling fractions.")
    corrected: Floats = np.subtract(log_odds, math.log(case_fraction / control_fraction))
    return corrected


def calibrate_intercept(score: ArrayLike, *, prevalence: float, weights: ArrayLike | None = None) -> float:
    """The intercept a at which the weighted mean of expit(a + score) is the prevalence.

    The rows must stand for the population. For a case-control sample that means weights of P / n1 for each
    case and (1 - P) / n0 for each control: its unweighted mix gives a wrong intercept.

    >>> round(calibrate_intercept([0.0, 0.0], prevalence=0.2), 4)
    -1.3863
    """
    if not CaseControl(prevalence=prevalence).declares_prevalence:
        raise InputError("Give the prevalence.")
    scores = np.asarray(score, dtype=np.float64)
    shares = np.ones(scores.shape) if weights is None else np.asarray(weights, dtype=np.float64)
    if scores.ndim != 1 or shares.shape != scores.shape or not np.isfinite(scores).all():
        raise InputError("Give one finite score, and at most one weight, for each person.")
    if not (np.isfinite(shares).all() and (shares >= 0).all() and shares.any()):
        raise InputError("The weights must be finite, not negative and not all 0.")
    return intercept_for(prevalence, scores, shares)


@dataclass(frozen=True)
class Population:
    """Weights that make some rows stand for the population."""

    weights: Floats
    sampling: Sampling | None = None
    """How they were drawn, if they are a sample; None for a reference population taken as known."""
    fitted_here: bool = False
    """They are the rows that the model was fitted to."""

    @property
    def shares(self) -> Floats:
        return self.weights / float(self.weights.sum())


def calibrated(
    estimated: UncertainCoefficients,
    predictor: Predictor,
    population: Population,
    prevalence: float,
    *,
    outcome: Floats | None = None,
    logit_error: float | None = None,
) -> UncertainCoefficients:
    """The coefficients with the intercept that makes the population's mean risk the prevalence.

    A sample needs its `outcome`. The prevalence's uncertainty is then the design's, unless `logit_error`
    gives it.
    """
    coefficients, shares = estimated.coefficients.copy(), population.shares
    index = len(coefficients) - 2 if isinstance(predictor, Recalibrated) else 0
    step, start = np.eye(len(coefficients))[index], predictor.log_odds(coefficients)

    def log_odds_at(shift: float) -> tuple[Floats, Floats | float]:
        if not isinstance(predictor, Probit | ProportionalHazards):
            return start + shift, 1.0
        moved = coefficients + shift * step
        return predictor.log_odds(moved), predictor.jacobian(moved)[:, index]

    shift = shift_to(prevalence, shares, log_odds_at)
    log_odds, _ = log_odds_at(shift)
    coefficients[index] += shift
    centred = outcome is not None and logit_error is not None
    ones = np.broadcast_to(1.0, (len(shares), 1))
    equations = EstimatingEquations.on_columns(
        ones, prevalence if outcome is None else outcome, log_odds, shares, centred
    )
    # A rise in the prevalence also gives the cases in a reweighted sample more weight.
    pull = prevalence * (1 - prevalence) if outcome is None else float(shares * outcome @ expit(-log_odds))
    return estimated.solved_again(
        predictor,
        coefficients,
        np.array([index]),
        equations,
        population.sampling,
        same_rows=population.fitted_here,
        target_variance=(pull * (logit_error or 0.0)) ** 2,
    )
