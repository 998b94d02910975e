"""What fit tests examine: a model of the outcome in the sample, and what was estimated for it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ccreport.arrays import Floats, Ints, row_blocks, side_by_side, snap_ties
from ccreport.errors import NotComputable
from ccreport.inference.sampling import Sampling
from ccreport.inference.variance import Variance
from ccreport.logistic import binomial_variance, expit
from ccreport.models.diagnosis import independent_columns
from ccreport.models.families import Extended, Predictor
from ccreport.models.likelihoods import Bernoulli, Likelihood
from ccreport.models.solver import NoSolution, Solution, maximise
from ccreport.stats.fit.weights import LocalWeights, SplitWeights
from ccreport.stats.sample import Sample

Ordered = TypeVar("Ordered", bound=np.generic)
_LARGEST_LOG_ODDS = 300.0
_WELL_CONDITIONED = 1e4


@dataclass(frozen=True)
class Derivative:
    """How the log-odds move with whatever was estimated here. It is read in blocks, and never held whole.

    Its first `size` columns are J, for the coefficients, on a basis that makes them nearly orthonormal. The
    rest are the change for one standard error of each of the predictor's `stand_ins`.
    """

    fit: Solution
    order: Ints | None
    """Each person's row in the predictor; None if they are in the same order."""
    stand_in_errors: Floats | None

    @property
    def size(self) -> int:
        return int(self.fit.root.shape[1])

    def at(self, people: Ints | slice) -> Floats:
        """J for these people."""
        rows = people if self.order is None else self.order[people]
        columns: Floats = np.dot(self.fit.root.T, self.fit.predictor.jacobian(self.fit.coefficients, rows).T)
        return columns.T

    def in_row_order(self, values: NDArray[Ordered]) -> NDArray[Ordered]:
        """Values along the last axis, from the people's order to the predictor's."""
        return values if self.order is None else values.take(self._ranks, axis=-1)

    def blocks(self) -> Iterator[slice]:
        """Rows of the predictor."""
        return row_blocks(len(self.fit.log_odds), len(self.fit.coefficients))

    def sums(self, rows: slice, values: Floats) -> Floats:
        """Values for a block of rows, times its columns before `basis` is applied."""
        own = self.fit.predictor.block_sums(self.fit.coefficients, rows, values)
        return own if self.stand_in_errors is None else np.hstack([own, self.stand_in_sums(rows, values)])

    def stand_in_sums(self, rows: slice, values: Floats) -> Floats:
        return self.fit.predictor.stand_in_sums(self.fit.coefficients, rows, values)

    @cached_property
    def basis(self) -> Floats:
        root, errors = self.fit.root, self.stand_in_errors
        if errors is None:
            return root
        return np.block(
            [[root, np.zeros((len(root), errors.shape[1]))], [np.zeros((len(errors), root.shape[1])), errors]]
        )

    @cached_property
    def _ranks(self) -> Ints:
        ranks = np.empty(len(self.fit.log_odds), dtype=np.intp)
        ranks[self.order] = np.arange(len(ranks))
        return ranks


@dataclass(frozen=True)
class Null:
    """One fitted model, with people in order of rising score."""

    outcome: Floats
    score: Floats
    """What the tails are cut on: the population's log-odds, without any nuisance term."""
    log_odds: Floats
    """In the sample."""
    derivative: Derivative
    split: SplitWeights | None
    """Set only where weights depend on more than the outcome and stratum, and so weight the residuals."""
    design_variance: Variance
    """Read only beside `split`."""
    has_adjustment: bool = False
    """The log-odds hold a score's `adjust` terms, which the tails are not cut on."""

    @property
    def weights(self) -> Floats | None:
        return None if self.split is None else self.split.remainder

    @cached_property
    def plain_log_odds(self) -> Floats:
        """What directions are made of: the log-odds, without the bends of an offset estimated here."""
        if self.split is None:
            return self.log_odds
        plain: Floats = self.log_odds - self.split.offset + self.split.offset.mean()
        if self.has_adjustment:
            # Weights are modelled by the score alone, and often depend on those terms too.
            plain = np.polyval(np.polyfit(self.score, plain, 1), self.score).astype(np.float64)
        return plain

    @cached_property
    def variance(self) -> Floats:
        variance = binomial_variance(self.log_odds)
        return variance if self.weights is None else variance * self.weights

    @cached_property
    def residual(self) -> Floats:
        # Not y - p, which rounds to 0 for a case whose risk is near 1.
        residual = np.empty(len(self.outcome))
        for rows in row_blocks(len(residual), 1):
            sign = 2 * self.outcome[rows] - 1
            residual[rows] = sign * expit(-sign * self.log_odds[rows])
        return residual if self.weights is None else residual * self.weights

    @cached_property
    def local_weights(self) -> LocalWeights:
        assert self.split is not None
        return LocalWeights(self.split.controls, self.split.cases, self.log_odds, self.split.remainder > 0)

    @cached_property
    def effective_people(self) -> float:
        """Kish's effective number of cases or of controls, whichever is smaller."""
        classes = self.local_weights.cases.weights, self.local_weights.controls.weights
        return min(float(own.sum() ** 2 / (own @ own)) for own in classes)

    @cached_property
    def estimation(self) -> tuple[Floats, Floats, Floats]:
        """(J'VJ)^-1; J'V times the frequencies' columns; and J'(y - p), which is 0 at the maximum."""
        derivative, root = self.derivative, self.derivative.fit.root
        residual = derivative.in_row_order(self.residual)
        if derivative.fit.root_is_final:
            score = derivative.fit.predictor.jacobian_sums(derivative.fit.coefficients, residual)
            return np.eye(derivative.size), np.zeros((derivative.size, 0)), score @ root
        variance = derivative.in_row_order(self.variance)
        products, score = np.zeros((len(root), len(derivative.basis))), np.zeros(len(root))
        jacobian = partial(derivative.fit.predictor.jacobian, derivative.fit.coefficients)
        for rows in derivative.blocks() if root.size else ():
            columns, deviation = jacobian(rows), np.sqrt(variance[rows])
            scaled = columns.T * deviation
            products[:, : len(root)] += scaled @ scaled.T
            if derivative.stand_in_errors is not None:
                products[:, len(root) :] += derivative.stand_in_sums(rows, scaled * deviation)
            score += residual[rows] @ columns
        information, drift = np.hsplit(root.T @ products @ derivative.basis, [derivative.size])
        if products.diagonal() @ np.square(root).sum(axis=1) > _WELL_CONDITIONED:
            # Change basis before squaring, or the tests' variances lose the digits that they are made of.
            information[:] = 0
            for rows in derivative.blocks():
                scaled = jacobian(rows) @ root * np.sqrt(variance[rows])[:, None]
                information += scaled.T @ scaled
        return np.linalg.inv(information).astype(np.float64), drift, score @ root


@dataclass(frozen=True)
class Hypothesis:
    """A model for the sample, which can be fitted again to other outcomes."""

    sample: Sample
    rows: Ints | None
    """Where the people of `sample` are in the predictor; None if they are in the same order."""
    fit: Solution
    lost_df: int
    """What Hosmer and Lemeshow's test loses: 2 for a fit or a refitted slope, 1 for an intercept, else 0."""
    rescore: Callable[[Solution], Floats] | None = None
    """The score under another fit; None if refitting leaves it as it is."""
    stand_in_errors: Floats | None = None
    note: str | None = None
    split: SplitWeights | None = None
    """In the order of `sample`."""

    @cached_property
    def null(self) -> Null:
        return self._null(self.fit, self.sample.outcome, self.sample.log_odds, self.rows)

    def refitted(self, fit: Solution, outcome: Floats) -> Null:
        """The null for other outcomes, which are in the predictor's order."""
        if self.rescore is None:
            return self._null(fit, outcome, self.sample.log_odds, None)
        score = self.rescore(fit)
        rows = np.argsort(score)
        return self._null(fit, outcome[rows], snap_ties(score[rows]), rows)

    def _null(self, fit: Solution, outcome: Floats, score: Floats, rows: Ints | None) -> Null:
        return Null(
            outcome,
            score,
            (fit.log_odds if rows is None else fit.log_odds[rows]).clip(
                -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS
            ),
            Derivative(fit, rows, self.stand_in_errors),
            self.split,
            self.sample.sampling.variance,
            self.sample.is_score and bool(self.sample.adjustment.size),
        )


def fixed_risks(sample: Sample, nuisance: Floats | None = None, *, free_slope: bool = False) -> Hypothesis:
    """The hypothesis for risks that were not fitted to these people.

    On a cohort it is the risks as they stand. Where the design set the share of cases, the intercept is
    refitted (in each stratum), so that only the shape is tested. `nuisance` has further terms to fit, with
    rows as they were before the sample was sorted. With `free_slope`, the slope is refitted too.
    """
    sample, note = sample.interior()
    sample.require_classes()
    if sample.log_odds[0] == sample.log_odds[-1]:
        raise NotComputable("Everyone has the same risk, so there is no shape to test.")
    sampling = sample.sampling
    columns = np.zeros((len(sample), 0))
    if sampling.outcome_dependent or not sample.absolute or nuisance is not None or free_slope:
        further, intercept = stratum_terms(sample.outcome, sampling), np.ones((len(sample), 1))
        if free_slope:
            further = side_by_side(further, sample.log_odds[:, None])
        if nuisance is not None:
            further = side_by_side(further, nuisance[sample.order])
        columns = side_by_side(intercept, independent_columns(further, intercept))
    split = sample.split_weights
    offset, weights = (sampling.offset, None) if split is None else (split.offset, split.remainder)
    predictor = Predictor(columns, sample.log_odds + offset)
    likelihood = Bernoulli(predictor, sample.outcome, weights)
    if not predictor.size:
        log_odds = sample.log_odds if weights is None else sample.log_odds + offset
        fit = Solution(likelihood, np.zeros(0), log_odds, np.zeros((0, 0)), np.zeros(0, dtype=np.intp))
        return Hypothesis(sample, None, fit, lost_df=0, note=note, split=split)
    return Hypothesis(sample, None, _fit(likelihood), lost_df=1 + free_slope, note=note, split=split)


def fitted_here(
    sample: Sample,
    score: Predictor,
    fit: Solution,
    stand_in_errors: Floats | None = None,
    to_score: Callable[[Floats], Floats] = np.asarray,
) -> Hypothesis:
    """The hypothesis for a model on its own data. All but `sample` are in the order of the fit.

    `score` is the model without the design's offset or any nuisance term, whose coefficients come last.
    `to_score` is whatever more was done to its log-odds to rank `sample`.
    """
    sampling, split = sample.as_drawn, sample.split_weights
    predictor, further = fit.predictor, stratum_terms(fit.likelihood.outcome, sampling)
    if further.size:
        further = independent_columns(further, predictor.jacobian(fit.coefficients))
    plain = predictor.size == score.size and not further.size and sampling.common_offset is not None
    if further.size or sample.sampling.general_weights:
        offset, weights = sampling.offset, None
        if split is not None:
            ranks = np.empty(len(sample), dtype=np.intp)
            ranks[sample.order] = np.arange(len(sample))
            offset, weights = split.offset[ranks], split.remainder[ranks]
        if sample.sampling.general_weights:
            # The fit was to the population. Tests are far steadier on the sample's scale.
            predictor = predictor.shifted(offset)
        if further.size:
            predictor = Extended(further, base=predictor)
        fit = _fit(replace(fit.likelihood, predictor=predictor, weights=weights))

    def rescore(refit: Solution) -> Floats:
        return to_score(refit.log_odds if plain else score.log_odds(refit.coefficients[: score.size]))

    return Hypothesis(sample, sample.order, fit, 2, rescore, stand_in_errors, split=split)


def stratum_terms(outcome: Floats, sampling: Sampling) -> Floats:
    """Indicators of the matching strata that hold both cases and controls, but for the first."""
    strata = sampling.matching_strata
    if strata is None:
        return np.zeros((len(outcome), 0))
    cases, people = np.bincount(strata, outcome), np.bincount(strata)
    mixed = np.flatnonzero((cases > 0) & (cases < people))
    indicators: Floats = (strata == mixed[1:, None]).astype(np.float64).T
    return indicators


def _fit(likelihood: Likelihood) -> Solution:
    try:
        return maximise(likelihood)
    except NoSolution:
        raise NotComputable(
            "The test needs terms for the strata or for missing calls, and they separate cases from controls."
        ) from None
