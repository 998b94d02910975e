"""Many refits of one model, to resampled outcomes or weights."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ccreport.arrays import Bools, Floats, row_blocks
from ccreport.logistic import binomial_variance, expit
from ccreport.models.likelihoods import Bernoulli, Likelihood
from ccreport.models.solver import NoSolution, Solution, maximise


@dataclass
class Refitter:
    """Fits a model again, to many resamples.

    A resample's information is close to the original's. So linear models take their steps with that, all
    together as matrix products, to within 0.001 standard errors; `maximise` takes any that fail to settle.
    """

    fit: Solution
    _basis: NDArray[np.float32] | None = field(init=False)

    def __post_init__(self) -> None:
        # Made now, so that each worker does not make it again for each batch.
        is_plain = type(self.fit.likelihood) is Bernoulli and not self.fit.predictor.curved
        self._basis = _whitened(self.fit.predictor.matrix, self.fit.root) if is_plain else None

    def refit(self, outcomes: Floats, weights: Floats | None = None) -> Iterator[Solution | None]:
        """The fit for each row of resampled outcomes or weights; None where there is no fit."""
        fit = self.fit
        count = len(outcomes if outcomes.ndim == 2 or weights is None else weights)
        settled, shifts = np.zeros(count, dtype=bool), np.zeros((count, fit.root.shape[1]))
        if self._basis is not None:
            shifts, settled = _chord_steps(self._basis, fit.log_odds, outcomes, weights, count)
        for draw in range(count):
            likelihood = replace(
                fit.likelihood,
                outcome=outcomes[draw] if outcomes.ndim == 2 else outcomes,
                weights=weights[draw] if weights is not None and weights.ndim == 2 else weights,
            )
            if settled[draw]:
                coefficients = fit.coefficients + fit.root @ shifts[draw]
                log_odds = fit.predictor.log_odds(coefficients)
                yield Solution(likelihood, coefficients, log_odds, fit.root, fit.binding)
            else:
                yield self._maximised(likelihood)

    def refit_with_roots(self, outcomes: Floats) -> list[Solution | None]:
        """Each fit with its own root, where finding them all together is the quicker way."""
        fits = list(self.refit(outcomes))
        shared = {draw: fit for draw, fit in enumerate(fits) if fit is not None and fit.root is self.fit.root}
        if len(shared) >= self.fit.predictor.size:
            variances = np.array([binomial_variance(fit.log_odds) for fit in shared.values()])
            lower = np.linalg.cholesky(_informations(self.fit.predictor.matrix, self.fit.root, variances))
            for (draw, fit), inverse in zip(shared.items(), np.linalg.inv(lower), strict=True):
                fits[draw] = replace(fit, root=fit.root @ inverse.T, root_is_final=True)
        return fits

    def _maximised(self, likelihood: Likelihood) -> Solution | None:
        start = None if self.fit.binding.size else self.fit.coefficients
        try:
            return maximise(likelihood, start=start, tolerance=1e-4, most_iterations=100)
        except NoSolution:
            return None


def _whitened(matrix: Floats, root: Floats) -> NDArray[np.float32]:
    # Single precision is ample for whitened columns, and twice as fast.
    basis = np.empty((len(matrix), root.shape[1]), dtype=np.float32, order="F")
    for rows in row_blocks(*matrix.shape):
        basis[rows] = matrix[rows] @ root
    return basis


def _informations(matrix: Floats, root: Floats, variances: Floats) -> Floats:
    """For each row of variances, the lower triangle of T'X'VXT. Products of pairs of columns serve all."""
    size = root.shape[1]
    informations = np.zeros((len(variances), size, size))
    for rows in row_blocks(*matrix.shape):
        columns = root.T @ matrix[rows].T
        for last in range(size):
            informations[:, last, : last + 1] += variances[:, rows] @ (columns[: last + 1] * columns[last]).T
    return informations


def _chord_steps(
    basis: NDArray[np.float32], log_odds: Floats, outcomes: Floats, weights: Floats | None, count: int
) -> tuple[Floats, Bools]:
    start = log_odds.astype(np.float32)
    observed = outcomes.astype(np.float32)
    scale = None if weights is None else weights.astype(np.float32)
    shifts = np.zeros((count, basis.shape[1]), dtype=np.float32)
    for _ in range(12):
        step = np.zeros_like(shifts)
        for rows in row_blocks(*basis.shape):
            residuals = observed[..., rows] - expit(shifts @ basis[rows].T + start[rows])
            if scale is not None:
                residuals *= scale[..., rows]
            step += residuals @ basis[rows]
        shifts += step
        settled = np.abs(step).max(axis=1) < 1e-3
        if settled.all():
            break
    return shifts.astype(np.float64), settled
