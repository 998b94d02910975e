"""A stored model applied to people."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats, one_thread, row_blocks
from ccreport.data import Table
from ccreport.data.counts import Counts, how_to_declare, is_all_ones
from ccreport.data.doubts import refuse_doubts
from ccreport.data.repeats import refuse_stacked_copies
from ccreport.design import Cohort, Design
from ccreport.errors import InputError, quoted, require_flags, require_name
from ccreport.formatting import counted
from ccreport.inference.intervals import critical_value
from ccreport.logistic import expit
from ccreport.models.by_age.risks import RiskByAge
from ccreport.models.by_age.time_scale import require_years_from_entry
from ccreport.models.cohort_sampling import refuse_shared_sampling
from ccreport.models.families import Predictor, Recalibrated
from ccreport.models.model_file import ModelFile
from ccreport.models.plausibility import refuse_certain_risks
from ccreport.models.signature import Signature, signature
from ccreport.notes import Code, Note
from ccreport.outcomes import CaseCounts, CaseValue, Outcome, Supplied, Surv, outcome_named, outcome_of
from ccreport.study import Study, enrol

NO_ADDITIVE_RISK = Code.NEGATIVE_RISK.of()


@dataclass(frozen=True)
class Scored:
    """A study's people under one model."""

    study: Study
    frame: pd.DataFrame
    predictor: Predictor
    log_odds: Floats
    notes: list[str]

    @property
    def before_recalibration(self) -> Predictor:
        if isinstance(self.predictor, RiskByAge):
            return self.predictor.scores.fixed
        return self.predictor.base if isinstance(self.predictor, Recalibrated) else self.predictor

    def signature(self, model: ModelFile) -> Signature:
        return signature(self.before_recalibration, model.coefficients, self.study)

    def is_own_data(self, model: ModelFile) -> bool:
        """These are the people that the model was fitted to."""
        return model.own_signature is not None and model.own_signature.matches(self.signature(model))


def own_outcome(model: ModelFile) -> Outcome | None:
    """The outcome of the model's formula, if it names one, coded as it was for the fit."""
    encoding = model.equation.encoding
    if encoding is None or not encoding.parsed.response:
        return None
    development = model.development
    own = outcome_of(encoding.parsed, development.case_value if development else None)
    if isinstance(own, Surv):
        codes = development.censored_value if development else None
        return replace(own, horizon=model.horizon, censored_value=codes)
    return own


def response_for(
    model: ModelFile,
    table: Table,
    outcome: str | None,
    case_value: CaseValue,
    counts: Counts,
    **follow_up: Any,
) -> Outcome:
    """The outcome that the user named, or else the model's own, coded and counted as it was for the fit."""
    require_name(outcome, "outcome")
    own = own_outcome(model)
    named = own if outcome is None else outcome_named(outcome, table.columns)
    if named is None:
        raise InputError("Name the outcome's column: outcome='case', or --outcome case.")
    if (
        case_value is None
        and own is not None
        and (
            named.columns == own.columns or (isinstance(named, Surv) and named.columns[-1] == own.columns[-1])
        )
    ):
        case_value = own.case_value
    if isinstance(named, Surv):
        codes = own.censored_value if isinstance(own, Surv) and own.columns[-1] == named.columns[-1] else None
        named = replace(named, horizon=model.horizon, censored_value=codes)
    named = replace(named, case_value=case_value, counts=counts).with_follow_up(**follow_up)
    return counted_as_fitted(model, table, named)


def require_own_horizon(model: ModelFile, response: Outcome) -> None:
    if isinstance(response, Surv) and model.horizon not in (None, response.horizon):
        raise InputError(
            f"The model {model.equation.name!r} gives the risk by time {model.horizon:g}, and says nothing of"
            f" a horizon of {response.horizon:g}. Use its own, with the times in the same units."
        )


def counted_as_fitted(model: ModelFile, table: Table, response: Outcome) -> Outcome:
    """The model's own data are counted as they were. In others, a column of that name may be anything."""
    name = None if model.development is None else model.development.counts
    if name is None or name not in table.columns or response.counts is not None:
        return response
    if isinstance(response, CaseCounts):
        return response
    if own := own_outcome(model):
        with suppress(InputError):
            supplied = people_for(model, table, replace(own, counts=name))
            if score_study(model, supplied, Cohort()).is_own_data(model):
                return replace(response, counts=name)
    if is_all_ones(table, name):
        return response
    raise InputError(
        f"The model was fitted with counts in {name!r}, and these other data have a column of that name. "
        f"{how_to_declare(name)} In R, the argument is newdata_counts."
    )


def people_for(model: ModelFile, table: Table, response: Outcome) -> Supplied:
    """Everyone in the table. Cohorts that the model left out are not part of its population."""
    require_own_horizon(model, response)
    if model.development is not None and model.development.pooling is not None:
        refuse_stacked_copies(table, model.development.pooling.column)
    codes = {name: model.equation.codes[name] for name in response.columns if name in model.equation.codes}
    supplied = response.read(table.for_model(codes))
    return replace(supplied, outside=_left_out(model, supplied))


def _left_out(model: ModelFile, supplied: Supplied) -> dict[Note, Bools]:
    cohorts = model.equation.cohorts
    if cohorts is None or not cohorts.left_out:
        return {}
    return cohorts.without_risk(supplied.people(model.equation.read(supplied.table, [cohorts.column]).frame))


def score_study(
    model: ModelFile,
    supplied: Supplied,
    design: Design,
    *,
    extrapolate: bool = False,
    among: Bools | None = None,
) -> Scored:
    """Enrol everyone, or everyone `among` some, to whom the model gives a risk."""
    require_own_horizon(model, supplied.response)
    inputs = model.equation.read(supplied.table)
    if inputs.doubts:
        refuse_doubts(inputs.doubts, supplied.people(inputs.frame))
    reasons = _left_out(model, supplied)
    if among is not None:
        reasons[Code.NO_COMPARATOR_RISK.of()] = ~among
    while True:
        study = enrol(
            supplied, design, inputs.frame, model.equation.required, reasons, model.equation.term_of
        )
        frame = study.kept(inputs.frame)
        refuse_shared_sampling(model.equation.cohorts, frame, study)
        predictor = model.predictor(frame, study.rows, extrapolate=extrapolate, finite=supplied.table.extents)
        if isinstance(predictor, RiskByAge):
            require_years_from_entry(predictor.starts, study.observed)
        log_odds = predictor.log_odds(np.array(model.coefficients))
        if not np.isnan(log_odds).any():
            return Scored(study, frame, predictor, log_odds, inputs.notes)
        refuse_overflow(model)
        reasons[NO_ADDITIVE_RISK] = np.zeros(len(study.keep), dtype=bool)
        reasons[NO_ADDITIVE_RISK][study.keep] = np.isnan(log_odds)


def refuse_overflow(model: ModelFile) -> None:
    """Only the additive family has people to whom it gives no risk."""
    if model.equation.family != "additive":
        raise InputError(
            "The model's log-odds overflow for some people. Check its coefficients and the data's units."
        )


def risks_with_limits(model: ModelFile, predictor: Predictor) -> tuple[Floats, Floats, Floats]:
    """Each risk and its 95% limits, by the delta method on the log-odds; NaN limits without a covariance."""
    coefficients = np.array(model.coefficients)
    log_odds = predictor.log_odds(coefficients)
    half_width = np.full(len(log_odds), np.nan)
    if (root := model.root) is not None:
        for rows in row_blocks(len(log_odds), len(root)):
            errors = predictor.jacobian(coefficients, rows) @ root
            half_width[rows] = critical_value(model.df) * np.sqrt(np.einsum("ij,ij->i", errors, errors))
    return expit(log_odds), expit(log_odds - half_width), expit(log_odds + half_width)


def outside_fitted_range(model: ModelFile, frame: pd.DataFrame) -> dict[str, Bools]:
    """By variable, the rows with a value beyond any that the model was fitted to."""
    found = {}
    for name, (low, high) in (
        {} if model.equation.encoding is None else model.equation.encoding.ranges
    ).items():
        if name in frame and frame[name].dtype.kind in "fiu":
            values = frame[name].to_numpy()
            if (outside := (values < low) | (values > high)).any():
                found[name] = outside
    return found


def outside_range_note(outside: Mapping[str, Bools]) -> str:
    people = int(np.any(list(outside.values()), axis=0).sum())
    return (
        f"The model is extrapolated for {counted(people, 'person', 'people')}, beyond the range of"
        f" {quoted(outside)} that it was fitted to."
    )


@one_thread()
def predict(
    model: ModelFile, table: Table, *, extrapolate: bool, offset: bool, **span: float
) -> pd.DataFrame:
    """`span` is for the baseline."""
    equation = model.equation
    model.baseline.require_risk()
    require_flags(extrapolate=extrapolate, offset=offset)
    if not offset and (equation.encoding is None or not equation.encoding.parsed.offsets):
        raise InputError("The model has no offset to leave out.")
    inputs = equation.read(table)
    frame, size = inputs.frame, len(inputs.frame)
    remarks = equation.without_risk(frame, table.extents)
    usable = ~np.any([np.zeros(size, dtype=bool), *remarks.values()], axis=0)
    rows = np.flatnonzero(usable)
    complete = frame if len(rows) == size else frame.take(rows).reset_index(drop=True)
    values = np.full((3, size), np.nan)
    values[:, rows] = risks_with_limits(
        model,
        model.predictor(complete, rows, extrapolate=extrapolate, offset=offset, finite=table.extents, **span),
    )
    if model.own_signature is None and equation.encoding is not None and not extrapolate:
        refuse_certain_risks(values[0, rows])
    if (no_risk := usable & np.isnan(values[0])).any():
        refuse_overflow(model)
        remarks[NO_ADDITIVE_RISK] = no_risk
    outside = outside_fitted_range(model, frame)
    remarks |= {Code.OUTSIDE_RANGE.of(name): flagged for name, flagged in outside.items()}
    remarks |= {note: usable & lacking for note, lacking in equation.stood_in_for(frame).items()}
    risks = pd.DataFrame(dict(zip(("risk", "lower", "upper"), values, strict=True)), copy=False)
    risks["outside_range"] = np.any([np.zeros(size, dtype=bool), *outside.values()], axis=0)
    risks["note"] = _joined(remarks, size)
    risks.attrs["notes"] = [*inputs.notes, *table.notes]
    return risks


def _joined(remarks: dict[Note, Bools], size: int) -> "pd.api.extensions.ExtensionArray":
    """Each row's remarks as one text, built once for each combination that occurs."""
    codes, texts = np.zeros(size, dtype=np.intp), [""]
    for remark, rows in remarks.items():
        before, position = np.unique(codes[rows], return_inverse=True)
        codes[rows] = len(texts) + position
        texts += [f"{texts[code]}; {remark}".removeprefix("; ") for code in before]
    return pd.array(texts, dtype="str").take(codes)
