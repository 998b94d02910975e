"""A Cox model's risk by its horizon: 1 - S0 ^ exp(x'b - mean score)."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from msgspec import Struct

from ccreport.arrays import Floats
from ccreport.models.families import EVERY_ROW, Predictor, Rows
from ccreport.models.signature import Signature

_LOG_HAZARDS = (-40.0, 100.0)
"""Below the first, the odds equal the cumulative hazard to every digit. The second keeps sums finite."""


class Cox(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A model file's baseline survival.

    The model's intercept is the log of a factor on the baseline hazard. It is 0 until a calibration moves it,
    and its variance is the baseline's.
    """

    baseline_survival: float
    """At the model's horizon, for a person whose x'b is `mean_score`."""
    mean_score: float
    development: str | None = None
    signature: Signature | None = None
    """These two say whom it was fitted to, if it came from a fit in R."""

    @property
    def is_possible(self) -> bool:
        return 0 < self.baseline_survival < 1 and math.isfinite(self.mean_score)

    @property
    def log_hazard(self) -> float:
        """The log of the cumulative hazard where x'b is 0."""
        return math.log(-math.log(self.baseline_survival)) - self.mean_score


@dataclass(frozen=True, kw_only=True)
class ProportionalHazards(Predictor):
    """log-odds = log(exp(H) - 1) + offset, where `log_hazard` gives the log of H."""

    log_hazard: Predictor

    curved: ClassVar[bool] = True

    def log_odds(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        linear = self.log_hazard.log_odds(coefficients, rows)
        hazard = np.exp(linear.clip(*_LOG_HAZARDS))
        log_odds = np.where(linear < _LOG_HAZARDS[0], linear, hazard + np.log(-np.expm1(-hazard)))
        return log_odds + (self.offset[rows] if isinstance(self.offset, np.ndarray) else self.offset)

    def jacobian(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        hazard = np.exp(self.log_hazard.log_odds(coefficients, rows).clip(*_LOG_HAZARDS))
        jacobian: Floats = self.matrix[rows] * (hazard / -np.expm1(-hazard))[:, None]
        return jacobian

    def take(self, rows: Rows) -> Self:
        return replace(super().take(rows), log_hazard=self.log_hazard.take(rows))
