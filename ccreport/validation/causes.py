"""Whether a wrong slope is what a test of fit has found."""

from functools import partial

from msgspec.structs import replace

from ccreport.result import Row
from ccreport.validation.analysis import Analysis
from ccreport.validation.measures import Measures

LEVEL = 0.05


def with_slope_refitted(analysis: Analysis, rows: list[Row]) -> list[Row]:
    """A wrong slope is largest at the ends, so a test of the tails finds it too. Refitting it tells which."""
    key = analysis.options.primary_test
    p_values = {row.statistic: row.p_value for row in rows if row.p_value is not None}
    is_copy = analysis.measured is not None  # Of imputed data, over which this second test is not pooled.
    if (
        is_copy
        or analysis.apparent
        or max(p_values.get(name, 1) for name in (key, "calibration_slope")) > LEVEL
    ):
        return rows
    (again,) = Measures(
        analysis.sample, partial(analysis.hypothesis, free_slope=True), analysis.options, [key]
    ).rows()
    return [replace(row, p_slope_refitted=again.p_value) if row.statistic == key else row for row in rows]
