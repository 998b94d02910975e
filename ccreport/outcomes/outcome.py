"""An `Outcome` is declared; reading it gives those `Supplied`, and what was `Observed` of each."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from ccreport.arrays import Bools, Floats, Ints
from ccreport.data import Table
from ccreport.data.counts import Counts, require_counts
from ccreport.errors import InputError, quoted
from ccreport.formatting import counted
from ccreport.inference.sampling import Sampling
from ccreport.notes import Note
from ccreport.outcomes.coding import CaseValue


@dataclass(frozen=True)
class Observed:
    """People's outcomes, each seen in full. A kind that sees only some in full overrides these methods."""

    indicator: Floats
    """1 for a case, 0 for a control, and NaN where missing."""

    @property
    def sampled_on(self) -> Floats:
        """What a design calls a case."""
        return self.indicator

    @property
    def tie_breakers(self) -> tuple[Floats | Ints, ...]:
        """All else that tells two people with the same indicator apart."""
        return ()

    def describe(self) -> str:
        cases = int(self.indicator.sum())
        return f"{counted(cases, 'case')} and {counted(len(self.indicator) - cases, 'control')}"

    def require_enough(self) -> None:
        """Refuse people of whom too little was seen."""

    def notes(self) -> list[str]:
        return []

    def caveat(self) -> str | None:
        """For an interval that rests on these people alone, such as a tail's or a subgroup's."""
        return None

    def take(self, rows: Ints | Bools) -> "Observed":
        return Observed(self.indicator[rows])

    def weigh(self, sampling: Sampling, risk: Floats) -> Sampling:
        """The design's `sampling` with the outcome's own weights, and their term in its variance.

        Such weights may depend on each person's predicted `risk`. Here they are all 1.
        """
        return sampling


@dataclass(frozen=True)
class Outcome(ABC):
    """Where the outcome is in the data, and how it is coded and counted."""

    columns: tuple[str, ...]
    case_value: CaseValue = None
    counts: Counts = None

    def __post_init__(self) -> None:
        require_counts(self.counts)

    @property
    @abstractmethod
    def label(self) -> str: ...

    def with_follow_up(self, **options: Any) -> Self:
        """With the options of `ccreport.request.FOLLOW_UP`, of which those not given are None."""
        if given := [name for name, value in options.items() if value is not None]:
            raise InputError(
                f"{quoted(given)} cannot go with the outcome {self.label!r}, which has no times. Write it as"
                " Surv(time, status)."
            )
        return self

    @abstractmethod
    def people_counted(self, table: Table) -> Floats | None:
        """Rows x columns of counts: the people in each. None if each row is one person."""

    @abstractmethod
    def read(self, table: Table) -> "Supplied":
        """Code the outcome, and expand counts into people."""


@dataclass(frozen=True)
class Supplied:
    """Everyone in the data, one row each, before anyone is left out."""

    table: Table
    response: Outcome
    observed: Observed
    case_label: str
    control_label: str
    source_rows: Ints | None
    """Each person's row in the table, where rows count several people."""
    outside: dict[Note, Bools] = field(default_factory=dict)
    """By reason, people of another population altogether. Nobody who remains stands for them."""

    @property
    def outcome(self) -> Floats:
        return self.observed.indicator

    def people(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Columns of the table, with one row per person."""
        return frame if self.source_rows is None else frame.take(self.source_rows).reset_index(drop=True)
