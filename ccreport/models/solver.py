"""The one solver: damped Fisher scoring for any likelihood and family."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ccreport.arrays import Floats, Ints, row_blocks
from ccreport.errors import NotComputable
from ccreport.models.constraints import SMALLEST_RELATIVE_ODDS, along, at_floor, nearest_feasible
from ccreport.models.families import Predictor
from ccreport.models.likelihoods import Bernoulli, Likelihood

_WARM_START_ROWS = 60_000
_WARM_START_STRIDE = 31
"""A prime, so that data laid out in repeating sets are still sampled across them."""
_FEW_COLUMNS = 8
_LARGE_TOLERANCE = 5e-7
_ORDINARY_ITERATIONS = 10
_BEFORE_CAUTION = 40
_ILL_CONDITIONED = 1e-7
_SINGULAR = 1e-9


class NoSolution(NotComputable):
    """The likelihood has no unique finite maximum, or the iterations did not reach it."""


@dataclass(frozen=True)
class Solution:
    likelihood: Likelihood
    coefficients: Floats
    log_odds: Floats
    root: Floats
    """T, with T T' the inverse information. It has a column fewer for each constraint that binds."""
    binding: Ints
    """The constraints that bind."""
    root_is_final: bool = False
    """The root is of these very log-odds, and not of those a last small step before."""

    @property
    def predictor(self) -> Predictor:
        return self.likelihood.predictor

    @property
    def covariance(self) -> Floats:
        return self.root @ self.root.T


def solve(predictor: Predictor, outcome: Floats, weights: Floats | None = None, **options: Any) -> Solution:
    """Logistic regression, with `maximise`'s options."""
    return maximise(Bernoulli(predictor, outcome, weights), **options)


def maximise(
    likelihood: Likelihood,
    *,
    start: Floats | None = None,
    tolerance: float | None = None,
    most_iterations: int = 200,
) -> Solution:
    """Fisher scoring with step halving, within the family's constraints.

    It has converged when a step moves nobody's log-odds by more than `tolerance`. Under separation each
    step keeps moving some by about 1, however flat the likelihood has become.
    """
    constraints, is_large = likelihood.predictor.constraints(), len(likelihood.outcome) >= _WARM_START_ROWS
    if tolerance is None:
        # Newton's last step squares the error. Scoring only shrinks it, but in a large sample by a lot.
        # The information is from before that step, so this also bounds the standard errors' relative error.
        tolerance = _LARGE_TOLERANCE if is_large else 1e-7 if likelihood.is_newton else 1e-10
    if start is None and is_large and constraints is None and isinstance(likelihood, Bernoulli):
        start = _warm_start(likelihood)
    if (coefficients := likelihood.start() if start is None else start) is None:
        raise NoSolution("Both cases and controls are needed.")
    log_odds, working = np.empty(len(likelihood.outcome)), likelihood
    for iteration in range(most_iterations):
        if iteration == _BEFORE_CAUTION and constraints is not None:
            working = replace(likelihood, cautious=True)
        score, root = _score_and_root(working, coefficients, log_odds, fill=iteration == 0)
        step = working.whitened_step(coefficients, log_odds, score, root)
        if constraints is not None:
            slack = 1 + constraints @ coefficients - SMALLEST_RELATIVE_ODDS
            step = nearest_feasible(step, constraints, root, slack)
        previous = log_odds
        coefficients, log_odds, change = _advance(working, coefficients, log_odds, root @ step)
        # Huge log-odds, from an extreme value, cannot be held to an absolute tolerance.
        converged = change < tolerance or (
            change < 1e-2 and change < tolerance * float(np.abs(previous).max()) / 10
        )
        if constraints is None:
            if not converged:
                continue
            if iteration > _ORDINARY_ITERATIONS and _is_undetermined(working, coefficients, log_odds, root):
                break
            return Solution(likelihood, coefficients, log_odds, root, np.zeros(0, dtype=np.intp))
        # Odds that creep towards their floor keep changing on the log scale, to no effect.
        if converged or (step @ step < 1e-9 and at_floor(constraints, coefficients).size):
            if working.cautious:
                _, root = _score_and_root(likelihood, coefficients, log_odds)
            binding = at_floor(constraints, coefficients)
            return Solution(likelihood, coefficients, log_odds, along(root, constraints[binding]), binding)
    raise NoSolution("The fit did not converge.")


def triangular_factor(blocks: Iterable[Floats]) -> Floats:
    """R of the QR decomposition of these blocks of rows, stacked."""
    triangles: list[Floats] = []
    for block in blocks:
        triangles = [np.asarray(np.linalg.qr(np.vstack([*triangles, block]), mode="r"))]
    return triangles[0]


def _warm_start(likelihood: Bernoulli) -> Floats | None:
    """Fit a thin sample, then step with its information and everyone's score.

    Such a step costs a third of a full one or less, and still gains more than a digit.
    """
    try:
        thin = maximise(
            likelihood.take(slice(0, None, _WARM_START_STRIDE)), tolerance=0.1, most_iterations=12
        )
    except NoSolution:
        return None
    root = thin.root / np.sqrt(_WARM_START_STRIDE)
    total = len(likelihood.outcome) if likelihood.weights is None else likelihood.weights.sum()
    trial: Floats = thin.coefficients
    best, last, last_score = trial, np.inf, np.zeros(0)
    # Once near the maximum, renew the information: from some of the rows, unless it is cheap.
    every = 1 if len(trial) <= _FEW_COLUMNS else 3
    for step in range(10):
        score, information = likelihood.quick_derivatives(trial, every=every if step == 1 else 0)
        size = float(np.linalg.norm(score @ root) / np.sqrt(total))
        if not size < last / 2:
            break
        if information is not None:
            values, vectors = np.linalg.eigh(root.T @ information @ root)
            root = root @ vectors / np.sqrt(values) if values[0] > 0.2 else root
        move = root @ (score @ root)
        if step > 1:
            move = _by_bfgs(score, root, trial - best, last_score - score)
        best, trial = trial, trial + move
        shrinkage = size if (step, every) == (1, 1) else size / last if step > 1 else 1.0
        # Convergence is judged by whoever moves most, which with skewed predictors is far above the average.
        reach = np.abs(thin.predictor.jacobian(trial) @ move).max()
        if reach * shrinkage < _LARGE_TOLERANCE / 2:
            return np.asarray(trial)
        last, last_score = size, score
    return best


def _by_bfgs(score: Floats, root: Floats, last_move: Floats, fall: Floats) -> Floats:
    """The step, with the information corrected by the `fall` in the score over the last move."""
    curvature = last_move @ fall
    if not curvature > 0:
        return root @ (score @ root)
    along = last_move @ score / curvature
    move = root @ ((score - along * fall) @ root)
    return np.asarray(move + last_move * (along - fall @ move / curvature))


def _score_and_root(
    likelihood: Likelihood, coefficients: Floats, log_odds: Floats, fill: bool = False
) -> tuple[Floats, Floats]:
    """The score, and T, with T T' the inverse information."""
    size = len(coefficients)
    score, information = np.zeros(size), np.zeros((size, size))
    for _, residuals, jacobian, factor in likelihood.blocks(coefficients, log_odds, fill):
        score += residuals @ jacobian
        information += factor.T @ factor
    scale = np.sqrt(information.diagonal())
    if not (np.isfinite(information).all() and scale.all()):
        raise NoSolution("The information matrix is singular.")
    values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
    if values[0] > _ILL_CONDITIONED:
        return score, vectors / np.sqrt(values) / scale[:, None]
    # Squaring the factor has lost too many digits, as with a calendar year and its square: decompose it.
    triangle = triangular_factor(factor / scale for *_, factor in likelihood.blocks(coefficients, log_odds))
    _, values, transposed = np.linalg.svd(triangle)
    if len(values) < size or values[-1] < _SINGULAR:
        raise NoSolution("The information matrix is singular.")
    return score, transposed.T / values / scale[:, None]


def _advance(
    likelihood: Likelihood, coefficients: Floats, log_odds: Floats, step: Floats
) -> tuple[Floats, Floats, float]:
    """Take the step, halved until it gains. Also returns how far the whole step moves the log-odds."""
    current, whole = None, None
    for _ in range(60):
        trial = coefficients + step
        with np.errstate(over="ignore", invalid="ignore"):
            moved = likelihood.predictor.log_odds(trial)
            change = float(
                np.max([np.abs(moved[rows] - log_odds[rows]).max() for rows in row_blocks(len(moved), 1)])
            )
        whole = change if whole is None else whole
        # A Newton step this short always gains; and no objective can resolve a far shorter one.
        if change < (0.5 if likelihood.is_newton else 1e-6):
            return trial, moved, whole
        if current is None:
            current = likelihood.value(coefficients, log_odds)
        if np.isfinite(change) and likelihood.value(trial, moved) >= current - 1e-13 * abs(current):
            return trial, moved, whole
        step = step / 2
    raise NoSolution("No step improves the fit.")


def _is_undetermined(likelihood: Likelihood, coefficients: Floats, log_odds: Floats, root: Floats) -> bool:
    """Whether the data say nothing of someone's log-odds.

    Under separation the steps can also stop because the score has sunk below its rounding error.
    """
    unit = 1.0 if likelihood.weights is None else np.sqrt(likelihood.weights.mean())
    return any(
        (np.linalg.norm(jacobian @ root * unit, axis=1) > 1e3 * (1 + np.abs(log_odds[rows]))).any()
        for rows, _, jacobian, _ in likelihood.blocks(coefficients, log_odds)
    )
