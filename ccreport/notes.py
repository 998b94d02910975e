"""A remark that logic acts on, as a code and its values. It becomes words only when it is shown.

A warning that no logic needs to recognise is a plain sentence, and is not here.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum


class Codes(Enum):
    """A set of codes. Each one's value is its wording, with a place for each of a note's values."""

    def of(self, *values: object) -> "Note":
        return Note(self, values)


class Code(Codes):
    """Why a row was left out or flagged."""

    MISSING = "missing {}"
    ZERO_WEIGHT = "a weight of 0"
    NOT_SAMPLED = "in the cohort, but not sampled"
    ONE_CLASS_COHORT = "{} {} had only cases or only controls"
    SET_WITHOUT = "a matched set with no usable {}"
    NO_COMPARATOR_RISK = "no risk from the other model"
    NEGATIVE_RISK = "the additive model gives a negative risk"
    OUTSIDE_RANGE = "{} is outside the fitted range"
    AVERAGED = "missing {} were averaged over"


@dataclass(frozen=True)
class Note:
    """
    >>> note = Code.MISSING.of("bmi")
    >>> note.code is Code.MISSING, note.values, str(note)
    (True, ('bmi',), 'missing bmi')
    """

    code: Codes
    values: tuple[object, ...] = ()

    def __str__(self) -> str:
        return str(self.code.value).format(*self.values)


def of_every_copy(copies: Sequence[Sequence[str]]) -> list[str]:
    """The warnings on imputed copies of the data. Of those that differ only in their figures, the first.

    >>> of_every_copy([["Small.", "3 are high."], ["Small.", "4 are high."]])
    ['Small.', 'In one imputation: 3 are high.']
    """
    kinds: dict[str, str] = {}
    for note in (note for notes in copies for note in notes):
        if all(note in notes for notes in copies):
            kinds[note] = note
        else:
            kinds.setdefault(re.sub(r"-?\d[\d.,]*", "", note), f"In one imputation: {note}")
    return list(kinds.values())
