"""What a model file records of its fit: the estimates, their corrections and the cautions."""

import numpy as np

from ccreport.errors import quoted
from ccreport.formatting import number, percent
from ccreport.genetics.fitting import left_out_notes
from ccreport.models.equation import Equation
from ccreport.models.estimation import ModelFit
from ccreport.models.model_file import Development, ModelFile
from ccreport.models.signature import Signature, signature
from ccreport.models.specification import Specification
from ccreport.outcomes.coding import label_of
from ccreport.study import Study

EVENTS_PER_COEFFICIENT = 10


def model_file(
    specification: Specification, equation: Equation, model_fit: ModelFit, notes: list[str]
) -> ModelFile:
    study, in_sample, population = model_fit.study, model_fit.in_sample, model_fit.population
    sampling, estimates = model_fit.sampling, in_sample.coefficients.copy()
    shift = sampling.common_offset
    corrections, df = [], sampling.variance.df
    is_weighted = sampling.general_weights and sampling.outcome_dependent
    if is_weighted:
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
        p_values, limits = model_fit.profile.inference(model_fit.std_errors, df)
        effects = list(zip(equation.terms, p_values, strict=True))[equation.intercepts :]
        if untested := [term for term, p_value in effects if p_value is None]:
            notes.append(f"The likelihood could not be profiled for {quoted(untested)}: no test or limits.")
    development = Development(
        description=study.describe(),
        case_label=study.supplied.case_label,
        case_value=None if specification.case_value is None else study.supplied.case_label,
        counts=specification.counts or None,
        censored_value=_censored_labels(specification),
        firth=specification.firth,
        weighted=is_weighted,
        conditional=sampling.sets is not None,
        estimates=estimates.tolist(),
        std_errors=None if model_fit.std_errors is None else model_fit.std_errors.tolist(),
        df=df,
        p_values=p_values,
        limits=limits,
        signature=_own_signature(model_fit),
    )
    return ModelFile(
        equation=equation,
        terms=equation.terms,
        coefficients=population.coefficients.tolist(),
        covariance_root=None if population.root is None else population.root.tolist(),
        df=df,
        absolute=sampling.knows_population,
        prevalence=sampling.prevalence,
        horizon=study.horizon,
        corrections=corrections,
        development=development,
        notes=[*notes, *study.notes, *study.supplied.table.notes],
    )


def _censored_labels(specification: Specification) -> list[str] | None:
    given = specification.censored_value
    if given is None:
        return None
    return [label_of(value) for value in (given if isinstance(given, list | tuple) else [given])]


def calibration_step(prevalence: float, where: str = "the sample, reweighted to that prevalence") -> str:
    return f"The intercept was set so that the mean risk is {percent(prevalence)} in {where}."


def cautions(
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


def _own_signature(model_fit: ModelFit) -> Signature:
    model, fit, study = model_fit.predictor, model_fit.solution, model_fit.study
    if fit.predictor.curved or fit.predictor.size < model.size or isinstance(model.offset, np.ndarray):
        return signature(model, model_fit.in_sample.coefficients.tolist(), study)
    # The fit's log-odds already hold the score, which spares a reading of the matrix.
    score = model.matrix[:, 0] * -fit.coefficients[0]
    score += fit.log_odds
    score -= fit.predictor.offset
    return Signature.of(study.outcome, score)
