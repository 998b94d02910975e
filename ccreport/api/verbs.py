"""fit, validate and cbrm_table."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from msgspec.structs import replace

from ccreport import r
from ccreport.api.result import Result
from ccreport.api.validation import Request, Subject, result_of
from ccreport.data import Data, Table
from ccreport.data.counts import Counts
from ccreport.design import Design, require_design
from ccreport.errors import InputError, require_flags
from ccreport.models.contrasts import Profile
from ccreport.models.families import Family
from ccreport.models.specification import Specification
from ccreport.outcomes import CaseValue, CensoredValue
from ccreport.r.objects.live import read
from ccreport.request import ANALYSIS, CODING, FITTING, OUTCOME, Censoring, among
from ccreport.risk_model import RiskModel
from ccreport.stats.fit.directions import Grid
from ccreport.stats.fit.p_values import PValues
from ccreport.validation import Options, cbrm
from ccreport.validation.options import names_in


def fit(
    formula: str,
    data: Data,
    *,
    design: Design | None = None,
    family: Family = "multiplicative",
    genotypes: str | Sequence[str] | None = None,
    complete_cases: bool = False,
    cohorts: str | None = None,
    heterogeneous: bool = False,
    firth: bool = False,
    case_value: CaseValue = None,
    counts: Counts = None,
    horizon: float | None = None,
    censoring: Censoring | None = None,
    censoring_by: str | None = None,
    censored_value: CensoredValue = None,
    imputations: str | None = None,
) -> RiskModel:
    """Fit a model to a sample, and put it on the population's scale.

    Parameters
    ----------
    formula
        As in R: "case ~ age + smoker", or "cbind(cases, controls) ~ ..." for counts, or
        "Surv(time, status) ~ ..." for the risk by a `horizon`. It can run no code.
    data
        A frame (pandas, polars or R), a path, or what `read` returns.
    design
        How the sample was drawn. It must be given.
    family
        "multiplicative" (logistic), "additive" (risks of a rare disease add) or "probit".
    genotypes
        Columns, or patterns such as "rs*", that hold genotypes. People who lack some are kept. Where the
        formula names none of a pattern's columns, all of them are added to it.
    complete_cases
        Leave out people who lack a genotype.
    cohorts, heterogeneous
        A column of studies that each get an intercept; and whether each gets its own effects too.
    firth
        Use Firth's penalised likelihood, for separated or sparse data.
    case_value
        The outcome's value for a case, where that is not evident.
    counts
        A column that says how many people each row stands for. False says that each row is one person,
        where a file's own weight leaves that open.
    horizon
        For Surv(time, status) or Surv(entry, exit, status): the time from entry within which risks are
        meant. Of several kinds of event, `case_value` names the one predicted, and the rest compete.
    censoring, censoring_by
        "risk" (the default) lets drop-out depend on risk, and "pooled" takes it to be the same for all.
        With a column, such as the centre, either holds within each of its levels.
    censored_value
        The status that means censored, or several, where it is not 0.
    imputations
        The column that numbers the copies in a long file of imputations, such as ".imp". Each copy is
        fitted, and the fits are pooled. Copy 0 is the original data.
    """
    specification = _specification(formula, design, among(locals(), FITTING, CODING))
    return RiskModel.fitted(specification, read(data), imputations)


def validate(
    model: Subject,
    data: Data | None = None,
    *,
    design: Design | None = None,
    outcome: str | None = None,
    case_value: CaseValue = None,
    counts: Counts = None,
    horizon: float | None = None,
    censoring: Censoring | None = None,
    censoring_by: str | None = None,
    censored_value: CensoredValue = None,
    imputations: str | None = None,
    risk_scale: Literal["population", "sample", "score"] = "population",
    adjust: str | None = None,
    by: str | Sequence[str] = (),
    centres: str | None = None,
    thresholds: float | Sequence[float] = (),
    risk_multiples: float | Sequence[float] = (),
    compare: Subject | Sequence[Subject] | Mapping[str, Subject] = (),
    contrasts: Sequence[tuple[Profile, Profile]] = (),
    risk_curves: str | Sequence[str] = (),
    prevalences: float | Sequence[float] = (),
    cbrm_table: bool = False,
    statistics: str | Sequence[str] | None = None,
    primary_test: str = "tail_max",
    grid: int | Grid = 5,
    p_values: PValues = "simulated",
    draws: int | None = None,
    bootstrap: int = 0,
    seed: int = 0,
    extrapolate: bool = False,
    r_check: bool = False,
) -> Result:
    """Validate a model, or a column of risks, for the population that the sample stands for.

    Parameters
    ----------
    model
        A `RiskModel`; the name of a column of predicted risks; or a `glm` or an `lrm` that is live in rpy2,
        which is validated on its own data, as `design`, `counts` and `case_value` describe them.
    data, design
        The people to validate on, and how they were drawn. Without them, the model's own.
    outcome, case_value, counts
        As in `fit`. A model knows its own outcome; a column of risks needs it named. If other data have the
        column that counted a model's own people, `counts` must name it or be False.
    horizon, censoring, censoring_by, censored_value
        As in `fit`, for outcome="Surv(time, status)". A model that has a horizon refuses any other.
    imputations
        As in `fit`. A model that was fitted with it needs neither that nor the data again.
    risk_scale
        "sample" if a column's risks are those of a sample drawn like this one, and not yet corrected.
        "score" if it only ranks people; `thresholds`, and any columns to `compare`, are then scores too.
    adjust
        The terms that a score is adjusted for, such as "age + sex + PC1".
    by
        Columns whose levels are subgroups. Each gets a test of whether its levels differ.
    centres
        A column of hospitals or sites. Pools their AUC, O/E and slope, and gives the range to expect in a new
        one. On a model's own data, each is scored by the fit to the others.
    thresholds
        Risks at or above which people are flagged.
    risk_multiples
        Gives the share of the population at each multiple of its mean risk.
    compare
        Other models or columns of population risks, for paired differences. A mapping names them.
    contrasts, risk_curves
        Pairs of profiles, and predictors, as in `RiskModel.contrast` and `RiskModel.risk_curve`.
    prevalences
        Shows how the conclusions move across these.
    cbrm_table
        Adds the table of `cbrm_table`, and the choice among families.
    statistics
        Compute only these keys, and no curves.
    primary_test
        The test that is named in advance. The others get Holm's adjustment.
    grid
        The tail max-test's: 5 (coarse), 10 (fine) or a `Grid`.
    p_values, draws
        "simulated" scores (9,999 draws), the parametric "bootstrap" (999 refits), or "asymptotic".
    bootstrap
        So many resamples give the AUC a percentile interval and, on a model's own data, correct for optimism.
    seed
        For everything random.
    extrapolate
        Lets a B-spline go past its boundary.
    r_check
        Have R recompute the numbers.
    """
    require_flags(r_check=r_check)
    if r_check:
        r.start()
    request = Request(
        model=model,
        data=data,
        design=design,
        coding=among(locals(), OUTCOME, CODING),
        imputations=imputations,
        risk_scale=risk_scale,
        compare=compare,
        options=Options(**among(locals(), ANALYSIS), of_score=risk_scale == "score"),
    )
    analysis = request.analysis()
    result = result_of(analysis)
    return replace(result, cross_check=r.cross_check(analysis, result)) if r_check else result


def cbrm_table(
    formula: str,
    data: Data,
    *,
    design: Design | None = None,
    genotypes: str | Sequence[str] | None = None,
    cohorts: str | None = None,
    families: Sequence[Family] = cbrm.PAPER_FAMILIES,
    bootstrap: int = 0,
    draws: int | None = None,
    seed: int = 0,
    case_value: CaseValue = None,
    counts: Counts = None,
    horizon: float | None = None,
    censoring: Censoring | None = None,
    censoring_by: str | None = None,
    censored_value: CensoredValue = None,
) -> pd.DataFrame:
    """CBRM-style p-values: tests as rows, and family x people x effects as columns.

    The people are the complete cases or everyone, and the effects homogeneous or heterogeneous across
    `cohorts`. `bootstrap` refits add the parametric-bootstrap rows. The frame's `attrs` hold, by column,
    the `tail_max` statistic, whether that family is `selected`, and a `remark` on any fit that failed or
    met its boundary. The other arguments are those of `fit` and `validate`.
    """
    specification = _specification(formula, design, among(locals(), CODING, ["genotypes", "cohorts"]))
    return cbrm_frame(specification, read(data), families, bootstrap, draws, seed)


def cbrm_frame(
    specification: Specification,
    data: Table,
    families: Sequence[Family] = cbrm.PAPER_FAMILIES,
    bootstrap: int = 0,
    draws: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    if isinstance(families, str) or not families:
        raise InputError("`families` takes a list, such as ['multiplicative', 'additive'].")
    found = cbrm.candidates(specification, data, families, draws, bootstrap, seed)
    headings = [(candidate.family, candidate.people, candidate.effects) for candidate in found]
    labels = cbrm.row_labels(found)
    table = pd.DataFrame(
        np.array(
            [[candidate.p_values.get(label) for candidate in found] for label in labels], dtype=np.float64
        ).reshape(len(labels), len(found)),
        index=pd.Index(labels, name="test"),
        columns=pd.MultiIndex.from_tuples(headings, names=["family", "people", "effects"]),
    )
    columns = dict(zip(headings, found, strict=True))
    table.attrs = {
        "tail_max": {heading: c.tail_max for heading, c in columns.items() if c.tail_max is not None},
        "selected": dict(zip(headings, cbrm.selected(found), strict=True)),
        "remark": {heading: c.remark for heading, c in columns.items() if c.remark},
    }
    return table


def _specification(formula: str, design: Design | None, given: Mapping[str, Any]) -> Specification:
    design = require_design(design)
    return Specification(
        formula=formula, design=design, **{**given, "genotypes": names_in(given["genotypes"], "genotypes")}
    )
