"""The measures that matched sets give: each compares a case only with the controls of its own set."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ccreport.arrays import Floats, Ints, snap_ties
from ccreport.errors import NotComputable
from ccreport.formatting import counted
from ccreport.inference.intervals import Estimate
from ccreport.models.conditional import Conditional, influences
from ccreport.models.families import Predictor
from ccreport.models.solver import NoSolution, maximise
from ccreport.stats.discrimination import REVERSED, bootstrap_area
from ccreport.stats.linearised import Linearised, Summed
from ccreport.stats.sample import Sample


def complete_sets(sample: Sample) -> tuple[Sample, Ints]:
    """The people of the sets that have both cases and controls, as a subgroup's may not; and their sets."""
    sets = sample.sampling.sets
    assert sets is not None
    cases = np.bincount(sets, sample.outcome)
    rows = np.flatnonzero(((cases > 0) & (cases < np.bincount(sets)))[sets])
    if not len(rows):
        raise NotComputable("No matched set has both a case and a control among these people.")
    return (sample, sets) if len(rows) == len(sample) else complete_sets(sample.take(rows))


@dataclass(frozen=True)
class Placements:
    cases: Ints
    shares: Floats
    """Of the controls of each case's set, those that it beats, with ties as halves."""

    @classmethod
    def of(cls, outcome: Floats, score: Floats, sets: Ints) -> "Placements":
        """For rising scores."""
        places = sets * len(score) + np.append(0, np.cumsum(score[1:] != score[:-1]))
        cases, controls = np.flatnonzero(outcome), np.sort(places[outcome == 0])
        cases = cases[np.argsort(places[cases])]
        counts = np.bincount(sets, 1 - outcome)
        beaten = (controls.searchsorted(places[cases]) + controls.searchsorted(places[cases], "right")) / 2
        return cls(cases, (beaten - (counts.cumsum() - counts)[sets[cases]]) / counts[sets[cases]])

    def area(self, weights: Floats) -> float:
        return float(np.average(self.shares, weights=weights[self.cases]))


def auc(sample: Sample) -> Linearised:
    """The mean over cases of the share of their own controls that they beat.

    A case's influence is (its share - AUC) / cases, and the variance is that of the sets' totals.
    The interval is Student's, on one degree of freedom fewer than there are sets.
    """
    people = len(sample)
    sample, sets = complete_sets(sample)
    placed, influence = Placements.of(sample.outcome, sample.score, sets), np.zeros(len(sample))
    area = float(placed.shares.mean())
    influence[placed.cases] = (placed.shares - area) / len(placed.cases)
    count = int(sets.max()) + 1
    notes = [REVERSED] if area < 0.5 - 1e-12 else []
    if len(sample) < people:
        notes.append(f"From the {counted(count, 'set')} with both a case and a control here.")
    return Linearised(area, influence, sample, " ".join(notes) or None, df=count - 1 or None)


def bootstrap_auc(sample: Sample, draws: int, seed: int) -> Estimate:
    sample, sets = complete_sets(sample)
    if not np.ptp(sets):
        raise NotComputable("One matched set cannot be resampled.")
    return bootstrap_area(sample, Placements.of(sample.outcome, sample.score, sets).area, draws, seed)


def reweighted_auc(outcome: Floats, log_odds: Floats, sets: Ints | None) -> Callable[[Floats], float]:
    assert sets is not None
    order = np.argsort(log_odds)
    placed = Placements.of(outcome[order], snap_ties(log_odds[order]), sets[order])
    return lambda weights: placed.area(weights[order])


def slope(sample: Sample) -> Linearised:
    """The coefficient of the log-odds in a conditional logistic regression, with its model-based error."""
    sample, note = sample.interior()
    sample, sets = complete_sets(sample)
    likelihood = Conditional.of(Predictor(sample.log_odds[:, None]), sample.outcome, sets)
    if likelihood.absorbed().size:
        raise NotComputable("The members of each set have the same risk, so there is no slope.")
    try:
        fit = maximise(likelihood, most_iterations=60)
    except NoSolution:
        raise NotComputable(
            "The risks separate the cases from their own controls, so the slope has no finite fit."
        ) from None
    influence = Summed(math.sqrt(fit.covariance[0, 0]), lambda: influences(fit)[:, 1])
    return Linearised(float(fit.coefficients[0]), influence, sample, note)


def reweighted_slope(outcome: Floats, log_odds: Floats, sets: Ints | None) -> Callable[[Floats], float]:
    assert sets is not None
    line = Conditional.of(Predictor(log_odds[:, None]), outcome, sets)

    def slope_under(weights: Floats) -> float:
        weighted = Conditional(line.predictor, outcome, weights, batches=line.batches)
        try:
            return float(maximise(weighted, start=np.ones(1), tolerance=0.01).coefficients[0])
        except NoSolution:
            return math.nan

    return slope_under
