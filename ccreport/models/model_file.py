"""The model file: everything that a prediction needs, and no individual's row."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from msgspec import Struct

from ccreport.arrays import Floats, Ints
from ccreport.errors import InputError
from ccreport.files import read_stored
from ccreport.models.baselines import (
    Baseline,
    BaselineSurvival,
    Intercept,
    NoBaseline,
    RatesByAge,
    RecalibratedSurvival,
    RecalibrationLine,
)
from ccreport.models.by_age.record import AgeRates
from ccreport.models.cox import Cox
from ccreport.models.equation import Equation
from ccreport.models.families import Predictor
from ccreport.models.signature import Signature
from ccreport.populations import PopulationSummary

MODEL_FORMAT = 2


class Part(Struct, frozen=True, forbid_unknown_fields=True):
    """A part of a model file."""


class Pooling(Part, frozen=True, kw_only=True):
    """Of a fit that was pooled over imputations. The lists are by term."""

    column: str
    """That numbered the copies."""
    imputations: int
    dfs: list[float | None]
    missing_information: list[float]


class Development(Part, frozen=True, kw_only=True):
    """The fit to the sample."""

    description: str
    case_label: str
    case_value: str | None
    """The case value, if the user had to give it."""
    counts: str | None = None
    """The column that said how many people each row stood for."""
    censored_value: list[str] | None = None
    """The statuses that meant censored, if the user had to give them."""
    firth: bool
    weighted: bool
    conditional: bool = False
    """It was to matched sets, which absorb the intercept: that estimate is only a placeholder."""
    estimates: list[float]
    std_errors: list[float] | None
    df: int | None = None
    """The standard errors' degrees of freedom, if people were drawn in clusters."""
    p_values: list[float | None] | None = None
    """Likelihood-ratio p-values, for a family whose Wald tests mislead."""
    limits: list[tuple[float | None, float | None] | None] | None = None
    """The profile likelihood's 95% limits that go with them. None on a side where the data set no bound."""
    pooling: Pooling | None = None
    signature: Signature
    population: PopulationSummary | None = None
    """Set as the model is saved: see `traits.with_population`."""


class Recalibration(Part, frozen=True, kw_only=True):
    """The last two coefficients, a and b, make the final log-odds a + b x (the equation's log-odds)."""

    signature: Signature
    slope_refitted: bool


class ModelFile(Part, frozen=True, kw_only=True):
    format: int = MODEL_FORMAT
    kind: Literal["ccreport model"] = "ccreport model"
    equation: Equation
    terms: list[str]
    coefficients: list[float]
    """On the population's scale if `absolute`."""
    covariance_root: list[list[float]] | None = None
    """L, whose L L' is the coefficients' covariance. It keeps digits that the covariance would lose."""
    df: int | None = None
    """The covariance's degrees of freedom: the fewest of any clustered or imputed sample that it rests on."""
    absolute: bool
    """Read it through `baseline`."""
    prevalence: float | None = None
    """The prevalence that the intercept was calibrated to."""
    horizon: float | None = None
    """The time within which its risks are meant, if it knows one."""
    corrections: list[str] = []
    development: Development | None = None
    recalibration: Recalibration | None = None
    cox: Cox | None = None
    by_age: AgeRates | None = None
    notes: list[str] = []

    @property
    def baseline(self) -> Baseline:
        if not self.absolute:
            return NoBaseline()
        if self.by_age is not None and self.horizon is not None:
            return RatesByAge(rates=self.by_age, coefficients=np.array(self.coefficients), years=self.horizon)
        if self.cox is not None:
            if self.recalibration is None:
                return BaselineSurvival(cox=self.cox, log_factor=self.coefficients[0])
            a, b = self.coefficients[-2:]
            return RecalibratedSurvival(line=(a, b), cox=self.cox, log_factor=self.coefficients[0])
        intercept = self.coefficients[0] if self.equation.intercepts else None
        if self.recalibration is None:
            return Intercept(intercept)
        a, b = self.coefficients[-2:]
        # A probit's intercept is not on the scale of the line, so the two cannot be combined.
        is_log_odds = intercept is not None and self.equation.family != "probit"
        return RecalibrationLine(a + b * self.coefficients[0] if is_log_odds else intercept, (a, b))

    def predictor(self, frame: pd.DataFrame, rows: Ints | None = None, **options: Any) -> Predictor:
        """`Equation.predictor`, with its arguments, on the baseline's scale."""
        return self.baseline.of_people(self.equation, frame, rows, **options)

    @property
    def own_signature(self) -> Signature | None:
        """Of the people that it was fitted to, here or in R."""
        fit = self.development or self.cox
        return fit.signature if fit else None

    @property
    def root(self) -> Floats | None:
        return None if self.covariance_root is None else np.array(self.covariance_root)

    @property
    def covariance(self) -> list[list[float]] | None:
        return None if (root := self.root) is None else (root @ root.T).tolist()


def read_model_file(path: Path) -> ModelFile:
    model = read_stored(path, ModelFile, "model file", MODEL_FORMAT)
    try:
        problem = _inconsistency(model)
    except InputError as error:
        problem = str(error)
    if problem:
        raise InputError(
            f"The model file {path.name!r} is damaged: {problem} Restore it, or fit the model again."
        )
    return model


def _inconsistency(model: ModelFile) -> str | None:
    development = model.development
    if fault := model.equation.inconsistency(model.terms, is_fitted=development is not None):
        return fault
    if model.prevalence is not None and not 0 < model.prevalence < 1:
        return "its prevalence is impossible."
    if model.horizon is not None and not 0 < model.horizon < np.inf:
        return "its horizon is impossible."
    if model.cox is not None and not _is_whole_cox(model, model.cox):
        return "it is no Cox model, or its baseline survival is impossible."
    if model.recalibration is not None and not model.absolute:
        return "it was recalibrated, yet gives no absolute risk."
    size = len(model.terms) + 2 * (model.recalibration is not None)
    if (model.by_age, model.equation.ages) != (None, None):
        if not _has_whole_rates(model):
            return "its rates by age are incomplete."
        size = max(size, len(model.coefficients))
    if len(model.coefficients) != size:
        return f"it has {len(model.coefficients)} coefficients for {size} terms."
    if development is not None:
        by_term = development.estimates, development.std_errors, development.p_values, development.limits
        if any(values is not None and len(values) != len(model.terms) for values in by_term):
            return "its fit needs one estimate, standard error and p-value for each term."
        if (pooling := development.pooling) and not (
            len(pooling.dfs) == len(pooling.missing_information) == len(model.terms)
            and all(df is None or df >= 0 for df in pooling.dfs)
        ):
            return "its pooling over imputations is incomplete."
    if any(df is not None and df < 0 for df in (model.df, development.df if development else None)):
        return "its degrees of freedom are negative."
    root = model.covariance_root
    if root is not None and {len(root), *map(len, root)} != {size}:
        return "its covariance has the wrong size."
    return None


def _has_whole_rates(model: ModelFile) -> bool:
    rates, ages = model.by_age, model.equation.ages
    if rates is None or ages is None or model.horizon is None or model.recalibration or not model.absolute:
        return False
    return 0 < len(rates.schedules) == len(set(ages.levels)) == len(ages.levels) and all(
        each.is_whole(len(model.coefficients)) and (each.slopes is None) == (model.covariance_root is None)
        for each in rates.schedules
    )


def _is_whole_cox(model: ModelFile, cox: Cox) -> bool:
    equation = model.equation
    is_linear = (
        equation.encoding is not None and equation.family == "multiplicative" and equation.intercepts == 1
    )
    has_risks = model.absolute and model.horizon is not None and cox.is_possible
    return is_linear and has_risks and not equation.genotypes and model.development is None
