"""Models that were fitted elsewhere."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TypeGuard

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import ArrayLike

from ccreport.arrays import Floats, as_float
from ccreport.design import NO_SINGLE_CORRECTION, Design, require_design
from ccreport.errors import InputError, quoted
from ccreport.formatting import INTERCEPT, number
from ccreport.formula import encoding_for_terms
from ccreport.models.cox import Cox
from ccreport.models.equation import Equation
from ccreport.models.families import Family
from ccreport.models.model_file import ModelFile
from ccreport.models.plausibility import on_log_scale, refuse_summary_rows
from ccreport.models.uncertainty import covariance_root
from ccreport.outcomes.surv import checked_horizon

_OTHER_INTERCEPTS = ("Intercept", "intercept", "const", "_cons")
Levels = Mapping[str, Sequence[str]]
SAME_FIT = 0.01
"""In standard errors. The stopping rules of R and statsmodels leave far less than this."""


def of_publication(
    coefficients: "Mapping[str, float] | pd.Series[float]",
    levels: Levels,
    covariance: ArrayLike | None,
    family: Family,
    exponentiated: bool | None,
) -> ModelFile:
    """From numbers that someone copied, and so may not be the coefficients."""
    if not isinstance(coefficients, Mapping | pd.Series) or not isinstance(levels, Mapping):
        raise InputError(
            "Give the coefficients, and any levels, by name: {'(Intercept)': -5.5, 'age': 0.04}."
        )
    if family not in ("multiplicative", "additive", "probit"):
        raise InputError(f"There is no family {family!r}: choose 'multiplicative', 'additive' or 'probit'.")
    given = _by_r_name(coefficients)
    refuse_summary_rows(given)
    return of_coefficients(on_log_scale(given, family, exponentiated), levels, covariance, family)


def of_cox_publication(
    coefficients: "Mapping[str, float] | pd.Series[float]",
    levels: Levels,
    exponentiated: bool | None,
    baseline_survival: object,
    mean_score: object,
    horizon: object,
) -> ModelFile:
    if any(given is None for given in (baseline_survival, mean_score, horizon)):
        raise InputError(
            "A Cox model's risk is 1 - baseline_survival ^ exp(x'b - mean_score), by a horizon. Give all"
            " three (--baseline-survival, --mean-score and --horizon). The mean score is 0 if the baseline is"
            " that of a person whose terms are all 0, or if the terms are already centred."
        )
    if not _is_number(baseline_survival) or not 0 < baseline_survival < 1:
        raise InputError(
            "The baseline survival is the chance of no event by the horizon, above 0 and below 1, such as"
            f" 0.93. It cannot be {baseline_survival!r}."
        )
    if not _is_number(mean_score):
        raise InputError(f"The mean score must be a finite number, not {mean_score!r}.")
    if not isinstance(coefficients, Mapping | pd.Series) or not len(coefficients):
        raise InputError("Give the log hazard ratios by name: {'age': 0.04}.")
    if INTERCEPT in map(r_name, dict(coefficients)):
        raise InputError(
            "A Cox model has no intercept: its baseline survival takes that place. Leave it out."
        )
    unchanged = pd.Series({INTERCEPT: 1.0 if exponentiated else 0.0})
    given = pd.concat([unchanged, pd.Series(coefficients, dtype=object)])
    return replace(
        of_publication(given, levels, None, "multiplicative", exponentiated),
        horizon=checked_horizon(horizon),
        cox=Cox(baseline_survival=float(baseline_survival), mean_score=float(mean_score)),
    )


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(as_float(value))


def _by_r_name(coefficients: "Mapping[str, float] | pd.Series[float]") -> dict[str, float]:
    given = {r_name(name): value for name, value in dict(coefficients).items()}
    if len(given) != len(coefficients) or INTERCEPT not in given:
        raise InputError(
            f"The coefficients need exactly one intercept, named {INTERCEPT!r}. If it was not published, give"
            " 0 with design=CaseControl(), and then calibrate the model. For a Cox model, give"
            " baseline_survival, mean_score and horizon."
        )
    if bad := [
        name for name, value in given.items() if not isinstance(value, Real) or not math.isfinite(value)
    ]:
        raise InputError(f"The coefficients of {quoted(bad)} must be finite numbers.")
    return given


def of_coefficients(
    coefficients: Mapping[str, float],
    levels: Levels,
    covariance: ArrayLike | None,
    family: Family = "multiplicative",
) -> ModelFile:
    """On whatever scale the intercept is."""
    given = _by_r_name(coefficients)
    equation = Equation(encoding=encoding_for_terms(list(given), levels), family=family)
    order = [list(given).index(term) for term in equation.terms]
    matrix = None if covariance is None else _checked_covariance(covariance, list(given))
    return ModelFile(
        equation=equation,
        terms=equation.terms,
        coefficients=[float(given[term]) for term in equation.terms],
        covariance_root=None if matrix is None else covariance_root(matrix[np.ix_(order, order)]).tolist(),
        absolute=True,
    )


def r_name(name: object) -> str:
    return INTERCEPT if name in _OTHER_INTERCEPTS else str(name)


def of_risk_column(column: str) -> ModelFile:
    return ModelFile(
        equation=Equation(risk_column=column), terms=[INTERCEPT], coefficients=[0.0], absolute=True
    )


def on_population_scale(
    model: ModelFile, design: Design, case_share: float | None = None, people: int | None = None
) -> ModelFile:
    """A model that was fitted, unweighted, to a sample of this design in which `case_share` were cases."""
    design = require_design(design)
    if design.weight_column is not None:
        raise InputError("A fit with sampling weights is already the population's. Give design=Cohort().")
    if design.conditions_on_sets:
        raise InputError(
            "An ordinary logistic fit to matched sets is biased, and no intercept corrects it. Fit the model"
            " with ccreport.fit and design=Matched. For published conditional odds ratios, give an"
            " intercept of 0 with design=CaseControl(), and then calibrate the model."
        )
    if design.selection_column is not None:
        raise InputError(
            "No single correction suits a fit to a case-cohort or nested sample. If it was weighted to the"
            " cohort, give design=Cohort(). Otherwise fit the model with ccreport.fit."
        )
    if not design.shifts_intercept:
        return model
    if design.strata_columns or model.equation.family == "probit":
        raise InputError(NO_SINGLE_CORRECTION)
    if not design.knows_population:
        return replace(model, absolute=False)
    shift, variance, prevalence = design.intercept_shift(case_share, people)
    step = (
        f"The model was fitted to {design.describe()}, which multiplies the odds by"
        f" {number(math.exp(shift), 'score')}. The log of that, {number(shift, 'index')}, was subtracted from"
        " the intercept."
    )
    if model.covariance is not None:
        covariance = np.array(model.covariance)
        covariance[0, 0] += variance
        model = replace(model, covariance_root=covariance_root(covariance).tolist())
    elif design != design.taken_as_exact():
        raise InputError(
            "Without the coefficients' covariance, risks have no intervals. Leave the prevalence's interval"
            " out."
        )
    coefficients = [model.coefficients[0] - shift, *model.coefficients[1:]]
    return replace(model, coefficients=coefficients, prevalence=prevalence, corrections=[step])


def _checked_covariance(covariance: ArrayLike, names: list[str]) -> Floats:
    if isinstance(covariance, pd.DataFrame) and not isinstance(covariance.columns, pd.RangeIndex):
        covariance = covariance.rename(index=r_name, columns=r_name)
        if not set(covariance.index) == set(covariance.columns) == set(names):
            raise InputError(
                f"The covariance's rows and columns must be named as the coefficients are: {quoted(names)}."
            )
        covariance = covariance.loc[names, names]
    try:
        matrix = np.asarray(covariance, dtype=np.float64)
    except (TypeError, ValueError):
        matrix = np.zeros(0)
    square = matrix.shape == (len(names), len(names)) and np.isfinite(matrix).all()
    if (
        not square
        or not np.allclose(matrix, matrix.T)
        or np.linalg.eigvalsh(matrix)[0] < -1e-8 * np.abs(matrix).max()
    ):
        raise InputError(
            f"The covariance must be a {len(names)} x {len(names)} covariance matrix, in the coefficients'"
            " order."
        )
    return matrix
