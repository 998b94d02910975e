"""Risks of profiles and their contrasts, averaged over the population in whatever a profile leaves open."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ccreport.arrays import Floats
from ccreport.disclosure import FEWEST_SHOWN
from ccreport.errors import InputError, did_you_mean, quoted
from ccreport.inference.intervals import LOG, LOGIT, Estimate, fewest, normal
from ccreport.logistic import binomial_variance, expit
from ccreport.models.intercept import Population
from ccreport.models.model_file import ModelFile
from ccreport.models.population import People
from ccreport.models.scoring import NO_ADDITIVE_RISK, outside_fitted_range
from ccreport.models.uncertainty import UncertainCoefficients

Profile = Mapping[str, object]
CURVE_POINTS = 25
_ONE_VALUE_EACH = "A profile gives one value for each of its variables, as in {'smoker': 1}."


@dataclass(frozen=True)
class _Average:
    risk: float
    gradient: Floats
    influence: Floats | None


@dataclass(frozen=True)
class Standardiser:
    """The mean risk if everyone had a profile's values and kept their own others.

    Its variance is that of the coefficients, plus that of the people averaged over where they are a sample.
    """

    model: ModelFile
    estimated: UncertainCoefficients
    people: People | None

    def contrast(self, first: Profile, second: Profile) -> dict[str, Estimate]:
        if not (isinstance(first, Mapping) and isinstance(second, Mapping)):
            raise InputError(_ONE_VALUE_EACH)
        if first.keys() != second.keys():
            raise InputError(
                f"Both profiles must set the same variables, not {quoted(first)} and {quoted(second)}."
            )
        pair = [self._average(first), self._average(second)]
        risks = np.array([average.risk for average in pair])
        if not risks.all():
            raise InputError("A profile's risk is 0, so there is no ratio. Check its values and their units.")
        ratio, difference = float(risks[0] / risks[1]), float(risks[0] - risks[1])
        df = self._df(pair[0])
        of_log_ratio, of_difference = (
            0.0 if self._only_the_level_is_uncertain else self._std_error(pair, multipliers)
            for multipliers in ([1, -1] / risks, np.array([1.0, -1.0]))
        )
        return {
            "risk_first": LOGIT.interval(pair[0].risk, self._std_error(pair, [1, 0]), df=df),
            "risk_second": LOGIT.interval(pair[1].risk, self._std_error(pair, [0, 1]), df=df),
            "risk_ratio": LOG.interval(ratio, ratio * of_log_ratio, ideal=1.0, df=df),
            "risk_difference": normal(difference, of_difference, ideal=0.0, limits=(-1, 1), df=df),
        }

    @property
    def _only_the_level_is_uncertain(self) -> bool:
        """Effects without a covariance, under a refitted intercept: a contrast would take them as exact."""
        if self.model.recalibration is None or self.estimated.loadings is None:
            return False
        *original, intercept, slope = self.estimated.variances
        return bool(max([*original, slope]) <= np.finfo(float).eps * intercept)

    def curve(self, variable: str, values: Sequence[float] | None, at: Profile) -> dict[float, Estimate]:
        self._check([variable, *at])
        if variable in at:
            raise InputError(f"The curve varies {variable!r}, so the profile cannot also set it.")
        if values is None:
            encoding = self.model.equation.encoding
            if encoding is None or variable not in encoding.ranges:
                raise InputError(
                    f"The model has no range of numbers for {variable!r}. Give the values, or contrast its"
                    " levels."
                )
            averages = self._where_defined(variable, self._spread(variable, *encoding.ranges[variable]), at)
        else:
            averages = {
                value: self._average({**at, variable: value}) for value in np.atleast_1d(values).tolist()
            }
        return {
            value: LOGIT.interval(average.risk, self._std_error([average], [1]), df=self._df(average))
            for value, average in averages.items()
        }

    def _where_defined(self, variable: str, values: Sequence[float], at: Profile) -> dict[float, _Average]:
        """A range is rounded outwards, so its ends can pass a spline's boundary, or the domain of a term."""
        averages = {}
        for value in values:
            with suppress(InputError):
                averages[value] = self._average({**at, variable: value})
        # If no value will do, the fault lies elsewhere, and is reported.
        return averages or {value: self._average({**at, variable: value}) for value in values}

    def _spread(self, variable: str, low: float, high: float) -> list[float]:
        """The few values that people share in the fitted range, or else even steps over it."""
        if self.people is not None:
            values, counts = self.people.frame[variable], self.people.counts
            seen = pd.Series(1 if counts is None else counts, values).groupby(level=0).sum()
            shared = [float(value) for value in seen.index[seen >= FEWEST_SHOWN] if low <= value <= high]
            if len(seen) <= CURVE_POINTS and len(shared) > 1:
                return sorted(shared)
        return [float(value) for value in np.linspace(low, high, CURVE_POINTS)]

    def _check(self, names: Sequence[str]) -> None:
        variables = self.model.equation.variables
        for name in names:
            if name not in variables:
                raise InputError(
                    f"The model has no variable {name!r}: it reads"
                    f" {quoted(variables)}.{did_you_mean(name, variables)}"
                )

    def extrapolates(self, profile: Profile) -> bool:
        """Whether the profile has a value beyond those that the model was fitted to."""
        return bool(outside_fitted_range(self.model, self.model.equation.read_profile(profile)))

    def _average(self, profile: Profile) -> _Average:
        self.model.baseline.require_risk()
        self._check(list(profile))
        equation = self.model.equation
        if not profile or any(np.ndim(value) or pd.isna(value) for value in profile.values()):  # type: ignore[call-overload,arg-type,unused-ignore]
            raise InputError(_ONE_VALUE_EACH)
        frame = self.model.equation.read_profile(profile)
        population = Population(np.ones(1))
        if open_variables := [name for name in equation.variables if name not in profile]:
            if self.people is None:
                raise InputError(
                    f"The profile leaves out {quoted(open_variables)}. Set those too, or give a population to"
                    " average over."
                )
            population = self.people.population
            fixed = frame.take(np.zeros(len(population.weights), dtype=np.intp)).reset_index(drop=True)
            frame = pd.concat([self.people.frame[open_variables], fixed], axis=1)
        predictor, coefficients = self.model.predictor(frame), self.estimated.coefficients
        log_odds, shares = predictor.log_odds(coefficients), population.shares
        if np.isnan(log_odds).any():
            raise InputError(f"For the profile {dict(profile)}, {NO_ADDITIVE_RISK}.")
        risks = expit(log_odds)
        mean = float(shares @ risks)
        gradient = predictor.jacobian_sums(coefficients, shares * binomial_variance(log_odds))
        return _Average(mean, gradient, None if population.sampling is None else shares * (risks - mean))

    def _df(self, average: _Average) -> int | None:
        sampling = self.people.population.sampling if self.people and average.influence is not None else None
        return fewest(self.model.df, sampling.variance.df if sampling else None)

    def _std_error(self, averages: list[_Average], multipliers: "Sequence[float] | Floats") -> float:
        """Of a linear combination of averages; 0, which gives no interval, if the model has no covariance."""
        if self.estimated.loadings is None:
            return 0.0
        loadings = (
            np.array(multipliers) @ [average.gradient for average in averages] @ self.estimated.loadings
        )
        variance = loadings @ self.estimated.core @ loadings
        influences = [average.influence for average in averages if average.influence is not None]
        if influences and self.people is not None and (sampling := self.people.population.sampling):
            influence = np.array(multipliers) @ influences
            variance += sampling.variance.of(influence)
            if self.people.population.fitted_here:
                variance += 2 * loadings @ self.estimated.covariance_with(influence[:, None], sampling)[:, 0]
        return float(np.sqrt(max(variance, 0.0)))
