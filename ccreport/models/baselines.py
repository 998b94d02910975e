"""What turns a model's relative risks into absolute ones. `ModelFile.baseline` says which a model has."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from ccreport.arrays import Floats, Ints
from ccreport.errors import InputError
from ccreport.models.by_age.record import AgeRates
from ccreport.models.by_age.risks import RiskByAge, Scores, spans_of
from ccreport.models.cox import Cox, ProportionalHazards
from ccreport.models.equation import Equation
from ccreport.models.families import Predictor, Recalibrated


@dataclass(frozen=True)
class Baseline:
    intercept: float | None = None
    """The population's, if the model has one."""
    line: tuple[float, float] | None = None
    """A recalibration's a and b."""

    gives_risk: ClassVar[bool] = True

    def predictor(self, of_equation: Predictor) -> Predictor:
        """The log-odds of a person's risk. Their derivative gives every interval, by the delta method."""
        return of_equation

    def of_people(
        self, equation: Equation, frame: pd.DataFrame, rows: Ints | None, **options: Any
    ) -> Predictor:
        return self.predictor(equation.predictor(frame, rows, **options))

    def require_risk(self) -> None:
        if not self.gives_risk:
            raise InputError(
                "This model gives no absolute risk: nothing says how common the outcome is in the population."
                " Fit it with the sampling fractions or the prevalence, or calibrate it (model.calibrate,"
                " ccreport calibrate)."
            )


class NoBaseline(Baseline):
    """The log-odds are known but for a constant, so they give only ranks and odds ratios."""

    gives_risk = False


class Intercept(Baseline):
    """The equation's own log-odds are the population's."""


class RecalibrationLine(Baseline):
    """The population's log-odds are a + b x the equation's."""

    def predictor(self, of_equation: Predictor) -> Predictor:
        return Recalibrated(of_equation.matrix, base=of_equation)


@dataclass(frozen=True, kw_only=True)
class RatesByAge(Baseline):
    """The equation gives relative hazards, and a risk is over so many years from a person's own age."""

    rates: AgeRates
    coefficients: Floats
    years: float

    def of_people(
        self, equation: Equation, frame: pd.DataFrame, rows: Ints | None, **options: Any
    ) -> Predictor:
        """With the option `to_age`, each risk ends on that birthday instead."""
        assert equation.ages is not None
        to_age = options.pop("to_age", None)
        levels, starts, ends = spans_of(equation.ages, self.rates.schedules, frame, rows, self.years, to_age)
        scores = Scores.of(equation, frame, rows, **options)
        return RiskByAge(
            scores.fixed.matrix,
            scores=scores,
            rates=self.rates,
            calibrated_at=self.coefficients,
            levels=levels,
            starts=starts,
            ends=ends,
        )


@dataclass(frozen=True, kw_only=True)
class BaselineSurvival(Baseline):
    """The equation gives log hazard ratios, and the risk by the horizon is 1 - S0 ^ exp(x'b - mean score)."""

    cox: Cox
    log_factor: float
    """By which a calibration multiplied the baseline hazard."""

    @property
    def survival(self) -> float:
        """S0, after any such calibration."""
        return float(self.cox.baseline_survival ** math.exp(min(self.log_factor, 700)))

    def predictor(self, of_equation: Predictor) -> Predictor:
        return ProportionalHazards(of_equation.matrix, log_hazard=of_equation.shifted(self.cox.log_hazard))


class RecalibratedSurvival(BaselineSurvival):
    """The population's log-odds are a + b x those of that risk."""

    def predictor(self, of_equation: Predictor) -> Predictor:
        return Recalibrated(of_equation.matrix, base=super().predictor(of_equation))
