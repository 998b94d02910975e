"""Proper scores: how close risks are to outcomes, on average over the population."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ccreport.arrays import Floats
from ccreport.errors import NotComputable
from ccreport.inference.intervals import Estimate, Linearised, normal, positive, proportion, weighted_mean
from ccreport.logistic import log_likelihoods
from ccreport.stats.sample import Sample


def linearised_brier(sample: Sample) -> Linearised:
    sample.require_level()
    return weighted_mean(np.square(sample.outcome - sample.risk), sample.weights)


def brier(sample: Sample) -> Estimate:
    """The population's mean of (outcome - risk) squared."""
    score = linearised_brier(sample)
    error, unseen = score.std_error(sample.sampling), _unseen_controls(sample, np.square(sample.risk))
    upper = proportion(score.value, math.hypot(error, unseen)).upper
    return _stretched(proportion(score.value, error), upper=upper)


def scaled_brier(sample: Sample) -> Estimate:
    """1 - Brier / (P (1 - P)): the gain over giving everyone the population's event rate P."""
    score = linearised_brier(sample)
    sample.require_classes()
    rate = weighted_mean(sample.outcome, sample.weights)
    reference = rate.value * (1 - rate.value)
    ratio = score.value / reference
    scaled = Linearised(
        1 - ratio, (ratio * (1 - 2 * rate.value) * rate.influence - score.influence) / reference
    )
    error, unseen = scaled.std_error(sample.sampling), _unseen_controls(sample, np.square(sample.risk))
    lower = normal(scaled.value, math.hypot(error, unseen / reference)).lower
    return _stretched(normal(scaled.value, error, limits=(-np.inf, 1)), lower=lower)


def log_loss(sample: Sample) -> Estimate:
    """The population's mean of minus the log of the probability given to what happened."""
    sample.require_level()
    try:
        interior, _ = sample.interior()
    except NotComputable as reason:
        raise NotComputable(f"The log loss is not finite and positive. {reason}") from None
    losses = np.zeros(len(sample))
    losses[sample.uncertain] = -log_likelihoods(interior.outcome, interior.log_odds)
    loss = weighted_mean(losses, sample.weights)
    error = loss.std_error(sample.sampling)
    losses[sample.uncertain] = np.logaddexp(0, interior.log_odds)
    upper = positive(loss.value, math.hypot(error, _unseen_controls(sample, losses))).upper
    return _stretched(positive(loss.value, error), upper=upper)


def _unseen_controls(sample: Sample, loss_as_control: Floats) -> float:
    """The standard error that two more controls would add, if they had the risks of cases.

    Where controls are undersampled, the few of them at high risk make most of a score's variance. A sample
    that lacks them has too good a score and too small an error at once. Under equal weights this is 0.
    """
    if not 0 < sample.cases < len(sample):
        return 0.0
    cases = sample.weights * sample.outcome
    controls = sample.weights - cases
    excess = controls.sum() / (len(sample) - sample.cases) - cases.sum() / sample.cases
    if excess * len(sample) < 1e-9:
        return 0.0
    departures = np.square(loss_as_control - controls @ loss_as_control / controls.sum())
    return float(excess * np.sqrt(2 * cases @ departures / cases.sum()))


def _stretched(estimate: Estimate, **limit: Any) -> Estimate:
    return estimate if estimate.lower is None else replace(estimate, **limit)
