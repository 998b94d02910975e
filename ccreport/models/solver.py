"""The one solver: damped Fisher scoring for any family, over blocks of rows that fit in cache."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ccreport.arrays import Floats, Ints, row_blocks
from ccreport.errors import NotComputable
from ccreport.logistic import expit, log_likelihoods, logit
from ccreport.models.constraints import SMALLEST_RELATIVE_ODDS, along, at_floor, nearest_feasible
from ccreport.models.families import Predictor

_WARM_START_ROWS = 60_000
_FEW_COLUMNS = 8
_ORDINARY_ITERATIONS = 10
_BEFORE_CAUTION = 40
_ILL_CONDITIONED = 1e-7
_SINGULAR = 1e-9


class NoSolution(NotComputable):
    """The likelihood has no unique finite maximum, or the iterations did not reach it."""


@dataclass(frozen=True)
class Solution:
    coefficients: Floats
    log_odds: Floats
    root: Floats
    """T, with T T' the inverse information. It has a column fewer for each constraint that binds."""
    binding: Ints
    """The constraints that bind."""
    root_is_final: bool = False
    """The root is of these very log-odds, and not of those a last small step before."""

    @property
    def covariance(self) -> Floats:
        return self.root @ self.root.T


def solve(
    predictor: Predictor,
    outcome: Floats,
    weights: Floats | None = None,
    *,
    start: Floats | None = None,
    firth: bool = False,
    tolerance: float | None = None,
    most_iterations: int = 200,
) -> Solution:
    """Maximise the binomial likelihood, or Firth's penalised one.

    It has converged when a step moves nobody's log-odds by more than `tolerance`. Under separation each
    step keeps moving some by about 1, however flat the likelihood has become.
    """
    constraints = predictor.constraints()
    problem = _Problem(predictor, outcome, weights, firth, constraints is not None)
    if tolerance is None:
        # Newton's last step squares the error. Scoring only shrinks it, but in a large sample by a lot.
        tolerance = 1e-10 if predictor.curved or firth else 1e-7
        # The information is from before that step, so this also bounds the standard errors' relative error.
        tolerance = 5e-7 if len(outcome) >= _WARM_START_ROWS else tolerance
    coefficients = problem.start() if start is None else start
    log_odds = np.empty(len(outcome))
    for iteration in range(most_iterations):
        if iteration == _BEFORE_CAUTION and constraints is not None:
            problem = replace(problem, cautious=True)
        root, score = problem.whitened_score(coefficients, log_odds, fill=iteration == 0)
        if constraints is not None:
            slack = 1 + constraints @ coefficients - SMALLEST_RELATIVE_ODDS
            score = nearest_feasible(score, constraints, root, slack)
        previous = log_odds
        coefficients, log_odds, change = problem.advance(coefficients, log_odds, root @ score)
        # Huge log-odds, from an extreme value, cannot be held to an absolute tolerance.
        converged = change < tolerance or (
            change < 1e-2 and change < tolerance * float(np.abs(previous).max()) / 10
        )
        if constraints is not None:
            # Odds that creep towards their floor keep changing on the log scale, to no effect.
            converged = converged or bool(
                score @ score < 1e-9 and at_floor(constraints, coefficients).size > 0
            )
        if converged and constraints is None:
            if iteration > _ORDINARY_ITERATIONS and problem.is_undetermined(coefficients, log_odds, root):
                break
            return Solution(coefficients, log_odds, root, np.zeros(0, dtype=np.intp))
        if converged and constraints is not None:
            if problem.cautious:
                root, _ = replace(problem, cautious=False).whitened_score(coefficients, log_odds, fill=False)
            binding = at_floor(constraints, coefficients)
            return Solution(coefficients, log_odds, along(root, constraints[binding]), binding)
    raise NoSolution("The fit did not converge.")


def triangular_factor(blocks: Iterable[Floats]) -> Floats:
    """R of the QR decomposition of these blocks of rows, stacked."""
    triangles: list[Floats] = []
    for block in blocks:
        triangles = [np.asarray(np.linalg.qr(np.vstack([*triangles, block]), mode="r"))]
    return triangles[0]


@dataclass(frozen=True)
class _Problem:
    predictor: Predictor
    outcome: Floats
    weights: Floats | None
    firth: bool
    bounded: bool
    cautious: bool = False
    """Take no variance as below its squared residual.

    A case with odds near zero bends the likelihood far more than expected, and plain scoring never settles.
    """

    def start(self) -> Floats:
        rate = (
            self.outcome.mean() if self.weights is None else self.weights @ self.outcome / self.weights.sum()
        )
        if not 0 < rate < 1:
            raise NoSolution("Both cases and controls are needed.")
        if len(self.outcome) >= _WARM_START_ROWS and (warm := self._warm_start()) is not None:
            return warm
        return self.predictor.flat_start(float(logit(rate)))

    def _warm_start(self) -> Floats | None:
        """Fit a thin sample, then step with its information and everyone's score.

        Such a step costs a third of a full one or less, and still gains more than a digit.
        """
        if self.bounded:
            return None
        # A prime stride, so that data laid out in repeating sets are still sampled across them.
        some = slice(None, None, 31)
        weights = None if self.weights is None else self.weights[some]
        try:
            thin = solve(
                self.predictor.take(some), self.outcome[some], weights, tolerance=0.1, most_iterations=12
            )
        except NoSolution:
            return None
        root, total = (
            thin.root / np.sqrt(31),
            len(self.outcome) if self.weights is None else self.weights.sum(),
        )
        trial: Floats = thin.coefficients
        best, last = trial, np.inf
        # Once near the maximum, renew the information: from a quarter of the rows, unless it is cheap.
        every = 1 if len(trial) <= _FEW_COLUMNS else 4
        for step in range(8):
            score, information = self._quick_derivatives(trial, every=every if step == 1 else 0)
            size = float(np.linalg.norm(score @ root) / np.sqrt(total))
            if not size < last / 2:
                break
            if information is not None:
                values, vectors = np.linalg.eigh(root.T @ information @ root)
                root = root @ vectors / np.sqrt(values) if values[0] > 0.2 else root
            best, trial = trial, trial + root @ (score @ root)
            shrinkage = size if (step, every) == (1, 1) else size / last if step > 1 else 1.0
            if size * shrinkage < 3e-8:
                return np.asarray(trial)
            last = size
        return best

    def _quick_derivatives(self, coefficients: Floats, every: int) -> tuple[Floats, Floats | None]:
        """Everyone's score and, unless `every` is 0, the information as one block in so many estimates it."""
        size, seen = len(coefficients), 0
        score, information = np.zeros(size), np.zeros((size, size))
        for block, rows in enumerate(row_blocks(len(self.outcome), size)):
            residuals, against = self._residuals(rows, self.predictor.log_odds(coefficients, rows))
            score += self.predictor.block_sums(coefficients, rows, residuals)
            if every and block % every == 0:
                scaled = self._scaled(rows, self.predictor.jacobian(coefficients, rows), against)
                information += scaled.T @ scaled
                seen += len(scaled)
        usable = seen and np.isfinite(information).all()
        return score, information * (len(self.outcome) / seen) if usable else None

    def _scaled(self, rows: slice, jacobian: Floats, against: Floats) -> Floats:
        scale = np.sqrt(against)
        scale /= 1 + against
        if self.cautious:
            scale = np.maximum(scale, np.abs(self.outcome[rows] - 1 / (1 + against)))
        if self.weights is not None:
            scale *= np.sqrt(self.weights[rows])
        scaled: Floats = jacobian * scale[:, None]
        return scaled

    def _residuals(self, rows: slice, log_odds: Floats) -> tuple[Floats, Floats]:
        """w (y - p), and the odds against, from one exponential."""
        against = np.negative(log_odds)
        against[against > 700] = 700
        np.exp(against, out=against)
        residuals = 1 / (1 + against)
        np.subtract(self.outcome[rows], residuals, out=residuals)
        if self.weights is not None:
            residuals *= self.weights[rows]
        return residuals, against

    def _blocks(
        self, coefficients: Floats, log_odds: Floats, fill: bool = False
    ) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
        """Each block's rows, residuals and derivative J, and J times the root of the working weights."""
        for rows in row_blocks(len(log_odds), len(coefficients)):
            if fill:
                log_odds[rows] = self.predictor.log_odds(coefficients, rows)
            jacobian = self.predictor.jacobian(coefficients, rows)
            residuals, against = self._residuals(rows, log_odds[rows])
            yield rows, residuals, jacobian, self._scaled(rows, jacobian, against)

    def whitened_score(self, coefficients: Floats, log_odds: Floats, fill: bool) -> tuple[Floats, Floats]:
        """T and the whitened step, which is T' x score but for a penalty. The scoring step is T times it.

        With `fill`, the log-odds are computed on the way, which spares a reading of the matrix.
        """
        size = len(coefficients)
        score, information = np.zeros(size), np.zeros((size, size))
        for _, residuals, jacobian, scaled in self._blocks(coefficients, log_odds, fill):
            score += residuals @ jacobian
            information += scaled.T @ scaled
        root = self._root(information, coefficients, log_odds)
        if not self.firth:
            return root, score @ root
        # The penalty counts each row 1 + leverage times. Without that in the curvature, the step for a level
        # of one person is twice too long, and swings about the maximum for ever.
        curvature = np.eye(size)
        for rows, _, jacobian, scaled in self._blocks(coefficients, log_odds):
            whitened = scaled @ root
            leverage = np.einsum("ij,ij->i", whitened, whitened)
            score += (leverage * (0.5 - expit(log_odds[rows]))) @ jacobian
            whitened *= np.sqrt(leverage)[:, None]
            curvature += whitened.T @ whitened
        return root, np.linalg.solve(curvature, score @ root).astype(np.float64)

    def _root(self, information: Floats, coefficients: Floats, log_odds: Floats) -> Floats:
        scale = np.sqrt(information.diagonal())
        if not (np.isfinite(information).all() and scale.all()):
            raise NoSolution("The information matrix is singular.")
        values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
        if values[0] > _ILL_CONDITIONED:
            root: Floats = vectors / np.sqrt(values) / scale[:, None]
            return root
        # Squaring J has lost too many digits, as with a calendar year and its square: decompose J itself.
        triangle = triangular_factor(scaled / scale for *_, scaled in self._blocks(coefficients, log_odds))
        _, values, transposed = np.linalg.svd(triangle)
        if len(values) < len(scale) or values[-1] < _SINGULAR:
            raise NoSolution("The information matrix is singular.")
        return np.asarray(transposed.T / values / scale[:, None])

    def is_undetermined(self, coefficients: Floats, log_odds: Floats, root: Floats) -> bool:
        """Whether the data say nothing of someone's log-odds.

        Under separation the steps can also stop because the score has sunk below its rounding error.
        """
        unit = 1.0 if self.weights is None else np.sqrt(self.weights.mean())
        return any(
            (np.linalg.norm(jacobian @ root * unit, axis=1) > 1e3 * (1 + np.abs(log_odds[rows]))).any()
            for rows, _, jacobian, _ in self._blocks(coefficients, log_odds)
        )

    def _objective(self, coefficients: Floats, log_odds: Floats) -> float:
        terms = log_likelihoods(self.outcome, log_odds)
        total = float(terms.sum() if self.weights is None else terms @ self.weights)
        if self.firth:
            information = sum(scaled.T @ scaled for *_, scaled in self._blocks(coefficients, log_odds))
            total += np.linalg.slogdet(information)[1] / 2
        return total

    def advance(self, coefficients: Floats, log_odds: Floats, step: Floats) -> tuple[Floats, Floats, float]:
        """Take the step, halved until it gains. Also returns how far the whole step moves the log-odds."""
        current, whole = None, None
        for _ in range(60):
            trial = coefficients + step
            with np.errstate(over="ignore", invalid="ignore"):
                moved = self.predictor.log_odds(trial)
                change = float(
                    np.max([np.abs(moved[rows] - log_odds[rows]).max() for rows in row_blocks(len(moved), 1)])
                )
            whole = change if whole is None else whole
            # A Newton step this short always gains; and no objective can resolve a far shorter one.
            if change < (1e-6 if self.predictor.curved or self.firth else 0.5):
                return trial, moved, whole
            if current is None:
                current = self._objective(coefficients, log_odds)
            if np.isfinite(change) and self._objective(trial, moved) >= current - 1e-13 * abs(current):
                return trial, moved, whole
            step = step / 2
        raise NoSolution("No step improves the fit.")
