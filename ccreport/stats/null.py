"""What fit tests examine: a model of the outcome in the sample, and what was estimated for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.errors import NotComputable
from ccreport.logistic import binomial_variance, expit
from ccreport.models.families import Extended, Predictor
from ccreport.models.solver import NoSolution, Solution, solve
from ccreport.sampling import Sampling
from ccreport.stats.sample import Sample, snap_ties

_LARGEST_LOG_ODDS = 300.0


@dataclass(frozen=True)
class Null:
    """One fitted model, with people in order of rising score."""

    outcome: Floats
    score: Floats
    """What the tails are cut on: the population's log-odds, without any nuisance term."""
    log_odds: Floats
    """In the sample."""
    jacobian: Floats
    """The derivative of `log_odds` in what was estimated here, on columns that are nearly orthonormal."""
    frequency_noise: Floats | None
    """The change in `log_odds` for one standard error of each allele frequency."""
    sampling: Sampling | None
    """Set only where selection depends on more than the outcome, so that residuals carry weights."""

    @property
    def weights(self) -> Floats | None:
        return None if self.sampling is None else self.sampling.leftover_weights

    @cached_property
    def risk(self) -> Floats:
        return expit(self.log_odds)

    @cached_property
    def variance(self) -> Floats:
        variance = binomial_variance(self.log_odds)
        return variance if self.weights is None else variance * self.weights

    @cached_property
    def residual(self) -> Floats:
        # Not y - p, which rounds to 0 for a case whose risk is near 1.
        sign = 2 * self.outcome - 1
        residual = sign * expit(-sign * self.log_odds)
        return residual if self.weights is None else residual * self.weights

    @cached_property
    def inverse_information(self) -> Floats:
        scaled = self.jacobian * np.sqrt(self.variance)[:, None]
        return np.asarray(np.linalg.inv(scaled.T @ scaled), dtype=np.float64)

    @cached_property
    def leftover_score(self) -> Floats:
        """J'(y - p): zero at a maximum-likelihood fit, but not at Firth's."""
        return self.residual @ self.jacobian


@dataclass(frozen=True)
class Hypothesis:
    """A model for the sample, which can be fitted again to other outcomes."""

    sample: Sample
    rows: Ints | None
    """Where the people of `sample` are in the predictor; None if they are in the same order."""
    predictor: Predictor
    fit: Solution
    lost_df: int
    """What Hosmer and Lemeshow's test loses: 2 on the fitting data, 1 for a refitted intercept, else 0."""
    rescore: Callable[[Solution], Floats] | None = None
    """The score under another fit; None if refitting leaves it as it is."""
    frequency_errors: Floats | None = None
    firth: bool = False
    note: str | None = None

    @cached_property
    def null(self) -> Null:
        rows = slice(None) if self.rows is None else self.rows
        return self._null(self.fit, self.sample.outcome, self.sample.log_odds, rows)

    def refitted(self, fit: Solution, outcome: Floats) -> Null:
        """The null for other outcomes, which are in the predictor's order."""
        if self.rescore is None:
            return self._null(fit, outcome, self.sample.log_odds, slice(None))
        score = self.rescore(fit)
        rows = np.argsort(score)
        return self._null(fit, outcome[rows], snap_ties(score[rows]), rows)

    @cached_property
    def _whitened(self) -> Floats:
        return self.predictor.matrix @ self.fit.root

    def _null(self, fit: Solution, outcome: Floats, score: Floats, rows: Ints | slice) -> Null:
        whitened = (
            self.predictor.jacobian(fit.coefficients) @ fit.root if self.predictor.curved else self._whitened
        )
        noise = self.predictor.frequency_derivative(fit.coefficients)
        sampling = self.sample.sampling
        return Null(
            outcome,
            score,
            fit.log_odds[rows].clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS),
            whitened[rows] if isinstance(rows, slice) else whitened.take(rows, axis=0),
            None if noise is None or self.frequency_errors is None else noise[rows] @ self.frequency_errors,
            None if sampling.leftover_weights is None else sampling,
        )


def fixed_risks(sample: Sample, nuisance: Floats | None = None) -> Hypothesis:
    """The hypothesis for risks that were not fitted to these people.

    On a cohort it is the risks as they stand. Where the design set the share of cases, the intercept is
    refitted (in each stratum), so that only the shape is tested. `nuisance` has further terms to fit, with
    rows as they were before the sample was sorted.
    """
    sample, note = sample.interior()
    sample.require_classes()
    if sample.log_odds[0] == sample.log_odds[-1]:
        raise NotComputable("Everyone has the same risk, so there is no shape to test.")
    sampling = sample.sampling
    columns = np.zeros((len(sample), 0))
    if sampling.outcome_dependent or not sample.absolute or nuisance is not None:
        further = [stratum_terms(sample.outcome, sampling)]
        further += [] if nuisance is None else [nuisance[sample.order]]
        intercept = np.ones((len(sample), 1))
        columns = np.hstack([intercept, independent_columns(np.hstack(further), intercept)])
    predictor = Predictor(np.asfortranarray(columns), sample.log_odds + sampling.offset)
    if not predictor.size:
        fit = Solution(np.zeros(0), sample.log_odds, np.zeros((0, 0)), np.zeros(0, dtype=np.intp))
        return Hypothesis(sample, None, predictor, fit, lost_df=0, note=note)
    return Hypothesis(
        sample, None, predictor, _fit(predictor, sample.outcome, sampling), lost_df=1, note=note
    )


def fitted_here(
    sample: Sample,
    outcome: Floats,
    sampling: Sampling,
    score: Predictor,
    predictor: Predictor,
    fit: Solution,
    frequency_errors: Floats | None = None,
    firth: bool = False,
) -> Hypothesis:
    """The hypothesis for a model on its own data. All but `sample` are in the order of the fit.

    `score` is the model without the design's offset or any nuisance term, whose coefficients come last.
    """
    further = stratum_terms(outcome, sampling)
    if further.size:
        further = independent_columns(further, predictor.jacobian(fit.coefficients))
    plain = predictor.size == score.size and not further.size and sampling.common_offset is not None
    if further.size or sampling.general_weights:
        if sampling.general_weights:
            # The fit was to the population. Tests are far steadier on the sample's scale.
            predictor = predictor.shifted(sampling.offset)
        if further.size:
            predictor = Extended(further, base=predictor)
        fit = _fit(predictor, outcome, sampling, firth)

    def rescore(refit: Solution) -> Floats:
        return refit.log_odds if plain else score.log_odds(refit.coefficients[: score.size])

    return Hypothesis(sample, sample.order, predictor, fit, 2, rescore, frequency_errors, firth)


def stratum_terms(outcome: Floats, sampling: Sampling) -> Floats:
    """Indicators of the matching strata that hold both cases and controls, but for the first."""
    strata = sampling.matching_strata
    if strata is None:
        return np.zeros((len(outcome), 0))
    cases, people = np.bincount(strata, outcome), np.bincount(strata)
    mixed = np.flatnonzero((cases > 0) & (cases < people))
    indicators: Floats = (strata[:, None] == mixed[1:]).astype(np.float64)
    return indicators


def independent_columns(candidates: Floats, given: Floats) -> Floats:
    """The candidates that neither `given` nor the earlier ones determine."""
    if not candidates.size:
        return candidates
    basis = np.linalg.qr(given)[0]
    left = candidates - basis @ (basis.T @ candidates)
    products, lengths = left.T @ left, np.square(candidates).sum(axis=0)
    chosen = []
    for column, length in enumerate(lengths):
        if products[column, column] > 1e-9 * length:
            chosen.append(column)
            products = products - np.outer(products[column], products[column]) / products[column, column]
    return candidates[:, chosen]


def _fit(predictor: Predictor, outcome: Floats, sampling: Sampling, firth: bool = False) -> Solution:
    try:
        return solve(predictor, outcome, sampling.leftover_weights, firth=firth)
    except NoSolution:
        raise NotComputable(
            "The test needs terms for the strata or for missing calls, and they separate cases from controls."
        ) from None
