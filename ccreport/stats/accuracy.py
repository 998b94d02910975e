"""Proper scores: how close risks are to outcomes, on average over the population."""

import numpy as np

from ccreport.errors import NotComputable
from ccreport.estimate import Estimate, Linearised, normal, positive, proportion, weighted_mean
from ccreport.logistic import log_likelihoods
from ccreport.stats.sample import Sample


def linearised_brier(sample: Sample) -> Linearised:
    sample.require_level()
    return weighted_mean(np.square(sample.outcome - sample.risk), sample.weights)


def brier(sample: Sample) -> Estimate:
    """The population's mean of (outcome - risk) squared."""
    score = linearised_brier(sample)
    return proportion(score.value, score.std_error(sample.sampling))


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
    return normal(scaled.value, scaled.std_error(sample.sampling), limits=(-np.inf, 1))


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
    return positive(loss.value, loss.std_error(sample.sampling))
