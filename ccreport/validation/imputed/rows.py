"""The long table, pooled row by row."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean

from msgspec.structs import replace

from ccreport.errors import NotComputable
from ccreport.inference.intervals import LOGIT, Scale, df_for_multiple
from ccreport.inference.pooling import missing_information, pool, rubin
from ccreport.method_names import RANGE_OVER_IMPUTATIONS, RUBIN
from ccreport.result import Row
from ccreport.stats.catalogue import CATALOGUE, TESTS
from ccreport.stats.fit.over_imputations import pooled_test
from ccreport.validation.analysis import Analysis
from ccreport.validation.measures import with_holm

Place = tuple[str, str | None, str, float | None]


def place_of(row: Row) -> Place:
    return row.group, row.model, row.statistic, row.threshold


def by_place(tables: Sequence[Sequence[Row]]) -> dict[Place, list[Row]]:
    """Each row of any copy, with its counterparts in the others."""
    found: dict[Place, list[Row]] = {}
    for table in tables:
        for row in table:
            found.setdefault(place_of(row), []).append(row)
    return found


def pooled_rows(tables: Sequence[Sequence[Row]], analyses: Sequence[Analysis]) -> list[Row]:
    """The first analysis is left holding the pooled tests, for their regions to be drawn."""
    rows = [_pooled_row(each, analyses) for each in by_place(tables).values()]
    return with_holm(rows, analyses[0].options.primary_test)


def scale_of(row: Row) -> Scale:
    """A share with an exact interval has no scale of its own."""
    statistic = CATALOGUE[row.statistic]
    scale = statistic.scale_at(row.threshold)
    return LOGIT if statistic.unit == "share" and scale == Scale() else scale


def complete_df(rows: Sequence[Row], scale: Scale) -> float | None:
    """Those at which Student's t reaches as far as the copies' own intervals, whatever made them wide."""
    multiples = []
    for row in rows:
        assert row.estimate is not None
        assert row.std_error is not None
        limits = [each for each in (row.lower, row.upper) if each is not None and scale.has_link_at(each)]
        reach = max((abs(scale.linked(each) - scale.linked(row.estimate)) for each in limits), default=0.0)
        multiples.append(reach / (row.std_error * scale.slope(row.estimate)))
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
    rule = partial(rubin, complete_df=complete_df(rows, scale))
    pooled = pool(values, [row.std_error or 0.0 for row in rows], scale, rule)
    is_tested = all(row.p_value is not None for row in rows)
    found = pooled.estimate(scale, ideal if is_tested else None, RUBIN)
    return replace(
        first, **vars(found) | {"note": note}, df=pooled.df, missing_information=missing_information(pooled)
    )


def _pooled_row(rows: Sequence[Row], analyses: Sequence[Analysis]) -> Row:
    first = rows[0]
    blank = Row(group=first.group, model=first.model, statistic=first.statistic, threshold=first.threshold)
    lacking = [row for row in rows if row.estimate is None]
    if len(lacking) == len(analyses):
        return first
    if absent := len(lacking) + len(analyses) - len(rows):
        reason = lacking[0].note or "" if lacking else ""
        return replace(blank, note=f"Absent from {absent} of {len(analyses)} imputations. {reason}".strip())
    statistic = CATALOGUE[first.statistic]
    if statistic.unit == "count":
        return replace(first, estimate=float(round(fmean(row.estimate or 0.0 for row in rows))))
    if first.statistic not in TESTS:
        return pooled_estimate(rows, scale_of(first), statistic.ideal)
    tests = [each.measured[first.group].tests for each in analyses if each.measured]
    try:
        test, share = pooled_test(
            first.statistic, [each[first.statistic] for each in tests], analyses[0].options.seed
        )
    except NotComputable as reason:
        del tests[0][first.statistic]
        return replace(blank, note=str(reason))
    tests[0][first.statistic] = test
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
