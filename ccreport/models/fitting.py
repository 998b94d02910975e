"""From a formula and a table to a fitted model."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ccreport.arrays import Floats, one_thread
from ccreport.data import Table
from ccreport.data.doubts import refuse_doubts
from ccreport.data.rows import levels_of
from ccreport.errors import InputError
from ccreport.formula import Formula, learn, parse
from ccreport.genetics.fitting import declared_by_file, fitted_terms, with_variants
from ccreport.genetics.genotypes import code_genotypes
from ccreport.models.cohort_sampling import refuse_shared_sampling
from ccreport.models.development import cautions, model_file
from ccreport.models.equation import Cohorts, Equation
from ccreport.models.estimation import ModelFit, estimate
from ccreport.models.matched_sets import could_be_matched_sets, refuse_matched_sets, refuse_small_groups
from ccreport.models.model_file import ModelFile
from ccreport.models.specification import Specification
from ccreport.models.variables import declarations, doubts_in
from ccreport.outcomes import outcome_of
from ccreport.request import FOLLOW_UP, among
from ccreport.study import Study, enrol

MOST_COHORTS = 100


@dataclass(frozen=True)
class Origin:
    """How a model was fitted, and to whom. It stays in memory and is never saved."""

    specification: Specification
    model_fit: ModelFit
    calibrated_on_sample: bool = False
    """The last change to the intercept was a calibration on these same people."""


@one_thread()
def fit_model(specification: Specification, table: Table) -> tuple[ModelFile, Origin]:
    return fit_enrolled(specification, *enrolled(specification, table))


def fit_enrolled(
    specification: Specification,
    equation: Equation,
    study: Study,
    frame: pd.DataFrame,
    declared: list[str],
    coding_notes: list[str],
) -> tuple[ModelFile, Origin]:
    design = specification.design
    if could_be_matched_sets(design, len(equation.terms) + 1, len(frame)):
        refuse_matched_sets(design, equation.predictor(frame, study.rows).matrix, equation.terms)
    model_fit = estimate(equation, study, frame, specification.firth)
    notes = [*model_fit.notes, *cautions(specification, equation, study, declared), *coding_notes]
    return model_file(specification, equation, model_fit, notes), Origin(specification, model_fit)


def enrolled(
    specification: Specification, table: Table
) -> tuple[Equation, Study, pd.DataFrame, list[str], list[str]]:
    """All that precedes a fit: the equation, the people, their variables, the genotypes and their notes."""
    design, cohort_column = specification.design, specification.cohorts
    formula, declared = _formula(specification, table)
    table = table.for_model({}, formula.as_numbers)
    table.expect(
        [*formula.response, *formula.variables, *design.columns, cohort_column, specification.counts or None]
    )
    table.expect([specification.censoring_by])
    coded = code_genotypes(table, [*declared, *declared_by_file(table, formula.variables)])
    variables = [*formula.variables, *filter(None, [cohort_column])]
    uncoded = [name for name in variables if name not in coded.dosages]
    frame = coded.beside(formula.with_sources(table.select(uncoded), table))
    may_keep = not specification.complete_cases and specification.family != "probit"
    may_keep &= not design.conditions_on_sets
    plain = set(formula.plain_terms)
    optional = [name for name in declared if may_keep and name in plain]
    response = outcome_of(formula, specification.case_value, specification.counts)
    supplied = response.with_follow_up(**among(vars(specification), FOLLOW_UP)).read(table)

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
    return equation, study, frame, declared, coded.notes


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


def _formula(specification: Specification, table: Table) -> tuple[Formula, list[str]]:
    """The formula with the genotypes added to it, and those genotypes."""
    design, cohorts = specification.design, specification.cohorts
    reserved = [specification.counts, cohorts, design.weight_column, design.selection_column]
    reserved += [specification.censoring_by, design.cluster_column]
    if design.conditions_on_sets:
        reserved += design.columns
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
    if (needs_intercept or design.conditions_on_sets) and not formula.has_intercept:
        raise InputError(
            "This design or family needs an intercept. Take the '0' or '- 1' out of the formula."
        )
    return formula, declared
