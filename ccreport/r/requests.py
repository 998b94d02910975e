"""Answers the R package. A request is a folder that holds JSON, and the columns as raw doubles."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from msgspec.structs import replace

from ccreport.api import verbs
from ccreport.api.designs import design_of
from ccreport.api.result import Result
from ccreport.api.scores import score_files
from ccreport.data import Table
from ccreport.data.text import tidy
from ccreport.design import Design
from ccreport.errors import InputError
from ccreport.files import json_bytes
from ccreport.formatting import printable
from ccreport.models.fitting import Origin
from ccreport.models.model_file import read_model_file
from ccreport.models.specification import Specification
from ccreport.models.traits import with_population
from ccreport.r import answers
from ccreport.r.objects import cox, fits
from ccreport.r.objects.frames import RColumn, table_of
from ccreport.r.objects.messages import Fit, RSample
from ccreport.risk_model import RiskModel, load_model
from ccreport.simulation.planned import planned_study
from ccreport.simulation.precision import people_for_widths
from ccreport.version import VERSION

Arguments = dict[str, Any] | tuple[()]
"""R writes a list with nothing in it as an array."""
Answer = dict[str, Any]


class _Declared(msgspec.Struct, frozen=True):
    kind: str
    arguments: Arguments = ()

    def design(self) -> Design:
        return design_of(self.kind, dict(self.arguments))


class _Fitted(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A model with its own people, and perhaps new ones."""

    model: Fit
    design: _Declared
    sample: RSample
    new_sample: RSample | None = None

    @property
    def people(self) -> RSample:
        """Those to whom the model is applied."""
        return self.new_sample or self.sample

    def fitted(self) -> RiskModel:
        if "imputations" in (settings := dict(self.model.settings)):
            imputations, codes = settings.pop("imputations"), settings.pop("not_missing", ())
            specification = Specification(formula=self.model.formula, design=self.design.design(), **settings)
            return RiskModel.fitted(specification, self.sample.table().with_missing((), codes), imputations)
        # R has already sent the matrix of the one sample that this request can ask about.
        return RiskModel(
            *fits.fitted(self.model, self.sample, self.design.design(), lambda table, outcome: self.people)
        )


class _ComparedFit(_Fitted, frozen=True, tag_field="kind", tag="fit"):
    name: str


class _ComparedRisks(msgspec.Struct, frozen=True, tag_field="kind", tag="risks"):
    name: str
    risks: RColumn | str
    """The risks themselves, or the name of their column."""


class _ComparedStored(msgspec.Struct, frozen=True, tag_field="kind", tag="stored"):
    name: str
    stored: str
    sample: RSample
    """Every column of the people, since R does not know which the model reads."""

    def model_for(self, people: RSample, folder: Path) -> RiskModel:
        model = _model_in(self.stored, folder)
        lacking = set(model.stored.equation.variables) - {tidy(column.name) for column in people.columns}
        people.columns.extend(column for column in self.sample.columns if tidy(column.name) in lacking)
        return model


_Compared = _ComparedFit | _ComparedRisks | _ComparedStored


class _Hello(msgspec.Struct, frozen=True, tag_field="verb", tag="hello"):
    def serve(self, folder: Path) -> Answer:
        return {}


class _Validate(_Fitted, frozen=True, tag_field="verb", tag="validate"):
    options: Arguments
    new_design: _Declared | None = None
    new_counts: str | bool | None = None
    outcome: str | None = None
    compare: list[_Compared] = []
    call: str | None = None

    def serve(self, folder: Path) -> Answer:
        given = {**dict(self.options), "compare": _comparators(self.compare, self.people, folder)}
        model = self.fitted()
        if self.new_design is not None:
            given |= {"data": self.people.table(), "design": self.new_design.design()}
            given |= {"outcome": self.outcome, "counts": self.new_counts}
        return _recorded(verbs.validate(model, **given), self.call, data=self.sample, newdata=self.new_sample)


def _recorded(result: Result, call: str | None, **samples: RSample | None) -> Answer:
    """With R's call, and the hash of each sample in place of a file's."""
    inputs = {f"{name}, as R sent it": each.sha256() for name, each in samples.items() if each is not None}
    record = replace(result.provenance, command=call, inputs=result.provenance.inputs | inputs)
    return answers.result_for_r(replace(result, provenance=record))


class _ValidateRisks(
    msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="verb", tag="validate_risks"
):
    risk: str
    outcome: str
    design: _Declared
    sample: RSample
    options: Arguments
    counts: str | None = None
    compare: list[_Compared] = []
    call: str | None = None

    def serve(self, folder: Path) -> Answer:
        given = {**dict(self.options), "compare": _comparators(self.compare, self.sample, folder)}
        given |= {"design": self.design.design(), "outcome": self.outcome, "counts": self.counts}
        return _recorded(verbs.validate(self.risk, self.sample.table(), **given), self.call, data=self.sample)


class _Predict(_Fitted, frozen=True, tag_field="verb", tag="predict"):
    options: Arguments

    def serve(self, folder: Path) -> Answer:
        model = self.fitted()
        people = self.new_sample.table() if self.new_sample else _own_table(model)
        return _predicted(model, people, self.options, folder)


def _predicted(model: RiskModel, people: Table, options: Arguments, folder: Path) -> Answer:
    risks = model.predict(people, **dict(options))
    positions, remarks = pd.factorize(risks["note"])
    columns = [*(risks[name] for name in ("risk", "lower", "upper", "outside_range")), positions]
    np.array(columns, dtype=np.float64).tofile(folder / "answer.bin")
    return {"remarks": remarks.tolist(), "notes": [*model.notes, *risks.attrs["notes"]]}


class _Save(_Fitted, frozen=True, tag_field="verb", tag="save"):
    path: str

    def serve(self, folder: Path) -> Answer:
        self.fitted().save(self.path)
        return {}


class _CbrmTable(_Fitted, frozen=True, tag_field="verb", tag="cbrm_table"):
    options: Arguments

    def serve(self, folder: Path) -> Answer:
        options, model = dict(self.options), self.fitted()
        if isinstance(options.get("families"), str):
            options["families"] = [options["families"]]
        table = verbs.cbrm_frame(_origin(model).specification, _own_table(model), **options)
        return answers.cbrm_table_for_r(table)


_Tables = dict[str, RSample | str] | tuple[()]
"""Each is a frame, or a path."""


def _settings(tables: _Tables, options: Arguments) -> dict[str, Any]:
    given = {name: each if isinstance(each, str) else each.table() for name, each in dict(tables).items()}
    return {**given, **dict(options)}


def _calibrated(model: RiskModel, tables: _Tables, options: Arguments) -> Answer:
    return _for_r(model.portable("Calibrating").calibrate(**_settings(tables, options)))


def _contrasted(model: RiskModel, tables: _Tables, options: Arguments) -> Answer:
    found = model.contrast(**_settings(tables, options))
    return {"frame": answers.frame_for_r(found.reset_index()), "notes": [*model.notes, *found.attrs["notes"]]}


def _model_in(text: str, folder: Path) -> RiskModel:
    (file := folder / "model.json").write_text(text, encoding="utf-8")
    return RiskModel(read_model_file(file))


def _for_r(model: RiskModel) -> Answer:
    """R's `ccreport_model`."""
    return {"json": json_bytes(with_population(model.stored, model.origin)).decode(), "text": repr(model)}


class _Calibrate(_Fitted, frozen=True, tag_field="verb", tag="calibrate"):
    tables: _Tables
    options: Arguments

    def serve(self, folder: Path) -> Answer:
        return _calibrated(self.fitted(), self.tables, self.options)


class _Contrast(_Fitted, frozen=True, tag_field="verb", tag="contrast"):
    tables: _Tables
    options: Arguments

    def serve(self, folder: Path) -> Answer:
        return _contrasted(self.fitted(), self.tables, self.options)


class _Finish(_Fitted, frozen=True, tag_field="verb", tag="finish"):
    def serve(self, folder: Path) -> Answer:
        return _for_r(self.fitted().portable("A finished model"))


class _Load(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="verb", tag="load"):
    path: str
    min_matched: float | None = None

    def serve(self, folder: Path) -> Answer:
        return _for_r(load_model(self.path, min_matched=self.min_matched))


class _Published(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="verb", tag="published"):
    options: Arguments
    design: _Declared | None = None

    def serve(self, folder: Path) -> Answer:
        design = None if self.design is None else self.design.design()
        return _for_r(RiskModel.from_coefficients(design=design, **dict(self.options)))


class _SampleSize(
    msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="verb", tag="sample_size"
):
    design: _Declared
    tables: _Tables
    options: Arguments
    stored: str | None = None

    def serve(self, folder: Path) -> Answer:
        given = _settings(self.tables, self.options)
        widths, thresholds = given.pop("widths"), given.pop("thresholds", None)
        model = None if self.stored is None else _model_in(self.stored, folder)
        study = planned_study(model, given.pop("population", None), self.design.design(), **given)
        found = people_for_widths(study, widths, thresholds)
        return {"frame": answers.frame_for_r(found), "notes": found.attrs["notes"]}


class _Stored(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="verb"):
    """A request about a `ccreport_model`."""

    stored: str

    def model(self, folder: Path) -> RiskModel:
        return _model_in(self.stored, folder)


class _CalibrateStored(_Stored, frozen=True, tag="calibrate_stored"):
    tables: _Tables
    options: Arguments

    def serve(self, folder: Path) -> Answer:
        return _calibrated(self.model(folder), self.tables, self.options)


class _ContrastStored(_Stored, frozen=True, tag="contrast_stored"):
    tables: _Tables
    options: Arguments

    def serve(self, folder: Path) -> Answer:
        return _contrasted(self.model(folder), self.tables, self.options)


class _Recalibrate(_Stored, frozen=True, tag="recalibrate"):
    design: _Declared
    sample: RSample
    options: Arguments
    outcome: str | None = None
    counts: str | bool | None = None

    def serve(self, folder: Path) -> Answer:
        given = {
            "design": self.design.design(),
            "outcome": self.outcome,
            "counts": self.counts,
            **dict(self.options),
        }
        return _for_r(self.model(folder).recalibrate(self.sample.table(), **given))


class _PredictStored(_Stored, frozen=True, tag="predict_stored"):
    sample: RSample
    options: Arguments

    def serve(self, folder: Path) -> Answer:
        return _predicted(self.model(folder), self.sample.table(), self.options, folder)


class _SaveStored(_Stored, frozen=True, tag="save_stored"):
    path: str

    def serve(self, folder: Path) -> Answer:
        self.model(folder).save(self.path)
        return {}


class _ValidateStored(_Stored, frozen=True, tag="validate_stored"):
    design: _Declared
    sample: RSample
    options: Arguments
    outcome: str | None = None
    counts: str | bool | None = None
    compare: list[_Compared] = []
    call: str | None = None

    def serve(self, folder: Path) -> Answer:
        given = {**dict(self.options), "compare": _comparators(self.compare, self.sample, folder)}
        given |= {"design": self.design.design(), "outcome": self.outcome, "counts": self.counts}
        return _recorded(
            verbs.validate(self.model(folder), self.sample.table(), **given), self.call, data=self.sample
        )


class _Score(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="verb", tag="score"):
    genotypes: str | list[str]
    weights: str | list[RColumn]
    min_matched: float

    def serve(self, folder: Path) -> Answer:
        weights = self.weights if isinstance(self.weights, str) else table_of(self.weights)
        scored = score_files(self.genotypes, weights, self.min_matched)
        scored.scores.values.tofile(folder / "answer.bin")
        scored.scores.listing().to_csv(folder / "answer.csv", index=False)
        people = scored.frame.iloc[:, :-1].to_dict("list")
        return {"people": people, "record": msgspec.json.encode(scored.scores.record).decode()}


class _Report(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="verb", tag="report"):
    result: str
    paths: list[str]
    title: str | None = None
    paper: Any = None
    """`Result.save` checks it, and names the choices."""
    logo: str | None = None
    templates: str | None = None

    def serve(self, folder: Path) -> Answer:
        msgspec.json.decode(self.result, type=Result).save(
            *self.paths, title=self.title, paper=self.paper, logo=self.logo, templates=self.templates
        )
        return {}


_Request = (
    _Hello
    | _Validate
    | _ValidateRisks
    | _Predict
    | _Save
    | _CbrmTable
    | _Score
    | _Report
    | _Calibrate
    | _Contrast
    | _Finish
    | _Load
    | _Published
    | _SampleSize
    | _CalibrateStored
    | _ContrastStored
    | _Recalibrate
    | _PredictStored
    | _SaveStored
    | _ValidateStored
)


def answer(folder: Path) -> None:
    """Read `request.json` and `columns.bin`, and write `answer.json`, which holds any error in the input."""
    try:
        given = msgspec.json.decode((folder / "request.json").read_bytes())
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"This command serves the R package, and found no request: {error}.") from error
    found: Answer
    if (version := given.pop("version", None)) != VERSION:
        message = (
            f"The R package ccreport is version {version}, but the ccreport command is version "
            f"{VERSION}. Run `ccreport install-r` in a shell, and restart R."
        )
        found = {"class": "ccreport_core_error", "error": message}
    else:
        try:
            found = _request(given, folder).serve(folder)
        except InputError as error:
            found = {"class": "ccreport_input_error", "error": printable(str(error))}
    (folder / "answer.json").write_bytes(msgspec.json.encode(found))


def _request(given: Any, folder: Path) -> _Request:
    path = folder / "columns.bin"
    numbers = np.asarray(np.memmap(path, np.float64, "r")) if path.stat().st_size else np.empty(0)

    def filled(part: Any) -> Any:
        if isinstance(part, list):
            return [filled(item) for item in part]
        if not isinstance(part, dict):
            return part
        if part.keys() == {"start", "stop"}:
            return numbers[part["start"] : part["stop"]]
        return {
            name: item if name in ("options", "arguments") else filled(item) for name, item in part.items()
        }

    try:
        request: _Request = msgspec.convert(filled(given), _Request)
    except msgspec.ValidationError as error:
        raise InputError(f"An argument is of the wrong kind: {error}.") from error
    return request


def _origin(model: RiskModel) -> Origin:
    if model.origin is None:
        raise InputError(
            "The CBRM-style table refits a model, and a Cox model is not fitted here. Give a formula."
        )
    return model.origin


def _own_table(model: RiskModel) -> Table:
    own = cox.own_data(model.stored)
    return own[0] if own else _origin(model).model_fit.study.supplied.table


def _comparators(compare: list[_Compared], people: RSample, folder: Path) -> dict[str, RiskModel | str]:
    """Risks that come as a vector join the people's columns."""
    taken = {column.name for column in (*people.columns, *people.outcome)}
    subjects: dict[str, RiskModel | str] = {}
    for other in compare:
        if isinstance(other, _ComparedStored):
            subjects[other.name] = other.model_for(people, folder)
            continue
        subject = other.fitted() if isinstance(other, _ComparedFit) else other.risks
        if isinstance(subject, RColumn):
            if subject.name in taken:
                raise InputError(
                    f"The risks to compare are named {subject.name!r}, as a column is. Rename them."
                )
            people.columns.append(subject)
            subject = subject.name
        subjects[other.name] = subject
    return subjects
