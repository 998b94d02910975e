"""An `Outcome` is declared; reading it gives those `Supplied`, and what was `Observed` of each."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from ccreport.arrays import Bools, Floats, Ints
from ccreport.data import Table
from ccreport.data.counts import Counts, require_counts
from ccreport.errors import InputError, quoted
from ccreport.inference.observed import Observed
from ccreport.notes import Note
from ccreport.outcomes.coding import CaseValue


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
