"""The one way to a validation, from Python, the command, a plan or R."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import asdict

from ccreport.api.result import Result
from ccreport.data import Data, Table
from ccreport.data.counts import Counts
from ccreport.data.imputations import copies_of
from ccreport.design import Design, require_design
from ccreport.errors import InputError
from ccreport.models.marker import of_score_column
from ccreport.models.scoring import counted_as_fitted, response_for
from ccreport.outcomes import CaseValue, Outcome, Surv
from ccreport.r.embedded import is_r_object, refuse_converted
from ccreport.r.objects import cox, live
from ccreport.r.objects.live import read
from ccreport.r.objects.matrix import r_encoding
from ccreport.risk_model import RiskModel
from ccreport.validation import Analysis, Options, findings_of, prepare
from ccreport.validation.imputed.findings import pooled_findings
from ccreport.validation.imputed.preparation import prepare_imputed

Subject = RiskModel | str
NewData = tuple[Table, Outcome, Design]
MOST_COMPARATORS = 10


@dataclass(frozen=True, kw_only=True)
class Request:
    """A model, people, and what to compute. `ccreport.validate` describes each field."""

    model: Subject
    data: Data | None = None
    design: Design | None = None
    coding: Mapping[str, Any] = field(default_factory=dict)
    """The options of `OUTCOME` and `CODING` in `ccreport.request`, with None for those not given."""
    imputations: str | None = None
    risk_scale: str = "population"
    compare: Subject | Sequence[Subject] | Mapping[str, Subject] = ()
    options: Options = field(default_factory=Options)

    def analysis(self) -> Analysis:
        if self.options.of_score and (self.data is None or self.imputations is not None):
            raise InputError(
                "A score is a column of `data`, and is not pooled over `imputations`. For that, fit a model"
                " to the score and validate the model."
            )
        if self.imputations is not None:
            return self._over_imputations(self.imputations)
        model, new_data = self.resolved()
        if new_data is None and model.imputed is not None:
            return prepare_imputed(
                model, model.imputed.copies, None, self.options, _comparators(self.compare)
            )
        if self.options.contrasts or self.options.risk_curves:
            model = model.portable("A contrast or a risk curve")
        others = _comparators(self.compare)
        if self.options.of_score:
            model = self._as_score(model, new_data)
            for name, other in others.items():
                if _is_plain_column(other):
                    others[name] = self._as_score(other, new_data)
                elif self.options.thresholds:
                    raise InputError(
                        f"The thresholds are on the score's scale, and {name!r} gives risks. Compare it"
                        " with another column, or leave the thresholds out."
                    )
        return prepare(model, new_data, self.options, others)

    def _as_score(self, model: RiskModel, new_data: NewData | None) -> RiskModel:
        if new_data is None or not _is_plain_column(model):
            raise InputError("A score is a column of the data. Give its name, and not a model.")
        return RiskModel(of_score_column(model.stored.equation.name, self.options.adjust, *new_data[:2]))

    def _over_imputations(self, column: str) -> Analysis:
        if self.data is None:
            raise InputError("`imputations` describes `data`. Give that too, or leave it out.")
        # R builds a matrix for a whole table, and knows nothing of its copies.
        purpose, copies = "Pooling over imputations", copies_of(read(self.data), column)
        given = self.model.portable(purpose) if isinstance(self.model, RiskModel) else self.model
        others = {
            name: other if other.imputed else other.portable(purpose)
            for name, other in _comparators(self.compare).items()
        }
        resolved = [replace(self, model=given, data=table).resolved() for table in copies.tables.values()]
        people = [new_data for _, new_data in resolved if new_data]
        return prepare_imputed(resolved[0][0], copies, people, self.options, others)

    def resolved(self) -> tuple[RiskModel, NewData | None]:
        """The model on the population's scale, and the people unless they are its own."""
        new_data, design, coding = None, self.design, dict(self.coding)
        if is_r_object(self.model):  # The design and the coding then describe the fit's own people.
            model, design = (
                self._r_fit(coding.pop("counts"), coding.pop("case_value"), coding.pop("horizon")),
                None,
            )
        else:
            model = _as_model(self.model)
        if self.data is not None:
            design = require_design(design)
            new_data = *_with_response(model, read(self.data), **coding), design
        elif own := cox.own_data(model.stored):
            table, response, own_design = own
            follow_up = {name: coding.pop(name, None) for name in ("horizon", "censoring", "censoring_by")}
            new_data = table, response.with_follow_up(**follow_up), own_design
        if self.data is None and any(given is not None for given in (design, *coding.values())):
            raise InputError(
                "The design, outcome, case value, counts and follow-up describe `data`. Give that too, or "
                "leave them out."
            )
        if self.risk_scale not in ("population", "score"):
            model = _from_sample_scale(self.model, self.risk_scale, new_data)
        return model, new_data

    def _r_fit(self, counts: Counts, case_value: CaseValue, horizon: float | None) -> RiskModel:
        if self.data is not None:
            raise InputError(
                "An R fit does not know how its own sample was drawn. For new data, say that first: "
                "validate(RiskModel(fit, design=its_design), data, design=design)."
            )
        design, needed = (
            require_design(self.design),
            (*self.options.groupings, *filter(None, [self.coding["censoring_by"]])),
        )
        return RiskModel(
            *live.model_of(self.model, design, counts or None, case_value, needed, horizon=horizon)
        )


def result_of(analysis: Analysis) -> Result:
    imputed = analysis.imputed
    return Result(
        **asdict(pooled_findings(imputed, analysis.comparators) if imputed else findings_of(analysis))
    )


def _with_response(
    model: RiskModel,
    table: Table,
    outcome: str | None,
    case_value: CaseValue,
    counts: Counts,
    **follow_up: Any,
) -> tuple[Table, Outcome]:
    """R evaluates the left side of its own formula, which may be any expression."""
    encoding, development = r_encoding(model.stored), model.stored.development
    if encoding is None or outcome is not None:
        return table, response_for(model.stored, table, outcome, case_value, counts, **follow_up)
    sample = encoding.matrix.ask_r(table, True)
    response = sample.response(development.case_value if development and case_value is None else case_value)
    if isinstance(response, Surv):
        codes = development.censored_value if development else None
        response = replace(response, horizon=model.horizon, censored_value=codes)
    table = sample.with_outcome(table)
    return table, counted_as_fitted(
        model.stored, table, replace(response, counts=counts).with_follow_up(**follow_up)
    )


def _is_plain_column(model: RiskModel) -> bool:
    return model.stored == RiskModel.from_risks(model.stored.equation.name).stored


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


def _from_sample_scale(column: object, risk_scale: str, new_data: NewData | None) -> RiskModel:
    if risk_scale != "sample":
        raise InputError(f"risk_scale must be 'population', 'sample' or 'score', not {risk_scale!r}.")
    if not isinstance(column, str) or new_data is None:
        raise InputError(
            "The sample scale is for a column of risks. A model knows its own scale, and is never corrected"
            " twice."
        )
    table, response, design = new_data
    if isinstance(response, Surv):
        raise InputError(
            "No single correction turns a sample's risks by a horizon into the population's. Recalibrate the"
            " column instead, or fit the model under its design."
        )
    if not design.shifts_intercept:
        raise InputError("Only a case-control sample has a scale of its own. Leave the risk scale out.")
    share = float(np.nanmean(response.read(table).outcome)) if design.declares_prevalence else None
    # The prevalence's interval still reaches the result, through the sample's weights.
    return RiskModel.from_risks(column, design=design.taken_as_exact(), case_share=share)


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
