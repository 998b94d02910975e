"""Likelihood-ratio tests and profile limits for the additive family's effects.

An effect is a ratio: excess odds over the odds of a baseline that few people may be near. Wald's test of it
mostly measures how little is known of that baseline. About the mean person both parts of the ratio are
linear in the coefficients, and the likelihood is nearly quadratic.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ccreport.arrays import Bools, Floats, Ints, row_blocks
from ccreport.inference.intervals import critical_value, p_value_of
from ccreport.models.additive import Centred
from ccreport.models.constraints import SMALLEST_RELATIVE_ODDS, at_floor
from ccreport.models.solver import NoSolution, Solution

Limits = tuple[float | None, float | None]
"""None on a side where the data set no bound."""

_SIDES = (-1, 0, 1)
"""The three searches for each effect: its lower limit, the best fit without it, and its upper limit."""
_QUICK_STEPS = 20
_SETTLED = 3e-4
"""In standard errors. What is sought is stationary there, so its error is about the square of this."""
_CONSTRAINTS_AT_A_TIME = 30
_STALLED = 8
"""SLSQP's status when rounding error leaves it no way down."""


@dataclass(frozen=True)
class Profile:
    """The likelihood about an interior maximum. A point is a whitened shift from that maximum."""

    centred: Centred
    fit: Solution
    """Of the centred predictor, with the design's offset and any nuisance terms."""
    likelihood_errors: Floats
    """The terms' standard errors, were the sample a cohort with this likelihood."""

    def inference(
        self, std_errors: Floats, df: int | None = None
    ) -> tuple[list[float | None], list[Limits | None]]:
        """By term, p-values and 95% limits; None for an intercept, and where a search fails.

        Each deviance is divided by its coefficient's design effect (Rao and Scott).
        """
        design_effects = np.square(std_errors / self.likelihood_errors)
        terms = np.flatnonzero(self.centred.predictor.inside & (design_effects > 0))
        searches = _Searches(
            self, terms.repeat(3), np.tile(_SIDES, len(terms)), critical_value(df) ** 2 * design_effects
        )
        p_values: list[float | None] = [None] * len(design_effects)
        limits: list[Limits | None] = [None] * len(design_effects)
        for term, (lower, deviance, upper) in zip(terms, searches.run().reshape(-1, 3).tolist(), strict=True):
            # All or none, so that a missing limit beside a p-value means that there is no bound.
            if not np.isnan([lower, deviance, upper]).any():
                p_values[term] = p_value_of(np.sqrt(max(deviance, 0) / design_effects[term]), df)
                limits[term] = (None if np.isinf(lower) else lower, None if np.isinf(upper) else upper)
        return p_values, limits

    def coefficients(self, points: Floats) -> Floats:
        return self.fit.coefficients + points @ self.fit.root.T

    def deviances(self, points: Floats) -> tuple[Floats, Floats, Bools]:
        """At each point: the rise in deviance, the whitened score, and whether all odds are positive."""
        values, scores, least = self._log_likelihoods(self.coefficients(points))
        return 2 * (self._maximum - values), scores @ self.fit.root, least > SMALLEST_RELATIVE_ODDS

    @cached_property
    def constraints(self) -> Floats:
        rows = self.fit.predictor.constraints()
        assert rows is not None
        return rows

    @cached_property
    def baselines(self) -> Floats:
        """Rows c for which 1 + c'b is a baseline's odds, relative to the mean person's."""
        return np.pad(
            -self.centred.means, ((0, 0), (0, self.fit.predictor.size - self.centred.predictor.size))
        )

    @cached_property
    def _maximum(self) -> float:
        return float(self._log_likelihoods(self.fit.coefficients[None])[0][0])

    def _log_likelihoods(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """With their scores and least relative odds, for many rows of coefficients in one reading."""
        likelihood = self.fit.likelihood
        origin, inside = np.zeros(self.fit.predictor.size), np.flatnonzero(self.centred.predictor.inside)
        outside = np.delete(np.arange(len(origin)), inside)
        values, scores = np.zeros(len(coefficients)), np.zeros_like(coefficients)
        least = 1 + (coefficients @ self.baselines.T).min(axis=1)
        effects, intercepts = coefficients[:, inside], coefficients[:, outside]
        for rows in row_blocks(len(likelihood.outcome), max(coefficients.shape)):
            columns, outcome = self.fit.predictor.jacobian(origin, rows), likelihood.outcome[rows]
            weights = np.ones(len(outcome)) if likelihood.weights is None else likelihood.weights[rows]
            predictors, members = columns[:, inside], columns[:, outside]
            relative = 1 + effects @ predictors.T
            least = np.minimum(least, relative.min(axis=1))
            np.maximum(relative, SMALLEST_RELATIVE_ODDS / 2, out=relative)
            odds = np.dot(intercepts, members.T) + self.fit.predictor.log_odds(origin, rows)
            np.exp(odds.clip(-300, 300, out=odds), out=odds)
            odds *= relative
            spared = 1 / (1 + odds)
            odds *= outcome
            odds += 1 - outcome
            odds *= spared
            values += np.log(odds, out=odds) @ weights
            residuals = spared + (outcome - 1)
            residuals *= weights
            scores[:, outside] += residuals @ members
            residuals /= relative
            scores[:, inside] += residuals @ predictors
        return values, scores, least


class _Searches:
    """Each finds a limit of an effect, or on side 0 the deviance of the model without it."""

    def __init__(self, profile: Profile, terms: Ints, sides: Ints, critical: Floats) -> None:
        fit, inside = profile.fit, profile.centred.predictor.inside
        self.profile, self.terms, self.sides = profile, terms, sides
        self.critical = critical[terms]
        self.sets = (terms - np.count_nonzero(~inside)) * len(profile.baselines) // max(inside.sum(), 1)
        baselines = profile.baselines[self.sets]
        self.excess, self.excess_slope = fit.coefficients[terms], fit.root[terms]
        self.baseline, self.baseline_slope = 1 + baselines @ fit.coefficients, baselines @ fit.root
        self._without_baseline: dict[int, Floats] = {}
        """By set of effects, coefficients within the limits under which the baseline has no risk."""

    def run(self) -> Floats:
        """Infinite for a limit that does not exist, and NaN where a search fails."""
        found = self._together()
        for search in np.flatnonzero(np.isnan(found)).tolist():
            with suppress(NoSolution):
                found[search] = self._limit(search) if self.sides[search] else self._without_effect(search)
        return found

    def _parts(self, which: Any, points: Floats) -> tuple[Floats, Floats]:
        """The effects' numerators and denominators."""
        return (
            self.excess[which] + (self.excess_slope[which] * points).sum(axis=-1),
            self.baseline[which] + (self.baseline_slope[which] * points).sum(axis=-1),
        )

    @np.errstate(invalid="ignore", divide="ignore")
    def _together(self) -> Floats:
        """Venzon and Moolgavkar's steps, all with the fit's information. NaN for those that do not settle."""
        found, which = np.full(len(self.terms), np.nan), np.arange(len(self.terms))
        points = np.zeros_like(self.excess_slope)
        deviances: Floats = np.zeros(len(which))
        scores = points
        for step in range(_QUICK_STEPS):
            if step:
                deviances, scores, is_possible = self.profile.deviances(points)
                which, points = which[is_possible], points[is_possible]
                deviances, scores = deviances[is_possible], scores[is_possible]
            # The quadratic through this point has its least deviance at `centres`.
            centres, least = points + scores, deviances - np.square(scores).sum(axis=1)
            reach = self.sides[which] * np.sqrt(self.critical[which] - least)
            moved, slopes = points, self.excess_slope[which]
            for _ in range(8):
                excess, baseline = self._parts(which, moved)
                # Past a baseline of zero the ratio changes sign, and the steps would find the other limit.
                ratios = np.where(baseline > 0, excess / baseline, np.nan)
                towards = slopes - ratios[:, None] * self.baseline_slope[which]
                moved = centres + (reach / np.linalg.norm(towards, axis=1))[:, None] * towards
            is_test = self.sides[which] == 0
            back = slopes * (self._parts(which, centres)[0] / np.square(slopes).sum(axis=1))[:, None]
            moved[is_test] = (centres - back)[is_test]
            values = np.where(
                is_test, least + np.square(back).sum(axis=1), np.divide(*self._parts(which, moved))
            )
            distances = np.linalg.norm(moved - points, axis=1)
            found[which[distances < _SETTLED]] = values[distances < _SETTLED]
            which, points = which[distances >= _SETTLED], moved[distances >= _SETTLED]
            if not len(which):
                break
        return found

    def _without_effect(self, search: int) -> float:
        slope = self.excess_slope[search] / np.linalg.norm(self.excess_slope[search])
        distance = self.excess[search] / np.linalg.norm(self.excess_slope[search])
        no_effect = {"type": "eq", "fun": lambda point: distance + slope @ point, "jac": lambda _: slope}
        return 2 * self._half_deviance(self._minimum(self._half_deviance, no_effect))[0]

    def _limit(self, search: int) -> float:
        side, critical, term = self.sides[search], self.critical[search], self.terms[search]
        is_shared = np.allclose(self.critical, critical, rtol=1e-9)
        known = self._without_baseline.get(self.sets[search]) if is_shared else None
        if known is not None and side * known[term] > 1e-3 * np.linalg.norm(self.excess_slope[search]):
            return float(side * np.inf)
        slopes = self.excess_slope[search], self.baseline_slope[search]
        ratio = self.excess[search] / self.baseline[search]
        error = np.linalg.norm(slopes[0] - ratio * slopes[1]) / self.baseline[search]
        unit = abs(ratio) + error

        def angle(point: Floats) -> tuple[float, Floats]:
            """Unlike the ratio, it stays smooth as the baseline nears zero."""
            excess, baseline = self._parts(search, point)
            scale = -side * unit / error
            gradient = (
                unit * (baseline * slopes[0] - excess * slopes[1]) / (excess**2 + (unit * baseline) ** 2)
            )
            return float(scale * np.arctan2(excess, unit * baseline)), scale * gradient

        within = {
            "type": "ineq",
            "fun": lambda point: critical / 2 - self._half_deviance(point)[0],
            "jac": lambda point: -self._half_deviance(point)[1],
        }
        point = self._minimum(angle, within)
        coefficients = self.profile.coefficients(point)
        if self.sets[search] in at_floor(self.profile.baselines, coefficients):
            self._without_baseline[self.sets[search]] = coefficients
            if side * coefficients[term] > 0:
                return float(side * np.inf)
        return float(np.divide(*self._parts(search, point)))

    def _half_deviance(self, point: Floats) -> tuple[float, Floats]:
        deviances, scores, _ = self.profile.deviances(point[None])
        return float(deviances[0]) / 2, -scores[0]

    def _minimum(self, objective: Any, condition: Any) -> Floats:
        """Among points where all odds are positive. Only the constraints that some step has broken enter."""
        from scipy.optimize import LinearConstraint, minimize

        profile, rows = self.profile, self.profile.baselines

        def require_positive(point: Floats) -> None:
            coefficients = profile.coefficients(point)
            # The optimiser keeps the constraints that it has only to within its own tolerance.
            floor = min(SMALLEST_RELATIVE_ODDS, 1 + (rows @ coefficients).min())
            relative = 1 + profile.constraints @ coefficients
            if len(broken := np.flatnonzero(relative < floor - 0.1 * SMALLEST_RELATIVE_ODDS)):
                _, worst = np.unique(relative[broken], return_index=True)
                raise _Broken(profile.constraints[broken[worst[:_CONSTRAINTS_AT_A_TIME]]])

        for _ in range(40):
            slack = 1 + rows @ profile.fit.coefficients - SMALLEST_RELATIVE_ODDS
            try:
                answer = minimize(  # type: ignore[call-overload]
                    objective,
                    np.zeros(profile.fit.predictor.size),
                    jac=True,
                    method="SLSQP",
                    constraints=[condition, LinearConstraint(rows @ profile.fit.root, -slack)],
                    callback=require_positive,
                    options={"ftol": 1e-10, "maxiter": 200},
                )
                require_positive(answer.x)
            except _Broken as broken:
                rows = np.vstack([rows, *broken.args])
                continue
            if answer.success or (answer.status == _STALLED and abs(condition["fun"](answer.x)) < 1e-5):
                return np.asarray(answer.x)
            break
        raise NoSolution("The search of the profile likelihood did not converge.")


class _Broken(Exception):
    """Carries the constraints that a step broke."""
