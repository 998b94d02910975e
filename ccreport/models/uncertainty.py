"""The covariance of a model's population coefficients, carried through each step that changes them.

It is kept as a map from well-scaled errors, never as the matrix itself: with a calendar year and its square
among the terms, that matrix would lose the digits that a person's interval is made of.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.sampling import Sampling


@dataclass(frozen=True)
class Equations:
    """Estimating equations on the fitting data, sum(instruments x residual) = 0."""

    effect: Floats
    """Errors x equations: how their sums make the errors."""
    instruments: Floats
    residual: Floats
    variance: Floats | None
    """The fall in each residual for a unit rise in log-odds, where the model gives the residuals' mean."""


@dataclass(frozen=True)
class Estimated:
    """Coefficients whose error is `loadings` x errors, where the errors have the covariance `core`."""

    coefficients: Floats
    loadings: Floats | None = None
    """None if their uncertainty is unknown."""
    core: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    sources: tuple[Equations, ...] = ()

    @classmethod
    def of_root(cls, coefficients: Floats, root: Floats | None) -> "Estimated":
        return cls(coefficients) if root is None else cls(coefficients, root, np.eye(root.shape[1]))

    @cached_property
    def root(self) -> Floats | None:
        """The lower triangular L whose L L' is the covariance."""
        if self.loadings is None:
            return None
        size = len(self.coefficients)
        wide = np.pad(self.loadings @ covariance_root(self.core), ((0, 0), (0, size)))
        lower = np.asarray(np.linalg.qr(wide.T, mode="r")).T
        return np.asarray(lower * np.where(lower.diagonal() < 0, -1.0, 1.0) + 0.0)

    def covariance_with(self, influences: Floats, sampling: Sampling) -> Floats:
        """The errors' covariance with the column sums of other influences of the fitting rows."""
        kernel = sampling.kernel(influences)
        total = np.zeros((len(self.core), kernel.shape[1]))
        for source in self.sources:
            products = kernel * source.residual[:, None]
            if source.variance is not None and not sampling.general_weights:
                # What a whole cell shares meets the residuals' expected total there, not their noisy one.
                shared = sampling.totals(kernel) / np.maximum(sampling.cell_sizes, 1)[:, None]
                products -= shared[sampling.cells] * source.residual[:, None]
                products += (shared[1::2] - shared[::2])[sampling.cells // 2] * source.variance[:, None]
            total[: len(source.effect)] += source.effect @ (source.instruments.T @ products)
        return total

    def first(self, count: int) -> "Estimated":
        """Without the nuisance terms that follow."""
        loadings = None if self.loadings is None else self.loadings[:count]
        return replace(self, coefficients=self.coefficients[:count], loadings=loadings)

    def with_fixed_counts(self, sampling: Sampling) -> "Estimated":
        """From the likelihood's covariance to the design's.

        Notes
        -----
        The likelihood takes the number of cases as random. Where the design fixed it, that variance goes
        and the uncertainty of the population's event rate comes in its place. With one stratum only the
        intercept changes: by var(logit P) - 1/n1 - 1/n0.
        """
        if self.loadings is None or not sampling.outcome_dependent:
            return self
        strata, count = sampling.matching_strata, len(sampling.cell_sizes) // 2
        shifts = np.zeros((count, len(self.core)))
        for source in self.sources:
            assert source.variance is not None
            if strata is None:
                totals = (source.variance @ source.instruments)[None]
            else:
                totals = np.column_stack(
                    [np.bincount(strata, source.variance * z, count) for z in source.instruments.T]
                )
            shifts[:, : len(source.effect)] += totals @ source.effect.T
        cells = np.stack([-shifts, shifts], axis=1).reshape(2 * count, -1)
        fixed = (cells.T * (sampling.cell_sizes > 0) / np.maximum(sampling.cell_sizes, 1)) @ cells
        noise = sampling.size_noise.T @ cells
        return replace(self, core=self.core - fixed + noise.T @ noise)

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
        target_variance: float | None = None,
    ) -> "Estimated":
        """After the `free` coefficients took `values` that solve sum(instruments x residual) = 0.

        They now follow the other coefficients, plus the error of these equations: that of their rows under
        `sampling` (None for a population that is known), and `target_variance` if their aim is given.
        """
        coefficients = self.coefficients.copy()
        coefficients[free] = values
        if self.loadings is None:
            return Estimated(coefficients)
        slopes = (instruments.T * variance) @ jacobian
        inverse = np.linalg.inv(slopes[:, free])
        loadings = np.hstack([self.loadings, np.eye(len(coefficients))[:, free]])
        loadings[free, : len(self.core)] -= inverse @ (slopes @ self.loadings)
        own, shared = (target_variance or 0.0) * np.eye(len(free)), np.zeros((len(self.core), len(free)))
        sources = self.sources
        if sampling is not None:
            scores = instruments * residual[:, None]
            own = own + sampling.covariance(scores)
            if same_rows:
                shared = self.covariance_with(scores, sampling) @ inverse.T
                effect = np.vstack([np.zeros_like(shared), inverse])
                sources += (
                    Equations(effect, instruments, residual, variance if target_variance is None else None),
                )
        core = np.block([[self.core, shared], [shared.T, inverse @ own @ inverse.T]])
        return Estimated(coefficients, loadings, core, sources)


def covariance_root(covariance: Floats) -> Floats:
    """A root of a covariance, which as a sum of modelled and empirical parts may fall just short of one."""
    scale = np.sqrt(np.abs(covariance.diagonal()))
    scale = np.where(scale > 0, scale, 1.0)
    values, vectors = np.linalg.eigh(covariance / np.outer(scale, scale))
    root: Floats = scale[:, None] * vectors * np.sqrt(values.clip(min=0))
    return root
