"""The smooth calibration curve, and how far it lies from the diagonal."""

from dataclasses import dataclass

import numpy as np

from ccreport.arrays import Floats
from ccreport.disclosure import FEWEST_SHOWN, all_rounded
from ccreport.errors import NotComputable
from ccreport.inference.intervals import Estimate
from ccreport.logistic import expit, logit
from ccreport.models.uncertainty import EstimatingEquations
from ccreport.stats.calibration import regress
from ccreport.stats.sample import Sample

KNOT_QUANTILES = {
    5: (0.05, 0.275, 0.5, 0.725, 0.95),
    4: (0.05, 0.35, 0.65, 0.95),
    3: (0.1, 0.5, 0.9),
}
"""Harrell's placements, as quantiles of the sample's log-odds."""

_CHI_SQUARE_95 = {3: 7.814728, 4: 9.487729, 5: 11.070498}
_CURVE_POINTS = 60
_ERROR_POINTS = 200


@dataclass(frozen=True)
class SmoothCurve:
    """The population's logistic regression of the outcome on a restricted cubic spline of the log-odds."""

    sample: Sample
    knots: Floats
    coefficients: Floats
    covariance: Floats
    fitted: Floats
    note: str | None

    def band(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Predicted risk, the observed rate and its pointwise limits, over the middle 99% of the sample.

        All are rounded: the exact curve would give its knots, and with `errors` some people's risks.
        """
        beyond = max(len(self.sample) // 200, FEWEST_SHOWN)
        low, high = self.sample.log_odds[[beyond, -1 - beyond]]
        # Points even on both scales, so that the curve is smooth on a linear axis or a logarithmic one.
        even = (
            expit(np.linspace(low, high, _CURVE_POINTS)),
            np.linspace(expit(low), expit(high), _CURVE_POINTS),
        )
        risks = np.unique(all_rounded(np.concatenate(even)))
        risks = risks[(risks > 0) & (risks < 1)]
        if not len(risks):
            raise NotComputable("Nearly every risk rounds to 0 or 1.")
        basis = spline_basis(logit(risks), self.knots)
        middle = basis @ self.coefficients
        half_width = self.sample.band_multiple * np.sqrt(((basis @ self.covariance) * basis).sum(axis=1))
        rate, lower, upper = (all_rounded(expit(middle + side * half_width)) for side in (0, -1, 1))
        return risks, rate, lower, upper

    def errors(self) -> list[Estimate]:
        """The population's mean (ICI), median, 90th percentile and maximum of |curve - predicted risk|.

        Notes
        -----
        Noise alone makes these positive, so neither Wald nor bootstrap intervals cover a true 0. Each
        interval is the range of the measure over the curve's 95% confidence region, which is conservative.
        """
        sample = self.sample
        distance = np.abs(self.fitted - sample.risk)
        quantiles = np.quantile(
            distance, [0.5 - 1e-10, 0.9 - 1e-10], weights=sample.sampling.weights, method="inverted_cdf"
        )
        values = [float(sample.weights @ distance), *quantiles.tolist(), float(distance.max())]
        if (df := sample.sampling.variance.df) is not None and df < len(self.knots):
            note = f"No interval: the curve's {len(self.knots)} coefficients need more clusters."
            return [
                Estimate(value, method=f"spline with {len(self.knots)} knots", note=note) for value in values
            ]
        rows = np.searchsorted(sample.share_before[1:], (np.arange(_ERROR_POINTS) + 0.5) / _ERROR_POINTS)
        extremes = np.searchsorted(sample.log_odds, np.linspace(sample.log_odds[0], sample.log_odds[-1], 40))
        rows = np.concatenate([rows, extremes]).clip(max=len(sample) - 1)
        plausible = expit(self._confidence_region() @ spline_basis(sample.log_odds[rows], self.knots).T)
        distances = np.abs(plausible - sample.risk[rows])
        even = np.sort(distances[:, :_ERROR_POINTS], axis=1)
        measures = (
            even.mean(axis=1),
            even[:, _ERROR_POINTS // 2],
            even[:, _ERROR_POINTS * 9 // 10],
            distances.max(axis=1),
        )
        method = f"spline with {len(self.knots)} knots; range over its confidence region"
        return [
            Estimate(
                value,
                min(value, round(float(span.min()), 12)),
                max(value, float(span.max())),
                method=method,
                note=self.note,
            )
            for value, span in zip(values, measures, strict=True)
        ]

    def _confidence_region(self) -> Floats:
        """Coefficients spread over the region's surface, and the point of it on the way to the diagonal."""
        size = len(self.coefficients)
        radius = np.sqrt(_region_size(size, self.sample.sampling.variance.df))
        values, vectors = np.linalg.eigh(self.covariance)
        root = vectors * np.sqrt(values.clip(min=0)) @ vectors.T
        directions = np.random.default_rng(0).standard_normal((600, size))
        surface = radius * (directions / np.linalg.norm(directions, axis=1, keepdims=True)) @ root
        to_diagonal = np.eye(size)[1] - self.coefficients
        distance = np.linalg.norm(np.linalg.lstsq(root, to_diagonal)[0])
        region: Floats = self.coefficients + np.vstack(
            [surface, to_diagonal * radius / max(distance, radius)]
        )
        return region


def _region_size(coefficients: int, df: int | None) -> float:
    """The 95th percentile of Wald's statistic: chi-square, or with clusters Hotelling's T-squared."""
    if df is None:
        return _CHI_SQUARE_95[coefficients]
    from scipy.special import fdtri

    left = df - coefficients + 1
    return coefficients * df / left * float(fdtri(coefficients, left, 0.95))


def smooth_curve(sample: Sample) -> SmoothCurve:
    """With 3 knots, 4 from 100 cases and controls, and 5 from 1,000; fewer where ties leave no room."""
    sample.require_level()
    sample, note = sample.interior()
    sample.require_classes(10)
    rarer = min(sample.cases, len(sample) - sample.cases)
    for count in range(3 + (rarer >= 100) + (rarer >= 1000), 2, -1):
        knots = np.unique(sorted_quantiles(sample.log_odds, np.array(KNOT_QUANTILES[count])))
        if len(knots) < count:
            continue
        basis = spline_basis(sample.log_odds, knots)
        try:
            fit = regress(sample, basis)
        except NotComputable:
            continue
        equations = EstimatingEquations.on_columns(basis, sample.outcome, fit.log_odds, sample.weights)
        with np.errstate(all="ignore"):
            covariance = equations.covariance(sample.sampling, fit.covariance)
        if np.isfinite(covariance).all():
            np.fill_diagonal(covariance, covariance.diagonal().clip(min=0))
            return SmoothCurve(sample, knots, fit.coefficients, covariance, expit(fit.log_odds), note)
    raise NotComputable(
        "No smooth curve fits: the risks take too few values, or separate cases from controls."
    )


def sorted_quantiles(rising: Floats, shares: Floats) -> Floats:
    """Type 7 quantiles of values already in order."""
    position = (len(rising) - 1) * shares
    below, above = rising[np.floor(position).astype(np.intp)], rising[np.ceil(position).astype(np.intp)]
    return below + (position % 1) * (above - below)


def spline_basis(rising: Floats, knots: Floats) -> Floats:
    """1, x, and the cubic terms that are linear beyond the outer knots."""

    def cubed_excess(knot: float) -> Floats:
        cubes = np.zeros(len(rising))
        first = np.searchsorted(rising, knot)
        excess = (rising[first:] - knot) / (knots[-1] - knots[0])
        cubes[first:] = excess * excess * excess
        return cubes

    basis = np.ones((len(rising), len(knots)), order="F")
    basis[:, 1] = rising
    last, before = cubed_excess(knots[-1]), cubed_excess(knots[-2])
    for column, knot in enumerate(knots[:-2], start=2):
        share = (knots[-2] - knot) / (knots[-1] - knots[-2])
        basis[:, column] = cubed_excess(knot) - (1 + share) * before + share * last
    return basis
