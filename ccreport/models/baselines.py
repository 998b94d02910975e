"""What turns a model's relative risks into absolute ones. `ModelFile.baseline` says which a model has."""

from dataclasses import dataclass
from typing import ClassVar

from ccreport.errors import InputError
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
