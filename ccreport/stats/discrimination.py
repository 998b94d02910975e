"""How well risks rank cases above controls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ccreport.arrays import Floats, Ints, snap_ties
from ccreport.errors import NotComputable
from ccreport.inference.intervals import Estimate, critical_value, normal
from ccreport.inference.resample import repeat
from ccreport.logistic import two_sided_p
from ccreport.stats.cuts import Cuts
from ccreport.stats.linearised import Linearised
from ccreport.stats.sample import Sample

ROC_POINTS = 200
REVERSED = "Below 0.5: controls rank above cases. Check which value is the case."


@dataclass(frozen=True)
class Ranking:
    """Where each case stands among the controls, whatever their weights."""

    cases: Ints
    controls: Ints
    controls_below: Ints
    controls_up_to: Ints
    """As `controls_below`, with the tied ones; the same array if there are no ties."""

    @classmethod
    def of(cls, outcome: Floats, score: Floats) -> "Ranking":
        """For rising scores."""
        is_case = outcome == 1
        cases, controls = np.flatnonzero(is_case), np.flatnonzero(~is_case)
        steps = score[1:] != score[:-1]
        if steps.all():
            below = cases - np.arange(len(cases))
            return cls(cases, controls, below, below)
        edges = np.concatenate([[0], np.flatnonzero(steps) + 1, [len(score)]])
        controls_before = np.append(0, np.cumsum(~is_case))[edges]
        cases_in_run = np.diff(edges - controls_before)
        return cls(
            cases,
            controls,
            controls_before[:-1].repeat(cases_in_run),
            controls_before[1:].repeat(cases_in_run),
        )

    def placements(self, control_weights: Floats) -> Floats:
        """For each case, the share of controls that it beats, with ties as halves."""
        before = np.zeros(len(control_weights) + 1)
        np.cumsum(control_weights, out=before[1:])
        beaten: Floats = before[self.controls_below]
        if self.controls_up_to is not self.controls_below:
            beaten = (beaten + before[self.controls_up_to]) / 2
        beaten /= before[-1]
        return beaten

    def control_placements(self, case_weights: Floats) -> Floats:
        """For each control, the share of cases that beat it, with ties as halves."""
        size = len(self.controls) + 1
        stop_here = np.bincount(self.controls_below, case_weights, size)
        if self.controls_up_to is not self.controls_below:
            stop_here = (stop_here + np.bincount(self.controls_up_to, case_weights, size)) / 2
        not_above = np.cumsum(stop_here, dtype=np.float64)
        beaten_by: Floats = 1 - not_above[:-1] / not_above[-1]
        return beaten_by


def rankings(outcome: Floats, score: Floats, cohorts: Ints | None) -> list[Ranking]:
    """One for everyone or, with cohorts, one for each that has both cases and controls."""
    if cohorts is None:
        return [Ranking.of(outcome, score)]
    found = []
    for rows in (np.flatnonzero(cohorts == cohort) for cohort in np.unique(cohorts)):
        if 0 < outcome[rows].sum() < len(rows):
            own = Ranking.of(outcome[rows], score[rows])
            found.append(replace(own, cases=rows[own.cases], controls=rows[own.controls]))
    if not found:
        raise NotComputable("No cohort here has both cases and controls.")
    return found


def area_under(ranked: Sequence[Ranking], weights: Floats) -> float:
    """The cases' mean placement; NaN if these weights leave some of them no controls."""
    beaten = cases = 0.0
    with np.errstate(invalid="ignore"):
        for ranking in ranked:
            case_weights = weights[ranking.cases]
            beaten += float(ranking.placements(weights[ranking.controls]) @ case_weights)
            cases += case_weights.sum()
        return float(np.divide(beaten, cases))


def reweighted_auc(outcome: Floats, log_odds: Floats, cohorts: Ints | None) -> Callable[[Floats], float]:
    order = np.argsort(log_odds)
    ranked = rankings(outcome[order], snap_ties(log_odds[order]), None if cohorts is None else cohorts[order])
    return lambda weights: area_under(ranked, weights[order])


def auc(sample: Sample) -> Linearised:
    """The chance that a case has a higher risk than a control. Ties count half, and it is never flipped.

    Notes
    -----
    The influences are the placement values, so the variance is DeLong's wherever weights are constant
    within cases and within controls.
    """
    sample.require_classes(1)
    weights, influence = sample.sampling.weights, np.zeros(len(sample))
    placed = []
    for ranking in rankings(sample.outcome, sample.score, sample.cohorts):
        case_weights, control_weights = weights[ranking.cases], weights[ranking.controls]
        placements, share = ranking.placements(control_weights), case_weights.sum()
        departures = ranking.control_placements(case_weights) - placements @ case_weights / share
        influence[ranking.controls] = departures * control_weights * (share / control_weights.sum())
        placed.append((ranking.cases, case_weights, placements))
    total = sum(case_weights.sum() for _, case_weights, _ in placed)
    area = min(float(sum(placements @ case_weights for _, case_weights, placements in placed) / total), 1.0)
    for cases, case_weights, placements in placed:
        influence[cases] = case_weights * (placements - area)
    influence /= total
    if min(sample.cases, len(sample) - sample.cases) < 2:
        too_few = "No interval: that needs two cases and two controls."
        return Linearised(area, influence, sample, too_few, has_interval=False)
    return Linearised(area, influence, sample, REVERSED if area < 0.5 - 1e-12 else None)


def bootstrap_auc(sample: Sample, draws: int, seed: int) -> Estimate:
    """The AUC with a percentile interval, from resampling people within the design's cells."""
    sample.require_classes()
    ranked = rankings(sample.outcome, sample.score, sample.cohorts)
    return bootstrap_area(sample, partial(area_under, ranked), draws, seed)


def bootstrap_area(sample: Sample, under: Callable[[Floats], float], draws: int, seed: int) -> Estimate:
    """For any AUC that is a function of the weights."""
    variance = sample.sampling.variance
    if variance.df == 0:
        return normal(under(sample.weights), 0.0, df=0)
    resample = variance.bootstrap(sample.canonical_order())

    def areas(generator: np.random.Generator, count: int) -> Floats:
        resamples = map(sample.resampled_weights, resample(generator, count))
        return np.array([under(weights) for weights in resamples])

    drawn = repeat(areas, draws, seed, rows=len(sample), stream="AUC bootstrap", label="AUC bootstrap")
    # With few clusters the percentiles move out, as t does from the normal (Hesterberg's expanded interval).
    tail = 0.025 if variance.df is None else two_sided_p(critical_value(variance.df)) / 2
    lower, upper = np.nanquantile(drawn, [tail, 1 - tail]).clip(0, 1).tolist()
    method = f"percentile bootstrap, {draws:,} draws" + ("" if variance.df is None else " of clusters")
    area = under(sample.weights)
    return Estimate(area, lower, upper, float(np.nanstd(drawn, ddof=1)), method=method)


def roc_curve(sample: Sample, cuts: Cuts) -> tuple[Floats, Floats]:
    """1 - specificity and sensitivity at the cuts, to which it adds points evenly spaced along the curve."""
    sample.require_unmatched()
    sample.require_classes(1)
    cases = np.append(0.0, np.cumsum(sample.weights * sample.outcome))
    controls = sample.share_before - cases
    cases, controls = cases / cases[-1], controls / controls[-1]
    rows = np.searchsorted(cases + controls, np.linspace(0, 2, ROC_POINTS)).clip(1, len(sample)) - 1
    starts = np.searchsorted(sample.score, sample.score[rows], side="left")
    stops = np.searchsorted(sample.score, sample.score[rows], side="right")
    cuts.add_all(np.union1d(starts, stops))
    falling = cuts.positions[::-1]
    return (1 - controls[falling]).clip(0, 1), (1 - cases[falling]).clip(0, 1)
