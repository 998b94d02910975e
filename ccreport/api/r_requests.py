"""Answers the R package. A request is a folder that holds JSON, and the columns as raw doubles."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import pandas as pd

from ccreport.api import verbs
from ccreport.api.model import RiskModel
from ccreport.api.r import answers, fits
from ccreport.api.r.frames import Column, table_of
from ccreport.api.result import Result
from ccreport.data import Table
from ccreport.design import CaseControl, Cohort, Design, Weighted
from ccreport.errors import InputError
from ccreport.formatting import printable
from ccreport.stats.directions import Grid
from ccreport.version import VERSION

Arguments = dict[str, Any] | tuple[()]
"""R writes a list with nothing in it as an array."""


class _Declared(msgspec.Struct, frozen=True):
    kind: Literal["cohort", "case_control", "weighted"]
    arguments: Arguments = ()

    def design(self) -> Design:
        kinds: dict[str, Callable[..., Design]] = {
            "cohort": Cohort,
            "case_control": CaseControl,
            "weighted": Weighted,
        }
        return kinds[self.kind](**dict(self.arguments))


class _Subject(msgspec.Struct, frozen=True, kw_only=True):
    """A model with its own people and perhaps new ones; or risks, by their column's name or as a column."""

    name: str = ""
    model: fits.Fit | None = None
    design: _Declared | None = None
    sample: fits.Sample | None = None
    new_sample: fits.Sample | None = None
    risk: str | None = None
    risks: Column | None = None

    def fitted(self) -> RiskModel:
        assert self.model is not None
        assert self.sample is not None
        assert self.design is not None
        return RiskModel.like(fits.fitted(self.model, self.sample, self.design.design(), self._ask_r))

    def _ask_r(self, table: Table, outcome: bool) -> fits.Sample:
        """R has already sent the matrix of the one other sample that this request can meet."""
        assert self.new_sample is not None
        return self.new_sample


class _Request(_Subject, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: str
    verb: Literal["hello", "validate", "predict", "save", "cbrm_table", "report"]
    options: Arguments = ()
    new_design: _Declared | None = None
    outcome: str | None = None
    counts: str | None = None
    compare: list[_Subject] = []
    result: str = ""
    paths: list[str] = []


def answer(folder: Path) -> None:
    """Read `request.json` and `columns.bin`, and write `answer.json`, which holds any error in the input."""
    try:
        given = msgspec.json.decode((folder / "request.json").read_bytes())
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"This command serves the R package, and found no request: {error}.") from error
    found: dict[str, Any]
    if given.get("version") != VERSION:
        message = (
            f"The R package ccreport is version {given.get('version')}, but the ccreport command is version "
            f"{VERSION}. Run `ccreport install-r` in a shell, and restart R."
        )
        found = {"class": "ccreport_core_error", "error": message}
    else:
        try:
            found = _serve(_request(given, folder), folder)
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
        return msgspec.convert(filled(given), _Request)
    except msgspec.ValidationError as error:
        raise InputError(f"An argument is of the wrong kind: {error}.") from error


def _serve(request: _Request, folder: Path) -> dict[str, Any]:
    options = dict(request.options)
    match request.verb:
        case "validate":
            return answers.result_for_r(_validate(request, options))
        case "predict":
            return _predict(request, options, folder)
        case "cbrm_table":
            if isinstance(options.get("families"), str):
                options["families"] = [options["families"]]
            origin = request.fitted().origin
            assert origin is not None
            table = verbs.cbrm_frame(origin.specification, origin.estimation.study.supplied.table, **options)
            return answers.cbrm_table_for_r(table)
        case "save":
            request.fitted().save(**options)
        case "report":
            msgspec.json.decode(request.result, type=Result).save(*request.paths, **options)
    return {"version": VERSION}


def _validate(request: _Request, options: dict[str, Any]) -> Result:
    assert request.sample is not None
    assert request.design is not None
    if isinstance(grid := options.get("grid"), dict):
        if not grid.keys() <= Grid.__dataclass_fields__.keys():
            raise InputError("A grid is a list of lower_shares, upper_shares, lower_risks and upper_risks.")
        options["grid"] = Grid(**grid)
    options["compare"] = {}
    risks = [other.risks for other in request.compare if other.risks is not None]
    people = request.new_sample or request.sample
    if clash := {column.name for column in risks} & {c.name for c in (*people.columns, *people.outcome)}:
        raise InputError(f"The risks to compare are named {min(clash)!r}, as a column is. Rename them.")
    people.columns.extend(risks)
    for other in request.compare:
        options["compare"][other.name] = other.fitted() if other.model else other.risk or other.name
    if request.risk is not None:
        return verbs.validate(
            request.risk,
            table_of(people.columns),
            design=request.design.design(),
            outcome=request.outcome,
            counts=request.counts,
            **options,
        )
    model = request.fitted()
    if request.new_design is None:
        return verbs.validate(model, **options)
    table = table_of(people.columns)
    counts = model.origin.specification.counts if model.origin else None
    return verbs.validate(
        model,
        table,
        design=request.new_design.design(),
        outcome=request.outcome,
        counts=counts if counts in table.columns else None,
        **options,
    )


def _predict(request: _Request, options: dict[str, Any], folder: Path) -> dict[str, Any]:
    model = request.fitted()
    assert model.origin is not None
    own = model.origin.estimation.study.supplied.table
    risks = model.predict(table_of(request.new_sample.columns) if request.new_sample else own, **options)
    positions, remarks = pd.factorize(risks["note"])
    columns = [*(risks[name] for name in ("risk", "lower", "upper", "outside_range")), positions]
    np.array(columns, dtype=np.float64).tofile(folder / "answer.bin")
    return {"remarks": remarks.tolist(), "notes": [*model.notes, *risks.attrs["notes"]]}
