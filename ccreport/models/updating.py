"""New models from old: calibration to a prevalence, and recalibration on new outcomes."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from ccreport.arrays import Floats, one_thread
from ccreport.design import CaseControl, Interval, logit_standard_error
from ccreport.errors import InputError
from ccreport.inference.intervals import fewest
from ccreport.inference.sampling import Sampling
from ccreport.logistic import expit
from ccreport.models.cohort_sampling import require_comparable_cohorts
from ccreport.models.development import calibration_step
from ccreport.models.families import Predictor, Recalibrated
from ccreport.models.intercept import calibrated
from ccreport.models.model_file import ModelFile, Recalibration
from ccreport.models.population import IN_POPULATION, People, reweighted
from ccreport.models.scoring import NO_ADDITIVE_RISK, Scored
from ccreport.models.signature import signature
from ccreport.models.solver import NoSolution, solve
from ccreport.models.uncertainty import EstimatingEquations, UncertainCoefficients

_IN_RECALIBRATION = "In recalibration: "
_LATER_STEPS = IN_POPULATION, _IN_RECALIBRATION
"""How a model file marks a note that is about other people than those of the fit."""


def notes_by_step(model: ModelFile) -> list[str]:
    """The model's notes, for use beside other data: each says whom it is about."""
    if model.own_signature is None:
        return model.notes
    return [note if note.startswith(_LATER_STEPS) else f"In fitting: {note}" for note in model.notes]


@one_thread()
def calibrate(
    model: ModelFile,
    estimated: UncertainCoefficients,
    people: People,
    outcome: Floats | None,
    prevalence: float,
    interval: Interval | None,
) -> tuple[ModelFile, UncertainCoefficients]:
    """With `outcome`, the people are a sample whose cases and controls are reweighted to the prevalence."""
    if not CaseControl(prevalence=prevalence, prevalence_interval=interval).declares_prevalence:
        raise InputError("Give the prevalence to calibrate to, as a number between 0 and 1.")
    require_comparable_cohorts(model)
    if not model.equation.intercepts and model.recalibration is None:
        raise InputError("The model has no intercept to calibrate. Fit it with one.")
    population, step = people.population, calibration_step(prevalence)
    if outcome is None:
        step = calibration_step(prevalence, f"a reference population of {len(people.frame):,} rows")
    else:
        population = reweighted(population, outcome, prevalence)
    if model.cox is not None and model.recalibration is None:
        step = step.replace("intercept", "baseline survival")
    notes = list(people.notes)
    if model.development is not None and model.development.conditional:
        notes.append(
            f"{IN_POPULATION}The model has no main effect of what was matched on, such as age, so its risks"
            " are averages over that, and take it to be unrelated to the other terms."
        )
    predictor = model.predictor(people.frame)
    if np.isnan(predictor.log_odds(estimated.coefficients)).any():
        raise InputError(
            f"For some people in the population, {NO_ADDITIVE_RISK}. It cannot be calibrated on them."
        )
    error = 0.0 if interval is None else logit_standard_error(prevalence, interval)
    estimated = calibrated(estimated, predictor, population, prevalence, outcome=outcome, logit_error=error)
    return _updated(model, estimated, step, float(prevalence), notes, population.sampling), estimated


@one_thread()
def recalibrate(
    model: ModelFile, estimated: UncertainCoefficients, scored: Scored, slope: bool
) -> tuple[ModelFile, UncertainCoefficients]:
    """Refit a, or a and b, in a + b x log-odds, by the population's likelihood."""
    study, predictor = scored.study, scored.predictor
    sampling, outcome = study.observed.weigh(study.sampling, scored.log_odds), study.outcome
    require_comparable_cohorts(model)
    if not sampling.knows_population:
        raise InputError("Recalibration needs the sampling fractions or the prevalence of these data.")
    if not isinstance(predictor, Recalibrated):
        predictor = Recalibrated(predictor.matrix, base=predictor)
        root = None if estimated.root is None else np.pad(estimated.root, (0, 2))
        estimated = UncertainCoefficients.of_root(np.append(estimated.coefficients, [0.0, 1.0]), root)
    size, notes = len(estimated.coefficients), []
    if estimated.root is None:
        estimated = UncertainCoefficients.of_root(estimated.coefficients, np.zeros((size, size)))
        notes.append(
            "Intervals for risks carry the uncertainty of the recalibration alone: the original model gave"
            " none."
        )
    certain = np.isinf(scored.log_odds)
    if ((expit(scored.log_odds[certain]) != outcome[certain]) & (sampling.weights[certain] > 0)).any():
        raise InputError(
            "Some risks of exactly 0 or 1 were wrong, and no recalibration can move them. Correct the risks."
        )
    free = np.arange(size - 2, size - 1 + slope)
    columns = predictor.jacobian(estimated.coefficients)[:, free]
    try:
        line = Predictor(np.asfortranarray(columns[~certain]), scored.log_odds[~certain])
        change = solve(line, outcome[~certain], sampling.weights[~certain]).coefficients
    except NoSolution:
        raise InputError(
            "The risks separate cases from controls, or are all equal, so no slope can be fitted."
        ) from None
    coefficients = estimated.coefficients.copy()
    coefficients[free] += change
    if coefficients[-1] <= 0:
        raise InputError(
            "The calibration slope is not positive: the model ranks these people backwards. Check the case"
            " value."
        )
    equations = EstimatingEquations.on_columns(
        columns, outcome, predictor.log_odds(coefficients), sampling.weights
    )
    estimated = estimated.solved_again(predictor, coefficients, free, equations, sampling, same_rows=False)
    step = f"The {'intercept and slope were' if slope else 'intercept was'} refitted to {study.describe()}."
    if coefficients[-1] != 1:
        notes.append(
            "The odds ratios shown are from before the recalibration, which raises each to the power of its"
            " slope."
            if model.cox is None
            else "The hazard ratios shown are from before the recalibration, which is of the risks' log-odds."
        )
    record = Recalibration(
        signature=signature(predictor.base, model.coefficients, study), slope_refitted=slope
    )
    notes += [_IN_RECALIBRATION + note for note in (*study.notes, *scored.notes, *study.supplied.table.notes)]
    updated = _updated(model, estimated, step, sampling.prevalence, notes, sampling)
    return replace(updated, recalibration=record, horizon=study.horizon or model.horizon), estimated


def _updated(
    model: ModelFile,
    estimated: UncertainCoefficients,
    step: str,
    prevalence: float | None,
    notes: Sequence[str],
    sampling: Sampling | None,
) -> ModelFile:
    return replace(
        model,
        coefficients=estimated.coefficients.tolist(),
        covariance_root=None if estimated.root is None else estimated.root.tolist(),
        df=fewest(model.df, sampling.variance.df if sampling else None),
        absolute=True,
        prevalence=prevalence,
        corrections=[*model.corrections, step],
        notes=list(dict.fromkeys([*model.notes, *notes])),
    )
