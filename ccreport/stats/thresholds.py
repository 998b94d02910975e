"""What follows from flagging everyone whose risk is at or above a threshold."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ccreport.arrays import SAME_SCORE, Floats, Ints
from ccreport.errors import NotComputable
from ccreport.inference.intervals import Estimate
from ccreport.inference.proportions import Proportion, rate_interval, share_interval
from ccreport.stats.linearised import Linearised
from ccreport.stats.sample import Sample
from ccreport.stats.slices import CASE, CONTROL, Amount, Slices


def benefit_of_flagging(outcome: ArrayLike, threshold: ArrayLike) -> Floats:
    """1 for a case, and minus the threshold's odds for a control."""
    benefit: Floats = np.subtract(outcome, threshold) / np.subtract(1, threshold)
    return benefit


class Thresholds:
    """The population's two-by-two table at each of several thresholds."""

    def __init__(self, sample: Sample, thresholds: ArrayLike) -> None:
        if not sample.is_score:
            sample.require_absolute()
        self._sample, self.thresholds = sample, np.asarray(thresholds, dtype=np.float64)
        cuts = first_flagged(sample, self.thresholds)
        self._slices = Slices(sample, cuts)
        self._flagged = self._slices.between(cuts, len(sample))

    def sensitivity(self, index: int) -> Estimate:
        """At the threshold with this index, as are those below."""
        return share_interval(self._share(self._flagged[index], CASE, "a case"), self._sample.sampling)

    def specificity(self, index: int) -> Estimate:
        share = self._share(1 - self._flagged[index], CONTROL, "a control")
        return share_interval(share, self._sample.sampling)

    def positive_predictive_value(self, index: int) -> Estimate:
        self._sample.require_population()
        return rate_interval(self._share(CASE, self._flagged[index], "flagged"), self._sample.sampling)

    def negative_predictive_value(self, index: int) -> Estimate:
        self._sample.require_population()
        rate = self._share(CONTROL, 1 - self._flagged[index], "below this threshold")
        return rate_interval(rate, self._sample.sampling)

    def share_flagged(self, index: int) -> Estimate:
        self._sample.require_population()
        return share_interval(self._share(self._flagged[index], 1.0, "here"), self._sample.sampling)

    def positive_likelihood_ratio(self, index: int) -> Linearised:
        """Sensitivity / (1 - specificity)."""
        return self._likelihood_ratio(self._flagged[index], "flagged")

    def negative_likelihood_ratio(self, index: int) -> Linearised:
        """(1 - sensitivity) / specificity."""
        return self._likelihood_ratio(1 - self._flagged[index], "below this threshold")

    def _likelihood_ratio(self, inside: Floats, where: str) -> Linearised:
        self._sample.require_classes(1)
        cases, controls = (self._linearised(inside, among) for among in (CASE, CONTROL))
        if not controls.value:
            raise NotComputable(f"No control is {where}.")
        ratio = cases.value / controls.value
        return Linearised(ratio, (cases.by_row - ratio * controls.by_row) / controls.value, self._sample)

    def classified_rightly(self, index: int, among: Floats) -> Linearised:
        """The sensitivity or the specificity, with the influence that a paired difference needs."""
        return self._linearised(self._flagged[index] * CASE + (1 - self._flagged[index]) * CONTROL, among)

    def _linearised(self, inside: Floats, among: Floats) -> Linearised:
        return self._slices.linearised(Amount(inside * among), Amount(among))

    def net_benefit(self, index: int) -> Linearised:
        self._sample.require_population()
        benefit = self._flagged[index] * benefit_of_flagging(CASE, self.thresholds[index])
        return self._slices.linearised(Amount(benefit), Amount(1.0))

    def _share(self, counted: Floats, among: Floats | float, whom: str) -> Proportion:
        if (found := self._slices.proportions(counted, among * np.ones_like(self._flagged[:1]))[0]) is None:
            raise NotComputable(f"Nobody is {whom}.")
        return found

    def decision_curve(self, treat_all: bool = False) -> tuple[Floats, Floats, Floats]:
        """Net benefit at each threshold, with pointwise limits."""
        self._sample.require_population()
        flagged = np.ones_like(self._flagged) if treat_all else self._flagged
        benefit = flagged * benefit_of_flagging(CASE, self.thresholds[:, None, None])
        value, error = self._slices.ratio(Amount(benefit), Amount(1.0))
        lowest = benefit_of_flagging(0, self.thresholds)
        margin = self._sample.band_multiple * error
        return value, np.maximum(value - margin, lowest), np.minimum(value + margin, 1)


def high_risk_share(sample: Sample, multiple: float) -> Estimate:
    """The share of the population with at least `multiple` times its mean predicted risk.

    The interval takes that risk as a fixed threshold. Without a prevalence, the outcome is taken to be
    rare: the controls then stand for the population, and odds for risks.
    """
    if sample.absolute and sample.sampling.knows_population:
        threshold = multiple * float(sample.weights @ sample.risk)
        return Thresholds(sample, [threshold]).share_flagged(0)
    sample.require_classes(1)
    controls = sample.take(np.flatnonzero(sample.outcome == 0))
    odds = np.exp(controls.log_odds.clip(max=600))
    slices = Slices(controls, first := np.searchsorted(odds, [multiple * (controls.weights @ odds)]))
    (share,) = slices.proportions(slices.between(first, len(controls)), np.ones((1, 1, 1)))
    assert share is not None
    note = "Among controls, with odds for risks: this takes the outcome to be rare."
    return replace(share_interval(share, controls.sampling), note=note)


def first_flagged(sample: Sample, thresholds: ArrayLike) -> Ints:
    if sample.is_score:
        return np.searchsorted(sample.score, np.asarray(thresholds, dtype=np.float64))
    # A risk that went through log-odds can fall a rounding error short of the threshold that it equals.
    slack = 1.0 if sample.exact_log_odds is None else 1 - SAME_SCORE
    return np.asarray(np.searchsorted(sample.risk, np.multiply(thresholds, slack)))
