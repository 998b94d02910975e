"""How a model knows its own data again."""

import numpy as np
from msgspec import Struct

from ccreport.arrays import Floats


class Signature(Struct, frozen=True, forbid_unknown_fields=True):
    """Sums by which a model knows its own data again, in any order of the rows."""

    cases: int
    controls: int
    case_mean: float
    control_mean: float

    @classmethod
    def of(cls, outcome: Floats, score: Floats) -> "Signature":
        cases, total = int(outcome.sum()), float(outcome @ score)
        controls = len(outcome) - cases
        return cls(cases, controls, total / cases, (float(score.sum()) - total) / controls)

    def matches(self, other: "Signature") -> bool:
        means = [self.case_mean, self.control_mean], [other.case_mean, other.control_mean]
        same_size = (self.cases, self.controls) == (other.cases, other.controls)
        return same_size and bool(np.allclose(*means, rtol=1e-6, atol=1e-8))

    def resembles(self, other: "Signature", spread: float) -> bool:
        """Far closer than two samples of one population would be, whose scores have this SD."""
        return all(
            abs(mine - theirs) <= 0.05 * mine and abs(first - second) < 0.1 * spread / np.sqrt(max(mine, 1))
            for mine, theirs, first, second in (
                (self.cases, other.cases, self.case_mean, other.case_mean),
                (self.controls, other.controls, self.control_mean, other.control_mean),
            )
        )
