"""Whether the levels of a column differ in the AUC, O/E or slope."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from ccreport.arrays import Floats, row_blocks
from ccreport.errors import NotComputable
from ccreport.inference.random_effects import equality_test
from ccreport.result import Heterogeneity, Row
from ccreport.stats.catalogue import CATALOGUE, POOLING_SCALES
from ccreport.stats.linearised import Linearised
from ccreport.subgroup_misses import SMALL_SUBGROUP
from ccreport.validation.analysis import Analysis
from ccreport.validation.measures import Measures
from ccreport.validation.subgroups import Subgroup, subgroups


def rows_of(column: str, columns: Iterable[str], rows: Sequence[Row]) -> dict[str, dict[str, Row]]:
    """By statistic, the rows of each level of this column. Those who lack it are no level."""
    others = tuple(f"{name}=" for name in columns if name.startswith(f"{column}="))
    found: dict[str, dict[str, Row]] = {}
    for row in rows:
        is_own = row.group.startswith(f"{column}=") and not row.group.startswith(others)
        if is_own and row.group != f"{column}=(missing)":
            found.setdefault(row.statistic, {})[row.group] = row
    return found


def is_small(group: str, rows: dict[str, dict[str, Row]], fewest: int = SMALL_SUBGROUP) -> bool:
    people, cases = (rows[key][group].estimate or 0 for key in ("n", "cases"))
    return min(cases, people - cases) < fewest


def with_errors(rows: Iterable[Row]) -> tuple[list[str], list[float], list[float]]:
    """The groups that have an estimate and an interval, and their values and standard errors."""
    usable = [
        (row.group, row.estimate, row.std_error)
        for row in rows
        if row.estimate is not None and row.std_error and not row.by_construction
        if POOLING_SCALES[row.statistic].has_link_at(row.estimate)
    ]
    return [each[0] for each in usable], [each[1] for each in usable], [each[2] for each in usable]


def heterogeneity(analysis: Analysis, rows: Sequence[Row]) -> list[Heterogeneity]:
    columns = analysis.options.groupings
    groups = cache(lambda: {each.label: each for each in subgroups(analysis)})
    sampling, found = analysis.study.sampling, []
    for column in columns:
        own = rows_of(column, columns, rows)
        for key, scale in POOLING_SCALES.items():
            if key not in own:
                continue
            large = [row for group, row in own[key].items() if not is_small(group, own)]
            labels, values, errors = with_errors(large)
            place: dict[str, Any] = {"column": column, "statistic": key, "levels": len(labels)}
            try:
                if len(labels) < 2:
                    raise NotComputable(_why_untested(large))
                correlation = np.eye(len(labels))
                if not sampling.is_whole_cohort and sampling.sets is None:
                    correlation = _correlation(analysis, key, [groups()[label] for label in labels])
                linked = np.array([*map(scale.linked, values)])
                spread = np.multiply(errors, [*map(scale.slope, values)])
                q, p = equality_test(linked, correlation * np.outer(spread, spread), sampling.variance.df)
                found.append(Heterogeneity(**place, chi_squared=q, df=len(labels) - 1, p_value=p))
            except NotComputable as reason:
                found.append(Heterogeneity(**place, note=str(reason)))
    return found


def _why_untested(large: Sequence[Row]) -> str:
    if any(row.by_construction for row in large):
        return "The model was fitted to these data with a term for this column."
    return f"Fewer than two levels have an interval and {SMALL_SUBGROUP} cases and controls."


def _correlation(analysis: Analysis, key: str, groups: Sequence[Subgroup]) -> Floats:
    """Levels are not independent if they share clusters, or a fixed number of cases."""
    blocks = []
    for place, group in zip(np.eye(len(groups)), groups, strict=True):
        found = CATALOGUE[key].computed(Measures(group.sample, None, analysis.options, [key]), None)
        if not isinstance(found, Linearised):
            raise NotComputable("A level has too few events for this.")
        people, influence = found.sample.order, found.by_row
        blocks += [
            (people[rows], influence[rows, None], place[None, :])
            for rows in row_blocks(len(people), len(groups))
        ]
    covariance = analysis.study.sampling.variance.covariance(blocks)
    errors = np.sqrt(np.diag(covariance).clip(min=np.finfo(float).tiny))
    correlation: Floats = covariance / np.outer(errors, errors)
    np.fill_diagonal(correlation, 1.0)
    return correlation
