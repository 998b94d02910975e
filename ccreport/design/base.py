"""What every design answers, so that nothing outside this package asks which one it is."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, NamedTuple, Self

import pandas as pd

from ccreport.arrays import Bools, Floats
from ccreport.errors import InputError
from ccreport.inference.sampling import Sampling
from ccreport.notes import Note

Kind = Literal[
    "cohort", "fractions", "prevalence", "case_control", "weighted", "matched", "case_cohort", "nested"
]
LIKE_THOSE_LEFT_OUT = "The cases and the controls who remain are each taken to be like those left out"
NO_SINGLE_CORRECTION = (
    "No single correction suits strata or the probit family. Fit the model with ccreport.fit."
)


class InterceptShift(NamedTuple):
    """What a design adds to the intercept of an unweighted logistic fit."""

    log_odds: float
    variance: float
    """The change in the intercept's variance once it is taken off."""
    prevalence: float | None


class Times(NamedTuple):
    """When each person was at risk, on the user's own scale."""

    entry: Floats | None
    exit: Floats


class BaseDesign(ABC):
    """A design is a frozen dataclass of what the user declares. It overrides the defaults that do not fit."""

    name: ClassVar[str]
    """What plans and R call it."""
    samples_on_outcome: ClassVar[bool] = True
    """It may have. Under follow-up, `resolve` is then told who ever had the event, whatever the horizon."""
    shifts_intercept: ClassVar[bool] = False
    """Cases and controls are separate random samples, so a logistic fit is wrong only in its intercept."""
    conditions_on_sets: ClassVar[bool] = False
    """People may be compared only within their matched set, so a fit is conditional."""

    @property
    @abstractmethod
    def kind(self) -> Kind:
        """What a result stores."""

    @abstractmethod
    def describe(self) -> str:
        """As a noun phrase."""

    @abstractmethod
    def resolve(self, frame: pd.DataFrame, outcome: Floats, keep: Bools) -> Sampling:
        """For the rows to `keep`. `frame` has the `columns`, and with `outcome` covers everyone supplied."""

    def resolve_over_time(self, frame: pd.DataFrame, outcome: Floats, keep: Bools, times: Times) -> Sampling:
        """The same under follow-up."""
        return self.resolve(frame, outcome, keep)

    @property
    def selection_column(self) -> str | None:
        """The column that says who was drawn from a cohort."""
        return None

    @property
    def weight_column(self) -> str | None:
        return None

    @property
    def strata_columns(self) -> tuple[str, ...]:
        return ()

    @property
    def cluster_column(self) -> str | None:
        return None

    @property
    def columns(self) -> tuple[str, ...]:
        """All that it reads from the data."""
        names = (self.weight_column, self.selection_column, *self.strata_columns, self.cluster_column)
        return tuple(name for name in names if name is not None)

    @property
    def matched_on(self) -> str | None:
        """The column on which controls were frequency matched."""
        return None

    @property
    def knows_population(self) -> bool:
        """It gives the population's event rate, and so absolute risks."""
        return True

    @property
    def declares_prevalence(self) -> bool:
        return False

    @property
    def may_hide_matched_sets(self) -> bool:
        """A factor of many small groups may be matched sets that the user did not declare."""
        return False

    def weightless(self, frame: pd.DataFrame) -> Bools | None:
        """Those who were sampled and stand for nobody, such as a survey's people who were not examined."""
        return None

    def not_sampled(self, frame: pd.DataFrame, outcome: Floats) -> Bools | None:
        """Those of a cohort's file who are not in the sample, which stands for them."""
        return None

    def without_comparison(self, frame: pd.DataFrame, outcome: Floats, keep: Bools) -> dict[Note, Bools]:
        """By reason, those who have nobody to be compared with among the rows to `keep`."""
        return {}

    def taken_as_exact(self) -> Self:
        """Without the uncertainty of anything that it declares."""
        return self

    def intercept_shift(self, case_share: float | None, people: int | None) -> InterceptShift:
        """For a model fitted elsewhere, to so many people of whom `case_share` were cases."""
        raise InputError(NO_SINGLE_CORRECTION)

    def declared(self, frame: pd.DataFrame, strata: list[str]) -> dict[str, Floats | bool]:
        """The user's own numbers, by row of `frame` or for these strata, from which R resolves it anew."""
        return {}

    def dropped_rows_note(self, by_outcome: bool) -> str:
        """What is assumed of incomplete rows. `by_outcome`: cases and controls lost unequal shares."""
        return f"{LIKE_THOSE_LEFT_OUT}."

    def caveats(self, sampling: Sampling) -> list[str]:
        return []
