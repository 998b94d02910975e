"""The centres' AUC, O/E and slope, pooled as a sample of the places where the model may be used."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from ccreport.data.rows import levels_of, positions_among_values
from ccreport.errors import InputError, NotComputable, listed
from ccreport.formatting import counted
from ccreport.inference.pooling import pool
from ccreport.inference.random_effects import predicted, random_effects
from ccreport.result import LARGE_CENTRE, SMALL_CENTRE, Centres, Row, Spread
from ccreport.stats.catalogue import CATALOGUE, POOLING_SCALES
from ccreport.validation.analysis import Analysis
from ccreport.validation.by_construction import as_by_construction
from ccreport.validation.heterogeneity import is_small, rows_of, with_errors

FEWEST_POOLED = 3
FEW_CENTRES = 10
FEW_CLUSTERS_EACH = 10


def require_poolable(analysis: Analysis) -> None:
    """Pooling takes the centres to be independent, and each to have a standard error of its own."""
    column, study = analysis.options.centres, analysis.study
    if column is None:
        return
    clusters = study.design.cluster_column
    frame = study.kept(study.supplied.table.select([*dict.fromkeys([column, clusters or column])]))
    codes, _ = levels_of(frame[column])
    count = len(np.unique(codes[codes >= 0]))
    if count < FEWEST_POOLED:
        raise InputError(
            f"Column {column!r} names {counted(count, 'centre')}, and pooling needs {FEWEST_POOLED}. Give it"
            " as `by`."
        )
    if clusters is None:
        return
    # Labels may start again in each stratum.
    units = positions_among_values(frame[clusters])[0] * len(study.sampling.variance.sizes)
    units = (units + study.sampling.variance.cells)[codes >= 0]
    pairs = np.unique(np.column_stack([units, codes[codes >= 0]]), axis=0)
    if len(pairs) > len(np.unique(units)):
        raise InputError(
            f"Some `clusters` in {clusters!r} span several `centres` in {column!r}, so the centres are not"
            f" independent and cannot be pooled. Give {column!r} as `by`."
        )
    if len(pairs) == count:
        raise InputError(
            f"Each of the `centres` in {column!r} is one of the `clusters`, and so has no standard error."
            " Pooling allows for the centres already: leave the clusters out."
        )


def pooled_over_centres(
    analysis: Analysis, rows: Sequence[Row], keys: Sequence[str]
) -> tuple[list[Row], Centres | None]:
    """From the centres' own rows alone, so that it gives away nothing that those withhold."""
    column = analysis.options.centres
    if column is None:
        return [], None
    own = rows_of(column, analysis.options.groupings, rows)
    pooled, spreads = [], []
    for key, scale in POOLING_SCALES.items():
        if not (wanted := [each for each in (f"{key}_pooled", f"{key}_new_centre") if each in keys]):
            continue
        groups, values, errors = with_errors(own[key].values())
        try:
            _require_evidence(analysis, key, len(groups))
        except NotComputable as reason:
            pooled += [Row(statistic=each, note=str(reason)) for each in wanted]
            continue
        model = pool(values, errors, scale, random_effects)
        spread = Spread(
            statistic=key,
            pooled=len(groups),
            tau=math.sqrt(model.between),
            i_squared=model.between / (model.between + model.within),
        )
        spreads.append(spread)
        for each in wanted:
            if each.endswith("_pooled"):
                found = model.estimate(scale, CATALOGUE[each].ideal, "REML, Hartung-Knapp")
            else:
                found = predicted(model).estimate(scale, method="prediction interval")
            pooled.append(Row(statistic=each, **vars(found)))
    summary = Centres(
        column=column,
        groups=[*own["n"]],
        small=sum(is_small(group, own, SMALL_CENTRE) for group in own["n"]),
        large=sum(not is_small(group, own, LARGE_CENTRE) for group in own["n"]),
        unassigned=len(analysis.study.outcome) - round(sum(row.estimate or 0 for row in own["n"].values())),
        held_out=analysis.apparent,
        are_subgroups=column in analysis.options.by,
        spreads=spreads,
    )
    return [
        replace(row, note=row.note or summary.caution) if row.statistic.endswith("_new_centre") else row
        for row in pooled
    ], summary


def mark_as_overall(pooled: Sequence[Row], overall: Sequence[Row], centres: Centres | None) -> list[Row]:
    """Unless centres were left out in turn, what forces everyone's value forces their average too."""
    if centres is None or centres.held_out:
        return list(pooled)
    forced = {f"{row.statistic}_pooled" for row in overall if row.by_construction}
    return [
        as_by_construction(row, "these data helped to set the risks")
        if row.statistic in forced and row.estimate is not None
        else row
        for row in pooled
    ]


def _require_evidence(analysis: Analysis, key: str, count: int) -> None:
    if CATALOGUE[key].fixed_by == "level":
        analysis.sample.require_level()
        design = analysis.study.design
        if design.declares_prevalence and analysis.options.centres not in design.strata_columns:
            raise NotComputable(
                "One declared prevalence sets the event rate of several centres at once. Declare each"
                " centre's own, with the centres as strata."
            )
    if count < FEWEST_POOLED:
        raise NotComputable(
            f"It has an interval in {counted(count, 'centre')}, and pooling needs {FEWEST_POOLED}."
        )


def notes_on(analysis: Analysis, centres: Centres | None) -> list[str]:
    if centres is None:
        return []
    count, notes = len(centres.groups), []
    fewest = min((spread.pooled for spread in centres.spreads), default=count)
    if centres.small:
        notes.append(
            f"Of {count:,} centres, {centres.small:,} had fewer than {SMALL_CENTRE} cases or controls."
            " Such centres make the intervals too narrow, above all the range for a new centre. Merging"
            " them, by region for example, helps."
        )
    if fewest < count:
        notes.append(
            f"Up to {counted(count - fewest, 'centre')} had no estimate with an interval, and so no part in"
            " a pooled value."
        )
    if fewest < FEW_CENTRES:
        notes.append(f"With only {fewest} centres, the range for a new centre is itself uncertain.")
    if (analysis.study.sampling.variance.cluster_count or math.inf) < FEW_CLUSTERS_EACH * count:
        notes.append(
            f"The centres average under {FEW_CLUSTERS_EACH} clusters each. Their standard errors are then"
            " unreliable, and so are the pooled values."
        )
    if alike := [CATALOGUE[each.statistic].column or "" for each in centres.spreads if each.tau == 0]:
        notes.append(
            f"The centres differ no more than by chance in {listed(alike)}. A real difference can be missed,"
            " so the range for a new centre may be too narrow."
        )
    if centres.unassigned:
        notes.append(f"People with no centre ({centres.unassigned:,}) have no part in the pooled values.")
    return notes
