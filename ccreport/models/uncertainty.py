"""The covariance of a model's population coefficients, carried through each step that changes them."""

from dataclasses import dataclass, replace

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.sampling import Sampling


@dataclass(frozen=True)
class Equations:
    """Estimating equations, sum(instruments x residual) = 0, and how their error moves the coefficients."""

    effect: Floats
    """Coefficients x equations."""
    instruments: Floats
    residual: Floats
    variance: Floats
    """The fall in each residual for a unit rise in log-odds."""


@dataclass(frozen=True)
class Estimated:
    coefficients: Floats
    covariance: Floats | None
    sources: tuple[Equations, ...] = ()
    """The equations on the fitting data that gave them."""

    def covariance_with(self, kernel: Floats) -> Floats:
        """Their covariance with other influences of the same rows, given `Sampling.kernel` of those."""
        total = np.zeros((len(self.coefficients), kernel.shape[1]))
        for source in self.sources:
            total += source.effect @ (source.instruments.T @ (kernel * source.residual[:, None]))
        return total

    def first(self, count: int) -> "Estimated":
        """Without the nuisance terms that follow."""
        covariance = None if self.covariance is None else self.covariance[:count, :count]
        sources = tuple(replace(source, effect=source.effect[:count]) for source in self.sources)
        return Estimated(self.coefficients[:count], covariance, sources)

    def with_fixed_counts(self, sampling: Sampling) -> "Estimated":
        """From the likelihood's covariance to the design's.

        Notes
        -----
        The likelihood takes the number of cases as random. Where the design fixed it, that variance goes
        and the uncertainty of the population's event rate comes in its place. With one stratum only the
        intercept changes: by var(logit P) - 1/n1 - 1/n0.
        """
        if self.covariance is None or not sampling.outcome_dependent:
            return self
        strata, count = sampling.matching_strata, len(sampling.cell_sizes) // 2
        shifts = np.zeros((count, len(self.coefficients)))
        for source in self.sources:
            if strata is None:
                totals = (source.variance @ source.instruments)[None]
            else:
                totals = np.column_stack(
                    [np.bincount(strata, source.variance * z, count) for z in source.instruments.T]
                )
            shifts += totals @ source.effect.T
        cells = np.stack([-shifts, shifts], axis=1).reshape(2 * count, -1)
        fixed = (
            cells.T * np.where(sampling.cell_sizes > 0, 1 / np.maximum(sampling.cell_sizes, 1), 0)
        ) @ cells
        noise = sampling.size_noise.T @ cells
        return replace(self, covariance=_nearest_valid(self.covariance - fixed + noise.T @ noise))

    def solved_again(
        self,
        free: Ints,
        values: Floats,
        jacobian: Floats,
        instruments: Floats,
        variance: Floats,
        residual: Floats,
        sampling: Sampling | None,
        *,
        same_rows: bool,
        target_variance: float = 0.0,
    ) -> "Estimated":
        """After the `free` coefficients took `values` that solve sum(instruments x residual) = 0.

        They now follow the other coefficients, plus the error of these equations: that of their rows under
        `sampling` (None for a population that is known), and `target_variance` for what they aim at.
        """
        coefficients = self.coefficients.copy()
        coefficients[free] = values
        if self.covariance is None:
            return Estimated(coefficients, None)
        slopes = (instruments.T * variance) @ jacobian
        effect = np.zeros((len(coefficients), len(free)))
        effect[free] = np.linalg.inv(slopes[:, free])
        follow = np.eye(len(coefficients)) - effect @ slopes
        carried = Estimated(
            coefficients,
            follow @ self.covariance @ follow.T + target_variance * effect @ effect.T,
            tuple(replace(source, effect=follow @ source.effect) for source in self.sources),
        )
        if sampling is None or carried.covariance is None:
            return carried
        scores = instruments * residual[:, None]
        kernel = sampling.kernel(scores)
        covariance = carried.covariance + effect @ (scores.T @ kernel) @ effect.T
        if not same_rows:
            return replace(carried, covariance=covariance)
        shared = carried.covariance_with(kernel) @ effect.T
        sources = (*carried.sources, Equations(effect, instruments, residual, variance))
        return Estimated(coefficients, _nearest_valid(covariance + shared + shared.T), sources)


def _nearest_valid(covariance: Floats) -> Floats:
    """Sums of modelled and empirical parts can fall just short of positive semi-definite."""
    scale = np.sqrt(np.abs(covariance.diagonal()))
    scale = np.outer(*[np.where(scale > 0, scale, 1.0)] * 2)
    values, vectors = np.linalg.eigh(covariance / scale)
    return covariance if values[0] >= 0 else (vectors * values.clip(min=0)) @ vectors.T * scale
