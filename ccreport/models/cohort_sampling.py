"""Several cohorts need a design each, or a cohort's own share of cases would pass for its level of risk."""

import pandas as pd

from ccreport.data.rows import levels_of
from ccreport.errors import InputError
from ccreport.models.equation import Cohorts
from ccreport.models.model_file import ModelFile
from ccreport.study import Study


def refuse_shared_sampling(cohorts: Cohorts | None, frame: pd.DataFrame, study: Study) -> None:
    """Each stratum of a design with fractions or prevalences must lie within one cohort."""
    design, cells = study.design, study.sampling.by_outcome
    if cohorts is None or cells is None or not (design.shifts_intercept and design.knows_population):
        return
    column = cohorts.column
    if pd.Series(levels_of(frame[column])[0]).groupby(cells.strata).nunique().max() == 1:
        return
    strata = (
        f"a column that combines {column!r} with {design.matched_on!r}"
        if design.matched_on
        else f"the cohorts, as in CaseControl(strata={column!r}, ...) or --strata"
    )
    values = (
        "each its prevalence and share"
        if design.declares_prevalence
        else "each its sampling fractions, or one pair if it holds for all"
    )
    raise InputError(
        f"The cohorts of {column!r} share one design, so a cohort that sampled more cases would seem to be at"
        f" higher risk. Take as the design's strata {strata}, and give {values}. If one sample was drawn from"
        f" all of them, fit the model with {column!r} in its formula instead."
    )


def require_comparable_cohorts(model: ModelFile) -> None:
    """Before one shift of the intercept gives the model absolute risks."""
    cohorts = model.equation.cohorts
    if cohorts is not None and len(cohorts.levels) > 1 and not model.baseline.gives_risk:
        raise InputError(
            f"Each cohort of {cohorts.column!r} has an intercept that reflects its own share of cases, and no"
            " one shift corrects them all. Fit the model again with the cohorts as strata, and give each its"
            " sampling fractions or prevalence."
        )
