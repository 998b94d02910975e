"""Everything that one validation finds, gathered into a result."""

import math

from msgspec.structs import replace

from ccreport.arrays import one_thread
from ccreport.errors import NotComputable
from ccreport.genetics import exhibits as genetics
from ccreport.inference.intervals import Estimate, normal
from ccreport.models.coefficients import coefficient_rows
from ccreport.models.model_file import ModelFile
from ccreport.result import EVERYONE, Coefficient, ComparedModel, CrossCheck, Findings
from ccreport.validation import by_age, caveats, centres, description, scenarios
from ccreport.validation.alerts import scale_alerts, strata_alerts
from ccreport.validation.analysis import Analysis, Comparator
from ccreport.validation.by_construction import mark_by_construction
from ccreport.validation.causes import with_slope_refitted
from ccreport.validation.cbrm import cbrm_exhibits
from ccreport.validation.comparison import comparison_rows
from ccreport.validation.curves import curves_of
from ccreport.validation.cutoffs import cutoff_exhibits
from ccreport.validation.heterogeneity import heterogeneity
from ccreport.validation.markers import linearity_charts, percentile_exhibits
from ccreport.validation.measures import Measures, row_of
from ccreport.validation.optimism import optimism_rows
from ccreport.validation.subgroups import subgroup_rows
from ccreport.validation.withholding import has_few_of_a_class, without_sums

NOT_ASKED = CrossCheck(status="not_run", reason="It was not asked for.")


@one_thread()
def findings_of(analysis: Analysis) -> Findings:
    options, stored = analysis.options, analysis.stored
    keys = options.keys(apparent=analysis.fitted_here, comparing=bool(analysis.comparators))
    # First whatever can still refuse an option, so that nobody waits for a bootstrap to hear of it.
    exhibits = [*scenarios.contrast_exhibits(analysis), *scenarios.prevalence_exhibits(analysis)]
    charts = [*by_age.charts(analysis), *scenarios.risk_charts(analysis)]
    exhibits = [*by_age.exhibits(analysis), *exhibits]
    centres.require_poolable(analysis)
    in_subgroups = subgroup_rows(analysis, keys)
    pooled, over_centres = centres.pooled_over_centres(analysis, in_subgroups, keys)
    exhibits += cbrm_exhibits(analysis)
    measures = Measures(analysis.sample, analysis.hypothesis, options, keys)
    analysis.remember(EVERYONE, measures)
    overall = with_slope_refitted(analysis, mark_by_construction(analysis, measures.rows()))
    pooled = centres.mark_as_overall(pooled, overall, over_centres)
    alerts = [*analysis.study.alerts, *scale_alerts(analysis), *strata_alerts(analysis, in_subgroups)]
    corrected = optimism_rows(analysis, keys)
    if has_few_of_a_class(analysis.sample):
        overall, corrected = (list(map(without_sums, rows)) for rows in (overall, corrected))
    if "population_intercept" in keys:
        overall.insert(2, row_of("population_intercept", lambda: population_intercept(analysis)))
    compared = [row for other in analysis.comparators for row in comparison_rows(analysis, other, keys)]
    models = [analysis.model, *(other.model for other in analysis.comparators)]
    source = analysis.study.supplied.table.source
    paths = [
        *source.paths,
        *genetics.record_files(analysis),
        *(path for model in models for path in model.paths),
    ]
    exhibits += [*percentile_exhibits(measures, overall), *cutoff_exhibits(analysis)]
    charts += linearity_charts(measures, overall)
    own = genetics.own_exhibits(analysis, overall)
    return Findings(
        statistics=[*overall, *corrected, *pooled, *compared, *in_subgroups],
        heterogeneity=heterogeneity(analysis, in_subgroups),
        centres=over_centres,
        coefficients=coefficients_of(stored),
        comparators=[compared_model(other, analysis) for other in analysis.comparators],
        populations=description.populations(analysis),
        exhibits=[
            *description.missing_exhibits(analysis),
            *description.strata_exhibits(analysis),
            *description.sets_exhibits(analysis),
            *own.listings,
            *exhibits,
            *own.findings,
        ],
        notes=list(
            dict.fromkeys(
                [
                    *alerts,
                    *centres.notes_on(analysis, over_centres),
                    *caveats.notes_on(analysis, overall),
                    *by_age.notes(analysis),
                    *(own.score.notes if own.score else []),
                ]
            )
        ),
        alerts=alerts,
        tests_refit_level=analysis.tests_refit_level and not analysis.fitted_here,
        primary_test=options.primary_test,
        study=description.study_summary(analysis),
        model=replace(
            description.model_summary(analysis), polygenic_score=str(own.score) if own.score else None
        ),
        curves=replace(curves_of(analysis, measures), charts=[*charts, *own.charts]),
        cross_check=NOT_ASKED,
        provenance=description.provenance(options.seed, paths, [source]),
    )


def coefficients_of(stored: ModelFile) -> list[Coefficient]:
    """A hazard ratio is not kept: it is the exponential of the estimate."""
    if stored.equation.encoding is None or stored.equation.score_column is not None:
        return []
    return [
        Coefficient(**{name: value for name, value in row.items() if not name.startswith("hazard_ratio")})
        for row in coefficient_rows(stored)
    ]


def compared_model(other: Comparator, analysis: Analysis) -> ComparedModel:
    own = Analysis(other.model, other.scored, analysis.options, with_rates=other.with_rates)
    summary = description.model_summary(own)
    return ComparedModel(name=other.name, model=summary, coefficients=coefficients_of(other.model.stored))


def population_intercept(analysis: Analysis) -> Estimate:
    stored, intercept = analysis.stored, analysis.model.population_intercept
    analysis.sample.require_absolute()
    if stored.equation.encoding is None:
        raise NotComputable("A column of risks has no intercept.")
    if intercept is None:
        raise NotComputable("The model has no intercept.")
    if stored.covariance is None or stored.recalibration is not None:
        return Estimate(intercept)
    return normal(intercept, math.sqrt(stored.covariance[0][0]), df=stored.df)
