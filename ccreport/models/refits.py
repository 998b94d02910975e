"""Many refits of one model, to resampled outcomes or weights."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ccreport.arrays import Bools, Floats
from ccreport.logistic import expit
from ccreport.models.families import Predictor
from ccreport.models.solver import NoSolution, Solution, solve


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
