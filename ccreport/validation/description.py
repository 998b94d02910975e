"""Who was studied, which model it was, and where the result came from."""

import os
import platform
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ccreport.arrays import Floats, row_blocks
from ccreport.data.rows import levels_of
from ccreport.data.source import Source
from ccreport.disclosure import FEWEST_SHOWN, showable
from ccreport.errors import InputError
from ccreport.files import sha256
from ccreport.formula.written_out import definitions
from ccreport.models.baselines import BaselineSurvival
from ccreport.models.equation import Equation
from ccreport.models.model_file import ModelFile
from ccreport.models.traits import MOST_LEVELS, described, is_continuous, population_of, with_population
from ccreport.populations import PopulationSummary
from ccreport.result import (
    Cell,
    Characteristic,
    Column,
    CoxSummary,
    DroppedRows,
    Exhibit,
    ModelSummary,
    Provenance,
    StudySummary,
)
from ccreport.validation import by_age
from ccreport.validation.analysis import Analysis
from ccreport.validation.follow_up import follow_up_summary
from ccreport.version import VERSION

_DECLARED = {
    "case_fraction": Column("Case fraction", "share"),
    "control_fraction": Column("Control fraction", "share"),
    "prevalence": Column("Prevalence", "share"),
    "lowest": Column("Its lower 95% limit", "share"),
    "highest": Column("Its upper 95% limit", "share"),
    "share": Column("Size in the population", "score"),
}


def study_summary(analysis: Analysis) -> StudySummary:
    study, equation = analysis.study, analysis.stored.equation
    design, supplied = study.design, study.supplied
    frame = analysis.scored.frame
    return StudySummary(
        design=design.kind,
        description=design.describe(),
        strata=list(design.strata_columns),
        clusters=study.sampling.variance.cluster_count,
        df=study.sampling.variance.df,
        outcome=supplied.response.label,
        case_label=supplied.case_label,
        control_label=supplied.control_label,
        rows_supplied=len(supplied.outcome),
        dropped=[
            DroppedRows(reason=str(entry.reason), rows=entry.rows, cases=entry.cases, controls=entry.controls)
            for entry in study.dropped
        ],
        cases=study.cases,
        controls=study.controls,
        follow_up=follow_up_summary(analysis),
        characteristics=[
            line
            for name in (described(equation, frame) if analysis.options.statistics is None else [])
            for line in characteristics(name, frame[name], study.outcome)
        ],
    )


def populations(analysis: Analysis) -> tuple[PopulationSummary, PopulationSummary] | None:
    """Not for nearly the same people, where subtraction would describe the few who differ."""
    by = analysis.options.by
    if analysis.options.statistics is not None or analysis.apparent or analysis.resembles_own_data:
        return None
    development = with_population(analysis.stored, analysis.model.origin, by).development
    if development is None or development.population is None:
        return None
    kept = {trait.column for trait in development.population.traits if trait.level is None}
    levelled = [name for name in by if name not in kept]
    here = population_of(analysis.study, analysis.stored.equation, analysis.scored.frame, levelled)
    return development.population, here


def strata_exhibits(analysis: Analysis) -> list[Exhibit]:
    """What was declared for each stratum, which a reviewer must be able to check."""
    study, strata = analysis.study, analysis.study.design.matched_on
    if strata is None:
        return []
    frame = study.kept(study.supplied.table.select([strata]))
    codes, labels = levels_of(frame[strata])
    declared = study.design.declared(frame, labels)
    if not study.design.declares_prevalence:
        del declared["share"]
    given = [(column, np.asarray(declared[key])) for key, column in _DECLARED.items() if key in declared]
    cases, people = np.bincount(codes, study.outcome), np.bincount(codes).astype(np.float64)
    shown = showable(people)
    return [
        Exhibit(
            key="strata",
            section="data",
            title="Sampling strata",
            caption="The people analysed in each stratum, and what was declared for it."
            + (
                ""
                if shown.all()
                else f" Counts that would describe under {FEWEST_SHOWN} people are not shown."
            ),
            columns=[
                Column(strata, "text"),
                Column("Cases", "count"),
                Column("Controls", "count"),
                *(column for column, _ in given),
            ],
            rows=[
                [
                    label,
                    float(cases[code]) if shown[code] else None,
                    float(people[code] - cases[code]) if shown[code] else None,
                    *(float(values[code]) for _, values in given),
                ]
                for code, label in enumerate(labels)
            ],
        )
    ]


def missing_exhibits(analysis: Analysis) -> list[Exhibit]:
    caption = "Someone who lacks several variables is counted under each."
    return counts_by_variable("missing_values", "Missing values", caption, analysis.study.missing)


def counts_by_variable(key: str, title: str, caption: str, counts: Mapping[str, int]) -> list[Exhibit]:
    rows: list[list[Cell]] = [[name, float(count)] for name, count in counts.items() if count]
    columns = [Column("Variable", "text"), Column("People", "count")]
    exhibit = Exhibit(key=key, section="data", title=title, caption=caption, columns=columns, rows=rows)
    return [exhibit] if rows else []


def sets_exhibits(analysis: Analysis) -> list[Exhibit]:
    """How many matched sets there are of each make-up."""
    if (sets := analysis.study.sampling.sets) is None:
        return []
    outcome = analysis.study.outcome
    counts = pd.DataFrame({"cases": np.bincount(sets, outcome), "controls": np.bincount(sets, 1 - outcome)})
    shapes = counts.value_counts().reset_index().sort_values(["count", "cases", "controls"], ascending=False)
    caption = f"The {len(counts):,} sets analysed."
    if len(shapes) > MOST_LEVELS:
        caption += f" Only the {MOST_LEVELS} commonest kinds are shown."
    return [
        Exhibit(
            key="matched_sets",
            section="data",
            title="Matched sets",
            caption=caption,
            columns=[Column(label, "count") for label in ("Cases in the set", "Controls in the set", "Sets")],
            rows=shapes.head(MOST_LEVELS).to_numpy(np.float64).tolist(),
        )
    ]


def characteristics(name: str, column: "pd.Series[float]", outcome: Floats) -> list[Characteristic]:
    cases = float(outcome.sum())
    sizes = np.array([cases, len(outcome) - cases])
    if is_continuous(column):
        values = column.to_numpy(dtype=np.float64)
        centre, sums = values.mean(), np.zeros((2, 2))
        for rows in row_blocks(len(values), 1):
            centred = values[rows] - centre
            for total, power in zip(sums, (centred, centred * centred), strict=True):
                total += (among_cases := power @ outcome[rows]), power.sum() - among_cases
        means = sums[0] / sizes
        spreads = np.sqrt((sums[1] - sizes * means**2).clip(min=0) / np.maximum(sizes - 1, 1))
        pairs = [
            (float(centre + m), float(s)) if n >= FEWEST_SHOWN else (None, None)
            for m, s, n in zip(means, spreads, sizes, strict=True)
        ]
        return [Characteristic(column=name, level=None, cases=pairs[0], controls=pairs[1])]
    codes, labels = levels_of(column)
    if len(labels) > MOST_LEVELS:
        return []
    among_cases = np.bincount(codes, outcome, len(labels))
    counts = np.column_stack([among_cases, np.bincount(codes, minlength=len(labels)) - among_cases])
    shown = showable(counts.sum(axis=1))[:, None] & (sizes >= FEWEST_SHOWN)

    def pair(level: int, side: int) -> tuple[float | None, float | None]:
        count = float(counts[level, side])
        return (count, count / float(sizes[side])) if shown[level, side] else (None, None)

    return [
        Characteristic(column=name, level=label, cases=pair(level, 0), controls=pair(level, 1))
        for level, label in enumerate(labels)
    ]


def model_summary(analysis: Analysis) -> ModelSummary:
    stored = analysis.stored
    equation, development = stored.equation, stored.development
    if equation.score_column is not None:
        return ModelSummary(
            source="score", name=equation.name, apparent=False, adjust=analysis.options.adjust
        )
    source: Literal["fitted", "coefficients", "risk_column"] = "fitted" if development else "coefficients"
    has_intercept = equation.encoding is not None and equation.intercepts
    has_own_intercept = development is not None and has_intercept and not development.conditional
    cohorts: Literal["homogeneous", "heterogeneous"] | None = None
    if equation.cohorts is not None:
        cohorts = "heterogeneous" if equation.cohorts.heterogeneous else "homogeneous"
    return ModelSummary(
        source="risk_column" if equation.encoding is None else source,
        name=equation.name,
        family=equation.family,
        apparent=analysis.apparent,
        conditional=bool(development and development.conditional),
        firth=analysis.is_firth,
        weighted=bool(development and development.weighted),
        missing_genotypes=analysis.scored.before_recalibration.stand_ins() is not None,
        cohorts=cohorts,
        reference_levels=_reference_levels(equation),
        development=development.description
        if development
        else stored.cox.development
        if stored.cox
        else None,
        sample_intercept=development.estimates[0] if development and has_own_intercept else None,
        population_intercept=analysis.model.population_intercept if has_intercept else None,
        corrections=stored.corrections,
        offsets=[] if equation.encoding is None else list(equation.encoding.parsed.offsets),
        definitions=_definitions(stored),
        cohort_intercepts=equation.terms[1 : equation.intercepts],
        recalibration=stored.baseline.line,
        cox=_cox(stored),
        by_age=by_age.summary(analysis),
    )


def _definitions(stored: ModelFile) -> dict[str, str]:
    encoding = stored.equation.encoding
    return {} if encoding is None else definitions(encoding)


def _cox(stored: ModelFile) -> CoxSummary | None:
    if not isinstance(baseline := stored.baseline, BaselineSurvival) or stored.horizon is None:
        return None
    return CoxSummary(
        baseline_survival=baseline.survival, mean_score=baseline.cox.mean_score, horizon=stored.horizon
    )


def _reference_levels(equation: Equation) -> dict[str, str]:
    """Of the categories whose every level but the first has a coefficient of its own."""
    levels = {} if equation.encoding is None else dict(equation.encoding.levels)
    if equation.cohorts:
        levels[equation.cohorts.column] = equation.cohorts.levels
    terms = set(equation.terms)
    return {
        name: first
        for name, (first, *others) in levels.items()
        if others and name + first not in terms and all(name + level in terms for level in others)
    }


def provenance(seed: int, paths: Iterable[Path], sources: Iterable[Source] = ()) -> Provenance:
    """`sources` know the hashes of those paths that hold data."""
    known = {path: digest for source in sources for path, digest in source.hashes().items()}
    inputs: dict[str, str] = {}
    for path in dict.fromkeys(paths):
        name = path.name if path.name not in inputs else f"{path.name} ({len(inputs) + 1})"
        inputs[name] = known.get(path) or sha256(path)
    return Provenance(created=now(), versions=dict(_versions()), seed=int(seed), inputs=inputs)


def now() -> str:
    """UTC, or the moment that `SOURCE_DATE_EPOCH` names."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(fixed), UTC) if fixed else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"SOURCE_DATE_EPOCH must be a whole number of seconds since 1970, not {fixed!r}."
        ) from None
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


@cache
def _versions() -> dict[str, str]:
    libraries = {"NumPy": np.__version__, "SciPy": version("scipy"), "pandas": pd.__version__}
    return {"ccreport": VERSION, "Python": platform.python_version(), **libraries}
