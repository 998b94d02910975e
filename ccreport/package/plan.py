"""The layout of a plan. Users keep their plans, so keys may be added here but never changed."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict, fields

from ccreport.data.counts import Counts
from ccreport.design import CaseControl, Cohort, Design, Weighted
from ccreport.errors import InputError, quoted

PLAN_FORMAT = 2

Value = str | bool | int | float
Names = str | list[str]
Numbers = float | list[float]
PerStratum = float | dict[str, float]
Code = str | int | float
Codes = Code | list[Code] | dict[str, Code | list[Code]]
Bounded = Literal["estimate", "lower", "upper", "interval", "p_value", "p_adjusted"]

_DESIGN_KEYS = {
    "cohort": (),
    "case_control": (
        *("case_fraction", "control_fraction", "prevalence", "prevalence_interval"),
        *("strata", "shares", "matched_sets"),
    ),
    "weighted": ("weights", "inclusion_probabilities", "strata"),
}


class Part(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """A table of a plan. A key that is left out is None, so that the library's own default applies."""

    def given(self, *keys: str) -> dict[str, Any]:
        """Those of these keys, or of all, that the plan sets."""
        values = asdict(self)
        return {key: values[key] for key in keys or values if values[key] is not None}


class Report(Part, frozen=True, kw_only=True):
    title: str | None = None
    paper: Literal["letter", "a4"] | None = None
    logo: str | None = None
    templates: str | None = None
    author: str | None = None
    intended_use: str | None = None
    population: str | None = None
    outcome: str | None = None
    limits: str | None = None


class DataSet(Part, frozen=True, kw_only=True):
    """A file of people, how to read it, and how they were sampled."""

    file: str
    sheet: str | int | None = None
    missing: Codes | None = None
    not_missing: Codes | None = None
    encoding: str | None = None
    decimal: str | None = None
    separator: str | None = None
    skip: int | None = None
    outcome: str | None = None
    case_value: Value | None = None
    counts: str | bool | None = None
    all_rows: bool | None = None
    design: Literal["cohort", "case_control", "weighted"]
    case_fraction: PerStratum | None = None
    control_fraction: PerStratum | None = None
    prevalence: PerStratum | None = None
    prevalence_interval: tuple[float, float] | dict[str, tuple[float, float]] | None = None
    strata: Names | None = None
    shares: dict[str, float] | None = None
    matched_sets: str | bool | None = None
    weights: str | None = None
    inclusion_probabilities: str | None = None

    @property
    def declared_counts(self) -> Counts:
        if self.counts is True:
            raise InputError("'counts' is the name of a column, or false if each row is one person.")
        return self.counts

    def declared_design(self) -> Design:
        given = self.given(*(key for keys in _DESIGN_KEYS.values() for key in keys))
        if idle := [key for key in given if key not in _DESIGN_KEYS[self.design]]:
            raise InputError(
                f'{quoted(idle)} cannot go with design = "{self.design}". Change the design, or leave '
                f"{'it' if len(idle) == 1 else 'them'} out."
            )
        if self.design != "case_control":
            return Cohort() if self.design == "cohort" else Weighted(**given)
        if isinstance(self.strata, list):
            if len(self.strata) != 1:
                raise InputError("A case-control design takes one column of strata. Combine them into one.")
            given["strata"] = self.strata[0]
        return CaseControl(**given)


class Model(Part, frozen=True, kw_only=True):
    """A formula to fit to the development data, a model file, or a column of risks."""

    formula: str | None = None
    file: str | None = None
    risk: str | None = None
    risk_scale: Literal["population", "sample"] | None = None
    family: Literal["multiplicative", "additive", "probit"] | None = None
    genotypes: Names | None = None
    complete_cases: bool | None = None
    cohorts: str | None = None
    heterogeneous: bool | None = None
    firth: bool | None = None

    @property
    def fitting(self) -> dict[str, Any]:
        return self.given("family", "genotypes", "complete_cases", "cohorts", "heterogeneous", "firth")

    def __post_init__(self) -> None:
        sources = list(self.given("formula", "file", "risk"))
        if len(sources) != 1:
            raise ValueError(f"Give {'only ' if sources else ''}one of 'formula', 'file' and 'risk'")
        if self.formula is None and self.fitting:
            raise ValueError(f"{quoted(self.fitting)} cannot go with {sources[0]!r}, which fits nothing")
        if self.risk is None and self.risk_scale is not None:
            raise ValueError("'risk_scale' goes only with 'risk': a model knows its own scale")


class Comparator(Model, frozen=True, kw_only=True):
    name: str


class Tails(Part, frozen=True, kw_only=True):
    lower_shares: Numbers | None = None
    upper_shares: Numbers | None = None
    lower_risks: Numbers | None = None
    upper_risks: Numbers | None = None


class Settings(Part, frozen=True, kw_only=True):
    """The arguments of `ccreport.validate` that describe neither the model nor the data."""

    by: Names | None = None
    thresholds: Numbers | None = None
    risk_multiples: Numbers | None = None
    contrasts: list[tuple[dict[str, Value], dict[str, Value]]] | None = None
    risk_curves: Names | None = None
    prevalences: Numbers | None = None
    cbrm_table: bool | None = None
    statistics: Names | None = None
    primary_test: str | None = None
    grid: int | Tails | None = None
    p_values: Literal["simulated", "bootstrap", "asymptotic"] | None = None
    draws: int | None = None
    bootstrap: int | None = None
    seed: int | None = None
    extrapolate: bool | None = None
    r_check: bool | None = None


class Criterion(Part, frozen=True, kw_only=True):
    """Bounds, both included, on one number of the result."""

    statistic: str
    of: Bounded = "estimate"
    at_least: float | None = None
    at_most: float | None = None
    group: str | None = None
    """`column=level`, or `column` for each of its levels."""
    threshold: float | None = None
    model: str | None = None


class Plan(Part, frozen=True, kw_only=True):
    format: int
    report: Report = Report()
    development: DataSet | None = None
    validation: DataSet | None = None
    model: Model
    compare: list[Comparator] = []
    analysis: Settings = Settings()
    criteria: list[Criterion] = []

    @property
    def data_sets(self) -> dict[str, DataSet]:
        return self.given("development", "validation")

    def __post_init__(self) -> None:
        fits = any(model.formula is not None for model in (self.model, *self.compare))
        if fits and self.development is None:
            raise ValueError("A formula is fitted to the data in [development]. Add that table")
        if self.model.formula is None and self.validation is None:
            raise ValueError("A model file or a column of risks needs data in [validation]. Add that table")
        if self.development is not None and not fits:
            raise ValueError("No formula is fitted, so [development] would not be used. Leave it out")
        if self.development is not None and self.development.outcome is not None:
            raise ValueError("The formula names the outcome of [development]. Leave 'outcome' out there")
        if len({other.name for other in self.compare}) < len(self.compare):
            raise ValueError("Two [[compare]] tables have the same name. Give each its own")


TABLES: dict[str, type[Part]] = {
    "": Plan,
    "report": Report,
    "development": DataSet,
    "validation": DataSet,
    "model": Model,
    "compare": Comparator,
    "analysis": Settings,
    "analysis.grid": Tails,
    "criteria": Criterion,
}
KEYS = {name: [field.name for field in fields(table)] for name, table in TABLES.items()}
