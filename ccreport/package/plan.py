"""The layout of a plan. Users keep their plans, so keys may be added here but never changed."""

from pathlib import PurePath
from typing import Any, Literal

from msgspec import Struct, defstruct
from msgspec.structs import asdict, fields

from ccreport import request
from ccreport.api.designs import DESIGNS, FIELDS, design_of
from ccreport.design import Design
from ccreport.errors import InputError, quoted

PLAN_FORMAT = 2

Bounded = Literal["estimate", "lower", "upper", "interval", "p_value", "p_adjusted"]
RATE_FILES = ("incidence", "mortality", "population")
_DESIGN = {key: request.DESIGN[key] for keys in FIELDS.values() for key in keys}


class Part(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """A table of a plan. A key that is left out is None, so that the library's own default applies."""

    def given(self, *keys: str) -> dict[str, Any]:
        """Those of these keys, or of all, that the plan sets."""
        values = asdict(self)
        return {key: values[key] for key in keys or values if values[key] is not None}


def _keys(*entries: request.Group | tuple[Any, ...]) -> Any:
    """A table with a key for each option of these groups, and for each (name, type[, default])."""
    keys: list[Any] = []
    for entry in entries:
        if isinstance(entry, tuple):
            keys.append(entry)
        else:
            keys += [(name, _type_of(option) | None, None) for name, option in entry.items()]
    return defstruct("Keys", keys, bases=(Part,), frozen=True, kw_only=True)


def _type_of(option: request.Option) -> Any:
    return option.type | _keys(option.parts) if option.parts else option.type


_DataKeys = _keys(
    ("file", str),
    request.READING,
    request.OUTCOME,
    request.CODING,
    request.IMPUTATIONS,
    request.ALL_ROWS,
    ("design", Literal[*DESIGNS]),
    _DESIGN,
)
_ModelKeys = _keys(
    *((source, str | None, None) for source in ("formula", "file", "risk", "score")),
    ("risk_scale", Literal["population", "sample"] | None, None),
    request.FITTING,
    request.MATCHING,
)
_AnalysisKeys = _keys(request.ANALYSIS)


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


class DataSet(_DataKeys):  # type: ignore[misc, valid-type]
    """A file of people, how to read it, and how they were sampled."""

    @property
    def coding(self) -> dict[str, Any]:
        if self.counts is True:
            raise InputError("'counts' is the name of a column, or false if each row is one person.")
        return request.among(asdict(self), request.OUTCOME, request.CODING)

    def declared_design(self) -> Design:
        return design_of(self.design, self.given(*_DESIGN))


class SourceFile(_keys(("file", str), request.READING)):  # type: ignore[misc]
    """A table of rates, and how to read it."""


class ReferencePopulation(
    _keys(("file", str), request.READING, ("weights", str | None, None), request.COUNTS, request.ALL_ROWS)  # type: ignore[misc]
):
    """People who represent the population whose rates are given."""


class Rates(Part, frozen=True, kw_only=True):
    """The model's calibration to the tables in [incidence] and [mortality]."""

    per: float
    age: str
    years: float
    rates_by: str | None = None


class Model(_ModelKeys):  # type: ignore[misc, valid-type]
    """A formula to fit to the development data, a model file, or a column of risks or of scores."""

    def __post_init__(self) -> None:
        sources = list(self.given("formula", "file", "risk", "score"))
        if len(sources) != 1:
            raise ValueError(f"Give {'only ' if sources else ''}one of 'formula', 'file', 'risk' and 'score'")
        if self.formula is None and (fitting := self.given(*request.FITTING)):
            raise ValueError(f"{quoted(fitting)} cannot go with {sources[0]!r}, which fits nothing")
        if self.file is None and self.min_matched is not None:
            raise ValueError("'min_matched' goes only with a 'file' that holds a polygenic score")
        if self.risk is None and self.risk_scale is not None:
            raise ValueError("'risk_scale' goes only with 'risk': a model knows its own scale")


class ComparedModel(Model, kw_only=True):  # type: ignore[call-arg]
    name: str


class AnalysisTable(_AnalysisKeys, kw_only=True):  # type: ignore[misc, valid-type, call-arg]
    """The arguments of `ccreport.validate` that describe neither the model nor the data."""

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
    rates: Rates | None = None
    incidence: SourceFile | None = None
    mortality: SourceFile | None = None
    population: ReferencePopulation | None = None
    compare: list[ComparedModel] = []
    analysis: AnalysisTable = AnalysisTable()
    criteria: list[Criterion] = []

    @property
    def data_sets(self) -> dict[str, DataSet]:
        return self.given("development", "validation")

    @property
    def files(self) -> dict[str, Any]:
        """Every table that names a file of data. A package holds their hashes, and none of them."""
        return self.data_sets | self.given(*RATE_FILES)

    @property
    def data_files(self) -> dict[tuple[str, str], str]:
        """By table and key, each path to data."""
        return {
            (role, key): path
            for role, declared in self.files.items()
            for key, path in declared.given("file", "join").items()
        }

    def __post_init__(self) -> None:
        if any(
            each.join and PurePath(each.join).name == PurePath(each.file).name for each in self.files.values()
        ):
            raise ValueError("A package knows its data by name, so 'file' and 'join' must differ. Rename one")
        if self.given("rates", *RATE_FILES) and (self.rates is None or self.incidence is None):
            raise ValueError("Risk by age needs both [rates] and [incidence]. Add the one that is missing")
        fits = any(model.formula is not None for model in (self.model, *self.compare))
        if fits and self.development is None:
            raise ValueError("A formula is fitted to the data in [development]. Add that table")
        if self.model.formula is None and self.validation is None:
            raise ValueError("A model file or a column of risks needs data in [validation]. Add that table")
        if self.development is not None and not fits:
            raise ValueError("No formula is fitted, so [development] would not be used. Leave it out")
        if self.development is not None and self.development.outcome is not None:
            raise ValueError("The formula names the outcome of [development]. Leave 'outcome' out there")
        if self.model.score is None and any(other.score is not None for other in self.compare):
            raise ValueError("A 'score' can be compared only with a score. Make it the [model]")
        if len({other.name for other in self.compare}) < len(self.compare):
            raise ValueError("Two [[compare]] tables have the same name. Give each its own")


TABLES: dict[str, type[Part]] = {
    "": Plan,
    "report": Report,
    "development": DataSet,
    "validation": DataSet,
    "model": Model,
    "rates": Rates,
    "incidence": SourceFile,
    "mortality": SourceFile,
    "population": ReferencePopulation,
    "compare": ComparedModel,
    "analysis": AnalysisTable,
    **{f"analysis.{name}": _keys(each.parts) for name, each in request.ANALYSIS.items() if each.parts},
    "criteria": Criterion,
}
KEYS = {name: [field.name for field in fields(table)] for name, table in TABLES.items()}
