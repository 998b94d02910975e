"""Why a row was left out or flagged, as a code and its values. It becomes words only when it is shown.

A warning that no logic needs to recognise is a plain sentence, and is not here.
"""

from dataclasses import dataclass
from enum import Enum


class Code(Enum):
    MISSING = "missing {}"
    ZERO_WEIGHT = "a weight of 0"
    ONE_CLASS_COHORT = "{} {} had only cases or only controls"
    NO_COMPARATOR_RISK = "no risk from the other model"
    NEGATIVE_RISK = "the additive model gives a negative risk"
    OUTSIDE_RANGE = "{} is outside the fitted range"
    GENOTYPES_AVERAGED = "missing genotypes were averaged over"

    def of(self, *values: str) -> "Note":
        return Note(self, values)


@dataclass(frozen=True)
class Note:
    """
    >>> note = Code.MISSING.of("bmi")
    >>> note.code is Code.MISSING, note.values, str(note)
    (True, ('bmi',), 'missing bmi')
    """

    code: Code
    values: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.code.value.format(*self.values)
