"""What follows from flagging everyone whose risk is at or above a threshold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ccreport.arrays import Floats, Ints
from ccreport.errors import NotComputable
from ccreport.inference.intervals import Estimate, Linearised, normal, weighted_mean
from ccreport.inference.proportions import Proportion, rate_interval, share_interval
from ccreport.inference.sampling import Sampling
from ccreport.logistic import Z_95
from ccreport.stats.sample import SAME_SCORE, Sample
from ccreport.stats.slices import CASE, CONTROL, Amount, Slices


def benefit_of_flagging(outcome: ArrayLike, threshold: ArrayLike) -> Floats:
    """1 for a case, and minus the threshold's odds for a control."""
    benefit: Floats = np.subtract(outcome, threshold) / np.subtract(1, threshold)
    return benefit


def linearised_net_benefit(sample: Sample, threshold: float) -> Linearised:
    sample.require_level()
    flagged = np.arange(len(sample)) >= first_flagged(sample, threshold)
    return weighted_mean(flagged * benefit_of_flagging(sample.outcome, threshold), sample.weights)


class Thresholds:
    """The population's two-by-two table at each of several thresholds."""

    def __init__(self, sample: Sample, thresholds: ArrayLike) -> None:
        sample.require_absolute()
        self._sample, self.thresholds = sample, np.asarray(thresholds, dtype=np.float64)
        cuts = first_flagged(sample, self.thresholds)
        self._slices = Slices(sample, cuts)
        self._flagged = self._slices.between(cuts, len(sample))

    def estimate(self, measure: str, index: int) -> Estimate:
        """One measure, by its key, at the threshold with this index."""
        if measure not in ("sensitivity", "specificity"):
            self._sample.require_population()
        if measure == "net_benefit":
            value, error = (float(values[index]) for values in self._net_benefit(self._flagged))
            lowest = float(benefit_of_flagging(0, self.thresholds[index]))
            return normal(value, error, limits=(lowest, 1))
        flagged = self._flagged[index : index + 1]
        anyone = np.ones_like(flagged)
        # Who counts, among whom, and who that is in words.
        measures: dict[str, tuple[Floats, Floats, str, Callable[[Proportion, Sampling], Estimate]]] = {
            "sensitivity": (flagged, anyone * CASE, "a case", share_interval),
            "specificity": (1 - flagged, anyone * CONTROL, "a control", share_interval),
            "positive_predictive_value": (CASE, flagged, "flagged", rate_interval),
            "negative_predictive_value": (CONTROL, 1 - flagged, "below this threshold", rate_interval),
            "share_flagged": (flagged, anyone, "here", share_interval),
        }
        counted, among, whom, interval = measures[measure]
        if (found := self._slices.proportions(counted, among)[0]) is None:
            raise NotComputable(f"Nobody is {whom}.")
        return interval(found, self._sample.sampling)

    def decision_curve(self, treat_all: bool = False) -> tuple[Floats, Floats, Floats]:
        """Net benefit at each threshold, with pointwise limits."""
        self._sample.require_population()
        value, error = self._net_benefit(np.ones_like(self._flagged) if treat_all else self._flagged)
        lowest = benefit_of_flagging(0, self.thresholds)
        return value, np.maximum(value - Z_95 * error, lowest), np.minimum(value + Z_95 * error, 1)

    def _net_benefit(self, flagged: Floats) -> tuple[Floats, Floats]:
        benefit = benefit_of_flagging(CASE, self.thresholds[:, None, None])
        return self._slices.ratio(Amount(flagged * benefit), Amount(1.0))


def high_risk_share(sample: Sample, multiple: float) -> Estimate:
    """The share of the population with at least `multiple` times its mean predicted risk.

    The interval takes that risk as a fixed threshold. Without a prevalence, the outcome is taken to be
    rare: the controls then stand for the population, and odds for risks.
    """
    if sample.absolute and sample.sampling.knows_population:
        threshold = multiple * float(sample.weights @ sample.risk)
        return Thresholds(sample, [threshold]).estimate("share_flagged", 0)
    sample.require_classes(1)
    controls = sample.take(np.flatnonzero(sample.outcome == 0))
    odds = np.exp(controls.log_odds.clip(max=600))
    slices = Slices(controls, first := np.searchsorted(odds, [multiple * (controls.weights @ odds)]))
    (share,) = slices.proportions(slices.between(first, len(controls)), np.ones((1, 1, 1)))
    assert share is not None
    note = "Among controls, with odds for risks: this takes the outcome to be rare."
    return replace(share_interval(share, controls.sampling), note=note)


def first_flagged(sample: Sample, thresholds: ArrayLike) -> Ints:
    # A risk that went through log-odds can fall a rounding error short of the threshold that it equals.
    slack = 1.0 if sample.exact_log_odds is None else 1 - SAME_SCORE
    return np.asarray(np.searchsorted(sample.risk, np.multiply(thresholds, slack)))
