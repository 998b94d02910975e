"""A plan, carried out: its data are read, its models fitted or loaded, and its criteria judged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from dataclasses import replace as with_fields
from pathlib import Path

from msgspec.structs import asdict, replace

from ccreport.api.result import Result
from ccreport.api.verbs import MOST_COMPARATORS, fit, from_sample_scale
from ccreport.data import Table, read
from ccreport.design import Design
from ccreport.errors import InputError
from ccreport.models.scoring import response_for
from ccreport.outcomes import Outcome
from ccreport.package import criteria
from ccreport.package.plan import Criterion, DataSet, Model, Plan, Tails
from ccreport.package.plan_file import in_plan, table_name
from ccreport.result import EVERYONE, Row
from ccreport.risk_model import RiskModel, load_model
from ccreport.stats.catalogue import CATALOGUE
from ccreport.stats.fit.directions import Grid
from ccreport.validation import Analysis, Options, findings_of, prepare
from ccreport.validation.subgroups import subgroup_rows


@dataclass(frozen=True)
class People:
    """A data set of the plan, opened."""

    declared: DataSet
    table: Table
    design: Design

    def for_validating(self, model: RiskModel) -> tuple[Table, Outcome, Design]:
        coding = self.declared.outcome, self.declared.case_value, self.declared.declared_counts
        return self.table, response_for(model.stored, self.table, *coding), self.design


def locate(folder: Path, path: str) -> Path:
    """A path of a plan, which is relative to the plan's own folder."""
    if not path.strip() or "\0" in path:
        raise InputError(f"{path!r} cannot name a file.")
    try:
        return folder / Path(path).expanduser()
    except RuntimeError:  # It begins with '~', but names no user.
        return folder / path


def open_data(plan: Plan, files: Mapping[str, Path]) -> dict[str, People]:
    opened = {}
    for role, declared in plan.data_sets.items():
        with in_plan(table_name(role)):
            design = declared.declared_design()
            table = read(
                files[role],
                **declared.given(
                    "sheet", "missing", "not_missing", "encoding", "decimal", "separator", "skip", "all_rows"
                ),
            )
        opened[role] = People(declared, table, design)
    return opened


def analyse(plan: Plan, folder: Path, data: Mapping[str, People]) -> Analysis:
    """The plan's models on its people, ready to be measured. Model files are sought from `folder`."""
    with in_plan("[analysis]"):
        given = plan.analysis.given()
        given.pop("r_check", None)
        if isinstance(plan.analysis.grid, Tails):
            given["grid"] = Grid(**plan.analysis.grid.given())
        options = Options(**given)
    if len(plan.compare) > MOST_COMPARATORS:
        raise InputError(
            f"There are {len(plan.compare)} [[compare]] tables; the limit is {MOST_COMPARATORS}."
        )
    with in_plan("[model]"):
        model = _model(plan.model, folder, data)
    others = {}
    for index, other in enumerate(plan.compare):
        with in_plan(table_name("compare", index)):
            others[other.name] = _model(other, folder, data)
    with in_plan("[validation]" if "validation" in data else "[development]"):
        new_data = data["validation"].for_validating(model) if "validation" in data else None
        return prepare(model, new_data, options, others)


def measure(plan: Plan, analysis: Analysis) -> Result:
    options, names = analysis.options, [other.name for other in analysis.comparators]
    with in_plan("[analysis]"):
        keys = options.keys(apparent=analysis.apparent, comparing=bool(names))
    checked = []
    for index, criterion in enumerate(plan.criteria):
        with in_plan(table_name("criteria", index)):
            checked.append(criteria.checked(criterion, options, keys, names))
    findings = findings_of(analysis)
    findings = replace(findings, statistics=_with_further_rows(analysis, findings.statistics, checked))
    return Result(**asdict(replace(findings, criteria=criteria.judge(checked, findings, options.by))))


def _model(declared: Model, folder: Path, data: Mapping[str, People]) -> RiskModel:
    if declared.formula is not None:
        people = data["development"]
        coding = people.declared.given("case_value", "counts")
        return fit(declared.formula, people.table, design=people.design, **declared.fitting, **coding)
    if declared.file is not None:
        return load_model(locate(folder, declared.file))
    assert declared.risk is not None
    model = RiskModel.from_risks(declared.risk)
    if declared.risk_scale != "sample":
        return model
    if "validation" not in data:
        raise InputError('risk_scale = "sample" is that of the data in [validation]. Add that table.')
    return from_sample_scale(declared.risk, "sample", data["validation"].for_validating(model))


def _with_further_rows(analysis: Analysis, rows: list[Row], checked: Sequence[Criterion]) -> list[Row]:
    """Subgroups gain the statistics that criteria ask of them, beyond those that they all get."""
    usual = {row.statistic for row in rows if row.group != EVERYONE}
    asked = {each.statistic for each in checked if criteria.column_of(each, analysis.options.by)}
    if asked <= usual:
        return rows
    # All are computed again, because a further test changes Holm's adjustment of the others.
    keys = [key for key in CATALOGUE if key in usual | asked]
    widened = with_fields(analysis, options=with_fields(analysis.options, statistics=keys))
    return [*(row for row in rows if row.group == EVERYONE), *subgroup_rows(widened, keys)]
