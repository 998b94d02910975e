"""The statistics within each level of a column. Weights stay those of the whole sample."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from ccreport import catalogue
from ccreport.data.rows import levels_of
from ccreport.errors import InputError
from ccreport.formatting import counted
from ccreport.logistic import expit
from ccreport.result import Statistic
from ccreport.stats.sample import FEWEST_SHOWN, Sample
from ccreport.validation.analysis import Analysis
from ccreport.validation.limits import LEVEL, as_by_construction
from ccreport.validation.measures import Measures, with_note
from ccreport.validation.options import SUBGROUP_STATISTICS

MOST_SUBGROUPS = 100
SMALL_SUBGROUP = 10
_COUNTS = ("n", "cases")


def subgroups(analysis: Analysis) -> Iterator[tuple[str, str, Sample]]:
    """Each column, the label of one of its levels, and the people in it."""
    study, sample = analysis.study, analysis.sample
    if not analysis.options.by:
        return
    frame = study.kept(study.supplied.table.select(analysis.options.by))
    for column in analysis.options.by:
        codes, labels = levels_of(frame[column])
        if len(labels) > 2 and len(codes) < FEWEST_SHOWN * len(labels):
            raise InputError(
                f"Column {column!r} has {len(labels):,} values for {len(codes):,} people, so its subgroups"
                " would show individuals. Group it first."
            )
        if len(labels) > MOST_SUBGROUPS:
            raise InputError(
                f"Column {column!r} has {len(labels):,} values, and the limit is {MOST_SUBGROUPS} subgroups."
                " Group it first."
            )
        codes = codes[sample.order]
        for code, label in [*enumerate(labels), (-1, "(missing)")]:
            if len(rows := np.flatnonzero(codes == code)):
                yield column, f"{column}={label}", sample.take(rows)


def subgroup_rows(analysis: Analysis, keys: Sequence[str]) -> list[Statistic]:
    options = analysis.options
    if options.statistics is None:
        keys = [key for key in keys if key in (*SUBGROUP_STATISTICS, options.primary_test)]
    rows = []
    for column, group, sample in subgroups(analysis):
        cases, controls = sample.cases, len(sample) - sample.cases
        small = (
            f"This subgroup is too small, with {counted(cases, 'case')} and {counted(controls, 'control')}"
        )
        if len(sample) < FEWEST_SHOWN:
            rows.append(Statistic(group=group, statistic="n", estimate=float(len(sample))))
            note = (
                f"This subgroup is too small: the outcomes of fewer than {FEWEST_SHOWN} people are not shown."
            )
            rows += [
                Statistic(group=group, statistic=key, note=note)
                for key in keys
                if key in SUBGROUP_STATISTICS[1:] and key not in catalogue.AT_THRESHOLDS
            ]
            continue
        has_own_term = _has_own_term(analysis, sample)
        for row in Measures(sample, partial(analysis.hypothesis, sample), options, keys).rows(group=group):
            if row.statistic in _COUNTS:
                pass
            elif not (cases and controls):
                row = Statistic(
                    group=group, statistic=row.statistic, threshold=row.threshold, note=f"{small}."
                )
            elif min(cases, controls) < SMALL_SUBGROUP:
                advice = "for a reliable interval or test" if row.estimate is not None else "for this"
                row = with_note(
                    replace(row, p_value=None, p_adjusted=None, p_asymptotic=None), f"{small}, {advice}."
                )
            if analysis.apparent and row.estimate is not None:
                if row.statistic in LEVEL and has_own_term:
                    row = as_by_construction(
                        row, f"the model was fitted to these data with a term for {column}"
                    )
                elif row.statistic in catalogue.TESTS:
                    row = with_note(
                        row,
                        "Conservative: the model is held fixed, though it was fitted to these people too.",
                    )
            rows.append(row)
    return rows


def _has_own_term(analysis: Analysis, subgroup: Sample) -> bool:
    """The fit made this subgroup's residuals sum to zero, as a term for its own level does."""
    if not analysis.is_as_fitted:
        return False
    fit, rows = analysis.estimation.likelihood, subgroup.order
    weights = np.ones(len(rows)) if fit.weights is None else fit.weights[rows]
    return bool(
        abs(np.average(subgroup.outcome - expit(fit.solution.log_odds[rows]), weights=weights)) < 1e-9
    )
