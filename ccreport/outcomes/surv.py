"""The outcome Surv(time, status) or Surv(entry, exit, status), at a horizon."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self, get_args

import numpy as np

from ccreport.arrays import Floats, Ints, as_float
from ccreport.data import Table, numbers
from ccreport.data.counts import counts_in, one_per_person
from ccreport.data.repeats import HOW_TO_DECLARE, refuse_stacked_copies
from ccreport.data.rows import levels_of, refuse_rows
from ccreport.errors import InputError, require_name
from ccreport.formula.syntax import quote
from ccreport.inference.censoring import HORIZON
from ccreport.outcomes.follow_up import FollowUp, in_ticks
from ccreport.outcomes.outcome import Outcome, Supplied
from ccreport.outcomes.status import CENSORED, EVENT, CensoredValue, Statuses, code_status
from ccreport.request import Censoring

_FEWEST_EPISODES = 20


@dataclass(frozen=True)
class Surv(Outcome):
    """The event by the horizon. `ccreport.fit` describes each field."""

    horizon: float | None = None
    censoring: Censoring | None = None
    censoring_by: str | None = None
    censored_value: CensoredValue = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_name(self.censoring_by, "censoring_by")
        if self.horizon is not None:
            object.__setattr__(self, "horizon", checked_horizon(self.horizon))
        if self.censoring not in (None, *get_args(Censoring)):
            raise InputError(f"`censoring` must be 'risk' or 'pooled', not {self.censoring!r}.")
        if self.censoring_by in self.columns[-2:]:
            raise InputError(
                f"`censoring_by` must be known at entry, as a centre is, and {self.censoring_by!r} is part of"
                " the outcome."
            )

    @property
    def label(self) -> str:
        return f"Surv({', '.join(map(quote, self.columns))})"

    def with_follow_up(self, **options: Any) -> Self:
        return replace(self, **{name: value for name, value in options.items() if value is not None})

    def people_counted(self, table: Table) -> Floats | None:
        return counts_in(table, [self.counts]) if self.counts else None

    def statuses(self, table: Table) -> Statuses:
        return code_status(table, self.columns[-1], self.case_value, self.censored_value)

    def read(self, table: Table) -> Supplied:
        if self.horizon is None:
            raise InputError(
                f"{self.label} needs a horizon: the time within which the risks are meant, in the units of"
                f" {self.columns[-2]!r}. Give it as horizon=5, or --horizon 5."
            )
        table.expect([*self.columns, self.censoring_by])
        refuse_stacked_copies(table)
        statuses, exit = self.statuses(table), _times(table, self.columns[-2])
        entry = _times(table, self.columns[0]) if len(self.columns) == 3 else None
        time = exit if entry is None else exit - entry
        must = (
            "lengths of follow-up, of 0 or more"
            if entry is None
            else f"exits at or after {self.columns[0]!r}"
        )
        refuse_rows(time < 0, exit, self.columns[-2], must, "Correct them, or declare a code for missing.")
        if entry is not None and not table.source.all_rows:
            _refuse_episodes(entry, exit, statuses.values)
        by_horizon = (statuses.values == EVENT) & (in_ticks(time, self.horizon) <= HORIZON)
        levels, names = self._levels(table)
        observed = FollowUp(
            np.where(np.isnan(time + statuses.values), np.nan, by_horizon),
            exit=exit,
            entry=entry,
            status=statuses.values,
            horizon=self.horizon,
            censored_labels=tuple(statuses.censored_labels),
            competing_labels=tuple(statuses.competing_labels),
            pooled=self.censoring == "pooled",
            levels=levels,
            level_names=names,
        )
        counts = self.people_counted(table)
        rows = None if counts is None else one_per_person(counts)
        people = observed if rows is None else observed.take(rows)
        return Supplied(table, self, people, statuses.event_label, "no event by the horizon", rows)

    def _levels(self, table: Table) -> tuple[Ints | None, tuple[str, ...]]:
        if (name := self.censoring_by) is None:
            return None, ()
        codes, labels = levels_of(table.select([name])[name])
        names = tuple(f"{name}={label}" for label in (*labels, "(missing)"))
        return np.where(codes < 0, len(labels), codes), names


def checked_horizon(horizon: object) -> float:
    if (
        isinstance(horizon, bool)
        or not isinstance(horizon, Real)
        or not 1e-100 < as_float(horizon) < math.inf
    ):
        raise InputError(
            f"The horizon must be one number above 0, in the units of the times, not {horizon!r}."
        )
    return float(horizon)


def _refuse_episodes(entry: Floats, exit: Floats, status: Floats) -> None:
    """In counting-process data a person's next row starts where the last one ended, far beyond chance."""
    ends = np.where(status == CENSORED, exit, np.nan)
    continued, by_chance = (np.count_nonzero(ends == np.roll(entry, -lag)) for lag in (1, len(entry) // 2))
    if continued >= _FEWEST_EPISODES and continued > 5 * by_chance:
        raise InputError(
            f"{continued:,} rows start just when the row above ends, so people seem to have several rows."
            " Give one row a person, with their first entry, their last exit and the predictors at entry. If"
            f" each row is a person, {HOW_TO_DECLARE}"
        )


def _times(table: Table, name: str) -> Floats:
    frame = table.select([name])
    if frame[name].dtype.kind == "b":
        raise InputError(f"Column {name!r} holds true and false, not times. Write Surv(time, status).")
    return numbers(frame, name)
