"""From a formula and a table to a fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import pandas as pd

from ccreport.arrays import Floats, one_thread
from ccreport.data import Table
from ccreport.data.counts import Counts, require_counts
from ccreport.data.doubts import refuse_doubts
from ccreport.data.rows import levels_of
from ccreport.design import Design
from ccreport.errors import InputError, did_you_mean, quoted, require_flags, require_name
from ccreport.formatting import number, percent
from ccreport.formula import Formula, learn, parse
from ccreport.genetics.fitting import declared_by_file, fitted_terms, left_out_notes, with_variants
from ccreport.genetics.genotypes import code_genotypes
from ccreport.models.cohort_sampling import refuse_shared_sampling
from ccreport.models.equation import Cohorts, Equation
from ccreport.models.estimation import ModelFit, estimate
from ccreport.models.families import Family
from ccreport.models.matched_sets import could_be_matched_sets, refuse_matched_sets, refuse_small_groups
from ccreport.models.model_file import Development, ModelFile
from ccreport.models.signature import Signature, signature
from ccreport.models.variables import declarations, doubts_in
from ccreport.outcomes import CaseValue, outcome_of
from ccreport.study import Study, enrol

MOST_COHORTS = 100
EVENTS_PER_COEFFICIENT = 10


@dataclass(frozen=True, kw_only=True)
class Specification:
    """What the user asked to be fitted. `ccreport.fit` describes each field."""

    formula: str | Formula
    design: Design
    family: Family = "multiplicative"
    genotypes: str | Sequence[str] = ()
    complete_cases: bool = False
    cohorts: str | None = None
    heterogeneous: bool = False
    firth: bool = False
    case_value: CaseValue = None
    counts: Counts = None
    tests_coefficients: bool = True
    """False spares the likelihood-ratio tests, for a fit whose coefficients nobody will see."""

    def __post_init__(self) -> None:
        families = get_args(Family)
        require_name(self.cohorts, "cohorts")
        require_counts(self.counts)
        require_flags(complete_cases=self.complete_cases, heterogeneous=self.heterogeneous, firth=self.firth)
        if not isinstance(self.formula, str | Formula):
            raise InputError("The formula must be text, such as 'case ~ age + smoker'.")
        if self.family not in families:
            raise InputError(
                f"There is no family {self.family!r}: choose among {quoted(families)}."
                + did_you_mean(str(self.family), families)
            )
        if self.family == "probit" and not self.design.knows_population:
            raise InputError(
                "The probit family needs the sampling fractions or the prevalence: its shape depends on them."
            )
        if self.heterogeneous and self.cohorts is None:
            raise InputError("Heterogeneous effects need `cohorts` (--cohorts): the column that names them.")
        if self.complete_cases and not self.genotypes:
            raise InputError(
                "The complete-case option is for `genotypes`. Rows that lack anything else are always left"
                " out."
            )


@dataclass(frozen=True)
class Origin:
    """How a model was fitted, and to whom. It stays in memory and is never saved."""

    specification: Specification
    model_fit: ModelFit
    calibrated_on_sample: bool = False
    """The last change to the intercept was a calibration on these same people."""


@one_thread()
def fit_model(specification: Specification, table: Table) -> tuple[ModelFile, Origin]:
    design, cohort_column = specification.design, specification.cohorts
    formula, declared = _formula(specification, table)
    table = table.for_model({}, formula.as_numbers)
    table.expect(
        [*formula.response, *formula.variables, *design.columns, cohort_column, specification.counts or None]
    )
    coded = code_genotypes(table, [*declared, *declared_by_file(table, formula.variables)])
    variables = [*formula.variables, *filter(None, [cohort_column])]
    uncoded = [name for name in variables if name not in coded.dosages]
    frame = coded.beside(formula.with_sources(table.select(uncoded), table))
    may_keep = not specification.complete_cases and specification.family != "probit"
    plain = set(formula.plain_terms)
    optional = [name for name in declared if may_keep and name in plain]
    supplied = outcome_of(formula, specification.case_value, specification.counts).read(table)

    required = [name for name in variables if name not in set(optional)]
    cohorts = None
    if cohort_column is not None:
        people = supplied.people(frame[required])
        cohorts = _cohorts(people, supplied.outcome, cohort_column, specification)
        supplied = replace(supplied, outside=cohorts.without_risk(people))
    study = enrol(supplied, design, frame, required, term_of=formula.term_of)
    if doubts := doubts_in(table.cleaned(uncoded), {*formula.only_as_levels, cohort_column}, {}):
        refuse_doubts(doubts, supplied.people(frame))
    frame = study.kept(frame)
    refuse_shared_sampling(cohorts, frame, study)
    genotypes = fitted_terms(coded, optional, frame, study)
    # The table's ranges are the study's only if all its rows are used as they stand.
    extents = {} if study.dropped or supplied.source_rows is not None else table.extents
    extents = {name: extent for name, extent in extents.items() if name not in coded.dosages}
    equation = Equation(
        encoding=learn(formula, frame, rows=study.rows, extents=extents),
        family=specification.family,
        genotypes=genotypes,
        cohorts=cohorts,
        codes=declarations(table, [*formula.response, *variables, *frame]),
    )
    if could_be_matched_sets(design, len(equation.terms) + 1, len(frame)):
        refuse_matched_sets(design, equation.predictor(frame, study.rows).matrix, equation.terms)
    model_fit = estimate(equation, study, frame, specification.firth)
    notes = [*model_fit.notes, *_cautions(specification, equation, study, declared), *coded.notes]
    return _model_file(specification, equation, model_fit, notes), Origin(specification, model_fit)


def _cohorts(people: pd.DataFrame, outcome: Floats, column: str, specification: Specification) -> Cohorts:
    codes, labels = levels_of(people[column])
    refuse_small_groups(specification.design, column, len(labels), len(people))
    if len(labels) > MOST_COHORTS:
        raise InputError(f"Column {column!r} names {len(labels):,} cohorts, and the limit is {MOST_COHORTS}.")
    usable = people.notna().all(axis=1).to_numpy() & ~np.isnan(outcome)
    cases, sizes = (np.bincount(codes[usable], weights, len(labels)) for weights in (outcome[usable], None))
    mixed = tuple(label for label, count, size in zip(labels, cases, sizes, strict=True) if 0 < count < size)
    left_out = tuple(label for label in labels if label not in mixed)
    return Cohorts(column, mixed, specification.heterogeneous, left_out)


def _own_signature(model_fit: ModelFit) -> Signature:
    model, fit, study = model_fit.predictor, model_fit.solution, model_fit.study
    if fit.predictor.curved or isinstance(model.offset, np.ndarray):
        return signature(model, model_fit.in_sample.coefficients.tolist(), study)
    # The fit's log-odds already hold the score, which spares a reading of the matrix.
    score = model.matrix[:, 0] * -fit.coefficients[0]
    score += fit.log_odds
    score -= fit.predictor.offset
    return Signature.of(study.outcome, score)


def _formula(specification: Specification, table: Table) -> tuple[Formula, list[str]]:
    """The formula with the genotypes added to it, and those genotypes."""
    design, cohorts = specification.design, specification.cohorts
    reserved = [specification.counts, cohorts, design.weight_column]
    formula = specification.formula
    if isinstance(formula, str):
        formula = parse(formula, table.columns, reserved=[name for name in reserved if name])
    if not formula.response:
        raise InputError("The formula needs the outcome on its left, as in 'case ~ age + smoker'.")
    formula, declared = with_variants(formula, table, specification.genotypes)
    if cohorts in formula.variables:
        raise InputError(
            f"{cohorts!r} names the cohorts, and each gets its own intercept. Take it out of the formula."
        )
    needs_intercept = design.shifts_intercept or cohorts or specification.family != "multiplicative"
    if needs_intercept and not formula.has_intercept:
        raise InputError(
            "This design or family needs an intercept. Take the '0' or '- 1' out of the formula."
        )
    return formula, declared


def _cautions(
    specification: Specification, equation: Equation, study: Study, declared: list[str]
) -> list[str]:
    notes = []
    rarer, effects = min(study.cases, study.controls), len(equation.terms) - 1
    if rarer < EVENTS_PER_COEFFICIENT * effects:
        notes.append(
            f"The model has {effects:,} coefficients besides the intercept, for {rarer:,}"
            f" {'cases' if rarer == study.cases else 'controls'}. With fewer than {EVENTS_PER_COEFFICIENT}"
            " for each, it is likely to be overfitted, and its most extreme risks too extreme."
        )
    if specification.firth:
        notes.append(
            "Firth's penalty keeps the odds ratios finite, but pulls risks towards the sample's even odds."
        )
    if equation.encoding is not None and equation.encoding.parsed.offsets:
        advice = (
            "take it out of the formula: the design already corrects for sampling"
            if study.sampling.outcome_dependent and study.sampling.knows_population
            else (
                "predict without it (offset=False, --no-offset), or declare the fractions for each stratum"
                " instead"
            )
        )
        notes.append(f"The offset is part of each risk, as in R. If it is a log sampling ratio, {advice}.")
    if not specification.complete_cases:
        notes += left_out_notes(declared, equation.family, study)
    return notes


def _model_file(
    specification: Specification, equation: Equation, model_fit: ModelFit, notes: list[str]
) -> ModelFile:
    study, in_sample, population = model_fit.study, model_fit.in_sample, model_fit.population
    sampling, estimates = study.sampling, in_sample.coefficients.copy()
    shift = sampling.common_offset
    corrections = []
    if sampling.general_weights:
        corrections.append("The fit is weighted to the population, so its intercept needs no correction.")
    elif sampling.outcome_dependent and sampling.knows_population:
        if shift is not None and equation.family != "probit":
            estimates[0] += shift
            if sampling.prevalence is None:
                controls, cases = (
                    1 / sampling.weights[int(np.argmax(study.outcome == each))] for each in (0, 1)
                )
                corrections.append(
                    f"The fit used {percent(cases)} of the population's cases and {percent(controls)} of its"
                    f" controls, which multiplies the odds by {number(np.exp(shift), 'score')}. The log of"
                    f" that, {number(shift, 'index')}, was subtracted from the intercept."
                )
        else:
            corrections.append(
                "The log sampling ratio was an offset in the fit, which is therefore the population's."
            )
        if sampling.prevalence is not None:
            corrections.append(calibration_step(sampling.prevalence))
    p_values, limits = None, None
    if specification.tests_coefficients and model_fit.profile and model_fit.std_errors is not None:
        p_values, limits = model_fit.profile.inference(model_fit.std_errors)
        effects = list(zip(equation.terms, p_values, strict=True))[equation.intercepts :]
        if untested := [term for term, p_value in effects if p_value is None]:
            notes.append(f"The likelihood could not be profiled for {quoted(untested)}: no test or limits.")
    development = Development(
        description=study.describe(),
        case_label=study.supplied.case_label,
        case_value=None if specification.case_value is None else study.supplied.case_label,
        counts=specification.counts or None,
        firth=specification.firth,
        weighted=sampling.general_weights,
        estimates=estimates.tolist(),
        std_errors=None if model_fit.std_errors is None else model_fit.std_errors.tolist(),
        p_values=p_values,
        limits=limits,
        signature=_own_signature(model_fit),
    )
    return ModelFile(
        equation=equation,
        terms=equation.terms,
        coefficients=population.coefficients.tolist(),
        covariance_root=None if population.root is None else population.root.tolist(),
        absolute=sampling.knows_population,
        prevalence=sampling.prevalence,
        corrections=corrections,
        development=development,
        notes=[*notes, *study.notes, *study.supplied.table.notes],
    )


def calibration_step(prevalence: float, where: str = "the sample, reweighted to that prevalence") -> str:
    return f"The intercept was set so that the mean risk is {percent(prevalence)} in {where}."
