"""Fitting an equation to a study, and moving it to the population's scale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ccreport.arrays import Floats, Ints
from ccreport.design import cohort_sampling
from ccreport.errors import InputError, NotComputable
from ccreport.inference.sampling import Sampling
from ccreport.logistic import logit
from ccreport.models.additive import Centred
from ccreport.models.censoring_score import with_censoring_score
from ccreport.models.conditional import without_intercept
from ccreport.models.diagnosis import independent_columns, maximise_or_explain
from ccreport.models.equation import Equation
from ccreport.models.families import Additive, Extended, Predictor
from ccreport.models.intercept import Population, calibrated
from ccreport.models.likelihoods import Bernoulli, Firth
from ccreport.models.profile import Profile
from ccreport.models.short_follow_up import check_levels
from ccreport.models.solver import Solution, solve
from ccreport.models.uncertainty import EstimatingEquations, UncertainCoefficients
from ccreport.study import Study


@dataclass(frozen=True)
class ModelFit:
    study: Study
    sampling: Sampling
    """The design's, with the outcome's own weights as the fit had them."""
    frame: pd.DataFrame
    """The model's variables, for the people in the study."""
    predictor: Predictor
    """The model, for them, on the population's scale."""
    score: Predictor
    """The same model as the solver saw it: an additive one is centred."""
    solution: Solution
    """Of `score` with the design's offset, and then any nuisance terms. Tests and bootstraps repeat it."""
    stand_in_errors: Floats | None
    in_sample: UncertainCoefficients
    """Before any calibration, with the covariance that a logistic regression prints."""
    std_errors: Floats | None
    """Of those coefficients, under the design."""
    population: UncertainCoefficients
    notes: list[str]
    profile: Profile | None
    """For a fit whose Wald tests mislead. It costs nothing until it is asked."""


def estimate(equation: Equation, study: Study, frame: pd.DataFrame, firth: bool = False) -> ModelFit:
    model = equation.predictor(frame, study.rows, finite=study.supplied.table.extents)
    outcome = study.outcome
    sampling = with_censoring_score(study, model).weigh(study.sampling, np.zeros(len(outcome)))
    if sampling.sets is not None:
        return _within_sets(equation, study, frame, model, sampling.sets)
    cautions = check_levels(equation, study, frame, sampling.weights)
    stand_ins = model.stand_ins()
    nuisance = stand_ins.nuisance_terms(outcome) if stand_ins else None
    if nuisance is not None and equation.cohorts is not None:
        # What one cohort never measured is missing in step with that cohort's intercept.
        nuisance = independent_columns(nuisance, model.matrix[:, : equation.intercepts])
        nuisance = nuisance if nuisance.size else None
    weights, offset = sampling.fit_weights, sampling.fit_offset
    if firth and (model.curved or weights is not None):
        raise InputError(
            "Firth's fit is for the multiplicative family, without sampling weights, clusters, censoring "
            "or missing genotypes. Leave it out, or use the complete cases."
        )

    def for_sample(score: Predictor) -> Predictor:
        return (score if nuisance is None else Extended(nuisance, base=score)).shifted(offset)

    centred = Centred.of(model, equation.effect_sets) if isinstance(model, Additive) else None
    score = model if centred is None else centred.predictor
    working = for_sample(score)
    names = [*equation.terms, *(stand_ins.nuisance_names if stand_ins else ())][: working.size]
    solution = maximise_or_explain((Firth if firth else Bernoulli)(working, outcome, weights), names)
    notes, stand_in_errors = [], None
    if stand_ins:
        stand_in_errors = stand_ins.errors(sampling.weights * (1 - outcome))
        notes = stand_ins.notes(frame, outcome)
    profile = None
    if centred is None:
        estimated = _with_covariance(solution, sampling)
    elif solution.binding.size:
        estimated = UncertainCoefficients(centred.natural(solution.coefficients))
        notes.insert(0, _constraint_note(solution, len(centred.means)))
    else:
        natural = centred.natural(solution.coefficients)
        at_maximum = solve(for_sample(model), outcome, weights, start=natural, tolerance=1e-6)
        estimated = _with_covariance(at_maximum, sampling)
        profile = Profile(centred, solution, np.linalg.norm(at_maximum.root[: model.size], axis=1))
    in_sample = estimated.first(model.size)
    if nuisance is not None and equation.intercepts:
        in_sample = _intercepts_for_everyone(
            in_sample, model.shifted(offset), equation.intercepts, outcome, sampling
        )
    population = in_sample.with_fixed_counts(sampling)
    # Otherwise the design alters only the intercept's error, and that intercept is shown as the sample's.
    design_matters = sampling.matching_strata is not None or equation.family == "probit"
    errors = _std_errors(population if design_matters else in_sample, in_sample)
    if sampling.prevalence is not None:
        sample = Population(sampling.weights, sampling, fitted_here=True)
        population = calibrated(population, model, sample, sampling.prevalence, outcome=outcome)
    return ModelFit(
        study,
        sampling,
        frame,
        model,
        score,
        solution,
        stand_in_errors,
        in_sample,
        errors,
        population,
        [*cautions, *notes],
        profile,
    )


def _within_sets(
    equation: Equation, study: Study, frame: pd.DataFrame, model: Predictor, sets: Ints
) -> ModelFit:
    """The conditional fit. The intercept stays among the terms, at 0, for a calibration to set."""
    names = equation.terms[1:]
    if model.curved or equation.cohorts is not None or not equation.intercepts:
        raise InputError("Matched sets take the multiplicative family, without cohorts or missing genotypes.")
    try:
        likelihood = without_intercept(model, study.outcome, sets, names)
    except NotComputable as reason:
        raise InputError(str(reason)) from None
    solution = maximise_or_explain(likelihood, names)
    root, chances = solution.root, likelihood.chances(solution.log_odds)
    equations = EstimatingEquations(solution.predictor, solution.coefficients, study.outcome, logit(chances))
    estimated = UncertainCoefficients(
        np.append(0.0, solution.coefficients),
        np.pad(root, ((1, 0), (0, 0))),
        np.eye(len(root)),
        ((root.T, equations),),
    )
    errors = np.sqrt(estimated.variances)
    return ModelFit(
        study, study.sampling, frame, model, model, solution, None, estimated, errors, estimated, [], None
    )


def _std_errors(under_design: UncertainCoefficients, in_sample: UncertainCoefficients) -> Floats | None:
    if under_design.loadings is None:
        return None
    # What declared prevalences fix must not get an interval from rounding error.
    variances = under_design.variances
    return np.sqrt(np.where(variances > 1e-7 * in_sample.variances, variances, 0.0))


def _with_covariance(solution: Solution, sampling: Sampling) -> UncertainCoefficients:
    root = solution.root
    weights = sampling.weights if sampling.general_weights else 1.0
    equations = EstimatingEquations(
        solution.predictor, solution.coefficients, solution.likelihood.outcome, solution.log_odds, weights
    )
    core = equations.covariance(sampling, root) if sampling.general_weights else np.eye(len(root))
    return UncertainCoefficients(solution.coefficients, root, core, ((root.T, equations),))


def _intercepts_for_everyone(
    estimated: UncertainCoefficients, predictor: Predictor, count: int, outcome: Floats, sampling: Sampling
) -> UncertainCoefficients:
    """Beside the nuisance terms the intercepts are those of people who lack nothing. Refit them to all."""
    free, weights = np.arange(count), sampling.fit_weights
    columns = np.asfortranarray(predictor.matrix[:, :count])
    refit = solve(Predictor(columns, predictor.log_odds(estimated.coefficients)), outcome, weights)
    coefficients = estimated.coefficients.copy()
    coefficients[free] += refit.coefficients
    equations = EstimatingEquations.on_columns(
        columns, outcome, refit.log_odds, 1.0 if weights is None else weights
    )
    sampling = cohort_sampling(outcome) if weights is None else sampling
    return estimated.solved_again(predictor, coefficients, free, equations, sampling, same_rows=True)


def _constraint_note(solution: Solution, baselines: int) -> str:
    who = (
        "someone with every predictor at 0"
        if solution.binding[0] < baselines
        else "some people in the sample"
    )
    return (
        f"The additive model would give {who} a negative risk, so the fit holds those odds just above zero. "
        "That counts against additive effects. The coefficients are those of a fit on its boundary: they can "
        "be huge, and neither they nor the predicted risks have intervals."
    )
