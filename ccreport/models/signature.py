"""How a model knows its own data again."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from ccreport.arrays import Floats
from ccreport.disclosure import FEWEST_SHOWN
from ccreport.models.families import Predictor
from ccreport.study import Study


class Signature(Struct, frozen=True, forbid_unknown_fields=True):
    """Sums by which a model knows its own data again, in any order of the rows.

    A class of too few people holds the other's mean, or everyone's if both are too few.
    """

    cases: int
    controls: int
    case_mean: float
    control_mean: float

    @classmethod
    def of(cls, outcome: Floats, score: Floats) -> "Signature":
        cases, total = int(outcome.sum()), float(outcome @ score)
        controls = len(outcome) - cases
        exact = cls(cases, controls, total / cases, (float(score.sum()) - total) / controls)
        means = [mean for _, mean in exact._shown()] or [0.0]
        return cls(cases, controls, means[0], means[-1])

    def matches(self, other: "Signature") -> bool:
        same_size = (self.cases, self.controls) == (other.cases, other.controls)
        return same_size and bool(np.allclose(self._shown(), other._shown(), rtol=1e-6, atol=1e-8))

    def resembles(self, other: "Signature", spread: float) -> bool:
        """Far closer than two samples of one population would be, whose scores have this SD."""
        sizes = [other.cases, other.controls], [self.cases, self.controls]
        return bool(np.allclose(*sizes, rtol=0.05, atol=0)) and all(
            abs(mine - theirs) < 0.1 * spread / np.sqrt(people)
            for (people, mine), (_, theirs) in zip(self._shown(), other._shown(), strict=True)
        )

    def _shown(self) -> list[tuple[int, float]]:
        """The size and mean of each class that is large enough, or else of everyone."""
        classes = [(self.cases, self.case_mean), (self.controls, self.control_mean)]
        people = self.cases + self.controls
        if people < FEWEST_SHOWN:
            return []
        everyone = people, sum(size * mean for size, mean in classes) / people
        return [each for each in classes if each[0] >= FEWEST_SHOWN] or [everyone]


def signature(predictor: Predictor, coefficients: Sequence[float], study: Study) -> Signature:
    """Of the model's columns under its effects alone, which no change of intercept alters."""
    effects = np.array(coefficients[: predictor.size])
    effects[0] = 0.0
    score = predictor.matrix @ effects
    if isinstance(predictor.offset, np.ndarray):
        score += predictor.offset.clip(-1e3, 1e3)
    return Signature.of(study.outcome, score)
