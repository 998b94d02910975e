"""What a model of genotypes adds to a report: its complete cases, and risk against the count of alleles."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats
from ccreport.disclosure import FEWEST_SHOWN, is_few
from ccreport.errors import InputError, NotComputable
from ccreport.formatting import interval, number, p_value
from ccreport.genetics.record import COLUMN, ScoreRecord, record_file, record_of
from ccreport.inference.intervals import critical_value
from ccreport.models.families import Additive, Predictor, Probit
from ccreport.models.scoring import score_study
from ccreport.models.solver import solve
from ccreport.models.uncertainty import EstimatingEquations
from ccreport.result import Cell, Chart, Column, Curve, Exhibit, Row
from ccreport.risk_model import RiskModel
from ccreport.stats.catalogue import CATALOGUE, TESTS
from ccreport.stats.smooth import KNOT_QUANTILES, sorted_quantiles, spline_basis
from ccreport.validation.analysis import Analysis, prepare
from ccreport.validation.curves import curve, pooled_distribution
from ccreport.validation.measures import Measures

_BESIDE = ("n", "cases", "mean_risk", "observed_expected", "auc", *TESTS)
FEWEST_VARIANTS = 3


class OwnExhibits(NamedTuple):
    """What a model adds to a report because of the kind of terms that it has."""

    listings: list[Exhibit]
    findings: list[Exhibit]
    charts: list[Chart]
    score: ScoreRecord | None


def own_exhibits(analysis: Analysis, overall: list[Row]) -> OwnExhibits:
    # The chart's fits are unconditional, and so would be biased in matched sets.
    charts = _allele_charts(analysis) if analysis.study.sampling.sets is None else []
    return OwnExhibits(
        [*_score_exhibits(analysis), *_allele_exhibits(analysis)],
        _complete_case_exhibits(analysis, overall),
        charts,
        score_in(analysis),
    )


def own_tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    """Lists that are too long for a report, and go into its package."""
    score = analysis.stored.equation.polygenic
    return {} if score is None else {"score_variants": score.scores(analysis.study.supplied.table).listing()}


def score_in(analysis: Analysis) -> ScoreRecord | None:
    """The polygenic score that the model computes, or that it reads from a column."""
    equation, table = analysis.stored.equation, analysis.study.supplied.table
    if equation.polygenic is not None:
        return equation.polygenic.scores(table).record
    return record_of(table.source) if COLUMN in equation.variables else None


def record_files(analysis: Analysis) -> list[Path]:
    """What `score_in` reads besides the data, and is therefore an input too."""
    equation = analysis.stored.equation
    if equation.polygenic is not None or COLUMN not in equation.variables:
        return []
    return [*filter(None, [record_file(analysis.study.supplied.table.source)])]


def _score_exhibits(analysis: Analysis) -> list[Exhibit]:
    if (score := score_in(analysis)) is None:
        return []
    counts = {name: getattr(score, name) for name in ("matched", "flipped", "ambiguous", "absent", "used")}
    return [
        Exhibit(
            key="polygenic_score",
            section="model",
            title="Variants of the polygenic score",
            caption=f"{score}. Flipped ones matched on the opposite strand. Ambiguous ones are A/T or C/G.",
            columns=[Column("Score", "text"), *(Column(name.capitalize(), "count") for name in counts)],
            rows=[[score.name, *map(float, counts.values())]],
        )
    ]


def _allele_exhibits(analysis: Analysis) -> list[Exhibit]:
    """Which allele each coefficient counts, where the data said."""
    genotypes = analysis.stored.equation.genotypes
    if not any(genotype.alleles.counted for genotype in genotypes.values()):
        return []
    return [
        Exhibit(
            key="alleles",
            section="model",
            title="Counted alleles",
            caption="Each variant's coefficient is for one copy of the counted allele.",
            columns=[
                *(Column(label, "text") for label in ("Variant", "Counted", "Other")),
                Column("Frequency in the fit's controls", "share"),
            ],
            rows=[
                [name, each.alleles.counted, each.alleles.other, each.frequency]
                for name, each in genotypes.items()
            ],
        )
    ]


def _complete_case_exhibits(analysis: Analysis, rows: list[Row]) -> list[Exhibit]:
    """The main findings again, on those with every genotype. A model on its own data is refitted to them."""
    variants = list(analysis.stored.equation.frequencies)
    if not variants:
        return []
    complete = analysis.scored.frame[variants].notna().all(axis=1).to_numpy()
    # Everyone less the complete cases would be the others' own outcomes and risks.
    if complete.all() or is_few(complete.sum()) or is_few((~complete).sum()):
        return []
    everyone = [row for row in rows if row.statistic in _BESIDE]
    keys = [row.statistic for row in everyone]
    caption = (
        "The complete cases are those with every genotype. Tests show their statistic and unadjusted p-value."
    )
    try:
        other = _complete_cases(analysis, complete)
        beside: list[Cell] = [
            _text(row) for row in Measures(other.sample, other.hypothesis, analysis.options, keys).rows()
        ]
        if other.apparent:
            caption += " The model was refitted to them."
    except InputError as error:
        beside, caption = [None] * len(keys), f"{caption} They could not be analysed. {error}"
    return [
        Exhibit(
            key="complete_cases",
            section="tails",
            title="Everyone, beside the complete cases",
            caption=caption,
            columns=[
                Column("Statistic", "text"),
                Column("Everyone", "text"),
                Column("Complete cases", "text"),
            ],
            rows=[
                [CATALOGUE[row.statistic].label, _text(row), value]
                for row, value in zip(everyone, beside, strict=True)
            ],
        )
    ]


def _complete_cases(analysis: Analysis, complete: Bools) -> Analysis:
    origin, study = analysis.model.origin, analysis.study
    if analysis.apparent and origin is not None:
        specification = replace(origin.specification, complete_cases=True, tests_coefficients=False)
        return prepare(RiskModel.fitted(specification, study.supplied.table), None, analysis.options, {})
    among = study.keep.copy()
    among[study.keep] = complete
    scored = score_study(
        analysis.stored, study.supplied, study.design, extrapolate=analysis.options.extrapolate, among=among
    )
    return Analysis(analysis.model, scored, analysis.options)


def _text(row: Row) -> str:
    if row.statistic in TESTS and row.estimate is not None:
        return f"{number(row.estimate, 'test')} (p {p_value(row.p_value, row.draws)})"
    return interval(row.estimate, row.lower, row.upper, CATALOGUE[row.statistic].unit)


def _allele_charts(analysis: Analysis) -> list[Chart]:
    """The log odds ratio against the number of risk alleles: smoothed, and as each family would have it."""
    count = _risk_allele_count(analysis) if analysis.options.statistics is None else None
    if count is None:
        return []
    study, equation = analysis.study, analysis.stored.equation
    rows = np.argsort(count, kind="stable")[: np.count_nonzero(~np.isnan(count))]
    weighed = analysis.sample.sampling.take(np.argsort(analysis.sample.order)[rows])
    count, outcome, sampling = count[rows], study.outcome[rows], weighed
    if min(outcome.sum(), (1 - outcome).sum()) < 30:
        return []
    intercepts = np.ones((len(rows), 1))
    if equation.cohorts is not None:
        members = equation.cohort_indicators(analysis.scored.frame)[rows]
        intercepts = np.column_stack([intercepts, members[:, members.any(axis=0)][:, 1:]])
    reference = float(count.mean().round())
    beyond = max(len(count) // 1000, FEWEST_SHOWN)
    low, high = np.floor(count[beyond]), np.ceil(count[-1 - beyond])
    points = np.unique(np.append(np.linspace(low, high, 60), reference))
    at, typical = int(np.searchsorted(points, reference)), np.tile(intercepts.mean(axis=0), (len(points), 1))
    weights, offset = sampling.leftover_weights, sampling.offset
    curves: list[Curve] = []
    with suppress(NotComputable):
        knots = np.unique(sorted_quantiles(count, np.array(KNOT_QUANTILES[5])))
        if len(knots) >= 3 and sampling.variance.df != 0:
            columns = np.hstack([intercepts, spline_basis(count, knots)[:, 1:]])
            fit = solve(Predictor(columns, offset), outcome, weights)
            equations = EstimatingEquations.on_columns(
                columns, outcome, fit.log_odds, 1.0 if weights is None else weights
            )
            contrasts = np.hstack([typical, spline_basis(points, knots)[:, 1:]])
            contrasts -= contrasts[at].copy()
            errors = np.sqrt(
                (contrasts @ equations.covariance(sampling, fit.covariance) * contrasts)
                .sum(axis=1)
                .clip(min=0)
            )
            smooth, margin = contrasts @ fit.coefficients, critical_value(sampling.variance.df) * errors
            curves.append(curve(points, smooth, smooth - margin, smooth + margin, label="Observed, smoothed"))
    inside = np.arange(intercepts.shape[1] + 1) == intercepts.shape[1]
    # About the mean count, so that additive odds need be positive only at the counts that occur.
    matrix = np.column_stack([intercepts, count - reference])
    families = {"Multiplicative": Predictor(matrix), "Additive": Additive(matrix, inside=inside)}
    if sampling.knows_population:
        families["Probit"] = Probit(matrix)
    for name, model in families.items():
        with suppress(NotComputable):
            coefficients = solve(model.shifted(offset), outcome, weights).coefficients
            drawn = replace(model, matrix=np.column_stack([typical, points - reference]))
            log_odds = drawn.log_odds(coefficients)
            curves.append(curve(points, log_odds - log_odds[at], label=name))
    who = "everyone" if len(rows) == len(study.outcome) else f"the {len(rows):,} people with every genotype"
    chart = Chart(
        key="risk_alleles",
        section="tails",
        title="Log odds ratio against the number of risk alleles",
        caption=(
            f"For {who}, relative to the mean count of {reference:g}. The risk allele is the one that raises"
            " the model's risk. Each family is fitted to the count alone; the smooth curve has a pointwise"
            f" 95% band. Counts that under {FEWEST_SHOWN} people have are pooled with their neighbours."
        ),
        x_label="Number of risk alleles",
        y_label="Log odds ratio",
        y_unit="number",
        curves=curves,
        distribution=pooled_distribution(count.round(), "Share of the sample"),
    )
    return [chart] if curves else []


def _risk_allele_count(analysis: Analysis) -> Floats | None:
    """NaN where a call is missing, unless few have every call: then a missing one counts as its mean."""
    equation, frame = analysis.stored.equation, analysis.scored.frame
    if equation.encoding is None:
        return None
    effects = np.reshape(
        analysis.stored.coefficients[equation.intercepts : len(equation.terms)], (equation.effect_sets, -1)
    )
    raises = {
        name: effect >= 0
        for name, effect in zip(equation.effects, effects.mean(axis=0), strict=True)
        if name in equation.genotypes
    }
    if len(raises) < FEWEST_VARIANTS:
        return None
    count, filled = np.zeros(len(frame)), np.zeros(len(frame))
    for name, is_risk_allele in raises.items():
        alleles = frame[name].to_numpy() if is_risk_allele else 2.0 - frame[name].to_numpy()
        count += alleles
        called = ~np.isnan(alleles)
        filled += np.where(called, alleles, np.fmax(alleles, 0).sum() / max(called.sum(), 1))
    return filled if np.isnan(count).mean() > 0.75 else count
