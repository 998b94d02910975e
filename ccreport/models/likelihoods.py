"""What the solver maximises: a log-likelihood's value, score and information, over blocks of rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ccreport.arrays import Floats, Ints, row_blocks
from ccreport.logistic import expit, log_likelihoods, logit
from ccreport.models.families import Predictor

Block = tuple[slice | Ints, Floats, Floats, Floats]
"""Some rows, their residuals r, J and a factor A. They add r'J to the score, and A'A to the information."""


@dataclass(frozen=True)
class Likelihood(ABC):
    """Of these outcomes, given the predictor's log-odds. J is their derivative in the coefficients."""

    predictor: Predictor
    outcome: Floats
    weights: Floats | None = None
    cautious: bool = False
    """Overstate the information where plain scoring never settles, as for a case with odds near zero."""

    penalised: ClassVar[bool] = False
    """It has a finite maximum even under separation."""
    remedies: ClassVar[str] = (
        "Remove these terms, merge their sparse levels, or ask for Firth's fit (firth=True, --firth)."
    )
    """For separation."""

    @property
    def is_newton(self) -> bool:
        """The expected information is also the observed, so that each scoring step is Newton's."""
        return not (self.predictor.curved or self.penalised)

    @abstractmethod
    def value(self, coefficients: Floats, log_odds: Floats) -> float: ...

    @abstractmethod
    def blocks(self, coefficients: Floats, log_odds: Floats, fill: bool = False) -> Iterator[Block]:
        """With `fill`, the log-odds are computed on the way, which spares a reading of the matrix."""

    def whitened_step(self, coefficients: Floats, log_odds: Floats, score: Floats, root: Floats) -> Floats:
        """s, for the step T s, where the root T has T T' the inverse information."""
        return score @ root

    def comparisons(self, rows: slice) -> tuple[Floats, Floats]:
        """Columns and outcomes that are collinear or separated just when this likelihood has no maximum."""
        return self.predictor.jacobian(np.zeros(self.predictor.size), rows), self.outcome[rows]

    @abstractmethod
    def start(self) -> Floats | None:
        """Coefficients to start from; None without both cases and controls."""


class Bernoulli(Likelihood):
    """Independent outcomes: the sum of w (y log p + (1 - y) log(1 - p))."""

    def value(self, coefficients: Floats, log_odds: Floats) -> float:
        terms = log_likelihoods(self.outcome, log_odds)
        return float(terms.sum() if self.weights is None else terms @ self.weights)

    def blocks(self, coefficients: Floats, log_odds: Floats, fill: bool = False) -> Iterator[Block]:
        for rows in row_blocks(len(log_odds), len(coefficients)):
            if fill:
                log_odds[rows] = self.predictor.log_odds(coefficients, rows)
            jacobian = self.predictor.jacobian(coefficients, rows)
            residuals, against = self._residuals(rows, log_odds[rows])
            yield rows, residuals, jacobian, self._factor(rows, jacobian, against)

    def start(self) -> Floats | None:
        rate = (
            self.outcome.mean() if self.weights is None else self.weights @ self.outcome / self.weights.sum()
        )
        return self.predictor.flat_start(float(logit(rate))) if 0 < rate < 1 else None

    def take(self, rows: slice) -> "Bernoulli":
        weights = None if self.weights is None else self.weights[rows]
        return Bernoulli(self.predictor.take(rows), self.outcome[rows], weights)

    def quick_derivatives(self, coefficients: Floats, every: int) -> tuple[Floats, Floats | None]:
        """Everyone's score and, unless `every` is 0, the information as one block in so many estimates it."""
        size, seen = len(coefficients), 0
        score, information = np.zeros(size), np.zeros((size, size))
        for block, rows in enumerate(row_blocks(len(self.outcome), size)):
            residuals, against = self._residuals(rows, self.predictor.log_odds(coefficients, rows))
            score += self.predictor.block_sums(coefficients, rows, residuals)
            if every and block % every == 0:
                factor = self._factor(rows, self.predictor.jacobian(coefficients, rows), against)
                information += factor.T @ factor
                seen += len(factor)
        usable = seen and np.isfinite(information).all()
        return score, information * (len(self.outcome) / seen) if usable else None

    def _residuals(self, rows: slice, log_odds: Floats) -> tuple[Floats, Floats]:
        """w (y - p), and the odds against, from one exponential."""
        against = np.negative(log_odds)
        against[against > 700] = 700
        np.exp(against, out=against)
        residuals = against + 1
        np.reciprocal(residuals, out=residuals)
        np.subtract(self.outcome[rows], residuals, out=residuals)
        if self.weights is not None:
            residuals *= self.weights[rows]
        return residuals, against

    def _factor(self, rows: slice, jacobian: Floats, against: Floats) -> Floats:
        """J sqrt(w p (1 - p)). A cautious fit takes no variance as below its squared residual."""
        scale = np.sqrt(against)
        scale /= 1 + against
        if self.cautious:
            scale = np.maximum(scale, np.abs(self.outcome[rows] - 1 / (1 + against)))
        if self.weights is not None:
            scale *= np.sqrt(self.weights[rows])
        return jacobian * scale[:, None]


class Firth(Bernoulli):
    """Firth's (1993) penalised likelihood: the Bernoulli's, plus log det(information) / 2."""

    penalised = True

    def value(self, coefficients: Floats, log_odds: Floats) -> float:
        information = sum(factor.T @ factor for *_, factor in self.blocks(coefficients, log_odds))
        return super().value(coefficients, log_odds) + float(np.linalg.slogdet(information)[1]) / 2

    def whitened_step(self, coefficients: Floats, log_odds: Floats, score: Floats, root: Floats) -> Floats:
        """The penalty adds h (1/2 - p) to each residual, where h is the leverage."""
        # It counts each row 1 + h times. Without that in the curvature, the step for a level of one person
        # is twice too long, and swings about the maximum for ever.
        curvature = np.eye(len(score))
        for rows, _, jacobian, factor in self.blocks(coefficients, log_odds):
            whitened = factor @ root
            leverage = np.einsum("ij,ij->i", whitened, whitened)
            score = score + (leverage * (0.5 - expit(log_odds[rows]))) @ jacobian
            whitened *= np.sqrt(leverage)[:, None]
            curvature += whitened.T @ whitened
        return np.linalg.solve(curvature, score @ root).astype(np.float64)
