"""A plan, carried out: its data are read, its models fitted or loaded, and its criteria judged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from dataclasses import replace as with_fields
from pathlib import Path
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from ccreport.api.result import Result
from ccreport.api.validation import MOST_COMPARATORS, Request, Subject, result_of
from ccreport.api.verbs import fit
from ccreport.data import Table, read
from ccreport.design import Design
from ccreport.errors import InputError
from ccreport.package import criteria
from ccreport.package.plan import RATE_FILES, Criterion, DataSet, Model, Plan
from ccreport.package.plan_file import in_plan, table_name
from ccreport.request import ALL_ROWS, CODING, FITTING, IMPUTATIONS, READING
from ccreport.result import EVERYONE, Row
from ccreport.risk_model import RiskModel, load_model
from ccreport.stats.catalogue import CATALOGUE
from ccreport.validation import Analysis, Options
from ccreport.validation.imputed.findings import pooled_subgroup_rows
from ccreport.validation.subgroups import subgroup_rows


@dataclass(frozen=True)
class OpenDataSet:
    """A data set of the plan, opened."""

    declared: DataSet
    table: Table

    @property
    def design(self) -> Design:
        return self.declared.declared_design()

    def request(self, model: Subject) -> Request:
        return Request(
            model=model,
            data=self.table,
            design=self.design,
            coding=self.declared.coding,
            imputations=self.declared.imputations,
        )


def locate(folder: Path, path: str) -> Path:
    """A path of a plan, which is relative to the plan's own folder."""
    if not path.strip() or "\0" in path:
        raise InputError(f"{path!r} cannot name a file.")
    try:
        return folder / Path(path).expanduser()
    except RuntimeError:  # It begins with '~', but names no user.
        return folder / path


def open_data(
    plan: Plan, files: Mapping[tuple[str, str], Path], without: str | None = None
) -> dict[str, OpenDataSet]:
    opened = {}
    for role, declared in plan.files.items():
        if role == without:
            continue
        with in_plan(table_name(role)):
            if role in plan.data_sets:
                declared.declared_design()  # A mistake there is quicker to find than the file is to read.
            reading = {key: value for key, value in declared.given().items() if key in READING | ALL_ROWS}
            reading["join"] = files.get((role, "join"))
            table = read(files[role, "file"], **reading)
        opened[role] = OpenDataSet(declared, table)
    return opened


def analyse(plan: Plan, folder: Path, data: Mapping[str, OpenDataSet]) -> Analysis:
    """The plan's models on its people, ready to be measured. Model files are sought from `folder`."""
    options = options_of(plan)
    model, others = models_of(plan, folder, data)
    with in_plan("[validation]" if "validation" in data else "[development]"):
        request = data["validation"].request(model) if "validation" in data else Request(model=model)
        return with_fields(request, options=options, compare=others).analysis()


def options_of(plan: Plan) -> Options:
    with in_plan("[analysis]"):
        given = to_builtins(replace(plan.analysis, r_check=None))
        return Options(**given, of_score=plan.model.score is not None)


def models_of(
    plan: Plan, folder: Path, data: Mapping[str, OpenDataSet]
) -> tuple[RiskModel, dict[str, RiskModel]]:
    """The main model, and by name those to compare."""
    if len(plan.compare) > MOST_COMPARATORS:
        raise InputError(
            f"There are {len(plan.compare)} [[compare]] tables; the limit is {MOST_COMPARATORS}."
        )
    with in_plan("[model]"):
        model = _model(plan.model, folder, data)
    if plan.rates is not None:
        with in_plan("[rates]"):
            tables: dict[str, Any] = {role: data[role].table for role in RATE_FILES if role in data}
            counting = plan.population.given("weights", "counts") if plan.population else {}
            model = model.calibrate(**tables, **plan.rates.given(), **counting)
    others = {}
    for index, other in enumerate(plan.compare):
        with in_plan(table_name("compare", index)):
            others[other.name] = _model(other, folder, data)
    return model, others


def checked_criteria(plan: Plan, options: Options, names: Sequence[str], apparent: bool) -> list[Criterion]:
    with in_plan("[analysis]"):
        keys = options.keys(apparent=apparent, comparing=bool(names))
    checked = []
    for index, criterion in enumerate(plan.criteria):
        with in_plan(table_name("criteria", index)):
            checked.append(criteria.checked(criterion, options, keys, names))
    return checked


def measure(plan: Plan, analysis: Analysis) -> Result:
    options, names = analysis.options, [other.name for other in analysis.comparators]
    checked = checked_criteria(plan, options, names, analysis.fitted_here)
    result = result_of(analysis)
    result = replace(result, statistics=_with_further_rows(analysis, result.statistics, checked))
    return replace(result, criteria=criteria.judge(checked, result, options.by))


def _model(declared: Model, folder: Path, data: Mapping[str, OpenDataSet]) -> RiskModel:
    if declared.formula is not None:
        people = data["development"]
        settings = declared.given(*FITTING) | people.declared.given(*CODING, *IMPUTATIONS)
        return fit(declared.formula, people.table, design=people.design, **settings)
    if declared.file is not None:
        return load_model(locate(folder, declared.file), min_matched=declared.min_matched)
    if declared.risk_scale != "sample":
        return RiskModel.from_risks(declared.risk or declared.score)
    if "validation" not in data:
        raise InputError('risk_scale = "sample" is that of the data in [validation]. Add that table.')
    request = with_fields(data["validation"].request(declared.risk), risk_scale="sample")
    return request.resolved()[0] if request.imputations is None else request.analysis().model


def _with_further_rows(analysis: Analysis, rows: list[Row], checked: Sequence[Criterion]) -> list[Row]:
    """Subgroups gain the statistics that criteria ask of them, beyond those that they all get."""
    usual = {row.statistic for row in rows if row.group != EVERYONE}
    asked = {each.statistic for each in checked if criteria.column_of(each, analysis.options.by)}
    if asked <= usual:
        return rows
    # All are computed again, because a further test changes Holm's adjustment of the others.
    keys = [key for key in CATALOGUE if key in usual | asked]
    widened = with_fields(analysis, options=with_fields(analysis.options, statistics=keys))
    further = (
        pooled_subgroup_rows(analysis.imputed, keys) if analysis.imputed else subgroup_rows(widened, keys)
    )
    return [*(row for row in rows if row.group == EVERYONE), *further]
