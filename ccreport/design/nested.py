"""The nested case-control design: for each case in a cohort, controls from among those then at risk."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats, Ints
from ccreport.design.base import Kind, Times
from ccreport.design.from_cohort import IMPLAUSIBLE, FromCohort
from ccreport.design.strata import strata_of
from ccreport.design.weighted import weighted_sampling
from ccreport.disclosure import FEWEST_SHOWN
from ccreport.errors import InputError
from ccreport.formatting import percent
from ccreport.inference.sampling import Sampling

MOST_NEVER_DRAWN = 0.05
_TIME_SCALE = "the outcome's times are on the scale of the sampling, as in Surv(age_in, age_out, status)"


@dataclass(frozen=True)
class Nested(FromCohort):
    """For each case, controls were drawn from the people of a cohort who were at risk at the time.

    The data are the whole cohort's, one row for each person. The outcome is Surv(time, status) or
    Surv(entry, exit, status), on the time scale of the sampling. A case has the weight 1, and anyone else
    the inverse of their chance of ever being drawn (Samuelsen 1997).

    Parameters
    ----------
    sampled
        The column that marks the study's cases and controls.
    controls
        The number drawn for each case, or its mean.
    strata
        The columns on which controls were matched, besides time.
    """

    name = "nested"

    sampled: str
    _: KW_ONLY
    controls: float
    strata: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        controls = self.controls
        if isinstance(controls, bool) or not isinstance(controls, Real) or not 0 < controls < 1e9:
            raise InputError(f"`controls` is the number drawn for each case, such as 2, not {controls!r}.")

    @property
    def kind(self) -> Kind:
        return "nested"

    @property
    def selection_column(self) -> str:
        return self.sampled

    def describe(self) -> str:
        controls = f"{self.controls:g} control{'' if self.controls == 1 else 's'}"
        matching = ", ".join(["time", *self.strata_columns])
        return f"a nested case-control sample, with {controls} for each case, matched on {matching}"

    def not_sampled(self, frame: pd.DataFrame, outcome: Floats) -> Bools:
        outside: Bools = self._drawn(frame) == 0
        return outside

    def declared(self, frame: pd.DataFrame, strata: list[str]) -> dict[str, Floats | bool]:
        return {"drawn": self._drawn(frame), "controls": np.array([self.controls], dtype=np.float64)}

    def resolve(self, frame: pd.DataFrame, outcome: Floats, keep: Bools) -> Sampling:
        raise InputError(
            "A nested sample's weights come from who was at risk when, so it needs the outcome as"
            " Surv(time, status), with a horizon. Without times, declare the matched sets: Matched('set')."
        )

    def resolve_over_time(self, frame: pd.DataFrame, outcome: Floats, keep: Bools, times: Times) -> Sampling:
        entry = np.full(len(outcome), -np.inf) if times.entry is None else times.entry
        outcome = np.where(np.isnan(entry) | np.isnan(times.exit), np.nan, outcome)
        drawn, known = self._drawn(frame), ~np.isnan(outcome)
        self._require_stated(np.isnan(drawn) & known)
        strata = strata_of(frame, self.strata_columns, outcome, most=len(outcome))[0][known]
        is_case, sampled, keep = outcome[known] == 1, drawn[known] == 1, keep[known]
        chance = chance_of_being_drawn(
            entry[known], times.exit[known], strata, is_case & sampled, self.controls
        )
        self._require_possible(sampled & ~is_case, chance, is_case, np.flatnonzero(known))
        never = float(np.mean(~is_case & (chance == 0)))
        if never > MOST_NEVER_DRAWN:
            raise InputError(
                f"{percent(never)} of the cohort could never have been drawn, because no sampled case arose"
                f" in their stratum while they were at risk. Above {MOST_NEVER_DRAWN:.0%}, the sample cannot"
                " stand for the cohort. Compare people within their sets instead: Matched('set'), or"
                " --matched-sets COL."
            )
        weights = is_case.astype(np.float64)
        np.divide(1, chance, out=weights, where=sampled & ~is_case)
        # Those kept stand for the others with their outcome: in their stratum, or failing that in any.
        carried = weights * keep
        for groups in (2 * strata + is_case, is_case.astype(np.intp)):
            carried[keep] *= (
                np.bincount(groups, weights)[groups[keep]] / np.bincount(groups, carried)[groups[keep]]
            )
        sampling = weighted_sampling(outcome[known][keep], carried[keep], np.zeros(keep.sum(), dtype=np.intp))
        return replace(sampling, notes=(_account(is_case, sampled, never),))

    def _require_possible(self, is_control: Bools, chance: Floats, is_case: Bools, rows: Ints) -> None:
        if (impossible := is_control & (chance == 0)).any():
            raise InputError(
                f"{impossible.sum():,} of the controls in {self.sampled!r} were never at risk when a sampled"
                f" case arose in their stratum (first: row {rows[impossible.argmax()] + 1:,}). Check that the"
                f" column marks the cases too, the strata, and that {_TIME_SCALE}."
            )
        others, found = chance[~is_case], int(is_control.sum())
        # Independent draws would vary more than these do, so the limit is a generous one.
        if abs(found - others.sum()) <= IMPLAUSIBLE * np.sqrt(others @ (1 - others)) + 5:
            return
        advice = (
            "Give the whole cohort's file, with those who were not sampled."
            if found == len(others)
            else f"Check that number, the strata, that the cases are marked too, and that {_TIME_SCALE}."
            " Controls who were drawn but not measured stay marked."
        )
        raise InputError(
            f"Column {self.sampled!r} marks {found:,} people who never had the event, where drawing"
            f" {self.controls:g} for each case would give about {others.sum():,.0f}. {advice}"
        )


def chance_of_being_drawn(entry: Floats, exit: Floats, strata: Ints, cases: Bools, controls: float) -> Floats:
    """1 - prod(1 - m / (n_j - 1)), over the `cases` j of a person's stratum with entry < t_j <= exit.

    n_j people were at risk at t_j, and m of those other than j were drawn.

    >>> exit, strata = np.arange(1.0, 6), np.zeros(5, dtype=int)
    >>> chance_of_being_drawn(np.zeros(5), exit, strata, np.isin(exit, (1, 3)), 1)[[1, 3]].round(3).tolist()
    [0.25, 0.625]
    """
    # Ranks put every stratum on one axis, each after the last.
    distinct, ranks = np.unique(np.append(entry, exit), return_inverse=True)
    start, stop = ranks.reshape(2, -1) + strata * len(distinct)
    order = np.argsort(stop[cases])
    events, is_at_risk = stop[cases][order], (start < stop)[cases][order]
    first, last = np.searchsorted(events, [start, stop], side="right")
    changes = np.bincount(first, minlength=len(events) + 1) - np.bincount(last, minlength=len(events) + 1)
    others = changes.cumsum()[:-1] - is_at_risk
    all_drawn = others <= controls

    def while_at_risk(values: Floats) -> Floats:
        running = np.append(0.0, values.cumsum())
        totals: Floats = running[last] - running[first]
        return totals

    escapes = while_at_risk(np.log1p(-controls / np.where(all_drawn, np.inf, others)))
    return np.where(while_at_risk(all_drawn.astype(np.float64)) > 0, 1.0, -np.expm1(escapes))


def _account(is_case: Bools, sampled: Bools, never: float) -> str:
    share = float(sampled[is_case].mean())
    few = never * len(is_case) < FEWEST_SHOWN - 0.5
    undrawn = f"Under {FEWEST_SHOWN} people" if few else f"{percent(never)} of the cohort"
    return (
        f"Of the cohort's {len(is_case):,} people, {is_case.sum():,} ever had the event."
        + (f" The {percent(share)} of them who were sampled stand for them all." if share < 1 else "")
        + (
            f" {undrawn} could never have been drawn, and nobody stands for them."
            if never
            else " Everyone else could have been drawn as a control."
        )
    )
