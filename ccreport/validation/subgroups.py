"""The statistics within each level of a column. Weights stay those of the whole sample."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ccreport.arrays import Bools, Ints
from ccreport.data.rows import cross_table, levels_of
from ccreport.disclosure import FEWEST_SHOWN, showable_together
from ccreport.errors import InputError, NotComputable
from ccreport.formatting import counted
from ccreport.logistic import expit
from ccreport.populations import WITHOUT_CONTROLS
from ccreport.result import Row
from ccreport.stats.catalogue import CATALOGUE, POOLING_SCALES
from ccreport.stats.sample import Sample
from ccreport.subgroup_misses import SMALL_SUBGROUP
from ccreport.validation.analysis import Analysis
from ccreport.validation.by_construction import as_by_construction
from ccreport.validation.held_out import held_out_sample
from ccreport.validation.measures import Measures, with_note
from ccreport.validation.withholding import without_sums

MOST_SUBGROUPS = 100
MOST_CENTRES = 2_000


class Subgroup(NamedTuple):
    column: str
    label: str
    sample: Sample
    is_shown: bool
    shows_sums: bool
    """No few cases or controls are set apart by it."""
    obstacle: str | None = None
    """Why nothing can be estimated in it. Its sample then serves only to count people."""


def subgroups(analysis: Analysis) -> Iterator[Subgroup]:
    study, sample = analysis.study, analysis.sample
    if not (columns := analysis.options.groupings):
        return
    frame = study.kept(study.supplied.table.select(columns))
    levels, names = [], []
    for column in columns:
        codes, labels = levels_of(frame[column])
        if len(labels) > 2 and len(codes) < FEWEST_SHOWN * len(labels):
            raise InputError(
                f"Column {column!r} has {len(labels):,} values for {len(codes):,} people, so its subgroups"
                " would show individuals. Group it first."
            )
        if len(labels) > (most := MOST_SUBGROUPS if column in analysis.options.by else MOST_CENTRES):
            raise InputError(
                f"Column {column!r} has {len(labels):,} values, and the limit is {most:,} subgroups."
                " Group it first."
            )
        levels.append(np.where(codes < 0, len(labels), codes))
        names.append([*labels, "(missing)"])
    shown, with_sums = _showable([each[sample.order] for each in levels], [*map(len, names)], sample)
    for at, column in enumerate(columns):
        is_held_out = _is_held_out(analysis, column)
        sample = held_out_sample(analysis, levels[at], names[at]) if is_held_out else analysis.sample
        ranked = levels[at][sample.order]
        for code, label in enumerate(names[at]):
            if len(rows := np.flatnonzero(ranked == code)):
                try:
                    own, obstacle = sample.subgroup(rows), None
                except NotComputable as reason:
                    own, obstacle = sample.take(rows), str(reason)
                yield Subgroup(
                    column, f"{column}={label}", own, shown[at][code], with_sums[at][code], obstacle
                )


def _is_held_out(analysis: Analysis, column: str) -> bool:
    return column == analysis.options.centres and (analysis.apparent or analysis.recalibrated_here)


def _showable(
    levels: Sequence[Ints], counts: Sequence[int], sample: Sample
) -> tuple[list[Bools], list[Bools]]:
    """For each column, the levels that set no few people apart; and of those, no few cases or controls."""
    cell, columns = cross_table(levels, counts)
    size = len(columns[0])
    people = np.bincount(cell, minlength=size).astype(np.float64)
    cases = np.bincount(cell, sample.outcome, size)
    controls = np.bincount(cell, sample.sampling.weights > 0, size) - cases
    shown = with_sums = showable_together(columns, people, [np.ones(count, dtype=bool) for count in counts])
    # To withhold a level for its controls' sake can leave a few cases to subtraction, and the reverse.
    while True:
        fewer = showable_together(columns, controls, showable_together(columns, cases, with_sums))
        if all(map(np.array_equal, fewer, with_sums)):
            return shown, with_sums
        with_sums = fewer


def subgroup_rows(analysis: Analysis, keys: Sequence[str]) -> list[Row]:
    options = analysis.options
    if options.statistics is None:
        keys = [key for key in keys if CATALOGUE[key].in_subgroups or key == options.primary_test]
    rows, in_subgroups = [], set(keys)
    others = "other" if analysis.study.design.kind in WITHOUT_CONTROLS else "control"
    for column, group, sample, is_shown, shows_sums, obstacle in subgroups(analysis):
        wanted = in_subgroups if column in options.by else {"n", "cases"}
        wanted = wanted | POOLING_SCALES.keys() if column == options.centres else wanted
        keys = [key for key in CATALOGUE if key in wanted and options.suits(key)]
        cases, controls = sample.cases, sample.controls
        small = f"This subgroup is too small, with {counted(cases, 'case')} and {counted(controls, others)}"
        if obstacle or not is_shown:
            rows.append(Row(group=group, statistic="n", estimate=float(len(sample))))
            note = (
                f"This subgroup is too small: the outcomes of fewer than {FEWEST_SHOWN} people are not shown."
                if len(sample) < FEWEST_SHOWN
                else f"Not shown: subtraction would give the outcomes of fewer than {FEWEST_SHOWN} people."
            )
            rows += [
                Row(group=group, statistic=key, note=obstacle if is_shown else note)
                for key in keys
                if key != "n" and CATALOGUE[key].in_subgroups and not CATALOGUE[key].needs
            ]
            continue
        has_own_term = _has_own_term(analysis, sample)
        caveat = sample.observed.take(sample.order).caveat()
        measures = Measures(sample, partial(analysis.hypothesis, sample), options, keys)
        analysis.remember(group, measures)
        for row in measures.rows(group=group):
            row = row if shows_sums else without_sums(row)
            if CATALOGUE[row.statistic].unit == "count":
                pass
            elif not (cases and controls):
                row = Row(group=group, statistic=row.statistic, threshold=row.threshold, note=f"{small}.")
            elif min(cases, controls) < SMALL_SUBGROUP:
                advice = "for a reliable interval or test" if row.estimate is not None else "for this"
                row = with_note(
                    replace(row, p_value=None, p_adjusted=None, p_asymptotic=None), f"{small}, {advice}."
                )
            elif caveat and row.lower is not None and row.note != caveat:
                row = with_note(row, caveat)
            if analysis.apparent and row.estimate is not None and not _is_held_out(analysis, column):
                if CATALOGUE[row.statistic].fixed_by == "level" and has_own_term:
                    row = as_by_construction(
                        row, f"the model was fitted to these data with a term for {column}"
                    )
                elif CATALOGUE[row.statistic].topic == "tests":
                    row = with_note(
                        row,
                        "Conservative: the model is held fixed, though it was fitted to these people too.",
                    )
            rows.append(row)
    return rows


def _has_own_term(analysis: Analysis, subgroup: Sample) -> bool:
    """The fit made this subgroup's residuals sum to zero, as a term for its own level does."""
    if not analysis.is_as_fitted or subgroup.sampling.sets is not None:
        return False
    fit, rows = analysis.model_fit.solution, subgroup.order
    weights = np.ones(len(rows)) if fit.likelihood.weights is None else fit.likelihood.weights[rows]
    return bool(abs(np.average(subgroup.outcome - expit(fit.log_odds[rows]), weights=weights)) < 1e-9)
