"""Proper scores: how close risks are to outcomes, on average over the population."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.errors import NotComputable
from ccreport.logistic import expit, log_likelihoods
from ccreport.stats.linearised import Linearised, population_mean
from ccreport.stats.sample import Sample


def brier(sample: Sample) -> Linearised:
    """The population's mean of (y - p)^2."""
    sample.require_level()
    score = population_mean(sample, np.square(sample.outcome - sample.risk))
    return replace(score, unseen=lambda: _unseen_controls(sample, np.square(sample.risk)))


def reweighted_brier(outcome: Floats, log_odds: Floats, _: Ints | None) -> Callable[[Floats], float]:
    squares = np.square(outcome - expit(log_odds))
    return lambda weights: float(weights @ squares)


def scaled_brier(sample: Sample) -> Linearised:
    """1 - Brier / (P (1 - P)): the gain over giving everyone the population's event rate P."""
    score = brier(sample)
    sample.require_classes()
    rate = population_mean(sample, sample.outcome)
    reference = rate.value * (1 - rate.value)
    ratio = score.value / reference
    influence = (ratio * (1 - 2 * rate.value) * rate.by_row - score.by_row) / reference
    return Linearised(
        1 - ratio, influence, sample, unseen=lambda: -_unseen_controls(sample, sample.risk**2) / reference
    )


def log_loss(sample: Sample) -> Linearised:
    """The population's mean of minus the log of the probability given to what happened."""
    sample.require_level()
    try:
        interior, _ = sample.interior()
    except NotComputable as reason:
        raise NotComputable(f"The log loss is not finite and positive. {reason}") from None
    losses = np.zeros(len(sample))
    losses[sample.uncertain] = -log_likelihoods(interior.outcome, interior.log_odds)
    loss = population_mean(sample, losses)
    losses[sample.uncertain] = np.logaddexp(0, interior.log_odds)
    return replace(loss, unseen=lambda: _unseen_controls(sample, losses))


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
