"""The one solver: damped Fisher scoring for any family, over blocks of rows that fit in cache."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ccreport.arrays import Bools, Floats, Ints, row_blocks
from ccreport.errors import NotComputable
from ccreport.logistic import expit, log_likelihoods, logit
from ccreport.models.families import Predictor

SMALLEST_RELATIVE_ODDS = 1e-6
"""How near zero a constrained family's odds may go, relative to their mean."""

_WARM_START_ROWS = 60_000
_ORDINARY_ITERATIONS = 10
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
        tolerance = max(tolerance, 1e-6) if len(outcome) >= _WARM_START_ROWS else tolerance
    coefficients = problem.start() if start is None else start
    log_odds = predictor.log_odds(coefficients)
    for iteration in range(most_iterations):
        root, score = problem.whitened_score(coefficients, log_odds)
        if constraints is not None:
            slack = 1 + constraints @ coefficients - SMALLEST_RELATIVE_ODDS
            score = _nearest_feasible(score, constraints, root, slack)
        previous = log_odds
        coefficients, log_odds, change = problem.advance(coefficients, log_odds, root @ score)
        # Huge log-odds, from an extreme value, cannot be held to an absolute tolerance.
        converged = change < tolerance or (
            change < 1e-2 and change < tolerance * float(np.abs(previous).max()) / 10
        )
        if constraints is not None:
            # Odds that creep towards their floor keep changing on the log scale, to no effect.
            converged = converged or bool(
                score @ score < 1e-9 and _at_floor(constraints, coefficients).size > 0
            )
        if converged and constraints is None:
            if iteration > _ORDINARY_ITERATIONS and problem.is_undetermined(coefficients, log_odds, root):
                break
            return Solution(coefficients, log_odds, root, np.zeros(0, dtype=np.intp))
        if converged and constraints is not None:
            binding = _at_floor(constraints, coefficients)
            return Solution(coefficients, log_odds, _along(root, constraints[binding]), binding)
    raise NoSolution("The fit did not converge.")


def refit_many(
    predictor: Predictor, fit: Solution, outcomes: Floats, weights: Floats | None, firth: bool = False
) -> Iterator[Solution | None]:
    """The fit for each row of resampled outcomes or weights; None where there is no fit.

    A resample's information is close to the original's. So linear models take their steps with that, all
    together as matrix products, to within 0.001 standard errors; `solve` takes any that fail to settle.
    """
    count = len(outcomes if outcomes.ndim == 2 or weights is None else weights)
    settled, shifts = np.zeros(count, dtype=bool), np.zeros((count, fit.root.shape[1]))
    if not (predictor.curved or firth):
        shifts, settled = _chord_steps(predictor.matrix @ fit.root, fit.log_odds, outcomes, weights, count)
    for draw in range(count):
        if settled[draw]:
            coefficients = fit.coefficients + fit.root @ shifts[draw]
            yield replace(fit, coefficients=coefficients, log_odds=predictor.log_odds(coefficients))
            continue
        outcome = outcomes[draw] if outcomes.ndim == 2 else outcomes
        weight = weights[draw] if weights is not None and weights.ndim == 2 else weights
        try:
            start = None if fit.binding.size else fit.coefficients
            refit = solve(
                predictor, outcome, weight, start=start, firth=firth, tolerance=1e-4, most_iterations=100
            )
        except NoSolution:
            yield None
        else:
            yield refit


def _chord_steps(
    whitened: Floats, log_odds: Floats, outcomes: Floats, weights: Floats | None, count: int
) -> tuple[Floats, Bools]:
    # Single precision is ample for whitened columns, and twice as fast.
    basis, start = whitened.astype(np.float32), log_odds.astype(np.float32)
    observed = outcomes.astype(np.float32)
    scale = None if weights is None else weights.astype(np.float32)
    shifts = np.zeros((count, basis.shape[1]), dtype=np.float32)
    for _ in range(12):
        residuals = observed - expit(shifts @ basis.T + start)
        if scale is not None:
            residuals *= scale
        step = residuals @ basis
        shifts += step
        settled = np.abs(step).max(axis=1) < 1e-3
        if settled.all():
            break
    return shifts.astype(np.float64), settled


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
        for _ in range(8):
            score = np.zeros(len(trial))
            for rows in row_blocks(len(self.outcome), len(trial) // 2):
                residuals, _ = self._residuals(rows, self.predictor.log_odds(trial, rows))
                score += residuals @ self.predictor.jacobian(trial, rows)
            size = float(np.linalg.norm(score @ root) / np.sqrt(total))
            if not size < last / 2:
                break
            best, trial = trial, trial + root @ (score @ root)
            if size * size / last < 1e-7 and last < np.inf:
                return trial
            last = size
        return best

    def _residuals(self, rows: slice, log_odds: Floats) -> tuple[Floats, Floats]:
        """w (y - p), and the odds against, from one exponential."""
        against = np.exp(np.minimum(-log_odds, 700.0))
        residuals = self.outcome[rows] - 1 / (1 + against)
        return residuals if self.weights is None else residuals * self.weights[rows], against

    def _blocks(
        self, coefficients: Floats, log_odds: Floats
    ) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
        """Each block's rows, residuals and derivative J, and J times the root of the working weights."""
        for rows in row_blocks(len(log_odds), len(coefficients)):
            jacobian = self.predictor.jacobian(coefficients, rows)
            residuals, against = self._residuals(rows, log_odds[rows])
            scale = np.sqrt(against) / (1 + against)
            if self.weights is not None:
                scale *= np.sqrt(self.weights[rows])
            yield rows, residuals, jacobian, jacobian * scale[:, None]

    def whitened_score(self, coefficients: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
        """T and T' x score, so that the scoring step is T T' x score."""
        size = len(coefficients)
        score, information = np.zeros(size), np.zeros((size, size))
        for _, residuals, jacobian, scaled in self._blocks(coefficients, log_odds):
            score += residuals @ jacobian
            information += scaled.T @ scaled
        root = self._root(information, coefficients, log_odds)
        if self.firth:
            for rows, _, jacobian, scaled in self._blocks(coefficients, log_odds):
                whitened = scaled @ root
                leverage = np.einsum("ij,ij->i", whitened, whitened)
                score += (leverage * (0.5 - expit(log_odds[rows]))) @ jacobian
        return root, score @ root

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


def _nearest_feasible(score: Floats, constraints: Floats, root: Floats, slack: Floats) -> Floats:
    """The whitened step nearest to `score` that uses no more than each constraint's slack."""
    step, working = score, np.zeros(0, dtype=np.intp)
    for _ in range(200):
        left = slack + constraints @ (root @ step)
        worst = int(left.argmin())
        if left[worst] > -1e-3 * SMALLEST_RELATIVE_ODDS or worst in working:
            break
        from scipy.optimize import nnls

        working = np.append(working, worst)
        normals = constraints[working] @ root
        # Least-distance programming, by non-negative least squares (Lawson and Hanson, chapter 23).
        system = np.vstack([normals.T, -slack[working] - normals @ score])
        system /= np.linalg.norm(system, axis=0)
        target = np.eye(len(system))[-1]
        residual = system @ nnls(system, target)[0] - target
        step = score - residual[:-1] / residual[-1]
    return step


def _at_floor(constraints: Floats, coefficients: Floats) -> Ints:
    return np.flatnonzero(1 + constraints @ coefficients < 10 * SMALLEST_RELATIVE_ODDS)


def _along(root: Floats, normals: Floats) -> Floats:
    """The part of the root that moves along these constraints."""
    if not len(normals):
        return root
    normals = np.unique(normals, axis=0) @ root
    _, values, directions = np.linalg.svd(normals / np.linalg.norm(normals, axis=1, keepdims=True))
    along: Floats = root @ directions[int((values > 1e-8).sum()) :].T
    return along
