"""Which subgroups the model misses, once the number of looks is allowed for."""

import math

from msgspec.structs import replace

from ccreport.result import EVERYONE, Findings, Heterogeneity, Row
from ccreport.stats.fit.p_values import holm

LEVEL = 0.05
SMALL_SUBGROUP = 10
"""With fewer cases or controls, a subgroup is not tested."""


def small_subgroups(findings: Findings) -> set[str]:
    people = {row.group: row.estimate for row in findings.statistics if row.statistic == "n"}
    return {
        row.group
        for row in findings.statistics
        if row.statistic == "cases"
        and row.estimate is not None
        and min(row.estimate, (people.get(row.group) or math.inf) - row.estimate) < SMALL_SUBGROUP
    }


def looks(findings: Findings) -> list[Row]:
    """Each subgroup's O/E, slope and primary test, with Holm's p-value over them all as `p_adjusted`."""
    tested = [
        (row, row.p_value)
        for row in findings.statistics
        if row.group != EVERYONE
        and row.model is None
        and row.statistic in ("observed_expected", "calibration_slope", findings.primary_test)
        and row.p_value is not None
    ]
    adjusted = holm([p for _, p in tested])
    return [replace(row, p_adjusted=p) for (row, _), p in zip(tested, adjusted, strict=True)]


def differences(findings: Findings) -> list[Heterogeneity]:
    """Where a column's levels differ, after Holm's adjustment over every column and statistic."""
    tested = [(each, each.p_value) for each in findings.heterogeneity if each.p_value is not None]
    adjusted = holm([p for _, p in tested])
    return [each for (each, _), p in zip(tested, adjusted, strict=True) if p <= LEVEL]


def misses(findings: Findings) -> list[Row]:
    """The strongest evidence first."""
    found = [row for row in looks(findings) if row.p_adjusted is not None and row.p_adjusted <= LEVEL]
    return sorted(found, key=lambda row: row.p_value or 0)
