"""The long table, pooled row by row."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean

from msgspec.structs import replace

from ccreport.errors import NotComputable
from ccreport.inference.intervals import LOGIT, Scale, df_for_multiple, fewest
from ccreport.inference.pooling import missing_information, pool, rubin
from ccreport.method_names import RANGE_OVER_IMPUTATIONS, RUBIN
from ccreport.result import Row
from ccreport.stats.catalogue import CATALOGUE, TESTS
from ccreport.stats.fit.over_imputations import Moments, pooled_test
from ccreport.validation.analysis import Analysis
from ccreport.validation.measures import with_holm

Place = tuple[str, str | None, str, float | None]
Tests = dict[tuple[str, str], Moments]
"""By group and key."""


def place_of(row: Row) -> Place:
    return row.group, row.model, row.statistic, row.threshold


def by_place(tables: Sequence[Sequence[Row]]) -> dict[Place, list[Row]]:
    """Each row of any copy, with its counterparts in the others."""
    found: dict[Place, list[Row]] = {}
    for table in tables:
        for row in table:
            found.setdefault(place_of(row), []).append(row)
    return found


def later_tests(analysis: Analysis) -> Tests:
    measured = (analysis.measured or {}).items()
    return {(group, key): Moments.of(test) for group, each in measured for key, test in each.tests.items()}


def pooled_rows(tables: Sequence[Sequence[Row]], first: Analysis, later: Sequence[Tests]) -> list[Row]:
    """The first copy's analysis is left holding the pooled tests, for their regions to be drawn."""
    rows = [_pooled_row(each, first, later) for each in by_place(tables).values()]
    return with_holm(rows, first.options.primary_test)


def scale_of(row: Row) -> Scale:
    """A share with an exact interval has no scale of its own."""
    statistic = CATALOGUE[row.statistic]
    scale = statistic.scale_at(row.threshold)
    return LOGIT if statistic.unit == "share" and scale == Scale() else scale


def complete_df(rows: Sequence[Row], scale: Scale, side: str) -> float | None:
    """Those at which Student's t reaches as far as the copies' own limits on this side.

    That carries over whatever widened them: few clusters, heavy tails, or an exact interval.
    """
    multiples = []
    for row in rows:
        value, error, limit = row.estimate or 0.0, row.std_error or 0.0, getattr(row, side)
        reach = abs(scale.linked(limit) - scale.linked(value)) if scale.has_link_at(limit) else 0.0
        multiples.append(reach / (error * scale.slope(value)))
    return df_for_multiple(fmean(multiples))


def pooled_estimate(rows: Sequence[Row], scale: Scale, ideal: float | None = None) -> Row:
    """By Rubin's rules. Without standard errors: the mean, in an interval that holds every copy's."""
    first, values = rows[0], [row.estimate or 0.0 for row in rows]
    if len({(row.estimate, row.lower, row.upper) for row in rows}) == 1:
        return replace(first, missing_information=None if first.lower is None else 0.0)
    note = next((row.note for row in rows if row.note), None)
    bare = replace(first, estimate=fmean(values), std_error=None, p_value=None, note=note)
    if any(row.lower is None or row.upper is None for row in rows):
        return replace(bare, lower=None, upper=None, method=None)
    if not all(row.std_error for row in rows) or not all(map(scale.has_link_at, values)):
        lower, upper = min(row.lower or 0.0 for row in rows), max(row.upper or 0.0 for row in rows)
        return replace(bare, lower=lower, upper=upper, method=RANGE_OVER_IMPUTATIONS)
    errors = [row.std_error or 0.0 for row in rows]
    ideal = ideal if all(row.p_value is not None for row in rows) else None
    dfs = [complete_df(rows, scale, side) for side in ("lower", "upper")]
    sides = [pool(values, errors, scale, partial(rubin, complete_df=df)) for df in dfs]
    below, above = (side.estimate(scale, ideal, RUBIN) for side in sides)
    tested = below if ideal is None or ideal < below.estimate else above
    return replace(
        first,
        **vars(tested) | {"lower": below.lower, "upper": above.upper, "note": note},
        df=fewest(*(side.df for side in sides)),
        # As in a large sample, or a wide exact interval would pass for missing information.
        missing_information=missing_information(pool(values, errors, scale, rubin)),
    )


def _pooled_row(rows: Sequence[Row], analysis: Analysis, later: Sequence[Tests]) -> Row:
    first, count = rows[0], 1 + len(later)
    blank = Row(group=first.group, model=first.model, statistic=first.statistic, threshold=first.threshold)
    lacking = [row for row in rows if row.estimate is None]
    if len(lacking) == count:
        return first
    if absent := len(lacking) + count - len(rows):
        reason = lacking[0].note or "" if lacking else ""
        return replace(blank, note=f"Absent from {absent} of {count} imputations. {reason}".strip())
    statistic = CATALOGUE[first.statistic]
    if statistic.unit == "count":
        return replace(first, estimate=float(round(fmean(row.estimate or 0.0 for row in rows))))
    if first.statistic not in TESTS:
        return pooled_estimate(rows, scale_of(first), statistic.ideal)
    tests, key = (analysis.measured or {})[first.group].tests, first.statistic
    try:
        moments = [each[first.group, key] for each in later]
        test, share = pooled_test(key, tests.pop(key), moments, analysis.options.seed)
    except NotComputable as reason:
        return replace(blank, note=str(reason))
    tests[key] = test
    untested = [row for row in rows if row.p_value is None]
    return replace(
        blank,
        estimate=test.statistic,
        p_value=None if untested else test.p_value,
        draws=None if untested else test.draws,
        method=test.method,
        # The Hosmer-Lemeshow test's own notes are about a chi-square that is not used.
        note=untested[0].note if untested else None if first.statistic == "hosmer_lemeshow" else first.note,
        missing_information=share,
    )
