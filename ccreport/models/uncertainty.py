"""The covariance of a model's population coefficients, carried through each step that changes them.

It is kept as a map from well-scaled errors, never as the matrix itself: with a calendar year and its square
among the terms, that matrix would lose the digits that a person's interval is made of.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from ccreport.arrays import Floats, Ints, row_blocks
from ccreport.inference.sampling import Sampling
from ccreport.logistic import binomial_variance, expit
from ccreport.models.families import Predictor


@dataclass(frozen=True)
class EstimatingEquations:
    """Estimating equations, sum(instrument x weight x (outcome - risk)) = 0."""

    instruments: Predictor
    """Its derivative at `coefficients` is the instruments."""
    coefficients: Floats
    outcome: Floats | float
    """With a constant in its place, the equations set the mean risk."""
    log_odds: Floats
    weights: Floats | float = 1.0
    centred: bool = False
    """The rows were reweighted to a target from elsewhere: only their spread within classes is error."""

    @classmethod
    def on_columns(
        cls,
        columns: Floats,
        outcome: Floats | float,
        log_odds: Floats,
        weights: Floats | float,
        centred: bool = False,
    ) -> "EstimatingEquations":
        return cls(Predictor(columns), np.zeros(columns.shape[1]), outcome, log_odds, weights, centred)

    def sums(self, values: Floats) -> Floats:
        return self.instruments.jacobian_sums(self.coefficients, values)

    def residual(self) -> Floats:
        residual = expit(self.log_odds)
        np.subtract(self.outcome, residual, out=residual)
        residual *= self.weights
        if self.centred:
            classes, weights = (
                np.asarray(self.outcome, dtype=np.intp),
                np.broadcast_to(self.weights, residual.shape),
            )
            residual -= weights * (np.bincount(classes, residual) / np.bincount(classes, weights))[classes]
        return residual

    def variance(self) -> Floats:
        """The fall in each residual for a unit rise in log-odds."""
        variance = binomial_variance(self.log_odds)
        variance *= self.weights
        return variance

    def covariance(self, sampling: Sampling, basis: Floats) -> Floats:
        """Of the equations' sums, times `basis`."""
        residual, jacobian = self.residual(), partial(self.instruments.jacobian, self.coefficients)
        # The basis goes first, or nearly collinear columns would lose their digits in the squares.
        return sampling.variance.covariance(
            (rows, (basis.T @ jacobian(rows).T * residual[rows]).T, np.eye(basis.shape[1]))
            for rows in row_blocks(len(residual), basis.shape[1])
        )


@dataclass(frozen=True)
class UncertainCoefficients:
    """Coefficients whose error is `loadings` x errors, where the errors have the covariance `core`."""

    coefficients: Floats
    loadings: Floats | None = None
    """None if their uncertainty is unknown."""
    core: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    sources: tuple[tuple[Floats, EstimatingEquations], ...] = ()
    """The equations on the fitting data, each after the matrix by which their sums make the errors."""

    @classmethod
    def of_root(cls, coefficients: Floats, root: Floats | None) -> "UncertainCoefficients":
        return cls(coefficients) if root is None else cls(coefficients, root, np.eye(root.shape[1]))

    @cached_property
    def root(self) -> Floats | None:
        """The lower triangular L whose L L' is the covariance."""
        if self.loadings is None:
            return None
        size = len(self.coefficients)
        # Only the errors that reach the coefficients need a valid covariance.
        basis, triangle = np.linalg.qr(self.loadings.T)
        wide = np.pad(triangle.T @ covariance_root(basis.T @ self.core @ basis), ((0, 0), (0, size)))
        lower = np.asarray(np.linalg.qr(wide.T, mode="r")).T
        return np.asarray(lower * np.where(lower.diagonal() < 0, -1.0, 1.0) + 0.0)

    @property
    def variances(self) -> Floats:
        assert self.loadings is not None
        variances: Floats = (self.loadings @ self.core * self.loadings).sum(axis=1)
        return variances

    def covariance_with(self, influences: Floats, sampling: Sampling) -> Floats:
        """The errors' covariance with the column sums of other influences of the fitting rows."""
        kernel = sampling.variance.kernel(influences)
        total = np.zeros((len(self.core), kernel.shape[1]))
        for effect, source in self.sources:
            if source.centred or sampling.by_outcome is None:
                products = kernel * source.residual()[:, None]
            else:
                products = sampling.by_outcome.times_residuals(kernel, source.residual(), source.variance())
            total[: len(effect)] += effect @ source.sums(products).T
        return total

    def first(self, count: int) -> "UncertainCoefficients":
        """Without the nuisance terms that follow."""
        loadings = None if self.loadings is None else self.loadings[:count]
        return replace(self, coefficients=self.coefficients[:count], loadings=loadings)

    def with_fixed_counts(self, sampling: Sampling) -> "UncertainCoefficients":
        """From the likelihood's covariance to the design's.

        Notes
        -----
        The likelihood takes the number of cases as random. Where the design fixed it, that variance goes
        and the uncertainty of the population's event rate comes in its place. With one stratum only the
        intercept changes: by var(logit P) - 1/n1 - 1/n0. With several, so does any term that differs
        between them (Breslow and Cain 1988).
        """
        cells, strata = sampling.by_outcome, sampling.matching_strata
        if self.loadings is None or cells is None or not sampling.outcome_dependent:
            return self
        counts, count = cells.counts, len(cells.counts)
        shifts = np.zeros((count, len(self.core)))
        for effect, source in self.sources:
            variance = source.variance()
            totals = source.sums(variance)[None] if strata is None else np.zeros((count, effect.shape[1]))
            for rows in row_blocks(len(variance), effect.shape[1]) if strata is not None else ():
                jacobian = source.instruments.jacobian(source.coefficients, rows)
                totals += cells.stratum_totals(jacobian * variance[rows, None], rows)
            shifts[:, : len(effect)] += totals @ effect.T
        if strata is not None:
            # The fitted counts are the observed ones if the strata are terms. If not, only they keep every
            # variance from falling below zero.
            cases = np.bincount(strata, expit(self.sources[0][1].log_odds), count)
            counts = np.column_stack([counts.sum(axis=1) - cases, cases])
        fixed = shifts.T * (1 / np.where(counts > 0, counts, np.inf)).sum(axis=1) @ shifts
        noise = cells.odds_noise.T @ shifts
        return replace(self, core=self.core - fixed + noise.T @ noise)

    def solved_again(
        self,
        predictor: Predictor,
        coefficients: Floats,
        free: Ints,
        equations: EstimatingEquations,
        sampling: Sampling | None,
        *,
        same_rows: bool,
        target_variance: float = 0.0,
    ) -> "UncertainCoefficients":
        """With new `coefficients`, of which the `free` ones were changed to solve these equations.

        Those now follow the other coefficients, plus the error of the equations: that of their rows under
        `sampling` (None for a population that is known), and the `target_variance` of what they aim at.
        """
        if self.loadings is None:
            return UncertainCoefficients(coefficients)
        instruments = equations.instruments.jacobian(equations.coefficients)
        slopes = predictor.jacobian_sums(coefficients, instruments * equations.variance()[:, None])
        inverse = np.linalg.inv(slopes[:, free]).astype(np.float64)
        loadings = np.hstack([self.loadings, np.eye(len(coefficients))[:, free]])
        loadings[free, : len(self.core)] -= inverse @ (slopes @ self.loadings)
        own, shared = target_variance * inverse @ inverse.T, np.zeros((len(self.core), len(free)))
        sources = self.sources
        if sampling is not None:
            own = own + equations.covariance(sampling, inverse.T)
        if sampling is not None and same_rows:
            shared = self.covariance_with(instruments * equations.residual()[:, None], sampling) @ inverse.T
            sources += ((np.vstack([np.zeros_like(shared), inverse]), equations),)
        return UncertainCoefficients(
            coefficients, loadings, np.block([[self.core, shared], [shared.T, own]]), sources
        )


def covariance_root(covariance: Floats) -> Floats:
    """A root of a covariance, which as a sum of modelled and empirical parts may fall just short of one."""
    scale = np.sqrt(np.abs(covariance.diagonal()))
    scale = np.where(scale > 0, scale, 1.0)
    values, vectors = np.linalg.eigh(covariance / np.outer(scale, scale))
    root: Floats = scale[:, None] * vectors * np.sqrt(values.clip(min=0))
    return root
