"""A model calibrated to a registry's rates by age."""

import dataclasses
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from ccreport.arrays import Floats, Ints, one_thread
from ccreport.data import Table, numbers
from ccreport.data.counts import Counts
from ccreport.data.doubts import refuse_doubts
from ccreport.disclosure import FEWEST_SHOWN
from ccreport.errors import InputError, quoted, require_name
from ccreport.formatting import counted
from ccreport.models.by_age.age_proxies import check_proxies
from ccreport.models.by_age.hazards import HazardEquations, Linearisation
from ccreport.models.by_age.rate_tables import EVERYONE, OLDEST, RateTable, read_rates
from ccreport.models.by_age.record import AgeRates, Earlier, Schedule
from ccreport.models.by_age.risks import Scores, interacts_with_age, levels_among
from ccreport.models.by_age.spread import spreads_of
from ccreport.models.equation import Ages, Equation
from ccreport.models.estimation import ModelFit
from ccreport.models.model_file import ModelFile
from ccreport.models.population import reference_people
from ccreport.models.uncertainty import UncertainCoefficients

_NEGLIGIBLE_VARIANCE = 1e-8
"""Of a principal component of the log hazards' error, as a share of the largest."""
_FEW_WEIGHTED_ROWS = 200


@dataclass(frozen=True)
class Population:
    table: Table
    weights: str | None
    counts: Counts


@dataclass(frozen=True)
class _Reference:
    frame: pd.DataFrame
    weights: Floats
    counts: Floats
    notes: list[str]
    rows: Ints | None = None
    """If these are a fit's cases: their places among its people."""


def require_positive(value: Any, name: str, meaning: str, most: float = np.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < most:
        raise InputError(f"Give `{name}` (--{name.replace('_', '-')}), a number above 0: {meaning}.")
    return float(value)


def over(model: ModelFile, years: float | None, to_age: float | None = None) -> ModelFile:
    """The model, for risks over so many years. `to_age` is only checked."""
    if model.by_age is None and (years, to_age) != (None, None):
        raise InputError(
            "`years` and `to_age` are for a model that was calibrated to rates by age. Calibrate it with"
            " `incidence`, or leave them out."
        )
    if years is not None and to_age is not None:
        raise InputError("Give only one of `years` and `to_age`.")
    if to_age is not None:
        require_positive(to_age, "to_age", "the birthday at which the risk ends")
    if years is None:
        return model
    return replace(model, horizon=require_positive(years, "years", "the years that a risk covers"))


def without_rates(model: ModelFile) -> ModelFile:
    """The model as it was before any calibration to rates by age."""
    if (rates := model.by_age) is None:
        return model
    size, root = len(model.terms), model.covariance_root
    return replace(
        model,
        equation=replace(model.equation, ages=None),
        coefficients=model.coefficients[:size],
        covariance_root=None if root is None else [row[:size] for row in root[:size]],
        absolute=rates.earlier.absolute,
        prevalence=rates.earlier.prevalence,
        horizon=rates.earlier.horizon,
        by_age=None,
    )


@one_thread()
def calibrate(
    model: ModelFile,
    estimated: UncertainCoefficients,
    source: Population | ModelFit,
    incidence: Table,
    mortality: Table | None = None,
    *,
    per: Any,
    age: Any,
    years: Any,
    rates_by: str | None,
    fit: ModelFit | None,
) -> tuple[ModelFile, UncertainCoefficients]:
    """`source` is a reference population, or the model's own `fit`, whose cases stand in for one."""
    per = require_positive(per, "per", "the person-years that each rate is for, such as 100000, or 1")
    years = require_positive(years, "years", "the years that a risk covers, unless asked otherwise", OLDEST)
    _refuse_other_models(model)
    tables = [read_rates(incidence, "incidence", per, rates_by)]
    tables += [] if mortality is None else [read_rates(mortality, "mortality", per, rates_by)]
    ages = _ages(model.equation, age, rates_by, tables)
    equation = replace(model.equation, ages=ages)
    people = (
        _population(replace(model, equation=equation), source)
        if isinstance(source, Population)
        else _cases(equation, source)
    )
    proxies = _proxy_notes(equation, fit, source, people)
    levels = levels_among(ages, people.frame)
    scores = Scores.of(equation, people.frame)
    typical = scores.fixed.log_odds(estimated.coefficients)
    if not np.isfinite(typical).all():
        raise InputError(
            "The model must give everyone in the population a finite relative risk above 0, and does not for"
            f" row {np.isfinite(typical).argmin() + 1}. Check its coefficients and that row."
        )
    centre = float(np.round(np.average(typical, weights=people.weights), 1))
    schedules, errors, present = [], [], np.unique(levels[people.weights > 0]).tolist()
    for level in present:
        name, rows = ages.levels[level], np.flatnonzero((levels == level) & (people.weights > 0))
        schedule = Schedule(
            incidence=tables[0].of(name),
            mortality=[] if mortality is None else tables[1].of(name),
            hazards=[],
            people=int(people.counts[rows].sum()),
        )
        _require_enough(schedule, name, years, people.rows is not None)
        equations = HazardEquations(
            scores.take(rows),
            estimated.coefficients,
            centre,
            schedule.first_age,
            schedule.yearly(schedule.incidence),
            people.weights[rows],
            people.counts[rows],
            None if people.rows is None else _diagnosed(schedule, numbers(people.frame, age)[rows], age),
        )
        hazards, spreads = equations.solution[0].tolist(), spreads_of(equations, schedule, years)
        schedules.append(replace(schedule, hazards=hazards, spreads=spreads))
        if estimated.loadings is not None:
            errors.append((rows if people.rows is None else people.rows[rows], equations.linearised()))
    if errors:
        estimated, slopes = _with_errors(
            estimated, errors, None if isinstance(source, Population) else source
        )
        schedules = [replace(each, slopes=own.tolist()) for each, own in zip(schedules, slopes, strict=True)]
    notes = [f"In the {table.name} table: {note}" for table in tables for note in table.notes]
    rates = AgeRates(
        schedules=schedules,
        years=years,
        per=per,
        centre=centre,
        from_cases=people.rows is not None,
        earlier=Earlier(model.absolute, model.prevalence, model.horizon),
        notes=[*proxies, *notes, *people.notes, *_cautions(equation, mortality is None, bool(errors))],
    )
    stored = replace(
        model,
        equation=replace(equation, ages=replace(ages, levels=tuple(ages.levels[level] for level in present))),
        coefficients=estimated.coefficients.tolist(),
        covariance_root=None if estimated.root is None else estimated.root.tolist(),
        absolute=True,
        prevalence=None,
        horizon=years,
        by_age=rates,
    )
    return stored, estimated


def _refuse_other_models(model: ModelFile) -> None:
    equation = model.equation
    for applies, kind, advice in (
        (equation.family == "probit", "probit model has no odds ratios", "Fit the multiplicative family"),
        (
            equation.cohorts is not None,
            "model with `cohorts` needs each person's cohort",
            "Give its effects to RiskModel.from_coefficients (ccreport define), and calibrate that",
        ),
        (
            model.recalibration is not None,
            "recalibrated model has its level from other data",
            "Calibrate the model from before the recalibration",
        ),
    ):
        if applies:
            raise InputError(f"A {kind}, so it cannot be calibrated to rates by age. {advice}.")


def _ages(equation: Equation, age: Any, rates_by: str | None, tables: list[RateTable]) -> Ages:
    require_name(age, "age")
    require_name(rates_by, "rates_by")
    if not age or age in (rates_by, equation.risk_column):
        raise InputError(
            "Give `age` (--age): the column, of its own, that will hold each person's age in years."
        )
    levels = tuple(dict.fromkeys(level for table in tables for level in table.levels if level != EVERYONE))
    if rates_by is not None and not levels:
        raise InputError(f"No table of rates has a column {rates_by!r}. Add it, or leave `rates_by` out.")
    encoding = equation.encoding
    if encoding is not None and age in (*encoding.levels, *encoding.logicals):
        raise InputError(
            f"The model takes {age!r} as a category, and `age` must be in years. Name a column of years. To"
            " let effects differ between bands of it, write cut() in the formula."
        )
    bands = next(iter(tables[0].levels.values()))
    low, high = (encoding.ranges if encoding else {}).get(age, (bands[0].start, bands[-1].end))
    return Ages(age, float((low + high) // 2), rates_by, levels or (EVERYONE,))


def _population(model: ModelFile, source: Population) -> _Reference:
    assert model.equation.ages is not None
    ages = model.equation.ages
    people = reference_people(model, source.table, source.weights, source.counts, {ages.column: ages.typical})
    weights, notes = people.population.weights, list(people.notes)
    if source.weights and people.counts is None and len(weights) < _FEW_WEIGHTED_ROWS:
        notes.append(
            f"The intervals take the reference population as a sample of {len(weights):,} people. If its rows"
            " stand for more, give their numbers as `counts`."
        )
    return _Reference(
        people.frame, weights, np.ones(len(weights)) if people.counts is None else people.counts, notes
    )


def _cases(equation: Equation, fit: ModelFit) -> _Reference:
    assert equation.ages is not None
    study, columns = fit.study, equation.ages.columns
    if study.horizon is not None:
        raise InputError(
            "The cases of a fit to follow-up are those within its horizon, and their ages are not those at"
            " diagnosis. Give `population`: people who represent it, such as the cohort itself."
        )
    inputs, rows = equation.read(study.supplied.table, columns), np.flatnonzero(study.outcome)
    refuse_doubts(inputs.doubts, inputs.frame)
    own = study.kept(inputs.frame)
    frame = fit.frame.assign(**{name: own[name] for name in columns}).take(rows).reset_index(drop=True)
    if lacking := [name for name in columns if frame[name].isna().any()]:
        raise InputError(f"Some cases lack {quoted(lacking)}. Fill that in, or give `population`.")
    return _Reference(frame, study.sampling.weights[rows], np.ones(len(rows)), [], rows)


def _proxy_notes(
    equation: Equation, fit: ModelFit | None, source: Population | ModelFit, people: _Reference
) -> list[str]:
    """From whichever of the fit's people and the reference population have their ages."""
    assert equation.ages is not None
    age, samples = equation.ages.column, []
    if fit is not None and age in (table := fit.study.supplied.table).columns:
        samples.append(fit.frame.assign(**{age: fit.study.kept(table.select([age]))[age].array}))
    if isinstance(source, Population) and age in source.table.columns:
        samples.append(people.frame.assign(**{age: source.table.select([age])[age].array}))
    others = {*equation.ages.columns, *equation.genotypes}
    return check_proxies([name for name in equation.own_variables if name not in others], age, samples)


def _require_enough(schedule: Schedule, level: str, years: float, are_cases: bool) -> None:
    where, (low, high) = f" for {level!r}" if level else "", schedule.ages
    if high - low < years:
        common = f"only the ages from {low} until {high}" if low < high else "no age in common"
        raise InputError(f"The tables of rates{where} cover {common}, and `years` is {years:g}. Extend them.")
    if schedule.people < FEWEST_SHOWN:
        raise InputError(
            f"The baseline{where} would rest on {counted(schedule.people, 'case' if are_cases else 'row')},"
            f" whose data it would give away. Give a `population` of at least {FEWEST_SHOWN} people for it."
            " If a row stands for many, give their number as `counts`."
        )


def _diagnosed(schedule: Schedule, ages: Floats, column: str) -> Ints:
    """Each case's year of diagnosis, counted from the table's first age."""
    incidence = np.append(schedule.yearly(schedule.incidence), 0.0)
    years = np.floor(ages - schedule.first_age).clip(-1, len(incidence) - 1).astype(np.intp)
    if (impossible := incidence[years] == 0).any():
        raise InputError(
            f"For {counted(int(impossible.sum()), 'case')}, {column!r} is an age at which the incidence table"
            f" has no rate above 0 (first: {ages[impossible][0]:g}). It must be the age at diagnosis. Extend"
            " the table, or give `population`."
        )
    return years


def _with_errors(
    estimated: UncertainCoefficients, errors: list[tuple[Ints, Linearisation]], fit: ModelFit | None
) -> tuple[UncertainCoefficients, list[Floats]]:
    """Add a coefficient of 0 for each principal component of the log hazards' own error.

    Every interval then follows from the one covariance, by the delta method. Also gives each level's slopes.
    """
    assert estimated.loadings is not None
    components = []
    for _, error in errors:
        values, vectors = np.linalg.eigh(error.covariance)
        kept = values > max(_NEGLIGIBLE_VARIANCE * values[-1], 1e-20)
        components.append(vectors[:, kept] * np.sqrt(values[kept]))
    ends = np.cumsum([0, *(each.shape[1] for each in components)]).tolist()
    count, slopes = ends[-1], []
    own, shared = np.eye(count), np.zeros((len(estimated.core), count))
    influences = np.zeros((0 if fit is None else len(fit.frame), count))
    for (rows, error), component, start, end in zip(errors, components, ends, ends[1:], strict=False):
        slopes.append(np.hstack([error.slopes, np.pad(component, ((0, 0), (start, count - end)))]))
        if fit is not None:
            influences[rows, start:end] = error.influences @ component / np.square(component).sum(axis=0)
    if fit is not None and count:  # The same cases gave the coefficients.
        sampling = fit.study.sampling
        own = sampling.variance.covariance([(slice(None), influences, np.eye(count))])
        shared = estimated.covariance_with(influences, sampling)
    size, sources = estimated.loadings.shape
    extended = dataclasses.replace(
        estimated,
        coefficients=np.pad(estimated.coefficients, (0, count)),
        loadings=np.block(
            [[estimated.loadings, np.zeros((size, count))], [np.zeros((count, sources)), np.eye(count)]]
        ),
        core=np.block([[estimated.core, shared], [shared.T, own]]),
    )
    return extended, slopes


def _cautions(equation: Equation, lacks_mortality: bool, has_covariance: bool) -> list[str]:
    assert equation.ages is not None
    notes, age = [], equation.ages.column
    if lacks_mortality:
        notes.append(
            "No competing mortality was given, so each risk is that of someone who dies of nothing else. It"
            " overstates the chance of the event, most of all in the old."
        )
    if interacts_with_age(equation, age) and equation.encoding and age in equation.encoding.ranges:
        low, high = equation.encoding.ranges[age]
        notes.append(f"Effects that change with {age!r} are held constant below {low:g} and above {high:g}.")
    if equation.risk_column is not None:
        notes.append(
            f"The odds of {equation.risk_column!r} are taken as relative hazards. If they depend on age, its"
            " effect counts twice, and these risks are wrong."
        )
    if not has_covariance:
        notes.append("The coefficients have no covariance, so the risks have no intervals.")
    return notes
