"""Conditional logistic regression: the likelihood of who the cases are, given their number in each set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.errors import InputError, quoted
from ccreport.models.families import Predictor
from ccreport.models.likelihoods import Block, Likelihood
from ccreport.models.set_laws import Batch, batches_of
from ccreport.models.solver import Solution

_ROUNDING = 1e-11


@dataclass(frozen=True)
class Conditional(Likelihood):
    """The sum over sets of w (the cases' log-odds - log B). A set's members share its weight.

    The predictor is linear, and has no intercept.
    """

    batches: Sequence[Batch] = field(kw_only=True)

    remedies = "Remove these terms, or merge their sparse levels."

    @classmethod
    def of(cls, predictor: Predictor, outcome: Floats, sets: Ints) -> "Conditional":
        return cls(predictor, outcome, batches=batches_of(sets, outcome))

    def value(self, coefficients: Floats, log_odds: Floats) -> float:
        total = 0.0
        for batch in self.batches:
            law = batch.law(log_odds)
            by_set = (self.outcome[batch.rows] * law.log_odds).sum(axis=0) - law.log_total
            total += float(by_set.sum() if self.weights is None else by_set @ self.weights[batch.rows[0]])
        return total

    def blocks(self, coefficients: Floats, log_odds: Floats, fill: bool = False) -> Iterator[Block]:
        if fill:
            log_odds[:] = self.predictor.log_odds(coefficients)
        for batch, columns in zip(self.batches, self.columns, strict=True):
            law, scale = batch.law(log_odds), None
            residuals = self.outcome[batch.rows] - law.chances
            if self.weights is not None:
                residuals *= self.weights[batch.rows]
                scale = np.sqrt(self.weights[batch.rows])
            rows, jacobian = batch.rows.ravel(), columns.reshape(len(columns), -1).T
            residuals = residuals.ravel()
            for factor in law.factors(columns if scale is None else columns * scale):
                yield rows, residuals, jacobian, factor
                # The score is given once, with the first of the batch's factors.
                rows, residuals, jacobian = rows[:0], residuals[:0], jacobian[:0]

    def start(self) -> Floats | None:
        return np.zeros(self.predictor.size) if self.batches else None

    def comparisons(self, rows: slice) -> tuple[Floats, Floats]:
        """Each case less each control of its set, as a row that is a case."""
        differences = []
        for batch, columns in zip(self.batches, self.columns, strict=True):
            ranked = np.take_along_axis(columns, np.argsort(-self.outcome[batch.rows], axis=0)[None], axis=1)
            cases, controls = ranked[:, : batch.cases, None], ranked[:, None, batch.cases :]
            differences.append((cases - controls).reshape(len(columns), -1).T[rows])
        stacked = np.vstack(differences)
        return stacked, np.ones(len(stacked))

    @cached_property
    def columns(self) -> list[Floats]:
        """By batch, columns x members x sets: each less the set's first, which the likelihood cannot see."""
        arranged = [self.predictor.matrix.T.take(batch.rows, axis=1) for batch in self.batches]
        return [columns - columns[:, :1] for columns in arranged]

    def chances(self, log_odds: Floats) -> Floats:
        """That each row is a case. In a set without both cases and controls, it is the outcome itself."""
        chances = self.outcome.copy()
        for batch in self.batches:
            chances[batch.rows] = batch.law(log_odds).chances
        return chances

    def absorbed(self) -> Ints:
        """The columns that vary within no set."""
        spread = np.max([np.abs(columns).max(axis=(1, 2)) for columns in self.columns], axis=0)
        return np.flatnonzero(spread <= _ROUNDING * np.abs(self.predictor.matrix).max(axis=0))


def without_intercept(model: Predictor, outcome: Floats, sets: Ints, names: Sequence[str]) -> Conditional:
    """The likelihood of a model whose first column is its intercept. `names` are those of the others."""
    if not names:
        raise InputError("Matched sets absorb the intercept, so the formula needs at least one term.")
    likelihood = Conditional.of(Predictor(model.matrix[:, 1:], model.offset), outcome, sets)
    if absorbed := [names[column] for column in likelihood.absorbed().tolist()]:
        raise InputError(
            f"Matching absorbs {quoted(absorbed)}: the members of each set share the same value, so no effect"
            " can be estimated. Remove what was matched on from the formula, or merge a level that no set"
            " varies in. An interaction with a term that does vary can stay, as in 'x + x:age'."
        )
    return likelihood


def influences(fit: Solution) -> Floats:
    """Rows x coefficients, with a first column of 0 for the intercept. A set's influence is its rows' sum."""
    likelihood = fit.likelihood
    assert isinstance(likelihood, Conditional)
    found = np.zeros((len(fit.log_odds), 1 + fit.predictor.size))
    for rows, residuals, jacobian, _ in likelihood.blocks(fit.coefficients, fit.log_odds):
        found[rows, 1:] = jacobian * residuals[:, None] @ fit.covariance
    return found
