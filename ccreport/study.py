"""The people in one analysis: their outcomes, who was left out, and what they stand for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats, Ints
from ccreport.data import memory
from ccreport.data.counts import refuse_undeclared_weight
from ccreport.data.rows import Dropped, account, gaps
from ccreport.design import Design, Times
from ccreport.disclosure import FEWEST_SHOWN
from ccreport.errors import InputError
from ccreport.formatting import counted, percent
from ccreport.inference.sampling import Sampling
from ccreport.logistic import two_sided_p
from ccreport.notes import Code, Note
from ccreport.outcomes import FollowUp, Observed, Supplied
from ccreport.populations import WITHOUT_CONTROLS

MANY_MISSING = 0.05
"""If this share were censored, leaving them out would raise the event rate by about as much."""


@dataclass(frozen=True)
class Study:
    """Those who are analysed."""

    supplied: Supplied
    design: Design
    keep: Bools
    """Which of those supplied."""
    rows: Ints
    """Their rows in the table."""
    observed: Observed
    sampling: Sampling
    """As the design drew them, without the outcome's own weights."""
    dropped: list[Dropped]
    notes: list[str]
    alerts: Sequence[str] = ()
    """Those of the notes that could make every result wrong."""
    missing: Mapping[str, int] = field(default_factory=dict)
    """How many of those whom the design drew lack each variable, whatever else they lack."""

    @property
    def outcome(self) -> Floats:
        return self.observed.indicator

    @property
    def horizon(self) -> float | None:
        return self.observed.horizon if isinstance(self.observed, FollowUp) else None

    @property
    def cases(self) -> int:
        return int(self.outcome.sum())

    @property
    def controls(self) -> int:
        return len(self.outcome) - self.cases

    def kept(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Columns of the table, for these people."""
        whole = self.supplied.source_rows is None and len(self.rows) == len(frame)
        return frame if whole else frame.take(self.rows).reset_index(drop=True)

    def require_room_to_validate(self, bytes_each: int = memory.MORE_TO_VALIDATE) -> None:
        if self.supplied.source_rows is not None:
            memory.require_room(len(self.outcome), bytes_each)

    def describe(self) -> str:
        people = self.observed.describe()
        if self.horizon is None and self.design.kind in WITHOUT_CONTROLS:
            people = f"{counted(len(self.outcome), 'person', 'people')} with {counted(self.cases, 'event')}"
        return f"{people}, {self.design.describe()}"


def enrol(
    supplied: Supplied,
    design: Design,
    frame: pd.DataFrame,
    required: Iterable[str],
    exclude: dict[Note, Bools] | None = None,
    term_of: Callable[[str], str] = str,
) -> Study:
    """Keep those with an outcome and every required column of `frame`, and resolve the design for them.

    `exclude` has more reasons to leave people out.
    """
    outcome, source = supplied.outcome, supplied.source_rows
    if supplied.response.counts is None and design.weight_column is None:
        refuse_undeclared_weight(supplied.table)
    if supplied.response.counts and design.conditions_on_sets:
        raise InputError(
            f"With matched sets, {supplied.response.counts!r} could count people or whole sets. Give a row"
            " for each person, or count the people of each set as cbind(cases, controls)."
        )
    if isinstance(supplied.observed, FollowUp) and (design.conditions_on_sets or not design.knows_population):
        raise InputError(
            "Censoring cannot be estimated from a sample that does not know its population. Give the sampling"
            " fractions of those who ever had the event and of the rest, or the former's prevalence."
            " Matched sets that were drawn from a cohort need that cohort's file."
        )
    if source is not None:
        memory.require_room(len(source), memory.TO_FIT + memory.PER_PREDICTOR * frame.shape[1])
    declared = supplied.people(supplied.table.select(design.columns))
    for name in filter(None, (*design.strata_columns, design.cluster_column)):
        supplied.table.refuse_merged_labels(name)
    weightless = {Code.ZERO_WEIGHT.of(): zero} if (zero := design.weightless(declared)) is not None else {}
    passed_over = design.not_sampled(declared, supplied.observed.sampled_on)
    by_design = weightless | ({} if passed_over is None else {Code.NOT_SAMPLED.of(): passed_over})
    reasons = by_design | {Code.MISSING.of(supplied.response.label): np.isnan(outcome)} | supplied.outside
    for reason, missing in gaps(frame, required, supplied.table.extents, term_of).items():
        reasons[reason] = missing if source is None else missing[source]
    keep, dropped = account(outcome, reasons | (exclude or {}))
    if alone := design.without_comparison(declared, outcome, keep):
        keep, dropped = account(outcome, reasons | (exclude or {}) | alone)
    kept = supplied.observed.take(keep) if dropped else supplied.observed
    kept.require_enough()
    _require_both_classes(supplied, kept.indicator, dropped)
    if design.samples_on_outcome:
        outcome = supplied.observed.sampled_on
    for rows in supplied.outside.values():
        outcome = np.where(rows, np.nan, outcome)
    if isinstance(everyone := supplied.observed, FollowUp):
        sampling = design.resolve_over_time(declared, outcome, keep, Times(everyone.entry, everyone.exit))
    else:
        sampling = design.resolve(declared, outcome, keep)
    lost = [entry for entry in dropped if entry.reason not in supplied.outside | by_design]
    alerts = _missing_outcome_alerts(supplied, kept, lost)
    notes = [*alerts, *sampling.notes, *kept.notes(), *_dropping_notes(design, kept.indicator, lost)]
    notes += [
        f"People with a weight of 0 ({entry.rows:,}) add nothing to the estimates, and still count in the"
        " size of the sample for their standard errors."
        for entry in dropped
        if entry.reason in weightless
    ]
    if elsewhere := [
        f"{entry.reason} ({entry.rows:,})" for entry in dropped if entry.reason in supplied.outside
    ]:
        notes.append(f"Left out, and not part of the population: {'; '.join(elsewhere)}.")
    if supplied.response.counts:
        notes.append(f"Each row stands for as many people as {supplied.response.counts!r} says.")
    kept_rows = np.flatnonzero(keep) if source is None else source[keep]
    lacking = _lacking(reasons, [*by_design, *supplied.outside]) if lost else {}
    return Study(supplied, design, keep, kept_rows, kept, sampling, dropped, notes, alerts, lacking)


def _lacking(reasons: Mapping[Note, Bools], never_drawn: Sequence[Note]) -> dict[str, int]:
    drawn = ~np.any([reasons[reason] for reason in never_drawn], axis=0)
    return {
        str(reason.values[0]): int(np.count_nonzero(rows & drawn))
        for reason, rows in reasons.items()
        if reason.code is Code.MISSING
    }


def _require_both_classes(supplied: Supplied, outcome: Floats, dropped: Sequence[Dropped]) -> None:
    cases = int(outcome.sum())
    if 0 < cases < len(outcome):
        return
    lost = "; ".join(f"{entry.reason}, {entry.rows:,}" for entry in dropped[:5])
    found = f"only {'cases' if cases else 'controls'}" if len(outcome) else "no usable rows"
    raise InputError(
        f"The outcome {supplied.response.label!r} has {found}, and both cases and controls are needed"
        + (f" (rows left out: {lost})." if lost else ".")
        + " Check the outcome column, the case value and the missing values."
    )


def _missing_outcome_alerts(supplied: Supplied, kept: Observed, lost: Sequence[Dropped]) -> list[str]:
    missing = sum(entry.rows for entry in lost if entry.reason == Code.MISSING.of(supplied.response.label))
    share = missing / (len(kept.indicator) + sum(entry.rows for entry in lost))
    if share < MANY_MISSING or missing < FEWEST_SHOWN:
        return []
    advice = (
        "Give each of them the time last seen, and the status for censored."
        if isinstance(kept, FollowUp)
        else "Declare their follow-up: the outcome Surv(time, status), with a horizon (horizon=, --horizon)."
    )
    return [
        f"The outcome is missing for {missing:,} people ({percent(share)}), who were left out. If that is"
        " because their follow-up ended early, they are censored, and these results are wrong: the event"
        f" rate is too high. {advice}"
    ]


def _dropping_notes(design: Design, outcome: Floats, dropped: Sequence[Dropped]) -> list[str]:
    lost = np.array([sum(entry.cases for entry in dropped), sum(entry.controls for entry in dropped)])
    unknown = sum(entry.rows for entry in dropped) - lost.sum()
    notes = []
    if unknown:
        notes.append(f"Rows with no outcome ({unknown:,}) were left out, and are taken to be like the rest.")
    if not lost.any():
        return notes
    total = lost + np.array([outcome.sum(), (1 - outcome).sum()])
    shares, overall = lost / total, lost.sum() / total.sum()
    z = (shares[0] - shares[1]) / np.sqrt(overall * (1 - overall) * (1 / total).sum())
    others = counted(lost[1], "other" if design.kind in WITHOUT_CONTROLS else "control")
    return [
        *notes,
        f"{counted(lost[0], 'case')} ({percent(shares[0])}) and {others}"
        f" ({percent(shares[1])}) were left out. {design.dropped_rows_note(two_sided_p(z) < 0.01)}",
    ]
