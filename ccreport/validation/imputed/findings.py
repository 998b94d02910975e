"""The findings of every copy, as one result."""

from collections.abc import Callable, Sequence
from dataclasses import replace as with_fields
from statistics import fmean
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from ccreport.arrays import one_thread
from ccreport.errors import listed
from ccreport.notes import of_every_copy
from ccreport.populations import PopulationSummary, Trait
from ccreport.result import (
    EVERYONE,
    Cell,
    Characteristic,
    Coefficient,
    Column,
    Exhibit,
    Findings,
    Row,
    StudySummary,
)
from ccreport.stats.catalogue import CATALOGUE
from ccreport.validation import centres, description
from ccreport.validation.analysis import Analysis, Comparator, Imputed
from ccreport.validation.curves import curves_of
from ccreport.validation.findings import coefficients_of, compared_model, findings_of, population_intercept
from ccreport.validation.heterogeneity import heterogeneity
from ccreport.validation.imputed.curves import pooled_curves
from ccreport.validation.imputed.rows import Tests, later_tests, place_of, pooled_rows
from ccreport.validation.measures import row_of
from ccreport.validation.subgroups import subgroup_rows

Found = TypeVar("Found")
CAUTION = (
    "The imputation model must include the outcome, or the AUC and the slope are too low. One without a bend"
    " hides a real one, so the tests of fit lose power. Values are taken to be missing at random."
)


@one_thread()
def pooled_findings(imputed: Imputed, comparators: Sequence[Comparator]) -> Findings:
    """The comparators are as they were given, and not as fitted to any one copy."""
    analyses = imputed.analyses
    copies, later = _of_each(analyses, findings_of)
    imputed.findings[:], first = copies, copies[0]
    rows = pooled_rows([each.statistics for each in copies], analyses[0], later)
    keys = [row.statistic for row in rows]
    in_subgroups = [row for row in rows if row.group != EVERYONE]
    overall = [row for row in rows if row.group == EVERYONE and row.model is None]
    # Each centre is pooled over the imputations first, and then with the other centres.
    over_centres, summary = centres.pooled_over_centres(analyses[0], in_subgroups, keys)
    again = {place_of(row): row for row in centres.mark_as_overall(over_centres, overall, summary)}
    rows = [again.get(place_of(row), row) for row in rows]
    whole, measured = analyses[0], analyses[0].measured or {}
    if imputed.model.imputed is not None and whole.model.origin is not None:
        whole = with_fields(whole, model=imputed.model)
        intercept = row_of("population_intercept", lambda: population_intercept(whole))
        rows = [intercept if row.statistic == intercept.statistic else row for row in rows]
    coefficients = coefficients_of(whole.stored)
    exhibits = [each for each in first.exhibits if all(each in other.exhibits for other in copies)]
    charts = [each for each in first.curves.charts if all(each in other.curves.charts for other in copies)]
    curves = replace(
        pooled_curves([each.curves for each in copies]),
        regions=curves_of(analyses[0], measured[EVERYONE]).regions,
        charts=charts,
    )
    unpooled = [each.title for each in first.exhibits if each not in exhibits]
    unpooled += [each.title for each in first.curves.charts if each not in charts]
    unpooled += ["The tenths of risk"] if first.curves.groups and not curves.groups else []
    alerts = of_every_copy([each.alerts for each in copies])
    notes = [*alerts, CAUTION, *of_every_copy([each.notes for each in copies]), *_too_few(rows, len(copies))]
    of_one_copy = centres.notes_on(analyses[0], first.centres)
    notes = [note for note in notes if note not in of_one_copy] + centres.notes_on(analyses[0], summary)
    if unpooled:
        notes.append(
            f"Not shown, since they differ between imputations and are not pooled: {listed(unpooled)}."
        )
    return replace(
        first,
        statistics=rows,
        centres=summary,
        heterogeneity=heterogeneity(analyses[0], in_subgroups),
        coefficients=coefficients,
        comparators=[compared_model(other, whole) for other in comparators],
        populations=_populations(copies),
        curves=curves,
        exhibits=[*_imputed_values(imputed), *_missing_information(rows, coefficients), *exhibits],
        alerts=alerts,
        notes=list(dict.fromkeys(notes)),
        study=_study([each.study for each in copies], analyses[0], later),
        model=replace(
            description.model_summary(whole),
            apparent=first.model.apparent,
            polygenic_score=first.model.polygenic_score,
        ),
    )


def pooled_subgroup_rows(imputed: Imputed, keys: Sequence[str]) -> list[Row]:
    analyses = [
        with_fields(
            each,
            options=with_fields(each.options, statistics=keys, draws=imputed.analyses[0].options.draws),
            measured={},
        )
        for each in imputed.analyses
    ]
    tables, later = _of_each(analyses, lambda each: subgroup_rows(each, keys))
    return pooled_rows(tables, analyses[0], later)


def _of_each(
    analyses: Sequence[Analysis], compute: Callable[[Analysis], Found]
) -> tuple[list[Found], list[Tests]]:
    """Later copies are worked on one at a time, so that their workings never fill the memory together."""
    found, tests = [compute(analyses[0])], []
    for analysis in analyses[1:]:
        scratch = with_fields(analysis, measured={})
        found.append(compute(scratch))
        tests.append(later_tests(scratch))
        (scratch.measured or {}).clear()  # Each refers back to its analysis.
    return found, tests


def _key_figures(rows: Sequence[Row]) -> list[Row]:
    return [
        row
        for row in rows
        if (row.group, row.model) == (EVERYONE, None)
        and row.missing_information is not None
        and CATALOGUE[row.statistic].key_figure
        and not row.by_construction
    ]


def _too_few(rows: Sequence[Row], count: int) -> list[str]:
    """White, Royston and Wood's (2011) rule."""
    shares = [row.missing_information or 0.0 for row in _key_figures(rows) if CATALOGUE[row.statistic].column]
    if count >= (percent := round(100 * max(shares, default=0.0))):
        return []
    return [
        f"Up to {percent}% of the information on O/E, the slope and the AUC is missing. With only {count}"
        f" imputations, another set could give other results: make about {percent}."
    ]


def _missing_information(rows: Sequence[Row], coefficients: Sequence[Coefficient]) -> list[Exhibit]:
    lines: list[list[Cell]] = [
        [CATALOGUE[row.statistic].label, row.missing_information] for row in _key_figures(rows)
    ]
    lines += [
        [f"Coefficient of {each.term}", each.missing_information]
        for each in coefficients
        if each.missing_information is not None
    ]
    exhibit = Exhibit(
        key="missing_information",
        section="data",
        title="Missing information",
        caption="The share of the information on each figure that is lost to the missing values.",
        columns=[Column("Figure", "text"), Column("Missing", "share")],
        rows=lines,
    )
    return [exhibit] if lines else []


def _imputed_values(imputed: Imputed) -> list[Exhibit]:
    first, original = imputed.analyses[0], imputed.copies.original
    models = first.stored, *(other.model.stored for other in first.comparators)
    names = [*(name for model in models for name in model.equation.variables), *first.options.groupings]
    table, counts = first.study.supplied.table, {}
    for name in dict.fromkeys(name for name in names if name in table.columns):
        values = table.select([name])[name]
        if original is not None:
            filled = original.select([name])[name].isna().to_numpy() & values.notna().to_numpy()
        else:
            copies = [each.study.supplied.table.select([name])[name].to_numpy() for each in imputed.analyses]
            filled = np.any([each != copies[0] for each in copies], axis=0) & values.notna().to_numpy()
        counts[name] = int(filled[first.study.rows].sum())
    caption = "Among the people analysed." + (
        ""
        if original
        else " The file lacks the original data, so these are the values that differ between copies."
    )
    return description.counts_by_variable("imputed_values", "Imputed values", caption, counts)


def _populations(copies: Sequence[Findings]) -> tuple[PopulationSummary, PopulationSummary] | None:
    sides = [each.populations for each in copies if each.populations]
    if len(sides) < len(copies):
        return None
    development, validation = (_mean_population(side) for side in zip(*sides, strict=True))
    return development, validation


def _mean_population(copies: Sequence[PopulationSummary]) -> PopulationSummary:
    lines: dict[tuple[str, str | None], list[Trait]] = {}
    for trait in (trait for each in copies for trait in each.traits):
        lines.setdefault((trait.column, trait.level), []).append(trait)

    def mean(values: Sequence[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return fmean(known) if len(known) == len(copies) else None

    traits = [
        replace(line[0], value=mean([each.value for each in line]), sd=mean([each.sd for each in line]))
        for line in lines.values()
    ]
    return replace(copies[0], traits=traits)


def _study(copies: Sequence[StudySummary], first: Analysis, later: Sequence[Tests]) -> StudySummary:
    lines: dict[tuple[str, str | None], list[Characteristic]] = {}
    for line in (line for each in copies for line in each.characteristics):
        lines.setdefault((line.column, line.level), []).append(line)

    def mean(pairs: Sequence[tuple[float | None, float | None]]) -> tuple[float | None, ...]:
        is_whole = len(pairs) == len(copies) and not any(None in pair for pair in pairs)
        return tuple(map(fmean, zip(*pairs, strict=True))) if is_whole else (None, None)

    follow_up = copies[0].follow_up
    if follow_up is not None:
        alternatives = [each.follow_up.alternative for each in copies if each.follow_up]
        follow_up = replace(follow_up, alternative=pooled_rows(alternatives, first, later))
    return replace(
        copies[0],
        imputations=len(copies),
        follow_up=follow_up,
        characteristics=[
            replace(
                each[0],
                cases=mean([line.cases for line in each]),
                controls=mean([line.controls for line in each]),
            )
            for each in lines.values()
        ],
    )
