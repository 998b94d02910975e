"""fit, validate and cbrm_table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from msgspec.structs import asdict

from ccreport import r
from ccreport.api.result import Result
from ccreport.data import Data, Table
from ccreport.data.counts import Counts
from ccreport.design import CaseControl, Design, require_design
from ccreport.errors import InputError, require_flags
from ccreport.models.contrasts import Profile
from ccreport.models.families import Family
from ccreport.models.fitting import Specification
from ccreport.models.scoring import counted_as_fitted, response_for
from ccreport.outcomes import CaseValue, Outcome
from ccreport.r.embedded import is_r_object, refuse_converted
from ccreport.r.objects import live
from ccreport.r.objects.fits import link_of
from ccreport.r.objects.live import read
from ccreport.r.wording import reworded
from ccreport.risk_model import RiskModel
from ccreport.stats.fit.directions import Grid
from ccreport.stats.fit.p_values import PValues
from ccreport.validation import Options, cbrm, findings_of, prepare
from ccreport.validation.options import names_in

Subject = RiskModel | str
MOST_COMPARATORS = 10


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
) -> RiskModel:
    """Fit a model to a sample, and put it on the population's scale.

    Parameters
    ----------
    formula
        As in R: "case ~ age + smoker", or "cbind(cases, controls) ~ ..." for counts. It can run no code.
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
    """
    specification = Specification(
        formula=formula,
        design=require_design(design),
        family=family,
        genotypes=names_in(genotypes, "genotypes"),
        complete_cases=complete_cases,
        cohorts=cohorts,
        heterogeneous=heterogeneous,
        firth=firth,
        case_value=case_value,
        counts=counts,
    )
    return RiskModel.fitted(specification, read(data))


def validate(
    model: Subject,
    data: Data | None = None,
    *,
    design: Design | None = None,
    outcome: str | None = None,
    case_value: CaseValue = None,
    counts: Counts = None,
    risk_scale: Literal["population", "sample"] = "population",
    by: str | Sequence[str] = (),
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
    risk_scale
        "sample" if a column's risks are those of a sample drawn like this one, and not yet corrected.
    by
        Columns whose levels are subgroups.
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
    options = Options(
        by=by,
        thresholds=thresholds,  # type: ignore[arg-type]
        risk_multiples=risk_multiples,  # type: ignore[arg-type]
        contrasts=contrasts,
        risk_curves=risk_curves,
        prevalences=prevalences,  # type: ignore[arg-type]
        cbrm_table=cbrm_table,
        statistics=statistics,
        primary_test=primary_test,
        grid=grid,
        p_values=p_values,
        draws=draws,
        bootstrap=bootstrap,
        seed=seed,
        extrapolate=extrapolate,
    )
    if is_r_object(model):
        if data is not None:
            raise InputError(
                "An R fit does not know how its own sample was drawn. For new data, say that first: "
                "validate(RiskModel(fit, design=its_design), data, design=design)."
            )
        model = RiskModel(
            *live.model_of(model, require_design(design), counts or None, case_value, tuple(options.by))
        )
        design = counts = case_value = None
    subject, new_data = _as_model(model), None
    if data is not None:
        design = require_design(design)
        new_data = *_with_response(subject, read(data), outcome, case_value, counts), design
    elif any(given is not None for given in (design, outcome, case_value, counts)):
        raise InputError(
            "The design, outcome, case value and counts describe `data`. Give that too, or leave them out."
        )
    if risk_scale != "population":
        subject = from_sample_scale(model, risk_scale, new_data)
    if options.contrasts or options.risk_curves:
        subject = subject.portable("A contrast or a risk curve")
    analysis = prepare(subject, new_data, options, _comparators(compare))
    findings = asdict(reworded(findings_of(analysis), analysis))
    if r_check:
        findings["cross_check"] = r.cross_check(analysis, Result(**findings))
    return Result(**findings)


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
) -> pd.DataFrame:
    """CBRM-style p-values: tests as rows, and family x people x effects as columns.

    The people are the complete cases or everyone, and the effects homogeneous or heterogeneous across
    `cohorts`. `bootstrap` refits add the parametric-bootstrap rows. The frame's `attrs` hold, by column,
    the `tail_max` statistic, whether that family is `selected`, and a `remark` on any fit that failed or
    met its boundary. The other arguments are those of `fit` and `validate`.
    """
    specification = Specification(
        formula=formula,
        design=require_design(design),
        genotypes=names_in(genotypes, "genotypes"),
        cohorts=cohorts,
        case_value=case_value,
        counts=counts,
    )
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
    table.attrs = {
        "tail_max": {
            heading: v.tests["tail_max"].statistic
            for heading, v in zip(headings, found, strict=True)
            if "tail_max" in v.tests
        },
        "selected": dict(zip(headings, cbrm.selected(found), strict=True)),
        "remark": {heading: v.remark for heading, v in zip(headings, found, strict=True) if v.remark},
    }
    return table


def _with_response(
    model: RiskModel, table: Table, outcome: str | None, case_value: CaseValue, counts: Counts
) -> tuple[Table, Outcome]:
    """R evaluates the left side of its own formula, which may be any expression."""
    link, development = link_of(model.stored), model.stored.development
    if link is None or outcome is not None or development is None:
        return table, response_for(model.stored, table, outcome, case_value, counts)
    sample = link.ask_r(table, True)
    response = sample.response(development.case_value if case_value is None else case_value)
    table = sample.with_outcome(table)
    return table, counted_as_fitted(model.stored, table, replace(response, counts=counts))


def _as_model(subject: object) -> RiskModel:
    if isinstance(subject, RiskModel):
        return subject
    refuse_converted(subject)
    if is_r_object(subject):
        raise InputError(
            "To compare with an R fit, say how its sample was drawn: RiskModel(fit, design=...)."
        )
    if isinstance(subject, str):
        if "~" in subject:
            raise InputError(
                "To validate a formula, fit it first: validate(fit(formula, data, design=design))."
            )
        return RiskModel.from_risks(subject)
    if hasattr(subject, "params"):
        advice = "RiskModel.from_statsmodels makes one from this."
    elif isinstance(subject, Path):
        advice = "load_model makes one from this."
    else:
        advice = "Put predicted risks in a column of the data."
    raise InputError(
        f"Give a RiskModel, or the name of a column of risks, not {type(subject).__name__}. {advice}"
    )


def from_sample_scale(
    column: object, risk_scale: str, new_data: tuple[Table, Outcome, Design] | None
) -> RiskModel:
    if risk_scale != "sample":
        raise InputError(f"risk_scale must be 'population' or 'sample', not {risk_scale!r}.")
    if not isinstance(column, str) or new_data is None:
        raise InputError(
            "The sample scale is for a column of risks. A model knows its own scale, and is never corrected"
            " twice."
        )
    table, response, design = new_data
    if not isinstance(design, CaseControl):
        raise InputError("Only a case-control sample has a scale of its own. Leave the risk scale out.")
    share = float(np.nanmean(response.read(table).outcome)) if design.kind == "prevalence" else None
    # The prevalence's interval still reaches the result, through the sample's weights.
    return RiskModel.from_risks(column, design=replace(design, prevalence_interval=None), case_share=share)


def _comparators(
    compare: Subject | Sequence[Subject] | Mapping[str, Subject],
) -> dict[str, RiskModel]:
    if isinstance(compare, Mapping):
        named = {str(name): _as_model(other) for name, other in compare.items()}
    else:
        others = [_as_model(other) for other in (compare if isinstance(compare, list | tuple) else [compare])]
        named = {
            other.paths[0].name if other.paths else other.stored.equation.name: other for other in others
        }
        if len(named) < len(others):
            raise InputError(
                "Two of the models to compare have the same name. Give a mapping from names to models."
            )
    if len(named) > MOST_COMPARATORS:
        raise InputError(f"There are {len(named)} models to compare, and the limit is {MOST_COMPARATORS}.")
    return named
