"""What a score says of the outcome, when it has no scale of its own."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.errors import NotComputable
from ccreport.formatting import percent
from ccreport.inference.intervals import Estimate, Scale, p_value_of
from ccreport.logistic import expit, logit
from ccreport.models.conditional import Conditional, influences
from ccreport.models.diagnosis import independent_columns
from ccreport.models.families import Predictor
from ccreport.models.likelihoods import Bernoulli, Likelihood
from ccreport.models.solver import NoSolution, Solution, maximise
from ccreport.stats.cuts import Cuts
from ccreport.stats.discrimination import auc
from ccreport.stats.fit.null import Hypothesis, fixed_risks, stratum_terms
from ccreport.stats.fit.within_sets import matched_hypothesis
from ccreport.stats.linearised import Linearised, Summed, population_mean
from ccreport.stats.sample import Sample, standardised
from ccreport.stats.within_sets import complete_sets

PERCENTILES = (0, 1, 5, 10, 20, 40, 60, 80, 90, 95, 99, 100)
MIDDLE = PERCENTILES.index(40)
"""The band that the others are compared with."""
_NORMAL = NormalDist()


def band_name(band: int) -> str:
    return f"{PERCENTILES[band]} to {PERCENTILES[band + 1]}"


@dataclass(frozen=True)
class Regression:
    """A logistic regression on some columns and then the `adjust` terms, as the design calls for.

    It is conditional in matched sets, weighted under general weights, and otherwise the ordinary one, with
    a term for each sampling stratum.
    """

    sample: Sample
    fit: Solution
    ranking_columns: int
    """How many columns come before those of the strata."""

    @classmethod
    def of(cls, sample: Sample, own: Floats) -> "Regression":
        sample.require_classes()
        sampling, ones = sample.sampling, np.ones((len(sample), 1))
        likelihood: Likelihood
        start = None
        if sampling.sets is None:
            columns = np.hstack([own, ones, independent_columns(sample.adjustment, ones)])
            size, strata = columns.shape[1], stratum_terms(sample.outcome, sampling)
            columns = np.hstack([columns, independent_columns(strata, columns[:, own.shape[1] :])])
            weights, start = sampling.fit_weights, np.zeros(columns.shape[1])
            start[own.shape[1]] = logit(np.average(sample.outcome, weights=weights)) - np.mean(
                sampling.fit_offset
            )
            predictor = Predictor(columns, sampling.fit_offset)
            likelihood = Bernoulli(
                predictor, sample.outcome, None if weights is None else weights / weights.mean()
            )
        else:
            # What was matched on is absorbed by the sets.
            first = np.unique(sampling.sets, return_index=True, return_inverse=True)
            within = sample.adjustment - sample.adjustment[first[1][first[2]]]
            columns = np.hstack([own, independent_columns(within, ones)])
            size, likelihood = (
                columns.shape[1],
                Conditional.of(Predictor(columns), sample.outcome, sampling.sets),
            )
        if not size:
            return cls(
                sample,
                Solution(likelihood, np.zeros(0), np.zeros(len(sample)), columns[:0], sample.order[:0]),
                0,
            )
        try:
            return cls(sample, maximise(likelihood, start=start, most_iterations=60), size)
        except NoSolution:
            raise NotComputable(
                "The regression has no single finite fit: its terms separate cases from controls, or repeat"
                " one another."
            ) from None

    def coefficient(self, column: int) -> Linearised:
        """With the model's standard error or, under general weights, the design's."""
        fit, sample = self.fit, self.sample
        value, weights = float(fit.coefficients[column]), fit.likelihood.weights

        def by_row() -> Floats:
            if sample.sampling.sets is not None:
                return influences(fit)[:, 1 + column]
            residuals = (sample.outcome - expit(fit.log_odds)) * (1.0 if weights is None else weights)
            influence: Floats = fit.predictor.matrix @ fit.covariance[column] * residuals
            return influence

        if weights is not None:
            return Linearised(value, by_row(), sample, heavy_tailed=True)
        return Linearised(value, Summed(math.sqrt(fit.covariance[column, column]), by_row), sample)

    def odds_ratio(self, column: int) -> Linearised:
        found = self.coefficient(column)
        ratio = math.exp(min(found.value, 700))
        return replace(
            found, value=ratio, influence=Summed(ratio * found.std_error, lambda: ratio * found.by_row)
        )

    @property
    def log_likelihood(self) -> float:
        return self.fit.likelihood.value(self.fit.coefficients, self.fit.log_odds)

    @cached_property
    def auc(self) -> Linearised:
        """Of the fitted log-odds, taken as fixed, with the influence in the order of `sample`."""
        self.sample.require_unmatched()
        size = self.ranking_columns
        log_odds = (self.fit.predictor.matrix[:, :size] * self.fit.coefficients[:size]).sum(axis=1)
        order = np.argsort(log_odds)
        found = auc(replace(self.sample.take(order), exact_log_odds=log_odds[order]))
        return Linearised(found.value, found.by_row[np.argsort(order)], self.sample)


class Marker:
    """The regressions of one sample on its score. `cut_at` are the positions of the user's cut-offs."""

    def __init__(self, sample: Sample, cut_at: Ints) -> None:
        self.everyone, self._cut_at = sample, cut_at
        sample.require_classes()
        # Without the prevalence, the controls stand for the population.
        weights = sample.weights * (1 if sample.sampling.knows_population else 1 - sample.outcome)
        self.reference: Floats = weights / weights.sum()

    @cached_property
    def in_sds(self) -> Floats:
        people, score = np.count_nonzero(self.reference), self.everyone.score
        if not np.ptp(score[self.reference > 0]):
            raise NotComputable("The score does not vary here, or only among the cases.")
        centred = score - self.reference @ score
        return centred / math.sqrt(self.reference @ np.square(centred) * people / (people - 1))

    def _regression(self, own: Floats, rows: Ints | None = None) -> Regression:
        sample = self.everyone if rows is None else self.everyone.take(rows)
        if sample.sampling.sets is not None:
            sample = complete_sets(sample)[0]
        return Regression.of(sample, own[np.isin(self.everyone.order, sample.order)])

    @cached_property
    def with_score(self) -> Regression:
        return self._regression(self.in_sds[:, None])

    @cached_property
    def without_score(self) -> Regression:
        return self._regression(np.zeros((len(self.everyone), 0)))

    def auc_gain(self) -> Linearised:
        full, base = self.with_score.auc, self.without_score.auc
        return Linearised(full.value - base.value, full.by_row - base.by_row, full.sample)

    def added_value_test(self) -> Estimate:
        """A weighted likelihood's ratio is not chi-squared, so weights take Wald's test."""
        if self.everyone.sampling.general_weights:
            slope = self.with_score.coefficient(0)
            if (p_value := slope.estimate(Scale(), 0.0).p_value) is None:
                raise NotComputable("The design gives the score's coefficient no standard error here.")
            note = "Wald's test with the design's variance: the likelihood ratio does not hold under it."
            return Estimate((slope.value / slope.std_error) ** 2, p_value=p_value, method="Wald", note=note)
        ratio = max(2 * (self.with_score.log_likelihood - self.without_score.log_likelihood), 0.0)
        return Estimate(ratio, p_value=p_value_of(math.sqrt(ratio), None), method="likelihood ratio, 1 df")

    @cached_property
    def edges(self) -> Ints:
        """Where each band starts, and the end. Equal scores stay together, at their middle percentile.

        An edge within a few people of an end, a cut-off or another edge moves there.
        """
        score, before = self.everyone.score, np.append(0.0, self.reference.cumsum())
        middle = (before[score.searchsorted(score)] + before[score.searchsorted(score, "right")]) / 2
        wanted = middle.searchsorted(np.array(PERCENTILES[1:-1]) / 100 - 1e-10)
        cuts = Cuts(len(score), self._cut_at.tolist())
        return np.array([0, *sorted(map(cuts.at_or_near, wanted.tolist())), len(score)])

    @cached_property
    def bands(self) -> Ints:
        return np.arange(len(self.edges) - 1).repeat(np.diff(self.edges))

    @cached_property
    def _mixed_bands(self) -> list[int]:
        cases = np.bincount(self.bands, self.everyone.outcome)
        known = np.bincount(self.bands, self.everyone.weights > 0)
        return [int(band) for band in np.flatnonzero((cases > 0) & (cases < known))]

    @cached_property
    def _by_band(self) -> tuple[list[int], Regression]:
        others = [band for band in self._mixed_bands if band != MIDDLE]
        rows = np.flatnonzero(np.isin(self.bands, self._mixed_bands))
        return others, self._regression(1.0 * (self.bands[:, None] == others), rows)

    def share_in(self, band: int) -> float:
        return float(self.reference[self.edges[band] : self.edges[band + 1]].sum())

    def band_odds_ratio(self, band: int) -> Linearised:
        if MIDDLE not in self._mixed_bands:
            raise NotComputable("The middle fifth lacks cases or controls, or the score has too few values.")
        if band not in self._mixed_bands:
            raise NotComputable("This band is empty, or lacks cases or controls.")
        others, regression = self._by_band
        found, share = regression.odds_ratio(others.index(band)), self.share_in(band)
        if math.isclose(100 * share, PERCENTILES[band + 1] - PERCENTILES[band], rel_tol=0.2):
            return found
        return replace(
            found, note=f"It holds {percent(share)}: equal scores, and very few people, are not split."
        )

    def liability_r2(self) -> Linearised:
        """What the score adds to the `adjust` terms, each model's R^2 being that of Lee et al. (2012).

        Two simple samples are regressed as they stand, and corrected for ascertainment. Any other design is
        weighted to the population, where there is nothing to correct.
        """
        sample = self.everyone
        sample.require_population()
        as_drawn = sample.sampling.two_samples is not None
        weights = np.full(len(sample), 1 / len(sample)) if as_drawn else sample.weights
        rate, base = population_mean(sample, sample.outcome), np.ones((len(sample), 1))
        base = np.hstack([base, independent_columns(sample.adjustment, base)])
        fits = [_linear_r2(x, sample.outcome, weights) for x in (np.column_stack([base, self.in_sds]), base)]

        def gain(full: float, without: float, prevalence: float) -> float:
            share = float(weights @ sample.outcome) if as_drawn else prevalence
            return on_liability_scale(full, prevalence, share) - on_liability_scale(
                without, prevalence, share
            )

        at = np.array([fits[0][0], fits[1][0], rate.value])
        steps = 1e-5 * np.array([1, 1, min(rate.value, 1 - rate.value)])
        slopes = np.array([gain(*(at + step)) - gain(*(at - step)) for step in np.diag(steps)]) / (2 * steps)
        influence = slopes[0] * fits[0][1] + slopes[1] * fits[1][1]
        if as_drawn:  # The correction has taken out the effect of the share of cases.
            classes = sample.outcome.astype(np.intp)
            influence -= (np.bincount(classes, influence) / np.bincount(classes))[classes]
        if not -1e-9 < (value := float(gain(*at))) < 1:
            raise NotComputable("The formula gives a value outside 0 to 1: these data do not suit its model.")
        note = f"For a prevalence of {percent(rate.value)}."
        return Linearised(max(value, 0.0), influence + slopes[2] * rate.by_row, sample, note)


def _linear_r2(columns: Floats, outcome: Floats, weights: Floats) -> tuple[float, Floats]:
    """R^2 = 1 - RSS / TSS, and its influence."""
    root = np.sqrt(weights)
    coefficients = np.linalg.lstsq(columns * root[:, None], outcome * root)[0]
    residual, total = np.square(outcome - columns @ coefficients), np.square(outcome - weights @ outcome)
    left = float(weights @ residual / (weights @ total))
    return 1 - left, weights * (left * total - residual) / float(weights @ total)


def on_liability_scale(r2: float, prevalence: float, case_share: float) -> float:
    """C R^2 / (1 + C theta R^2), for the R^2 of a linear regression in a sample with this share of cases."""
    threshold = -_NORMAL.inv_cdf(prevalence)
    density = _NORMAL.pdf(threshold)
    scale = (prevalence * (1 - prevalence) / density) ** 2 / (case_share * (1 - case_share))
    shift = density / prevalence * (case_share - prevalence) / (1 - prevalence)
    return scale * r2 / (1 + scale * shift * (shift - threshold) * r2)


def linear_in_score(sample: Sample) -> Hypothesis:
    """The hypothesis that the log-odds are linear in the score, beside the `adjust` terms."""
    if np.count_nonzero(np.diff(sample.score)) < 2:
        raise NotComputable("The score has under three values, so there is no shape to test.")
    in_sds = replace(sample, exact_log_odds=standardised(sample.score))
    if sample.sampling.sets is None:
        return fixed_risks(in_sds, sample.adjusted_for, free_slope=True)
    if sample.adjustment.size:
        raise NotComputable("In matched sets the tests take no `adjust` terms. Leave those out to have them.")
    return matched_hypothesis(in_sds, None, free_slope=True)
